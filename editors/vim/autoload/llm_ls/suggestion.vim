" The suggestion on offer, and the request for the next.
"
" An offer holds `targets`, one for each alternative, and the `index` of the one that shows. See target.vim.

let s:offer = {}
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
  if mode() ==# 'i' && empty(llm_ls#trigger#why_never())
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
  let targets = request.step && !empty(s:offer) ? [s:offer.targets[s:offer.index]] : []
  for target in s:targets_in(a:reply)
    if index(mapnew(targets, 'v:val.text'), target.text) < 0
      call add(targets, target)
    endif
  endfor
  if !empty(targets) && request.here ==# s:here()
    let s:offer = extend(request.here, {'targets': targets, 'index': 0, 'invoked': request.invoked})
    call s:turn(request.step)
  endif
endfunction

function! llm_ls#suggestion#cycle(step) abort
  if get(s:offer, 'invoked')
    call s:turn(a:step)
  else
    call llm_ls#suggestion#ask(a:step)
  endif
endfunction

function! s:turn(step) abort
  if !llm_ls#suggestion#refresh()
    return
  endif
  let total = len(s:offer.targets)
  if a:step
    let s:offer.index = (s:offer.index + a:step + total) % total
    call llm_ls#suggestion#refresh()
    call s:ask_to_finish(s:offer.targets[s:offer.index])
  endif
  if a:step || total > 1
    call llm_ls#message#say(printf('Suggestion %d of %d', s:offer.index + 1, total))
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
  if !empty(targets) && !empty(s:offer)
    let s:offer.targets[s:offer.index] = targets[0]
    call llm_ls#suggestion#refresh()
  endif
endfunction

" The user's own dismissal, which the server remembers.
function! llm_ls#suggestion#reject() abort
  if llm_ls#is_visible()
    call llm_ls#server#notify('llm/dismissed', s:place(s:here()))
  endif
  call llm_ls#suggestion#dismiss()
endfunction

function! llm_ls#suggestion#dismiss() abort
  call s:cancel()
  call s:withdraw()
endfunction

" Only what was asked for by hand may show where suggestions are off.
function! llm_ls#suggestion#obey_switches() abort
  let is_automatic = !get(s:offer, 'invoked', 1) || !get(s:pending, 'invoked', 1)
  if is_automatic && !get(s:pending, 'invoked') && !empty(llm_ls#switches#why_off())
    call llm_ls#suggestion#dismiss()
    redraw
  endif
endfunction

function! s:withdraw() abort
  if !empty(s:offer)
    let s:offer = {}
    call llm_ls#ghost#clear()
    call llm_ls#keys#give_back()
  endif
endfunction

" Draws what is left of the offer, or withdraws it. Says whether anything shows.
function! llm_ls#suggestion#refresh() abort
  let here = s:here()
  if !empty(s:pending) && s:pending.here !=# here
    call s:cancel()
  endif
  let ghost = s:current(here)
  if empty(ghost)
    call s:withdraw()
    return 0
  endif
  let shown = s:offer.targets[s:offer.index]
  call filter(s:offer.targets, {_, target -> !empty(llm_ls#target#remainder(target, here))})
  let shown.drawn = len(llm_ls#target#typed(shown, here.before)) + llm_ls#ghost#draw(ghost.text, ghost.over)
  call extend(extend(s:offer, here), {'index': index(s:offer.targets, shown)})
  call llm_ls#keys#borrow()
  return 1
endfunction

" The offer holds while the user only types along it.
function! s:current(here) abort
  if empty(s:offer) || mode() !=# 'i' || s:offer.place != a:here.place || !empty(reg_recording() . reg_executing())
    return {}
  endif
  if !s:offer.invoked && !empty(llm_ls#switches#why_off())
    return {}
  endif
  " 'virtualedit' may put the cursor where there is no text. With 'paste', no key could accept.
  if getcurpos()[3] || &paste
    return {}
  endif
  let has_typed = len(a:here.before) > len(s:offer.before)
  if !has_typed && [a:here.before, a:here.after] !=# [s:offer.before, s:offer.after]
    return {}
  endif
  return llm_ls#target#remainder(s:offer.targets[s:offer.index], a:here)
endfunction

" The ghost text, as far as it is on the screen.
function! llm_ls#suggestion#visible() abort
  let here = s:here()
  let ghost = s:current(here)
  if empty(ghost)
    return ''
  endif
  let target = s:offer.targets[s:offer.index]
  return strpart(ghost.text, 0, target.drawn - len(llm_ls#target#typed(target, here.before)))
endfunction

" Changes no text itself, so an <expr> mapping may call it.
function! llm_ls#suggestion#accept(unit) abort
  let visible = llm_ls#suggestion#visible()
  " A menu covers the lines below.
  let visible = llm_ls#keys#is_menu_open() ? matchstr(visible, "^[^\n]*") : visible
  if empty(visible)
    return 0
  endif
  call s:cancel()
  let target = s:offer.targets[s:offer.index]
  let [left, above, below] = llm_ls#target#accept(target, s:here(), visible, a:unit)
  " A finished offer matches no place, so the next change withdraws it.
  let place = empty(left) ? [] : [bufnr(), line('.') + above, line('$') + above + below]
  call extend(s:offer, {'targets': [empty(left) ? target : left], 'index': 0, 'place': place, 'before': ''})
  return 1
endfunction
