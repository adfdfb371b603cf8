"""What a server tells of its model and how it is asked for text, and the servers with OpenAI's routes."""

import contextlib
import math
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import Any, NamedTuple

from llm_ls.backends.remote.connection import Connection, RefusedError, RemoteError
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.results import Alternative, Token
from llm_ls.models.sources import is_embedding_model
from llm_ls.tokens.families import ALL_MARKERS

UNKNOWN_ID = -1
CODE_MODEL = re.compile(r"code|mellum|granite", re.IGNORECASE)


class ModelChangedError(LlmLsError):
    """The server now has another model, whose tokens are not those that we sent."""


class Question(NamedTuple):
    prompt: list[int] | str
    options: Options
    logprobs: int  # how many alternatives are wanted for each token
    markers: Mapping[str, int]  # by their text
    messages: list[dict[str, str]]  # if there are any, they take the place of the prompt


class RemoteStep(NamedTuple):
    """One event of a streamed answer. Where a server sends several tokens at once, they count as one."""

    token: Token
    has_probability: bool
    finish_reason: str | None  # "stop" if the model ended the answer, and "length" if the limit did
    cached_tokens: int = 0
    is_thought: bool = False  # it holds a chat model's reasoning, which is no part of the answer


class Server(ABC):
    """Creating one asks the server about its model, and blocks."""

    connection: Connection
    model: str
    context_tokens: int | None = None  # if the server says

    @abstractmethod
    def marker_names(self) -> set[str] | None:
        """The markers that the model has, if the server reveals them."""

    @abstractmethod
    def complete(self, question: Question) -> AsyncGenerator[RemoteStep]: ...


def first_of(connection: Connection, names: list[str]) -> str:
    if not names:
        raise RemoteError(f"{connection.name} has no model that writes text. Add one, such as qwen2.5-coder:1.5b-base.")
    return names[0]


def best_for_code(connection: Connection, names: Iterable[str]) -> str:
    """Such a server lists all that the user has downloaded. Of equally suitable models, the earliest is taken."""
    usable = (name for name in names if not is_embedding_model(name))
    return first_of(
        connection, sorted(usable, key=lambda name: (not CODE_MODEL.search(name), "base" not in name.lower()))
    )


def token_from(text: str, token_id: int, logprobs: list[float], others: Iterable[tuple[int, str, float]]) -> Token:
    alternatives = (Alternative(id, tuple(each.encode()), math.exp(odds), each or None) for id, each, odds in others)
    return Token(token_id, tuple(text.encode()), math.exp(sum(filter(None, logprobs))), tuple(alternatives))


def step_from_entries(text: str, entries: list[Any], finish_reason: str | None) -> RemoteStep:
    """Reads probabilities in the shape that Ollama and llama-server share."""
    first = entries[0] if entries else {}
    others = ((id_of(each), each["token"], each["logprob"]) for each in first.get("top_logprobs") or ())
    token = token_from(text, id_of(entries[-1] if entries else {}), [each["logprob"] for each in entries], others)
    return RemoteStep(token, bool(entries), finish_reason)


def holds_reasoning(message: Any) -> bool:
    return any(message.get(name) for name in ("reasoning_content", "reasoning", "thinking"))


def id_of(entry: Any) -> int:
    return UNKNOWN_ID if entry.get("id") is None else int(entry["id"])


