-- Answers llm/relay, by asking the user's own language servers. It waits in a coroutine, so the editor never does.
local M = {}

-- The server has given up by then.
local TIMEOUT_MS = 2500
local DIAGNOSTICS_MS = 800
local MAX_MEMBERS = 2000
local DEFINITION = 'textDocument/definition'
local group = vim.api.nvim_create_augroup('llm_ls_relay', {})

-- Before Neovim 0.11, a client's methods take no self.
local function call(client, name, ...)
  if vim.fn.has('nvim-0.11') == 1 then
    return client[name](client, ...)
  end
  return client[name](...)
end

--- Runs `start`, and returns the first value that it passes to its argument, or nil if the time runs out.
local function await(milliseconds, start)
  local thread, is_done = coroutine.running(), false
  local function finish(value)
    if not is_done then
      is_done = true
      vim.schedule(function()
        coroutine.resume(thread, value)
      end)
    end
  end
  start(finish)
  vim.defer_fn(finish, milliseconds)
  return coroutine.yield()
end

local function table_or_empty(value)
  return type(value) == 'table' and value or {}
end

--- Asks all the clients at once. Returns the first `client` that has a `result`, and else one that has found nothing.
local function ask(clients, buffer, method, params_for)
  local pending, count, empty = {}, #clients, nil
  local answer = count > 0
    and await(TIMEOUT_MS, function(finish)
      local function receive(client, problem, result)
        pending[client], count = nil, count - 1
        if not problem then
          empty = { client = client, result = table_or_empty(result) }
        end
        if count == 0 or (not problem and next(empty.result)) then
          finish(empty)
        end
      end
      for _, client in ipairs(clients) do
        local is_sent, id = call(client, 'request', method, params_for(client), function(problem, result)
          receive(client, problem, result)
        end, buffer)
        pending[client] = id
        if not is_sent then
          receive(client, true)
        end
      end
    end)
  for client, id in pairs(pending) do
    call(client, 'cancel_request', id)
  end
  return answer or nil
end

--- The clients of a buffer. A file that is not open borrows those of its file type whose workspace holds it.
local function clients_for(place, method)
  if place.buffer then
    return vim.lsp.get_clients({ bufnr = place.buffer, method = method })
  end
  local filetype = vim.filetype.match({ filename = place.path })
  return vim.tbl_filter(function(client)
    local holds_file = vim.iter(client.workspace_folders or {}):any(function(folder)
      return vim.startswith(place.path, vim.fs.normalize(vim.uri_to_fname(folder.uri)) .. '/')
    end)
    return holds_file and vim.iter(pairs(client.attached_buffers)):any(function(buffer)
      return vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].filetype == filetype
    end)
  end, vim.lsp.get_clients({ method = method }))
end

local function position_for(client, place)
  return { line = place.position.line, character = place.position[client.offset_encoding:gsub('-', '')] }
end

local function ask_at(place, clients, method, context)
  local answer = ask(clients, place.buffer, method, function(client)
    return { textDocument = { uri = place.uri }, position = position_for(client, place), context = context }
  end)
  -- Some servers find nothing at all in a file that is not open.
  return answer and (place.buffer or next(answer.result)) and answer or nil
end

local function locations(place, method, context)
  local answer = ask_at(place, clients_for(place, method), method, context)
  return answer and {
    encoding = answer.client.offset_encoding,
    items = answer.result.uri and { answer.result } or vim.list_slice(answer.result),
  }
end

--- A server's diagnostics come a moment after the edit, and not at all if they have stayed the same.
local function wait_for_diagnostics(buffer)
  local tick = vim.b[buffer].changedtick
  if vim.b[buffer].llm_ls_diagnosed_tick ~= tick then
    local listener
    await(DIAGNOSTICS_MS, function(finish)
      listener = vim.api.nvim_create_autocmd('DiagnosticChanged', { group = group, buffer = buffer, callback = finish })
    end)
    pcall(vim.api.nvim_del_autocmd, listener) -- it is gone if the buffer was wiped out
  end
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return {}
  end
  vim.b[buffer].llm_ls_diagnosed_tick = tick
  return vim.tbl_filter(function(diagnostic)
    return vim.tbl_get(diagnostic, 'user_data', 'lsp') ~= nil
  end, vim.diagnostic.get(buffer))
end

vim.api.nvim_create_autocmd('DiagnosticChanged', {
  group = group,
  callback = function(event)
    if vim.api.nvim_buf_is_loaded(event.buf) then
      vim.b[event.buf].llm_ls_diagnosed_tick = vim.b[event.buf].changedtick
    end
  end,
})

