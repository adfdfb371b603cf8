"""Tokenizers for a remote model: the server's own if it takes token ids, and otherwise an estimate."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from llm_ls.backends.remote.connection import RemoteError
from llm_ls.backends.remote.servers import OpenAiServer, Server
from llm_ls.tokens import families
from llm_ls.tokens.families import ALL_MARKERS, OTHER_MARKERS, Family, has_markers
from llm_ls.tokens.tokenizer import Tokenizer

# This is tokenized in front of a text and then removed, so that it takes the space which SentencePiece adds.
SENTINEL = "☺"
# Servers read markers in any text. This zero-width space after a marker's first character keeps it text.
DEFUSER = "\u200b"
MAX_CUTS = 8
# A little shorter than real tokens, so that a prompt which seems to fit does.
ESTIMATED_TOKEN = re.compile(
    rb" ?[A-Z]?[a-z]{1,6}| ?[A-Z]{1,2}| ?[!-/:-@\[-`{-~]|\s{1,12}|[\x80-\xff]{1,2}|.", re.DOTALL
)
GUESS_WARNING = (
    "The server does not say how {} wants its prompts, so it is taken for Qwen. If it is not, set remote.family."
)


def text_of_marker(name: str) -> str:
    return name.lstrip("▁")


@dataclass
class RemoteVocabulary:
    """A `Vocabulary` as far as a server reveals it: the markers, but not the other tokens' bytes."""

    named: Mapping[str, int]
    bos: int | None = None
    adds_bos: bool = False
    adds_space: bool = False
    pieces: Sequence[bytes] = ()
    control: frozenset[int] = frozenset()
    declared_ends: frozenset[int] = frozenset()
    declared_fim: None = None
    eos: None = None
    chat_template: str = ""
    description: str = ""

    def __post_init__(self) -> None:
        known = "".join(f"|{re.escape(text_of_marker(name))}" for name in self.named if name[1:])
        self.like_marker = re.compile(rf"<[|｜\[][^\s<>]+>|</?s>{known}")

    def defused(self, text: str) -> str:
        return self.like_marker.sub(lambda match: match[0][0] + DEFUSER + match[0][1:], text)

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        """Cuts the text where tokens might end. Each id holds its own bytes, so it can be turned back into text."""
        return [int.from_bytes(b"\1" + piece) for piece in ESTIMATED_TOKEN.findall(text.encode())]


@dataclass(kw_only=True)
class ServersVocabulary(RemoteVocabulary):
    server: OpenAiServer
    lead: list[int] = field(default_factory=list)  # the sentinel's tokens

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        """The text is cut inside whatever looks like a marker. Each part costs a request, so many are defused."""
        if len(cuts := [match.start() + 1 for match in self.like_marker.finditer(text)]) > MAX_CUTS:
            text, cuts = self.defused(text), []
        parts = filter(None, (text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])))
        sentinel = SENTINEL * self.adds_space
        return [token for part in parts for token in self.server.tokenize(sentinel + part)[len(self.lead) :]]


class EstimatingTokenizer(Tokenizer):
    """For a server that takes only text. Markers have negative ids."""

    vocabulary: RemoteVocabulary

    def decode(self, tokens: Iterable[int]) -> bytes:
        return b"".join(token.to_bytes((token.bit_length() + 7) // 8)[1:] for token in tokens if token > 0)

    def as_text(self, tokens: list[int]) -> str:
        """The prompt as the server is to get it. The server adds the BOS token, and the first space."""
        names, parts = {token: name for name, token in self.vocabulary.named.items()}, list[str]()
        for is_marker, run in itertools.groupby(tokens, names.__contains__):
            if is_marker:
                parts += [re.sub("^▁", " " if parts else "", names[token]) for token in run]
            else:
                parts.append(self.vocabulary.defused(self.decode(run).decode(errors="ignore")))
        return "".join(parts)


class ServersTokenizer(Tokenizer):
    vocabulary: ServersVocabulary

    def decode(self, tokens: Iterable[int]) -> bytes:
        if not (ids := list(tokens)):
            return b""
        text = self.vocabulary.server.detokenize(self.vocabulary.lead + ids)
        text = re.sub(rf"(?<=[<\[]){DEFUSER}", "", text)
        return (text.partition(SENTINEL)[2] if self.vocabulary.lead else text).encode()

    def as_text(self, tokens: list[int]) -> str:
        return self.decode(tokens).decode()


RemoteTokenizer = EstimatingTokenizer | ServersTokenizer


def open_tokenizer(server: Server, family: Family | None) -> tuple[RemoteTokenizer, str | None]:
    """Also returns a warning if the family is only a guess. With no `family`, the model's markers or name decide."""
    warning = None
    if (names := server.marker_names()) is not None:
        family = family or families.find_family(names, server.model, None)
    else:
        if not (family := family or families.family_by_model_name(server.model)):
            family, warning = families.family_named("qwen"), GUESS_WARNING.format(server.model)
        names = {*OTHER_MARKERS, *family.markers}
    tokenizer: RemoteTokenizer
    if isinstance(server, OpenAiServer) and server.takes_ids:
        tokenizer = ServersTokenizer(ask_for_vocabulary(server, names, family), family)
    else:
        named = {name: -2 - index for index, name in enumerate(sorted(names))}
        tokenizer = EstimatingTokenizer(RemoteVocabulary(named), family)
    if not has_markers(tokenizer.vocabulary.named, family.layout):
        raise RemoteError(
            f"The model at {server.connection.name} lacks the markers of {family.name}. Check remote.family."
        )
    return tokenizer, warning


def ask_for_vocabulary(server: OpenAiServer, names: set[str], family: Family) -> ServersVocabulary:
    adds_space = family.space_before_prefix
    lead = server.tokenize(SENTINEL) if adds_space else []
    wanted = sorted(ALL_MARKERS if adds_space else names)
    found = {name: server.tokenize(SENTINEL * adds_space + name)[len(lead) :] for name in wanted}
    named = {name: tokens[0] for name, tokens in found.items() if len(tokens) == 1}
    start = server.tokenize("", add_bos=True)
    return ServersVocabulary(named, next(iter(start), None), bool(start), adds_space, server=server, lead=lead)
