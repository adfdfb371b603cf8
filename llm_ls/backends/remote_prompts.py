"""Our own prompts, built with a remote tokenizer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from llm_ls.backends.endpoint import Endpoint, RemoteError
from llm_ls.core.errors import BadRequestError
from llm_ls.core.requests import AnchoredPrompt, FimPrompt, Request, TextPrompt
from llm_ls.tokens.continuation import unhealed_prompt
from llm_ls.tokens.families import FAMILIES, NO_FIM, OTHER_MARKERS, Family, has_markers, marker_names
from llm_ls.tokens.prompts import TokenPrompt, prompt_budget, reference_prompt
from llm_ls.tokens.tokenizer import Tokenizer
from llm_ls.tokens.window import Windows, inline_sizes

LAST_WORD = re.compile(r" ?\w{0,64}\Z")
# Tokenized before a text and then removed, it takes the space that SentencePiece adds.
SENTINEL = "☺"


@dataclass
class RemoteVocabulary:
    """tokens.Vocabulary, as far as a server tells it: the markers, but not the pieces."""

    endpoint: Endpoint
    named: Mapping[str, int]
    bos: int | None
    adds_bos: bool
    adds_space: bool
    pieces: Sequence[bytes] = ()
    control: frozenset[int] = frozenset()
    declared_ends: frozenset[int] = frozenset()
    declared_fim: None = None
    eos: None = None
    chat_template: str = ""
    pre_tokenizer: str = ""
    lead: list[int] = field(default_factory=list)

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        """vLLM reads markers in any text, so the text is cut inside whatever looks like one."""
        known = "".join(f"|{re.escape(name.lstrip('▁'))}" for name in self.named)
        cuts = [match.start() + 1 for match in re.finditer(rf"<[|｜\[][^\s<>]+>|</?s>{known}", text)]
        parts = (text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))
        sentinel = SENTINEL * self.adds_space
        return [token for part in parts if part for token in self.endpoint.tokenize(sentinel + part)[len(self.lead) :]]


class RemoteTokenizer(Tokenizer):
    vocabulary: RemoteVocabulary

    def decode(self, tokens: Iterable[int]) -> bytes:
        if not (ids := list(tokens)):
            return b""
        text = self.vocabulary.endpoint.detokenize(self.vocabulary.lead + ids)
        return (text.partition(SENTINEL)[2] if self.vocabulary.lead else text).encode()


def open_tokenizer(endpoint: Endpoint, family: Family) -> RemoteTokenizer:
    names = {*OTHER_MARKERS, *marker_names((*family.layout, *family.with_path, *family.other_file))}
    adds_space = family.space_before_prefix
    lead = endpoint.tokenize(SENTINEL) if adds_space else []
    found = {name: endpoint.tokenize(SENTINEL * adds_space + name)[len(lead) :] for name in sorted(names)}
    start = endpoint.tokenize("", add_bos=True)
    named = {name: tokens[0] for name, tokens in found.items() if len(tokens) == 1}
    vocabulary = RemoteVocabulary(endpoint, named, next(iter(start), None), bool(start), adds_space, lead=lead)
    if not has_markers(vocabulary, family.layout):
        raise RemoteError(f"The model at {endpoint.name} lacks the markers of {family.name}. Set remote.family.")
    return RemoteTokenizer(vocabulary, family)


def family_named(name: str) -> Family:
    return next((family for family in FAMILIES if family.name.lower().replace(" ", "-") == name), NO_FIM)


class RemotePrompts:
    """Its methods block. A server cannot be held to the typed bytes, so healing only leaves the last word out."""

    def __init__(self, endpoint: Endpoint, family: str, context_tokens: int) -> None:
        endpoint.find_model()
        self.tokenizer, self._size = open_tokenizer(endpoint, family_named(family)), context_tokens
        self.sizes = inline_sizes(context_tokens, uses_all=True)
        self._windows = Windows(self.tokenizer, self.sizes)

    def prompt(self, request: Request) -> TokenPrompt:
        budget = prompt_budget(self._size, request.options.max_tokens)
        match request.source:
            case FimPrompt() as gap:
                return reference_prompt(self.tokenizer, gap, budget)
            case AnchoredPrompt() as gap:
                kept, healing_bytes = without_last_word(gap.typed)
                return replace(
                    self._windows.prompt(msgspec.structs.replace(gap, typed=kept)), healing_bytes=healing_bytes
                )
            case TextPrompt(parts=[str(text)]) as source if request.wants != "words" and not request.forced:
                # Sampled text would seldom agree with a word left out, so only a last space is.
                kept = text if request.wants == "ids" else text.removesuffix(" ")
                prompt = unhealed_prompt(self.tokenizer, msgspec.structs.replace(source, parts=(kept,)), budget)
                return replace(prompt, healing_bytes=text[len(kept) :].encode())
        raise BadRequestError("with remote.url, the model can only suggest, fill a gap or continue a string")


def without_last_word(text: str) -> tuple[str, bytes]:
    word = match[0] if (match := LAST_WORD.search(text[-65:])) else ""
    return text.removesuffix(word), word.encode()
