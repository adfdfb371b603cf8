" Vim's connection to the server. lua/llm_ls/channel.lua is Neovim's, with the same functions.

function! llm_ls#channel#start(command) abort
  let s:job = job_start(a:command, {
        \ 'in_mode': 'lsp', 'out_mode': 'lsp', 'err_mode': 'nl', 'noblock': 1,
        \ 'out_cb': function('s:on_message'),
        \ 'err_cb': {_, line -> llm_ls#message#log(line)},
        \ 'exit_cb': {job, code -> job is# s:job ? llm_ls#server#on_exit(code) : 0},
        \ })
endfunction

function! llm_ls#channel#stop() abort
  let [job, s:job] = [s:job, v:null]
  call job_stop(job)
endfunction

function! llm_ls#channel#notify(method, params) abort
  if get(ch_info(s:job), 'in_status', '') ==# 'open'
    call ch_sendexpr(s:job, {'method': a:method, 'params': a:params})
  endif
endfunction

function! llm_ls#channel#request(method, params) abort
  if get(ch_info(s:job), 'in_status', '') !=# 'open'
    return 0
  endif
  let sent = ch_sendexpr(s:job, {'method': a:method, 'params': a:params}, {'callback': function('s:on_message')})
  return get(sent, 'id', 0)
endfunction

function! s:on_message(channel, message) abort
  if s:job isnot# v:null && ch_getjob(a:channel) is# s:job
    try
      call llm_ls#server#on_message(a:message)
    catch /^Vim:Interrupt$/
      call llm_ls#server#on_interrupt(0)
    endtry
  endif
endfunction
