" Keeps the server's copy of a buffer current, by sending the changed lines just before a request.

" By buffer number. `head` and `tail` count the lines at each end that are unchanged since `sent` lines were sent.
let s:documents = {}

function! llm_ls#sync#uri(path) abort
  let path = substitute(tr(a:path, '\', '/'), '^/\=', '/', '')
  let Escape = {match -> join(map(range(len(match[0])), {i -> printf('%%%02X', char2nr(match[0][i]))}), '')}
  return 'file://' . substitute(path, '[^A-Za-z0-9/._~-]', Escape, 'g')
endfunction

" Brings the current buffer up to date, and returns its URI.
function! llm_ls#sync#flush() abort
  if !has('nvim')
    call listener_flush()
  endif
  let document = get(s:documents, bufnr(), {})
  if empty(document)
    let document = s:open()
  elseif document.changed || document.lines != line('$')
    if document.lines != line('$')  " an emptied buffer is reported as having no line
      call extend(document, {'head': 0, 'tail': 0})
    endif
    let document.version += 1
    let [start, end] = map([document.head, document.sent - document.tail], {_, line -> {'line': line, 'character': 0}})
    call llm_ls#server#notify('textDocument/didChange', {
          \ 'textDocument': {'uri': document.uri, 'version': document.version},
          \ 'contentChanges': [{
          \   'range': {'start': start, 'end': end},
          \   'text': s:text(document.head + 1, line('$') - document.tail)}],
          \ })
  endif
  return extend(document, {'changed': 0, 'sent': line('$'), 'lines': line('$'), 'head': line('$'), 'tail': line('$')}).uri
endfunction

function! llm_ls#sync#version() abort
  return s:documents[bufnr()].version
endfunction

" A CR or NUL inside a line would be a line break to the server.
function! s:text(first, last) abort
  return join(map(getline(a:first, a:last), 'tr(v:val, "\r\n", "  ") . "\n"'), '')
endfunction

function! s:open() abort
  let uri = empty(bufname()) ? 'untitled:' . bufnr() : llm_ls#sync#uri(expand('%:p'))
  let document = {'uri': uri, 'version': 1}
  let s:documents[bufnr()] = document
  if has('nvim')
    call luaeval('require("llm_ls.listener").add(_A)', bufnr())
  else
    let document.listener = listener_add(function('s:on_changes'))
  endif
  augroup llm_ls_sync
    autocmd! * <buffer>
    autocmd BufUnload,BufReadPost,BufFilePost,FileType <buffer> call s:close(str2nr(expand('<abuf>')))
  augroup END
  call llm_ls#server#notify('textDocument/didOpen', {
        \ 'textDocument': {'uri': uri, 'languageId': &filetype, 'version': 1, 'text': s:text(1, '$')}})
  return document
endfunction

function! s:close(buffer) abort
  if has_key(s:documents, a:buffer)
    let document = remove(s:documents, a:buffer)
    call llm_ls#page#close(str2nr(a:buffer))
    if has_key(document, 'listener')
      call listener_remove(document.listener)
    endif
    call llm_ls#server#notify('textDocument/didClose', {'textDocument': {'uri': document.uri}})
  endif
endfunction

function! llm_ls#sync#forget_all() abort
  for buffer in keys(s:documents)
    call s:close(buffer)
  endfor
endfunction

function! s:on_changes(buffer, start, end, added, changes) abort
  for change in a:changes
    call llm_ls#sync#on_lines(a:buffer, change.lnum - 1, change.end - 1, change.added)
  endfor
endfunction

" Lines `first` to `end`, counted from 0 and without `end`, were replaced by `added` more.
function! llm_ls#sync#on_lines(buffer, first, end, added) abort
  let document = get(s:documents, a:buffer, {})
  if has_key(document, 'lines')
    let document.head = min([document.head, a:first])
    let document.tail = max([0, min([document.tail, document.lines - a:end])])
    let document.lines += a:added
    let document.changed = 1
  endif
endfunction
