"""llama.cpp's context, which holds the KV cache. Here is the only call of llama_decode."""

import ctypes
import time
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from llm_ls.core.errors import Fix, LlmLsError, SettingError
from llm_ls.engine import native
from llm_ls.engine.model import Model
from llm_ls.engine.sampling import Logits

SavedState = NDArray[np.uint8]
BYTES = ctypes.POINTER(ctypes.c_uint8)
CACHE_FULL, ABORTED = 1, 2
NO_CALLBACK = llama_cpp.ggml_abort_callback()
# A recurrent model reserves a whole state for each sequence, which can be tens of megabytes.
SEQUENCES, RECURRENT_SEQUENCES = 16, 8


class CacheFullError(Exception):
    pass


class BatchEntry(NamedTuple):
    """Tokens to add to one sequence at position `start`. Logits are wanted after each of the last `rows`."""

    sequence_id: int
    start: int
    tokens: list[int]
    rows: int


class LlamaContext:
    """All sequences share one KV cache of `size` tokens, in which a beginning that they share is stored once."""

    def __init__(self, model: Model, size: int, batch_size: int, threads: int, watcher: object = None) -> None:
        """`watcher` is a `ggml_backend_sched_eval_callback`, which sees the nodes of each pass."""
        # A recurrent model keeps one state for all that it has read, so it cannot forget only its last tokens.
        self.is_recurrent = bool(
            llama_cpp.llama_model_is_recurrent(model.handle) or llama_cpp.llama_model_is_hybrid(model.handle)
        )
        self.sliding_window = int(llama_cpp.llama_model_n_swa(model.handle))  # in tokens, and 0 in most models
        self.max_sequences = RECURRENT_SEQUENCES if self.is_recurrent else SEQUENCES
        params = llama_cpp.llama_context_default_params()
        params.n_ctx, params.n_seq_max, params.kv_unified = size, self.max_sequences, True
        params.n_batch = params.n_ubatch = batch_size
        params.n_threads = params.n_threads_batch = threads
        if watcher:
            params.cb_eval = watcher
        if not (handle := llama_cpp.llama_init_from_model(model.handle, params)):
            fix = Fix("Lower", "context_tokens", ", or choose a smaller model.")
            raise SettingError(f"Cannot make a context of {size} tokens: {native.take_error()}.", fix)
        if not (memory := llama_cpp.llama_get_memory(handle)):
            raise LlmLsError("This model does not generate text. Choose a code or language model.")
        self._handle, self._memory, self.size = handle, memory, size
        self.batch_size = llama_cpp.llama_n_batch(handle)  # a larger batch would abort the process
        self._batch = llama_cpp.llama_batch_init(self.batch_size, 0, 1)
        self.close = weakref.finalize(self, llama_cpp.llama_free, handle)
        self.close.atexit = False
        self._vocabulary_size, self._abort = model.vocabulary_size, NO_CALLBACK
        self.seconds = 0.0  # the total time in llama_decode

    def use_threads(self, threads: int) -> None:
        llama_cpp.llama_set_n_threads(self._handle, threads, threads)

    def abort_when(self, condition: Callable[[], bool] | None) -> None:
        """Makes a batch on the CPU stop as soon as the condition holds. Checking it costs a few percent."""
        if not self.is_recurrent and (condition or self._abort):  # an abort would leave a recurrent state half written
            self._abort = llama_cpp.ggml_abort_callback(lambda _: condition()) if condition else NO_CALLBACK
            llama_cpp.llama_set_abort_callback(self._handle, self._abort, ctypes.c_void_p())

    def decode(self, entries: Sequence[BatchEntry]) -> Logits | None:
        """Runs one pass. Returns the rows of logits in order, valid until the next pass, or None if it was aborted."""
        batch, at = self._batch, 0
        for entry in entries:
            for index, token in enumerate(entry.tokens):
                batch.token[at], batch.pos[at] = token, entry.start + index
                batch.n_seq_id[at], batch.seq_id[at][0] = 1, entry.sequence_id
                batch.logits[at] = index >= len(entry.tokens) - entry.rows
                at += 1
        batch.n_tokens, began = at, time.perf_counter()
        code = llama_cpp.llama_decode(self._handle, batch)
        llama_cpp.llama_synchronize(self._handle)  # so that a cancel never finds batches queued on a GPU
        self.seconds += time.perf_counter() - began
        error = native.take_error()
        if code == CACHE_FULL:
            raise CacheFullError
        if code == ABORTED:
            return None
        if code:
            raise LlmLsError(f"llama.cpp could not evaluate the prompt (code {code}): {error}.")
        if not (rows := sum(entry.rows for entry in entries)):
            return np.empty((0, self._vocabulary_size), np.float32)
        address = ctypes.addressof(llama_cpp.llama_get_logits(self._handle).contents)
        values = (ctypes.c_float * (rows * self._vocabulary_size)).from_address(address)
        return np.frombuffer(values, np.float32).reshape(rows, -1)

    def fork(self, source: int, target: int, size: int) -> bool:
        """Makes an empty sequence share the first tokens of another. Returns whether the model could do that."""
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, -1, -1)
        if not (is_done := llama_cpp.llama_memory_seq_rm(self._memory, target, size, -1)):
            self.clear(target)
        return bool(is_done)

    def clear(self, sequence_id: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, sequence_id, -1, -1)

    def first_position(self, sequence_id: int) -> int:
        """The oldest position that every layer still holds. Sliding-window layers drop what they no longer see."""
        return int(llama_cpp.llama_memory_seq_pos_min(self._memory, sequence_id))

    def save(self, sequence_id: int) -> SavedState:
        state = np.empty(llama_cpp.llama_state_seq_get_size(self._handle, sequence_id), np.uint8)
        llama_cpp.llama_state_seq_get_data(self._handle, state.ctypes.data_as(BYTES), len(state), sequence_id)
        return state

    def restore(self, sequence_id: int, state: SavedState) -> bool:
        """Returns false if the cache has too little room."""
        size = llama_cpp.llama_state_seq_set_data(self._handle, state.ctypes.data_as(BYTES), len(state), sequence_id)
        if not size:
            self.clear(sequence_id)
        return bool(size)
