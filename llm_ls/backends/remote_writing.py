"""One generation on a remote server, ended by our own rules."""

import contextlib
import math
from typing import Any

from llm_ls.backends.backend import OnChunk
from llm_ls.backends.endpoint import Endpoint, RemoteError
from llm_ls.core.requests import Priority, Request, TextPrompt
from llm_ls.core.results import Alternative, Generation, Span, Token, Usage
from llm_ls.tokens.confidence import Candidate
from llm_ls.tokens.output import OutputText
from llm_ls.tokens.prompts import TokenPrompt

UNKNOWN_ID = -1
MAX_LOGPROBS = 5  # some servers refuse to list more


def body_of(request: Request, prompt: TokenPrompt, markers: frozenset[int]) -> dict[str, object]:
    options = request.options
    only_reads = request.priority >= Priority.CURSOR or not options.max_tokens
    return {
        "prompt": prompt.tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 1 if only_reads else options.max_tokens + len(prompt.healing_bytes),
        "logprobs": options.top_probs or (MAX_LOGPROBS if request.rules and request.rules.min_confidence else None),
        "ignore_eos": options.on_eos == "ignore",
        "stop_token_ids": [] if options.on_eos == "ignore" else sorted(markers),
        **dict.fromkeys(("repeat_penalty", "repetition_penalty"), options.repeat_penalty),
        **{name: getattr(options, name) for name in ("temperature", "top_k", "top_p", "min_p", "seed")},
    }


def token_in(choice: Any) -> Token:
    """vLLM may put several tokens in a chunk, and gives no ids. They count as one."""
    data, probabilities = (choice.get("text") or "").encode(), choice.get("logprobs") or {}
    token_id, others = UNKNOWN_ID, []
    logprobs = probabilities.get("token_logprobs") or []
    for first in (probabilities.get("top_logprobs") or [])[:1]:
        others = [(UNKNOWN_ID, text, logprob) for text, logprob in (first or {}).items()]
    for entry in probabilities.get("content") or []:
        token_id, logprobs = entry["id"], [entry["logprob"]]
        others = [(each["id"], each["token"], each["logprob"]) for each in entry["top_logprobs"]]
    alternatives = (
        Alternative(id, tuple(text.encode()), math.exp(logprob), text or None) for id, text, logprob in others
    )
    return Token(token_id, tuple(data), math.exp(sum(filter(None, logprobs))), tuple(alternatives))


def candidates_of(token: Token) -> list[Candidate]:
    text = bytes(token.bytes).decode()
    others = (Candidate(each.text or "", each.probability) for each in token.alternatives if each.text != text)
    return [Candidate(text, token.probability), *others]


async def write(
    endpoint: Endpoint, request: Request, prompt: TokenPrompt, markers: frozenset[int], on_chunk: OnChunk | None
) -> Generation:
    options, healing_bytes = request.options, prompt.healing_bytes
    output = OutputText(options.stop or (), options.reverse_prompts, request.rules, options.top_probs > 0)
    generated = cached = 0
    async with contextlib.aclosing(endpoint.complete(body_of(request, prompt, markers))) as chunks:
        async for chunk in chunks:
            cached = ((chunk.get("usage") or {}).get("prompt_tokens_details") or {}).get("cached_tokens") or cached
            for choice in chunk.get("choices", ()):
                data = bytes((token := token_in(choice)).bytes)
                if not (data.startswith(healing_bytes) or healing_bytes.startswith(data)):
                    healing_bytes = b""
                    if not isinstance(request.source, TextPrompt):
                        output.finish("unsure")
                        break
                # The probability of a word that is partly typed says little of its ending.
                new, candidates, healing_bytes = (
                    data[len(healing_bytes) :],
                    [] if healing_bytes else candidates_of(token),
                    healing_bytes[len(data) :],
                )
                if new and generated < options.max_tokens:
                    generated += 1
                    output.add(new, candidates, token)
                has_ended = choice.get("finish_reason") == "stop" or token.id in markers
                if not output.finish_reason and (
                    choice.get("finish_reason") or has_ended or generated >= options.max_tokens
                ):
                    turn = ["\n"] * (not output.text.endswith("\n")) + [*options.reverse_prompts[:1]]
                    wants_turn = has_ended and options.on_eos == "newline"
                    output.finish("eos" if has_ended else "length", [Span(text) for text in turn if wants_turn])
            if request.stream and on_chunk and (piece := output.take()):
                on_chunk(piece)
            if output.finish_reason:
                usage = Usage(len(prompt.tokens), len(prompt.tokens) - cached, generated)
                return Generation(output.text, output.finish_reason, usage, prompt.truncated, output.spans)
    raise RemoteError(f"{endpoint.name} ended its answer early. See its log.")
