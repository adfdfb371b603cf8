" Ctrl-C stops a notebook run. A mapping is not enough: while the editor is busy, as in a redraw, the key skips it.

" The mappings that Ctrl-C had.
let s:saved_maps = v:null

function! llm_ls#interrupt#watch() abort
  let s:saved_maps = filter(maplist(), {_, map -> map.lhs ==# '<C-C>' && !map.buffer})
  nnoremap <C-C> <Cmd>LlmNotebook stop<CR>
  inoremap <C-C> <Cmd>LlmNotebook stop<CR>
  if has('nvim')
    return luaeval('require("llm_ls.interrupt").watch()')
  endif
  " In Vim its only trace is that Insert mode has ended with no InsertLeave.
  let s:is_inserting = mode() ==# 'i'
  augroup llm_ls_interrupt
    autocmd!
    autocmd InsertEnter * let s:is_inserting = 1
    autocmd InsertLeave * let s:is_inserting = 0
    autocmd SafeState,SafeStateAgain * if s:is_inserting && mode(1) ==# 'n' | call llm_ls#server#on_interrupt(0) | endif
  augroup END
endfunction

function! llm_ls#interrupt#unwatch() abort
  if s:saved_maps is# v:null
    return
  endif
  silent! nunmap <C-C>
  silent! iunmap <C-C>
  call map(s:saved_maps, 'mapset(v:val)')
  let s:saved_maps = v:null
  if has('nvim')
    call luaeval('require("llm_ls.interrupt").unwatch()')
  else
    autocmd! llm_ls_interrupt
  endif
endfunction
