" Tells the server where the cursor has settled and what is on the screen, so that it reads those before the first key.

let s:SETTLE_MS = 400
let s:timer = 0

function! llm_ls#cursor#watch() abort
  augroup llm_ls_cursor
    autocmd!
    autocmd CursorMoved,CursorMovedI,WinScrolled,BufEnter * call timer_stop(s:timer) | let s:timer = timer_start(s:SETTLE_MS, function('s:settle'))
    autocmd BufLeave * call llm_ls#sync#flush_if_open()
    autocmd DirChanged * call llm_ls#server#follow_folder()
  augroup END
  call llm_ls#sync#open_others()
endfunction

" In Normal mode this reports the end of the cursor's line, since that is where typing starts after A or o.
function! s:settle(timer) abort
  let is_waiting = mode() ==# 'n' || (mode() ==# 'i' && !llm_ls#is_visible() && !llm_ls#suggestion#is_awaited())
  let is_on = empty(llm_ls#trigger#why_unsupported() . llm_ls#switches#why_off())
  if !is_on || !is_waiting || llm_ls#server#status().state !=# 'ready'
    return
  endif
  let before = mode() ==# 'n' ? getline('.') : strpart(getline('.'), 0, col('.') - 1)
  let [start, end] = map(['w0', 'w$'], {_, mark -> {'line': line(mark) - 1, 'character': 0}})
  call llm_ls#server#notify('llm/cursor', {
        \ 'textDocument': {'uri': llm_ls#sync#flush()},
        \ 'position': {'line': line('.') - 1, 'character': strchars(before)},
        \ 'visibleRange': {'start': start, 'end': end},
        \ })
endfunction
