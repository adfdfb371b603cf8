"""A GGUF file opened by llama.cpp: its metadata and its vocabulary."""

import ctypes
import os
from pathlib import Path

import llama_cpp

from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS
from llm_ls.engine import native
from llm_ls.tokens.families import family_named, has_markers
from llm_ls.tokens.tokenizer import Tokenizer

NOT_TEXT = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN


class UnreadableModelError(LlmLsError):
    def __init__(self, path: Path, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"Cannot load {path}: {cause}. "
            "If the file is cut short or damaged, delete it and download it again; otherwise choose another model."
        )


class Model:
    def __init__(self, path: Path, gpu_layers: int = 0, vocabulary_only: bool = False, is_mapped: bool = True) -> None:
        native.start()
        params = llama_cpp.llama_model_default_params()
        params.n_gpu_layers, params.vocab_only = gpu_layers, vocabulary_only
        if not is_mapped:
            params.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
        # SentencePiece would put a space before every piece of a prompt. The list ends with a zeroed entry.
        overrides = (llama_cpp.llama_model_kv_override * 2)()
        overrides[0].tag, overrides[0].key = llama_cpp.LLAMA_KV_OVERRIDE_TYPE_BOOL, b"tokenizer.ggml.add_space_prefix"
        params.kv_overrides = overrides
        no_devices = (ctypes.c_void_p * 1)()
        if not gpu_layers:
            params.devices = ctypes.cast(no_devices, ctypes.c_void_p)  # or big batches would still go to the GPU
        handle = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not handle:
            raise UnreadableModelError(path, native.take_error())
        self.handle, self._params = handle, (overrides, no_devices)
        vocab = llama_cpp.llama_model_get_vocab(handle)
        if not vocab or llama_cpp.llama_vocab_type(vocab) == llama_cpp.LLAMA_VOCAB_TYPE_NONE:
            raise LlmLsError(f"{path} has no tokenizer. Choose a code or language model.")
        self.vocab, self.vocabulary_size = vocab, llama_cpp.llama_vocab_n_tokens(vocab)

    def metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(256)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), value, len(value))
        return value.value.decode(errors="replace")

    def hyperparameter(self, name: str) -> int:
        return int(self.metadata(f"{self.metadata('general.architecture')}.{name}") or 0)

    def context_tokens(self, wanted: int | None) -> int:
        return wanted or min(DEFAULT_CONTEXT_TOKENS, self.hyperparameter("context_length") or DEFAULT_CONTEXT_TOKENS)

    def close(self) -> None:
        llama_cpp.llama_model_free(self.handle)


def tokenizer_of(model: Model, family_name: str | None) -> Tokenizer:
    """`family_name` is the `family` setting. Without it, the model's markers decide."""
    vocabulary, family = LlamaVocabulary(model), family_named(family_name) if family_name else None
    if family and not has_markers(vocabulary.named, family.layout):
        raise LlmLsError(f"The model lacks the markers of {family.name}. Correct the setting family, or unset it.")
    return Tokenizer(vocabulary, family)


class LlamaVocabulary:
    """A `Vocabulary` that is read from a model. The model must stay open."""

    def __init__(self, model: Model) -> None:
        self._vocab = vocab = model.vocab
        tokens = range(model.vocabulary_size)
        self._buffer = ctypes.create_string_buffer(64)
        # llama_detokenize is of no use for code: it removes spaces before punctuation.
        self.pieces = [self._piece(token) for token in tokens]
        self.control = {token for token in tokens if llama_cpp.llama_vocab_get_attr(vocab, token) & NOT_TEXT}
        self.named = {
            llama_cpp.llama_vocab_get_text(vocab, token).decode(errors="replace"): token
            for token in tokens
            if self.pieces[token].endswith((b">", b"]"))
        }
        self.declared_ends = {llama_cpp.llama_vocab_eos(vocab), llama_cpp.llama_vocab_eot(vocab)} - {-1}
        fim = (
            llama_cpp.llama_vocab_fim_pre(vocab),
            llama_cpp.llama_vocab_fim_suf(vocab),
            llama_cpp.llama_vocab_fim_mid(vocab),
        )
        self.declared_fim = fim if min(fim) >= 0 else None
        self.bos = bos if (bos := llama_cpp.llama_vocab_bos(vocab)) >= 0 else None
        self.eos = eos if (eos := llama_cpp.llama_vocab_eos(vocab)) >= 0 else None
        # Metadata is read as the file has it, whatever the override.
        space_rule = model.metadata("tokenizer.ggml.add_space_prefix")
        is_sentencepiece = llama_cpp.llama_vocab_type(vocab) == llama_cpp.LLAMA_VOCAB_TYPE_SPM
        self.adds_space = space_rule == "true" if space_rule else is_sentencepiece
        self.chat_template = (llama_cpp.llama_model_chat_template(model.handle, None) or b"").decode(errors="replace")
        self.adds_bos = bool(llama_cpp.llama_vocab_get_add_bos(vocab))
        self.description = " ".join(map(model.metadata, ("tokenizer.ggml.pre", "general.name")))

    def _piece(self, token: int) -> bytes:
        while (
            size := llama_cpp.llama_token_to_piece(self._vocab, token, self._buffer, len(self._buffer), 0, True)
        ) < 0:
            self._buffer = ctypes.create_string_buffer(-size)
        return bytes(self._buffer.raw[:size])

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        data, size = text.encode(), len(text)
        while True:
            tokens = (llama_cpp.llama_token * abs(size))()
            if (
                size := llama_cpp.llama_tokenize(self._vocab, data, len(data), tokens, len(tokens), False, special)
            ) >= 0:
                return list(tokens[:size])
