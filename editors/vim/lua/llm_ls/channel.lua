-- Neovim's connection to the server. autoload/llm_ls/channel.vim is Vim's, with the same functions.
-- It is no vim.lsp client, so the user's LspAttach hooks and the built-in inline completion leave it alone.
local M = {}

local current ---@type vim.lsp.rpc.PublicClient?
local program ---@type string?

---@param rpc vim.lsp.rpc.PublicClient
---@param name string
---@param argument any
local function deliver(rpc, name, argument)
  if rpc ~= current then
    return
  end
  local ok, problem = pcall(vim.fn['llm_ls#server#' .. name], argument)
  if not ok and tostring(problem):lower():find('interrupt') then
    vim.defer_fn(function()
      deliver(rpc, 'on_interrupt', 0)
    end, 0)
  elseif not ok then
    error(problem, 0)
  end
end

---@param command string[]
function M.start(command)
  local relay, rpc = require('llm_ls.relay'), nil
  rpc = vim.lsp.rpc.start(command, {
    notification = function(method, params)
      deliver(rpc, 'on_message', { method = method, params = params })
    end,
    server_request = function(method, params)
      return method == 'llm/relay' and relay.answer(params) or vim.NIL
    end,
    on_exit = vim.schedule_wrap(function(code, signal)
      deliver(rpc, 'on_exit', code ~= 0 and code or -signal)
    end),
  })
  current, program = rpc, command[1]
end

function M.stop()
  assert(current).terminate()
  current = nil
end

---@param method string
---@param params table
function M.notify(method, params)
  assert(current).notify(method, params)
end

---@param method string
---@param params table
---@return integer id
function M.request(method, params)
  local rpc, id = assert(current), nil
  id = select(2, rpc.request(method, params, function(error, result)
    deliver(rpc, 'on_message', { id = id, error = error and { message = error.message }, result = result })
  end))
  return id or 0
end

--- Neovim writes a server's standard error to its own LSP log.
---@return string[]
function M.log_lines()
  local path = vim.lsp.log.get_filename()
  local lines = program and vim.fn.filereadable(path) == 1 and vim.fn.readfile(path, '', -1000) or {}
  return vim.tbl_filter(function(line)
    return line:find(program, 1, true) ~= nil
  end, lines)
end

return M
