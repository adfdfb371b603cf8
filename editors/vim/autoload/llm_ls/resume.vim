" Starts the server for a file that has been a notebook, so that its colours show before any key. No model loads.

function! llm_ls#resume#state_folder() abort
  if has('win32')
    return $LOCALAPPDATA
  endif
  return !empty($XDG_STATE_HOME) ? $XDG_STATE_HOME : $HOME . (has('mac') ? '/Library/Application Support' : '/.local/state')
endfunction

" A wrong answer only means that the colours come with the first edit or command.
function! llm_ls#resume#look() abort
  let folder = llm_ls#resume#state_folder() . '/llm-ls/notebooks'
  let key = sha256(resolve(expand('%:p')))[:23]
  if isdirectory(folder) && match(readdir(folder), '^' . key) >= 0
    let b:llm_ls_is_notebook = 1
    call timer_start(0, {-> llm_ls#server#ensure() ? llm_ls#view#resume_all() : 0})
  endif
endfunction
