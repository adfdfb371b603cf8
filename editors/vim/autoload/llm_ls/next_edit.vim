" The next edit: asks for it after a change, and lets Tab jump to it and then apply it.
"
" s:offer holds the server's edit, with its `buffer` and that buffer's `tick`, and the `distance` from the cursor.

" In Insert mode the user may only be thinking, so the pause is longer there.
let [s:INSERT_MS, s:NORMAL_MS] = [700, 100]
" The offer after an accepted one is waited for, or a quick Tab would indent or jump elsewhere.
let s:FOLLOW_SECONDS = 0.5
let [s:offer, s:timer, s:pending, s:is_due] = [{}, 0, 0, 0]
" The buffer and its tick after our last edit, and the cursor after our last jump or edit.
let [s:applied, s:placed] = [[], []]

augroup llm_ls_next_edit
  autocmd!
  autocmd TextChangedI,TextChangedP * call llm_ls#next_edit#on_change()
  autocmd InsertLeave * call s:on_leave()
  autocmd CursorMoved,CursorMovedI * call s:on_move()
  autocmd BufWritePost * call s:on_write()
  autocmd BufLeave,WinLeave * call llm_ls#next_edit#cancel()
  autocmd SafeState * if !empty(s:offer) && !s:is_on() | call llm_ls#next_edit#cancel() | endif
augroup END

function! llm_ls#next_edit#is_enabled() abort
  return get(g:, 'llm_ls_next_edit', !get(g:, 'llm_ls_no_maps')) && empty(llm_ls#switches#why_off())
endfunction

function! s:is_on() abort
  return llm_ls#next_edit#is_enabled() && empty(llm_ls#trigger#why_unsupported()) && !&paste
endfunction

function! llm_ls#next_edit#made_last_edit() abort
  return s:applied ==# [bufnr(), b:changedtick]
endfunction

function! llm_ls#next_edit#on_change() abort
  " Leaving Insert mode can report the last change a second time.
  if llm_ls#next_edit#made_last_edit() || get(b:, 'llm_ls_seen_tick') == b:changedtick
    return
  endif
  let b:llm_ls_seen_tick = b:changedtick
  call llm_ls#next_edit#cancel()
  if !s:is_on()
    return
  elseif mode() ==# 'i'
    call s:ask_soon(s:INSERT_MS)
    return
  endif
  " Each command's change goes by itself, since changes at several places at once are taken for a formatter's.
  call llm_ls#sync#flush_if_open()
  " A buffer that has changed and is not modified was reloaded, or formatted as it was saved.
  if !s:was_undo() && &modified
    call s:ask_soon(s:NORMAL_MS)
  endif
endfunction

" An offer that is still to come, or that a command such as cw has outdated, must not appear in Insert mode.
function! llm_ls#next_edit#on_insert() abort
  if !llm_ls#next_edit#is_visible()
    call llm_ls#next_edit#cancel()
  endif
endfunction

" Keys that come in a burst report no change until Insert mode has ended, and some Vims not even then.
function! s:on_leave() abort
  call llm_ls#next_edit#on_change()
  if s:is_due && s:is_on()
    call llm_ls#sync#flush_if_open()
    call s:ask_soon(s:NORMAL_MS)
  endif
endfunction

" Writing raises the buffer's tick by one. A formatter that runs with it raises it further.
function! s:on_write() abort
  if !empty(s:offer) && [s:offer.buffer, s:offer.tick + 1] == [bufnr(), b:changedtick]
    let s:offer.tick += 1
  endif
endfunction

function! s:was_undo() abort
  let [tree, newest] = [undotree(), get(b:, 'llm_ls_newest_change')]
  let b:llm_ls_newest_change = tree.seq_last
  return tree.seq_cur != tree.seq_last || tree.seq_last == newest
endfunction

function! s:ask_soon(milliseconds) abort
  call timer_stop(s:timer)
  let [s:is_due, s:timer] = [1, timer_start(a:milliseconds, {-> s:ask()})]
endfunction

function! s:ask() abort
  if !s:is_on() || mode() !~# '^[nic]$' || llm_ls#is_visible()
    return
  elseif !llm_ls#server#ensure() || llm_ls#suggestion#is_awaited()
    return llm_ls#server#status().state ==# 'failed' ? 0 : s:ask_soon(s:NORMAL_MS)
  endif
  call llm_ls#server#cancel(s:pending)
  " The server gets the change even during a command, since after :write the file no longer shows what it was.
  let uri = llm_ls#sync#flush()
  if mode() ==# 'c'
    return s:ask_soon(s:NORMAL_MS)
  endif
  let s:pending = llm_ls#server#request('textDocument/copilotInlineEdit', {
        \ 'textDocument': {'uri': uri, 'version': llm_ls#sync#version()},
        \ 'position': {'line': line('.') - 1, 'character': strchars(strpart(getline('.'), 0, col('.') - 1))},
        \ }, function('s:on_reply', [[bufnr(), b:changedtick]]))
endfunction

