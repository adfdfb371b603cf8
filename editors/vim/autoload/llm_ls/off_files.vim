" The files that a command has switched off. The list is kept in the state folder, so it outlasts a buffer and Vim.

let s:paths = []
let s:stamp = []

function! s:store() abort
  return llm_ls#resume#state_folder() . '/llm-ls/off-in-vim'
endfunction

function! s:path_of(buffer) abort
  let name = bufname(a:buffer)
  return empty(name) ? '' : resolve(fnamemodify(name, ':p'))
endfunction

" Another Vim may have changed the list.
function! llm_ls#off_files#paths() abort
  let stamp = [getftime(s:store()), getfsize(s:store())]
  if stamp != s:stamp
    let s:stamp = stamp
    let s:paths = filereadable(s:store()) ? readfile(s:store()) : []
  endif
  return s:paths
endfunction

function! llm_ls#off_files#has(buffer) abort
  return !empty(llm_ls#off_files#paths()) && index(s:paths, s:path_of(a:buffer)) >= 0
endfunction

function! llm_ls#off_files#set(buffer, is_off) abort
  let path = s:path_of(a:buffer)
  if empty(path) || llm_ls#off_files#has(a:buffer) == a:is_off
    return
  endif
  let s:paths = a:is_off ? s:paths + [path] : filter(s:paths, 'v:val !=# path')
  try
    call mkdir(fnamemodify(s:store(), ':h'), 'p', 0700)
    call writefile(s:paths, s:store())
  catch /E739\|E482/
    call llm_ls#message#warn(printf('This switch lasts only until you quit, since %s cannot be written.', s:store()))
  endtry
endfunction
