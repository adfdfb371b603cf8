" The default keys, and typing accepted text.
"
" These keys are mapped only while ghost text shows. At any other time they are the user's, however they were mapped.

let s:KEYS = [
      \ ['<Tab>', 'accept'], ['<C-J>', 'accept'], ['<C-Right>', 'accept-word'], ['<C-Down>', 'accept-line'],
      \ ['<C-]>', 'dismiss'], ['<C-G><C-N>', 'next'], ['<C-G><C-P>', 'previous'],
      \ ]
" By key: the buffer's own mapping, or {}.
let s:saved_maps = {}

function! llm_ls#keys#map_commands() abort
  for [key, action] in [['<C-G><C-G>', 'suggest'], ['<C-G><CR>', 'continue']]
    if !get(g:, 'llm_ls_no_maps') && empty(maparg(key, 'i'))
      execute printf('imap %s <Plug>(llm-ls-%s)', key, action)
    endif
  endfor
endfunction

function! s:is_ours(key) abort
  return maparg(a:key, 'i') =~# 'llm_ls#keys#press'
endfunction

function! llm_ls#keys#map() abort
  if get(g:, 'llm_ls_no_maps') || !empty(s:saved_maps)
    return
  endif
  let s:buffer = bufnr()
  for index in range(len(s:KEYS))
    let key = s:KEYS[index][0]
    let mapping = maparg(key, 'i', 0, 1)
    let s:saved_maps[key] = get(mapping, 'buffer') && !s:is_ours(key) ? mapping : {}
    execute printf('inoremap <buffer> <nowait> %s <Cmd>call llm_ls#keys#press(%d)<CR>', key, index)
  endfor
endfunction

function! llm_ls#keys#unmap() abort
  for [key, mapping] in items(s:saved_maps)
    " Another plugin may have mapped the key meanwhile.
    if bufnr() == s:buffer && s:is_ours(key)
      execute 'iunmap <buffer>' key
      if !empty(mapping)
        call mapset('i', 0, mapping)
      endif
    endif
  endfor
  let s:saved_maps = {}
endfunction

function! llm_ls#keys#press(index) abort
  let [key, action] = s:KEYS[a:index]
  if llm_ls#is_visible() && !(key ==# '<Tab>' && (llm_ls#keys#is_menu_open() || s:can_jump_in_snippet()))
    return feedkeys("\<Plug>(llm-ls-" . action . ')', 'im')
  endif
  " If the key is not ours, another plugin has kept our mapping as its fallback, and mapping again would loop.
  let was_ours = s:is_ours(key)
  call llm_ls#suggestion#dismiss()
  if s:is_ours(key)
    execute 'iunmap <buffer>' key
  endif
  call feedkeys(eval('"' . escape(key, '<') . '"'), was_ours ? 'im' : 'in')
endfunction

function! llm_ls#keys#is_menu_open() abort
  return pumvisible() || (exists('*coc#pum#visible') && coc#pum#visible())
        \ || (has('nvim') && luaeval('require("llm_ls.neighbours").is_menu_open()'))
endfunction

function! s:can_jump_in_snippet() abort
  return (exists('*vsnip#jumpable') && vsnip#jumpable(1))
        \ || (exists('*UltiSnips#CanJumpForwards') && UltiSnips#CanJumpForwards())
        \ || (has('nvim') && luaeval('require("llm_ls.neighbours").can_jump_in_snippet()'))
endfunction

" Makes an edit as an undo step of its own. It types `text`, and `behind` after the cursor, in place of `replaced`
" characters. If it `reindents`, the text before the cursor becomes `line_start`.
"
" Typed keys reach the . command and need no register. 'paste' keeps them literal now. It will be off when they are
" repeated, so each line break also removes whatever comment leader and indent the editor adds.
function! llm_ls#keys#type(edit) abort
  let keys = repeat("\<Del>", a:edit.replaced)
  if a:edit.reindents
    let indent = matchstr(a:edit.line_start, '^\s*')
    let word = strpart(a:edit.line_start, len(indent))
    let keys .= "0\<C-D>" . s:moves("\<Left>", word) . s:literal(indent) . s:moves("\<Right>", word)
  endif
  let keys .= s:literal(a:edit.text . a:edit.behind)
  if a:edit.behind =~# "\n"
    " An arrow key tells the editor that typing goes on elsewhere.
    let column = 1 + len(matchstr(a:edit.line_start . a:edit.text, "[^\n]*$"))
    let keys .= printf("\<Left>\<Cmd>call cursor(line('.') - %d, %d)\<CR>", count(a:edit.behind, "\n"), column)
  else
    let keys .= s:moves("\<Left>", a:edit.behind)
  endif
  let [begin, end] = map([1, 0], {_, on -> "\<Cmd>call llm_ls#keys#set_literal(" . on . ")\<CR>"})
  call feedkeys("\<C-G>u" . begin . keys . end, 'in')
endfunction

function! s:literal(text) abort
  let keys = substitute(a:text, '[\x01-\x09\x0b-\x1f\x7f]', {match -> "\<C-V>" . printf('%03d', char2nr(match[0]))}, 'g')
  return join(split(keys, "\n", 1), "\<CR>x\<C-U>0\<C-D>")
endfunction

" Moves over the text within the same undo step.
function! s:moves(key, text) abort
  return repeat("\<C-G>U" . a:key, strchars(a:text, 1))
endfunction

function! llm_ls#keys#set_literal(on) abort
  if a:on
    let s:options = [&paste, &eventignore]
    noautocmd set paste eventignore+=InsertCharPre
  else
    noautocmd let [&paste, &eventignore] = s:options
  endif
endfunction
