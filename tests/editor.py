"""A test's editor, talking to a real server process. Texts mark the cursor with ‸."""

import sys
from contextlib import contextmanager

import psutil

from bench.waiting import POLL_SECONDS, wait_until
from llm_ls.replay.editor import ROOT_URI, Editor, offset_of
from llm_ls.replay.lsp_client import LspClient
from tests.forking import AS_A_FORK
from tests.forking.client import popen

COMMAND = [sys.executable, "-P", "-m", "llm_ls", "--keep-alive", "0"]
FORKED_COMMAND = [*AS_A_FORK, *COMMAND]
INLINE = "textDocument/inlineCompletion"


def unmark(marked):
    return marked.replace("‸", ""), marked.index("‸")


class ForkingClient(LspClient):
    start_process = staticmethod(popen)


class Session(Editor):
    def __init__(self, settings=None, flags=(), capabilities=None, root=ROOT_URI, **popen_options):
        super().__init__(ForkingClient([*COMMAND, *flags], **popen_options), settings, capabilities, root)
        self.open("a.py", "")

    def accept(self, marked, invoked=False):
        """The whole document as it would be after accepting the first suggestion."""
        text, cursor = unmark(marked)
        for item in self.items(text, cursor, invoked)[:1]:
            start, end = (offset_of(text, item["range"][side]) for side in ("start", "end"))
            text = text[:start] + item["insertText"] + text[end:]
        return text

    def ghost(self, marked, invoked=False):
        return self.suggest(*unmark(marked), invoked)

    def start_inline(self, marked, invoked=False):
        return self.start_request(*unmark(marked), invoked)

    def items_at(self, line, character, invoked=True):
        place = {"textDocument": {"uri": self.uri}, "position": {"line": line, "character": character}}
        return self.client.request(INLINE, {**place, "context": {"triggerKind": 1 if invoked else 2}})["items"]

    def infill(self, prefix="", suffix="", **options):
        return self.client.request("llm/infill", {"prefix": prefix, "suffix": suffix, **options})

    def go_on(self, prompt=None, **options):
        return self.client.request("llm/continue", {"prompt": prompt, "temperature": 0, **options})

    def configure(self, **settings):
        self.client.notify("workspace/didChangeConfiguration", {"settings": {"llm-ls": settings}})

    def status(self):
        return self.client.request("llm/status")

    def last(self):
        return self.status()["last"]

    def wait_until_idle(self, seconds=0.3):
        """Until neither process has used CPU for so long. Counted in looks, since the whole machine may stall."""
        processes, used = [psutil.Process(pid) for pid in (self.pid, self.wait_for_state("ready")["hostPid"])], []

        def is_idle():
            used.append([process.cpu_times()[:2] for process in processes])
            return used.count(used[-1]) > seconds / POLL_SECONDS

        wait_until(is_idle, growth=1)

    @contextmanager
    def model_held(self):
        """The server handles all that is sent meanwhile before the model answers any of it."""
        (host := psutil.Process(self.wait_for_state("ready")["hostPid"])).suspend()
        try:
            yield
            self.status()
        finally:
            host.resume()

    def wait_for_state(self, state):
        def latest_if_reached():
            return next(
                (status for status in self.client.received("llm/status")[-1:] if status["state"] == state), None
            )

        self.client.notify("llm/cursor", {})  # loads the model, and names no place to work on
        self.status()  # earlier notifications have now been handled
        return self.client.wait_for(latest_if_reached)

    def shown_messages(self):
        self.status()
        return [params["message"] for params in self.client.received("window/showMessage")]

    def pieces(self, token):
        return [params["value"]["text"] for params in self.client.received("$/progress") if params["token"] == token]
