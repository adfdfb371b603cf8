" The next edit: asks for it after a change, and lets Tab jump to it and then apply it.
"
" s:offer holds the server's edit, with its `buffer` and that buffer's `tick`, the `distance` from the cursor, and how
" many edits are `left`. The buffer is 0 until the edit's file is opened.

" In Insert mode the user may only be thinking, so the pause is longer there.
let [s:INSERT_MS, s:NORMAL_MS] = [700, 100]
" A Tab that comes before the offer after an accepted one waits for it, or it would indent or jump elsewhere.
let s:FOLLOW_SECONDS = 5
let [s:offer, s:timer, s:pending, s:counting, s:is_due, s:is_following] = [{}, 0, 0, 0, 0, 0]
" Whether the last change may go on in a buffer that the user enters.
let s:is_unfinished = 0
" The buffer and its tick after our last edit, and those with the cursor after our last jump or edit.
let [s:applied, s:placed] = [[], []]

augroup llm_ls_next_edit
  autocmd!
  autocmd TextChangedI,TextChangedP * call llm_ls#next_edit#on_change()
  autocmd InsertLeave * call s:on_leave()
  autocmd CursorMoved,CursorMovedI * call s:on_move()
  autocmd BufWritePost * call s:on_write()
  autocmd BufLeave,WinLeave * call llm_ls#next_edit#cancel()
  autocmd BufEnter * if s:is_unfinished | call s:ask_soon(s:NORMAL_MS, 1) | endif
  autocmd SafeState * call s:on_idle()
augroup END

