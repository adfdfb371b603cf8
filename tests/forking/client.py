"""Starts a process of llm-ls as a fork of the template, which has done the imports.

    python client.py PYTHON -P -m MODULE ARGUMENT...

As a program, it stands in for that command: it hands over its streams, and ends with the fork's status.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

VARIABLE = "LLM_LS_TEST_TEMPLATE"  # the template's socket


def popen(command, **options):
    """As `subprocess.Popen`, for a command that `module_command` makes."""
    return Fork(command, **options) if VARIABLE in os.environ else subprocess.Popen(command, **options)


class Fork:
    """The part of `subprocess.Popen` that llm-ls and the tests use."""

    def __init__(self, command, stdin=0, stdout=1, stderr=2, cwd=".", env=None, pass_fds=(), start_new_session=False):
        self.args = [os.fspath(word) for word in command]
        self.returncode = None
        self._connection = socket.socket(socket.AF_UNIX)
        self._connection.connect(os.environ[VARIABLE])
        with ExitStack() as stack:
            streams = [self._descriptor(number, given, stack) for number, given in enumerate((stdin, stdout, stderr))]
            socket.send_fds(self._connection, [b" "], [*streams, *pass_fds])
        request = {
            "command": self.args,
            "cwd": os.path.abspath(cwd),  # noqa: PTH100 - pathlib is slow to import
            "environment": dict(env or os.environ),
            "descriptors": [0, 1, 2, *pass_fds],
            "outlives_caller": start_new_session,
        }
        self._connection.sendall(f"{json.dumps(request)}\n".encode())
        self.pid = self._receive_number()

    def _descriptor(self, number, given, stack):
        if given == subprocess.DEVNULL:
            theirs = os.open(os.devnull, os.O_RDWR)
        elif given == subprocess.PIPE and number == 0:
            theirs, ours = os.pipe()
            self.stdin = os.fdopen(ours, "wb")
        elif given == subprocess.PIPE and number == 1:
            ours, theirs = os.pipe()
            self.stdout = os.fdopen(ours, "rb")
        else:
            return given if isinstance(given, int) else given.fileno()
        stack.callback(os.close, theirs)
        return theirs

    def _receive_number(self):
        if not (data := self._connection.recv(4, socket.MSG_WAITALL)):
            raise ConnectionError("the template has ended")
        return int.from_bytes(data, signed=True)

    def wait(self, timeout=None):
        if self.returncode is None:
            poller = select.poll()
            poller.register(self._connection, select.POLLIN)
            if not poller.poll(None if timeout is None else 1000 * timeout):
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._receive_number()
            self._connection.close()
        return self.returncode

    def kill(self):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


if __name__ == "__main__":
    if VARIABLE not in os.environ:
        os.execv(sys.argv[1], sys.argv[1:])
    sys.exit(Fork(sys.argv[1:]).wait())
