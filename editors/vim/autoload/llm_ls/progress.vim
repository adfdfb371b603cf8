" Reports a long wait for a model on the command line, since most status lines do not have llm_ls#status().

" An ordinary load is over sooner, and goes unmentioned.
let s:QUIET_MS = 2000
" While a model is awaited: its `status`, the `timer` that ends the quiet, the text last `said`, and the last `warning`
" from before the wait.
let s:wait = {}

function! llm_ls#progress#follow(status) abort
  let models = [a:status, get(a:status, 'notebook', {})]
  let busy = filter(copy(models), "has_key(v:val, 'activity')")
  if empty(busy)
    return empty(s:wait) ? 0 : s:finish(models)
  elseif empty(s:wait)
    let s:wait = {'timer': timer_start(s:QUIET_MS, {-> s:report()}), 'said': '', 'warning': llm_ls#message#last_warning()}
  endif
  let s:wait.status = busy[0]
  if !empty(s:wait.said) || busy[0].state ==# 'downloading'
    call s:report()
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

" A warning that came during the wait was covered by the reports, so it has the last word.
function! s:finish(models) abort
  let wait = s:wait
  let s:wait = {}
  call timer_stop(wait.timer)
  if empty(wait.said)
    return
  endif
  let awaited = get(filter(copy(a:models), {_, each -> s:name(each) ==# s:name(wait.status)}), 0, a:models[0])
  if llm_ls#message#last_warning() !=# wait.warning
    call llm_ls#message#say(llm_ls#message#last_warning())
  elseif get(awaited, 'state', '') ==# 'failed'
    call llm_ls#message#say('llm-ls: ' . awaited.message)
  elseif get(awaited, 'state', '') ==# 'ready'
    call llm_ls#message#say(printf('llm-ls: %s is ready on %s.', s:name(awaited), awaited.device))
  else
    call llm_ls#message#say('')
  endif
endfunction
