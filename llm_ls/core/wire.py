"""The private messages between our processes: a four-byte length, then MessagePack, over any byte stream."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import IO, BinaryIO

from msgspec import Struct, msgpack

from llm_ls.core.requests import AnyRequest
from llm_ls.core.results import Chunk, ModelStatus, Result

HEADER_SIZE = 4
WINDOWS_STANDARD_INPUT = -10


class ModelSpec(Struct, frozen=True):
    """Which model a host runs, and how. Changing any of it takes a new host."""

    model: str | None
    context_tokens: int | None = None
    gpu_layers: int | None = None
    threads: int | None = None
    folder: str | None = None  # that a relative path starts from
    why_no_downloads: str | None = None  # the reason, if only a model that is on disk may be used
    family: str | None = None  # in place of the one that the model's markers suggest
    is_mapped: bool = True  # false for weights that llama.cpp will repack, since it would then hold them twice


class Hello(Struct, frozen=True, tag=True):
    """A client's first message. It sends another when the two times change."""

    spec: ModelSpec
    keep_alive: float  # seconds
    idle_unload: float


class Ping(Struct, tag=True):
    pass


class Pong(Struct, tag=True):
    pass


class Submit(Struct, tag=True):
    id: int
    request: AnyRequest
    stream: bool = False


class Cancel(Struct, tag=True):
    id: int


class StatusChanged(Struct, tag=True):
    status: ModelStatus


class Streamed(Struct, tag=True):
    id: int
    chunk: Chunk


class Done(Struct, tag=True):
    id: int
    result: Result


class Failed(Struct, tag=True):
    id: int
    message: str
    is_bad_request: bool = False


Command = Hello | Ping | Submit | Cancel
Event = StatusChanged | Pong | Streamed | Done | Failed
COMMANDS: msgpack.Decoder[Command] = msgpack.Decoder(Command)
EVENTS: msgpack.Decoder[Event] = msgpack.Decoder(Event)


def frame(message: object) -> bytes:
    body = msgpack.encode(message)
    return len(body).to_bytes(HEADER_SIZE) + body


def read_frames(stream: IO[bytes]) -> Iterator[bytes]:
    while len(header := stream.read(HEADER_SIZE)) == HEADER_SIZE:
        size = int.from_bytes(header)
        if len(body := stream.read(size)) == size:
            yield body


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Takes standard input and output for our messages. Whatever a library prints then goes to standard error."""
    reader, writer = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: PTH123, SIM115
    sys.stdout.flush()
    os.dup2(2, 1)
    # On Windows, loading NumPy inspects standard input, which would wait for as long as our thread reads that pipe.
    os.dup2(null := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(null)
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        ctypes.windll.kernel32.SetStdHandle(WINDOWS_STANDARD_INPUT, ctypes.c_void_p(msvcrt.get_osfhandle(0)))
    # Ctrl-C in a terminal reaches the whole process group; these processes end when their input does.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return reader, writer


def end_with_parent(pipe: BinaryIO) -> None:
    """Ends this process once its parent has closed this pipe, as it does by dying."""

    def watch() -> None:
        pipe.read()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def module_command(module: str) -> list[str]:
    # -P keeps the working folder, which is the user's project, off the import path.
    return [sys.executable, "-P", "-m", module]
