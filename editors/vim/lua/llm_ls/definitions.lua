-- Asks the buffer's own language servers where the names that llm-ls has chosen are defined.
local M = {}

local METHOD = 'textDocument/definition'

---@return string? encoding that of the first server that can answer, if there is one
local function encoding_of(buffer)
  -- Until something else has loaded vim.lsp, no server is attached.
  local client = package.loaded['vim.lsp'] and vim.lsp.get_clients({ bufnr = buffer, method = METHOD })[1]
  return client and client.offset_encoding or nil
end

---@return boolean
function M.is_available()
  return encoding_of(vim.api.nvim_get_current_buf()) ~= nil
end

---@param buffer integer
---@param uri string the buffer's URI, as llm-ls knows it
---@param positions { line: integer, character: integer }[] in code points
function M.look_up(buffer, uri, positions)
  local encoding = vim.api.nvim_buf_is_loaded(buffer) and encoding_of(buffer)
  for _, position in ipairs(encoding and positions or {}) do
    local head = vim.fn.strcharpart(vim.fn.getbufoneline(buffer, position.line + 1), 0, position.character)
    local widths = { ['utf-8'] = #head, ['utf-16'] = vim.fn.strutf16len(head, true) }
    local params = {
      textDocument = { uri = vim.uri_from_bufnr(buffer) },
      position = { line = position.line, character = widths[encoding] or position.character },
    }
    vim.lsp.buf_request_all(buffer, METHOD, params, function(replies)
      for _, reply in pairs(replies) do
        local found = type(reply.result) == 'table' and (reply.result[1] or reply.result) or {}
        local range = found.targetSelectionRange or found.range
        if range then
          local definitions = { { uri = found.targetUri or found.uri, line = range.start.line } }
          vim.fn['llm_ls#server#notify']('llm/definitions', { textDocument = { uri = uri }, definitions = definitions })
        end
      end
    end)
  end
end

return M
