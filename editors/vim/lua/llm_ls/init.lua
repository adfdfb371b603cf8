-- The public Lua interface. The other modules are private.
local M = {}

---@class llm_ls.Options
---@field command? string|string[]
---@field settings? table
---@field enabled? boolean
---@field filetypes? table<string, boolean>
---@field no_maps? boolean
---@field next_edit? boolean
---@field next_words? boolean
---@field colours? boolean

local OPTIONS = { 'command', 'settings', 'enabled', 'filetypes', 'no_maps', 'next_edit', 'next_words', 'colours' }

---@param options? llm_ls.Options
function M.setup(options)
  for name, value in pairs(options or {}) do
    if not vim.tbl_contains(OPTIONS, name) then
      vim.notify(('llm-ls: unknown option %s; see :help llm-ls-options.'):format(name), vim.log.levels.WARN)
    elseif type(value) == 'table' and next(value) == nil then
      vim.g['llm_ls_' .. name] = vim.empty_dict()
    else
      vim.g['llm_ls_' .. name] = value
    end
  end
  -- A plugin manager that adds this folder late has not loaded it.
  vim.cmd.runtime('plugin/llm_ls.vim')
end

---@return boolean
function M.is_visible()
  return vim.fn['llm_ls#is_visible']()
end

---@param unit? 'all'|'line'|'word'
---@return boolean accepted
function M.accept(unit)
  return vim.fn['llm_ls#accept'](unit or 'all')
end

---@return string
function M.status()
  return vim.fn['llm_ls#status']()
end

return M
