"""Speculative decoding from a text that the output mostly copies, as a rewrite copies its selection.

One pass checks a draft of several tokens, at a fraction of the cost of a pass for each. Every token is still sampled
from the model's own logits, so the output is what it would be with no draft.
"""

from collections.abc import Sequence

from llm_ls.core.requests import Continue
from llm_ls.core.text import common_prefix_length
from llm_ls.engine.jobs import GenerateJob
from llm_ls.engine.pool import Need
from llm_ls.engine.sampling import Logits, Sampler
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer

# A pass holds the last token and the draft, and llama.cpp's fastest code for a CPU takes four tokens at a time.
MIN_DRAFT, MAX_DRAFT = 3, 15
# So many of the output's last tokens must stand in the source too, and no more than the second number are compared.
MIN_MATCH, MAX_MATCH = 2, 16


class Drafter:
    def __init__(self, source: list[int]) -> None:
        self._source = source
        self._place = 0  # where the last draft began
        self._size = MIN_DRAFT

    def draft(self, output: Sequence[int]) -> list[int]:
        """What follows the output's end in the source. Of equal matches, the first since the last draft wins."""
        ending = list(reversed(output[-MAX_MATCH:]))

        def match_at(place: int) -> int:
            return common_prefix_length(ending, self._source[max(0, place - MAX_MATCH) : place][::-1])

        places = [index + 1 for index, token in enumerate(self._source) if token == ending[0]]
        place = max(places, key=lambda each: (match_at(each), each > self._place), default=0)
        if match_at(place) < min(MIN_MATCH, len(output)):
            return []
        self._place = place
        return self._source[place : place + self._size]

    def record(self, was_right: bool) -> None:
        """Drafts grow while the model copies, since the rest of a wrong one is wasted."""
        self._size = min(MAX_DRAFT, 2 * self._size + 1) if was_right else MIN_DRAFT


class DraftingJob(GenerateJob):
    def __init__(self, request: Continue, prompt: TokenPrompt, tokenizer: Tokenizer, sampler: Sampler) -> None:
        super().__init__(request, prompt, tokenizer, sampler)
        self._drafter = Drafter(tokenizer.encode(request.draft_source))
        self._draft: list[int] = []

    def prepare(self) -> list[Need]:
        needs = super().prepare()
        output = self._tokens[len(self._prompt.tokens) :]
        self._draft = []
        if not (needs and output):
            return needs
        room = max(0, self._prompt.output_room - len(output))
        self._draft = self._drafter.draft(output)[:room]
        return [needs[0]._replace(tokens=needs[0].tokens + self._draft, rows=1 + len(self._draft))]

    def _consume(self, positions: range, logits: Logits | None) -> None:
        size = len(self._tokens)
        super()._consume(positions, logits)
        if logits is None or not self._draft:
            return
        for count, row in enumerate(logits[1:], 1):
            if self._tokens[size:] != self._draft[:count]:
                self._drafter.record(was_right=False)
                return
            self._add_token(row)
        self._drafter.record(was_right=True)
