" The notebook's options on the command line. The server knows their names and values.

let s:WAIT_SECONDS = 2

" Completes a name to "name=value", with its present value, and "name=" to the values that it can take.
function! llm_ls#options#complete(lead) abort
  if !empty(llm_ls#trigger#why_unsupported()) || !llm_ls#server#wait()
    return []
  endif
  let [replies, began] = [[], reltime()]
  call llm_ls#server#request('llm/notebook/options', {'textDocument': {'uri': llm_ls#view#open()}}, function('add', [replies]))
  while empty(replies) && reltimefloat(reltime(began)) < s:WAIT_SECONDS
    sleep 5m
  endwhile
  let found = []
  for option in get(get(get(replies, 0, {}), 'result', {}), 'options', [])
    let values = a:lead =~# '=' && !empty(option.choices) ? option.choices : [option.value]
    let found += map(copy(values), 'option.name . "=" . v:val')
  endfor
  return found
endfunction

function! llm_ls#options#list(reply) abort
  if has_key(a:reply, 'error')
    return llm_ls#message#reply(a:reply)
  endif
  let options = a:reply.result.options
  let rows = map(copy(options), {_, each -> printf('%-24S %s', each.name . '=' . each.value, each.detail)})
  let Edit = {index -> feedkeys(printf(':LlmNotebook options %s=%s', options[index].name, options[index].value), 'n')}
  call llm_ls#picker#open('Options', rows, Edit, {})
endfunction
