"""A model on a server that we have recognised: it plans a prompt, sends it, and feeds the answer to the decoder."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from llm_ls.backends.backend import OnChunk
from llm_ls.backends.remote.connection import Connection, RemoteError
from llm_ls.backends.remote.pace import Pace
from llm_ls.backends.remote.recognise import recognise
from llm_ls.backends.remote.replies import TooMuchError, max_text_bytes
from llm_ls.backends.remote.servers import Question, RemoteStep
from llm_ls.backends.remote.tokenizers import DEFUSER, EstimatingTokenizer, open_tokenizer, text_of_marker
from llm_ls.core import requests
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS, MAX_INLINE_TOKENS
from llm_ls.core.requests import AnchoredPrompt, AnyRequest, GenerationRequest, Priority, TextPrompt
from llm_ls.core.results import Generation, ModelStatus
from llm_ls.core.settings import Settings
from llm_ls.core.speed import REMOTE_SPEED
from llm_ls.tokens.decoder import Decoder
from llm_ls.tokens.families import NO_FIM, NO_FIM_WARNING, family_named
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.planner import TOO_LONG, PromptPlanner, WindowSizes, window_sizes

LAST_WORD = re.compile(r"[ \t]?\w{0,64}\Z")
LOGPROBS = 5  # some servers refuse to list more
# Servers keep a few places in their context for themselves, and add a BOS token to a text.
SPARE_TOKENS, TEMPLATE_TOKENS = 8, 64


class RemoteModel:
    """Creating one asks the server for its model and markers. That blocks, and sends none of the user's text."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        connection.renew_key()
        self.server = recognise(connection, settings.remote_model, settings.context_tokens)
        family = family_named(settings.remote_family) if settings.remote_family else None
        self.tokenizer, self._warning = open_tokenizer(self.server, family)
        self.pace, self._uses_all = Pace(), bool(settings.context_tokens)
        wanted, limit = settings.context_tokens or DEFAULT_CONTEXT_TOKENS, self.server.context_tokens
        self._size = min(wanted, limit - SPARE_TOKENS) if limit else wanted
        self._smallest = self._size // 3
        self._planner = PromptPlanner(self.tokenizer, self._size, lambda _: 0)

    @property
    def _sizes(self) -> WindowSizes:
        size = self._size if self._uses_all else min(self._size, self.pace.window_tokens + MAX_INLINE_TOKENS)
        return window_sizes(size, REMOTE_SPEED, uses_all=True)

    @property
    def status(self) -> ModelStatus:
        family, model, sizes = self.tokenizer.family, self.server.model, self._sizes
        status = ModelStatus("ready", model, self.server.connection.name, family=family.name, has_chat_template=True)
        warning = NO_FIM_WARNING.format(model) if family is NO_FIM else self._warning
        return replace(status, window_tokens=sizes.alone, file_tokens=sizes.files, fim_warning=warning)

    def shrink(self, request: GenerationRequest) -> bool:
        """Makes prompts shorter, since some text takes more tokens than we estimate. Returns whether that may help."""
        is_chat = isinstance(request, requests.Continue) and request.prompt.messages  # it is never cut
        if is_chat or not isinstance(self.tokenizer, EstimatingTokenizer) or self._size <= self._smallest:
            return False
        self._size = self._size * 2 // 3
        self._planner = PromptPlanner(self.tokenizer, self._size, lambda _: 0)
        return True

    def plan(self, request: AnyRequest) -> TokenPrompt:
        """A server cannot be held to the typed bytes, so the last word is only left out, for the model to retype."""
        match request:
            case requests.Continue(TextPrompt(messages=[*_, last] as messages, template=None), options) if (
                last.role != "assistant" and not options.top_probs
            ):
                # The server applies its template, so these tokens only say how much room is left.
                tokens = self.tokenizer.encode("\n".join(each.content for each in messages))
                if (room := self._size - len(tokens) - TEMPLATE_TOKENS) < min(options.max_tokens, self._size // 2):
                    raise LlmLsError(TOO_LONG)
                return TokenPrompt(tokens, False, output_room=room)
            case requests.Tokenize(TextPrompt((), ())):  # it only waits for the model
                return TokenPrompt([], False)
            case requests.Suggest(AnchoredPrompt(typed=typed) as prompt):
                held = match[0] if (match := LAST_WORD.search(typed[-65:])) else ""
                request = replace(request, prompt=replace(prompt, typed=typed.removesuffix(held)))
            case requests.Continue(TextPrompt([str(text)]) as prompt, forced=None):
                held = " " * text.endswith(" ")  # sampled text would seldom agree with a whole word
                request = replace(request, prompt=replace(prompt, parts=(text.removesuffix(held),)))
            case requests.Tokenize() if isinstance(self.tokenizer, EstimatingTokenizer):
                raise BadRequestError("the server at remote.url does not give its tokens")
            case requests.Infill() | requests.Tokenize(TextPrompt([str()])):
                held = ""
            case _:
                raise BadRequestError(
                    "with remote.url, the model can only suggest, fill a gap, continue a string or chat"
                )
        return dataclasses.replace(self._planner.plan(request, REMOTE_SPEED, self._sizes), healing_bytes=held.encode())

    def _question(self, request: GenerationRequest, prompt: TokenPrompt) -> Question:
        options, tokenizer = request.options, self.tokenizer
        only_reads = request.priority >= Priority.CURSOR or not options.max_tokens
        limit = 1 if only_reads else min(options.max_tokens + len(prompt.healing_bytes), max(1, prompt.output_room))
        weighs_confidence = isinstance(request, requests.Suggest) and request.rules.min_confidence
        named = tokenizer.vocabulary.named.items()
        messages = request.prompt.messages if isinstance(request, requests.Continue) else ()
        return Question(
            tokenizer.as_text(prompt.tokens) if isinstance(tokenizer, EstimatingTokenizer) else prompt.tokens,
            replace(options, max_tokens=limit),
            options.top_probs or (LOGPROBS if weighs_confidence else 0),
            {name: token for name, token in named if token in tokenizer.markers},
            [{"role": each.role, "content": tokenizer.vocabulary.defused(each.content)} for each in messages],
        )

    async def generate(self, request: GenerationRequest, prompt: TokenPrompt, on_chunk: OnChunk | None) -> Generation:
        """Feeds the server's tokens to the same decoder that ends a local generation."""
        question, connection = self._question(request, prompt), self.server.connection
        last_piece = (
            "".join(map(str, request.prompt.parts))[-1:].encode() if isinstance(request, requests.Continue) else b""
        )
        decoder = Decoder(request, prompt, self.tokenizer, last_piece, [*map(text_of_marker, question.markers)])
        self.pace.note_prompt(prompt.tokens)
        has_probabilities = False
        max_tokens = question.options.max_tokens
        text_room = max_text_bytes(max_tokens)
        async with contextlib.aclosing(self.server.complete(question)) as steps:
            for count in itertools.count():
                with connection.explained():
                    async with self.pace.waiting(is_first_token=not count):
                        step = await self._next_progress(steps)
                    text_room -= len(step.token.bytes) if step else 0
                    if text_room < 0:
                        raise TooMuchError(f"more text than the {max_tokens} tokens that were asked for can hold")
                if not step or step.finish_reason in ("abort", "error"):
                    break
                has_probabilities |= step.has_probability
                self._feed(decoder, step)
                if isinstance(request, requests.Suggest):
                    self._end_at_line(decoder, request, has_probabilities)
                if on_chunk and (chunk := decoder.output.take_chunk()):
                    on_chunk(chunk)
                if generation := decoder.generation(len(prompt.tokens) - step.cached_tokens):
                    return generation
        raise RemoteError(f"{connection.name} ended its answer early. See its log.")

    async def _next_progress(self, steps: AsyncIterator[RemoteStep]) -> RemoteStep | None:
        """Skips the events that say nothing, so that they count as silence."""
        async for step in steps:
            if step.token.bytes or step.token.id in self.tokenizer.markers or step.finish_reason or step.is_thought:
                return step
        return None

    def _feed(self, decoder: Decoder, step: RemoteStep) -> None:
        token = step.token
        is_marker = token.id in self.tokenizer.markers
        # The model may copy the invisible character that keeps a marker's name in the prompt from being one.
        if (piece := bytes(token.bytes).replace(DEFUSER.encode(), b"")) and not is_marker:
            others = ((bytes(each.bytes), each.probability) for each in token.alternatives if each.bytes != token.bytes)
            # The probability of a word that is partly typed says little about its ending.
            decoder.add(piece, [] if decoder.healing_bytes else [(piece, token.probability), *others], token)
        if not decoder.check_finished() and (step.finish_reason == "stop" or is_marker):
            decoder.add_end()
        elif step.finish_reason and not decoder.output.finish_reason:
            decoder.output.finish("length")

    def _end_at_line(self, decoder: Decoder, request: requests.Suggest, has_probabilities: bool) -> None:
        output, writes_block = decoder.output, request.rules.waits_for_block or self.pace.speed.writes_blocks
        if output.finish_reason == "length" and not has_probabilities:
            output.finish_at_line()  # nothing says whether the beginning of the last line is worth showing
        elif not output.finish_reason and "\n" in output.text and not writes_block:
            output.finish_at_line()
