" Starts and stops the server, sends it messages, and keeps its status.

let s:START_SECONDS = 20
let s:status = {'state': 'idle'}
let s:is_running = 0
let s:is_initialized = 0
let s:callbacks = {}

function! s:channel(name, ...) abort
  " call() cannot reach v:lua, and luaeval() would turn an empty dictionary into something that is not JSON.
  let module = has('nvim') ? "v:lua.require'llm_ls.channel'." : 'llm_ls#channel#'
  return eval(printf('%s%s(%s)', module, a:name, join(slice(['a:1', 'a:2'], 0, a:0), ', ')))
endfunction

function! llm_ls#server#has_default_command() abort
  return get(g:, 'llm_ls_command', 'llm-ls') is# 'llm-ls'
endfunction

function! llm_ls#server#command() abort
  if llm_ls#server#has_default_command() && llm_ls#install#is_done()
    return [llm_ls#install#program()]
  endif
  let setting = get(g:, 'llm_ls_command', 'llm-ls')
  let words = type(setting) == v:t_list ? copy(setting) : split(setting)
  return empty(words) ? [''] : [words[0] =~# '^\~' ? fnamemodify(words[0], ':p') : words[0]] + words[1:]
endfunction

function! llm_ls#server#status() abort
  return s:status
endfunction

" Starts the server if it never ran, and says whether it can take requests. One that failed waits for a restart.
function! llm_ls#server#ensure() abort
  if !s:is_running && s:status.state ==# 'idle'
    call s:start()
  endif
  return s:is_initialized
endfunction

" Starts the server and waits for it, as a user's command must. That takes under a second, and Ctrl-C ends the wait.
function! llm_ls#server#wait() abort
  let began = reltime()
  while !llm_ls#server#ensure() && s:is_running && reltimefloat(reltime(began)) < s:START_SECONDS
    sleep 10m
  endwhile
  return s:is_initialized
endfunction

function! llm_ls#server#say_why_not() abort
  call llm_ls#message#say(get(s:status, 'message', 'The server is still starting.'))
endfunction

function! llm_ls#server#load_model() abort
  if llm_ls#server#wait()
    call llm_ls#server#request('llm/infill', {'prefix': '', 'suffix': '', 'maxTokens': 0}, {_ -> 0})
  endif
endfunction

function! llm_ls#server#restart() abort
  call llm_ls#server#stop_with_status({'state': 'idle'})
  call s:start()
endfunction

function! s:start() abort
  let command = llm_ls#server#command()
  let program = llm_ls#install#find(command[0])
  if empty(program)
    return llm_ls#server#fail(llm_ls#server#has_default_command() ? 'Run :LlmLs install to install the server, privately.'
          \ : printf('Install it or set g:llm_ls_command: cannot run "%s".', command[0]))
  endif
  call s:channel('start', [program] + command[1:])
  let s:is_running = 1
  call s:set_status({'state': 'loading'})
  let s:root = llm_ls#sync#uri(getcwd())
  " No process id: the server may be on another machine.
  call llm_ls#server#request('initialize', {
        \ 'processId': v:null,
        \ 'rootUri': s:root,
        \ 'capabilities': {
        \   'general': {'positionEncodings': ['utf-32']},
        \   'textDocument': {'inlineCompletion': {}},
        \   'experimental': {'llmLsRichItems': v:true, 'llmLsSwitches': v:true, 'llmLsRelay': has('nvim') ? v:true : v:false},
        \ },
        \ 'initializationOptions': get(g:, 'llm_ls_settings', {}),
        \ }, function('s:on_initialized'))
endfunction

