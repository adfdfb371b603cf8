"""Times a remote server from the outside: how fast it reads and writes, and whether it has gone silent.

Each key cancels the request before it, so no single request may last long enough to tell. The waits are added up.
"""

import asyncio
import contextlib
import statistics
import time
from collections import deque
from collections.abc import AsyncIterator

from llm_ls.backends.remote import connection
from llm_ls.core.requests import LONG_PATIENCE
from llm_ls.core.speed import REMOTE_SPEED, Speed
from llm_ls.core.text import common_prefix_length

# A server cannot be interrupted while it reads, so the first prompt is one that a laptop's CPU reads in two seconds.
FIRST_WINDOW_TOKENS = 384
OVERDUE_SECONDS = 2
# A server is silent while it reads, so it gets the time for a reply once for each so many new tokens of a prompt.
TOKENS_READ_IN_A_WAIT = 1024
MIN_TIMED_TOKENS, PROMPT_SAMPLES, TOKEN_SAMPLES = 64, 5, 50


class Pace:
    def __init__(self) -> None:
        self._waited = 0.0  # the seconds since the last token, not counting those in which nobody waited for one
        self._last_prompt: list[int] = []
        self._unread = 0  # the tokens that the server is reading
        self._prompt_seconds, self._token_seconds = deque[float]([], PROMPT_SAMPLES), deque[float]([], TOKEN_SAMPLES)

    @property
    def speed(self) -> Speed:
        token = statistics.fmean(self._token_seconds or [REMOTE_SPEED.token_seconds])
        return Speed(token, statistics.median_low(self._prompt_seconds or [LONG_PATIENCE / FIRST_WINDOW_TOKENS]))

    @property
    def window_tokens(self) -> int:
        """The size of a prompt that the server reads soon enough. It goes by doublings, so that it seldom changes."""
        doublings = (self.speed.tokens_in(LONG_PATIENCE) // FIRST_WINDOW_TOKENS).bit_length() - 1
        return FIRST_WINDOW_TOKENS << max(0, doublings)

    @property
    def is_overdue(self) -> bool:
        """Whether several requests in a row may have been cancelled before their first token."""
        return self._waited > OVERDUE_SECONDS

    def note_prompt(self, tokens: list[int]) -> None:
        self._unread = max(self._unread, len(tokens) - common_prefix_length(tokens, self._last_prompt))
        self._last_prompt = tokens

    @contextlib.asynccontextmanager
    async def waiting(self, is_first_token: bool) -> AsyncIterator[None]:
        """Surrounds the wait for one token. Raises TimeoutError once the server has been silent for too long."""
        began = time.monotonic()
        seconds = connection.REPLY_SECONDS * max(1, self._unread / TOKENS_READ_IN_A_WAIT)
        try:
            async with asyncio.timeout(min(seconds, connection.LOAD_SECONDS)):
                yield
        finally:
            self._waited += max(time.monotonic() - began, 1e-6)
        if not is_first_token:
            self._token_seconds.append(self._waited)
        elif self._unread >= MIN_TIMED_TOKENS:
            self._prompt_seconds.append(self._waited / self._unread)
        self._waited = self._unread = 0
