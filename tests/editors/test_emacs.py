"""Typing with the Emacs package, in Emacs in a terminal."""

import itertools
import json
import os
import re
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from bench.terminal_editor import Terminal
from bench.waiting import PATIENCE_SECONDS, wait_until
from llm_ls.machine.probes import SOURCE
from llm_ls.models.sources import CPU_DEFAULT, PRESETS
from llm_ls.project.document import Document
from tests.editor import FORKED_COMMAND
from tests.editors.conftest import JAPANESE, NAMESAKE, eventually, require

# LLM_LS_TEST_EMACSEN lists further builds to test, as PATH lists folders.
EMACSEN = ["emacs", *filter(None, os.environ.get("LLM_LS_TEST_EMACSEN", "").split(os.pathsep))]
BASICS = """
(setq native-comp-deferred-compilation nil native-comp-jit-compilation nil)
(setq inhibit-startup-screen t make-backup-files nil auto-save-default nil create-lockfiles nil)
(setq resize-mini-windows t)
(setq-default indent-tabs-mode nil)
(menu-bar-mode -1)
(define-derived-mode plain-mode prog-mode "Plain")
(add-to-list 'auto-mode-alist '("\\\\.code\\\\'" . plain-mode))
(setq server-name (expand-file-name "socket"))
(add-hook 'emacs-startup-hook #'server-start)
"""
SET_UP = f"""
(add-to-list 'load-path {json.dumps(str(SOURCE / "editors/emacs"))})
(require 'llm-ls)
(global-llm-ls-mode)
"""
NUMBERS = itertools.count()
GREY = "\x1b[38;5;244m"
# Each round makes a few edits of every kind, some of which no change hook of this buffer sees, and sends them.
RANDOM_EDITS = """
(let ((pieces ["" "\\n" "é😀" "a\\n\\nb" "\\r" "\\f" "x\\n"])
      (twin (make-indirect-buffer (current-buffer) "twin"))
      (texts nil))
  (random "a seed")
  (llm-ls-sync-flush)
  (dotimes (_ 150)
    (dotimes (_ (1+ (random 3)))
      (let* ((start (1+ (random (1+ (buffer-size)))))
             (kind (random 20))
             (inhibit-modification-hooks (= kind 0)))
        (with-current-buffer (if (= kind 1) twin (current-buffer))
          (goto-char start)
          (delete-region start (min (point-max) (+ start (random 3))))
          (insert (aref pieces (random (length pieces)))))))
    (save-restriction
      (narrow-to-region (point) (point))
      (llm-ls-sync-flush))
    (push (buffer-string) texts))
  (kill-buffer twin)
  (vconcat (nreverse texts)))
"""


def lisp(value):
    if isinstance(value, list):
        return f"(list {' '.join(map(lisp, value))})"
    return json.dumps(str(value), ensure_ascii=False)


class Emacs(Terminal):
    """Keys go through the terminal. emacsclient reads the buffer, since a screen cannot tell ghost from text."""

    def __init__(self, program, folder, init):
        super().__init__(folder, width=120)
        self._client = [f"{program}client", "--socket-name", str(folder / "socket"), "--eval"]
        (folder / "init.el").write_text(BASICS + init, encoding="utf-8")
        self.start(["env", f"HOME={folder}", "TERM=screen-256color", program, "-nw", "-Q", "-l", "init.el"])
        wait_until(lambda: not subprocess.run([*self._client, "t"], capture_output=True).returncode)

    def eval(self, form):
        """Through a file, since emacsclient garbles long answers."""
        answer = self.folder / "answer"
        value = f"(json-serialize (vector (with-current-buffer (window-buffer) {form})) :null-object nil)"
        write = f"(let ((coding-system-for-write 'utf-8-unix)) (write-region {value} nil {lisp(answer)} nil 0))"
        subprocess.run([*self._client, write], check=True, timeout=PATIENCE_SECONDS, stdout=subprocess.DEVNULL)
        return json.loads(answer.read_bytes())[0]

    def run(self, *forms):
        self.eval(f"(progn {' '.join(forms)} nil)")

    def open(self, name):
        self.run(f"(find-file {lisp(self.folder / name)})")
        wait_until(lambda: name in self.screen()[-2])

    def command(self, name):
        self.type(f"\x1bx{name}\r")

    def ask(self):
        self.type("\x03\\")

    def shows(self, *rows):
        eventually(lambda: self.screen()[: len(rows)], list(rows))

    def holds(self, text):
        """‸ marks point."""
        marked = '(concat (buffer-substring 1 (point)) "‸" (buffer-substring (point) (point-max)))'
        eventually(lambda: self.eval(marked), text)

    def has_cursor_at(self, row, column):
        eventually(lambda: self._tmux("display", "-p", "#{cursor_y} #{cursor_x}").split(), [str(row), str(column)])

    def says(self, pattern):
        def echoed():
            rows = "\n".join(self.screen())
            return pattern if re.search(f"^llm-ls: {pattern}", rows, re.MULTILINE) else rows

        eventually(echoed, pattern)

    def use_server(self, command):
        self.run(f"(setq llm-ls-command {lisp(command)})", "(llm-ls-restart)")


