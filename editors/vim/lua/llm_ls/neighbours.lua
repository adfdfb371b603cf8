-- Asks completion and snippet plugins whether they need Tab, or the place after the cursor. It loads none of them.
local M = {}

---@param module string
---@param name string
---@return boolean
local function ask(module, name, ...)
  local plugin = package.loaded[module]
  return type(plugin) == 'table' and type(plugin[name]) == 'function' and plugin[name](...) and true or false
end

---@return boolean
function M.is_menu_open()
  return ask('blink.cmp', 'is_menu_visible') or ask('cmp', 'visible')
end

---@return boolean
function M.shows_ghost_text()
  if ask('cmp', 'visible') and package.loaded.cmp.get_config().experimental.ghost_text then
    return true
  end
  return ask('blink.cmp', 'is_ghost_text_visible')
end

---@return boolean
function M.can_jump_in_snippet()
  return ask('vim.snippet', 'active', { direction = 1 }) or ask('luasnip', 'locally_jumpable', 1)
end

return M
