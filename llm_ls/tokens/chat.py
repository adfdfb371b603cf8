"""Chat messages to the parts of a prompt. A template's markers become tokens, and the messages' text stays text."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from llm_ls.core.errors import BadRequestError
from llm_ls.core.requests import ChatMessage, TemplateName
from llm_ls.tokens.tokenizer import Tokenizer

TEMPLATES: dict[TemplateName, str] = {
    "chatml": (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        "<|im_start|>assistant{{ '\\n' }}"
    ),
    "llama2": (
        "{% for m in messages %}{% if m.role == 'assistant' %} {{ m.content | trim }} {{ eos_token }}{% else %}"
        "{% if loop.first or loop.previtem.role != 'system' %}{{ bos_token }}{{ '' if loop.first else ' ' }}[INST] "
        "{% endif %}{% if m.role == 'system' %}<<SYS>>\n{{ m.content }}\n<</SYS>>\n\n"
        "{% else %}{{ m.content | trim }} [/INST]{% endif %}{% endif %}{% endfor %}"
    ),
    "vicuna": (
        "{% for m in messages %}{% if m.role == 'system' %}{{ m.content }} "
        "{% elif m.role == 'assistant' %}ASSISTANT: {{ m.content }}{{ eos_token }}"
        "{% else %}USER: {{ m.content }} {% endif %}{% endfor %}ASSISTANT:"
    ),
}
FIRST_SURROGATE = 0xD800


def chat_parts(tokenizer: Tokenizer, messages: Sequence[ChatMessage], name: TemplateName | None) -> list[str | int]:
    """Renders the messages as text and marker ids. A last message from the assistant is left open, to continue."""
    template = TEMPLATES[name] if name else tokenizer.vocabulary.chat_template
    if not template:
        raise BadRequestError(f"This model has no chat template for messages. Set template to {', '.join(TEMPLATES)}.")
    begun = messages[-1].content if messages[-1].role == "assistant" else None
    markers = {name_of(tokenizer, token): token for token in tokenizer.markers if tokenizer.pieces[token].strip()}
    # While the template runs, no message holds a marker's first character. No real text holds a lone surrogate.
    hidden = {ord(first): FIRST_SURROGATE + index for index, first in enumerate({name[0] for name in markers})}
    whole = messages if begun is None else messages[:-1]
    text = render(tokenizer, template, [{"role": m.role, "content": m.content.translate(hidden)} for m in whole])
    shown = {surrogate: character for character, surrogate in hidden.items()}
    any_marker = "|".join(map(re.escape, sorted(markers, key=len, reverse=True))) or "(?!)"
    split = enumerate(re.split(f"({any_marker})", text))
    parts = [markers[part] if index % 2 else part.translate(shown) for index, part in split]
    parts[-1] = f"{parts[-1]}{begun or ''}"
    return [part for part in parts if part != ""]


def name_of(tokenizer: Tokenizer, token: int | None) -> str:
    return "" if token is None else tokenizer.pieces[token].decode(errors="replace")


def render(tokenizer: Tokenizer, template: str, messages: list[dict[str, str]]) -> str:
    def refuse(reason: str) -> NoReturn:
        raise TemplateError(reason)

    # Templates are written for this set-up, which is that of Hugging Face's transformers.
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    jinja.filters["tojson"] = lambda value, **options: json.dumps(value, **{**options, "ensure_ascii": False})
    # These tags only mark the assistant's part for training. As a block that always shows, they trim the same spaces.
    template = re.sub(
        r"(\{%-?\s*)(end)?generation(?=\s*-?%\})", lambda tag: tag[1] + ("endif" if tag[2] else "if true"), template
    )
    try:
        return jinja.from_string(template).render(
            messages=messages,
            add_generation_prompt=True,
            enable_thinking=False,
            bos_token=name_of(tokenizer, tokenizer.vocabulary.bos),
            eos_token=name_of(tokenizer, tokenizer.vocabulary.eos),
            raise_exception=refuse,
            strftime_now=datetime.now().strftime,
        )
    except Exception as error:  # a template is a stranger's program
        raise BadRequestError(
            f"The chat template failed on these messages: {error}. Set template to another."
        ) from None