function! s:on_initialized(reply) abort
  if has_key(a:reply, 'error')
    return llm_ls#server#fail('Check g:llm_ls_command. The server said: ' . a:reply.error.message)
  elseif !has_key(a:reply.result.capabilities, 'inlineCompletionProvider')
    let fix = llm_ls#server#has_default_command() ? 'Run :LlmLs install' : 'Set g:llm_ls_command to ours'
    return llm_ls#server#fail(fix . ': Hugging Face''s llm-ls, or another program, ran in its place.')
  elseif llm_ls#server#command() ==# [llm_ls#install#program()] && llm_ls#install#is_older(a:reply.result.serverInfo.version)
    call llm_ls#message#warn('The server is out of date. Run :LlmLs install.')
  endif
  let s:is_initialized = 1
  call s:set_status({'state': 'idle'})
  call llm_ls#server#notify('initialized', {})
  call llm_ls#server#follow_folder()
  call llm_ls#sync#send_switches()
  call llm_ls#suggestion#on_server_ready()
  call llm_ls#cursor#watch()
  call llm_ls#view#resume_all()
endfunction

function! llm_ls#server#is_initialized() abort
  return s:is_initialized
endfunction

" The workspace is the current directory.
function! llm_ls#server#follow_folder() abort
  let root = llm_ls#sync#uri(getcwd())
  if s:is_initialized && root !=# s:root
    let [added, removed] = map([root, s:root], {_, uri -> [{'uri': uri, 'name': uri}]})
    call llm_ls#server#notify('workspace/didChangeWorkspaceFolders', {'event': {'added': added, 'removed': removed}})
    let s:root = root
  endif
endfunction

function! s:stop() abort
  call llm_ls#next_edit#cancel()
  call llm_ls#suggestion#dismiss()
  if exists('*llm_ls#notebook#act')
    LlmNotebook stop
  endif
  if s:is_running
    call s:channel('stop')
  endif
  let [s:is_running, s:is_initialized, s:callbacks] = [0, 0, {}]
  call llm_ls#sync#forget_all()
endfunction

" Stops the server until a restart.
function! llm_ls#server#stop_with_status(status) abort
  if s:is_running
    call s:stop()
  endif
  call s:set_status(a:status)
endfunction

function! llm_ls#server#fail(message) abort
  call llm_ls#server#stop_with_status({'state': 'failed', 'message': a:message})
  call llm_ls#message#warn(a:message)
endfunction

function! s:set_status(status) abort
  let s:status = a:status
  redrawstatus!
  call llm_ls#progress#follow(a:status)
endfunction

function! llm_ls#server#notify(method, params) abort
  if s:is_initialized
    call s:channel('notify', a:method, a:params)
  endif
endfunction

function! llm_ls#server#request(method, params, callback) abort
  let id = s:channel('request', a:method, a:params)
  let s:callbacks[id] = a:callback
  return id
endfunction

function! llm_ls#server#cancel(id) abort
  if has_key(s:callbacks, a:id)
    unlet s:callbacks[a:id]
    call llm_ls#server#notify('$/cancelRequest', {'id': a:id})
  endif
endfunction

function! llm_ls#server#on_message(message) abort
  let method = get(a:message, 'method', '')
  if method ==# 'llm/status'
    call s:set_status(a:message.params)
  elseif method ==# 'llm/notebook/changed'
    call llm_ls#view#on_changed(a:message.params.textDocument.uri)
  elseif method ==# 'window/showMessage'
    call llm_ls#message#warn(a:message.params.message)
  elseif empty(method) && has_key(s:callbacks, string(get(a:message, 'id')))
    call call(remove(s:callbacks, a:message.id), [a:message])
  endif
endfunction

" Ctrl-C, even where it is mapped, interrupts a callback that it lands in.
function! llm_ls#server#on_interrupt(_) abort
  call llm_ls#suggestion#dismiss()
  LlmNotebook stop
  call llm_ls#view#retry_all()
endfunction

function! llm_ls#server#on_exit(code) abort
  if v:exiting is# v:null
    call llm_ls#server#fail(printf('The server ended (%d). See :LlmLs log, then :LlmLs restart.', a:code))
  endif
endfunction
