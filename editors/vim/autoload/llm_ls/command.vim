" The :LlmLs command.

let s:SWITCHES = ['enable', 'disable', 'toggle']
let s:OTHERS = ['status', 'why', 'prompt', 'restart', 'log', 'install', 'model', 'rest', 'snooze']

function! llm_ls#command#complete(lead, line, position) abort
  let has_switch = a:line =~# '\<\%(' . join(s:SWITCHES, '\|') . '\)\s'
  return join(has_switch ? ['buffer', 'filetype'] : s:OTHERS + s:SWITCHES, "\n")
endfunction

function! llm_ls#command#run(...) abort
  let [name, scope] = [get(a:, 1, 'status'), join(a:000[1:])]
  if index(s:SWITCHES, name) >= 0 && index(['', 'buffer', 'filetype'], scope) >= 0
    call s:switch(name, scope)
  elseif name ==# 'model'
    call llm_ls#models#choose(scope)
  elseif name ==# 'snooze'
    call s:snooze(scope)
  elseif index(s:OTHERS, name) >= 0 && empty(scope)
    call s:{name}()
  else
    echo 'Use :LlmLs ' . join(s:OTHERS, '|') . ', or ' . join(s:SWITCHES, '|') . ' [buffer|filetype].'
  endif
endfunction

function! s:switch(name, scope) abort
  let outcome = llm_ls#switches#switch(a:name, a:scope)
  call llm_ls#suggestion#dismiss()
  call llm_ls#words#cancel()
  call llm_ls#sync#forget_switches()
  call llm_ls#sync#send_switches()
  redrawstatus!
  call llm_ls#message#say(outcome)
endfunction

function! s:rest() abort
  call llm_ls#remaining#take()
endfunction

function! s:snooze(minutes) abort
  if a:minutes !~# '^\%(\d\{1,6}\%(\.\d\+\)\=\)\=$'
    return llm_ls#message#say('Use :LlmLs snooze [minutes]. 0 ends the snooze.')
  elseif !llm_ls#server#wait()
    return llm_ls#server#say_why_not()
  endif
  call llm_ls#suggestion#dismiss()
  call llm_ls#words#cancel()
  call llm_ls#next_edit#cancel()
  let params = empty(a:minutes) ? {} : {'minutes': str2float(a:minutes)}
  call llm_ls#server#request('llm/snooze', params, function('llm_ls#message#reply'))
endfunction

function! s:status() abort
  let status = llm_ls#server#status()
  call llm_ls#message#hide_mode()
  echo status.state ==# 'failed' ? 'llm-ls failed' : llm_ls#status()
  for line in split(get(status, 'message', ''), "\n")
    echo line
  endfor
endfunction

function! s:why() abort
  let status = llm_ls#server#status()
  let failure = status.state =~# 'failed\|installing' ? status.message : ''
  let state = llm_ls#switches#state()
  if state.runs ==# 'next words'
    let prose = get(status, 'prose', {})
    let state.why_off = get(prose, 'state', '') ==# 'failed' ? prose.message : 'Next words run here. ' . state.why_off
  endif
  let reasons = filter([llm_ls#trigger#why_unsupported(), state.why_off, failure, llm_ls#trigger#why_skipped()], 'len(v:val)')
  if !empty(reasons)
    call llm_ls#message#explain(reasons[0])
  elseif !llm_ls#server#ensure()
    call llm_ls#message#explain('The server is starting.')
  else
    call llm_ls#server#request('llm/status', {}, function('s:explain'))
  endif
endfunction

function! s:explain(reply) abort
  redraw
  call llm_ls#message#explain(a:reply.result.why)
endfunction

function! s:prompt() abort
  if llm_ls#server#wait()
    call llm_ls#server#request('llm/lastPrompt', {}, function('s:show_prompt'))
  else
    call llm_ls#server#say_why_not()
  endif
endfunction

function! s:show_prompt(reply) abort
  if has_key(a:reply, 'error')
    return llm_ls#message#reply(a:reply)
  endif
  stopinsert
  call s:show_lines(split(a:reply.result.text, "\n"))
endfunction

" Shows lines in a scratch window, which has no swap or undo file that could keep them.
function! s:show_lines(lines) abort
  new
  setlocal buftype=nofile bufhidden=wipe noswapfile noundofile nobuflisted nomodeline
  call setline(1, a:lines)
endfunction

function! s:restart() abort
  call llm_ls#server#restart()
endfunction

function! s:install() abort
  call llm_ls#install#run()
endfunction

function! s:log() abort
  call s:show_lines(['Command: ' . join(llm_ls#server#command())] + llm_ls#message#log_lines())
endfunction
