"""How each family of models lays out a fill-in-the-middle (FIM) prompt, and which family a model belongs to."""

import enum
from collections.abc import Collection, Iterator
from dataclasses import dataclass


class Placeholder(enum.Enum):
    """A place for text in a layout. Each is tokenized on its own."""

    PREFIX = enum.auto()
    SUFFIX = enum.auto()
    PATH_LINE = enum.auto()
    PROJECT = enum.auto()
    PROJECT_LINE = enum.auto()
    BLANK_LINE = enum.auto()  # only after a suffix
    FILES = enum.auto()  # the other files. They come first in a layout that does not place them.
    TEXT = enum.auto()  # of another file


P, S, PATH, TEXT = Placeholder.PREFIX, Placeholder.SUFFIX, Placeholder.PATH_LINE, Placeholder.TEXT
# A string is a marker's name, and a number is a marker's id.
Layout = tuple[Placeholder | str | int, ...]


@dataclass(frozen=True)
class Family:
    name: str
    layout: Layout
    with_path: Layout = ()  # used when there is a path and the vocabulary has these markers too
    other_file: Layout = ()
    path_line: str = "{comment} {path}\n"  # starts a file, within the prefix, where there are no markers for that
    bos: bool | None = None  # None follows the file
    space_before_prefix: bool = False
    # Families that share their markers' names differ by one more token, or by their pre-tokenizer.
    telltale: str | None = None
    pre_tokenizer: str | None = None


PIPED: Layout = ("<|fim_prefix|>", P, "<|fim_suffix|>", S, "<|fim_middle|>")
UNPIPED: Layout = ("<fim_prefix>", P, "<fim_suffix>", S, "<fim_middle>")
MELLUM: Layout = ("<fim_suffix>", S, "<fim_prefix>", P, "<fim_middle>")

# The first match wins.
FAMILIES = (
    Family("CodeGemma", PIPED, (), (PATH, TEXT, "<|file_separator|>"), bos=True, telltale="<|file_separator|>"),
    Family(
        "Granite 4",
        PIPED,
        ("<|filename|>", PATH, *PIPED),
        ("<|filename|>", PATH, TEXT),
        bos=False,
        telltale="<|reponame|>",
    ),
    Family(
        "Qwen",
        PIPED,
        ("<|repo_name|>", Placeholder.PROJECT_LINE, Placeholder.FILES, "<|file_sep|>", PATH, *PIPED),
        ("<|file_sep|>", PATH, TEXT),
        bos=False,
    ),
    Family("Mellum", MELLUM, ("<filename>", PATH, *MELLUM), ("<filename>", PATH, TEXT), pre_tokenizer="mellum"),
    Family(
        "StarCoder2",
        UNPIPED,
        ("<repo_name>", Placeholder.PROJECT, Placeholder.FILES, "<file_sep>", "<fim_prefix>", PATH, *UNPIPED[1:]),
        ("<file_sep>", PATH, TEXT),
        bos=False,
        telltale="<file_sep>",
    ),
    Family("Granite", UNPIPED, ("<filename>", PATH, *UNPIPED), ("<filename>", PATH, TEXT), bos=False),
    Family("CodeLlama", ("▁<PRE>", P, "▁<SUF>", S, "▁<MID>"), bos=True, space_before_prefix=True),
    Family("DeepSeek-Coder", ("<｜fim▁begin｜>", P, "<｜fim▁hole｜>", S, "<｜fim▁end｜>"), bos=True),
    Family("Codestral", ("[SUFFIX]", S, "[PREFIX]", P), path_line="+++++ {path}\n", bos=True, space_before_prefix=True),
    Family("Seed-Coder", ("<[fim-suffix]>", S, "<[fim-prefix]>", P, "<[fim-middle]>")),
)
NO_FIM = Family("plain text", (S, Placeholder.BLANK_LINE, P))

# Markers that no layout holds, but that models end a middle with. Some files type them as ordinary tokens.
OTHER_MARKERS = (
    "<|endoftext|>",
    "<|im_end|>",
    "<|fim_pad|>",
    "<fim_pad>",
    "<reponame>",
    "▁<EOT>",
    "[MIDDLE]",
    "<｜end▁of▁sentence｜>",
    "<[end▁of▁sentence]>",
)


def marker_names(layout: Layout) -> Iterator[str]:
    return (part for part in layout if isinstance(part, str))


ALL_MARKERS = frozenset(OTHER_MARKERS).union(
    *(marker_names((*family.layout, *family.with_path, family.telltale or P)) for family in FAMILIES)
)


def has_markers(named: Collection[str], layout: Layout) -> bool:
    return all(name in named for name in marker_names(layout))


def find_family(named: Collection[str], pre_tokenizer: str, declared_fim: tuple[int, int, int] | None) -> Family:
    """The family of a vocabulary with these named tokens. One that matches none may still declare its FIM tokens."""
    for family in FAMILIES:
        is_told_apart = family.telltale in (None, *named) and family.pre_tokenizer in (None, pre_tokenizer)
        if is_told_apart and has_markers(named, family.layout):
            return family
    if declared_fim:
        return Family("declared by the file", (declared_fim[0], P, declared_fim[1], S, declared_fim[2]))
    return NO_FIM
