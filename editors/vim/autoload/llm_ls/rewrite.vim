" Draws a rewrite: the answer below the selection while it is written, and what it has changed once it is in.

let s:LINKS = {'LlmLsSelection': 'Visual', 'LlmLsAnswer': 'LlmLsGhost', 'LlmLsRemoved': 'DiffDelete', 'LlmLsAdded': 'DiffAdd'}
for [s:group, s:link] in items(s:LINKS)
  execute 'highlight default link' s:group s:link
  if !has('nvim')
    call prop_type_add(s:group, {'highlight': s:group, 'priority': 5})
  endif
endfor
let s:namespace = has('nvim') ? nvim_create_namespace('llm_ls_rewrite') : 0

function! llm_ls#rewrite#clear(buffer) abort
  if !bufloaded(a:buffer)
    return
  elseif has('nvim')
    call nvim_buf_clear_namespace(a:buffer, s:namespace, 0, -1)
  elseif max(map(keys(s:LINKS), {_, group -> prop_remove({'type': group, 'bufnr': a:buffer, 'all': 1})}))
    call llm_ls#ghost#force_layout()
  endif
endfunction

" Draws the view's `answer` and `changes` in the current buffer.
function! llm_ls#rewrite#draw(view) abort
  call llm_ls#rewrite#clear(bufnr())
  let b:llm_ls_shows_changes = has_key(a:view, 'changes')
  if has_key(a:view, 'answer')
    call s:draw_answer(a:view.answer)
  endif
  for hunk in get(a:view, 'changes', [])
    call s:add_rows(hunk.line, llm_ls#ghost#wrap(hunk.oldLines), 'LlmLsRemoved')
    call map(copy(hunk.parts), {_, part -> s:mark(part.range, 'LlmLsAdded')})
  endfor
endfunction

" Below a long selection the answer would be out of sight, so it then shows in the middle of the window.
function! s:draw_answer(answer) abort
  call s:mark(a:answer.range, 'LlmLsSelection')
  let half = winheight(0) / 2
  let line = max([a:answer.range.start.line + 1, min([a:answer.range.end.line + 1, line('w0') + half])])
  let room = line < line('w0') || line > line('w$') ? half : winheight(0) - (line - line('w0')) - 2
  let rows = llm_ls#ghost#wrap(a:answer.lines)
  call s:add_rows(line, rows[max([0, len(rows) - max([1, room])]) :], 'LlmLsAnswer')
endfunction

function! s:mark(range, group) abort
  let [first, start] = llm_ls#view#place(a:range.start)
  let [last, end] = llm_ls#view#place(a:range.end)
  if [first, start] == [last, end]
    return
  elseif has('nvim')
    call nvim_buf_set_extmark(0, s:namespace, first - 1, start, {'end_row': last - 1, 'end_col': end, 'hl_group': a:group})
  else
    call prop_add(first, start + 1, {'type': a:group, 'end_lnum': last, 'end_col': end + 1})
  endif
endfunction

" Adds screen rows below a line, or above the first if `line` is 0.
function! s:add_rows(line, rows, group) abort
  let line = min([max([1, a:line]), line('$')])
  if empty(a:rows)
    return
  elseif has('nvim')
    let rows = map(copy(a:rows), {_, row -> [[row, a:group]]})
    call nvim_buf_set_extmark(0, s:namespace, line - 1, 0, {'virt_lines': rows, 'virt_lines_above': a:line ? v:false : v:true})
    if !a:line && line('w0') == 1
      call winrestview({'topfill': len(rows)})
    endif
  else
    let side = !a:line && has('patch-9.0.0438') ? 'above' : 'below'
    call map(copy(a:rows), {_, row -> prop_add(line, 0, {'type': a:group, 'text': row, 'text_align': side})})
    call llm_ls#ghost#force_layout()
  endif
endfunction
