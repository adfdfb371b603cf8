"""The relay in Neovim, with real language servers."""

import json
import shutil
from contextlib import closing, contextmanager

import psutil
import pytest

from bench.terminal_editor import is_neovim, with_plugin
from bench.waiting import wait_until
from tests.editors.conftest import VIMS, Vim, eventually, require

FILES = {
    "go.mod": "module shapes\n\ngo 1.21\n",
    "area.go": "package shapes\n\nfunc Area(width, height int) int {\n\treturn 0\n}\n",
    "use.go": 'package shapes\n\nvar name, one = "😀😀😀😀😀", Area(1, 2)\nvar é, two = "😀", strings.ToUpper("")\n',
    "box.py": "class Box:\n    width = 1\n\n    def grow(self):\n        return Box()\n",
    "use.py": "from box import Box\n\nprint('😀😀😀😀😀', Box().grow(), missing)\n",
}
SERVERS = {"use.go": ["gopls"], "use.py": ["pyright-langserver", "--stdio"]}
ASK = """
local params = vim.json.decode(_A)
vim.g.answer = ''
coroutine.wrap(function() vim.g.answer = vim.json.encode(require('llm_ls.relay').answer(params)) end)()
"""


@pytest.fixture(scope="module", params=[*filter(is_neovim, VIMS)])
def vim(request, server, tmp_path_factory):
    require("tmux", request.param, "gopls", "go", "pyright-langserver")
    vimrc = f"{with_plugin(server.command)}filetype on\nset completeopt=menuone,noselect"
    with closing(Vim(request.param, tmp_path_factory.mktemp("vim"), vimrc)) as vim:
        for name, text in FILES.items():
            (vim.folder / name).write_text(text, encoding="utf-8")
        for name, (program, *flags) in SERVERS.items():
            command = [shutil.which(program), *flags]
            start = {"name": name, "cmd": command, "cmd_env": {"GOPROXY": "off"}, "root_dir": str(vim.folder)}
            vim.run(f"edit {name}", f"lua vim.lsp.start(vim.json.decode([[{json.dumps(start)}]]))")
        eventually(lambda: vim.eval("len(luaeval('vim.tbl_keys(vim.lsp.get_clients())'))"), len(SERVERS))
        yield vim


