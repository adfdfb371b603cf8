" Reports a long wait for a model on the command line, since most status lines do not have llm_ls#status().

" An ordinary load is over sooner, and goes unmentioned.
let s:QUIET_MS = 2000
" While a model is awaited: its `status`, the `timer` that ends the quiet, the text last `said`, and any `warning`.
let s:wait = {}

function! llm_ls#progress#follow(status) abort
  let models = [a:status, get(a:status, 'notebook', {'state': 'idle'})]
  let busy = filter(copy(models), "has_key(v:val, 'activity')")
  if empty(busy)
    return empty(s:wait) ? 0 : s:finish(models)
  elseif empty(s:wait)
    let s:wait = {'timer': timer_start(s:QUIET_MS, {-> s:report()}), 'said': ''}
  endif
  let s:wait.status = busy[0]
  if !empty(s:wait.said) || busy[0].state ==# 'downloading'
    call s:report()
  endif
endfunction

" The reports would cover a warning, so the first one of a wait is shown again when it ends.
function! llm_ls#progress#keep_warning(text) abort
  if !empty(s:wait)
    call extend(s:wait, {'warning': a:text}, 'keep')
  endif
endfunction

function! s:name(model) abort
  return empty(get(a:model, 'model')) ? 'the model' : matchstr(a:model.model, '[^/\\:]*$')
endfunction

function! s:report() abort
  let [verb; percentage] = split(s:wait.status.activity)
  let text = join(['llm-ls:', verb, s:name(s:wait.status)] + percentage)
  if text !=# s:wait.said
    let s:wait.said = text
    call llm_ls#message#say(text)
  endif
endfunction

function! s:finish(models) abort
  let wait = s:wait
  let s:wait = {}
  call timer_stop(wait.timer)
  if empty(wait.said)
    return
  endif
  let awaited = get(filter(copy(a:models), {_, each -> s:name(each) ==# s:name(wait.status)}), 0, a:models[0])
  let warning = awaited.state ==# 'failed' ? awaited.message : get(wait, 'warning', '')
  if !empty(warning)
    call llm_ls#message#say('llm-ls: ' . warning)
  elseif awaited.state ==# 'ready'
    call llm_ls#message#say(printf('llm-ls: %s is ready on %s.', s:name(awaited), awaited.device))
  else
    call llm_ls#message#say('')
  endif
endfunction
