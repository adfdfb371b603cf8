"""The probabilities that the model gives a text's own tokens."""

from llm_ls.core.requests import TextPrompt, ToScore
from llm_ls.core.results import Chunk, Generation, Usage
from llm_ls.engine.cache import Cache
from llm_ls.engine.distribution import Distribution
from llm_ls.tokens.continuation import unhealed_prompt
from llm_ls.tokens.output import OutputText
from llm_ls.tokens.tokenizer import Tokenizer

# Each token of a batch takes a row of logits the size of the vocabulary.
ROWS = 32


class Scoring:
    def __init__(self, source: ToScore, alternatives: int, tokenizer: Tokenizer, cache: Cache) -> None:
        self._tokenizer, self._cache, self._alternatives = tokenizer, cache, alternatives
        self._seen = unhealed_prompt(tokenizer, TextPrompt((source.context,)), cache.size // 2).tokens
        self._tokens, self._done = tokenizer.encode(source.text), 0
        self._output = OutputText(with_spans=True)

    def take(self) -> Chunk | None:
        return self._output.take()

    def step(self) -> Generation | None:
        if batch := self._tokens[self._done : self._done + min(ROWS, self._cache.size // 2)]:
            if len(self._seen) + len(batch) > self._cache.size:
                self._seen = self._seen[-self._cache.size // 2 :]
            if (rows := self._cache.advance(self._seen + batch[:-1], len(batch))[1]) is not None:
                for token, logits in zip(batch, rows, strict=True):
                    distribution = Distribution(logits, self._tokenizer)
                    described = distribution.describe(token, self._alternatives, self._output.is_inside_character)
                    self._output.add(self._tokenizer.pieces[token], token=described)
                self._seen, self._done = self._seen + batch, self._done + len(batch)
            return None
        self._output.finish("length")
        return Generation(self._output.text, "length", Usage(self._done), False)
