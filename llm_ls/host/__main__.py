"""The host process. Given a socket's path and descriptor, it serves any editor. Otherwise it serves only its parent."""

import contextlib
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from llm_ls.core.errors import LlmLsError, SettingError
from llm_ls.core.results import ModelStatus
from llm_ls.core.wire import claim_stdio
from llm_ls.host.lifecycle import ClientConnection, HostLifecycle
from llm_ls.host.openmp import limit_spinning

# Tokenizing recurses deeply, and some systems give a thread as little as 512 KB.
MODEL_THREAD_STACK = 64 * 2**20


def start_thread(work: Callable[..., object], *arguments: object) -> None:
    """Runs the work in a thread. An unexpected error there ends the process, so that clients start a new host."""

    def run() -> None:
        try:
            work(*arguments)
        except Exception as error:  # its message could quote the user's text
            print(*traceback.format_tb(error.__traceback__), type(error).__name__, sep="", file=sys.stderr, flush=True)
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()


def serve_client(lifecycle: HostLifecycle, client: socket.socket) -> None:
    def hang_up() -> None:
        with contextlib.suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    with client:
        lifecycle.serve_client(ClientConnection(client.makefile("rb"), client.makefile("wb"), hang_up))


def accept(lifecycle: HostLifecycle, listener: socket.socket) -> None:
    while True:
        with contextlib.suppress(ConnectionError):
            start_thread(serve_client, lifecycle, listener.accept()[0])


def run_model(lifecycle: HostLifecycle) -> None:
    spec = lifecycle.first_hello.get().spec
    try:
        from llm_ls.host.serve import serve  # this is slow, and other threads answer the clients meanwhile

        serve(lifecycle, spec)
    except SettingError as error:
        lifecycle.exit(ModelStatus("failed", spec.model, error=error.cause, fix=error.fix))
    except LlmLsError as error:
        lifecycle.exit(ModelStatus("failed", spec.model, error=str(error)))


def main() -> None:
    os.environ.setdefault("GGML_NO_BACKTRACE", "1")  # or an abort starts a debugger
    limit_spinning(os.environ)
    lifecycle = HostLifecycle(Path(sys.argv[1]) if sys.argv[1:] else None)
    # The exit runs in another thread, since the signal may come while this one holds the lock.
    signal.signal(signal.SIGTERM, lambda *_: start_thread(lifecycle.exit, ModelStatus(was_stopped=True)))
    if sys.argv[1:]:
        start_thread(accept, lifecycle, socket.socket(fileno=int(sys.argv[2])))
    else:
        start_thread(lifecycle.serve_client, ClientConnection(*claim_stdio(), lambda: os._exit(0)))
    usual = threading.stack_size(MODEL_THREAD_STACK)
    start_thread(run_model, lifecycle)
    threading.stack_size(usual)
    lifecycle.exit_when_unused()


if __name__ == "__main__":
    main()
