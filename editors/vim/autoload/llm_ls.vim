" The public functions. Those under llm_ls#NAME# are private.

function! llm_ls#is_visible() abort
  return empty(llm_ls#suggestion#visible()) ? v:false : v:true
endfunction

function! llm_ls#accept(...) abort
  return llm_ls#suggestion#accept(get(a:, 1, 'all')) ? v:true : v:false
endfunction

function! llm_ls#status() abort
  let status = llm_ls#server#status()
  if status.state ==# 'failed'
    return 'llm-ls failed: ' . llm_ls#message#shorten(status.message, 48, '...')
  elseif get(get(status, 'notebook', {}), 'state', '') ==# 'downloading'
    return printf('llm-ls downloading %.0f%%', floor(100.0 * status.notebook.progress))
  elseif !empty(llm_ls#trigger#why_off())
    return 'llm-ls off'
  elseif status.state ==# 'downloading'
    return printf('llm-ls downloading %.0f%%', floor(100.0 * status.progress))
  elseif status.state ==# 'ready'
    return printf('llm-ls %s on %s', matchstr(status.model, '[^/\\:]*$'), status.device)
  endif
  return 'llm-ls ' . status.state
endfunction
