" Notebook mode: the user's commands, as requests.

let s:ACTIONS = ['continue', 'rewrite', 'stop', 'retry', 'takes', 'next', 'previous', 'original', 'alternatives',
      \ 'options', 'score', 'pin', 'colours', 'fetch', 'forget']
let s:TAKES_OPTIONS = '\%(continue\|retry\|options\)'
" The request that a stop cancels.
let s:running = 0

function! llm_ls#notebook#complete(lead, line, position) abort
  let action = matchstr(strpart(a:line, 0, a:position), '\<LlmN\a*\s\+\zs\a\+\ze\s')
  return join(empty(action) ? s:ACTIONS : action =~# s:TAKES_OPTIONS ? llm_ls#options#complete(a:lead) : [], "\n")
endfunction

function! llm_ls#notebook#command(addresses, first, last, arguments) abort
  let [action, options] = matchlist(a:arguments, '\v^(\S*)\s*(.*)')[1:2]
  let action = empty(action) ? 'continue' : action
  if index(s:ACTIONS, action) < 0 || (!empty(options) && action !~# s:TAKES_OPTIONS . '\|rewrite')
    echo 'Use :LlmNotebook ' . join(s:ACTIONS, '|') . '. Only continue, retry and options take options.'
  elseif action ==# 'rewrite' && empty(options)
    echo 'Say what to do, as in :LlmNotebook rewrite add type hints'
  else
    call llm_ls#notebook#act(action, options, a:addresses ? s:selection(a:addresses, a:first, a:last) : {})
  endif
endfunction

function! s:position(line, bytes) abort
  return {'line': a:line - 1, 'character': strchars(strpart(getline(a:line), 0, a:bytes))}
endfunction

function! s:after_character(line, column) abort
  return s:position(a:line, a:column - 1 + len(matchstr(getline(a:line), '.', a:column - 1)))
endfunction

" A range that the user has typed means whole lines, even if they are those of the last selection.
function! s:selection(addresses, first, last) abort
  let is_typed = a:addresses == 1 || histget(':') =~# printf('\v^\s*(\%%|%d,%d)\s*LlmN', a:first, a:last)
  if is_typed || visualmode() !=# 'v' || [a:first, a:last] != [line("'<"), line("'>")]
    return {'start': s:position(a:first, 0), 'end': s:position(a:last, len(getline(a:last)))}
  endif
  let end = &selection ==# 'exclusive' ? s:position(a:last, col("'>") - 1) : s:after_character(a:last, col("'>"))
  return {'start': s:position(a:first, col("'<") - 1), 'end': end}
endfunction

" The server gets a space for a CR or a NUL inside a line, so it could not put those back.
function! s:has_unsent_bytes(range) abort
  return match(getline(a:range.start.line + 1, a:range.end.line + 1), "[\r\n]") >= 0
endfunction

function! llm_ls#notebook#act(action, options, selection) abort
  if a:action ==# 'stop'
    call llm_ls#view#hide_changes()
    return s:stop()
  elseif a:action ==# 'colours'
    let g:llm_ls_colours = !get(g:, 'llm_ls_colours', 1)
    return llm_ls#view#refresh_all()
  elseif !empty(llm_ls#trigger#why_unsupported())
    return llm_ls#message#say(llm_ls#trigger#why_unsupported())
  elseif !llm_ls#server#wait()
    return llm_ls#server#say_why_not()
  endif
  let under = s:position(line('.'), col('.') - 1)
  let cursor = mode() ==# 'i' ? under : s:after_character(line('.'), col('.'))
  let params = {'textDocument': {'uri': llm_ls#view#open()}, 'position': cursor, 'options': a:options}
  let params.range = empty(a:selection) ? {'start': cursor, 'end': cursor} : a:selection
  if (a:action ==# 'rewrite' || (a:action ==# 'continue' && !empty(a:selection))) && s:has_unsent_bytes(params.range)
    call llm_ls#message#say('These lines hold a CR or a NUL, which would be lost. Remove it first.')
  elseif a:action ==# 'alternatives'
    let params.position = under
    call llm_ls#server#request('llm/notebook/token', params, function('s:on_token', [bufnr(), params]))
  elseif a:action =~# 'next\|previous'
    let params.step = a:action ==# 'next' ? 1 : -1
    call llm_ls#server#request('llm/notebook/cycle', params, function('s:report'))
  elseif a:action ==# 'takes'
    call llm_ls#server#request('llm/notebook/takes', params, function('s:on_takes', [bufnr(), params]))
  elseif a:action ==# 'options'
    let OnReply = empty(a:options) ? function('llm_ls#options#list')
          \ : {reply -> has_key(reply, 'error') ? llm_ls#message#reply(reply) : llm_ls#message#say('Set for this file.')}
    call llm_ls#server#request('llm/notebook/options', params, OnReply)
  elseif a:action ==# 'rewrite'
    call s:start('rewrite', extend(params, {'instruction': a:options}))
  elseif a:action =~# 'pin\|fetch\|forget\|original'
    call llm_ls#server#request('llm/notebook/' . a:action, params, function('s:report'))
  else
    call s:start(a:action ==# 'continue' ? 'run' : a:action, params)
  endif
endfunction

function! s:start(method, params) abort
  call s:stop()
  let s:running = llm_ls#server#request('llm/notebook/' . a:method, a:params, function('s:on_end'))
  let takes_key = !get(g:, 'llm_ls_no_maps')
  if takes_key
    call llm_ls#interrupt#watch()
  endif
  let state = llm_ls#server#status().state ==# 'ready' ? 'Working.' : 'Waiting for the model.'
  call llm_ls#message#say(state . (takes_key ? ' Ctrl-C stops.' : ' :LlmNotebook stop ends it.'))
endfunction

function! s:stop() abort
  if s:running
    call llm_ls#server#cancel(s:running)
    call s:on_end({'result': {'message': 'Stopped.'}})
  endif
endfunction

function! s:on_end(reply) abort
  let s:running = 0
  call llm_ls#interrupt#unwatch()
  call s:report(a:reply)
endfunction

function! s:report(reply) abort
  call llm_ls#message#reply(a:reply)
  if !has_key(a:reply, 'error') && has_key(a:reply.result, 'offer')
    let offer = a:reply.result.offer
    call llm_ls#message#say(printf('For %s, :LlmNotebook fetch downloads a %s model.', get(offer, 'purpose', 'better prose'), offer.size))
  endif
endfunction

function! s:on_takes(buffer, params, reply) abort
  if has_key(a:reply, 'error')
    return llm_ls#message#reply(a:reply)
  elseif a:buffer != bufnr()
    return
  endif
  let [takes, number] = [a:reply.result.takes, a:reply.result.number]
  let rows = map(copy(takes), {index, take -> printf('%d  %s%s', index + 1, empty(take.detail) ? '' : '(' . take.detail . ') ', take.label)})
  let Show = {index -> llm_ls#server#request('llm/notebook/take', extend({'number': index + 1}, a:params), function('s:report'))}
  call llm_ls#picker#open('Takes', rows, Show, {'start': max([0, number - 1]), 'on_move': Show, 'on_cancel': {-> Show(number - 1)}})
endfunction

function! s:on_token(buffer, params, reply) abort
  let token = get(a:reply, 'result')
  if a:buffer != bufnr() || has_key(a:reply, 'error')
    return
  elseif empty(token)
    return llm_ls#message#say('This text has no probabilities. Use :LlmNotebook score.')
  endif
  let Row = {_, each -> printf('%5.1f%%  %s', 100.0 * each.probability, each.label)}
  let Choose = {index -> s:choose(extend({'id': token.alternatives[index].id}, a:params))}
  call llm_ls#picker#open(Row(0, token), map(copy(token.alternatives), Row), Choose, {})
endfunction

function! s:choose(params) abort
  call llm_ls#view#open()
  call s:start('choose', a:params)
endfunction
