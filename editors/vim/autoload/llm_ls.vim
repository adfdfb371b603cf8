" The public functions. Those under llm_ls#NAME# are private.

function! llm_ls#is_visible() abort
  return empty(llm_ls#suggestion#visible()) ? v:false : v:true
endfunction

function! llm_ls#accept(...) abort
  return llm_ls#suggestion#accept(get(a:, 1, 'all')) ? v:true : v:false
endfunction

function! llm_ls#status() abort
  let [status, runs] = [llm_ls#server#status(), llm_ls#switches#state().runs]
  if runs ==# 'next words' && has_key(status, 'prose')
    return 'llm-ls next words: ' . s:summarise(status.prose)
  endif
  for model in [status, get(status, 'notebook', {'state': 'idle'})]
    if model.state =~# 'failed\|downloading'
      return 'llm-ls ' . s:summarise(model)
    endif
  endfor
  return 'llm-ls ' . (empty(runs) ? 'off' : (runs ==# 'next words' ? 'next words: ' : '') . s:summarise(status))
endfunction

function! s:summarise(model) abort
  if a:model.state ==# 'failed'
    return 'failed: ' . llm_ls#message#shorten(a:model.message, 48, '...')
  elseif a:model.state ==# 'ready'
    return printf('%s on %s', matchstr(a:model.model, '[^/\\:]*$'), a:model.device)
  endif
  return get(a:model, 'activity', a:model.state)
endfunction
