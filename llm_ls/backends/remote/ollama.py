"""Ollama, through its own API."""

import contextlib
import re
from collections import deque
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from llm_ls.backends.remote.connection import Connection, RepeatLimitError
from llm_ls.backends.remote.hidden_markers import Leg, until_hidden_marker
from llm_ls.backends.remote.replies import VOCABULARY_BYTES
from llm_ls.backends.remote.servers import (
    Question,
    RemoteStep,
    Server,
    best_for_code,
    holds_reasoning,
    step_from_entries,
)
from llm_ls.core.errors import BadRequestError
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS
from llm_ls.tokens import families
from llm_ls.tokens.families import ALL_MARKERS

# Ollama's own default of five minutes would unload the model during a coffee break.
KEEP_ALIVE = "30m"
MAX_LOGPROBS = 20
# After so many equal tokens, as in a row of zeros, Ollama before 0.34.1 ends its stream with no closing line.
MAX_REPEATS = 30
GGUF_CONTROL_TOKEN = 3
# From this version on, a control token is left out of the answer, and `stop` cannot match it.
HIDES_MARKERS_SINCE = (0, 30)
# A model may end its answer by starting another file. llama.cpp itself stops only at Qwen's marker for that.
FILE_MARKERS = {name for family in families.FAMILIES for name in families.marker_names(family.other_file)}
UNSTOPPED_MARKERS = FILE_MARKERS - {"<|file_sep|>"}


def step_from_line(line: Any) -> RemoteStep:
    reason = line.get("done_reason") or "stop" if line.get("done") else None
    text = line.get("response") or (line.get("message") or {}).get("content") or ""
    step = step_from_entries(text, line.get("logprobs") or [], reason)
    return step._replace(is_thought=holds_reasoning(line.get("message") or line))


class OllamaServer(Server):
    """Its `/v1/completions` would wrap the prompt in the model's template, so it is asked through its own API."""

    def __init__(self, connection: Connection, model: str | None, context_tokens: int | None, version: str) -> None:
        self.connection = connection
        self._version = tuple(int(number) for number in re.findall(r"\d+", version)[:2])
        self._may_write_past_marker = False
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
        self._may_write_past_marker = self._version >= HIDES_MARKERS_SINCE and bool(control & UNSTOPPED_MARKERS)
        return control | ALL_MARKERS.intersection(tokens) if tokens else None

    def _body(self, prompt: object, options: Mapping[str, object]) -> dict[str, object]:
        fixed = {"model": self.model, "raw": True, "truncate": False, "keep_alive": KEEP_ALIVE}
        return fixed | {"prompt": prompt, "options": {**options, "num_ctx": self.context_tokens}}

    def complete(self, question: Question) -> AsyncGenerator[RemoteStep]:
        if question.options.on_eos == "ignore":
            raise BadRequestError('Ollama cannot take onEos = "ignore"')
        if self._may_write_past_marker and not question.messages:
            return until_hidden_marker(question, self._leg)
        return self._streamed(question)

    async def _streamed(self, question: Question) -> AsyncGenerator[RemoteStep]:
        recent = deque[bytes]([], MAX_REPEATS)
        try:
            async with contextlib.aclosing(self._lines(question, stop=sorted(question.markers))) as lines:
                async for line in lines:
                    step = step_from_line(line)
                    if step.token.bytes:
                        recent.append(bytes(step.token.bytes).strip())
                    yield step
            has_hit_limit = len(recent) == MAX_REPEATS and len(set(recent)) == 1
        except RepeatLimitError:
            has_hit_limit = True
        if has_hit_limit:
            yield step_from_entries("", [], "length")

    async def _leg(self, question: Question) -> Leg:
        # A token that might begin a stop string would be held back, and so look hidden. The decoder finds such text.
        async with contextlib.aclosing(self._lines(question, stop=[])) as stream:
            lines = [line async for line in stream]
        steps = [step_from_line(line) for line in lines]
        visible = [step._replace(finish_reason=None) for step in steps if step.token.bytes]
        if not (steps and steps[-1].finish_reason):
            return Leg(visible, "error", len(visible))
        return Leg(visible, steps[-1].finish_reason, lines[-1].get("eval_count") or 0)

    def _lines(self, question: Question, stop: list[str]) -> AsyncGenerator[Any]:
        options = question.options
        sampling = {
            "num_predict": options.max_tokens,
            "stop": stop,
            # A model's own file may set these.
            **dict.fromkeys(("presence_penalty", "frequency_penalty"), 0),
            **({} if options.seed is None else {"seed": options.seed}),
            **{name: getattr(options, name) for name in ("temperature", "top_k", "top_p", "min_p", "repeat_penalty")},
        }
        # Only the probabilities say how many tokens a line holds, which we need to know in order to hang up.
        wanted = {"logprobs": True, "top_logprobs": min(question.logprobs, MAX_LOGPROBS)}
        route, body = "/api/generate", self._body(question.prompt, sampling) | wanted
        if question.messages:
            route, body = "/api/chat", {**body, "messages": question.messages, "think": False}
            del body["prompt"], body["raw"]
        # A request that only has a prompt read is often cancelled, and an answer in one piece is always safe to leave.
        body["stream"] = options.max_tokens > 1
        unguarded = self.connection.stream(route, body, options.max_tokens, is_sse=False)
        return self.connection.hang_ups.guard(unguarded, options.max_tokens)
