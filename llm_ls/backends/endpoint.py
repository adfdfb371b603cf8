"""The HTTP side of a remote model: its tokenizer, the requests that llama-server and vLLM take, and their answers.

The two name some fields differently. Each request holds both spellings, and each server ignores the other's.
"""

import contextlib
import json
import math
import os
import re
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx2

from llm_ls.core.config import config_path
from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import GenerationRequest, Priority, Suggest
from llm_ls.core.results import Alternative, Token
from llm_ls.tokens.families import FAMILIES, NO_FIM, OTHER_MARKERS, Family, has_markers, marker_names
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer

KEY_VARIABLE = "LLM_LS_API_KEY"
UNKNOWN_ID = -1
MAX_LOGPROBS = 5  # some servers refuse to list more
TIMEOUT = httpx2.Timeout(30, connect=5)
# This is tokenized in front of a text and then removed, so that it takes the space which SentencePiece adds.
SENTINEL = "☺"


class RemoteError(LlmLsError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def read_key() -> str:
    file = config_path().with_name("api-key")
    try:
        key = os.environ.get(KEY_VARIABLE) or (file.read_text(encoding="utf-8-sig") if file.exists() else "")
    except (OSError, ValueError):
        raise RemoteError(f"Cannot read {file}. Save the key there as UTF-8 text.") from None
    if not (key.strip().isascii() and key.strip().isprintable()):
        raise RemoteError(f"The API key in {KEY_VARIABLE} or {file} must be one line of ASCII.")
    return key.strip()


class RemoteStep(NamedTuple):
    """One event of a streamed answer. `has_ended` means that the model ended it, and `is_cut` that the server did."""

    token: Token
    has_ended: bool
    is_cut: bool
    cached_tokens: int


class Endpoint:
    """One server. Its errors never hold a reply's body, which could quote the user's text, nor the URL's password."""

    def __init__(self, url: str, model: str | None) -> None:
        try:
            base = httpx2.URL(url.rstrip("/").removesuffix("/completions").removesuffix("/v1"))
        except httpx2.InvalidURL:
            raise RemoteError("remote.url is no URL. Set it as in http://gpubox:8080.") from None
        self.name, self.model = base.netloc.decode(), model
        headers = {"Authorization": f"Bearer {key}"} if (key := read_key()) else {}
        try:
            self._blocking = httpx2.Client(base_url=base, headers=headers, timeout=TIMEOUT, follow_redirects=False)
            self._streaming = httpx2.AsyncClient(
                base_url=base, headers=headers, timeout=TIMEOUT, follow_redirects=False
            )
        except (ImportError, ValueError, OSError):
            raise RemoteError(
                "Cannot use the environment's proxy or certificates. Check ALL_PROXY and SSL_CERT_FILE."
            ) from None

    def find_model(self) -> None:
        with self._explained():
            self.model = self.model or self._checked(self._blocking.get("/v1/models")).json()["data"][0]["id"]

    def tokenize(self, text: str, add_bos: bool = False) -> list[int]:
        body = {"content": text, "prompt": text, "add_special": add_bos, "add_special_tokens": add_bos}
        with self._explained():
            return [int(token) for token in self._post("/tokenize", body)["tokens"]]

    def detokenize(self, tokens: list[int]) -> str:
        with self._explained():
            reply = self._post("/detokenize", {"tokens": tokens})
            return str(reply["content"] if "content" in reply else reply["prompt"])

    async def complete(self, body: dict[str, object]) -> AsyncGenerator[RemoteStep]:
        """Streams an answer. Closing the generator early makes the server stop."""
        with self._explained():
            async with self._streaming.stream("POST", "/v1/completions", json={**body, "model": self.model}) as reply:
                async for line in self._checked(reply).aiter_lines():
                    if line.startswith("data:") and "[DONE]" not in line[:13]:
                        if "error" in (chunk := json.loads(line[5:])):
                            raise RemoteError(f"{self.name} failed during the request. See its log.")
                        cached = ((chunk.get("usage") or {}).get("prompt_tokens_details") or {}).get("cached_tokens")
                        for choice in chunk.get("choices") or ():
                            reason = choice.get("finish_reason")
                            yield RemoteStep(token_in(choice), reason == "stop", bool(reason), cached or 0)

    async def close(self) -> None:
        self._blocking.close()
        await self._streaming.aclose()

    def _post(self, path: str, body: dict[str, object]) -> Any:
        return self._checked(self._blocking.post(path, json={**body, "model": self.model})).json()

    def _checked(self, reply: httpx2.Response) -> httpx2.Response:
        if reply.is_success:
            return reply
        if reply.status_code in (400, 413, 422) and reply.url.path.endswith("/completions"):
            raise LlmLsError(
                f"{self.name} refused this request ({reply.status_code}). Check its options, and contextTokens."
            )
        if reply.status_code in (401, 403):
            advice = f"Put its API key in {KEY_VARIABLE} or {config_path().with_name('api-key')}"
        elif reply.status_code == 429 or reply.status_code >= 500:
            advice = "It is busy or failing, and will be tried again"
        elif reply.status_code < 400:
            advice = "Redirects are not followed: set remote.url to the final address"
        else:
            advice = "Check remote.url and remote.model"
        wait = reply.headers.get("Retry-After", "")
        raise RemoteError(f"{self.name} answered {reply.status_code}. {advice}.", int(wait) if wait.isdecimal() else 0)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx2.TimeoutException:
            raise RemoteError(f"{self.name} timed out, and will be tried again.") from None
        except httpx2.HTTPError as error:
            raise RemoteError(f"Cannot reach {self.name} ({type(error).__name__}). Check remote.url.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise RemoteError(f"{self.name} does not answer as llama-server or vLLM does. Check remote.url.") from None


def completion_body(request: GenerationRequest, prompt: TokenPrompt, markers: Mapping[str, int]) -> dict[str, object]:
    options, ignores_ends = request.options, request.options.on_eos == "ignore"
    only_reads = request.priority >= Priority.CURSOR or not options.max_tokens
    weighs_confidence = isinstance(request, Suggest) and request.rules.min_confidence
    return {
        "prompt": prompt.tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 1 if only_reads else options.max_tokens + len(prompt.healing_bytes),
        "logprobs": options.top_probs or (MAX_LOGPROBS if weighs_confidence else None),
        "ignore_eos": ignores_ends,
        **({"logit_bias": dict.fromkeys(map(str, markers.values()), -100)} if ignores_ends else {}),
        "stop_token_ids": [] if ignores_ends else sorted(markers.values()),
        # Otherwise a server drops a marker from the text and writes on, and we could not tell that it came.
        "preserved_tokens": sorted(markers),
        "skip_special_tokens": False,
        **dict.fromkeys(("repeat_penalty", "repetition_penalty"), options.repeat_penalty),
        **{name: getattr(options, name) for name in ("temperature", "top_k", "top_p", "min_p", "seed")},
    }


def token_in(choice: Any) -> Token:
    """The token in one streamed choice. vLLM gives no ids, and may send several tokens at once, which count as one."""
    data, probabilities = (choice.get("text") or "").encode(), choice.get("logprobs") or {}
    token_id, others = UNKNOWN_ID, []
    logprobs = probabilities.get("token_logprobs") or []
    for first in (probabilities.get("top_logprobs") or [])[:1]:
        others = [(UNKNOWN_ID, text, logprob) for text, logprob in (first or {}).items()]
    for entry in probabilities.get("content") or []:
        token_id, logprobs = entry.get("id", UNKNOWN_ID), [entry["logprob"]]
        others = [(each.get("id", UNKNOWN_ID), each["token"], each["logprob"]) for each in entry["top_logprobs"]]
    alternatives = (
        Alternative(id, tuple(text.encode()), math.exp(logprob), text or None) for id, text, logprob in others
    )
    return Token(token_id, tuple(data), math.exp(sum(filter(None, logprobs))), tuple(alternatives))


@dataclass
class RemoteVocabulary:
    """A `Vocabulary` as far as a server reveals it: the markers, but not the other tokens' bytes."""

    endpoint: Endpoint
    named: Mapping[str, int]
    bos: int | None
    adds_bos: bool
    adds_space: bool
    pieces: Sequence[bytes] = ()
    control: frozenset[int] = frozenset()
    declared_ends: frozenset[int] = frozenset()
    declared_fim: None = None
    eos: None = None
    chat_template: str = ""
    pre_tokenizer: str = ""
    lead: list[int] = field(default_factory=list)

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        """vLLM reads markers in any text, so the text is cut inside whatever looks like one."""
        known = "".join(f"|{re.escape(name.lstrip('▁'))}" for name in self.named)
        cuts = [match.start() + 1 for match in re.finditer(rf"<[|｜\[][^\s<>]+>|</?s>{known}", text)]
        parts = (text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))
        sentinel = SENTINEL * self.adds_space
        return [token for part in parts if part for token in self.endpoint.tokenize(sentinel + part)[len(self.lead) :]]


class RemoteTokenizer(Tokenizer):
    vocabulary: RemoteVocabulary

    def decode(self, tokens: Iterable[int]) -> bytes:
        if not (ids := list(tokens)):
            return b""
        text = self.vocabulary.endpoint.detokenize(self.vocabulary.lead + ids)
        return (text.partition(SENTINEL)[2] if self.vocabulary.lead else text).encode()


def open_tokenizer(endpoint: Endpoint, family: Family) -> RemoteTokenizer:
    names = {*OTHER_MARKERS, *marker_names((*family.layout, *family.with_path, *family.other_file))}
    adds_space = family.space_before_prefix
    lead = endpoint.tokenize(SENTINEL) if adds_space else []
    found = {name: endpoint.tokenize(SENTINEL * adds_space + name)[len(lead) :] for name in sorted(names)}
    start = endpoint.tokenize("", add_bos=True)
    named = {name: tokens[0] for name, tokens in found.items() if len(tokens) == 1}
    vocabulary = RemoteVocabulary(endpoint, named, next(iter(start), None), bool(start), adds_space, lead=lead)
    if not has_markers(named, family.layout):
        raise RemoteError(f"The model at {endpoint.name} lacks the markers of {family.name}. Set remote.family.")
    return RemoteTokenizer(vocabulary, family)


def family_named(name: str) -> Family:
    return next((family for family in FAMILIES if family.name.lower().replace(" ", "-") == name), NO_FIM)
