" Draws a next edit: its old text marked, its new text in place, and a hint after the cursor's line.

let s:LINKS = {'LlmLsOld': 'DiffDelete', 'LlmLsNew': 'DiffAdd', 'LlmLsHint': 'NonText'}
let s:buffers = []
for [s:group, s:link] in items(s:LINKS)
  execute 'highlight default link' s:group s:link
  if !has('nvim')
    call prop_type_add(s:group, {'highlight': s:group, 'priority': 10})
  endif
endfor
let s:namespace = has('nvim') ? nvim_create_namespace('llm_ls_preview') : 0

" Vim's undo brings back a line with the properties that it had.
if !has('nvim')
  augroup llm_ls_preview
    autocmd!
    autocmd TextChanged * if get(b:, 'llm_ls_had_preview') && index(s:buffers, bufnr()) < 0 | call s:remove(bufnr()) | endif
  augroup END
endif

function! s:remove(buffer) abort
  if max(map(keys(s:LINKS), {_, group -> prop_remove({'type': group, 'bufnr': a:buffer, 'all': 1})}))
    call llm_ls#ghost#force_layout()
  endif
endfunction

function! llm_ls#preview#clear() abort
  for buffer in filter(s:buffers, 'bufloaded(v:val)')
    if has('nvim')
      call nvim_buf_clear_namespace(buffer, s:namespace, 0, -1)
    else
      call setbufvar(buffer, 'llm_ls_had_preview', 1)
      call s:remove(buffer)
    endif
  endfor
  let s:buffers = []
endfunction

" For a file that is not open, `buffer` is 0, and only the hint shows.
function! llm_ls#preview#draw(buffer, preview, hint) abort
  if !a:buffer
    return llm_ls#preview#draw(bufnr(), {'parts': [], 'line': 0, 'below': []}, a:hint)
  endif
  call llm_ls#preview#clear()
  let s:buffers = uniq([a:buffer, bufnr()])
  let Expand = {text -> substitute(text, "\t", repeat(' ', &tabstop), 'g')}
  for [line, start, end, text] in a:preview.parts
    let old = getbufline(a:buffer, line + 1)[0]
    call s:add_part(a:buffer, line, byteidxcomp(old, start), byteidxcomp(old, end), Expand(text))
  endfor
  " In Neovim 0.10.0, a list from mapnew() cannot be changed afterwards.
  let rows = map(copy(a:preview.below), {_, row -> empty(row) ? ' ' : Expand(row)})
  call s:add_rows(a:buffer, a:preview.line + 1, rows, 'LlmLsNew')
  let parts_here = filter(copy(a:preview.parts), {_, part -> a:buffer == bufnr() && part[0] == line('.') - 1})
  call s:add_hint(a:hint, Expand(join(map(parts_here, 'v:val[3]'), '')))
  if !has('nvim')
    call llm_ls#ghost#force_layout()
  endif
endfunction

" The editor would cut the hint off at the window's edge, so after a long line it gets a row of its own, if one is free.
function! s:add_hint(hint, new_text) abort
  let width = max([1, winwidth(0) - getwininfo(win_getid())[0].textoff])
  let used = strdisplaywidth(getline('.') . a:new_text)
  let room = width - (&wrap ? used % width : used - winsaveview().leftcol)
  if strwidth(a:hint) + 2 >= room && winline() < winheight(0)
    call s:add_rows(bufnr(), line('.'), [repeat(' ', max([0, width - strwidth(a:hint) - 1])) . a:hint], 'LlmLsHint')
  elseif has('nvim')
    call nvim_buf_set_extmark(0, s:namespace, line('.') - 1, 0, {'virt_text': [[' ' . a:hint, 'LlmLsHint']]})
  else
    call prop_add(line('.'), 0, {'type': 'LlmLsHint', 'text': '  ' . a:hint})
  endif
endfunction

function! s:add_rows(buffer, line, rows, group) abort
  if !has('nvim')
    for row in a:rows
      call prop_add(a:line, 0, {'type': a:group, 'bufnr': a:buffer, 'text': row, 'text_align': 'below'})
    endfor
  elseif !empty(a:rows)
    call nvim_buf_set_extmark(a:buffer, s:namespace, a:line - 1, 0, {'virt_lines': map(copy(a:rows), '[[v:val, a:group]]')})
  endif
endfunction

function! s:add_part(buffer, line, start, end, text) abort
  if has('nvim')
    call nvim_buf_set_extmark(a:buffer, s:namespace, a:line, a:start, {'end_col': a:end, 'hl_group': 'LlmLsOld'})
    call nvim_buf_set_extmark(a:buffer, s:namespace, a:line, a:end, {'virt_text': [[a:text, 'LlmLsNew']], 'virt_text_pos': 'inline'})
    return
  endif
  if a:start < a:end
    call prop_add(a:line + 1, a:start + 1, {'type': 'LlmLsOld', 'bufnr': a:buffer, 'length': a:end - a:start})
  endif
  if !empty(a:text)
    call prop_add(a:line + 1, a:end + 1, {'type': 'LlmLsNew', 'bufnr': a:buffer, 'text': a:text})
  endif
endfunction