@pytest.fixture(scope="module", params=EMACSEN)
def running(request, server, tmp_path_factory):
    require("tmux", request.param)
    init = f"{SET_UP}(setq llm-ls-command {lisp(server.command)})"
    with closing(Emacs(request.param, tmp_path_factory.mktemp("emacs"), init)) as editor:
        process = psutil.Process(editor.eval("(emacs-pid)"))
        yield editor
    # Nothing of ours may keep Emacs alive once its terminal has gone.
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: process.status() == psutil.STATUS_ZOMBIE)


@pytest.fixture
def emacs(running):
    # A new name each time, since the server remembers its answers by path.
    running.open(f"é {next(NUMBERS)}.code")
    yield running
    log = running.eval('(with-current-buffer "*Messages*" (buffer-string))')
    assert not re.search(r"Error|llm-ls: \(", log)


def test_typing_along_and_accepting_in_one_undo_step(emacs, server):
    emacs.type("x =")
    emacs.shows("x = sum(xs)")
    assert f"{GREY} sum(xs)" in emacs.screen(colours=True)[0]
    emacs.has_cursor_at(0, 3)
    requests = server.requests()
    emacs.type(" s")
    emacs.holds("x = s‸")
    emacs.shows("x = sum(xs)")
    assert server.requests() == requests
    emacs.press("Tab")
    emacs.holds("x = sum(xs)‸")
    emacs.press("C-_")
    emacs.holds("x = s‸")
    emacs.shows("x = s")


@pytest.mark.parametrize(("key", "row"), [("q", "x =q"), ("Left", "x ="), ("BSpace", "x")])
def test_another_key_removes_it(emacs, key, row):
    emacs.type("x =")
    emacs.shows("x = sum(xs)")
    emacs.press(key)
    emacs.shows(row)


def test_a_dismissed_suggestion_stays_away_and_tab_is_free(emacs):
    emacs.run("(setq-local tab-always-indent nil indent-line-function #'insert-tab)")
    emacs.type("x =")
    emacs.shows("x = sum(xs)")
    emacs.press("C-g")
    emacs.shows("x =")
    emacs.press("BSpace", "=")
    wait_until(lambda: emacs.eval("(not llm-ls--pending)"))
    emacs.command("llm-ls-why")
    emacs.says("You dismissed")
    emacs.press("Tab")
    emacs.holds("x =     ‸")


def test_a_closer_stays_single_word_by_word_after_wide_characters(emacs):
    emacs.run("(electric-pair-local-mode)")
    emacs.type("猫😀 f(")
    emacs.ask()
    for text in ("a‸)", "a,‸)", "a, b‸)", "a, b):‸"):
        emacs.shows("猫😀 f(a, b):")
        emacs.press("C-Right")
        emacs.holds(f"猫😀 f({text}")
    emacs.type(" @")
    emacs.shows(f"猫😀 f(a, b): @{JAPANESE}")


def test_a_block_is_balanced_after_each_line(emacs):
    block = ['it("Valid", () => {', "  run([1]);", "  stop();", "});"]
    emacs.run(r'(insert "it(\"V\")\nbelow")', "(goto-char 6)")
    emacs.ask()
    for size in (1, 2):
        emacs.shows(*block, "below")
        emacs.press("C-Down")
        emacs.holds("\n".join(block[:size]) + "‸\n});\nbelow")
        emacs.has_cursor_at(size - 1, len(block[size - 1]))
    emacs.press("Tab")
    emacs.holds("\n".join(block) + "‸\nbelow")


