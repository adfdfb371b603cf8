"""A model may write "rest of the code unchanged" in place of the rest. Taken as it is, that would delete the rest."""

import re
from collections import Counter

from llm_ls.core.text import indent_of
from llm_ls.notebook.rewrite.selection import TurnedDownError

PLACEHOLDER = "it has a placeholder where some of your text was"
MAX_LINE_LENGTH = 200
ELLIPSIS = r"(?:\.\.\.+|…)"
COMMENT = r"(?:#|//|\{?/\*|--|<!--|[%;])"
OPENS_REMARK = re.compile(rf"\s*(?:{COMMENT}|[(\[<]|{ELLIPSIS}(?![\w$(\[]))")
# An ellipsis that stands alone, for a body or a value, or at the start of a comment.
ELLIPSIS_IN_CODE = re.compile(
    rf"(?:^|[{{:]|\breturn)\s*{ELLIPSIS}\s*(?:$|\}}|{COMMENT})|{COMMENT}\s*[(\[]?{ELLIPSIS}|^[(\[]{ELLIPSIS}[)\]]$"
)
ELLIPSIS_IN_PROSE = re.compile(rf"^{ELLIPSIS}$|[(\[]{ELLIPSIS}[)\]]|<!--\s*{ELLIPSIS}")
ELLIPSIS_IN_CALL = re.compile(rf"(\w+\(){ELLIPSIS}\)")
REMARK_IN_CODE = re.compile(rf"(?:(?<!\S){COMMENT}|^\W*[(\[<]|^\W*{ELLIPSIS}(?![\w$(\[]))(?P<words>.*)")
REMARK_IN_PROSE = re.compile(rf"(?:[(\[]|<!--|^\W*{ELLIPSIS})(?P<words>[^()\[\]]*+)(?!\]\()")
THINGS = r"(?:code|body|function|method|class|implementation|logic|content|text|paragraph|section|file)s?"
SAME = r"(?:unchanged|as before|as above|as is|the same|omitted)"
SURELY_SAYS_SO = re.compile(
    rf"(?i)\b(?:(?:rest|remainder) of (?:\w+ ){{0,3}}{THINGS}\b|(?:existing|remaining|your) (?:\w+ )?{THINGS}\b"
    rf"|(?:{THINGS}|rest|else) (?:(?:is|are|remains?|stays?|goes) )?(?:{SAME}|here\b)|for brevity)"
    rf"|^\W*(?:same )?(?:{SAME}|no changes)\W*$"
)
# An ordinary comment may have these words too. It then has new code under it, or no lines are missing.
MAY_SAY_SO = re.compile(
    rf"(?i)\b(?:the rest|rest of|remainder|{SAME}|goes here|no changes|continues|and so on"
    rf"|(?:existing|remaining|original|previous|same|other|more) (?:\w+ )?(?:{THINGS}|(?:line|field|case|import)s?))\b"
    rf"|^\W*(?:{THINGS}|etc|snip|truncated)\W*$"
)
STUB = re.compile(rf"pass\b.*|raise NotImplementedError.*|(?:todo|unimplemented)!\(\);?|{COMMENT}.*")
ASKS_FOR_STUB = re.compile(
    r"(?i)\b(?:stub|pass|todo|empty|abstract|remove|delete|drop|placeholder|skeleton|ignore|silen|swallow|nothing)"
)


def without_placeholders(lines: list[str], own: list[str], instruction: str, is_prose: bool) -> list[str]:
    """Puts back the selection's `own` lines where it is certain which ones a placeholder stands for."""
    known = {line.strip() for line in own}
    new = [index for index, line in enumerate(lines) if line.strip() not in known]
    if not has_lost_words(lines, own):
        return lines
    is_shorter = sum(map(is_code, lines)) < sum(map(is_code, own))

    def is_mark(line: str, below: str) -> bool:
        if is_prose:
            return is_mark_in_prose(line.strip())
        has_new_code_under_it = below.strip() not in {"", *known} and indent_of(below) >= indent_of(line)
        return is_mark_in_code(line.strip()[:MAX_LINE_LENGTH], own, is_shorter and not has_new_code_under_it)

    written = {line.strip() for line in lines}
    changed = [line for line in own if line.strip() not in written]
    if not is_shorter and any(is_mark(line, "") for line in changed):
        return lines  # the selection had such a line itself
    marks = [index for index in new if is_mark(lines[index], next_line(lines, index))]
    allows_stubs = is_prose or ASKS_FOR_STUB.search(instruction)
    if not allows_stubs and any(is_stub(lines, index, own) for index in new if index not in marks):
        raise TurnedDownError(PLACEHOLDER)
    repaired = lines.copy()
    for index in reversed(marks):
        repaired[index : index + 1] = left_out(lines, index, own)
    return repaired


def is_mark_in_prose(line: str) -> bool:
    def says_so(remark: re.Match[str]) -> bool:
        stands_apart = remark[0].startswith(("[", "<")) or not re.search(r"\w", line.replace(remark[0], ""))
        return bool(SURELY_SAYS_SO.search(remark["words"]) or (stands_apart and MAY_SAY_SO.search(remark["words"])))

    return bool(ELLIPSIS_IN_PROSE.search(line)) or any(map(says_so, REMARK_IN_PROSE.finditer(line)))


def is_mark_in_code(line: str, own: list[str], is_at_gap: bool) -> bool:
    if ELLIPSIS_IN_CODE.search(line):
        return True
    if any(call in each for call in ELLIPSIS_IN_CALL.findall(line) for each in own if f"{call}..." not in each):
        return True
    remark = REMARK_IN_CODE.search(line)
    if not remark:
        return False
    stands_apart = is_at_gap and remark.start() == 0
    return bool(SURELY_SAYS_SO.search(remark["words"]) or (stands_apart and MAY_SAY_SO.search(remark["words"])))


def is_code(line: str) -> bool:
    return bool(line.strip()) and not OPENS_REMARK.match(line)


def next_line(lines: list[str], index: int) -> str:
    return next((lines[below] for below in range(index + 1, len(lines)) if lines[below].strip()), "")


def has_lost_words(lines: list[str], own: list[str]) -> bool:
    """A remark that reads like a placeholder is none if all the text is still there."""
    new, old = (Counter(re.findall(r"\w+", "\n".join(each))) for each in (lines, own))
    return bool(old - new)


def is_stub(lines: list[str], index: int, own: list[str]) -> bool:
    """Whether a line that does nothing is the whole body of a block that the selection has too."""
    if not (index and STUB.fullmatch(lines[index].strip())):
        return False
    indent = indent_of(lines[index])
    is_alone = indent > max(indent_of(lines[index - 1]), indent_of(next_line(lines, index)))
    head = place_of(lines[index - 1], own)
    return is_alone and head is not None and any(map(is_code, own[head + 1 :]))


def left_out(lines: list[str], index: int, own: list[str]) -> list[str]:
    """The selection's lines between the placeholder's neighbours, if each neighbour has one sure place there."""
    above = [line for line in lines[:index] if line.strip()]
    below = [line for line in lines[index + 1 :] if line.strip()]
    first = place_of(above[-1], own) if above else -1
    last = place_of(below[0], own) if below else len(own)
    is_whole_line = OPENS_REMARK.match(lines[index])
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
