"""Tokens' bytes to text and spans: where they end, and how much of them is safe to stream."""

import bisect
import codecs
from collections.abc import Sequence

from llm_ls.core.requests import StopRules
from llm_ls.core.results import Chunk, FinishReason, Span, Token
from llm_ls.tokens.confidence import Candidate, Confidence
from llm_ls.tokens.inline_rules import Ending, inline_end


class OutputText:
    def __init__(
        self,
        stops: Sequence[str] = (),
        reverse_prompts: Sequence[str] = (),
        rules: StopRules | None = None,
        with_spans: bool = False,
    ) -> None:
        self.text = ""
        self.finish_reason: FinishReason | None = None
        self._reverse_prompts = set(reverse_prompts)
        self._stops = set(stops) - self._reverse_prompts
        self._sorted_stops = sorted(self._stops)
        self._rules = rules
        self._confidence = Confidence(rules.min_confidence) if rules else None
        self._streamed = self._streamed_spans = 0
        # Never flushed, so an unfinished character is dropped.
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._with_spans = with_spans
        self._spans: list[Span] = []
        self._spanned = 0  # characters
        self._open_tokens: list[Token] = []

    @property
    def spans(self) -> tuple[Span, ...] | None:
        return tuple(self._spans) if self._with_spans else None

    @property
    def is_inside_character(self) -> bool:
        return bool(self._decoder.getstate()[0])

    def add(self, piece: bytes, candidates: Sequence[Candidate] = (), token: Token | None = None) -> None:
        """`candidates` are the likeliest tokens here, the chosen one first. With none, the piece counts as sure."""
        before, old_size = self.text, len(self.text)
        self.text += self._decoder.decode(piece)
        self._open_tokens += filter(None, [token])
        if not self.is_inside_character:
            self._close_span()
        ends = [self._matched_end(old_size)]
        if self._rules and self._confidence:
            doubt = self._confidence.weigh(before, candidates or [Candidate(self.text[old_size:], 1)])
            ends += [doubt, inline_end(self.text, self._rules, finished=False)]
        if end := min(filter(None, ends), key=lambda end: end.size, default=None):
            self._cut(end.size)
            self.finish(end.reason)

    def add_end(self, candidates: Sequence[Candidate], inserted: Sequence[Span] = ()) -> None:
        """The model chose an end token, which is weighed like any other."""
        if self._confidence and candidates and (doubt := self._confidence.weigh(self.text, candidates)):
            self._cut(doubt.size)
            self.finish(doubt.reason)
        else:
            self.finish("eos", inserted)

    def finish_at_line(self) -> None:
        self._cut(self.text.rindex("\n"))
        self.finish("line")

    def finish(self, reason: FinishReason, inserted: Sequence[Span] = ()) -> None:
        if self._rules and reason != "unsure" and (end := inline_end(self.text, self._rules, finished=True)):
            self._cut(end.size)
            reason = end.reason
        self._close_span()
        for span in inserted:
            self.text, self._open_tokens = self.text + span.text, [*span.tokens]
            self._close_span()
        self.finish_reason = reason

    def take(self) -> Chunk | None:
        """What was not taken yet, less an ending that may still become a stop. With spans, only whole ones."""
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
        for start in range(self._streamed, len(self.text)):
            at = bisect.bisect_left(self._sorted_stops, ending := self.text[start:])
            if any(stop.startswith(ending) for stop in self._sorted_stops[at : at + 1]):
                return start
        return len(self.text)

    def _matched_end(self, old_size: int) -> Ending | None:
        matches = [
            (start + len(string), start, string)
            for string in self._stops | self._reverse_prompts
            if (start := self.text.find(string, max(0, old_size - len(string) + 1))) >= 0
        ]
        if not matches:
            return None
        end, start, string = min(matches)  # the first to end; on a tie, the longest
        return Ending(end, "reversePrompt") if string in self._reverse_prompts else Ending(start, "stop")
