" Runs the installer in this plugin's checkout, and finds what it installed.

let s:CHECKOUT = fnamemodify(resolve(expand('<sfile>:p')), ':h:h:h:h:h')
let s:job = v:null

function! llm_ls#install#program() abort
  let home = has('win32') ? $USERPROFILE : $HOME
  " In its terminals, VS Code's snap sets the variable to a folder of its own, which the installer ignores.
  let is_named = !empty($XDG_DATA_HOME) && $XDG_DATA_HOME !~# '/snap/[^/]\+/[^/]\+/\.local/share/\=$'
  let folder = (is_named ? $XDG_DATA_HOME : home . '/.local/share') . '/llm-ls/server/'
  return folder . (has('win32') ? 'Scripts/llm-ls.exe' : 'bin/llm-ls')
endfunction

" A program's full path, or an empty string. Windows would look in the current folder first, which may be anyone's project.
function! llm_ls#install#find(program) abort
  let before = getenv('NoDefaultCurrentDirectoryInExePath')
  call setenv('NoDefaultCurrentDirectoryInExePath', '1')
  let path = exepath(a:program)
  call setenv('NoDefaultCurrentDirectoryInExePath', before)
  return path
endfunction

" Whether the server is installed, and the Python that it was made from still exists.
function! llm_ls#install#is_done() abort
  return executable(llm_ls#install#program()) && executable(fnamemodify(llm_ls#install#program(), ':h') . '/python')
endfunction

function! llm_ls#install#is_older(version) abort
  let file = s:CHECKOUT . '/llm_ls/__init__.py'
  let ours = filereadable(file) ? matchstr(join(readfile(file)), '__version__ = "\zs[^"]*') : ''
  let Sortable = {text -> substitute(text, '\d\+', '\=printf("%05s", submatch(0))', 'g')}
  return Sortable(a:version) <# Sortable(ours)
endfunction

function! llm_ls#install#run() abort
  let installer = s:CHECKOUT . '/llm_ls/installer'
  let pythons = filter(map(has('win32') ? ['py', 'python'] : ['python3', 'python'], 'llm_ls#install#find(v:val)'), 'len(v:val)')
  if s:job isnot# v:null
    return llm_ls#message#say('llm-ls is being installed.')
  elseif !llm_ls#server#has_default_command()
    return llm_ls#message#warn('Unset g:llm_ls_command first: it would run in place of the installed server.')
  elseif !isdirectory(installer)
    return llm_ls#message#warn('Installing needs the whole llm-ls checkout, and this plugin is outside it.')
  elseif empty(pythons)
    return llm_ls#message#warn('Install Python 3.11 or newer, then run :LlmLs install.')
  endif
  call s:on_step('Starting')
  let s:job = s:start([pythons[0], '-X', 'utf8', installer])
endfunction

function! s:start(command) abort
  if has('nvim')
    let s:partial = ''
    return jobstart(a:command, {
          \ 'on_stdout': {_, lines -> s:on_chunk(lines)},
          \ 'on_stderr': {_, lines -> llm_ls#message#log(join(lines, "\n"))},
          \ 'on_exit': {_, code -> s:on_end(code)},
          \ })
  endif
  " Vim may report the exit before the last lines.
  return job_start(a:command, {
        \ 'in_io': 'null',
        \ 'out_cb': {_, line -> s:on_step(line)},
        \ 'err_cb': {_, line -> llm_ls#message#log(line)},
        \ 'close_cb': {-> timer_start(20, function('s:await_exit'), {'repeat': -1})},
        \ })
endfunction

function! s:await_exit(timer) abort
  if job_status(s:job) !=# 'run'
    call timer_stop(a:timer)
    call s:on_end(job_info(s:job).exitval)
  endif
endfunction

function! s:on_chunk(lines) abort
  let lines = [s:partial . a:lines[0]] + a:lines[1:]
  let s:partial = remove(lines, -1)
  call map(lines, 's:on_step(v:val)')
endfunction

function! s:on_step(line) abort
  let s:step = trim(a:line)
  call llm_ls#message#log(s:step)
  call llm_ls#server#stop_with_status({'state': 'installing', 'message': s:step})
  call llm_ls#message#say('llm-ls: ' . s:step)
endfunction

function! s:on_end(code) abort
  let s:job = v:null
  if a:code
    call llm_ls#server#fail('Not installed; see :LlmLs log. ' . s:step)
  else
    call llm_ls#server#restart()
  endif
endfunction
