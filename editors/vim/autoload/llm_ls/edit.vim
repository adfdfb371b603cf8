" One of the server's edits: finds its buffer, opens its file, checks it and makes it. Nothing here writes a file.

function! llm_ls#edit#path(edit) abort
  return llm_ls#sync#path(a:edit.textDocument.uri)
endfunction

function! llm_ls#edit#is_writable(buffer) abort
  return getbufvar(a:buffer, '&modifiable') && !getbufvar(a:buffer, '&readonly')
endfunction

" A server on another machine may name a file that is not here.
function! llm_ls#edit#is_on_disk(edit) abort
  return filewritable(llm_ls#edit#path(a:edit)) == 1
endfunction

" The edit's buffer, which may not be loaded yet, or 0. By using its number, no command ever reads a file's name.
function! llm_ls#edit#buffer(edit) abort
  let buffer = get(llm_ls#sync#buffers_with(a:edit.textDocument.uri), 0)
  if buffer || !llm_ls#edit#is_on_disk(a:edit)
    return buffer
  endif
  " A whole path may make the message on opening so long that it asks for Enter.
  let name = fnamemodify(llm_ls#edit#path(a:edit), ':.')
  return bufadd(name =~# '^\~' ? llm_ls#edit#path(a:edit) : name)
endfunction

" Shows a buffer in this window, unless that would lose the one that is there. Returns whether it is now the current one.
function! llm_ls#edit#enter(buffer) abort
  if a:buffer != bufnr()
    let must_stay = &bufhidden =~# 'unload\|delete\|wipe' || getwinvar(0, '&winfixbuf')
    execute (must_stay ? 'sbuffer' : 'hide buffer') a:buffer
  endif
  if a:buffer == bufnr()
    setlocal buflisted
  endif
  return a:buffer == bufnr()
endfunction

" Whether the current buffer has the text that the edit was made for. The disk may have had another, or another encoding.
function! llm_ls#edit#fits(edit) abort
  let [start, end] = [a:edit.range.start, a:edit.range.end]
  let lines = split(llm_ls#sync#text(getline(start.line + 1, end.line + 1)), "\n", 1)
  if len(lines) <= end.line - start.line || lines[0] !=# a:edit.line
    return 0
  endif
  let lines = lines[: end.line - start.line]
  let lines[-1] = strcharpart(lines[-1], 0, end.character)
  return strcharpart(join(lines, "\n"), start.character) ==# a:edit.before
endfunction

" A position's line and column, as cursor() counts them.
function! llm_ls#edit#place(position) abort
  return [a:position.line + 1, 1 + len(strcharpart(getline(a:position.line + 1), 0, a:position.character))]
endfunction

" Makes edits that do not overlap in the current buffer, as one undo step. Returns where the cursor's text has gone.
function! llm_ls#edit#make_all(edits) abort
  let cursor = getpos('.')[1:2]
  " Setting this option ends an undo step, in Insert mode too.
  let &g:undolevels = &g:undolevels
  for edit in reverse(sort(copy(a:edits), function('s:compare')))
    let old_end = llm_ls#edit#place(edit.range.end)
    let new_end = llm_ls#edit#end_of_text(edit)
    call s:make(edit)
    if cursor[0] > old_end[0]
      let cursor[0] += new_end[0] - old_end[0]
    elseif cursor[0] == old_end[0] && cursor[1] >= old_end[1]
      let cursor = [new_end[0], cursor[1] + new_end[1] - old_end[1]]
    endif
  endfor
  let &g:undolevels = &g:undolevels
  return cursor
endfunction

" The line and column just after the edit's text, once it is made.
function! llm_ls#edit#end_of_text(edit) abort
  let [line, column] = llm_ls#edit#place(a:edit.range.start)
  let lines = split(a:edit.text, "\n", 1)
  return [line + len(lines) - 1, len(lines[-1]) + (len(lines) > 1 ? 1 : column)]
endfunction

function! s:compare(one, other) abort
  let [one, other] = [a:one.range, a:other.range]
  let differences = [one.start.line - other.start.line, one.start.character - other.start.character,
        \ one.end.line - other.end.line, one.end.character - other.end.character]
  return get(filter(differences, 'v:val'), 0)
endfunction

function! s:make(edit) abort
  let [first, last] = [a:edit.range.start.line + 1, a:edit.range.end.line + 1]
  let head = strcharpart(getline(first), 0, a:edit.range.start.character) . a:edit.text
  let lines = split(head . strcharpart(getline(last), a:edit.range.end.character), "\n", 1)
  " The server sees a line break at the buffer's end, and after it an empty line that Vim does not have.
  if last > line('$')
    let last = line('$')
    let lines = empty(lines[-1]) ? lines[:-2] : lines
  endif
  let shared = min([len(lines), last - first + 1])
  call setline(first, slice(lines, 0, shared))
  call append(first + shared - 1, slice(lines, shared))
  if first + shared <= last
    silent call deletebufline('%', first + shared, last)
  endif
endfunction

" Makes edits in the current buffer, and leaves the cursor and the view on the text where they were.
function! llm_ls#edit#make_in_passing(edits) abort
  let view = winsaveview()
  let [line, column] = llm_ls#edit#make_all(a:edits)
  " Lines that come in at the top of the file are worth seeing.
  let view.topline = view.topline == 1 ? 1 : max([1, view.topline + line - view.lnum])
  call winrestview(view)
  call cursor(line, column)
endfunction
