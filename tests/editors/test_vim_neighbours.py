"""Beside a stand-in for Neovim's completion plugins. `beside_real_plugins.py` tries the real ones."""

import pytest

from bench.terminal_editor import with_plugin
from tests.editors.conftest import require

STAND_IN = """lua << END
package.loaded['blink.cmp'] = {
  is_menu_visible = function() return true end,
  is_ghost_text_visible = function() return vim.g.their_ghost end,
}
vim.keymap.set('i', '<Tab>', 'THEIRS', { desc = 'blink.cmp: Snippet Forward' })
vim.keymap.set('i', '<C-E>', '<Cmd>let g:their_ghost = v:false<CR>')
END
"""


@pytest.fixture(autouse=True)
def needs_neovim():
    require("tmux", "nvim")


def test_ghost_text_waits_for_a_menus_own_and_then_takes_a_tab_that_is_only_for_snippets(launch, server):
    vim = launch("nvim", STAND_IN + with_plugin(server.command))
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.run("let g:their_ghost = v:true")
    vim.type(" ")
    vim.shows("x =")
    assert not vim.eval("llm_ls#is_visible()")
    vim.press("C-e")
    vim.shows("x = sum(xs)")
    vim.press("Tab")
    vim.holds("x = sum(xs)")
