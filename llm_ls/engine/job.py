"""The decode loop, turned inside out: a job advances by one small batch for each `step`."""

import numpy as np

from llm_ls.core.requests import Generation, Request, Usage
from llm_ls.engine.cache import Cache, Logits
from llm_ls.engine.sampler import Chain, Greedy, allow_only, probability
from llm_ls.tokens.healing import agreeing_tokens
from llm_ls.tokens.output import Output
from llm_ls.tokens.prompts import Prompt
from llm_ls.tokens.tokenizer import Tokenizer


class Job:
    """Owns its tokens, sampler and stop state, so that other jobs may use the cache between its steps."""

    def __init__(self, request: Request, prompt: Prompt, tokenizer: Tokenizer, cache: Cache) -> None:
        self._options = options = request.options
        self._prompt, self._tokenizer, self._cache = prompt, tokenizer, cache
        self._tokens, self._owed = list(prompt.tokens), prompt.owed
        self._evaluated = self._generated = 0
        self._weighs_confidence = bool(request.rules and request.rules.min_confidence)
        is_greedy = options.temperature == 0 and options.repeat_penalty == 1
        self._sampler = Greedy() if is_greedy else Chain(cache, options, len(tokenizer.pieces), prompt.tokens)
        self.output = Output(options.stop or (), options.reverse_prompts, request.rules)

    def step(self) -> Generation | None:
        positions, logits = self._cache.advance(self._tokens)
        self._evaluated += len(range(positions.start, min(positions.stop, len(self._prompt.tokens))))
        if logits is None:
            return None
        if self._generated < self._options.max_tokens:
            self._take_token(logits)
        is_spent = self._generated >= self._options.max_tokens or len(self._tokens) >= self._cache.size
        if is_spent and not self.output.finish_reason:
            self.output.finish("length")
        if not self.output.finish_reason:
            return None
        usage = Usage(len(self._prompt.tokens), self._evaluated, self._generated)
        return Generation(self.output.text, self.output.finish_reason, usage, self._prompt.truncated)

    def _take_token(self, logits: Logits) -> None:
        if self._owed:
            allow_only(logits, agreeing_tokens(self._tokenizer, self._owed))
        elif self._options.on_eos == "ignore":
            logits[list(self._tokenizer.markers)] = -np.inf
        token = self._sampler.choose(logits)
        if token in self._tokenizer.markers:
            hand_back = "".join(("\n", *self._options.reverse_prompts[:1]))
            self.output.finish("eos", hand_back if self._options.on_eos == "newline" else "")
            return
        self._tokens.append(token)
        piece = self._tokenizer.pieces[token]
        only_repeats = bool(self._owed) and len(piece) <= len(self._owed)
        new, self._owed = piece[len(self._owed) :], self._owed[len(piece) :]
        if not only_repeats:
            self._generated += 1
            self.output.add(new, probability(logits, token) if self._weighs_confidence else 1)
