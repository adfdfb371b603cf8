"""Vim or Neovim with our plugin, in a real terminal (tmux). The tests, the benchmark and the picture all use it."""

import json
import os
import shlex
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pynvim

from bench.waiting import PATIENCE_SECONDS, wait_until

PLUGIN = Path(__file__).resolve().parent.parent / "editors/vim"


def is_neovim(program: str) -> bool:
    return Path(program).name == "nvim"


def is_listening(address: str) -> bool:
    """A socket's file exists a moment before it takes connections."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(address) == 0


def editor_command(program: str, folder: Path, vimrc: str) -> list[str]:
    """Starts the editor with this vimrc, and nothing of the user's."""
    basics = "set nocompatible encoding=utf-8 ttimeout ttimeoutlen=10 backspace=2 hidden shortmess+=I\n"
    (folder / "vimrc").write_text(f"{basics}{vimrc}\n", encoding="utf-8")
    homes = [f"{name}={folder}" for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")]
    return ["env", *homes, program, "-n", "-i", "NONE", "-u", str(folder / "vimrc")]


def with_plugin(command: Sequence[str], settings: dict[str, Any] | None = None) -> str:
    """The vimrc lines that load the plugin and name its server."""
    return (
        f"let &runtimepath .= ',' . {json.dumps(str(PLUGIN))}\n"
        f"let g:llm_ls_command = {json.dumps(list(command))}\n"
        f"let g:llm_ls_settings = {json.dumps(settings or {})}\n"
    )


class Terminal:
    def __init__(self, folder: Path, width: int = 80, height: int = 14) -> None:
        self.folder, self._tmux_socket = folder, folder / "tmux"
        self._size = ["-x", str(width), "-y", str(height)]

    def start(self, command: Sequence[str]) -> None:
        self._tmux("new-session", "-d", "-c", str(self.folder), *self._size, *command, ";", "set", "status", "off")

    def _tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(self._tmux_socket), "-f", os.devnull, *arguments]
        return subprocess.check_output(command, encoding="utf-8", env=os.environ | {"LC_ALL": "C.UTF-8"})

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def press(self, *keys: str) -> None:
        """By tmux's names, such as Tab or C-Right."""
        self._tmux("send-keys", *keys)

    def screen(self, colours: bool = False) -> list[str]:
        return self._tmux("capture-pane", "-p", *(["-e"] if colours else [])).splitlines()

    def copy_output_to(self, path: Path) -> None:
        self._tmux("pipe-pane", f"cat > {shlex.quote(str(path))}")

    def close(self) -> None:
        subprocess.run(["tmux", "-S", self._tmux_socket, "kill-server"], capture_output=True)  # it may have quit


class TerminalEditor(Terminal):
    """Keys go through the terminal. A side channel reads the buffer, since a screen cannot tell ghost from text."""

    def __init__(self, program: str, folder: Path, vimrc: str, width: int = 80, height: int = 14) -> None:
        super().__init__(folder, width, height)
        self.is_neovim, command = is_neovim(program), editor_command(program, folder, vimrc)
        if self.is_neovim:
            self.start([*command, "--listen", address := str(folder / "nvim.sock")])
            wait_until(lambda: is_listening(address))
            self._neovim = pynvim.attach("socket", path=address)
        else:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.settimeout(PATIENCE_SECONDS)
                self.start([*command, "-c", f"let g:test_channel = ch_open('127.0.0.1:{listener.getsockname()[1]}')"])
                connection = listener.accept()[0]
            connection.settimeout(PATIENCE_SECONDS)
            self._channel = connection.makefile("rw", encoding="utf-8")
            connection.close()
        wait_until(lambda: self.eval("v:vim_did_enter"))

    def eval(self, expression: str) -> Any:
        if self.is_neovim:
            return self._neovim.eval(expression)
        print(json.dumps(["expr", expression, -1]), file=self._channel, flush=True)
        return json.loads(self._channel.readline())[1]

    def run(self, *commands: str) -> str:
        return str(self.eval(f"execute({json.dumps(commands, ensure_ascii=False)})"))

    def lines(self) -> list[str]:
        return list(self.eval("getline(1, '$')"))

    def close(self) -> None:
        super().close()
        (self._neovim if self.is_neovim else self._channel).close()
