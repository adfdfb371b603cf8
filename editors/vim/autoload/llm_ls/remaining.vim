" Takes all the edits that are left of a change, in whatever files they lie.

let s:METHOD = 'llm/remainingEdits'
let s:WAIT_SECONDS = 30

function! llm_ls#remaining#request(callback) abort
  return llm_ls#server#request(s:METHOD, llm_ls#sync#at_cursor(), a:callback)
endfunction

function! llm_ls#remaining#take() abort
  let why_not = llm_ls#trigger#why_unsupported() . llm_ls#switches#why_off()
  if !empty(why_not)
    return llm_ls#message#say(why_not)
  elseif !llm_ls#server#wait()
    return llm_ls#server#say_why_not()
  endif
  call llm_ls#suggestion#dismiss()
  " The rest is counted from an offer, and a quick command may have come before the first one.
  if !llm_ls#next_edit#is_visible()
    call s:ask('textDocument/copilotInlineEdit')
  endif
  let reply = s:ask(s:METHOD)
  " Once a file is open, the server has its text as Vim reads it, which may differ from its own reading of the disk.
  if has_key(reply, 'result') && !empty(s:visit(reply.result.edits, 0).outdated)
    let reply = s:ask(s:METHOD)
  endif
  if has_key(reply, 'error')
    return llm_ls#message#reply(reply)
  endif
  let outcome = s:visit(reply.result.edits, 1)
  call llm_ls#next_edit#follow_up()
  call llm_ls#message#say(s:describe(outcome))
endfunction

" It waits, as a command must, or a :wall that is typed next would save too little. Ctrl-C ends the wait.
function! s:ask(method) abort
  " The count of an offer that came meanwhile would supersede this request.
  call llm_ls#next_edit#cancel()
  let [replies, began] = [[], reltime()]
  let id = llm_ls#server#request(a:method, llm_ls#sync#at_cursor(), function('add', [replies]))
  while empty(replies) && llm_ls#server#is_initialized() && reltimefloat(reltime(began)) < s:WAIT_SECONDS
    sleep 5m
  endwhile
  call llm_ls#server#cancel(id)
  return get(replies, 0, {'error': {'message': 'The server did not answer, so nothing was changed.'}})
endfunction

" Opens the edits' files, and makes the edits if `is_making`. Returns how many were `made`, and the names of the files
" that are `locked`, or for which the edits are `outdated`.
function! s:visit(edits, is_making) abort
  let outcome = {'made': 0, 'locked': [], 'outdated': []}
  let by_uri = {}
  for edit in a:edits
    let by_uri[edit.textDocument.uri] = add(get(by_uri, edit.textDocument.uri, []), edit)
  endfor
  let own = llm_ls#sync#flush()
  if has_key(by_uri, own)
    call s:visit_file(remove(by_uri, own), a:is_making, outcome)
  endif
  if !empty(by_uri)
    call s:out_of_sight({-> mapnew(sort(keys(by_uri)), {_, uri -> s:visit_file(by_uri[uri], a:is_making, outcome)})})
  endif
  return outcome
endfunction

" Runs work in a tab page of its own, so that files open as usual while the user's windows stay as they are.
function! s:out_of_sight(work) abort
  let [window, view, options] = [win_getid(), winsaveview(), [&showtabline, &shortmess]]
  " A tab line that came and went would resize the windows.
  let &showtabline = &showtabline == 1 && tabpagenr('$') == 1 ? 0 : &showtabline
  set shortmess+=F
  " A file that is being edited elsewhere is left alone, unless the user's own autocommand has decided otherwise.
  augroup llm_ls_remaining
    autocmd SwapExists * let v:swapchoice = empty(v:swapchoice) ? 'q' : v:swapchoice
  augroup END
  noautocmd tab split
  let page = tabpagenr()
  try
    call a:work()
  finally
    autocmd! llm_ls_remaining
    execute 'hide tabclose' page
    call win_gotoid(window)
    let [&showtabline, &shortmess] = options
    call winrestview(view)
  endtry
endfunction

function! s:visit_file(edits, is_making, outcome) abort
  let name = fnamemodify(llm_ls#edit#path(a:edits[0]), ':t')
  let buffer = llm_ls#edit#buffer(a:edits[0])
  " An error in one of the user's autocommands must not leave the change half made.
  silent! let is_entered = buffer && llm_ls#edit#enter(buffer)
  if !is_entered || !llm_ls#edit#is_writable(buffer) || !empty(llm_ls#switches#why_off())
    return add(a:outcome.locked, name)
  endif
  call llm_ls#sync#flush()
  if !empty(filter(copy(a:edits), '!llm_ls#edit#fits(v:val)'))
    call add(a:outcome.outdated, name)
  elseif a:is_making
    call llm_ls#edit#make_in_passing(a:edits)
    call llm_ls#next_edit#note_edit()
    call llm_ls#sync#flush()
    let a:outcome.made += len(a:edits)
  endif
endfunction

function! s:describe(outcome) abort
  let skipped = a:outcome.locked + a:outcome.outdated
  if !a:outcome.made && empty(skipped)
    return 'No edits are left.'
  endif
  let unsaved = len(filter(getbufinfo({'bufmodified': 1}), 'empty(getbufvar(v:val.bufnr, "&buftype"))'))
  let sentences = [printf('Made %d %s.', a:outcome.made, a:outcome.made == 1 ? 'edit' : 'edits')]
  if !empty(skipped)
    call add(sentences, printf('Skipped %s.', strtrans(join(skipped, ', '))))
  endif
  call add(sentences, printf('%d %s unsaved changes.', unsaved, unsaved == 1 ? 'file has' : 'files have'))
  return join(sentences)
endfunction
