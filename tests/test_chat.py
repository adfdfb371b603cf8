"""Prompts as text, lists and messages, on the real Llama vocabulary."""

import pytest

from llm_ls.core.errors import BadRequestError
from llm_ls.core.requests import ChatMessage, SpecialToken, TextPrompt
from llm_ls.engine.model import LlamaVocabulary, Model
from llm_ls.tokens.continuation import unhealed_prompt
from llm_ls.tokens.tokenizer import Tokenizer

DIALOGUE = (ChatMessage("user", "Hi"), ChatMessage("assistant", "Yo"), ChatMessage("user", "Say </s>"))


@pytest.fixture(scope="module")
def llama(vocabularies):
    return Tokenizer(LlamaVocabulary(Model(vocabularies / "ggml-vocab-llama-spm.gguf", vocabulary_only=True)))


def ids(tokenizer, *parts, **fields):
    return unhealed_prompt(tokenizer, TextPrompt(parts, **fields), 1000).tokens


def test_the_start_follows_the_models_rule_and_pieces_get_no_space(llama):
    assert ids(llama, "I saw") == [1, 306, 4446]
    assert (
        llama.decode(ids(llama, "I", "saw", SpecialToken("</s>"), "it", add_bos=False, add_space=False))
        == b"Isaw</s>it"
    )
    assert llama.newline == [13]


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("llama2", "<s> [INST] Hi [/INST] Yo </s><s> [INST] Say </s> [/INST]"),
        ("vicuna", "<s> USER: Hi ASSISTANT: Yo</s>USER: Say </s> ASSISTANT:"),
    ],
)
def test_a_templates_end_token_is_real_and_a_messages_is_text(llama, template, text):
    tokens = ids(llama, messages=DIALOGUE, template=template)
    assert llama.decode(tokens).decode() == text
    assert tokens.count(2) == 1


def test_a_last_message_from_the_assistant_is_left_open(llama):
    text = llama.decode(ids(llama, messages=DIALOGUE[:2], template="chatml")).decode()
    assert text.endswith("Hi<|im_end|>\n<|im_start|>assistant\nYo")


def test_a_template_runs_in_a_sandbox_and_a_message_is_no_template(llama, monkeypatch):
    monkeypatch.setattr(llama.vocabulary, "chat_template", "{{ messages[0].content }}")
    assert llama.decode(ids(llama, messages=(ChatMessage("user", "{{ 1 + 1 }}"),))) == b"<s> {{ 1 + 1 }}"
    monkeypatch.setattr(llama.vocabulary, "chat_template", "{{ messages.__class__.__mro__[1] }}")
    with pytest.raises(BadRequestError, match="unsafe"):
        ids(llama, messages=DIALOGUE)


def test_training_tags_are_ignored_and_thinking_is_off(llama, monkeypatch):
    template = "{%- generation %}{{ messages[0].content }}{% endgeneration -%} {{ enable_thinking }}"
    monkeypatch.setattr(llama.vocabulary, "chat_template", template)
    assert llama.decode(ids(llama, messages=DIALOGUE[:1])) == b"<s> HiFalse"
