"""Turns a model's tokens into text, and decides where that text ends.

This is pure logic. The engine feeds it tokens from llama.cpp, and the remote backend feeds it tokens from a server.
"""

import bisect
import codecs
from collections.abc import Sequence

from msgspec.structs import replace

from llm_ls.core.requests import Continue, GenerationRequest, Infill, StopRules, Suggest
from llm_ls.core.results import Candidate, Choice, Chunk, FinishReason, Generation, Span, Token, Usage
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.overrun import EndFinder
from llm_ls.tokens.stop_rules import Confidence, Ending, find_ending
from llm_ls.tokens.tokenizer import Tokenizer


class Decoder:
    """One generation, a token at a time: healing, the token limit, markers, and handing a dialogue's turn back.

    `last_piece` is the end of the prompt. `end_strings` are markers as text, for a server that gives no token ids.
    """

    def __init__(
        self,
        request: GenerationRequest,
        prompt: TokenPrompt,
        tokenizer: Tokenizer,
        last_piece: bytes,
        end_strings: Sequence[str] = (),
    ) -> None:
        self._request, self._prompt, self._tokenizer, self._last_piece = request, prompt, tokenizer, last_piece
        options, rules = request.options, request.rules if isinstance(request, Suggest) else None
        self.output = OutputText(options.stop or (), options.reverse_prompts, rules, options.top_probs > 0, end_strings)
        self.healing_bytes = prompt.healing_bytes
        self._generated, self._room = 0, prompt.output_room
        self._end_finder = EndFinder(request.overrun) if isinstance(request, Continue) and request.overrun else None
        self.output.holds_spaces = bool(self._end_finder)

    def add(self, piece: bytes, candidates: Sequence[tuple[bytes, float]] = (), token: Token | None = None) -> None:
        """Takes the next token. `candidates` are the likeliest pieces with their probabilities, this one first."""
        healing, output = self.healing_bytes, self.output
        if self.check_finished():
            return
        if not (
            piece.startswith(healing) or healing.startswith(piece)
        ):  # only a remote model can ignore what was typed
            if isinstance(self._request, Suggest):
                output.finish("unsure")
                return
            healing = b""
        # A token that only repeats typed bytes counts toward no limit, stop or confidence.
        if not healing or len(piece) > len(healing):
            self._generated += 1
            output.add(piece[len(healing) :], self._as_text(candidates), token)
        self.healing_bytes, self._last_piece, self._room = healing[len(piece) :], piece, self._room - 1
        if output.finish_reason == "eos":  # the piece was a marker's text
            self._last_piece = output.text[-1:].encode()
            self._hand_turn_back(None)
        elif self._end_finder and not output.finish_reason:
            output.finish_at(self._end_finder.size_to_keep(output.text, self._generated))
        self.check_finished()

    def add_end(self, candidates: Sequence[tuple[bytes, float]] = (), token: Token | None = None) -> None:
        """Takes a marker. Any marker ends the text, as the end-of-sequence token does."""
        self.output.add_end(self._as_text(candidates))
        self._hand_turn_back(token)

    def check_finished(self) -> bool:
        """Ends the text at the token limit or the context's end. Returns whether it has ended, for any reason."""
        if not self.output.finish_reason and (self._generated >= self._request.options.max_tokens or self._room <= 0):
            self.output.finish("length")
        return bool(self.output.finish_reason)

    def generation(self, evaluated_tokens: int) -> Generation | None:
        if not (output := self.output).finish_reason:
            return None
        usage = Usage(len(self._prompt.tokens), evaluated_tokens, self._generated)
        return Generation(
            output.text, output.finish_reason, usage, self._prompt.truncated, output.spans, output.choices
        )

    def _as_text(self, candidates: Sequence[tuple[bytes, float]]) -> list[Candidate]:
        healing = len(self.healing_bytes)
        return [Candidate(piece[healing:].decode(errors="backslashreplace"), chance) for piece, chance in candidates]

    def _hand_turn_back(self, end: Token | None) -> None:
        """With onEos = "newline", puts a line break in place of the end token, and then the reverse prompt."""
        if (options := self._request.options).on_eos != "newline":
            return
        # A second line break in a row would add a blank line at each turn of a dialogue.
        if isinstance(self._request, Infill) or not self._last_piece.endswith(b"\n"):
            tokens = [replace(end, id=each, bytes=tuple(b"\n")) for each in self._tokenizer.newline] if end else []
            self.output.append("\n", tokens)
        self.output.append("".join(options.reverse_prompts[:1]))


