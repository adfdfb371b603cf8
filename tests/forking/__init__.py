"""Starts llm-ls's processes quickly, as forks of one that has done the imports."""

import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.forking import client

# Put before a command that `module_command` makes, for a program that starts it by itself.
AS_A_FORK = [sys.executable, "-I", "-S", client.__file__] if sys.platform == "linux" else []
ROOM_FOR_A_COMMAND_LINE = " " * 400


@contextmanager
def running_template(patch):
    if sys.platform != "linux":
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(address := f"{folder}/template", family=socket.AF_UNIX) as listener:
            script = Path(__file__).with_name("template.py")
            command = [sys.executable, "-P", script, str(listener.fileno()), ROOM_FOR_A_COMMAND_LINE]
            # A fork keeps Python's objects for the standard streams, so those must be made for pipes.
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            template = subprocess.Popen(command, pass_fds=[listener.fileno()], **pipes)
        patch.setenv(client.VARIABLE, address)
        with template:
            yield
