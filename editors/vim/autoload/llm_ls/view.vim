" Keeps a notebook buffer as the server wants it: asks for its view, makes the edit, and draws the marks.

" By buffer number. `tick` is b:changedtick after our last edit.
let s:buffers = {}

" Brings the server's copy of the current buffer up to date, and returns its URI.
function! llm_ls#view#open() abort
  let uri = llm_ls#sync#flush()
  if !has_key(s:buffers, bufnr())
    let s:buffers[bufnr()] = {'uri': uri, 'is_requesting': 0, 'is_stale': 0, 'tick': -1}
    let b:llm_ls_is_notebook = 1
    augroup llm_ls_view
      autocmd! * <buffer>
      autocmd TextChanged,TextChangedI <buffer> call llm_ls#sync#flush_if_open()
      autocmd BufWinEnter,WinEnter,CompleteDone,CmdwinLeave <buffer> call s:refresh(bufnr())
      autocmd BufFilePost,FileType,BufWinEnter <buffer> call timer_start(0, {-> llm_ls#view#resume_all()})
      autocmd InsertEnter,BufWritePost <buffer> call llm_ls#view#hide_changes()
      autocmd! WinScrolled * call llm_ls#view#refresh_all()
    augroup END
  endif
  return uri
endfunction

" Opens the views of notebooks that have none, as after a rename, a reload or the server's start.
function! llm_ls#view#resume_all() abort
  for window in llm_ls#server#is_initialized() ? getwininfo() : []
    if getbufvar(window.bufnr, 'llm_ls_is_notebook') && !has_key(s:buffers, window.bufnr)
      call win_execute(window.winid, 'call llm_ls#view#open()')
      call s:refresh(window.bufnr)
    endif
  endfor
endfunction

function! llm_ls#view#close(buffer) abort
  if has_key(s:buffers, a:buffer)
    unlet s:buffers[a:buffer]
    call llm_ls#highlights#draw(a:buffer, [], {})
    call llm_ls#rewrite#clear(a:buffer)
  endif
endfunction

function! llm_ls#view#hide_changes() abort
  if has_key(s:buffers, bufnr()) && get(b:, 'llm_ls_shows_changes')
    call llm_ls#server#request('llm/notebook/hideChanges', {'textDocument': {'uri': s:buffers[bufnr()].uri}}, {_ -> 0})
  endif
endfunction

function! llm_ls#view#made_last_edit() abort
  return get(get(s:buffers, bufnr(), {}), 'tick') == b:changedtick
endfunction

function! llm_ls#view#refresh_all() abort
  for buffer in keys(s:buffers)
    call s:refresh(str2nr(buffer))
  endfor
endfunction

function! llm_ls#view#retry_all() abort
  call map(values(s:buffers), {_, state -> extend(state, {'is_requesting': 0})})
  call llm_ls#view#refresh_all()
endfunction

function! llm_ls#view#on_changed(uri) abort
  for buffer in llm_ls#sync#buffers_with(a:uri)
    call setbufvar(buffer, 'llm_ls_is_notebook', 1)
    call s:refresh(buffer)
  endfor
  call llm_ls#view#resume_all()
endfunction

" A hidden buffer gets its text when it next shows.
function! s:refresh(buffer) abort
  let [state, windows] = [get(s:buffers, a:buffer, {}), win_findbuf(a:buffer)]
  if empty(state) || empty(windows)
    return
  elseif state.is_requesting
    let state.is_stale = 1
    return
  endif
  call extend(state, {'is_requesting': 1, 'is_stale': 0})
  call llm_ls#server#request('llm/notebook/view', {
        \ 'textDocument': {'uri': state.uri},
        \ 'firstLine': max([0, min(map(copy(windows), 'line("w0", v:val) - winheight(v:val)'))]),
        \ 'lastLine': max([0] + map(copy(windows), 'line("w$", v:val) + winheight(v:val)')),
        \ }, function('s:on_view', [a:buffer, state]))
endfunction

function! s:on_view(buffer, state, reply) abort
  let a:state.is_requesting = 0
  let windows = win_findbuf(a:buffer)
  if get(s:buffers, a:buffer, {}) isnot# a:state || empty(windows) || has_key(a:reply, 'error') || !empty(getcmdwintype())
    return
  endif
  let s:view = a:reply.result
  if bufnr() == a:buffer
    call s:show(a:state, mode() ==# 'i')
  else
    call win_execute(windows[0], 'call s:show(a:state, 0)')
  endif
  if mode() =~# '^[ni]'
    redraw
    if has_key(s:view, 'edit') || has_key(s:view, 'changes')
      call llm_ls#message#say_again()
    endif
  endif
  if a:state.is_stale
    call s:refresh(a:buffer)
  endif
endfunction

function! s:show(state, is_inserting) abort
  call llm_ls#sync#flush()
  " The server will tell us of a newer version.
  if s:view.version != llm_ls#sync#version()
    return
  endif
  if has_key(s:view, 'edit')
    if !&modifiable || pumvisible()
      return
    endif
    call llm_ls#rewrite#clear(bufnr())
    call s:edit(s:view.edit, a:is_inserting)
    let a:state.tick = b:changedtick
    call llm_ls#sync#flush()
  endif
  call llm_ls#highlights#draw(bufnr(), get(g:, 'llm_ls_colours', 1) ? s:view.marks : [], get(s:view, 'label', {}))
  call llm_ls#rewrite#draw(s:view)
endfunction

" A position's line and byte offset. The server's copy ends with an empty line that the buffer lacks.
function! llm_ls#view#place(position) abort
  let line = a:position.line + 1
  return line > line('$') ? [line('$'), len(getline('$'))] : [line, byteidxcomp(getline(line), a:position.character)]
endfunction

function! s:edit(edit, is_inserting) abort
  let [first, start] = llm_ls#view#place(a:edit.range.start)
  let [last, end] = llm_ls#view#place(a:edit.range.end)
  let rest = strpart(getline(last), end)
  let lines = split(strpart(getline(first), 0, start) . a:edit.newText . rest, "\n", 1)

  " A cursor in the replaced text or after it keeps its distance from the end. In Normal mode it counts from its right.
  let [line, column] = [line('.'), col('.') - 1 + (a:is_inserting ? 0 : len(matchstr(getline('.'), '.', col('.') - 1)))]
  let follows = (line > first || (line == first && column >= start)) && line <= last
  let distance = line == last ? min([len(rest), len(getline(last)) - column]) : len(rest)

  " Setting 'undolevels' ends an undo step.
  let &g:undolevels = &g:undolevels
  if a:edit.joinsUndo
    silent! undojoin
  endif
  let kept = min([len(lines), last - first + 1])
  " One command, so that Ctrl-C cannot leave half of it.
  silent let s:outcome = setline(first, lines[: kept - 1])
        \ + (first + kept > last ? append(last, lines[kept :]) : deletebufline('', first + kept, last))
  let &g:undolevels = &g:undolevels
  if a:is_inserting && exists('##SafeStateAgain')
    " Vim would add what is typed next to that step. The key must not come between the two of a command like Ctrl-R.
    autocmd! llm_ls_view SafeStateAgain * ++once if mode(1) ==# 'i' | call feedkeys("\<C-G>u", 'in') | endif
  endif
  if follows
    call cursor(first + len(lines) - 1, max([1, len(lines[-1]) - distance + a:is_inserting]))
  endif
endfunction
