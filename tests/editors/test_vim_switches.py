"""Where the plugin stays out, and what it tells the user, in Vim and Neovim."""

import itertools

import pytest

from bench.waiting import wait_until
from tests.editors.conftest import eventually


@pytest.mark.parametrize(
    ("commands", "keys", "reason"),
    [
        ([], "R", "Replace mode"),
        (["set paste"], "i", "Paste mode"),
        (["call setline(1, ['', ''])", "setlocal virtualedit=block"], "\x16jI", "several cursors"),
        (["setlocal buftype=nofile"], "i", "special buffer"),
        (["setlocal binary"], "i", "special buffer"),
        (["setlocal filetype=markdown"], "i", "file type"),
        (["setlocal filetype=text"], "i", "file type"),
        (["setlocal filetype=gitcommit"], "i", "file type"),
        (["setlocal filetype=yaml.ansible", "let g:llm_ls_filetypes = {'yaml': 0}"], "i", "file type"),
        (["LlmLs disable"], "i", "are off."),
        (["LlmLs toggle buffer"], "i", "this buffer"),
        (["LlmLs disable filetype"], "i", "file type"),
    ],
)
def test_where_it_stays_out_it_says_why(vim, server, commands, keys, reason):
    vim.run(*commands)
    requests = server.requests()
    vim.type(f"{keys}x =")
    vim.shows("x =")
    eventually(lambda: reason in vim.why(), True)
    assert server.requests() == requests


def test_the_latest_switch_wins_in_any_order(vim):
    vim.run("setlocal filetype=c")
    switches = [f"LlmLs {name} {scope}" for name in ("enable", "disable") for scope in ("", "filetype", "buffer")]
    for order in itertools.product(switches, repeat=3):
        said = vim.run("unlet! g:llm_ls_enabled g:llm_ls_filetypes b:llm_ls_enabled", *order).strip().split("\n")[-1]
        is_on = "enable" in order[-1]
        assert (vim.eval("llm_ls#status()") != "llm-ls off", "are on" in said) == (is_on, is_on), order


def test_switching_on_everywhere_leaves_the_vimrcs_choices_and_says_so(vim):
    vim.run("setlocal filetype=yaml.ansible", "let g:llm_ls_filetypes = {'yaml': 0}", "LlmLs disable")
    assert "but not here: see g:llm_ls_filetypes" in vim.run("LlmLs enable")
    assert vim.eval("llm_ls#status()") == "llm-ls off"


def test_ghost_text_goes_when_an_option_switches_it_off(vim, server):
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.run("let g:llm_ls_enabled = 0")
    vim.type(" ")
    vim.shows("x =")
    wait_until(lambda: server.sent("llm/switches")[-1]["params"]["allOff"])


@pytest.mark.parametrize(("command", "answer"), [("", "nothing to add"), ("LlmLs disable", "are off")])
def test_why_can_be_read_from_insert_mode(vim, command, answer):
    vim.run(command)
    vim.type("izzz")
    vim.holds("zzz")
    wait_until(lambda: not vim.eval("llm_ls#suggestion#is_awaited()"))
    vim.type("\x0f:LlmLs why\r")
    wait_until(lambda: vim.eval("mode(1)") == "i" and answer in vim.screen()[-1])
    vim.type("z")
    eventually(lambda: "INSERT" in vim.screen()[-1], True)


def test_the_last_prompt_shows_in_a_window_of_its_own(vim):
    vim.type("imine =")
    vim.shows("mine = sum(xs)")
    vim.escape()
    vim.run("LlmLs prompt")
    wait_until(lambda: "<|fim_middle|>mine =" in vim.lines()[-1])
    assert vim.eval("[&buftype, &swapfile]") == ["nofile", 0]
    vim.run("close")


def test_the_server_hears_of_cd(vim, server):
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.run("call mkdir('inner', 'p')", "cd inner", "cd ..")

    def added():
        return [
            each["params"]["event"]["added"][0]["uri"] for each in server.sent("workspace/didChangeWorkspaceFolders")
        ]

    eventually(lambda: added()[-2:], [(vim.folder / "inner").as_uri(), vim.folder.as_uri()])


def test_deleting_asks_for_nothing(vim, server):
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.type(" sum")
    vim.holds("x = sum")
    requests = server.requests()
    vim.press("BSpace")
    vim.shows("x = su")
    eventually(lambda: "deleted" in vim.why(), True)
    assert server.requests() == requests


def test_prose_can_be_asked_by_hand_or_switched_on(vim):
    vim.run("setlocal filetype=markdown")
    assert vim.eval("llm_ls#status()").startswith("llm-ls next words: ")
    vim.type("ix =")
    vim.ask()
    vim.shows("x = sum(xs)")
    vim.escape()
    vim.run("LlmLs enable filetype")
    vim.type("oy =")
    vim.shows("x =", "y = sum(xs)")
    assert vim.eval("llm_ls#status()") == "llm-ls m.gguf on CPU"


def test_why_gives_the_servers_reason(vim):
    vim.type("izzz")
    vim.holds("zzz")
    eventually(lambda: "nothing to add" in vim.why() + vim.run("messages"), True)


def test_a_snooze_silences_suggestions_until_it_is_ended(vim):
    assert "minutes" in vim.run("LlmLs snooze soon")
    vim.type(":LlmLs snooze 2.5\r")
    wait_until(lambda: "snooze" in vim.screen()[-1] and "LlmLs snooze 2" not in vim.screen()[-1])
    try:
        vim.type("ix =")
        wait_until(lambda: vim.lines() == ["x ="] and not vim.eval("llm_ls#suggestion#is_awaited()"))
        vim.shows("x =")
    finally:
        vim.run("LlmLs snooze 0")
    vim.type(" ")
    vim.shows("x = sum(xs)")