class OutputText:
    """The text so far, and its spans. It is cut at a stop string or a stop rule, and says what is safe to stream."""

    def __init__(
        self,
        stops: Sequence[str] = (),
        reverse_prompts: Sequence[str] = (),
        rules: StopRules | None = None,
        with_spans: bool = False,
        end_strings: Sequence[str] = (),
    ) -> None:
        self.text = ""
        self.finish_reason: FinishReason | None = None
        self.holds_spaces = False  # whether white space is streamed only once text follows it
        kinds: dict[FinishReason, Sequence[str]] = {"stop": stops, "eos": end_strings, "reversePrompt": reverse_prompts}
        self._reasons = {string: reason for reason, strings in kinds.items() for string in strings}
        self._sorted_stops = sorted(self._reasons.keys() - set(reverse_prompts))
        self._rules = rules
        self._confidence = Confidence(rules.min_confidence) if rules else None
        self._streamed = self._streamed_spans = 0
        # This is never flushed, so an unfinished character at the end is dropped.
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._with_spans = with_spans
        self._spans: list[Span] = []
        self._spanned = 0  # characters
        self._open_tokens: list[Token] = []

    @property
    def spans(self) -> tuple[Span, ...] | None:
        return tuple(self._spans) if self._with_spans else None

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(self._confidence.choices) if self._confidence else ()

    @property
    def is_inside_character(self) -> bool:
        return bool(self._decoder.getstate()[0])

    def add(self, piece: bytes, candidates: Sequence[Candidate] = (), token: Token | None = None) -> None:
        """Adds a token's bytes. With no `candidates`, the model counts as sure of it."""
        before, old_size = self.text, len(self.text)
        self.text += self._decoder.decode(piece)
        self._open_tokens += filter(None, [token])
        if not self.is_inside_character:
            self._close_span()
        ends = [self._matched_end(old_size)]
        if self._rules and self._confidence:
            # A token may hold a part of a character, so the text that it has added is not always its own.
            chosen = Candidate(self.text[old_size:], candidates[0].probability if candidates else 1)
            doubt = self._confidence.weigh(before, [chosen, *candidates[1:]])
            ends += [doubt, find_ending(self.text, self._rules, finished=False)]
        if end := min(filter(None, ends), key=lambda end: end.size, default=None):
            self._cut(end.size)
            self.finish(end.reason)

    def add_end(self, candidates: Sequence[Candidate]) -> None:
        """Ends the text at the model's end token, whose confidence is weighed like any other token's."""
        if self._confidence and candidates and (doubt := self._confidence.weigh(self.text, candidates)):
            self._cut(doubt.size)
            self.finish(doubt.reason)
        else:
            self.finish("eos")

    def finish_at_line(self) -> None:
        self._cut(max(0, self.text.rfind("\n")))
        self.finish("line")

    def finish_at(self, size: int | None) -> None:
        if size is not None:
            self._cut(max(size, self._streamed))
            self.finish("length")

    def finish(self, reason: FinishReason) -> None:
        if self._rules and reason != "unsure" and (end := find_ending(self.text, self._rules, finished=True)):
            self._cut(end.size)
            reason = end.reason
        self._close_span()
        self.finish_reason = reason

    def append(self, text: str, tokens: Sequence[Token] = ()) -> None:
        """Adds text of our own after the end. No stop applies to it."""
        self.text, self._open_tokens = self.text + text, [*tokens]
        self._close_span()

    def take_chunk(self) -> Chunk | None:
        """The text that has not been streamed yet, without an ending that may still become a stop string."""
        size, spans = len(self.text) if self.finish_reason else self._safe_size(), []
        if self._with_spans:
            safe, size = size, self._streamed
            for span in self._spans[self._streamed_spans :]:
                if size + len(span.text) > safe:
                    break
                spans.append(span)
                size += len(span.text)
            self._streamed_spans += len(spans)
        text, self._streamed = self.text[self._streamed : size], size
        return Chunk(text, tuple(spans) or None) if text else None

    def _close_span(self) -> None:
        if self._with_spans and self._spanned < len(self.text):
            self._spans.append(Span(self.text[self._spanned :], tuple(self._open_tokens)))
            self._spanned, self._open_tokens = len(self.text), []

    def _cut(self, size: int) -> None:
        self.text = self.text[:size]
        while self._spanned > size:
            span = self._spans.pop()
            self._spanned, self._open_tokens = self._spanned - len(span.text), [*span.tokens]

    def _safe_size(self) -> int:
        end = max(self._streamed, len(self.text.rstrip())) if self.holds_spaces else len(self.text)
        for start in range(self._streamed, end):
            at = bisect.bisect_left(self._sorted_stops, ending := self.text[start:])
            if any(stop.startswith(ending) for stop in self._sorted_stops[at : at + 1]):
                return start
        return end

    def _matched_end(self, old_size: int) -> Ending | None:
        matches = [
            (start + len(string), start, string)
            for string in self._reasons
            if (start := self.text.find(string, max(0, old_size - len(string) + 1))) >= 0
        ]
        if not matches:
            return None
        end, start, string = min(matches)  # the first to end; on a tie, the longest
        return Ending(end if self._reasons[string] == "reversePrompt" else start, self._reasons[string])
