"""The live KV sequence, and the only call of llama_decode."""

import bisect

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from llm_ls.core.errors import LlmLsError
from llm_ls.engine import native
from llm_ls.engine.model import Model

Logits = NDArray[np.float32]


def common_start(a: list[int], b: list[int]) -> int:
    size = min(len(a), len(b))
    # Typing changes only the last few tokens; comparing slices keeps the rest out of Python.
    known = near if a[: (near := max(0, size - 16))] == b[:near] else 0
    return known + bisect.bisect(range(known + 1, size + 1), False, key=lambda end: a[known:end] != b[known:end])


class Cache:
    def __init__(self, model: Model, size: int, batch_size: int, threads: int) -> None:
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = size
        params.n_batch = params.n_ubatch = batch_size
        params.n_threads = params.n_threads_batch = threads
        context = llama_cpp.llama_init_from_model(model.handle, params)
        if not context:
            raise LlmLsError(
                f"Cannot make a context of {size} tokens: {native.take_error()}. "
                "Lower contextTokens, or choose a smaller model."
            )
        memory = llama_cpp.llama_get_memory(context)
        if not memory:
            raise LlmLsError("This model does not generate text. Choose a code or language model.")
        self.context, self._memory, self.size = context, memory, size
        self._batch_size = llama_cpp.llama_n_batch(context)  # a larger batch aborts the process
        self._vocabulary_size = model.vocabulary_size
        self._tokens: list[int] = []

    def advance(self, tokens: list[int]) -> tuple[range, Logits | None]:
        """Evaluates one batch on the way to holding `tokens`, and returns its positions.

        The logits come with the last batch, and are valid until the next call.
        """
        # Logits are not kept, so even a full hit evaluates its last token again.
        self._roll_back(min(common_start(self._tokens, tokens), len(tokens) - 1))
        start = len(self._tokens)
        batch = tokens[start : start + self._batch_size]
        ids = (llama_cpp.llama_token * len(batch))(*batch)
        if code := llama_cpp.llama_decode(self.context, llama_cpp.llama_batch_get_one(ids, len(batch))):
            self._roll_back(0)
            raise LlmLsError(f"llama.cpp could not evaluate the prompt (code {code}): {native.take_error()}.")
        self._tokens += batch
        # Fetching the logits also waits for a GPU, so that a cancel never finds batches queued there.
        row = llama_cpp.llama_get_logits_ith(self.context, -1)
        logits = np.ctypeslib.as_array(row, (self._vocabulary_size,))
        return range(start, len(self._tokens)), logits if len(self._tokens) == len(tokens) else None

    def _roll_back(self, size: int) -> None:
        if size and (size == len(self._tokens) or llama_cpp.llama_memory_seq_rm(self._memory, 0, size, -1)):
            del self._tokens[size:]
        else:  # a recurrent or hybrid model cannot forget only its last tokens
            llama_cpp.llama_memory_clear(self._memory, False)
            self._tokens.clear()
