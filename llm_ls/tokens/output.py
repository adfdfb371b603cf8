"""Tokens' bytes to text: where it ends, and how much of it is safe to stream."""

import codecs
from collections.abc import Sequence

from llm_ls.core.requests import FinishReason, InlineRules
from llm_ls.tokens.inline_rules import End, inline_end, unsure_end


class Output:
    def __init__(
        self, stops: Sequence[str] = (), reverse_prompts: Sequence[str] = (), rules: InlineRules | None = None
    ) -> None:
        self.text = ""
        self.finish_reason: FinishReason | None = None
        self._reverse_prompts = set(reverse_prompts)
        self._stops = set(stops) - self._reverse_prompts
        self._rules = rules
        self._confidence = 1.0
        self._streamed = 0
        # Never flushed, so an unfinished character is dropped.
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def add(self, piece: bytes, probability: float = 1.0) -> None:
        old_size = len(self.text)
        self.text += self._decoder.decode(piece)
        ends = [self._matched_end(old_size)]
        if self._rules:
            self._confidence *= probability
            ends.append(inline_end(self.text, self._rules, finished=False))
            if self._confidence < self._rules.min_confidence:
                ends.append(unsure_end(self.text, old_size))
        if end := min(filter(None, ends), key=lambda end: end.size, default=None):
            self.text = self.text[: end.size]
            self.finish(end.reason)

    def finish(self, reason: FinishReason, inserted: str = "") -> None:
        if self._rules and (end := inline_end(self.text, self._rules, finished=True)):
            self.text, reason = self.text[: end.size], end.reason
        self.text += inserted
        self.finish_reason = reason

    def take(self) -> str:
        """The text that was not taken yet, less an ending that may still become a stop."""
        size = len(self.text) if self.finish_reason else self._safe_size()
        piece, self._streamed = self.text[self._streamed : size], size
        return piece

    def _safe_size(self) -> int:
        for start in range(self._streamed, len(self.text)):
            if any(stop.startswith(self.text[start:]) for stop in self._stops):
                return start
        return len(self.text)

    def _matched_end(self, old_size: int) -> End | None:
        matches = [
            (start + len(string), start, string)
            for string in self._stops | self._reverse_prompts
            if (start := self.text.find(string, max(0, old_size - len(string) + 1))) >= 0
        ]
        if not matches:
            return None
        end, start, string = min(matches)  # the first to end; on a tie, the longest
        return End(end, "reversePrompt") if string in self._reverse_prompts else End(start, "stop")
