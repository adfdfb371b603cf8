import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from bench.terminal_editor import TerminalEditor, with_plugin
from bench.waiting import PATIENCE_SECONDS, wait_until
from tests.editor import FORKED_COMMAND
from tests.ggufs import CHAT_TEMPLATE, write_scripted

# LLM_LS_TEST_VIMS lists further builds to test, as PATH lists folders.
VIMS = ["vim", "nvim", *filter(None, os.environ.get("LLM_LS_TEST_VIMS", "").split(os.pathsep))]
# Answers `initialize` as Hugging Face's llm-ls does: with our name, and no inline completion.
NAMESAKE = """
import json, sys
size = int(sys.stdin.buffer.readline().split(b":")[1])
while sys.stdin.buffer.readline().strip(): pass
result = {"serverInfo": {"name": "llm-ls", "version": "0.5.3"}, "capabilities": {"textDocumentSync": 2}}
body = json.dumps({"jsonrpc": "2.0", "id": json.loads(sys.stdin.buffer.read(size))["id"], "result": result})
print(f"Content-Length: {len(body)}\\r\\n\\r\\n{body}", end="", flush=True)
sys.stdin.buffer.read()
"""
INSTALL_SECONDS = 3 * PATIENCE_SECONDS
JAPANESE = "猫はとてもかわいい動物です"
LONG = "".join(f"word{number:02} " for number in range(18)) + "end"


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")


def eventually(read, expected, timeout=PATIENCE_SECONDS):
    try:
        wait_until(lambda: read() == expected, timeout)
    except TimeoutError:
        assert read() == expected


class Vim(TerminalEditor):
    def shows(self, *rows):
        eventually(lambda: self.screen()[: len(rows)], list(rows))

    def holds(self, *lines):
        eventually(self.lines, list(lines))

    def open_empty(self, name):
        """Waits for the screen too, or what an earlier test left there could be taken for this test's."""
        self.run(f"edit {name}", "redraw")
        self.shows("", "~")

    def escape(self):
        self.press("Escape")
        wait_until(lambda: self.eval("mode(1)") == "n")

    def ask(self):
        self.press("C-g", "C-g")

    def whole_hint(self):
        return next((row[row.index("Tab: ") :] for row in self.screen() if "Tab: " in row), "")

    def hint(self):
        """Without the count, which comes later."""
        return self.whole_hint().partition(" (")[0] or None

    def hints(self, expected):
        eventually(self.whole_hint if expected and " (" in expected else self.hint, expected)

    def why(self):
        return self.run("LlmLs why").strip()


class Server:
    """The real server on a scripted model, behind a `tee` that records what the editor sends."""

    def __init__(self, folder):
        self.model, self._record = folder / "m.gguf", folder / "sent"
        write_scripted(
            self.model,
            ["=", " sum", "(xs)"],
            ["(", "a, b", "):"],
            ["$", "a()", "\n    if b:", "\n\n    \tc()"],
            ["{", "\n  go();", "\n}"],
            ["@", JAPANESE],
            ["%", LONG, f"\n{LONG}"],
            ["^", *(f"row{number}\n" for number in range(30))],
            [".", "path_of", "_it()"],
            ["f", "_it()"],
            ["~", (" once", 0.9), (" upon", 0.3), "\né", ("[x](command:y)", 0.1)],
            ["\t", "+other"],
            ["&", "-", "+", "-"],
            ["Q", "uiet"],
            ["?", " != nil {"],
            ["W", "idth(rows)) + g(2)"],
            ["V", 'alid", () => {\n  run([1]);\n  stop();\n});'],
            ["l", "se:"],
            ["Z", "ero]"],
            ["R", "\n  <b>x</b>", "\n);"],
            ["Y", ("es:\n", 0.5), "    one()"],
            ["Y", ("ou:\n", 0.4), "    two()"],
            ["!", "<Esc>|\\ 'q' \"é\"\t<CR>"],
            ["p", "\nfresh"],  # a rewrite in PHP, whose answer we begin with "```php"
            chat_template=CHAT_TEMPLATE,
        )
        self._record.mkdir()
        server = shlex.join([*FORKED_COMMAND, "--model", str(self.model), "--threads", "1"])
        # Each start has its own numbered file, since a server's last messages may overlap with the next one's first.
        record = shlex.quote(str(self._record))
        self.command = ["bash", "-c", f"exec {server} < <(tee {record}/$(($(ls {record} | wc -l))).$$)"]

    def sent(self, *methods):
        records = (file.read_bytes() for file in sorted(self._record.iterdir(), key=lambda file: int(file.stem)))
        message = re.compile(rb"\r\n\r\n(\{.*?\})\s*(?=Content-Length|\Z)", re.DOTALL)
        bodies = (body for record in records for body in message.findall(record))
        return [each for each in map(json.loads, bodies) if each.get("method") in methods]

    def requests(self):
        return len(self.sent("textDocument/inlineCompletion"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return Server(tmp_path_factory.mktemp("server"))


@pytest.fixture(scope="module", params=VIMS)
def program(request):
    require("tmux", request.param)
    return request.param


@pytest.fixture
def launch(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda program, vimrc: stack.enter_context(closing(Vim(program, tmp_path_factory.mktemp("v"), vimrc)))


@pytest.fixture(scope="module")
def running(program, server, tmp_path_factory):
    vimrc = with_plugin(server.command)
    with closing(Vim(program, tmp_path_factory.mktemp("vim"), vimrc, width=60)) as editor:
        yield editor


@pytest.fixture
def vim(running):
    running.run("set noruler noshowcmd noautoindent nosmarttab laststatus=0 wrap")
    # A new name each time, since the server remembers its answers by path.
    running.open_empty(f"file{running.eval('bufnr()')}")
    yield running
    running.escape()
    errors = running.eval("v:errmsg")
    running.run(
        "let v:errmsg = ''",
        "bwipeout!",
        "set nopaste",
        "inoremap <Tab> x",
        "iunmap <Tab>",
        "unlet! g:llm_ls_enabled g:llm_ls_filetypes",
    )
    assert errors == ""


def bare_path(folder):
    """A PATH with a Python, and no llm-ls."""
    (folder := folder / "bare").mkdir()
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    others = (each for each in os.environ["PATH"].split(os.pathsep) if not shutil.which("llm-ls", path=each))
    return os.pathsep.join([str(folder), *others])


# For next edits: a file, and what it becomes after three edits by hand and Tab.
BEFORE_TAB = """\
def area(side):
    print("start")
    total = side * side
    print("side", side)
    return total
unit = 2
one = area(1)
print("between")
two = area(len("é😀"))
"""
AFTER_TAB = BEFORE_TAB.replace("side", "edge").replace('"edge"', '"side"').replace("print", "log.info")
AFTER_TAB = AFTER_TAB.replace("(edge):", "(edge, unit):").replace("(1)", "(1, unit)").replace('😀"))', '😀"), unit)')
