" Puts the closers of an accepted block on the lines below the cursor, in a way that the . command repeats.
"
" Typing them and moving back up would end what . repeats. So they are set directly, and a mark is typed and deleted in
" their place. When . types that mark again, they are set as the insert ends.

" The marks are private-use characters: one for each text in s:texts.
let s:FIRST_MARK = 0x10F000
let s:texts = []
" For each mark that . has typed: its `text`, and the number of bytes in the `tail` of the line that follows it.
let s:due = []

augroup llm_ls_closers
  autocmd!
  autocmd InsertEnter * let s:due = []
  autocmd InsertCharPre * call s:on_character()
  autocmd InsertLeavePre * call s:put_due()
augroup END

" The keys that put a text, which starts with a line break, after the cursor. InsertCharPre must not see them.
function! llm_ls#closers#keys(text) abort
  if index(s:texts, a:text) < 0
    call add(s:texts, a:text)
  endif
  let index = index(s:texts, a:text)
  return nr2char(s:FIRST_MARK + index) . printf("\<C-H>\<Cmd>call llm_ls#closers#put(%d)\<CR>", index)
endfunction

function! llm_ls#closers#put(index) abort
  call s:put(s:texts[a:index], col('$') - col('.'))
endfunction

function! s:put(text, tail) abort
  let line = getline('.')
  let size = max([col('.') - 1, len(line) - a:tail])
  let [first; later] = split(strpart(line, 0, size) . a:text . strpart(line, size), "\n", 1)
  call setline('.', first)
  call append('.', later)
endfunction

function! s:on_character() abort
  let index = char2nr(v:char) - s:FIRST_MARK
  if 0 <= index && index < len(s:texts)
    call add(s:due, {'text': s:texts[index], 'tail': col('$') - col('.')})
  endif
endfunction

" An outer block's closer takes its tail down with it, and an inner one then goes above.
function! s:put_due() abort
  let moved = 0
  for closer in s:due
    call s:put(closer.text, closer.tail - moved)
    let moved = max([moved, closer.tail])
  endfor
  let s:due = []
endfunction
