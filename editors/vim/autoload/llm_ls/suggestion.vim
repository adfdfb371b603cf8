" The suggestion on offer, and the request for the next.
"
" An offer holds `targets`: what the cursor's line would become with each alternative. The ghost text is always
" worked out from a target and the line as it is now, so it cannot be stale.

let s:offer = {}
let s:pending = {}

let s:WORD = '^\_s*\%(\k.\{-}\>\|\%(\k\@![^[:space:]]\)\+\)'
let s:UNITS = {'all': '^.*', 'line': "^\\_s*[^\n]*", 'word': s:WORD}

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

function! s:on_reply(reply) abort
  let [request, s:pending] = [s:pending, {}]
  if has_key(a:reply, 'error')
    return llm_ls#message#log(a:reply.error.message)
  elseif request.here !=# s:here()
    return
  endif
  let targets = request.step && !empty(s:offer) ? [s:offer.targets[s:offer.index]] : []
  for item in a:reply.result.items
    let replaced = item.range.end.character - item.range.start.character
    let target = request.here.before . item.insertText . strcharpart(request.here.after, replaced)
    if index(targets, target) < 0
      call add(targets, target)
    endif
  endfor
  if !empty(targets)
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
  if llm_ls#suggestion#refresh() && a:step
    let s:offer.index = (s:offer.index + a:step + len(s:offer.targets)) % len(s:offer.targets)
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
  call filter(s:offer.targets, {_, target -> !empty(s:remainder(target, here))})
  let drawn = len(here.before) + llm_ls#ghost#draw(ghost.text, ghost.over)
  call extend(extend(s:offer, here), {'index': index(s:offer.targets, shown), 'drawn': drawn})
  call llm_ls#keys#borrow()
  return 1
endfunction

" The offer holds while the user only types along it.
function! s:current(here) abort
  if empty(s:offer) || mode() !=# 'i' || s:offer.place != a:here.place || !empty(reg_recording() . reg_executing())
    return {}
  endif
  if getcurpos()[3]  " 'virtualedit' has put the cursor where there is no text
    return {}
  endif
  let has_typed = len(a:here.before) > len(s:offer.before)
  if !has_typed && [a:here.before, a:here.after] !=# [s:offer.before, s:offer.after]
    return {}
  endif
  return s:remainder(s:offer.targets[s:offer.index], a:here)
endfunction

" The `text` that leads from the cursor to the target. `over` lists, as [offset, character], the characters after
" the cursor that it passes over, such as a bracket that an auto-pair plugin has closed.
function! s:remainder(target, here) abort
  if strpart(a:target, 0, len(a:here.before)) !=# a:here.before
    return {}
  endif
  let text = strpart(a:target, len(a:here.before))
  let after = a:here.after
  " What ends both stays where it is.
  let shared = after
  while !empty(shared) && strpart(text, len(text) - len(shared)) !=# shared
    let shared = slice(shared, 1)
  endwhile
  let [text, after] = map([text, after], {_, part -> strpart(part, 0, len(part) - len(shared))})
  let [end, over] = [len(matchstr(text, "^[^\n]*")), []]
  for character in reverse(split(after, '\zs'))
    let end = end < len(character) ? -1 : strridx(text, character, end - len(character))
    if end < 0
      return {}
    endif
    call insert(over, [end, character])
  endfor
  return text =~# '\S' ? {'text': text, 'over': over} : {}
endfunction

" The ghost text, as far as it is on the screen.
function! llm_ls#suggestion#visible() abort
  let here = s:here()
  let ghost = s:current(here)
  if !empty(ghost)
    let ghost.text = strpart(ghost.text, 0, s:offer.drawn - len(here.before))
  endif
  return empty(get(ghost, 'text')) ? {} : ghost
endfunction

" Changes no text itself, so an <expr> mapping may call it.
function! llm_ls#suggestion#accept(unit) abort
  let ghost = llm_ls#suggestion#visible()
  if empty(ghost)
    return 0
  endif
  " A menu covers the lines below.
  let text = matchstr(llm_ls#keys#is_menu_open() ? matchstr(ghost.text, "^[^\n]*") : ghost.text, s:UNITS[a:unit])
  call llm_ls#keys#type(text, len(filter(ghost.over, {_, passed -> passed[0] < len(text)})))
  let line_breaks = count(text, "\n")
  if line_breaks
    let passed = len(s:here().before) + strridx(text, "\n") + 1
    let s:offer.place[1] += line_breaks
    let s:offer.place[2] += line_breaks
    let target = strpart(s:offer.targets[s:offer.index], passed)
    call extend(s:offer, {'targets': [target], 'index': 0, 'before': '', 'drawn': s:offer.drawn - passed})
  endif
  return 1
endfunction
