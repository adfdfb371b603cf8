" :LlmLs model.

function! llm_ls#models#choose(name) abort
  if !llm_ls#server#wait()
    call llm_ls#server#say_why_not()
  elseif empty(a:name)
    call llm_ls#message#say('Listing the models...')
    call llm_ls#server#request('llm/models', {}, function('s:on_list'))
  else
    call llm_ls#server#request('llm/useModel', {'name': a:name}, function('llm_ls#message#reply'))
  endif
endfunction

function! s:on_list(reply) abort
  if has_key(a:reply, 'error')
    return llm_ls#message#reply(a:reply)
  elseif mode() !=# 'n'
    return
  endif
  call llm_ls#message#say('')
  let models = a:reply.result.models
  let width = max(map(copy(models), 'strwidth(v:val.name)'))
  let rows = map(copy(models), {_, each -> printf('%s %-*S  %s', each.current ? '*' : ' ', width, each.name, each.detail)})
  call llm_ls#picker#open('Model', rows, {index -> llm_ls#models#choose(models[index].name)}, {})
endfunction
