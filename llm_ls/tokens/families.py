"""How each family of models lays out a fill-in-the-middle (FIM) prompt, and which family a model belongs to."""

import enum
import re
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


@dataclass(frozen=True)
class Words:
    """Text that every prompt holds."""

    text: str


# A string is a marker's name, and a number is a marker's id.
Layout = tuple[Placeholder | Words | str | int, ...]


@dataclass(frozen=True)
class Family:
    name: str
    layout: Layout
    with_path: Layout = ()  # used when there is a path and the vocabulary has these markers too
    other_file: Layout = ()
    path_line: str = "{comment} {path}\n"  # starts a file, within the prefix, where there are no markers for that
    bos: bool | None = None  # None follows the file
    space_before_prefix: bool = False
    model_names: str = "(?!)"  # a pattern that the names of its models match
    # Families that share their markers' names differ by one more token, or only by their models' names.
    telltale: str | None = None
    needs_name: bool = False

    @property
    def markers(self) -> set[str]:
        return {*marker_names((*self.layout, *self.with_path, *self.other_file, self.telltale or P))}

    def has_model(self, name: str) -> bool:
        return bool(re.search(self.model_names, name, re.IGNORECASE))


PIPED: Layout = ("<|fim_prefix|>", P, "<|fim_suffix|>", S, "<|fim_middle|>")
UNPIPED: Layout = ("<fim_prefix>", P, "<fim_suffix>", S, "<fim_middle>")
MELLUM: Layout = ("<fim_suffix>", S, "<fim_prefix>", P, "<fim_middle>")
TURN_END: Layout = ("<|im_end|>", Words("\n"), "<|im_start|>")
# Qwen3-Coder has no base model, and takes the gap as a message from the user.
QWEN_CHAT: Layout = (
    *("<|im_start|>", Words("system\nYou are a code completion assistant."), *TURN_END),
    *(Words("user\n"), Placeholder.FILES, *PIPED, *TURN_END, Words("assistant\n")),
)

# The first match wins.
FAMILIES = (
    Family(
        "CodeGemma",
        PIPED,
        other_file=(PATH, TEXT, "<|file_separator|>"),
        bos=True,
        model_names="codegemma",
        telltale="<|file_separator|>",
    ),
    Family(
        "Granite 4",
        PIPED,
        ("<|filename|>", PATH, *PIPED),
        ("<|filename|>", PATH, TEXT),
        bos=False,
        model_names=r"granite\W?4",
        telltale="<|reponame|>",
    ),
    Family(
        "Qwen3-Coder",
        QWEN_CHAT,
        other_file=("<|file_sep|>", PATH, TEXT),
        bos=False,
        model_names=r"qwen3[\W_]?coder(?!.*base)",
        needs_name=True,
    ),
    Family(
        "Qwen",
        PIPED,
        ("<|repo_name|>", Placeholder.PROJECT_LINE, Placeholder.FILES, "<|file_sep|>", PATH, *PIPED),
        ("<|file_sep|>", PATH, TEXT),
        bos=False,
        model_names="qwen",
    ),
    Family(
        "Mellum",
        MELLUM,
        ("<filename>", PATH, *MELLUM),
        ("<filename>", PATH, TEXT),
        model_names="mellum",
        needs_name=True,
    ),
    Family(
        "StarCoder2",
        UNPIPED,
        ("<repo_name>", Placeholder.PROJECT, Placeholder.FILES, "<file_sep>", "<fim_prefix>", PATH, *UNPIPED[1:]),
        ("<file_sep>", PATH, TEXT),
        bos=False,
        model_names="starcoder2",
        telltale="<file_sep>",
    ),
    Family(
        "Granite",
        UNPIPED,
        ("<filename>", PATH, *UNPIPED),
        ("<filename>", PATH, TEXT),
        bos=False,
        model_names="granite|starcoder",
    ),
    Family(
        "CodeLlama", ("▁<PRE>", P, "▁<SUF>", S, "▁<MID>"), bos=True, space_before_prefix=True, model_names="code.?llama"
    ),
    Family(
        "DeepSeek-Coder",
        ("<｜fim▁begin｜>", P, "<｜fim▁hole｜>", S, "<｜fim▁end｜>"),
        bos=True,
        model_names="deepseek.?coder",
    ),
    Family(
        "Codestral",
        ("[SUFFIX]", S, "[PREFIX]", P),
        path_line="+++++ {path}\n",
        bos=True,
        space_before_prefix=True,
        model_names="codestral",
    ),
    Family(
        "Seed-Coder",
        ("<[fim-suffix]>", S, "<[fim-prefix]>", P, "<[fim-middle]>"),
        model_names=r"seed.?coder|zeta[-_ ]?2",  # Zeta 2 was trained from Seed-Coder
    ),
)
NO_FIM = Family("plain text", (S, Placeholder.BLANK_LINE, P))
NO_FIM_WARNING = (
    "{} has no fill-in-the-middle tokens, so it gets the text after the cursor as plain context. "
    "A code model such as qwen2.5-coder-0.5b suggests better."
)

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


ALL_MARKERS = frozenset(OTHER_MARKERS).union(*(family.markers for family in FAMILIES))


def has_markers(named: Collection[str], layout: Layout) -> bool:
    return all(name in named for name in marker_names(layout))


def find_family(named: Collection[str], description: str, declared_fim: tuple[int, int, int] | None) -> Family:
    """The family of a vocabulary with these named tokens. One that matches none may still declare its FIM tokens.

    `description` holds the names that are known of the model.
    """
    for family in FAMILIES:
        is_told_apart = family.telltale in (None, *named) and (not family.needs_name or family.has_model(description))
        if is_told_apart and has_markers(named, family.layout):
            return family
    if declared_fim:
        return Family("declared by the file", (declared_fim[0], P, declared_fim[1], S, declared_fim[2]))
    return NO_FIM


def family_by_model_name(name: str) -> Family | None:
    return next((family for family in FAMILIES if family.has_model(name)), None)


def family_named(name: str) -> Family:
    """The family that a setting names."""
    return next((family for family in FAMILIES if family.name.lower().replace(" ", "-") == name), NO_FIM)
