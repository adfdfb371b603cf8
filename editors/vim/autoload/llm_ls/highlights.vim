" Colours text by probability. Only the background is tinted, so the theme's own text stays legible.

let s:GROUPS = ['LlmLsLikely', 'LlmLsPlausible', 'LlmLsUnlikely', 'LlmLsRare']
let s:COLOURS = {
      \ 'light': [[194, '#ddf3dd'], [230, '#fbf3c5'], [223, '#ffdcb5'], [217, '#ffbdbd']],
      \ 'dark': [[236, '#23382a'], [22, '#48431f'], [58, '#63401c'], [52, '#70262b']],
      \ }

function! s:define_highlights() abort
  for level in range(len(s:GROUPS))
    let [terminal, gui] = s:COLOURS[&background][level]
    execute printf('highlight %sTint ctermbg=%d guibg=%s', s:GROUPS[level], terminal, gui)
    execute printf('highlight default link %s %sTint', s:GROUPS[level], s:GROUPS[level])
  endfor
  highlight default link LlmLsTake NonText
endfunction
call s:define_highlights()
augroup llm_ls_highlights
  autocmd!
  autocmd ColorScheme * call s:define_highlights()
  autocmd OptionSet background call s:define_highlights()
augroup END

if has('nvim')
  let s:namespace = nvim_create_namespace('llm_ls_highlights')
else
  call map(s:GROUPS + ['LlmLsTake'], {_, group -> prop_type_add(group, {'highlight': group, 'combine': 1})})
endif

" Each mark is a line, the start and end in characters, and a level. The label says which take shows.
function! llm_ls#highlights#draw(buffer, marks, label) abort
  if !bufloaded(a:buffer)
    return
  elseif has('nvim')
    call nvim_buf_clear_namespace(a:buffer, s:namespace, 0, -1)
  else
    call map(s:GROUPS + ['LlmLsTake'], {_, group -> prop_remove({'type': group, 'bufnr': a:buffer, 'all': 1})})
  endif
  if !empty(a:label)
    call s:draw_label(a:buffer, a:label.position.line, ' [' . a:label.text . ']')
  endif
  let [by_level, number] = [[[], [], [], []], 0]
  for [line, start, end, level] in a:marks
    if line + 1 != number
      let number = line + 1
      let text = get(getbufline(a:buffer, number), 0, '')
    endif
    let [start, end] = [byteidxcomp(text, start), byteidxcomp(text, end)]
    if end <= 0
      continue
    elseif has('nvim')
      call nvim_buf_set_extmark(a:buffer, s:namespace, line, start, {'end_col': end, 'hl_group': s:GROUPS[level]})
    else
      call add(by_level[level], [number, start + 1, number, end + 1])
    endif
  endfor
  call map(by_level, {level, list -> empty(list) || prop_add_list({'type': s:GROUPS[level], 'bufnr': a:buffer}, list)})
endfunction

function! s:draw_label(buffer, line, text) abort
  let line = min([a:line, getbufinfo(a:buffer)[0].linecount - 1])
  if has('nvim')
    call nvim_buf_set_extmark(a:buffer, s:namespace, line, 0, {'virt_text': [[a:text[1:], 'LlmLsTake']]})
  else
    call prop_add(line + 1, 0, {'type': 'LlmLsTake', 'bufnr': a:buffer, 'text': a:text})
  endif
endfunction