function! llm_ls#next_edit#is_enabled() abort
  return get(g:, 'llm_ls_next_edit', !get(g:, 'llm_ls_no_maps')) && empty(llm_ls#switches#why_off())
endfunction

function! s:is_on() abort
  return llm_ls#next_edit#is_enabled() && empty(llm_ls#trigger#why_unsupported()) && !&paste && !&readonly
endfunction

function! llm_ls#next_edit#made_last_edit() abort
  return s:applied ==# [bufnr(), b:changedtick]
endfunction

function! llm_ls#next_edit#note_edit() abort
  let s:applied = [bufnr(), b:changedtick]
  let b:llm_ls_seen_tick = b:changedtick
endfunction

function! s:here() abort
  return [bufnr(), b:changedtick, getpos('.')]
endfunction

function! llm_ls#next_edit#placed_cursor() abort
  return s:placed ==# s:here()
endfunction

" What Tab does depends on the mode, and no event tells of every change of mode.
function! s:on_idle() abort
  if !empty(s:offer) && !s:is_on()
    call llm_ls#next_edit#cancel()
  elseif mode() =~# '^[ni]$' && llm_ls#next_edit#is_visible() && s:offer.hint !=# s:hint()
    call s:show()
  endif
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

" An optional true means that the user has only entered this buffer, so that an offer for another one is unwanted.
function! s:ask_soon(milliseconds, ...) abort
  let is_visit = get(a:, 1)
  let s:is_unfinished = 1
  call timer_stop(s:timer)
  let [s:is_due, s:timer] = [!is_visit, timer_start(a:milliseconds, {-> s:ask(is_visit)})]
endfunction

function! s:ask(is_visit) abort
  if !s:is_on() || mode() !~# '^[nic]$' || llm_ls#is_visible()
    return
  endif
  " Ghost text that came after the offer would change what Tab does. In the indent Tab is not the offer's, and a request
  " there may stay open for seconds, while the server writes a body.
  if !llm_ls#server#ensure() || (llm_ls#suggestion#is_awaited() && !s:does_tab_indent())
    return llm_ls#server#status().state ==# 'failed' ? 0 : s:ask_soon(s:NORMAL_MS, a:is_visit)
  endif
  call llm_ls#server#cancel(s:pending)
  call llm_ls#sync#send_switches()
  " The server gets the change even during a command, since after :write the file no longer shows what it was.
  let params = llm_ls#sync#at_cursor()
  if mode() ==# 'c'
    return s:ask_soon(s:NORMAL_MS, a:is_visit)
  endif
  let OnReply = function('s:on_reply', [[bufnr(), b:changedtick], a:is_visit])
  let s:pending = llm_ls#server#request('textDocument/copilotInlineEdit', params, OnReply)
endfunction

" Asks for what comes after an edit of ours, and keeps Tab until the answer is here.
function! llm_ls#next_edit#follow_up() abort
  call llm_ls#next_edit#cancel()
  let s:placed = s:here()
  call s:ask(0)
  if s:pending
    let s:is_following = 1
    call llm_ls#keys#map('next edit')
  endif
endfunction

function! s:on_reply(asked, is_visit, reply) abort
  let s:pending = 0
  call llm_ls#next_edit#hide()
  if has_key(a:reply, 'error') || a:asked !=# [bufnr(), b:changedtick] || llm_ls#is_visible() || !s:is_on()
    return
  endif
  let s:is_due = 0
  let s:is_unfinished = !empty(a:reply.result.edits)
  for edit in a:reply.result.edits
    " Neovim 0.10 leaves out a key whose value is null.
    let is_unopened = get(edit.textDocument, 'version', v:null) is# v:null
    let buffer = is_unopened ? 0 : llm_ls#sync#buffer_of(edit.textDocument)
    let can_be_made = is_unopened ? llm_ls#edit#is_on_disk(edit) : buffer && llm_ls#edit#is_writable(buffer)
    if can_be_made && (!a:is_visit || (buffer == bufnr() && !get(edit, 'isRepair')))
      call s:make_offer(edit, buffer)
      redraw
    endif
  endfor
endfunction

function! s:make_offer(edit, buffer) abort
  let s:offer = extend(a:edit, {'buffer': a:buffer, 'tick': a:buffer ? getbufvar(a:buffer, 'changedtick') : 0})
  call s:show()
  if !has_key(s:offer, 'left')
    let s:counting = llm_ls#remaining#request(function('s:on_count'))
  endif
endfunction

function! s:on_count(reply) abort
  if has_key(a:reply, 'result') && llm_ls#next_edit#is_visible()
    let s:offer.left = len(a:reply.result.edits)
    call s:show()
    if mode() =~# '^[ni]$'
      redraw
    endif
  endif
endfunction

function! s:distance() abort
  let [first, last] = [s:offer.range.start.line + 1, s:offer.range.end.line + 1]
  return s:offer.buffer == bufnr() ? max([0, first - line('.'), line('.') - last]) : -1
endfunction

function! s:is_repair() abort
  return get(s:offer, 'isRepair') && s:offer.buffer == bufnr()
endfunction

function! s:hint() abort
  let line = s:offer.range.start.line + 1
  if s:is_repair()
    let action = get(s:offer, 'summary', 'apply')
  elseif s:distance() < 0
    let name = s:offer.buffer ? bufname(s:offer.buffer) : llm_ls#edit#path(s:offer)
    let action = printf('go to %s:%d', fnamemodify(name, ':t'), line)
  else
    let action = s:distance() ? 'go to line ' . line : 'apply'
  endif
  let rest = get(g:, 'llm_ls_no_maps') ? ':LlmLs rest' : 'S-Tab'
  let left = get(s:offer, 'left') > 1 ? printf(' (%d left, %s for all)', s:offer.left, rest) : ''
  return (s:does_tab_indent() ? 'Esc, Tab: ' : 'Tab: ') . strtrans(action) . left
endfunction

function! s:show() abort
  call extend(s:offer, {'distance': s:distance(), 'hint': s:hint()})
  call llm_ls#preview#draw(s:offer.buffer, s:offer.preview, s:offer.hint)
  call llm_ls#keys#map('next edit')
endfunction

" Moving towards the offer keeps it, so that the user can look at it. Moving away means that they have other plans.
function! s:on_move() abort
  if llm_ls#next_edit#placed_cursor()
    return
  elseif s:is_following
    call llm_ls#next_edit#hide()
  elseif !empty(s:offer)
    " A command that changes text reports its move first.
    call call(!llm_ls#next_edit#is_visible() || s:distance() > s:offer.distance ? 'llm_ls#next_edit#cancel' : 's:show', [])
  endif
endfunction

" Takes the offer off the screen. It comes back when Insert mode ends, since only ghost text has displaced it.
function! llm_ls#next_edit#hide() abort
  if !empty(s:offer) || s:is_following
    let [s:offer, s:is_due, s:is_following] = [{}, 1, 0]
    call llm_ls#server#cancel(s:counting)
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
    let s:is_unfinished = 0
  endif
  call llm_ls#next_edit#cancel()
endfunction

function! llm_ls#next_edit#is_visible() abort
  return !empty(s:offer) && (!s:offer.buffer || s:offer.tick == getbufvar(s:offer.buffer, 'changedtick')) && s:is_on()
endfunction

" In a line's indent, Tab indents, unless we have put the cursor there.
function! s:does_tab_indent() abort
  return mode() ==# 'i' && strpart(getline('.'), 0, col('.') - 1) !~# '\S' && !llm_ls#next_edit#placed_cursor()
endfunction

function! llm_ls#next_edit#takes_key(key) abort
  if a:key !~# 'Tab'
    return llm_ls#next_edit#is_visible()
  elseif s:is_following
    return llm_ls#next_edit#placed_cursor()
  endif
  " Shift-Tab is ours while the count is still to come, and once the hint names it.
  return llm_ls#next_edit#is_visible() && !s:does_tab_indent() && (a:key ==# '<Tab>' || get(s:offer, 'left', 2) > 1)
endfunction

function! llm_ls#next_edit#accept() abort
  let began = reltime()
  while s:is_following && reltimefloat(reltime(began)) < s:FOLLOW_SECONDS
    sleep 2m
  endwhile
  if llm_ls#next_edit#is_visible()
    call call(s:is_repair() ? 's:repair' : s:distance() ? 's:jump' : 's:apply', [s:offer])
  endif
endfunction

function! s:move_to(place) abort
  call cursor(a:place)
  if foldclosed('.') >= 0
    execute 'silent! .foldopen!'
  endif
  let s:placed = s:here()
endfunction

function! s:jump(offer) abort
  call llm_ls#next_edit#cancel()
  call setpos("''", getpos('.'))
  let buffer = a:offer.buffer ? a:offer.buffer : llm_ls#edit#buffer(a:offer)
  if buffer != bufnr() && !win_gotoid(bufwinid(buffer)) && !(buffer && llm_ls#edit#enter(buffer))
    return
  endif
  " Entering a buffer has set a timer to ask there.
  call llm_ls#next_edit#cancel()
  call s:move_to(llm_ls#edit#place(a:offer.range.start))
  if s:is_on() && (a:offer.buffer ? a:offer.tick == b:changedtick : llm_ls#edit#fits(a:offer))
    let b:llm_ls_seen_tick = b:changedtick
    call llm_ls#sync#flush()
    call s:make_offer(a:offer, buffer)
  else
    call llm_ls#next_edit#follow_up()
  endif
endfunction

function! s:apply(offer) abort
  call llm_ls#next_edit#cancel()
  let [line, column] = llm_ls#edit#end_of_text(a:offer)
  call llm_ls#edit#make_all([a:offer])
  call s:move_to([line, mode() ==# 'i' ? column : max([1, column - 1])])
  call llm_ls#next_edit#note_edit()
  call llm_ls#next_edit#follow_up()
endfunction

function! s:repair(offer) abort
  call llm_ls#next_edit#cancel()
  call llm_ls#edit#make_in_passing([a:offer])
  call llm_ls#next_edit#note_edit()
  call llm_ls#next_edit#follow_up()
endfunction