class OpenAiServer(Server):
    """Any server with `/v1/completions`. They name some fields differently, and each ignores the others' spellings."""

    def __init__(self, connection: Connection, model: str, context_tokens: int | None, base: str = "") -> None:
        self.connection, self.model, self.context_tokens, self._base = connection, model, context_tokens, base
        self._tokenize_path: str | None = None
        self._takes_min_p = True
        self.unlimited_top_k = -1  # SGLang refuses 0
        self._answering: str | None = None  # the model that the last answer named

    def find_tokenizer(self, path: str, is_certain: bool) -> None:
        if is_certain or self.connection.probe(self._base + path, "tokens", self._to_tokenize("a", False)):
            self._tokenize_path = path

    @property
    def takes_ids(self) -> bool:
        return self._tokenize_path == "/tokenize"

    def marker_names(self) -> set[str] | None:
        return {name for name in sorted(ALL_MARKERS) if len(self.tokenize(name)) == 1} if self._tokenize_path else None

    def _to_tokenize(self, text: str, add_bos: bool) -> dict[str, object]:
        flags = dict.fromkeys(("add_special", "add_special_tokens", "add_bos_token"), add_bos)
        return {"model": self.model, **dict.fromkeys(("content", "prompt", "text"), text), **flags}

    def tokenize(self, text: str, add_bos: bool = False) -> list[int]:
        reply = self.connection.call(f"{self._base}{self._tokenize_path}", self._to_tokenize(text, add_bos))
        return [int(token) for token in reply["tokens"]]

    def detokenize(self, tokens: list[int]) -> str:
        body = {"model": self.model, "tokens": tokens, "skip_special_tokens": False}
        reply = self.connection.call(f"{self._base}/detokenize", body)
        return str([reply[name] for name in ("content", "prompt", "text") if name in reply][0])  # noqa: RUF015

    async def complete(self, question: Question) -> AsyncGenerator[RemoteStep]:
        while True:
            route = "/v1/chat/completions" if question.messages else "/v1/completions"
            body = self._body(question)
            events = self.connection.stream(self._base + route, body, question.options.max_tokens, is_sse=True)
            is_first = True
            try:
                async with contextlib.aclosing(events):
                    async for event in events:
                        if is_first:
                            self._check_model(event.get("model"))
                        is_first = False
                        cached = ((event.get("usage") or {}).get("prompt_tokens_details") or {}).get("cached_tokens")
                        for choice in (event.get("choices") or [])[:1]:  # only one is asked for
                            is_thought = holds_reasoning(choice.get("delta") or {})
                            yield self._step(choice)._replace(cached_tokens=cached or 0, is_thought=is_thought)
                return
            except RefusedError as error:
                if error.cause != "min_p" or not self._takes_min_p:
                    raise
                self._takes_min_p = False  # vLLM refuses it with speculative decoding

    def _check_model(self, name: str | None) -> None:
        if name and self._answering and name != self._answering:
            raise ModelChangedError(f"{self.connection.name} has changed its model.")
        self._answering = name or self._answering

    def _body(self, question: Question) -> dict[str, object]:
        prompt, options, logprobs, markers, messages = question
        ends: dict[str, object] = {"stop_token_ids": sorted(markers.values())}
        if options.on_eos == "ignore":
            ends = {"logit_bias": dict.fromkeys(map(str, markers.values()), -100)} if self.takes_ids else {}
        elif not self.takes_ids:
            ends = {"stop": sorted(markers)}
        body = {
            "model": self.model,
            **(
                {"messages": messages, "chat_template_kwargs": {"enable_thinking": False}}
                if messages
                else {"prompt": prompt}
            ),
            "stream": True,
            "stream_options": {"include_usage": True},
            "logprobs": logprobs or None,
            "ignore_eos": options.on_eos == "ignore",
            **ends,
            # Otherwise a server drops a marker from the text and writes on, and we could not tell that it came.
            "preserved_tokens": sorted(markers),
            "skip_special_tokens": False,
            "top_k": options.top_k or self.unlimited_top_k,
            "min_p": options.min_p if self._takes_min_p else None,
            **dict.fromkeys(("repeat_penalty", "repetition_penalty"), options.repeat_penalty),
            **{name: getattr(options, name) for name in ("max_tokens", "temperature", "top_p", "seed")},
        }
        return {name: value for name, value in body.items() if value is not None}

    @staticmethod
    def _step(choice: Any) -> RemoteStep:
        text = choice.get("text") or (choice.get("delta") or {}).get("content") or ""
        found, reason = choice.get("logprobs") or {}, choice.get("finish_reason")
        if not (logprobs := found.get("token_logprobs")):
            return step_from_entries(text, found.get("content") or [], reason)
        first = (found.get("top_logprobs") or [{}])[0] or {}
        others = ((UNKNOWN_ID, each, logprob) for each, logprob in first.items())
        return RemoteStep(token_from(text, UNKNOWN_ID, logprobs, others), True, reason)