def start_asking(vim, kind, name, line=0, word=""):
    head = FILES[name].splitlines()[line].partition(word)[0] if word else ""
    position = {"line": line, "utf8": len(head.encode()), "utf16": len(head.encode("utf-16-le")) // 2}
    params = {"kind": kind, "textDocument": {"uri": (vim.folder / name).as_uri()}, "position": position}
    vim.eval(f"luaeval({json.dumps(f'(function() {ASK} end)()')}, {json.dumps(json.dumps(params))})")


def ask(vim, *question):
    start_asking(vim, *question)
    return json.loads(wait_until(lambda: vim.eval("g:answer")))


def answer(vim, *question, holding=""):
    """A server that has just started has not read everything, and on a busy machine it is sometimes late."""

    def reply_if_whole():
        reply = ask(vim, *question)
        return holding in json.dumps(reply) and reply

    return wait_until(reply_if_whole)


def places(reply):
    items = reply["items"]
    found = ((item.get("targetUri") or item["uri"], item.get("range") or item["targetRange"]) for item in items)
    return {(uri.rpartition("/")[2], span["start"]["line"]) for uri, span in found}


def process_of(vim, program):
    children = psutil.Process(vim.eval("getpid()")).children()
    return next(child for child in children if program in " ".join(child.cmdline()))


@contextmanager
def held(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def test_definitions_and_references_also_from_a_file_that_is_not_open(vim):
    for name, word, definition in [("use.py", "grow", ("box.py", 3)), ("use.go", "Area", ("area.go", 2))]:
        assert places(answer(vim, "definitions", name, 2, word, holding=definition[0])) == {definition}
        assert places(answer(vim, "references", *definition, word, holding=name)) == {definition, (name, 2)}
    assert vim.eval("bufexists('box.py') || bufexists('area.go')") == 0
    assert ask(vim, "definitions", "go.mod") is None


def test_members(vim):
    reply = answer(vim, "members", "use.py", 2, "grow", holding="label")
    assert {"width", "grow"} <= {item["label"] for item in reply["items"]}


def test_diagnostics_count_in_the_encoding_that_the_reply_names(vim):
    vim.run("buffer use.py", "call append('$', '')")  # Neovim may not pull them until a change
    reply = answer(vim, "diagnostics", "use.py", holding="missing")
    (span,) = (item["range"] for item in reply["items"] if "missing" in item["message"])
    line = FILES["use.py"].splitlines()[2].encode(reply["encoding"])
    assert line[span["start"]["character"] : span["end"]["character"]] == b"missing"


def test_fixes(vim):
    reply = answer(vim, "fixes", "use.go", 3, "strings", holding="title")
    assert "import" in json.dumps([item["edit"] for item in reply["items"]])
    assert answer(vim, "fixes", "use.py", 0, "box")["items"] == []


def test_a_definition_reaches_the_prompt(vim):
    vim.run("buffer use.go")
    vim.type("Go")

    def last_prompt():
        vim.run("call llm_ls#server#request('llm/lastPrompt', {}, {reply -> extend(g:, reply.result)})")
        return vim.eval("get(g:, 'text', '')")

    wait_until(lambda: "on CPU" in vim.eval("llm_ls#status()"))
    vim.type("1")
    wait_until(lambda: "func Area(width, height int)" in last_prompt())
    vim.escape()


def test_tab_accepts_under_the_menu_that_the_language_server_opens(vim):
    if not vim.eval("has('nvim-0.11')"):
        pytest.skip("Neovim's own completion came with 0.11")
    client = "vim.lsp.get_clients({name = 'use.py'})[1].id"
    vim.run("buffer use.py", "inoremap <buffer> ( ()<C-G>U<Left>")
    vim.run(f"lua vim.lsp.completion.enable(true, {client}, 0, {{autotrigger = true}})")
    vim.type("Goprint(Box.")
    wait_until(lambda: vim.eval("pumvisible() && llm_ls#is_visible()"))
    vim.press("Tab")
    eventually(lambda: vim.lines()[-1], "print(Box.path_of_it())")
    vim.escape()
    vim.run(f"lua vim.lsp.completion.enable(false, {client}, 0)", "$delete")


def definition_requests(vim):
    requests = vim.eval("""luaeval('vim.tbl_values(vim.lsp.get_clients({name = "use.py"})[1].requests)')""")
    return [each for each in requests if each["method"] == "textDocument/definition"]


def rename_a_method(vim, old, new):
    vim.run("edit box.py", "call cursor(1, 1)", f"call search('{old}')")
    vim.type(f"cw{new}\x1b")
    vim.hints("Tab: go to use.py:3")
    vim.type("\t\t")
    wait_until(lambda: f"Box().{new}()" in vim.lines()[2])


def test_a_slow_and_then_a_dead_server_hold_nothing_up(vim):
    vim.run("lua vim.notify = function() end")  # Neovim's own report of the death asks for Enter
    pyright = process_of(vim, "pyright-langserver")
    with held(pyright):
        start_asking(vim, "definitions", "use.py", 2, "grow")
        rename_a_method(vim, "grow", "widen")
        assert wait_until(lambda: vim.eval("g:answer")) == "null"
        wait_until(lambda: not any(each["type"] == "pending" for each in definition_requests(vim)))
        start_asking(vim, "definitions", "use.py", 2, "grow")
        pyright.kill()
    assert wait_until(lambda: vim.eval("g:answer")) == "null"
    rename_a_method(vim, "widen", "stretch")
    assert vim.eval("v:errmsg") == ""
