"""A byte stream to the bodies of LSP messages, in bounded memory whatever it holds."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from llm_ls.core.limits import MOST_MESSAGE_BYTES

CHUNK, EDGE = 2**20, 4096
# At a line's end, so that it is found again after a body whose length was wrong.
LENGTH = re.compile(rb"content-length: *(\d{1,18})\s*\Z", re.IGNORECASE)


class Oversized(NamedTuple):
    """The two ends of a body that was too large to keep. Clients put the id and the URI near one."""

    edges: bytes

    def field(self, name: bytes) -> bytes | None:
        match = re.search(rb'[{,]\s*"%s"\s*:\s*(-?\d+|"(?:[^"\\]|\\.)*")' % name, self.edges)
        return match[1] if match else None


def read_bodies(stream: BinaryIO) -> Iterator[bytes | Oversized]:
    size = None
    while line := stream.readline(CHUNK):
        if match := LENGTH.search(line[-64:]):
            size = int(match[1])
        elif not line.strip() and size is not None:
            yield stream.read(size) if size <= MOST_MESSAGE_BYTES else skip(stream, size)
            size = None


def skip(stream: BinaryIO, size: int) -> Oversized:
    head = tail = stream.read(EDGE)
    size -= len(head)
    while chunk := stream.read(min(size, CHUNK)):
        size, tail = size - len(chunk), (tail + chunk)[-EDGE:]
    return Oversized(head + tail)
