"""llama.cpp's context, which holds one sequence of tokens. Here is the only call of llama_decode."""

import ctypes
import time
from collections.abc import Callable

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from llm_ls.core.errors import LlmLsError
from llm_ls.engine import native
from llm_ls.engine.distribution import Logits
from llm_ls.engine.model import Model

State = NDArray[np.uint8]
BYTES = ctypes.POINTER(ctypes.c_uint8)
ABORTED = 2
NO_CALLBACK = llama_cpp.ggml_abort_callback()


class Sequence:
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
        self.batch_size = llama_cpp.llama_n_batch(context)  # a larger batch aborts the process
        self._vocabulary_size = model.vocabulary_size
        # Such a model cannot forget only its last tokens.
        self.is_recurrent = bool(
            llama_cpp.llama_model_is_recurrent(model.handle) or llama_cpp.llama_model_is_hybrid(model.handle)
        )
        self.tokens: list[int] = []
        self.seconds = 0.0  # spent on the model's own arithmetic
        self.evaluated = 0  # tokens
        self._abort = NO_CALLBACK

    def abort_when(self, condition: Callable[[], bool] | None) -> None:
        """Only a CPU asks, once for each operation, which costs a few percent. A recurrent state would be left torn."""
        if not self.is_recurrent and (condition or self._abort):
            self._abort = llama_cpp.ggml_abort_callback(lambda _: condition()) if condition else NO_CALLBACK
            llama_cpp.llama_set_abort_callback(self._context, self._abort, ctypes.c_void_p())

    def decode(self, tokens: list[int], rows: int) -> Logits | None:
        """The logits after each of the last `rows` tokens, valid until the next call. None if it was aborted."""
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(ids, len(tokens))
        batch.logits = (ctypes.c_int8 * len(tokens))(*[0] * (len(tokens) - rows), *[1] * rows)
        began = time.perf_counter()
        if (code := llama_cpp.llama_decode(self._context, batch)) == ABORTED:
            native.take_error()
            return None
        if code:
            self.cut(0)
            raise LlmLsError(f"llama.cpp could not evaluate the prompt (code {code}): {native.take_error()}.")
        # Fetching the logits also waits for a GPU, so that a cancel never finds batches queued there.
        logits = llama_cpp.llama_get_logits(self._context)
        self.seconds += time.perf_counter() - began
        self.tokens += tokens
        self.evaluated += len(tokens)
        values = (ctypes.c_float * (rows * self._vocabulary_size)).from_address(ctypes.addressof(logits.contents))
        return np.frombuffer(values, np.float32).reshape(rows, -1)

    def cut(self, size: int) -> None:
        """Keeps the first tokens, or none if the model cannot."""
        if size and (size == len(self.tokens) or llama_cpp.llama_memory_seq_rm(self._memory, 0, size, -1)):
            del self.tokens[size:]
        else:
            llama_cpp.llama_memory_clear(self._memory, False)
            self.tokens.clear()

    def save(self, only_recurrent: bool = False) -> State:
        flags = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY * only_recurrent
        state = np.empty(llama_cpp.llama_state_seq_get_size_ext(self._context, 0, flags), np.uint8)
        llama_cpp.llama_state_seq_get_data_ext(self._context, state.ctypes.data_as(BYTES), len(state), 0, flags)
        return state

    def restore(self, tokens: list[int], state: State) -> None:
        self.cut(0)
        if self._load(state, 0):
            self.tokens = tokens.copy()

    def rewind(self, size: int, recurrent_state: State) -> None:
        self.cut(size if self._load(recurrent_state, llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY) else 0)

    def _load(self, state: State, flags: int) -> bool:
        data = state.ctypes.data_as(BYTES)
        return bool(llama_cpp.llama_state_seq_set_data_ext(self._context, data, len(state), 0, flags))
