-- A Ctrl-C that comes while Neovim is busy, as in a redraw, skips mappings. Only vim.on_key() sees it.
local M = {}

local namespace = vim.api.nvim_create_namespace('llm_ls_interrupt')

---@param key string
local function on_key(key)
  local mode = vim.api.nvim_get_mode().mode
  -- Elsewhere Ctrl-C only leaves the mode.
  if key == '\3' and (mode:find('^n') and not mode:find('^no') or mode:find('^i')) then
    vim.schedule(function()
      vim.fn['llm_ls#server#on_interrupt'](0)
    end)
  end
end

function M.watch()
  vim.on_key(on_key, namespace)
end

function M.unwatch()
  vim.on_key(nil, namespace)
end

return M
