"""The kinds of server: how each is recognised, what it tells of its model, and how it is asked for text."""

import contextlib
import math
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from llm_ls.backends.remote.connection import Connection, RefusedError, RemoteError
from llm_ls.backends.remote.replies import VOCABULARY_BYTES
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS, Options
from llm_ls.core.results import Alternative, Token
from llm_ls.models.sources import is_embedding_model
from llm_ls.tokens.families import ALL_MARKERS

UNKNOWN_ID = -1
CODE_MODEL = re.compile(r"code|mellum|granite", re.IGNORECASE)
# Ollama's own default of five minutes would unload the model during a coffee break.
OLLAMA_KEEP_ALIVE, OLLAMA_MAX_LOGPROBS = "30m", 20
# After so many equal tokens, as in a row of zeros, Ollama ends its stream with no closing line.
OLLAMA_MAX_REPEATS = 30
GGUF_CONTROL_TOKEN = 3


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


def recognise(connection: Connection, model: str | None, context_tokens: int | None, base: str = "") -> Server:
    listed = connection.call(f"{base}/v1/models", may_load=bool(base))["data"] or []
    owner = listed[0].get("owned_by") if listed else None
    if owner == "llama-swap" and not base:
        # Only a model's own server can tokenize. It may know the model by another name.
        name = model or best_for_code(connection, [each["id"] for each in listed])
        return recognise(connection, None, context_tokens, f"/upstream/{quote(name)}")
    if owner not in ("llamacpp", "vllm", "sglang", "tabbyAPI") and not base:
        if connection.probe("/api/version", "version"):
            return OllamaServer(connection, model, context_tokens)
        if isinstance(models := connection.probe("/api/v1/models", "models"), list):
            return lm_studio(connection, model, models)
    if owner == "tabbyAPI":  # it serves the model that is loaded, whichever is named
        model = connection.probe(f"{base}/v1/model", "id") or model
    model = model or first_of(connection, [each["id"] for each in listed])
    entry: dict[str, Any] = next(
        (each for each in listed if each["id"] == model), listed[0] if len(listed) == 1 else {}
    )
    size = entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx")
    if not size and owner in ("llamacpp", "tabbyAPI"):
        size = (connection.probe(f"{base}/props?model={quote(model)}", "default_generation_settings") or {}).get(
            "n_ctx"
        )
    server = OpenAiServer(connection, model, size or None, base)
    server.find_tokenizer("/v1/token/encode" if owner == "tabbyAPI" else "/tokenize", is_certain=owner == "llamacpp")
    return server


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


def lm_studio(connection: Connection, model: str | None, models: list[Any]) -> Server:
    models = sorted(models, key=lambda each: (not each.get("loaded_instances"), each.get("size_bytes") or 0))
    model = model or best_for_code(connection, (each["key"] for each in models if each.get("type") != "embedding"))
    sizes = (
        instance["config"]["context_length"]
        for each in models
        for instance in each.get("loaded_instances") or ()
        if model in (each["key"], instance.get("id"))
    )
    if not (size := next(sizes, None)):  # the first request loads the model
        connection.call("/v1/completions", {"model": model, "prompt": "\n", "max_tokens": 1}, may_load=True)
    return OpenAiServer(connection, model, size)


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
            "top_k": options.top_k or -1,  # SGLang refuses 0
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


class OllamaServer(Server):
    """Its `/v1/completions` would wrap the prompt in the model's template, so it is asked through its own API."""

    def __init__(self, connection: Connection, model: str | None, context_tokens: int | None) -> None:
        self.connection = connection
        running = {each["name"]: each.get("context_length") for each in connection.probe("/api/ps", "models") or ()}
        if not model:
            # A cloud model would pass the user's text on to another machine.
            own = [each for each in connection.call("/api/tags")["models"] or () if not each.get("remote_host")]
            own = [each for each in own if "bert" not in (each.get("details") or {}).get("family", "")]
            own.sort(key=lambda each: (each["name"] not in running, each.get("size") or 0))
            model = best_for_code(connection, (each["name"] for each in own))
        self.model = model
        connection.advice_on_silence = f" If it stays silent, run `ollama stop {model}`."
        show = {"model": model, "verbose": True}
        shown = connection.call("/api/show", show, may_load=True, max_bytes=VOCABULARY_BYTES)
        self._facts = shown.get("model_info") or {}
        longest = self._facts.get(f"{self._facts.get('general.architecture')}.context_length")
        wanted, loaded = context_tokens or DEFAULT_CONTEXT_TOKENS, running.get(model) or running.get(f"{model}:latest")
        # Ollama loads the model again whenever the size changes, so one that another program has chosen is kept.
        is_loaded_enough = loaded and (loaded >= wanted or not context_tokens)
        self.context_tokens = loaded if is_loaded_enough else min(wanted, longest or wanted)
        connection.call("/api/generate", self._body("", {}) | {"stream": False}, may_load=True)

    def marker_names(self) -> set[str] | None:
        tokens, kinds = (self._facts.pop(f"tokenizer.ggml.{name}", None) or () for name in ("tokens", "token_type"))
        control = {token for token, kind in zip(tokens, kinds, strict=False) if kind == GGUF_CONTROL_TOKEN}
        return control | ALL_MARKERS.intersection(tokens) if tokens else None

    def _body(self, prompt: object, options: Mapping[str, object]) -> dict[str, object]:
        fixed = {"model": self.model, "raw": True, "truncate": False, "keep_alive": OLLAMA_KEEP_ALIVE}
        return fixed | {"prompt": prompt, "options": {**options, "num_ctx": self.context_tokens}}

    async def complete(self, question: Question) -> AsyncGenerator[RemoteStep]:
        prompt, options, logprobs, markers, messages = question
        if options.on_eos == "ignore":
            raise BadRequestError('Ollama cannot take onEos = "ignore"')
        sampling = {
            "num_predict": options.max_tokens,
            "stop": sorted(markers),
            # A model's own file may set these.
            **dict.fromkeys(("presence_penalty", "frequency_penalty"), 0),
            **({} if options.seed is None else {"seed": options.seed}),
            **{name: getattr(options, name) for name in ("temperature", "top_k", "top_p", "min_p", "repeat_penalty")},
        }
        # Only the probabilities say how many tokens a line holds, which we need to know in order to hang up.
        wanted = {"logprobs": True, "top_logprobs": min(logprobs, OLLAMA_MAX_LOGPROBS)}
        route, body = "/api/generate", self._body(prompt, sampling) | wanted
        if messages:
            route, body = "/api/chat", {**body, "messages": messages, "think": False}
            del body["prompt"], body["raw"]
        # A request that only has a prompt read is often cancelled, and an answer in one piece is always safe to leave.
        body["stream"] = options.max_tokens > 1
        unguarded = self.connection.stream(route, body, options.max_tokens, is_sse=False)
        lines = self.connection.hang_ups.guard(unguarded, options.max_tokens)
        recent = deque[str]([], OLLAMA_MAX_REPEATS)
        async with contextlib.aclosing(lines):
            async for line in lines:
                reason = line.get("done_reason") or "stop" if line.get("done") else None
                text = line.get("response") or (line.get("message") or {}).get("content") or ""
                recent += [text.strip()] * bool(text)
                step = step_from_entries(text, line.get("logprobs") or [], reason)
                yield step._replace(is_thought=holds_reasoning(line.get("message") or line))
        if recent.count(recent[0] if recent else "") == OLLAMA_MAX_REPEATS:
            yield step_from_entries("", [], "length")
