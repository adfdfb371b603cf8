" Next words for prose, in Vim's own completion menu.

let s:pending = 0
let s:completeopt = v:null

function! llm_ls#words#cancel() abort
  call llm_ls#server#cancel(s:pending)
  let s:pending = 0
endfunction

function! s:is_menu_free() abort
  return !llm_ls#keys#is_menu_open() || (s:completeopt isnot# v:null && complete_info(['selected']).selected < 0)
endfunction

function! llm_ls#words#request() abort
  let before = strpart(getline('.'), 0, col('.') - 1)
  if before =~# '\k$\|\S $' && s:is_menu_free() && llm_ls#server#ensure()
    let s:pending = llm_ls#server#request('llm/nextWords', {
          \ 'textDocument': {'uri': llm_ls#sync#flush()},
          \ 'position': {'line': line('.') - 1, 'character': strchars(before)},
          \ }, function('s:on_reply', [[bufnr(), b:changedtick, getpos('.')]]))
  endif
endfunction

function! s:on_reply(place, reply) abort
  if has_key(a:reply, 'error')
    return llm_ls#message#log(a:reply.error.message)
  endif
  let words = a:reply.result.words
  if empty(words) || mode() !=# 'i' || a:place != [bufnr(), b:changedtick, getpos('.')] || !s:is_menu_free()
    return
  endif
  " Nothing is selected, so typing on, and Enter, do what they always do.
  let [own, s:completeopt] = [s:completeopt is# v:null ? &g:completeopt : s:completeopt, v:null]
  setglobal completeopt=menuone,noselect
  call complete(byteidxcomp(getline('.'), words[0].range.start.character) + 1,
        \ map(words, {_, word -> {'word': word.text, 'menu': printf('%.0f%%', 100.0 * word.probability)}}))
  let s:completeopt = own
endfunction

function! s:restore() abort
  if s:completeopt isnot# v:null
    let [&g:completeopt, s:completeopt] = [s:completeopt, v:null]
  endif
endfunction

augroup llm_ls_words
  autocmd!
  autocmd CompleteDone,InsertLeave * call s:restore()
augroup END
