"""HTTP to a remote server, and plain words for each way in which that can fail.

A reply to the user's text could quote it, so such a reply's body never reaches an error. Nor does a key or a password.
"""

import asyncio
import contextlib
import email.utils
import ipaddress
import json
import os
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any, NamedTuple

import httpx2

from llm_ls.backends.remote import replies
from llm_ls.backends.remote.hang_up import HangUps
from llm_ls.core.config import config_path
from llm_ls.core.errors import LlmLsError

KEY_VARIABLE = "LLM_LS_API_KEY"
CONNECT_SECONDS, REPLY_SECONDS, LOAD_SECONDS = 5, 30, 180
# Users often paste the address of one route, or of a server's API.
ROUTE = re.compile(r"(?:/v1(?:/completions)?|/completions|/api(?:/generate)?)?/*$")
TOO_LONG = re.compile(r"context[ _](?:size|length|window)|max_seq_len|too long|maximum model length", re.IGNORECASE)
OPTION_NAMES = {
    "min_p": "minP",
    "temperature": "temperature",
    "top_k": "topK",
    "top_p": "topP",
    "logprobs": "topProbs",
    "logit_bias": "onEos",
    "penalty": "repeatPenalty",
}


class RemoteError(LlmLsError):
    """The server cannot be used for now."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RepeatLimitError(RemoteError):
    """Ollama has ended an answer because one token kept coming."""


class RefusedError(LlmLsError):
    """The server works, but has refused one request. `cause` is "length", an option's name, or empty if unknown."""

    def __init__(self, server: str, status: int, body: str) -> None:
        self.cause = "length" if TOO_LONG.search(body) else next((name for name in OPTION_NAMES if name in body), "")
        reasons = {name: f"It does not take this {option}" for name, option in OPTION_NAMES.items()}
        reasons["length"] = "The prompt is too long for its context. Lower contextTokens, or raise the server's"
        super().__init__(f"{server} refused this request ({status}). {reasons.get(self.cause, 'See its log')}.")


class Reply(NamedTuple):
    head: httpx2.Response  # only its status and headers
    body: bytearray


def read_key() -> str:
    file = config_path().with_name("api-key")
    try:
        key = os.environ.get(KEY_VARIABLE) or (file.read_text(encoding="utf-8-sig") if file.exists() else "")
    except (OSError, ValueError):
        raise RemoteError(f"Cannot read {file}. Save the key there as UTF-8 text.") from None
    if not (key.strip().isascii() and key.strip().isprintable()):
        raise RemoteError(f"The API key in {KEY_VARIABLE} or {file} must be one line of ASCII.")
    return key.strip()


