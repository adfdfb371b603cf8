" Draws ghost text.

" Grey reads as "not typed yet" on light and dark themes alike; Comment is often a bright colour.
function! s:define_highlight() abort
  highlight default LlmLsGhost ctermfg=244 guifg=#808080
endfunction
call s:define_highlight()
augroup llm_ls_ghost
  autocmd!
  autocmd ColorScheme * call s:define_highlight()
augroup END

if has('nvim')
  let s:namespace = nvim_create_namespace('llm_ls')
else
  call prop_type_add('llm_ls', {'highlight': 'LlmLsGhost'})
endif
let s:buffer = 0

function! llm_ls#ghost#clear() abort
  if !bufloaded(s:buffer) || !s:buffer
    return
  elseif has('nvim')
    call nvim_buf_clear_namespace(s:buffer, s:namespace, 0, -1)
  else
    " Searching a whole large buffer at each key is slow, so do that only if the line has moved.
    let ours = {'type': 'llm_ls', 'bufnr': s:buffer, 'all': 1}
    if prop_remove(ours, s:line) < s:properties
      call prop_remove(ours)
    endif
    call llm_ls#ghost#force_layout()
  endif
  let s:buffer = 0
endfunction

" Draws as much as the window holds, around the characters in `over`. Returns the number of bytes drawn.
function! llm_ls#ghost#draw(text, over) abort
  call llm_ls#ghost#clear()
  let [s:buffer, s:line, s:properties] = [bufnr(), line('.'), 0]
  let margin = getwininfo(win_getid())[0].textoff
  let width = max([2, winwidth(0) - margin])
  let used = wincol() - 1 - margin
  let [first; later] = split(a:text, "\n", 1)

  " The editor wraps the cursor's line, unless 'wrap' is off. It never wraps the rows below.
  let size = len(s:head(first, (&wrap ? winheight(0) * width : width) - used - 1))
  let wrapped_rows = &wrap ? (used + strdisplaywidth(first . strpart(getline('.'), col('.') - 1))) / width : 0
  let rows = size < len(first) ? s:rows(strpart(first, size), size, width) : []
  let offset = len(first)
  for line in later
    let rows += s:rows(line, offset + 1, width)
    let offset += 1 + len(line)
  endfor
  let rows = slice(rows, 0, max([0, s:make_room(wrapped_rows + len(rows)) - wrapped_rows]))

  let [start, column] = [0, col('.')]
  for [end, character] in filter(copy(a:over), {_, passed -> passed[0] < size}) + [[size, '']]
    call s:add_inline(column, s:expand_tabs(strpart(first, start, end - start), virtcol('.') - 1 + start))
    let [start, column] = [end + len(character), column + len(character)]
  endfor
  if !empty(later) && !empty(rows)
    call s:hide_rest(column)
  endif
  call s:add_below(map(copy(rows), 's:expand_tabs(v:val.text, 0)'))
  call llm_ls#ghost#force_layout()
  return empty(rows) ? size : rows[-1].end
endfunction

" The screen rows that these lines take in the current window. None is empty, since Vim would drop it.
function! llm_ls#ghost#wrap(lines) abort
  let width = max([2, winwidth(0) - getwininfo(win_getid())[0].textoff])
  let rows = []
  for line in a:lines
    let rows += map(s:rows(line, 0, width), {_, row -> empty(row.text) ? ' ' : s:expand_tabs(row.text, 0)})
  endfor
  return rows
endfunction

function! s:expand_tabs(text, column) abort
  let [expanded; parts] = split(a:text, "\t", 1)
  for part in parts
    let expanded .= repeat(' ', &tabstop - (a:column + strwidth(expanded)) % &tabstop) . part
  endfor
  return expanded
endfunction

" The longest beginning of the text that fits so many cells.
function! s:head(text, cells) abort
  let head = a:text
  while !empty(head) && strwidth(s:expand_tabs(head, 0)) > a:cells
    let head = slice(head, 0, -1)
  endwhile
  return head
endfunction

" A line as screen rows, each with its `text` and the offset of its `end`.
function! s:rows(line, offset, width) abort
  let [rows, size] = [[], 0]
  while size < len(a:line) || empty(rows)
    let left = strpart(a:line, size)
    let text = s:head(slice(left, 0, a:width), a:width - 1)
    let text = empty(text) ? slice(left, 0, 1) : text
    let size += len(text)
    call add(rows, {'text': text, 'end': a:offset + size})
  endwhile
  return rows
endfunction

" Scrolls until so many rows are free below the cursor, if it can. Returns how many are.
function! s:make_room(rows) abort
  let top = line('w0')
  while winheight(0) - winline() < a:rows && top < line('.')
    let top += 1
    call winrestview({'topline': top})
  endwhile
  return winheight(0) - winline()
endfunction

function! s:add_inline(column, text) abort
  if empty(a:text)
    return
  elseif has('nvim')
    let options = {'virt_text': [[a:text, 'LlmLsGhost']], 'virt_text_pos': 'inline', 'hl_mode': 'replace'}
    call nvim_buf_set_extmark(0, s:namespace, s:line - 1, a:column - 1, options)
  else
    call prop_add(s:line, a:column, {'type': 'llm_ls', 'text': a:text})
    let s:properties += 1
  endif
endfunction

" The rest of the line shows on the suggestion's last row, where it will go. Only Neovim can cover it here.
function! s:hide_rest(column) abort
  let cover = repeat(' ', strdisplaywidth(strpart(getline('.'), a:column - 1)))
  if has('nvim') && !empty(cover)
    call nvim_buf_set_extmark(0, s:namespace, s:line - 1, a:column - 1, {'virt_text': [[cover]], 'virt_text_pos': 'overlay'})
  endif
endfunction

function! s:add_below(rows) abort
  if empty(a:rows)
    return
  elseif has('nvim')
    call nvim_buf_set_extmark(0, s:namespace, s:line - 1, 0, {'virt_lines': map(a:rows, '[[v:val, "LlmLsGhost"]]')})
  else
    for row in a:rows
      " An empty row would vanish.
      call prop_add(s:line, 0, {'type': 'llm_ls', 'text': empty(row) ? ' ' : row, 'text_align': 'below'})
    endfor
    let s:properties += len(a:rows)
  endif
endfunction

" Vim 9.0 misses that a line's height has changed, and draws over the lines below. Unlike :redraw!, this does not flash.
function! llm_ls#ghost#force_layout() abort
  noautocmd let &l:list = &l:list
endfunction
