" Ghost text from llm-ls. Nearly all else loads when Insert mode is first entered, text is changed, or a command is run.
if exists('g:loaded_llm_ls')
  finish
endif
let g:loaded_llm_ls = 1

if !has('nvim-0.10') && !(has('patch-9.0.0185') && has('textprop') && has('job'))
  echomsg 'llm-ls needs Neovim 0.10, or Vim 9.0.0185 with +job and +textprop.'
  finish
endif

command! -bar -nargs=* -complete=custom,llm_ls#command#complete LlmLs call llm_ls#command#run(<f-args>)
command! -range -nargs=* -complete=custom,llm_ls#notebook#complete LlmNotebook
      \ call llm_ls#notebook#command(<range>, <line1>, <line2>, <q-args>)

inoremap <Plug>(llm-ls-continue) <Cmd>LlmNotebook<CR>
inoremap <Plug>(llm-ls-accept) <Cmd>call llm_ls#accept()<CR>
inoremap <Plug>(llm-ls-accept-word) <Cmd>call llm_ls#accept('word')<CR>
inoremap <Plug>(llm-ls-accept-line) <Cmd>call llm_ls#accept('line')<CR>
inoremap <Plug>(llm-ls-dismiss) <Cmd>call llm_ls#suggestion#reject()<CR>
inoremap <Plug>(llm-ls-suggest) <Cmd>call llm_ls#suggestion#ask(0)<CR>
inoremap <Plug>(llm-ls-next) <Cmd>call llm_ls#suggestion#cycle(1)<CR>
inoremap <Plug>(llm-ls-previous) <Cmd>call llm_ls#suggestion#cycle(-1)<CR>
inoremap <Plug>(llm-ls-next-edit) <Cmd>call llm_ls#next_edit#accept()<CR>
nnoremap <Plug>(llm-ls-next-edit) <Cmd>call llm_ls#next_edit#accept()<CR>
inoremap <Plug>(llm-ls-rest) <Cmd>LlmLs rest<CR>
nnoremap <Plug>(llm-ls-rest) <Cmd>LlmLs rest<CR>
nnoremap <Plug>(llm-ls-dismiss) <Cmd>call llm_ls#next_edit#reject()<CR>

augroup llm_ls
  autocmd!
  autocmd BufReadPost * call llm_ls#resume#look()
  autocmd BufFilePre * call llm_ls#switches#before_rename(str2nr(expand('<abuf>')))
  autocmd InsertEnter * call llm_ls#trigger#enter()
  autocmd TextChanged * if &modified || exists('b:llm_ls_seen_tick') | call llm_ls#next_edit#on_change() | endif
augroup END