def test_a_block_on_the_last_row_scrolls_into_view_and_typing_goes_on_inside_it(emacs):
    emacs.run("(insert (make-string 11 ?\\n))")
    emacs.type("  if ?")
    emacs.shows(*[""] * 9, "  if ? != nil {", "", "  }")
    emacs.press("Tab")
    emacs.holds("\n" * 11 + "  if ? != nil {\n    ‸\n  }")


def test_accepting_may_change_the_indent(emacs):
    emacs.run('(insert "if a:\\n    b()\\n    e")')
    emacs.type("l")
    emacs.shows("if a:", "    b()", "    else:")
    emacs.press("Tab")
    emacs.holds("if a:\n    b()\nelse:‸")


def test_the_servers_copy_follows_any_edits(emacs, server):
    emacs.type("x =")
    emacs.shows("x = sum(xs)")
    uri = emacs.eval("(llm-ls-sync--uri)")
    texts = [text.replace("\r", " ") for text in emacs.eval(RANDOM_EDITS)]

    def copies():
        found = []
        for message in server.sent("textDocument/didOpen", "textDocument/didChange"):
            params = message["params"]
            if params["textDocument"]["uri"] != uri:
                continue
            change = params.get("contentChanges", [params["textDocument"]])[0]
            if "range" not in change:
                document = Document(change["text"])
            else:
                document.replace(*(document.point(**change["range"][end]) for end in ("start", "end")), change["text"])
            found.append((document.after(document.point(0, 0), 10_000), "range" in change))
        return found

    eventually(lambda: copies()[-1][0], texts[-1])
    sent = copies()
    assert set(texts) <= {text for text, _ in sent}
    assert sum(is_incremental for _, is_incremental in sent) > len(sent) / 2


def test_private_text_is_neither_sent_nor_logged(emacs, server):
    emacs.type("\x1b:'prompted=\r")
    eventually(lambda: emacs.screen()[-1], "prompted=")
    for name in ("notes.txt", "a.code.age", "off.code"):
        emacs.open(name)
        if name == "a.code.age":
            emacs.run("(plain-mode)", "(llm-ls-mode)")
        elif name == "off.code":
            emacs.command("llm-ls-mode")
            wait_until(lambda: emacs.eval("(not llm-ls-mode)"))
            emacs.run("(kill-buffer)")
            emacs.open(name)
        emacs.type("private =")
        emacs.holds("private =‸")
    emacs.open("on.code")
    emacs.type("public =")
    emacs.shows("public = sum(xs)")
    assert not re.search("private|prompted", str(server.sent("textDocument/didOpen", "textDocument/didChange")))
    assert (emacs.folder / "off.code").as_uri() in server.sent("llm/switches")[-1]["params"]["off"]
    logs = '(seq-filter (lambda (each) (string-match-p "llm-ls" (buffer-name each))) (buffer-list))'
    assert "public" not in emacs.eval(f'(mapconcat (lambda (log) (with-current-buffer log (buffer-string))) {logs} "")')


@pytest.fixture
def with_other_server(emacs, server):
    yield emacs
    emacs.use_server(server.command)


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["no-such-program"], 'Cannot run "no-such-program". Correct llm-ls-command'),
        (["false"], "The server ended. See M-x llm-ls-log"),
        ([sys.executable, "-c", NAMESAKE], "Set llm-ls-command to ours"),
    ],
    ids=["missing", "crashing", "namesake"],
)
def test_a_failure_names_the_next_step_and_typing_goes_on(with_other_server, command, advice):
    emacs = with_other_server
    emacs.use_server(command)
    emacs.says(advice)
    emacs.type("x =")
    emacs.holds("x =‸")
    assert "LLM:failed" in emacs.screen()[-2]


def test_a_download_shows_its_progress_while_typing_goes_on(with_other_server, server, hub):
    emacs = with_other_server
    hub.files = {PRESETS[CPU_DEFAULT]: server.model.read_bytes()}
    hub.stalls_at = 1000
    places = [f"{variable}={os.environ[variable]}" for variable in ("HF_ENDPOINT", "HF_HOME", "XDG_CACHE_HOME")]
    emacs.use_server(["env", *places, *FORKED_COMMAND, "--model", CPU_DEFAULT])
    emacs.type("x")
    emacs.says(r"Downloading .*: \d+%")
    emacs.type(" ")
    emacs.holds("x ‸")
    assert re.search(r"LLM:\d+%", emacs.screen()[-2])
    hub.released.set()
    wait_until(lambda: "LLM:" not in emacs.screen()[-2])
    emacs.type("=")
    emacs.shows("x = sum(xs)")
