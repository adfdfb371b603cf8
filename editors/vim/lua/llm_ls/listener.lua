-- Neovim's counterpart of Vim's listener_add().
local M = {}

local attached = {} ---@type table<integer, true?>

---@param buffer integer
function M.add(buffer)
  attached[buffer] = attached[buffer]
    or vim.api.nvim_buf_attach(buffer, false, {
      on_lines = function(_, _, _, first, old_end, new_end)
        vim.fn['llm_ls#sync#on_lines'](buffer, first, old_end, new_end - old_end)
      end,
      on_detach = function()
        attached[buffer] = nil
      end,
    })
end

return M
