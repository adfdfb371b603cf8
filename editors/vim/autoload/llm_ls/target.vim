" A target is what the cursor's line would become with one suggestion. The ghost text is always worked out from a
" target and the line as it is now, so it cannot be stale.
"
" Its `text` is that whole line, with any later ones, and offsets count its bytes. The last `tail` bytes are the user's.
" `cursor`, `closers` and `unfinished` are the server's. `old_indent` is set if accepting also changes the indent.

let s:WORD = '^\_s*\%(\k.\{-}\>\|\%(\k\@![^[:space:]]\)\+\)'
let s:UNITS = {'all': '^.*', 'line': "^\\_s*[^\n]*", 'word': s:WORD}

" `here` holds the line's text `before` and `after` the cursor.
function! llm_ls#target#from_item(item, here) abort
  let head = strcharpart(a:here.before, 0, a:item.range.start.character)
  let tail = strcharpart(a:here.after, a:item.range.end.character - strchars(a:here.before))
  let details = a:item.command.arguments[0]
  let l:Bytes = {offset -> offset < 0 ? -1 : len(head) + len(strcharpart(a:item.insertText, 0, offset))}
  let target = {
        \ 'text': head . a:item.insertText . tail,
        \ 'tail': len(tail),
        \ 'cursor': l:Bytes(details.cursor),
        \ 'closers': mapnew(details.closers, {_, c -> {'opens': l:Bytes(c.opens), 'closes': l:Bytes(c.closes), 'text': c.text}}),
        \ 'unfinished': details.unfinished,
        \ }
  return head ==# a:here.before ? target : extend(target, {'old_indent': matchstr(a:here.before, '^\s*')})
endfunction

" The text before the cursor, with the indent that the target gives it.
function! llm_ls#target#typed(target, before) abort
  let indent = matchstr(a:before, '^\s*')
  let is_moved = indent is# get(a:target, 'old_indent')
  return is_moved ? matchstr(a:target.text, '^\s*') . strpart(a:before, len(indent)) : a:before
endfunction

" The `text` that leads from the cursor to the target, or {}. `over` lists, as [offset, character], the characters
" after the cursor that it passes over, such as a bracket that an auto-pair plugin has closed.
function! llm_ls#target#remainder(target, here) abort
  let typed = llm_ls#target#typed(a:target, a:here.before)
  if strpart(a:target.text, 0, len(typed)) !=# typed
    return {}
  endif
  let whole = strpart(a:target.text, len(typed))
  " What ends both stays where it is.
  let shared = a:here.after
  while !empty(shared) && strpart(whole, len(whole) - len(shared)) !=# shared
    let shared = slice(shared, 1)
  endwhile
  let [text, after] = map([whole, a:here.after], {_, part -> strpart(part, 0, len(part) - len(shared))})
  let [start, over] = [0, []]
  for character in split(after, '\zs')
    let start = stridx(text, character, start)
    if start < 0
      return {}
    endif
    call add(over, [start, character])
    let start += len(character)
  endfor
  " After a line break, the rest of the line moves down, and shows there.
  return text =~# '\S' ? {'text': text =~# "\n" ? whole : text, 'over': over} : {}
endfunction

" Types a `unit` of the `visible` ghost text. Returns the target that is left, and the numbers of lines that are added
" above and below the cursor.
function! llm_ls#target#accept(target, here, visible, unit) abort
  let [text, typed] = [a:target.text, llm_ls#target#typed(a:target, a:here.before)]
  let [part, end] = [matchstr(a:visible, s:UNITS[a:unit]), len(text) - a:target.tail]
  let stop = len(typed) + len(part)
  let is_all = part ==# llm_ls#target#remainder(a:target, a:here).text || stop >= end
        \ || (a:target.cursor < end && strpart(text, stop, a:target.cursor - stop) !~# '\S')
  if is_all
    let stop = max([a:target.cursor, len(typed)])
    let [closers, behind] = [[], strpart(text, stop, end - stop)]
  else
    let closers = filter(copy(a:target.closers), 'v:val.opens < stop && stop <= v:val.closes')
    let behind = join(mapnew(closers, 'v:val.text'), '')
  endif
  let part = strpart(text, len(typed), stop - len(typed))
  call llm_ls#keys#type({
        \ 'line_start': typed,
        \ 'reindents': typed !=# a:here.before,
        \ 'replaced': strchars(strpart(a:here.after, 0, len(a:here.after) - a:target.tail), 1),
        \ 'text': part,
        \ 'behind': behind,
        \ })
  let left = is_all ? {} : s:rest_of(a:target, stop, closers)
  return [left, count(part, "\n"), count(behind, "\n")]
endfunction

" The target from the line that `stop` is on. It ends with the body of a block whose closer has just been typed.
function! s:rest_of(target, stop, closers) abort
  let start = strridx(a:target.text, "\n", a:stop - 1) + 1
  let blocks = filter(copy(a:closers), 'v:val.text =~# "\n"')
  let end = empty(blocks) ? len(a:target.text) : strridx(a:target.text, "\n", blocks[0].closes)
  let closers = filter(deepcopy(a:target.closers), 'v:val.closes < end')
  return {
        \ 'text': strpart(a:target.text, start, end - start),
        \ 'tail': empty(blocks) ? a:target.tail : 0,
        \ 'cursor': min([a:target.cursor, end]) - start,
        \ 'closers': map(closers, {_, c -> extend(c, {'opens': c.opens - start, 'closes': c.closes - start})}),
        \ 'unfinished': '',
        \ 'drawn': a:target.drawn - start,
        \ }
endfunction
