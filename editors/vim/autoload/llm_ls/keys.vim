" The default keys, and typing accepted text.
"
" These keys are mapped only while ghost text or a next edit shows. At any other time they are the user's, however they
" were mapped.

" Each is a mode, a key, its action on ghost text, and its action on a next edit.
let s:KEYS = [
      \ ['i', '<Tab>', 'accept', 'next-edit'], ['i', '<C-J>', 'accept', ''], ['i', '<C-Right>', 'accept-word', ''],
      \ ['i', '<C-Down>', 'accept-line', ''], ['i', '<C-]>', 'dismiss', 'dismiss'], ['i', '<C-G><C-N>', 'next', ''],
      \ ['i', '<C-G><C-P>', 'previous', ''], ['n', '<Tab>', '', 'next-edit'],
      \ ['i', '<S-Tab>', '', 'rest'], ['n', '<S-Tab>', '', 'rest'],
      \ ]
" In an older Vim, a mapping of Esc would break the arrow keys.
let s:KEYS += has('nvim') || has('patch-9.0.1378') ? [['n', '<Esc>', '', 'dismiss']] : []
" How Neovim and blink.cmp describe their default mappings of Tab and Shift-Tab.
let s:ONLY_FOR_SNIPPETS = '^vim\.snippet\|^blink\.cmp: Snippet \a\+$'
" By index in s:KEYS: the buffer's own mapping, or {}.
let s:saved_maps = {}

function! llm_ls#keys#map_commands() abort
  for [key, action] in [['<C-G><C-G>', 'suggest'], ['<C-G><CR>', 'continue']]
    if !get(g:, 'llm_ls_no_maps') && empty(maparg(key, 'i'))
      execute printf('imap %s <Plug>(llm-ls-%s)', key, action)
    endif
  endfor
endfunction

function! s:is_ours(mode, key) abort
  return maparg(a:key, a:mode) =~# 'llm_ls#keys#press'
endfunction

" Maps the keys for 'ghost text' or for a 'next edit'.
function! llm_ls#keys#map(purpose) abort
  if get(g:, 'llm_ls_no_maps') || !empty(s:saved_maps)
    return
  endif
  let s:buffer = bufnr()
  for index in filter(range(len(s:KEYS)), {_, i -> !empty(s:KEYS[i][a:purpose ==# 'next edit' ? 3 : 2])})
    let [mode, key] = s:KEYS[index][:1]
    let mapping = maparg(key, mode, 0, 1)
    let s:saved_maps[index] = get(mapping, 'buffer') && !s:is_ours(mode, key) ? mapping : {}
    execute printf('%snoremap <buffer> <nowait> %s <Cmd>call llm_ls#keys#press(%d)<CR>', mode, key, index)
  endfor
endfunction

function! llm_ls#keys#unmap() abort
  for [index, mapping] in items(s:saved_maps)
    let [mode, key] = s:KEYS[index][:1]
    " Another plugin may have mapped the key meanwhile.
    if bufnr() == s:buffer && s:is_ours(mode, key)
      execute mode . 'unmap <buffer>' key
      if !empty(mapping)
        call mapset(mode, 0, mapping)
      endif
    endif
  endfor
  let s:saved_maps = {}
endfunction

function! llm_ls#keys#press(index) abort
  let [mode, key, on_ghost, on_edit] = s:KEYS[a:index]
  let action = llm_ls#is_visible() ? on_ghost : llm_ls#next_edit#takes_key(key) ? on_edit : ''
  if !empty(action) && !(mode ==# 'i' && key =~# 'Tab' && s:is_wanted_elsewhere(a:index))
    " Vim's menu would undo a change to its line, and lose its place if the cursor jumped.
    let close_menu = pumvisible() && action =~# 'next-edit\|rest' ? "\<C-X>\<C-Z>" : ''
    call feedkeys("\<Plug>(llm-ls-" . action . ')', 'im')
    return feedkeys(close_menu, 'in')
  endif
  " If the key is not ours, another plugin has kept our mapping as its fallback, and mapping again would loop.
  let was_ours = s:is_ours(mode, key)
  call llm_ls#suggestion#dismiss()
  call llm_ls#next_edit#cancel()
  if s:is_ours(mode, key)
    execute mode . 'unmap <buffer>' key
  endif
  call feedkeys(eval('"' . escape(key, '<') . '"'), was_ours ? 'im' : 'in')
endfunction

function! llm_ls#keys#is_menu_open() abort
  return pumvisible() || s:is_plugins_menu_open()
endfunction

function! s:is_plugins_menu_open() abort
  return (exists('*coc#pum#visible') && coc#pum#visible())
        \ || (has('nvim') && luaeval('require("llm_ls.neighbours").is_menu_open()'))
endfunction

" Whether a snippet or a menu needs this key. A menu has no use for Tab, unless a mapping gives it one.
function! s:is_wanted_elsewhere(index) abort
  if s:can_jump_in_snippet()
    return 1
  elseif !llm_ls#keys#is_menu_open()
    return 0
  endif
  let mapping = s:users_mapping(a:index)
  if empty(mapping) || get(mapping, 'desc', '') =~# s:ONLY_FOR_SNIPPETS
    return 0
  endif
  return s:is_plugins_menu_open() || complete_info(['selected']).selected >= 0 || get(mapping, 'rhs', '') =~# 'pumvisible'
endfunction

" The Insert mode mapping that ours hides, or {}.
function! s:users_mapping(index) abort
  let key = s:KEYS[a:index][1]
  let global = filter(has('nvim') ? nvim_get_keymap('i') : maplist(), {_, m -> !m.buffer && m.mode =~# '[i!]' && m.lhs ==? key})
  return empty(get(s:saved_maps, a:index)) ? get(global, 0, {}) : s:saved_maps[a:index]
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
  let beside = matchstr(a:edit.behind, "^[^\n]*")
  let below = strpart(a:edit.behind, len(beside))
  let keys .= s:literal(a:edit.text . beside) . (empty(below) ? '' : llm_ls#closers#keys(below)) . s:moves("\<Left>", beside)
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
