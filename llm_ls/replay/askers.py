"""How an editor asks for a suggestion when the typist does not wait. None means that no reply came in time."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from llm_ls.replay.editor import Completer, Editor, added_by


class Superseding:
    """A language server: every key sends a request, and only the newest one's reply is used."""

    def __init__(self, editor: Editor) -> None:
        self.completer = editor

    def suggest_by(self, deadline: float, text: str, cursor: int) -> str | None:
        reply = self.completer.start_request(text, cursor)[1]
        is_done = wait([reply], max(0, deadline - time.monotonic())).done
        return added_by(reply.result()["items"], text, cursor) if is_done else None


class OneAtATime:
    """llama.vim's way: a request runs to its end, and its reply still serves if the typing has followed it."""

    def __init__(self, completer: Completer) -> None:
        self.completer, self._pool = completer, ThreadPoolExecutor(1)
        self._running: tuple[Future[str], str, int] | None = None

    def suggest_by(self, deadline: float, text: str, cursor: int) -> str | None:
        while True:
            self._running = self._running or (self._pool.submit(self.completer.suggest, text, cursor), text, cursor)
            reply, old, at = self._running
            if not wait([reply], max(0, deadline - time.monotonic())).done:
                return None
            self._running, typed = None, text[at:cursor]
            if at <= cursor and old[:at] + typed + old[at:] == text and reply.result().startswith(typed):
                return reply.result()[len(typed) :]


def asker_for(completer: Completer) -> Superseding | OneAtATime:
    return Superseding(completer) if isinstance(completer, Editor) else OneAtATime(completer)
