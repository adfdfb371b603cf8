"""Beside the real blink.cmp (version 1), nvim-cmp and sidekick.nvim. CI has none of them, so this runs only by name:

LLM_LS_TEST_PLUGINS=FOLDER_OF_CLONES python3 scripts/run.py test tests/editors/beside_real_plugins.py
"""

import os
from pathlib import Path

import pytest

from bench.terminal_editor import with_plugin
from bench.waiting import wait_until
from tests.editors.conftest import eventually, require
from tests.editors.test_vim_setup import lua

BLINK = """lua << END
require('blink.cmp').setup({
  fuzzy = { implementation = 'lua' },
  sources = { default = { 'buffer' } },
  keymap = { preset = vim.g.super_tab and 'super-tab' or 'default' },
  completion = { ghost_text = { enabled = vim.g.their_ghost } },
})
END
"""
CMP = """lua << END
local cmp = require('cmp')
cmp.register_source('words', { complete = function(_, _, answer) answer({ { label = 'fortune' } }) end })
cmp.setup({
  sources = { { name = 'words' } },
  experimental = { ghost_text = vim.g.their_ghost },
  mapping = cmp.mapping.preset.insert(vim.g.super_tab and { ['<Tab>'] = cmp.mapping.select_next_item() } or {}),
})
END
"""
SETUPS = {"blink.cmp": BLINK, "nvim-cmp": CMP}


@pytest.fixture(autouse=True)
def needs_neovim():
    require("tmux", "nvim")


def loading(plugin):
    return f"set runtimepath+={Path(os.environ['LLM_LS_TEST_PLUGINS'], plugin)}\n"


def with_menu_open(launch, server, plugin, super_tab=False, their_ghost=False):
    choices = f"lua vim.g.super_tab, vim.g.their_ghost = {lua(super_tab)}, {lua(their_ghost)}\n"
    vim = launch("nvim", loading(plugin) + choices + SETUPS[plugin] + with_plugin(server.command))
    vim.run("edit a.py", "call setline(1, '# fortune')")
    vim.type("ox =")
    vim.shows("# fortune", "x = sum(xs)")
    vim.type("\t\rf")
    wait_until(lambda: "fortune" in vim.screen()[3])
    return vim


@pytest.mark.parametrize(("super_tab", "line"), [(False, "f_it()"), (True, "fortune")])
@pytest.mark.parametrize("plugin", SETUPS)
def test_tab_accepts_unless_the_menu_uses_it(launch, server, plugin, super_tab, line):
    vim = with_menu_open(launch, server, plugin, super_tab=super_tab)
    eventually(lambda: vim.screen()[2], "f_it()")
    vim.press("Tab")
    vim.holds("# fortune", "x = sum(xs)", line)


@pytest.mark.parametrize("plugin", SETUPS)
def test_one_ghost_text_shows_at_a_time(launch, server, plugin):
    vim = with_menu_open(launch, server, plugin, their_ghost=True)
    wait_until(lambda: not vim.eval("llm_ls#suggestion#is_awaited()"))
    eventually(lambda: vim.screen()[2], "fortune")
    vim.press("C-e")
    eventually(lambda: vim.screen()[2], "f_it()")


def test_sidekick_takes_next_edits_from_a_client_named_for_copilot(launch, server):
    recipe = f"""lua << END
vim.lsp.config('llm_ls_as_copilot', {{ cmd = {lua(server.command)} }})
vim.lsp.enable('llm_ls_as_copilot')
require('sidekick').setup({{}})
vim.keymap.set('n', '<Tab>', function()
  return require('sidekick').nes_jump_or_apply() and '' or '<Tab>'
end, {{ expr = true }})
END
"""
    vim = launch("nvim", loading("sidekick.nvim") + recipe)
    (vim.folder / "a.py").write_text("def f(size):\n    a = size + 1\n    return size\n")
    vim.run("edit a.py")
    wait_until(lambda: vim.eval("luaeval('#vim.lsp.get_clients({ bufnr = 0 })')"))
    vim.type("fscwedge")
    vim.escape()

    def after_tab():
        if vim.eval("luaeval('require(\"sidekick.nes\").have()')"):
            vim.press("Tab")
        return vim.lines()

    eventually(after_tab, ["def f(edge):", "    a = edge + 1", "    return edge"])
    assert vim.eval("v:errmsg") == ""
