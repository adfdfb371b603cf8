-- llm-ls through Neovim 0.12's own inline completion, without our plugin. Copy this into init.lua.
vim.lsp.config('llm_ls', { cmd = { 'llm-ls' } })
vim.lsp.enable('llm_ls')
vim.lsp.inline_completion.enable()

-- Neovim keeps a suggestion while you type, so check it against what was typed since.
local function without_typed(item)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local start_row, start_column, _, end_column = item.range:to_extmark()
  local typed = vim.api.nvim_get_current_line():sub(start_column + 1, column)
  if start_row ~= row - 1 or column < start_column or not vim.startswith(item.insert_text, typed) then
    return nil
  elseif end_column == start_column then
    item.insert_text, item.range = item.insert_text:sub(#typed + 1), nil
  elseif typed ~= '' then
    return nil
  end
  return item
end

vim.keymap.set('i', '<Tab>', function()
  return vim.lsp.inline_completion.get({ on_accept = without_typed }) and '' or '<Tab>'
end, { expr = true })
