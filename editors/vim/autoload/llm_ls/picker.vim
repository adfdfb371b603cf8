" A menu at the cursor. Enter calls back with the row's index, and Escape closes it.
scriptencoding utf-8

function! llm_ls#picker#open(title, rows, on_choice) abort
  if empty(a:rows)
    return llm_ls#message#say(a:title)
  elseif !has('nvim')
    call popup_menu(a:rows, {
          \ 'title': a:title . ' ', 'line': 'cursor+1', 'col': 'cursor', 'pos': 'topleft', 'posinvert': 1,
          \ 'borderchars': ['─', '│', '─', '│', '┌', '┐', '┘', '└'],
          \ 'callback': {_, row -> row > 0 ? a:on_choice(row - 1) : 0},
          \ })
    return
  endif
  let s:on_choice = a:on_choice
  let buffer = nvim_create_buf(0, 1)
  call nvim_buf_set_lines(buffer, 0, -1, 1, a:rows)
  call nvim_open_win(buffer, 1, {
        \ 'relative': 'cursor', 'row': 1, 'col': 0, 'style': 'minimal', 'border': 'single', 'title': a:title . ' ',
        \ 'width': max(map(a:rows + [a:title], 'strwidth(v:val)')) + 2, 'height': len(a:rows),
        \ })
  setlocal nomodifiable bufhidden=wipe cursorline nomodeline
  nnoremap <buffer> <nowait> <CR> <Cmd>call <SID>choose()<CR>
  for key in ['<Esc>', '<C-C>', 'q']
    execute 'nnoremap <buffer> <nowait>' key '<Cmd>close<CR>'
  endfor
  augroup llm_ls_picker
    autocmd! WinLeave <buffer> call timer_start(0, function('s:close', [win_getid()]))
  augroup END
endfunction

function! s:choose() abort
  let index = line('.') - 1
  close
  call s:on_choice(index)
endfunction

function! s:close(window, timer) abort
  if nvim_win_is_valid(a:window)
    call nvim_win_close(a:window, 1)
  endif
endfunction
