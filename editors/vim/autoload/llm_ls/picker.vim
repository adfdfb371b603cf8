" A menu. Enter calls back with the row's index, and Escape closes it.
scriptencoding utf-8

" `preview` may be empty. A menu that previews has `on_move`, `on_cancel` and the index to `start` at. It keeps
" away from the cursor's text.
function! llm_ls#picker#open(title, rows, on_choice, preview) abort
  if empty(a:rows)
    return llm_ls#message#say(a:title)
  endif
  let s:menu = extend({'on_choice': a:on_choice, 'on_move': {_ -> 0}, 'on_cancel': {-> 0}, 'start': 0}, a:preview)
  let s:menu.at = s:menu.start
  let height = empty(a:preview) ? len(a:rows) : min([len(a:rows), &lines / 3])
  let far_row = screenpos(0, line('.'), col('.')).row > &lines / 2 ? 0 : &lines - &cmdheight - height - 2
  if !has('nvim')
    let place = empty(a:preview) ? {'line': 'cursor+1', 'col': 'cursor'} : {'line': far_row + 1, 'col': 1, 'maxheight': height}
    let popup = popup_menu(a:rows, extend(place, {
          \ 'title': a:title . ' ', 'pos': 'topleft', 'posinvert': 1, 'wrap': 0,
          \ 'borderchars': ['─', '│', '─', '│', '┌', '┐', '┘', '└'],
          \ 'filter': function('s:filter'),
          \ 'callback': {_, row -> row > 0 ? s:menu.on_choice(row - 1) : s:menu.on_cancel()},
          \ }))
    call win_execute(popup, 'call cursor(s:menu.start + 1, 1)')
    return
  endif
  let buffer = nvim_create_buf(0, 1)
  call nvim_buf_set_lines(buffer, 0, -1, 1, a:rows)
  let place = empty(a:preview) ? {'relative': 'cursor', 'row': 1} : {'relative': 'editor', 'row': far_row}
  call nvim_open_win(buffer, 1, extend(place, {
        \ 'col': 0, 'style': 'minimal', 'border': 'single', 'title': a:title . ' ',
        \ 'width': max(map(a:rows + [a:title], 'strwidth(v:val)')) + 2, 'height': height,
        \ }))
  call cursor(s:menu.start + 1, 1)
  setlocal nomodifiable bufhidden=wipe cursorline nomodeline nowrap
  nnoremap <buffer> <nowait> <CR> <Cmd>call <SID>choose()<CR>
  for key in ['<Esc>', '<C-C>', 'q']
    execute 'nnoremap <buffer> <nowait>' key '<Cmd>close<CR>'
  endfor
  augroup llm_ls_picker
    autocmd! WinLeave <buffer> call timer_start(0, function('s:close', [win_getid(), s:menu]))
    autocmd! CursorMoved <buffer> call s:move(line('.') - 1)
  augroup END
endfunction

function! s:filter(popup, key) abort
  let is_handled = popup_filter_menu(a:popup, a:key ==# 'q' ? 'x' : a:key)
  if !empty(popup_getpos(a:popup))
    call s:move(line('.', a:popup) - 1)
  endif
  return is_handled
endfunction

function! s:move(index) abort
  if a:index != s:menu.at
    let s:menu.at = a:index
    call s:menu.on_move(a:index)
  endif
endfunction

function! s:choose() abort
  let [index, s:menu.on_cancel] = [line('.') - 1, {-> 0}]
  close
  call s:menu.on_choice(index)
endfunction

function! s:close(window, menu, timer) abort
  if nvim_win_is_valid(a:window)
    call nvim_win_close(a:window, 1)
  endif
  call a:menu.on_cancel()
endfunction
