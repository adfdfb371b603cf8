"""The live KV sequence, and the only call of llama_decode."""

import ctypes

import llama_cpp
import numpy as np

from llm_ls.core.errors import LlmLsError
from llm_ls.core.sequences import common_start
from llm_ls.engine import native
from llm_ls.engine.distribution import Logits
from llm_ls.engine.model import Model
from llm_ls.engine.snapshots import Snapshot, Snapshots

# Copying the sequence costs about as much as evaluating this many tokens.
WORTH_A_COPY = 32
BYTES = ctypes.POINTER(ctypes.c_uint8)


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
        self._context, self._memory, self.size = context, memory, size
        self._batch_size = llama_cpp.llama_n_batch(context)  # a larger batch aborts the process
        self._vocabulary_size = model.vocabulary_size
        # A recurrent or hybrid model cannot forget only its last tokens.
        self._can_roll_back = not (
            llama_cpp.llama_model_is_recurrent(model.handle) or llama_cpp.llama_model_is_hybrid(model.handle)
        )
        self._tokens: list[int] = []
        self._snapshots = Snapshots()

    def advance(self, tokens: list[int], rows: int = 1) -> tuple[range, Logits | None]:
        """Evaluates one batch on the way to holding `tokens`, and returns its positions.

        With the last batch come the logits after each of the last `rows` tokens. They are valid until the next call.
        """
        # Logits are not kept, so even a full hit evaluates those tokens again.
        self._go_back_to(tokens[:-rows])
        start = len(self._tokens)
        is_last = len(tokens) - start <= self._batch_size
        batch = tokens[start : None if is_last else min(start + self._batch_size, len(tokens) - rows)]
        logits = self._decode(batch, rows if is_last else 1)
        return range(start, len(self._tokens)), logits if is_last else None

    def _decode(self, tokens: list[int], rows: int) -> Logits:
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(ids, len(tokens))
        batch.logits = (ctypes.c_int8 * len(tokens))(*[0] * (len(tokens) - rows), *[1] * rows)
        if code := llama_cpp.llama_decode(self._context, batch):
            self._roll_back(0)
            raise LlmLsError(f"llama.cpp could not evaluate the prompt (code {code}): {native.take_error()}.")
        self._tokens += tokens
        # Fetching the logits also waits for a GPU, so that a cancel never finds batches queued there.
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits(self._context), (rows, self._vocabulary_size))

    def _go_back_to(self, wanted: list[int]) -> None:
        """Leaves the longest beginning of `wanted` that needs no evaluating, and saves what that displaces."""

        def usable(tokens: list[int]) -> int:
            shared = common_start(tokens, wanted)
            return shared if self._can_roll_back or shared == len(tokens) else 0

        live = usable(self._tokens)
        stored, snapshot = self._snapshots.best(usable) if len(wanted) - live > WORTH_A_COPY else (0, None)
        if stored < live + WORTH_A_COPY:
            snapshot = None
        if snapshot and len(snapshot.tokens) - stored < WORTH_A_COPY:
            self._snapshots.forget(snapshot)  # it lives on as the sequence
        if len(self._tokens) - live >= WORTH_A_COPY:
            self._save()
        if snapshot:
            self._restore(snapshot)
        self._roll_back(usable(self._tokens))

    def _save(self) -> None:
        state = np.empty(llama_cpp.llama_state_seq_get_size(self._context, 0), np.uint8)
        if llama_cpp.llama_state_seq_get_data(self._context, state.ctypes.data_as(BYTES), len(state), 0):
            self._snapshots.keep(Snapshot(self._tokens.copy(), state))

    def _restore(self, snapshot: Snapshot) -> None:
        self._roll_back(0)
        if llama_cpp.llama_state_seq_set_data(
            self._context, snapshot.state.ctypes.data_as(BYTES), len(snapshot.state), 0
        ):
            self._tokens = snapshot.tokens.copy()

    def _roll_back(self, size: int) -> None:
        if size and (size == len(self._tokens) or llama_cpp.llama_memory_seq_rm(self._memory, 0, size, -1)):
            del self._tokens[size:]
        else:
            llama_cpp.llama_memory_clear(self._memory, False)
            self._tokens.clear()
