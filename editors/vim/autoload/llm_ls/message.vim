" Messages to the user, and the log.

let s:MAX_LOG_LINES = 1000
let s:SAY_AGAIN_SECONDS = 1.0
let s:log = []

function! llm_ls#message#log(text) abort
  call extend(s:log, split(a:text, "\n"))
  let s:log = slice(s:log, max([0, len(s:log) - s:MAX_LOG_LINES]))
endfunction

function! llm_ls#message#log_lines() abort
  return s:log + (has('nvim') ? luaeval('require("llm_ls.channel").log_lines()') : [])
endfunction

function! llm_ls#message#shorten(text, width, ending) abort
  let line = tr(a:text, "\n", ' ')
  return strwidth(line) <= a:width ? line : printf('%.*S', max([0, a:width - len(a:ending)]), line) . a:ending
endfunction

" Shows a warning on one screen line, since a longer message would stop the typist with a prompt.
function! llm_ls#message#warn(text) abort
  call llm_ls#message#log(a:text)
  call llm_ls#progress#keep_warning(a:text)
  let s:latest = llm_ls#message#shorten('llm-ls: ' . a:text, v:echospace, '... (:LlmLs log)')
  call s:show('echomsg')
  if mode() =~# '^[iR]'
    " The mode's name covers the message.
    augroup llm_ls_message
      autocmd!
      autocmd InsertLeave * ++once call timer_start(0, {-> s:show('echo')})
    augroup END
  endif
endfunction

" Shows the answer to a command on one line. An empty answer clears the last one.
function! llm_ls#message#say(text) abort
  if strwidth(a:text) > v:echospace
    call llm_ls#message#log(a:text)
  endif
  if mode() !~# '^[cr]'
    call llm_ls#message#hide_mode()
    redraw
    let s:said = {'text': llm_ls#message#shorten(a:text, v:echospace, '... (:LlmLs log)'), 'time': reltime()}
    echo s:said.text
  endif
endfunction

" Vim may scroll the screen for an edit, which takes the command's answer with it.
function! llm_ls#message#say_again() abort
  if exists('s:said') && reltimefloat(reltime(s:said.time)) < s:SAY_AGAIN_SECONDS
    echo s:said.text
  endif
endfunction

" The mode's name would cover a message at once, so it stays away until the next edit.
function! llm_ls#message#hide_mode() abort
  if mode(1) !~# '^\%([iR]\|ni\)' || !&showmode
    return
  endif
  set noshowmode
  augroup llm_ls_mode
    autocmd!
    autocmd TextChangedI,TextChangedP,CmdlineEnter * call s:show_mode()
    autocmd ModeChanged *:n call s:show_mode()
  augroup END
endfunction

function! s:show_mode() abort
  autocmd! llm_ls_mode
  set showmode
  echo ''
endfunction

" Shows an answer in full, and keeps it in :messages.
function! llm_ls#message#explain(text) abort
  call llm_ls#message#hide_mode()
  for line in split(a:text, "\n")
    echomsg line
  endfor
endfunction

function! llm_ls#message#reply(reply) abort
  call llm_ls#message#say(has_key(a:reply, 'error') ? a:reply.error.message : a:reply.result.message)
endfunction

function! s:show(command) abort
  redraw
  echohl WarningMsg
  execute a:command 's:latest'
  echohl None
endfunction
