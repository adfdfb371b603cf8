"""A small model often writes out the selection's surroundings as well. They would then stand in the file twice."""

import itertools
import re
from typing import NamedTuple

from llm_ls.core.text import indent_of, leading_space
from llm_ls.notebook.rewrite.selection import (
    TELLING_LETTERS,
    TOKEN,
    WORD,
    Selection,
    TurnedDownError,
    letters_in,
)
from llm_ls.syntax.pairs import unmatched_brackets

ECHO = "it repeats the text around the selection"
# On the selection's own line, a part of an expression with fewer letters may well be new.
TELLING_LETTERS_IN_LINE = 3
COPIED_IN_A_ROW = 3  # lines or sentences
HEAD_WORDS = 3
LINE_OR_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) |(?<=[。！？])")
# Each of these opens and closes alike.
QUOTES_IN_CODE = ('"', "`")
QUOTES_IN_PROSE = (*QUOTES_IN_CODE, "*", "**")
ONLY_QUOTES = re.compile(r"""\s*["'`*_]+\s*""")
ASSIGNMENT = re.compile(r"[\w$.:\[\] ]+ :?= ")
DEFINITION = re.compile(
    r"(?:[a-z]+ )*(?:def|class|fn|func|function|fun|struct|interface) (?:\([^()]*\) )?(?P<name>\w+)"
    r"|(?:public|private|protected|static) [\w<>\[\], ]*?(?P<method>\w+)\("
)


class Echo(NamedTuple):
    size: int  # in characters of the answer
    is_sure: bool
    has_words: bool = False


def without_echo(answer: str, selection: Selection) -> str:
    """The answer without any surroundings that its ends repeat exactly."""
    head = echo_at_start(answer, selection.text, selection.before, selection.is_prose)
    rest = answer[head.size :]
    tail = echo_at_start(rest[::-1], selection.text[::-1], selection.after[::-1], selection.is_prose)
    if tail.size and is_in_own_block(rest, len(rest) - tail.size, selection):
        tail = Echo(0, is_sure=False)
    # A model that has copied one side has most likely copied the other too.
    is_copying = (head.has_words and (head.is_sure or tail.has_words)) or (tail.has_words and tail.is_sure)
    # Brackets and quotes settle a doubt: in f(x), the ")" of an answer g(x) is its own, and that of f(y) is not.
    cuts = itertools.product(sizes_to_try(head, is_copying), sizes_to_try(tail, is_copying))
    texts = [cut(answer, start, len(answer) - end) for start, end in cuts]
    wanted = loose_marks(selection.text, selection.is_prose)
    return next((text for text in texts if loose_marks(text, selection.is_prose) == wanted), texts[0])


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
        words = {*WORD.findall(echoed)}
        if "\n" not in echoed:
            return Echo(size, starts_line or is_telling_in_line(echoed, is_prose), bool(words))
        ends_alike = bool(echoed.rpartition("\n")[2].strip()) or "\n" in answer[size : tokens[count].start()]
        if starts_line and ends_alike:
            return Echo(size, len(words) > 1 or letters_in(echoed) >= TELLING_LETTERS, bool(words))
    return Echo(0, is_sure=False)


def is_telling_in_line(echoed: str, is_prose: bool) -> bool:
    if ONLY_QUOTES.fullmatch(echoed):  # with a space between, they belong to the neighbour
        return echoed == echoed.strip()
    return is_prose or letters_in(echoed) >= TELLING_LETTERS_IN_LINE or echoed.strip() in ",;:"


def is_in_own_block(answer: str, offset: int, selection: Selection) -> bool:
    """Whether the line that begins at this offset is inside a block that the answer opened, and the selection not."""
    line_start = answer[:offset].rpartition("\n")[2]
    depth = indent_of(line_start) - indent_of(first_line_of(answer))
    own_indent = indent_of(selection.line_start + first_line_of(selection.text))
    depth_below = indent_of(first_line_of(selection.after.partition("\n")[2])) - own_indent
    return not line_start.strip() and depth > max(0, depth_below)


def first_line_of(text: str) -> str:
    return next((line for line in text.split("\n") if line.strip()), "")


def sizes_to_try(echo: Echo, is_copying: bool) -> tuple[int, int]:
    return (echo.size, 0) if echo.is_sure or is_copying else (0, echo.size)


def cut(answer: str, start: int, end: int) -> str:
    """This part of the answer, with the indent of the line that it starts on."""
    start += len(leading_space(answer[start:]))
    return leading_space(answer[:start].rpartition("\n")[2]) + answer[start:end].rstrip()


def loose_marks(text: str, is_prose: bool) -> list[str]:
    """The brackets and quotes that have no partner."""
    brackets = [text[offset] for offsets in unmatched_brackets(text) for offset in offsets]
    quotes = QUOTES_IN_PROSE if is_prose else QUOTES_IN_CODE
    return brackets + [quote for quote in quotes if text.count(quote) % 2]


def check_for_echo(answer: str, selection: Selection) -> None:
    """Turns down an answer that repeats its surroundings in a way that cannot be cut off with certainty."""
    checks = [is_mostly_copied, repeats_its_sentence]
    if not selection.is_prose:
        checks += [repeats_an_assignment, repeats_a_head, defines_a_neighbour]
    if any(check(answer, selection) for check in checks):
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


def begins_like(answer: list[str], neighbour: list[str], own: list[str]) -> bool:
    """Whether the answer's first words are the neighbour's, and not the selection's own."""
    head = neighbour[:HEAD_WORDS]
    return len(head) == HEAD_WORDS and answer[:HEAD_WORDS] == head != own[:HEAD_WORDS]


def repeats_its_sentence(answer: str, selection: Selection) -> bool:
    """Whether the answer has a changed copy of the start or the end of the sentence or line that it is a part of."""
    written = WORD.findall(answer)
    own = WORD.findall(selection.text)
    start = WORD.findall(LINE_OR_SENTENCE_END.split(selection.before)[-1])
    end = WORD.findall(LINE_OR_SENTENCE_END.split(selection.text[-1] + selection.after)[0][1:])
    return begins_like(written, start, own) or begins_like(written[::-1], end[::-1], own[::-1])


def repeats_an_assignment(answer: str, selection: Selection) -> bool:
    """Whether a value was selected, and the answer is a whole assignment."""
    is_value = ASSIGNMENT.match(selection.line_start) and not ASSIGNMENT.match(selection.text)
    return bool(is_value and ASSIGNMENT.match(answer))


def repeats_a_head(answer: str, selection: Selection) -> bool:
    """Whether the answer begins with a changed copy of the head of a block around the selection."""
    written = WORD.findall(first_line_of(answer))
    own = WORD.findall(selection.text)
    indent = indent_of(selection.line_start + first_line_of(selection.text))
    for line in reversed(selection.before.split("\n")[:-1]):
        if line.strip() and indent_of(line) < indent:
            indent = indent_of(line)
            if begins_like(written, WORD.findall(line), own):
                return True
    return False


def defines_a_neighbour(answer: str, selection: Selection) -> bool:
    """Whether the answer has its own version of a function or a class that stands beside or around the selection."""
    indent = indent_of(first_line_of(answer))
    outermost = "\n".join(line for line in answer.split("\n") if indent_of(line) <= indent)
    neighbours = names_defined(selection.before) | names_defined(selection.after)
    return bool((names_defined(outermost) & neighbours) - names_defined(selection.text))


def names_defined(code: str) -> set[str]:
    definitions = (DEFINITION.match(line.lstrip()) for line in code.split("\n"))
    return {definition["name"] or definition["method"] for definition in definitions if definition}
