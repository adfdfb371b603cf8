"""Real vocabularies, with the golden ids that their reference tokenizers give."""

import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.engine.model import LlamaVocabulary, Model
from llm_ls.tokens.tokenizer import Tokenizer
from tests.ggufs import QWEN, write_scripted

SEPARATOR = "\n__ggml_vocab_test__\n"
CODE_VOCABULARIES = ["qwen2", "starcoder", "deepseek-coder", "llama-spm", "llama-bpe", "refact", "gemma-4"]


@functools.cache
def load(path):
    return Tokenizer(LlamaVocabulary(Model(path, vocabulary_only=True)))


@pytest.fixture(scope="module")
def real(vocabularies):
    return lambda name: load(vocabularies / f"ggml-vocab-{name}.gguf")


def test_no_space_is_added_on_the_llama_vocabulary(real):
    assert real("llama-spm").encode(" Sam") == [3685]
    assert real("llama-spm").encode("name\nmessage") == [978, 13, 4906]


@pytest.mark.parametrize("name", CODE_VOCABULARIES)
def test_golden_ids(real, vocabularies, name):
    texts = (
        (vocabularies / f"ggml-vocab-{name}.gguf.inp").read_bytes().decode().removesuffix(SEPARATOR).split(SEPARATOR)
    )
    golden = (vocabularies / f"ggml-vocab-{name}.gguf.out").read_text().split("\n")[:-1]
    assert len(texts) > 40
    for text, ids in zip(texts, golden, strict=True):
        space = " " if name == "llama-spm" and text else ""  # the reference puts one before a whole text
        assert real(name).encode(space + text) == [int(token) for token in ids.split()]


FRAGMENTS = ["<fim_middle>", "<|endoftext|>", "</s>", "<s>", "<｜fim▁hole｜>", "a ? b != c", " " * 40, "ö", "e\u0301"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text("ab ▁\0\r\n\t.(猫🚀", max_size=6), max_size=5).map("".join)


@pytest.mark.parametrize("name", CODE_VOCABULARIES)
@given(text=TEXTS)
def test_text_stays_text_byte_for_byte(real, name, text):
    tokenizer = real(name)
    tokens = tokenizer.encode(text)
    assert tokenizer.decode(tokens) == text.encode()
    assert tokenizer.markers.isdisjoint(tokens)


def test_a_marker_typed_as_user_defined_stays_text(tmp_path):
    vocabulary = write_scripted(path := tmp_path / "m.gguf", user_defined=QWEN, fim_ids=QWEN)
    tokenizer, text = load(path), 'TAG = "<|fim_middle|>"'
    assert vocabulary[QWEN[2]] in tokenizer.vocabulary.tokenize(text)  # llama.cpp alone would leak it
    assert tokenizer.encode(text) == list(text.encode())


@pytest.mark.parametrize("character", "a =")
def test_long_runs_do_not_overflow_the_stack(real, character):
    tokenizer, text = real("deepseek-coder"), character * 70_000
    assert tokenizer.decode(tokenizer.encode(text)) == text.encode()


def test_end_tokens(real):
    starcoder, qwen = real("starcoder"), real("qwen2")
    for name in ("<file_sep>", "<fim_prefix>", "<fim_middle>", "<|endoftext|>"):
        assert starcoder.vocabulary.named[name] in starcoder.markers
    assert qwen.vocabulary.named["<|im_end|>"] in qwen.markers
    assert qwen.vocabulary.named["</s>"] not in qwen.markers  # an HTML tag, to Qwen


@pytest.mark.parametrize(
    ("typed", "healing_bytes", "wanted"),
    [
        ("import collec", " collec", " collections"),
        ("    ret", " ret", " return"),
        ("x = ", " ", " foo"),
        ("self.na", ".na", ".name"),
        ("def f()", "()", "():\n"),
        ("if x:\n    ", ":\n    ", ":\n"),
    ],
)
def test_healing_makes_the_usual_token_possible(real, typed, healing_bytes, wanted):
    tokenizer = real("qwen2")
    kept, got = tokenizer.heal(tokenizer.encode(typed))
    assert got == healing_bytes.encode()
    assert tokenizer.decode(kept) + got == typed.encode()
    assert tokenizer.pieces.index(wanted.encode()) in tokenizer.agreeing_tokens(got)


def test_healing_allows_no_unusual_beginning(real):
    tokenizer = real("qwen2")
    for healing_bytes, shorter in [(b" ret", set()), (b" " * 8, {b" " * 7})]:
        pieces = {tokenizer.pieces[token] for token in tokenizer.agreeing_tokens(healing_bytes)}
        assert {piece for piece in pieces if len(piece) < len(healing_bytes)} == shorter


@pytest.mark.parametrize("name", ["qwen2", "llama-spm", "starcoder"])
@given(text=TEXTS)
def test_healing_can_always_pay_what_it_owes(real, name, text):
    tokenizer = real(name)
    kept, healing_bytes = tokenizer.heal(tokenizer.encode(text))
    assert tokenizer.decode(kept) + healing_bytes == text.encode()
    for paid in range(len(healing_bytes)):
        pieces = [tokenizer.pieces[token] for token in tokenizer.agreeing_tokens(healing_bytes[paid:])[-50:]]
        assert pieces
        assert all(piece.startswith(healing_bytes[paid:]) or healing_bytes[paid:].startswith(piece) for piece in pieces)
