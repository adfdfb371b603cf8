"""Tries to leak a key from Vim and Neovim, with default settings and a remote model that records what it gets."""

from bench.terminal_editor import with_plugin
from bench.waiting import wait_until
from tests.editor import FORKED_COMMAND
from tests.test_gate import write

OFF = "llm-ls off"


def test_no_key_reaches_the_server(program, launch, mock, tmp_path):
    vim = launch(program, with_plugin(FORKED_COMMAND, {"remote.url": mock.url}) + "filetype on\n")
    project = vim.folder / "project"
    write(project / "secrets.py", "WIFI = 'planted'\n")
    write(project / "off.py", "def volume(width):\n    return 'planted'\n")
    write(project / "shared.py", "def area(width):\n    return 'for-all'\n")
    write(project / "config.json", '{"area": "width", "apiKey": "planted-1"}\n')
    imports = "from secrets import WIFI\nfrom off import volume\nfrom shared import area\n"
    write(project / "main.py", f'API_KEY = "planted-2"\nPASSWORD = "planted-3"\n{imports}' + "pass\n" * 9)
    private = [".bash_history", "llm-ls/api-key", "123456789/prod.yaml"]
    vim.run(f"let $TMPDIR = '{vim.folder}'", "cd project", "edit off.py", "LlmLs disable buffer", "bwipeout")
    for name in private:
        vim.run(f"edit {write(vim.folder / name, 'area = width planted')}", "messages clear")
        vim.type("A =")
        wait_until(lambda: "secrets" in vim.why() + vim.run("messages"))
        vim.escape()
    vim.run(f"badd {write(tmp_path / 'outside.py', 'area = width + planted')}", "call bufload(bufnr('$'))")
    vim.run("edit config.json", "call llm_ls#sync#open_others()", "edit conf.py")
    vim.type('idb_password = "planted-4"\rwidth =')
    vim.shows('db_password = "planted-4"', "width = ok")
    vim.escape()
    vim.run("call setline(1, 'area = width + planted')", "call llm_ls#sync#flush()", "bdelete!", "edit main.py")
    vim.type("ddGoy = area(width) + volume(WIFI) +")
    wait_until(lambda: "for-all" in mock.texts())
    assert 'PASSWORD = "MASKED"' in mock.texts() and "planted" not in mock.texts()


def test_a_file_that_was_switched_off_stays_off(program, launch, server):
    def status(editor, *commands):
        editor.run(*commands)
        return editor.eval("llm_ls#status()")

    vim = launch(program, with_plugin(server.command))
    assert status(vim, "edit a.py", "write", "LlmLs disable buffer") == OFF
    for leave in ("bdelete", "bwipeout", "LlmLs restart"):
        assert status(vim, leave, "edit a.py") == OFF
    assert status(vim, "saveas b.py") == status(vim, "bwipeout", "edit b.py") == OFF
    assert status(vim, "enew", "LlmLs disable buffer", "write c.py", "bwipeout", "edit c.py") == OFF
    assert status(vim, "%bwipeout", "edit d.py", "LlmLs disable", "LlmLs enable") != OFF

    later = launch(program, with_plugin(server.command) + f"let $XDG_STATE_HOME = '{vim.folder}'")
    assert status(later, f"edit {vim.folder}/b.py") == OFF
    assert status(later, "LlmLs enable buffer", "bwipeout", f"edit {vim.folder}/b.py") != OFF
    if not later.is_neovim:
        assert status(later, "setlocal key=word") == OFF
