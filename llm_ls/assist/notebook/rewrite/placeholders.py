"""A model may write "rest of the code unchanged" in place of the rest. Taken as it is, that would delete the rest."""

import re
from collections import Counter

from llm_ls.assist.notebook.rewrite.selection import TurnedDownError

PLACEHOLDER = "it has a placeholder where some of your text was"
MAX_LINE_LENGTH = 200
ELLIPSIS = r"(?:\.\.\.+|…)"
OPENS_REMARK = r"(?:^|#|//|/\*|--|<!--|[(\[<%;])"
THINGS = (
    r"(?:code|body|function|method|class|implementation|logic|content|text|paragraph|file|line|field|case|import)s?"
)
SAYS_SO = (
    rf"(?:rest|remainder) of\b|(?:existing|remaining|original|previous|same|other|your|more) (?:\w+ )?{THINGS}\b"
    r"|unchanged|as before|as above|(?:remains?|stays?|is|are) the same|omitted|goes here|for brevity|no changes"
    rf"|{THINGS} here\b"
)
# An ellipsis that stands alone, in a remark or in brackets, or a remark that says that something is left out.
MARK = re.compile(
    rf"(?i)(?:{OPENS_REMARK}|[{{:])\s*{ELLIPSIS}\s*(?:$|\*/|-->|[)\]}}])"
    rf"|(?:#|//|/\*|--|^\W*[(\[<%;]|\[)[^\n]{{0,60}}?\b(?:{SAYS_SO})|^\W*{ELLIPSIS}[^\n]{{0,60}}?\b(?:{SAYS_SO})"
)
STUB = re.compile(r"(?i)pass|(?:#|//|--) *todo\b.*|raise NotImplementedError.*|(?:todo|unimplemented)!\(\);?")
ASKS_FOR_STUB = re.compile(r"(?i)\b(?:stub|pass|todo|empty|abstract|remove|delete|drop|placeholder|skeleton)")


def without_placeholders(lines: list[str], own: list[str], instruction: str) -> list[str]:
    """Puts back the selection's `own` lines where it is certain which ones a placeholder stands for."""
    known = {line.strip() for line in own}
    new = [index for index, line in enumerate(lines) if line.strip() not in known]
    if not has_lost_words(lines, own):
        return lines
    marks = [index for index in new if MARK.search(lines[index].strip()[:MAX_LINE_LENGTH])]
    if not ASKS_FOR_STUB.search(instruction) and any(is_stub(lines, index, own) for index in new):
        raise TurnedDownError(PLACEHOLDER)
    repaired = lines.copy()
    for index in reversed(marks):
        repaired[index : index + 1] = left_out(lines, index, own)
    return repaired


def has_lost_words(lines: list[str], own: list[str]) -> bool:
    """A remark that reads like a placeholder is none if all the text is still there."""
    new, old = (Counter(re.findall(r"\w+", "\n".join(each))) for each in (lines, own))
    return bool(old - new)


def is_stub(lines: list[str], index: int, own: list[str]) -> bool:
    """Whether a line that does nothing is the whole body of a block that the selection has too."""
    return bool(index and STUB.fullmatch(lines[index].strip())) and place_of(lines[index - 1], own) is not None


def left_out(lines: list[str], index: int, own: list[str]) -> list[str]:
    """The selection's lines between the placeholder's neighbours, if each neighbour has one sure place there."""
    above = [line for line in lines[:index] if line.strip()]
    below = [line for line in lines[index + 1 :] if line.strip()]
    first = place_of(above[-1], own) if above else -1
    last = place_of(below[0], own) if below else len(own)
    is_whole_line = re.match(rf"\s*(?:#|//|/\*|--|<!--|[(\[<%;]|{ELLIPSIS})", lines[index])
    if first is None or last is None or not is_whole_line or not (above or below):
        raise TurnedDownError(PLACEHOLDER)
    missing = own[first + 1 : last]
    written = {line.strip() for line in lines if re.search(r"\w", line)}
    if not "".join(missing).strip() or any(line.strip() in written for line in missing):
        raise TurnedDownError(PLACEHOLDER)
    return missing


def place_of(line: str, own: list[str]) -> int | None:
    """The one line of the selection that this is, or whose parameters it has changed."""

    def opens_same_block(other: str) -> bool:
        return (
            "(" in other and other.rstrip().endswith((":", "{")) and other.partition("(")[0] == line.partition("(")[0]
        )

    places = [index for index, other in enumerate(own) if other.rstrip() == line.rstrip()]
    places = places or [index for index, other in enumerate(own) if opens_same_block(other)]
    return places[0] if len(places) == 1 else None
