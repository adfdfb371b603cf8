" Keeps the server's copy of a buffer current, by sending the changed lines just before a request.

" By buffer number. `head` and `tail` count the lines at each end that are unchanged since `sent` lines were sent.
let s:documents = {}
let s:MAX_OTHER_LINES = 5000
let s:MAX_SAVED_BYTES = 1000000
let s:sent_switches = ''
" The URIs of the buffers that a vimrc keeps off. The server could read their files once they are closed.
let s:off_uris = {}

function! llm_ls#sync#uri(path) abort
  let path = substitute(has('win32') ? tr(a:path, '\', '/') : a:path, '^/\=', '/', '')
  let Escape = {match -> join(map(range(len(match[0])), {i -> printf('%%%02X', char2nr(match[0][i]))}), '')}
  return 'file://' . substitute(path, '[^A-Za-z0-9/._~-]', Escape, 'g')
endfunction

function! llm_ls#sync#path(uri) abort
  let path = substitute(matchstr(a:uri, '^file://\zs.*'), '%\(\x\x\)', {match -> printf('%c', str2nr(match[1], 16))}, 'g')
  " On Windows, a drive has no slash before it, and a server's name has two.
  return has('win32') ? substitute(substitute(path, '^[^/]', '//&', ''), '^/\ze\a:', '', '') : path
endfunction

" Brings the current buffer up to date, and returns the parameters of a request at the cursor.
function! llm_ls#sync#at_cursor() abort
  let uri = llm_ls#sync#flush()
  return {
        \ 'textDocument': {'uri': uri, 'version': llm_ls#sync#version()},
        \ 'position': {'line': line('.') - 1, 'character': strchars(strpart(getline('.'), 0, col('.') - 1))},
        \ }
endfunction

" Brings the current buffer up to date, and returns its URI.
function! llm_ls#sync#flush() abort
  if !has('nvim')
    call listener_flush()
  endif
  let document = get(s:documents, bufnr(), {})
  if empty(document)
    let document = s:open(bufnr(), s:saved_lines())
  endif
  if document.changed || document.lines != line('$')
    if document.lines != line('$')  " an emptied buffer is reported as having no line
      call extend(document, {'head': 0, 'tail': 0})
    endif
    let document.version += 1
    let [start, end] = map([document.head, document.sent - document.tail], {_, line -> {'line': line, 'character': 0}})
    call llm_ls#server#notify('textDocument/didChange', {
          \ 'textDocument': {'uri': document.uri, 'version': document.version},
          \ 'contentChanges': [{
          \   'range': {'start': start, 'end': end},
          \   'text': llm_ls#sync#text(getbufline('%', document.head + 1, line('$') - document.tail))}],
          \ })
  endif
  return extend(document, s:unchanged(line('$'))).uri
endfunction

" The server starts with the first edit, and so would miss it. It is given the saved file, and then the edit.
function! s:saved_lines() abort
  " Vim's iconv() cannot take the NUL bytes of UTF-16 and UTF-32. readfile() drops a BOM, and the CR of a CRLF.
  let is_plain = empty(&buftype) && &fileencoding !~# '^\%(ucs\|utf-16\|utf-32\)' && filereadable(@%)
  let is_wanted = &modified && is_plain && getfsize(@%) < s:MAX_SAVED_BYTES && llm_ls#next_edit#is_enabled()
  let lines = is_wanted ? readfile(@%) : []
  return &fileencoding =~# '^\%(utf-8\)\=$' ? lines : map(lines, 'iconv(v:val, &fileencoding, "utf-8")')
endfunction

function! s:unchanged(lines) abort
  return {'changed': 0, 'sent': a:lines, 'lines': a:lines, 'head': a:lines, 'tail': a:lines}
endfunction

function! llm_ls#sync#flush_if_open() abort
  if has_key(s:documents, bufnr())
    call llm_ls#sync#flush()
  endif
endfunction

" The files that were open before the server ran are context too, unless suggestions are off there.
function! llm_ls#sync#open_others() abort
  for info in getbufinfo({'buflisted': 1, 'bufloaded': 1})
    let is_on = empty(llm_ls#switches#why_off(info.bufnr))
    let is_text = empty(getbufvar(info.bufnr, '&buftype')) && !getbufvar(info.bufnr, '&binary')
    if is_on && is_text && !empty(info.name) && info.linecount < s:MAX_OTHER_LINES && !has_key(s:documents, info.bufnr)
      call s:open(info.bufnr, info.bufnr == bufnr() ? s:saved_lines() : [])
    endif
  endfor
endfunction

function! llm_ls#sync#version() abort
  return s:documents[bufnr()].version
endfunction

" The buffer that holds exactly this version of a document, or 0.
function! llm_ls#sync#buffer_of(named) abort
  let IsIt = {_, document -> [document.uri, document.version, document.changed] ==# [a:named.uri, a:named.version, 0]}
  return str2nr(get(keys(filter(copy(s:documents), IsIt)), 0))
endfunction

function! llm_ls#sync#buffers_with(uri) abort
  return map(keys(filter(copy(s:documents), {_, document -> document.uri ==# a:uri})), 'str2nr(v:val)')
endfunction

" A CR or NUL inside a line would be a line break to the server.
function! llm_ls#sync#text(lines) abort
  return join(map(a:lines, 'tr(v:val, "\r\n", "  ") . "\n"'), '')
endfunction

function! s:uri_of(info) abort
  return empty(a:info.name) ? 'untitled:' . a:info.bufnr : llm_ls#sync#uri(a:info.name)
endfunction

" Tells the server where suggestions are off, so that it does no work there and takes no context from there.
function! llm_ls#sync#send_switches() abort
  let buffers = getbufinfo({'bufloaded': 1})
  " This runs after every key, so it first looks whether anything that the switches depend on has changed.
  let inputs = string([get(g:, 'llm_ls_enabled'), get(g:, 'llm_ls_filetypes'), exists('g:llm_ls_enabled'),
        \ llm_ls#off_files#paths(),
        \ mapnew(buffers, {_, b -> [b.name, get(b.variables, 'llm_ls_enabled', ''), getbufvar(b.bufnr, '&filetype'),
        \   s:is_only_viewed(b.bufnr)]})])
  if llm_ls#server#is_initialized() && inputs isnot# s:sent_switches
    let s:sent_switches = inputs
    let off = map(copy(llm_ls#off_files#paths()), 'llm_ls#sync#uri(v:val)')
    for buffer in buffers
      let s:off_uris[s:uri_of(buffer)] = !get(buffer.variables, 'llm_ls_enabled', 1) && !get(buffer.variables, 'llm_ls_switched')
      if !empty(llm_ls#switches#why_off(buffer.bufnr)) || s:is_only_viewed(buffer.bufnr)
        call add(off, s:uri_of(buffer))
      endif
    endfor
    let off += keys(filter(s:off_uris, 'v:val'))
    call llm_ls#server#notify('llm/switches', {
          \ 'off': uniq(sort(off)), 'allOff': llm_ls#switches#is_all_off() ? v:true : v:false})
  endif
endfunction

" Such a file counts as off, or the server would keep offering an edit there, and never the ones after it.
function! s:is_only_viewed(buffer) abort
  return empty(getbufvar(a:buffer, '&buftype')) && !llm_ls#edit#is_writable(a:buffer)
endfunction

function! llm_ls#sync#forget_switches() abort
  let s:sent_switches = ''
endfunction

" If there are `saved` lines, they are sent in place of the buffer's, and the next flush sends the difference.
function! s:open(buffer, saved) abort
  let info = getbufinfo(a:buffer)[0]
  let uri = s:uri_of(info)
  let document = extend({'uri': uri, 'version': 1}, s:unchanged(info.linecount))
  let s:documents[a:buffer] = extend(document, empty(a:saved) ? {} : {'changed': 1, 'sent': len(a:saved), 'head': 0, 'tail': 0})
  if has('nvim')
    call luaeval('require("llm_ls.listener").add(_A)', a:buffer)
  else
    let document.listener = listener_add(function('s:on_changes'), a:buffer)
  endif
  augroup llm_ls_sync
    execute printf('autocmd! * <buffer=%d>', a:buffer)
    execute printf('autocmd BufUnload,BufReadPost,BufFilePost,FileType <buffer=%d> call s:close(%d)', a:buffer, a:buffer)
  augroup END
  let language = matchstr(getbufvar(a:buffer, '&filetype'), '^[^.]*')  " yaml.ansible is YAML
  call llm_ls#server#notify('textDocument/didOpen', {'textDocument': {
        \ 'uri': uri, 'languageId': language, 'version': 1, 'text': llm_ls#sync#text(empty(a:saved) ? getbufline(a:buffer, 1, '$') : a:saved)}})
  return document
endfunction

function! s:close(buffer) abort
  if has_key(s:documents, a:buffer)
    let document = remove(s:documents, a:buffer)
    call llm_ls#view#close(str2nr(a:buffer))
    if has_key(document, 'listener')
      call listener_remove(document.listener)
    endif
    call llm_ls#server#notify('textDocument/didClose', {'textDocument': {'uri': document.uri}})
  endif
endfunction

function! llm_ls#sync#forget_all() abort
  call llm_ls#sync#forget_switches()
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