def is_this_machine(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return host == "localhost"


def seconds_until(retry_after: str) -> float:
    """Reads a Retry-After header, which is a number of seconds or a date."""
    if date := email.utils.parsedate_tz(retry_after):
        return email.utils.mktime_tz(date) - time.time()
    return int(retry_after) if retry_after.isdecimal() else 0


class Connection:
    """All requests run on `loop`. `call` and `probe` block until theirs ends, so they are for other threads.

    httpx's own time-outs start again with each byte, so only cancelling can end a reply that drips.
    """

    def __init__(self, url: str, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        try:
            base = httpx2.URL(ROUTE.sub("", url, count=1))
        except httpx2.InvalidURL:
            raise RemoteError("remote.url is no URL. Set it as in http://gpubox:8080.") from None
        self.name, self._key = base.netloc.decode(), ""
        self.hang_ups = HangUps()
        self.advice_on_silence = ""  # from a kind of server that is known to get stuck
        # Text for a server on this machine must not leave it through the environment's proxy.
        direct = {f"all://{self.name}": None} if is_this_machine(base.host) else None
        try:
            timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
            self._client = httpx2.AsyncClient(base_url=base, mounts=direct, timeout=timeout)
        except (ValueError, OSError):
            raise RemoteError(
                "Cannot use the environment's proxy or certificates. Check ALL_PROXY and SSL_CERT_FILE."
            ) from None

    def renew_key(self) -> None:
        self._key = read_key()

    def call(self, path: str, body: object = None, may_load: bool = False, max_bytes: int = replies.JSON_BYTES) -> Any:
        """GETs or POSTs JSON. A request that `may_load` a model gets longer, and must hold none of the user's text."""
        with self.explained():
            reply = self._send(path, body, LOAD_SECONDS if may_load else REPLY_SECONDS, max_bytes)
            if not reply.head.is_success:
                raise self._failure(reply.head, error_in(reply.body) if may_load else "")
            return json.loads(reply.body)

    def probe(self, path: str, field: str, body: object = None) -> Any:
        """A field of the reply, or None if the server lacks this route. Some answer 200 to any route."""
        with self.explained():
            reply = self._send(path, body, REPLY_SECONDS, replies.JSON_BYTES)
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            return json.loads(reply.body).get(field) if reply.head.is_success else None
        return None

    async def stream(self, path: str, body: object, max_tokens: int, is_sse: bool) -> AsyncGenerator[Any]:
        """Yields server-sent events, or else lines, as JSON. Closing the generator early makes the server stop.

        The caller limits the time, since only it can tell a token from an event that says nothing.
        """
        with self.explained():
            async with self._request(path, body) as reply:
                if reply.status_code in (400, 413, 422):
                    page = await replies.start_of_error(reply)
                    raise RefusedError(self.name, reply.status_code, page.decode(errors="replace"))
                if not reply.is_success:
                    raise self._failure(reply)
                # The caller notices that an answer has no end.
                with contextlib.suppress(httpx2.RemoteProtocolError, httpx2.ReadError):
                    async with contextlib.aclosing(replies.messages_of(reply, is_sse, max_tokens)) as messages:
                        async for message in messages:
                            yield self._checked_event(json.loads(message))

    async def close(self) -> None:
        await self.hang_ups.finish()
        await self._client.aclose()

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.TimeoutException, TimeoutError):
            raise RemoteError(f"{self.name} timed out, and will be tried again.{self.advice_on_silence}") from None
        except httpx2.ProxyError:
            raise RemoteError(f"The proxy would not connect to {self.name}. Add that to NO_PROXY.") from None
        except replies.TooMuchError as error:
            raise RemoteError(f"{self.name} sent {error}. Check remote.url, and the server's log.") from None
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            raise RemoteError(f"{self.name} does not answer as a known server does. Check remote.url.") from None
        except httpx2.HTTPError as error:
            cause = str(error) if isinstance(error, httpx2.ConnectError) else type(error).__name__
            raise RemoteError(f"Cannot reach {self.name} ({cause}). Start it, or check remote.url.") from None

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    @contextlib.asynccontextmanager
    async def _request(self, path: str, body: object) -> AsyncIterator[httpx2.Response]:
        """A server may close an idle connection just as we use it again, so a request with no reply is sent twice."""
        request = self._client.build_request("GET" if body is None else "POST", path, json=body, headers=self._headers)
        try:
            reply = await self._client.send(request, stream=True)
        except (httpx2.RemoteProtocolError, httpx2.ReadError):
            reply = await self._client.send(request, stream=True)
        async with contextlib.aclosing(reply):
            yield reply

    def _send(self, path: str, body: object, seconds: float, max_bytes: int) -> Reply:
        async def fetch() -> Reply:
            async with asyncio.timeout(seconds), self._request(path, body) as reply:
                if reply.is_success:
                    return Reply(reply, await replies.body_of(reply, max_bytes))
                return Reply(reply, await replies.start_of_error(reply))

        return asyncio.run_coroutine_threadsafe(fetch(), self._loop).result()

    def _checked_event(self, event: Any) -> Any:
        if not (error := event.get("error")):
            return event
        if TOO_LONG.search(str(error)):
            raise RefusedError(self.name, 400, str(error))
        if "token repeat limit" in str(error):
            raise RepeatLimitError(f"{self.name} ended an answer that repeated itself.")
        raise RemoteError(f"{self.name} failed during the request. See its log.")

    def _failure(self, reply: httpx2.Response, said: str = "") -> RemoteError:
        if reply.status_code in (401, 403):
            advice = f"Put its API key in {KEY_VARIABLE} or {config_path().with_name('api-key')}"
        elif reply.status_code < 400:
            advice = "Redirects are not followed: set remote.url to the final address"
        elif said:
            advice = f"It says: {said.replace(self._key, '...') if self._key else said}"[:300]
        elif reply.status_code == 429 or reply.status_code >= 500:
            advice = "It is busy or failing, and will be tried again"
        else:
            advice = "Check remote.url and remote.model"
        wait = seconds_until(reply.headers.get("Retry-After", ""))
        return RemoteError(f"{self.name} answered {reply.status_code}. {advice}.", wait)


def error_in(body: bytearray) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(body)["error"]
        return " ".join(str(error if isinstance(error, str) else error["message"]).split()).rstrip(".")
    return ""
