local M = {}

local START_TIMEOUT_MS = 15000

function M.check()
  vim.health.start('llm-ls')
  vim.health.info('Command: ' .. table.concat(vim.fn['llm_ls#server#command'](), ' '))
  vim.fn['llm_ls#server#load_model']()
  local get_status = vim.fn['llm_ls#server#status']
  vim.wait(START_TIMEOUT_MS, function()
    return not vim.tbl_contains({ 'idle', 'loading' }, get_status().state)
  end, 50)
  local status = get_status()
  if status.state == 'failed' then
    vim.health.error(status.message)
    return
  elseif status.state == 'ready' then
    vim.health.ok(('%s is ready on %s'):format(status.model, status.device))
  else
    vim.health.info('The model is still ' .. status.state)
  end
  for warning in (status.message or ''):gmatch('[^\n]+') do
    vim.health.warn(warning)
  end
end

return M
