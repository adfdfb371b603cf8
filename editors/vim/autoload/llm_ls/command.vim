" The :LlmLs command.

let s:SWITCHES = ['enable', 'disable', 'toggle']
let s:OTHERS = ['status', 'why', 'restart', 'log', 'install', 'model']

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
  elseif index(s:OTHERS, name) >= 0 && empty(scope)
    call s:{name}()
  else
    echo 'Use :LlmLs ' . join(s:OTHERS, '|') . ', or ' . join(s:SWITCHES, '|') . ' [buffer|filetype].'
  endif
endfunction

function! s:switch(name, scope) abort
  let was_on = {
        \ '': get(g:, 'llm_ls_enabled', 1),
        \ 'buffer': empty(llm_ls#trigger#why_off()),
        \ 'filetype': llm_ls#trigger#is_filetype_on(),
        \ }[a:scope]
  let on = a:name ==# 'toggle' ? !was_on : a:name ==# 'enable'
  if a:scope ==# 'buffer'
    let b:llm_ls_enabled = on
  elseif a:scope ==# 'filetype'
    let g:llm_ls_filetypes = extend(get(g:, 'llm_ls_filetypes', {}), {&filetype: on})
  else
    let g:llm_ls_enabled = on
  endif
  call llm_ls#suggestion#dismiss()
  redrawstatus!
endfunction

function! s:status() abort
  let status = llm_ls#server#status()
  echo status.state ==# 'failed' ? 'llm-ls failed' : llm_ls#status()
  for line in split(get(status, 'message', ''), "\n")
    echo line
  endfor
endfunction

function! s:why() abort
  let status = llm_ls#server#status()
  let failure = status.state =~# 'failed\|installing' ? status.message : ''
  let reasons = filter([llm_ls#trigger#why_never(), llm_ls#trigger#why_off(), failure, llm_ls#trigger#why_skipped()], 'len(v:val)')
  if !empty(reasons)
    echo reasons[0]
  elseif !llm_ls#server#ensure()
    echo 'The server is starting.'
  else
    call llm_ls#server#request('llm/status', {}, {reply -> s:explain(reply.result)})
  endif
endfunction

function! s:explain(status) abort
  let last = get(a:status, 'last', {})
  redraw
  if a:status.state !=# 'ready'
    echomsg 'The model is not ready: ' . llm_ls#status()
  elseif empty(last)
    echomsg 'No request has finished yet.'
  else
    echomsg get(last, 'reason', printf('The last request gave a suggestion, in %.0f ms.', 1.0 * last.waitMs))
  endif
endfunction

function! s:restart() abort
  call llm_ls#server#restart()
endfunction

function! s:install() abort
  call llm_ls#install#run()
endfunction

function! s:log() abort
  new
  setlocal buftype=nofile bufhidden=wipe noswapfile nobuflisted nomodeline
  call setline(1, ['Command: ' . join(llm_ls#server#command())] + llm_ls#message#log_lines())
endfunction
