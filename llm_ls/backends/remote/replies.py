"""Reads the body of a remote server's reply, and never more of it than an honest server would send."""

import contextlib
from collections.abc import AsyncGenerator

import httpx2

KB, MB = 2**10, 2**20
# An error's cause is at its start. The rest of the page is not read.
ERROR_BYTES = 64 * KB
JSON_BYTES = 8 * MB
# Ollama's description of a model holds its whole vocabulary.
VOCABULARY_BYTES = 64 * MB
EVENT_BYTES = 1 * MB
# This is room for a token's event with a hundred alternatives.
STREAM_BYTES_PER_TOKEN = 32 * KB
# Beside its tokens, a stream has events that give the role or the usage, or that keep the connection open.
SPARE_EVENTS = 256
# Few tokens are longer than the first size, and none is longer than the second.
TEXT_BYTES_PER_TOKEN, LONGEST_TOKEN_BYTES = 128, 512
EVENT_STREAM = "text/event-stream"


class TooMuchError(Exception):
    """A reply has passed a limit. The message completes the sentence "The server sent ..."."""


def max_text_bytes(max_tokens: int) -> int:
    return max(LONGEST_TOKEN_BYTES, max_tokens * TEXT_BYTES_PER_TOKEN)


async def chunks_of(reply: httpx2.Response, limit: int) -> AsyncGenerator[bytes]:
    """The body after decompression. Raises TooMuchError once it has given `limit` bytes and there are more."""
    # httpx unpacks a megabyte at a time, but one layer can feed another for ever without giving any output.
    if len(reply.headers.get_list("Content-Encoding", split_commas=True)) > 1:
        raise TooMuchError("a reply that is compressed more than once")
    room = limit
    async with contextlib.aclosing(reply.aiter_bytes()) as chunks:
        async for chunk in chunks:
            yield chunk[:room]
            room -= len(chunk)
            if room < 0:
                raise TooMuchError(f"a reply of more than {limit // MB} MB")


async def body_of(reply: httpx2.Response, limit: int) -> bytearray:
    body = bytearray()
    async for chunk in chunks_of(reply, limit):
        body += chunk
    return body


async def start_of_error(reply: httpx2.Response) -> bytearray:
    body = bytearray()
    with contextlib.suppress(TooMuchError):
        async for chunk in chunks_of(reply, ERROR_BYTES):
            body += chunk
    return body


async def messages_of(reply: httpx2.Response, is_sse: bool, max_tokens: int) -> AsyncGenerator[str | bytes]:
    """The JSON texts in the answer to a request for `max_tokens`: its server-sent events, or else its lines."""
    chunks = chunks_of(reply, EVENT_BYTES + MB + max_tokens * STREAM_BYTES_PER_TOKEN)
    messages = events_of(reply, chunks) if is_sse else lines_of(chunks)
    room = 2 * max_tokens + SPARE_EVENTS
    async with contextlib.aclosing(chunks), contextlib.aclosing(messages):
        async for message in messages:
            room -= 1
            if room < 0:
                raise TooMuchError(f"far more events than the {max_tokens} tokens that were asked for")
            if message.strip() and message != "[DONE]":
                yield message


async def events_of(reply: httpx2.Response, chunks: AsyncGenerator[bytes]) -> AsyncGenerator[str]:
    if not reply.headers.get("Content-Type", EVENT_STREAM).lower().startswith(EVENT_STREAM):
        raise ValueError("The reply is no event stream")
    limited = httpx2.Response(200, headers={"Content-Type": EVENT_STREAM}, content=chunks, request=reply.request)
    try:
        async for event in httpx2.EventSource(limited, max_event_size=EVENT_BYTES):
            yield event.data
    except httpx2.SSEError:
        raise TooMuchError(f"an event of more than {EVENT_BYTES // MB} MB") from None


async def lines_of(chunks: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
    """httpx's own lines also end at characters such as U+2028, which JSON may hold."""
    unfinished = b""
    async for chunk in chunks:
        lines = (unfinished + chunk).split(b"\n")
        if max(map(len, lines)) > EVENT_BYTES:
            raise TooMuchError(f"a line of more than {EVENT_BYTES // MB} MB")
        unfinished = lines.pop()
        for line in lines:
            yield line
    yield unfinished
