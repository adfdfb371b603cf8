"""A tokenizer that asks a remote server, so that we build its prompts exactly as we build local ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from llm_ls.backends.endpoint import Endpoint, RemoteError
from llm_ls.tokens.families import FAMILIES, NO_FIM, OTHER_MARKERS, Family, has_markers, marker_names
from llm_ls.tokens.tokenizer import Tokenizer

# This is tokenized in front of a text and then removed, so that it takes the space which SentencePiece adds.
SENTINEL = "☺"


@dataclass
class RemoteVocabulary:
    """A `Vocabulary` as far as a server reveals it: the markers, but not the other tokens' bytes."""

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
    if not has_markers(named, family.layout):
        raise RemoteError(f"The model at {endpoint.name} lacks the markers of {family.name}. Set remote.family.")
    return RemoteTokenizer(vocabulary, family)


def family_named(name: str) -> Family:
    return next((family for family in FAMILIES if family.name.lower().replace(" ", "-") == name), NO_FIM)
