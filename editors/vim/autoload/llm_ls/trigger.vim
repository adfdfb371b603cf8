" Decides when to ask for a suggestion.

augroup llm_ls_trigger
  autocmd!
  autocmd TextChangedI,TextChangedP,CursorMovedI * call s:on_change()
  " Ctrl-C skips InsertLeave, and in some Vims ModeChanged too.
  autocmd SafeState * if !empty(s:last_size) && mode() !~# '^[iR]' | call s:leave() | redraw | endif
  " A script may change the options at any time.
  autocmd SafeState * call llm_ls#suggestion#obey_switches() | call llm_ls#sync#send_switches()
  autocmd SafeState * call llm_ls#suggestion#follow_neighbours()
  autocmd InsertLeave,BufLeave,WinLeave * call s:leave()
  execute "autocmd ModeChanged \<C-V>:i let s:is_block_insert = 1"
  autocmd VimResized * call llm_ls#suggestion#refresh()
augroup END

let s:last_size = {}
let s:is_block_insert = 0
let s:skipped = ''

" Why no request can be sent from here, not even by hand, or ''.
function! llm_ls#trigger#why_unsupported() abort
  if &buftype !~# '^\%(acwrite\)\=$' || !&modifiable || &binary || &previewwindow || !empty(win_gettype())
    return 'This is a special buffer.'
  endif
  return empty(reg_recording() . reg_executing()) ? '' : 'A macro is being recorded or run.'
endfunction

" Why the last key in Insert mode sent no request, or ''.
function! llm_ls#trigger#why_skipped() abort
  return s:skipped
endfunction

function! llm_ls#trigger#enter() abort
  call llm_ls#keys#map_commands()
  call llm_ls#next_edit#on_insert()
  let s:is_block_insert = 0
  let s:last_size = {}
  " The cursor is not in its place yet, and keys may be waiting.
  call timer_start(0, {-> empty(s:last_size) ? s:on_change() : 0})
endfunction

function! s:leave() abort
  let s:last_size = {}
  call llm_ls#words#cancel()
  call llm_ls#suggestion#dismiss()
endfunction

function! s:on_change() abort
  if mode() !~# '^[iR]'
    return
  endif
  let old = s:last_size
  let line = getline('.')
  let s:last_size = {'tick': b:changedtick, 'sizes': [line('$'), len(trim(line)), len(line)]}
  if llm_ls#suggestion#refresh()
    " Keys that reached the server together would count as an accepted suggestion.
    return llm_ls#sync#flush_if_open()
  elseif llm_ls#suggestion#is_awaited() || get(old, 'tick') == b:changedtick
    return
  endif
  let s:skipped = s:why_not_now(old)
  call llm_ls#words#cancel()
  if !empty(s:skipped . llm_ls#trigger#why_unsupported())
    return
  endif
  let runs = llm_ls#switches#state().runs
  if runs ==# 'suggestions'
    call llm_ls#suggestion#request(0, 0)
  elseif runs ==# 'next words' && !empty(old)
    call llm_ls#words#request()
  endif
endfunction

function! s:why_not_now(old) abort
  if mode() ==# 'R'
    return 'There are no suggestions in Replace mode.'
  elseif &paste
    return 'There are no suggestions in Paste mode. Use :set nopaste.'
  elseif llm_ls#view#made_last_edit()
    return 'The model has just written here.'
  elseif llm_ls#next_edit#made_last_edit()
    return 'A next edit was just applied here.'
  elseif llm_ls#next_edit#placed_cursor()
    return 'A next edit has just brought the cursor here.'
  elseif s:is_block_insert || get(b:, 'visual_multi')
    return 'There are no suggestions with several cursors.'
  endif
  " The line's text counts before its indent, which shrinks when "else:" is typed.
  let growth = filter(map(copy(get(a:old, 'sizes', [])), {i, size -> s:last_size.sizes[i] - size}), 'v:val')
  return get(growth, 0) < 0 ? 'The last key deleted text.' : ''
endfunction
