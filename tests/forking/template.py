"""A process that imports llm-ls once, and forks a server, a host or a command for each client. Only for Linux.

    python -P template.py LISTENING_DESCRIPTOR ROOM

The imports take over a second, and the tests start hundreds of these processes. A fork runs the real `__main__`, with
the client's streams, folder and environment. It overwrites ROOM with its own command line.
"""

import ctypes
import fcntl
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from lsprotocol import types
from pygments.lexers import get_lexer_by_name

import llm_ls
from llm_ls.backends import hosts
from llm_ls.lsp import server

# These import huggingface_hub, which reads the environment as it loads.
LEFT_OUT = {"llm_ls.models.hub", "llm_ls.models.convert"}
# The libraries that llm-ls imports only once it needs them.
LATE_IMPORTS = ("filelock", "pathspec", "tomlkit", "anyio._backends._asyncio", "httpcore2", "h11")
USUAL_METHODS = (
    "initialize",
    "initialized",
    "textDocument/didOpen",
    "textDocument/didChange",
    "textDocument/inlineCompletion",
)
# cattrs meets these only inside a message.
INNER_TYPES = (
    types.InitializeResult,
    types.ServerCapabilities,
    types.TextDocumentSyncOptions,
    types.TextDocumentClientCapabilities,
    types.InlineCompletionList,
    types.InlineCompletionItem,
)
MAX_DESCRIPTORS = 8
ARGUMENTS_FIELD = 45  # of /proc/self/stat, counted from the one after the program's name


def import_everything():
    package = Path(llm_ls.__file__).parent
    for file in sorted(package.rglob("[!_]*.py")):
        name = ".".join(file.relative_to(package.parent).with_suffix("").parts)
        if name not in LEFT_OUT:
            importlib.import_module(name)
    for name in LATE_IMPORTS:
        with suppress(ImportError):  # some belong to our libraries, which may change
            importlib.import_module(name)
    assert "huggingface_hub" not in sys.modules
    get_lexer_by_name("python")


def prepare_converter():
    """cattrs compiles a function for each of the protocol's types, when it first meets that type."""
    converter = server.make_converter()
    for method in USUAL_METHODS:
        message, response, *_ = types.METHOD_TO_TYPES[method]
        converter.get_structure_hook(message)
        if response:
            converter.get_unstructure_hook(response)
    for inner in INNER_TYPES:
        converter.get_structure_hook(inner)
        converter.get_unstructure_hook(inner)
    server.make_converter = lambda: converter


def fork_hosts_too():
    popen = runpy.run_path(str(Path(__file__).with_name("client.py")))["popen"]
    hosts.subprocess = SimpleNamespace(Popen=popen, DEVNULL=subprocess.DEVNULL)


def accept_in_a_fork(listener):
    """Returns a client's connection in a new process. The template itself stays here until its input closes."""
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        connection = listener.accept()[0]
        if not os.fork():
            listener.close()
            return connection
        connection.close()
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    os._exit(0)


def send_number(connection, number):
    with suppress(OSError):
        connection.sendall(number.to_bytes(4, signed=True))


def supervise(pid, connection, outlives_caller):
    """Tells the client how its process ended, since only a parent can learn that."""

    def end_with_caller():
        with suppress(OSError):
            connection.recv(1)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    if not outlives_caller:
        threading.Thread(target=end_with_caller).start()
    send_number(connection, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def show_command_line(command):
    """llm-ls finds hosts by their command lines."""
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    start, end = map(int, fields[ARGUMENTS_FIELD : ARGUMENTS_FIELD + 2])
    line = os.fsencode("\0".join(command))[: end - start - 1]
    ctypes.memmove(start, line.ljust(end - start, b"\0"), end - start)


def take_descriptors(received, numbers):
    out_of_the_way = [fcntl.fcntl(each, fcntl.F_DUPFD, max(numbers) + 1) for each in received]
    for descriptor in received:
        os.close(descriptor)
    for descriptor, number in zip(out_of_the_way, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)


def main():
    import_everything()
    prepare_converter()
    fork_hosts_too()
    gc.freeze()  # or a collection in a fork would copy every page
    connection = accept_in_a_fork(socket.socket(fileno=int(sys.argv[1])))
    received = socket.recv_fds(connection, 1, MAX_DESCRIPTORS)[1]
    with connection.makefile() as lines:
        request = json.loads(lines.readline())
    if pid := os.fork():
        for descriptor in received:
            os.close(descriptor)
        supervise(pid, connection, request["outlives_caller"])
    show_command_line(request["command"])
    send_number(connection, os.getpid())
    connection.close()
    take_descriptors(received, request["descriptors"])
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    sys.argv = request["command"][3:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
