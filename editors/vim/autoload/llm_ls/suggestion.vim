" The suggestion that shows, and the request for the next.
"
" s:active holds `targets`, one for each alternative, and the `index` of the one that shows. See target.vim.

let s:active = {}
let s:pending = {}

function! s:here() abort
  let line = getline('.')
  return {
        \ 'place': [bufnr(), line('.'), line('$')],
        \ 'before': strpart(line, 0, col('.') - 1),
        \ 'after': trim(strpart(line, col('.') - 1), " \t", 2),
        \ }
endfunction

function! s:place(here) abort
  let position = {'line': line('.') - 1, 'character': strchars(a:here.before)}
  return {'textDocument': {'uri': llm_ls#sync#flush()}, 'position': position}
endfunction

function! llm_ls#suggestion#request(invoked, step) abort
  call s:cancel()
  let s:pending = {'here': s:here(), 'invoked': a:invoked, 'step': a:step}
  if llm_ls#server#ensure()
    let params = extend(s:place(s:pending.here), {'context': {'triggerKind': a:invoked ? 1 : 2}})
    let s:pending.id = llm_ls#server#request('textDocument/inlineCompletion', params, function('s:on_reply'))
  endif
endfunction

function! llm_ls#suggestion#is_awaited() abort
  return !empty(s:pending)
endfunction

function! llm_ls#suggestion#on_server_ready() abort
  call llm_ls#suggestion#obey_switches()
  if !empty(s:pending)
    call llm_ls#suggestion#request(s:pending.invoked, 0)
  endif
endfunction

function! llm_ls#suggestion#ask(step) abort
  if mode() ==# 'i' && empty(llm_ls#trigger#why_unsupported())
    call llm_ls#suggestion#request(1, a:step)
  endif
endfunction

function! s:cancel() abort
  call llm_ls#server#cancel(get(s:pending, 'id'))
  let s:pending = {}
endfunction

" The targets in a reply, if the line is still as it was asked for.
function! s:targets_in(reply) abort
  let [request, s:pending] = [s:pending, {}]
  if has_key(a:reply, 'error')
    call llm_ls#message#log(a:reply.error.message)
    return []
  endif
  return request.here ==# s:here() ? mapnew(a:reply.result.items, 'llm_ls#target#from_item(v:val, request.here)') : []
endfunction

function! s:on_reply(reply) abort
  let request = s:pending
  let targets = request.step && !empty(s:active) ? [s:active.targets[s:active.index]] : []
  for target in s:targets_in(a:reply)
    if index(mapnew(targets, 'v:val.text'), target.text) < 0
      call add(targets, target)
    endif
  endfor
  if !empty(targets) && request.here ==# s:here()
    let s:active = extend(request.here, {'targets': targets, 'index': 0, 'invoked': request.invoked})
    call s:select(request.step)
  endif
endfunction

function! llm_ls#suggestion#cycle(step) abort
  if get(s:active, 'invoked')
    call s:select(a:step)
  else
    call llm_ls#suggestion#ask(a:step)
  endif
endfunction

function! s:select(step) abort
  if !llm_ls#suggestion#refresh()
    return
  endif
  let total = len(s:active.targets)
  if a:step
    let s:active.index = (s:active.index + a:step + total) % total
    call llm_ls#suggestion#refresh()
    call s:ask_to_finish(s:active.targets[s:active.index])
  endif
  if a:step || total > 1
    call llm_ls#message#say(printf('Suggestion %d of %d', s:active.index + 1, total))
  endif
endfunction

" An alternative comes as its first line, and gets its later lines once the user looks at it.
function! s:ask_to_finish(target) abort
  call s:cancel()
  if !empty(a:target.unfinished)
    let s:pending = {'here': s:here(), 'invoked': 1, 'step': 0}
    let params = extend(s:place(s:pending.here), {'unfinished': a:target.unfinished})
    let s:pending.id = llm_ls#server#request('llm/finishItem', params, function('s:on_finished'))
  endif
endfunction

function! s:on_finished(reply) abort
  let targets = s:targets_in(a:reply)
  if !empty(targets) && !empty(s:active)
    let s:active.targets[s:active.index] = targets[0]
    call llm_ls#suggestion#refresh()
  endif
endfunction

" Dismisses the suggestion at the user's request, and tells the server not to offer it again.
function! llm_ls#suggestion#reject() abort
  if llm_ls#is_visible()
    call llm_ls#server#notify('llm/dismissed', s:place(s:here()))
  else
    call llm_ls#next_edit#reject()
  endif
  call llm_ls#suggestion#dismiss()
endfunction

function! llm_ls#suggestion#dismiss() abort
  call s:cancel()
  call s:hide()
endfunction

" Only what was asked for by hand may show where suggestions are off.
function! llm_ls#suggestion#obey_switches() abort
  let is_automatic = !get(s:active, 'invoked', 1) || !get(s:pending, 'invoked', 1)
  if is_automatic && !get(s:pending, 'invoked') && !empty(llm_ls#switches#why_off())
    call llm_ls#suggestion#dismiss()
    redraw
  endif
endfunction

function! s:hide() abort
  if !empty(s:active)
    let s:active = {}
    call llm_ls#ghost#clear()
    call llm_ls#keys#unmap()
  endif
endfunction

" Draws what is left of the suggestion, or hides it. Returns whether anything shows.
function! llm_ls#suggestion#refresh() abort
  let here = s:here()
  if !empty(s:pending) && s:pending.here !=# here
    call s:cancel()
  endif
  let ghost = s:current(here)
  if empty(ghost)
    call s:hide()
    return 0
  endif
  call llm_ls#next_edit#hide()
  let shown = s:active.targets[s:active.index]
  call filter(s:active.targets, {_, target -> !empty(llm_ls#target#remainder(target, here))})
  let s:active.is_covered = s:is_covered()
  let drawn = s:active.is_covered ? llm_ls#ghost#draw('', []) : llm_ls#ghost#draw(ghost.text, ghost.over)
  let shown.drawn = len(llm_ls#target#typed(shown, here.before)) + drawn
  call extend(extend(s:active, here), {'index': index(s:active.targets, shown)})
  call llm_ls#keys#map('ghost text')
  return 1
endfunction

" A completion plugin's own ghost text would run together with ours, so ours waits until that has gone.
function! s:is_covered() abort
  return has('nvim') && luaeval('require("llm_ls.neighbours").shows_ghost_text()')
endfunction

function! llm_ls#suggestion#follow_neighbours() abort
  if has_key(s:active, 'is_covered') && s:active.is_covered != s:is_covered()
    call llm_ls#suggestion#refresh()
  endif
endfunction

" The ghost text to draw, or {}. A suggestion stays valid while the user only types along it.
function! s:current(here) abort
  if empty(s:active) || mode() !=# 'i' || s:active.place != a:here.place || !empty(reg_recording() . reg_executing())
    return {}
  endif
  if !s:active.invoked && !empty(llm_ls#switches#why_off())
    return {}
  endif
  " 'virtualedit' may put the cursor where there is no text. With 'paste', no key could accept.
  if getcurpos()[3] || &paste
    return {}
  endif
  let has_typed = len(a:here.before) > len(s:active.before)
  if !has_typed && [a:here.before, a:here.after] !=# [s:active.before, s:active.after]
    return {}
  endif
  return llm_ls#target#remainder(s:active.targets[s:active.index], a:here)
endfunction

" The ghost text, as far as it is on the screen.
function! llm_ls#suggestion#visible() abort
  let here = s:here()
  let ghost = s:current(here)
  if empty(ghost)
    return ''
  endif
  let target = s:active.targets[s:active.index]
  return strpart(ghost.text, 0, target.drawn - len(llm_ls#target#typed(target, here.before)))
endfunction

" Accepts 'all', a 'line' or a 'word'. It only queues keys, so an <expr> mapping may call it.
function! llm_ls#suggestion#accept(unit) abort
  let visible = llm_ls#suggestion#visible()
  " A menu covers the lines below.
  let visible = llm_ls#keys#is_menu_open() ? matchstr(visible, "^[^\n]*") : visible
  if empty(visible)
    return 0
  endif
  call s:cancel()
  let target = s:active.targets[s:active.index]
  let [left, above, below] = llm_ls#target#accept(target, s:here(), visible, a:unit)
  " A suggestion that is used up matches no place, so the next change hides it.
  let place = empty(left) ? [] : [bufnr(), line('.') + above, line('$') + above + below]
  call extend(s:active, {'targets': [empty(left) ? target : left], 'index': 0, 'place': place, 'before': ''})
  return 1
endfunction