function! s:on_reply(asked, reply) abort
  let s:pending = 0
  if has_key(a:reply, 'error') || a:asked !=# [bufnr(), b:changedtick] || llm_ls#is_visible() || !s:is_on()
    return
  endif
  let s:is_due = 0
  for edit in a:reply.result.edits
    let buffer = llm_ls#sync#buffer_of(edit.textDocument)
    if buffer && getbufvar(buffer, '&modifiable')
      let s:offer = extend(edit, {'buffer': buffer, 'tick': getbufvar(buffer, 'changedtick')})
      call s:show()
      redraw
    endif
  endfor
endfunction

function! s:distance() abort
  let [first, last] = [s:offer.range.start.line + 1, s:offer.range.end.line + 1]
  return s:offer.buffer == bufnr() ? max([0, first - line('.'), line('.') - last]) : -1
endfunction

function! s:show() abort
  let s:offer.distance = s:distance()
  let line = s:offer.range.start.line + 1
  let place = s:offer.distance < 0 ? fnamemodify(bufname(s:offer.buffer), ':t') . ':' . line : 'line ' . line
  call llm_ls#preview#draw(s:offer.buffer, s:offer.preview, s:offer.distance ? 'Tab: go to ' . place : 'Tab: apply')
  call llm_ls#keys#map('next edit')
endfunction

" Moving towards the offer keeps it, so that the user can look at it. Moving away means that they have other plans.
function! s:on_move() abort
  if !empty(s:offer) && s:placed !=# getpos('.')
    " A command that changes text reports its move first.
    call call(!llm_ls#next_edit#is_visible() || s:distance() > s:offer.distance ? 'llm_ls#next_edit#cancel' : 's:show', [])
  endif
endfunction

" Takes the offer off the screen. It comes back when Insert mode ends, since only ghost text has displaced it.
function! llm_ls#next_edit#hide() abort
  if !empty(s:offer)
    let [s:offer, s:is_due] = [{}, 1]
    call llm_ls#preview#clear()
    call llm_ls#keys#unmap()
  endif
endfunction

function! llm_ls#next_edit#cancel() abort
  call timer_stop(s:timer)
  call llm_ls#server#cancel(s:pending)
  call llm_ls#next_edit#hide()
  let [s:pending, s:is_due] = [0, 0]
endfunction

function! llm_ls#next_edit#reject() abort
  if !empty(s:offer)
    call llm_ls#server#notify('llm/nextEditDismissed', {})
  endif
  call llm_ls#next_edit#cancel()
endfunction

function! llm_ls#next_edit#is_visible() abort
  return !empty(s:offer) && s:offer.tick == getbufvar(s:offer.buffer, 'changedtick') && s:is_on()
endfunction

" In a line's indent, Tab indents, unless we have put the cursor there.
function! llm_ls#next_edit#takes_tab() abort
  let is_in_indent = mode() ==# 'i' && strpart(getline('.'), 0, col('.') - 1) !~# '\S'
  return !is_in_indent || s:placed ==# getpos('.')
endfunction

function! llm_ls#next_edit#accept() abort
  if llm_ls#next_edit#is_visible()
    call call(s:distance() ? 's:jump' : 's:apply', [s:offer])
  endif
endfunction

function! s:move_to(line, column) abort
  call cursor(a:line, a:column)
  if foldclosed('.') >= 0
    execute 'silent! .foldopen!'
  endif
  let s:placed = getpos('.')
endfunction

function! s:jump(offer) abort
  call setpos("''", getpos('.'))
  if a:offer.buffer != bufnr() && !win_gotoid(bufwinid(a:offer.buffer))
    execute 'hide buffer' a:offer.buffer
  endif
  let start = a:offer.range.start
  call s:move_to(start.line + 1, byteidxcomp(getline(start.line + 1), start.character) + 1)
  let s:offer = a:offer
  call s:show()
endfunction

function! s:apply(offer) abort
  call llm_ls#next_edit#cancel()
  let [first, last] = [a:offer.range.start.line + 1, a:offer.range.end.line + 1]
  let head = strcharpart(getline(first), 0, a:offer.range.start.character) . a:offer.text
  let lines = split(head . strcharpart(getline(last), a:offer.range.end.character), "\n", 1)
  " The server sees a line break at the buffer's end, and after it an empty line that Vim does not have.
  let [lines, last] = last > line('$') ? [lines[:-2], last - 1] : [lines, last]
  let shared = min([len(lines), last - first + 1])
  " Setting this option ends an undo step, in Insert mode too.
  let &g:undolevels = &g:undolevels
  call setline(first, slice(lines, 0, shared))
  call append(first + shared - 1, slice(lines, shared))
  if first + shared <= last
    silent call deletebufline('%', first + shared, last)
  endif
  let &g:undolevels = &g:undolevels
  call s:move_to(first + count(head, "\n"), len(matchstr(head, "[^\n]*$")) + (mode() ==# 'i' || head =~# "\\(^\\|\n\\)$"))
  let s:applied = [bufnr(), b:changedtick]
  call s:ask()
  let began = reltime()
  while s:pending && reltimefloat(reltime(began)) < s:FOLLOW_SECONDS
    sleep 2m
  endwhile
endfunction
