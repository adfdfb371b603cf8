" What runs in a buffer as the user types, and why not. Of the switches made by command, the latest wins.

" scripts/generate.py writes this list from llm_ls/core/languages.py.
let s:WRITING = ['markdown', 'plaintext', 'text', 'gitcommit', 'git-commit', 'hgcommit', 'svn', 'jjdescription']
" For each file type that a command has switched: its value `before` that, what it `is` now, and whether it came
" `while_off`, and so overrides g:llm_ls_enabled.
let s:switched = {}

augroup llm_ls_switches
  autocmd!
  autocmd BufFilePost,BufWritePost * call s:after_naming(str2nr(expand('<abuf>')))
augroup END

function! s:is_enabled() abort
  return !!get(g:, 'llm_ls_enabled', 1)
endfunction

" The user's 0 or 1 for a file type, or -1. Of a compound one such as yaml.ansible, any part can switch it off.
function! s:setting_for(filetype) abort
  let filetypes = map(copy(get(g:, 'llm_ls_filetypes', {})), '!!v:val')
  let parts = filter(map(split(a:filetype, '\.'), 'get(filetypes, v:val, -1)'), 'v:val >= 0')
  return get(filetypes, a:filetype, empty(parts) ? -1 : min(parts))
endfunction

" What a command last did for this file type, or {} if the user has changed the option since.
function! s:record_for(filetype) abort
  let record = get(s:switched, a:filetype, {})
  return get(record, 'is', -1) is# get(get(g:, 'llm_ls_filetypes', {}), a:filetype, -2) ? record : {}
endfunction

function! s:state(runs, why) abort
  return {'runs': a:runs, 'why_off': a:why}
endfunction

function! s:state_of_filetype(filetype) abort
  let setting = s:setting_for(a:filetype)
  let is_prose = index(s:WRITING, matchstr(a:filetype, '^[^.]*')) >= 0
  let off = 'Suggestions are off for this file type. Use :LlmLs enable filetype.'
  if !s:is_enabled() && !get(s:record_for(a:filetype), 'while_off')
    return s:state('', 'Suggestions are off. Use :LlmLs enable.')
  elseif setting >= 0
    return setting ? s:state('suggestions', '') : s:state('', off)
  elseif !get(get(g:, 'llm_ls_filetypes', {}), '*', 1)
    return s:state('', off)
  endif
  return is_prose ? s:state(get(g:, 'llm_ls_next_words', 1) ? 'next words' : '', off) : s:state('suggestions', '')
endfunction

" What `runs` in the buffer: 'suggestions', 'next words' or ''. Unless that is suggestions, `why_off` says why.
function! llm_ls#switches#state(...) abort
  let buffer = get(a:, 1, bufnr())
  let own = llm_ls#off_files#has(buffer) ? 0 : getbufvar(buffer, 'llm_ls_enabled', v:null)
  if own is# v:null && exists('+key') && !empty(getbufvar(buffer, '&key'))
    return s:state('', 'Suggestions are off in an encrypted file. Use :LlmLs enable buffer.')
  elseif own is# v:null
    return s:state_of_filetype(getbufvar(buffer, '&filetype'))
  endif
  return own ? s:state('suggestions', '') : s:state('', 'Suggestions are off in this buffer. Use :LlmLs enable buffer.')
endfunction

function! llm_ls#switches#why_off(...) abort
  return call('llm_ls#switches#state', a:000).why_off
endfunction

function! llm_ls#switches#is_all_off() abort
  return !s:is_enabled() && empty(filter(getbufinfo({'bufloaded': 1}), '!empty(llm_ls#switches#state(v:val.bufnr).runs)'))
endfunction

" `name` is enable, disable or toggle, and `scope` is buffer, filetype or ''. Returns the outcome, in words.
function! llm_ls#switches#switch(name, scope) abort
  let state = a:scope ==# 'buffer' ? llm_ls#switches#state() : s:state_of_filetype(&filetype)
  let was_on = empty(a:scope) ? s:is_enabled() : empty(state.why_off)
  let on = a:name ==# 'toggle' ? !was_on : a:name ==# 'enable'
  if a:scope ==# 'buffer'
    let [b:llm_ls_enabled, b:llm_ls_switched] = [on, 1]
    call llm_ls#off_files#set(bufnr(), !on)
  elseif a:scope ==# 'filetype'
    let g:llm_ls_filetypes = get(g:, 'llm_ls_filetypes', {})
    let before = get(s:record_for(&filetype), 'before', get(g:llm_ls_filetypes, &filetype, v:null))
    let s:switched[&filetype] = {'before': before, 'is': on, 'while_off': !s:is_enabled()}
    let g:llm_ls_filetypes[&filetype] = on
    call s:override_buffers(on, {buffer -> s:is_of_type(getbufvar(buffer, '&filetype'), &filetype)})
  else
    let g:llm_ls_enabled = on
    call s:override_filetypes(on)
    call s:override_buffers(on, {_ -> 1})
  endif
  let where = {'': 'everywhere', 'buffer': 'in this buffer', 'filetype': 'for this file type'}[a:scope]
  if on && !empty(llm_ls#switches#why_off())
    return printf('On, but not here: see %s.', exists('b:llm_ls_enabled') ? 'b:llm_ls_enabled' : 'g:llm_ls_filetypes')
  endif
  return printf('Suggestions are %s %s.', on ? 'on' : 'off', where)
endfunction

" The buffer itself carries the switch from the old name to the new one.
function! llm_ls#switches#before_rename(buffer) abort
  if llm_ls#off_files#has(a:buffer)
    call extend(getbufvar(a:buffer, ''), {'llm_ls_enabled': 0, 'llm_ls_switched': 1})
  endif
endfunction

function! s:after_naming(buffer) abort
  if getbufvar(a:buffer, 'llm_ls_switched') && !getbufvar(a:buffer, 'llm_ls_enabled', 1)
    call llm_ls#off_files#set(a:buffer, 1)
  endif
endfunction

function! s:is_of_type(compound, filetype) abort
  return a:compound ==# a:filetype || index(split(a:compound, '\.'), a:filetype) >= 0
endfunction

" Switching on undoes only what a command has switched off, so that a vimrc can keep a private file off.
function! s:override_buffers(on, is_affected) abort
  for buffer in filter(getbufinfo(), 'a:is_affected(v:val.bufnr)')
    if a:on && buffer.loaded
      call llm_ls#off_files#set(buffer.bufnr, 0)
    endif
    let variables = getbufvar(buffer.bufnr, '')
    if has_key(variables, 'llm_ls_enabled') && (variables.llm_ls_enabled ? !a:on : a:on && get(variables, 'llm_ls_switched'))
      call remove(variables, 'llm_ls_enabled')
      let variables.llm_ls_switched = 0
    endif
  endfor
endfunction

function! s:override_filetypes(on) abort
  for filetype in keys(s:switched)
    let record = extend(s:record_for(filetype), {'while_off': 0})
    if a:on && !get(record, 'is', 1)
      let g:llm_ls_filetypes[filetype] = remove(s:switched, filetype).before
      call filter(g:llm_ls_filetypes, 'v:val isnot# v:null')
    endif
  endfor
endfunction
