"""A small model often writes out the selection's surroundings as well. They would then stand in the file twice."""

import itertools
import re
from typing import NamedTuple

from llm_ls.assist.notebook.rewrite.selection import TELLING_LETTERS, TOKEN, Selection, TurnedDownError, letters_in
from llm_ls.core.text import indent_of, leading_space
from llm_ls.syntax.pairs import unmatched_brackets

ECHO = "it repeats the text around the selection"
# On the selection's own line, a part of an expression with fewer letters may well be new.
TELLING_LETTERS_IN_LINE = 3
COPIED_IN_A_ROW = 3  # lines or sentences
HEAD_TOKENS = 3
LINE_OR_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) ")


class Echo(NamedTuple):
    size: int  # in characters of the answer
    is_sure: bool


def without_echo(answer: str, selection: Selection) -> str:
    """The answer without any surroundings that its ends repeat exactly."""
    head = echo_at_start(answer, selection.text, selection.before, selection.is_prose)
    rest = answer[head.size :]
    tail = echo_at_start(rest[::-1], selection.text[::-1], selection.after[::-1], selection.is_prose)
    if tail.size and is_in_own_block(rest, len(rest) - tail.size):
        tail = Echo(0, is_sure=False)
    # Brackets settle a doubt: in f(x), the ")" of an answer g(x) is its own, and that of f(y) is not.
    cuts = itertools.product(sizes_to_try(head), sizes_to_try(tail))
    texts = [cut(answer, start, len(answer) - end) for start, end in cuts]
    wanted = loose_brackets(selection.text)
    return next((text for text in texts if loose_brackets(text) == wanted), texts[0])


def echo_at_start(answer: str, own: str, before: str, is_prose: bool) -> Echo:
    """The longest beginning of the answer that ends `before`, and that the selection's own text does not have."""
    tokens, neighbours = [*TOKEN.finditer(answer)], [*TOKEN.finditer(before)]
    written, above = [token[0] for token in tokens], [token[0] for token in neighbours]
    own_tokens = TOKEN.findall(own)
    for count in range(min(len(written) - 1, len(above)), 0, -1):
        if written[:count] != above[-count:] or written[:count] == own_tokens[:count]:
            continue
        start, size = neighbours[-count].start(), tokens[count - 1].end()
        starts_line = not before[:start].rpartition("\n")[2].strip()
        echoed = before[start:]
        if "\n" not in echoed:
            is_telling = is_prose or letters_in(echoed) >= TELLING_LETTERS_IN_LINE or echoed.strip() in ",;:"
            return Echo(size, is_sure=starts_line or is_telling)
        ends_alike = bool(echoed.rpartition("\n")[2].strip()) or "\n" in answer[size : tokens[count].start()]
        if starts_line and ends_alike:
            return Echo(size, is_sure=letters_in(echoed) >= TELLING_LETTERS)
    return Echo(0, is_sure=False)


def is_in_own_block(answer: str, offset: int) -> bool:
    """Whether the line that begins at this offset is inside a block that the answer opened."""
    line_start = answer[:offset].rpartition("\n")[2]
    first_line = next(line for line in answer.split("\n") if line.strip())
    return not line_start.strip() and indent_of(line_start) > indent_of(first_line)


def sizes_to_try(echo: Echo) -> tuple[int, int]:
    return (echo.size, 0) if echo.is_sure else (0, echo.size)


def cut(answer: str, start: int, end: int) -> str:
    """This part of the answer, with the indent of the line that it starts on."""
    start += len(leading_space(answer[start:]))
    return leading_space(answer[:start].rpartition("\n")[2]) + answer[start:end].rstrip()


def loose_brackets(text: str) -> list[str]:
    return [text[offset] for offsets in unmatched_brackets(text) for offset in offsets]


def check_for_echo(answer: str, selection: Selection) -> None:
    """Turns down an answer that repeats its surroundings in a way that cannot be cut off with certainty."""
    if is_mostly_copied(answer, selection) or repeats_a_head(answer, selection):
        raise TurnedDownError(ECHO)


def is_mostly_copied(answer: str, selection: Selection) -> bool:
    foreign = {*pieces_of(selection.before), *pieces_of(selection.after)} - {*pieces_of(selection.text)}
    pieces = [*dict.fromkeys(pieces_of(answer))]
    copied = [piece for piece in pieces if piece in foreign]
    streaks = ([*group] for is_copied, group in itertools.groupby(pieces, foreign.__contains__) if is_copied)
    if any(len(streak) >= COPIED_IN_A_ROW for streak in streaks):
        return True
    share = letters_in("".join(copied)) / max(1, letters_in(answer))
    return share == 1 or (len(copied) > 1 and share > 0.5)


def pieces_of(text: str) -> list[str]:
    return [piece.strip() for piece in LINE_OR_SENTENCE_END.split(text) if letters_in(piece) >= TELLING_LETTERS]


def repeats_a_head(answer: str, selection: Selection) -> bool:
    """Whether code begins with a changed copy of its own line's start, or of the head of a block around it."""
    if selection.is_prose:
        return False
    first_line = TOKEN.findall(answer.strip().partition("\n")[0])
    own, line_start = TOKEN.findall(selection.text), TOKEN.findall(selection.line_start)
    if len(line_start) > 1 and first_line[:1] == line_start[:1] != own[:1]:
        return line_start[-1] in first_line and line_start[-1] not in own
    indent = indent_of(selection.line_start + selection.text.partition("\n")[0])
    for line in reversed(selection.before.split("\n")[:-1]):
        if line.strip() and indent_of(line) < indent:
            indent = indent_of(line)
            head = TOKEN.findall(line)[:HEAD_TOKENS]
            if len(head) == HEAD_TOKENS and first_line[:HEAD_TOKENS] == head != own[:HEAD_TOKENS]:
                return True
    return False
