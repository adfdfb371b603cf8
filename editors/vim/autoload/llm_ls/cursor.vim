" Tells the server where the cursor has settled, so that it reads that place before the first key.

let s:SETTLE_MS = 400
let s:timer = 0

function! llm_ls#cursor#watch() abort
  augroup llm_ls_cursor
    autocmd!
    autocmd CursorMoved,BufEnter * call timer_stop(s:timer) | let s:timer = timer_start(s:SETTLE_MS, function('s:settle'))
    autocmd BufLeave * call llm_ls#sync#flush_if_open()
    autocmd DirChanged * call llm_ls#server#follow_folder()
  augroup END
  call llm_ls#sync#open_others()
endfunction

" Reports the end of the cursor's line, since that is where typing starts after A or o.
function! s:settle(timer) abort
  if mode() ==# 'n' && llm_ls#server#status().state ==# 'ready' && empty(llm_ls#trigger#why_unsupported() . llm_ls#switches#why_off())
    call llm_ls#server#notify('llm/cursor', {
          \ 'textDocument': {'uri': llm_ls#sync#flush()},
          \ 'position': {'line': line('.') - 1, 'character': strchars(getline('.'))},
          \ })
  endif
endfunction