--- Neovim keeps a diagnostic's columns in bytes.
local function as_sent(diagnostic, encoding)
  local function position(line, column)
    local head = vim.fn.getbufoneline(diagnostic.bufnr, line + 1):sub(1, column)
    local widths = { ['utf-8'] = #head, ['utf-16'] = vim.fn.strutf16len(head, true) }
    return { line = line, character = widths[encoding] or vim.fn.strchars(head) }
  end
  return vim.tbl_extend('force', diagnostic.user_data.lsp, {
    range = {
      start = position(diagnostic.lnum, diagnostic.col),
      ['end'] = position(diagnostic.end_lnum, diagnostic.end_col),
    },
    message = diagnostic.message,
    severity = diagnostic.severity,
    source = diagnostic.source,
  })
end

local function covers(diagnostic, position)
  local line, column = position.line, position.utf8
  local is_before = line < diagnostic.lnum or (line == diagnostic.lnum and column < diagnostic.col)
  local is_after = line > diagnostic.end_lnum or (line == diagnostic.end_lnum and column > diagnostic.end_col)
  return not (is_before or is_after)
end

local kinds = {}

function kinds.definitions(place)
  return locations(place, DEFINITION)
end

function kinds.references(place)
  return locations(place, 'textDocument/references', { includeDeclaration = true })
end

function kinds.members(place)
  local method = 'textDocument/completion'
  -- A server of snippets or words completes too, but knows no definitions.
  local clients = vim.tbl_filter(function(client)
    return vim.list_contains(clients_for(place, DEFINITION), client)
  end, clients_for(place, method))
  local answer = ask_at(place, clients, method, { triggerKind = 1 })
  if not answer then
    return nil
  end
  local items = answer.result.items or answer.result
  return {
    encoding = answer.client.offset_encoding,
    isIncomplete = answer.result.isIncomplete == true or #items > MAX_MEMBERS,
    items = vim.tbl_map(function(item)
      return { label = item.label, kind = item.kind, filterText = item.filterText, detail = item.detail }
    end, vim.list_slice(items, 1, MAX_MEMBERS)),
  }
end

function kinds.diagnostics(place)
  if not place.buffer or #clients_for(place) == 0 then
    return nil
  end
  local items = vim.tbl_map(function(diagnostic)
    return as_sent(diagnostic, 'utf-8')
  end, wait_for_diagnostics(place.buffer))
  return { encoding = 'utf-8', items = items }
end

function kinds.fixes(place)
  local method = 'textDocument/codeAction'
  if not place.buffer or #clients_for(place, method) == 0 then
    return nil
  end
  local diagnostics = vim.tbl_filter(function(diagnostic)
    return covers(diagnostic, place.position)
  end, wait_for_diagnostics(place.buffer))
  local answer = ask(clients_for(place, method), place.buffer, method, function(client)
    local sent = vim.tbl_map(function(diagnostic)
      return as_sent(diagnostic, client.offset_encoding)
    end, diagnostics)
    local position = position_for(client, place)
    return {
      textDocument = { uri = place.uri },
      range = sent[1] and sent[1].range or { start = position, ['end'] = position },
      context = { diagnostics = sent, only = { 'quickfix' }, triggerKind = 2 },
    }
  end)
  if not answer then
    return nil
  end
  local items = {}
  for _, action in ipairs(answer.result) do
    local needs_resolving = type(action.edit) ~= 'table' and action.data ~= nil
    local resolved = needs_resolving and ask({ answer.client }, place.buffer, 'codeAction/resolve', function()
      return action
    end)
    local edit = (resolved and resolved.result or action).edit
    if type(edit) == 'table' then
      table.insert(items, { title = action.title, edit = edit })
    end
  end
  return { encoding = answer.client.offset_encoding, items = items }
end

--- It must be called in a coroutine, as Neovim's handlers of a server's requests are.
---@param params { kind: string, textDocument: { uri: string }, position: table<string, integer> }
---@return table|vim.NIL
function M.answer(params)
  local uri, kind = params.textDocument.uri, kinds[params.kind]
  if not kind or not vim.startswith(uri, 'file:') then
    return vim.NIL
  end
  local place = { path = vim.fs.normalize(vim.uri_to_fname(uri), { expand_env = false }), position = params.position }
  place.buffer = vim.iter(vim.api.nvim_list_bufs()):find(function(buffer)
    local name = vim.fs.normalize(vim.api.nvim_buf_get_name(buffer), { expand_env = false })
    return vim.api.nvim_buf_is_loaded(buffer) and name == place.path
  end)
  -- The other servers know a file by Neovim's spelling of its URI.
  place.uri = vim.uri_from_fname(place.path)
  return kind(place) or vim.NIL
end

return M
