"""Fits the model's text to the file's indentation and to the text after the cursor, so that the file stays balanced."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length, first_word, indent_of, leading_space
from llm_ls.project.document import Point
from llm_ls.suggest.balance import Balance
from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.pairs import MULTI_LINE_QUOTES, Pair

SEPARATORS = (";", ",", ":")
# Each place where a text might be cut costs lexing it again, so only this many are tried.
MAX_CUTS = 16
COMMENT_LINE = re.compile(r"""\s*(?:[#;%"]+|//+|--+|\*)\s""")
OPENS_CALL = re.compile(r"[\w)\]>!]\(\Z")
EMPTY_CALL_AT_END = re.compile(r"(?<=[\w)\]>!]\()\s*\n\s*(?=\)[)\];,]*\Z)")
INDENT = re.compile(r"^(?:\t+| +)(?=[^\s*])", re.MULTILINE)  # not the star of a block comment
# Only these are changed: a mix of tabs and spaces is alignment.
PURE_INDENT = re.compile(r"^(?:\t+|(?:  )+)(?=\S)", re.MULTILINE)
HEREDOC, HEREDOC_REACH = re.compile(r"""<<[-~<]? ?['"\\]?[A-Za-z_]+['"]?(?:$| *[>|])""", re.MULTILINE), 4000


class Closer(NamedTuple):
    """A client that accepts only n characters, where `opens` < n <= `closes`, puts `text` after the cursor."""

    opens: int
    closes: int
    text: str


class Suggestion(NamedTuple):
    text: str = ""  # with LF endings
    replaces: int = 0  # characters after the cursor
    indent: str | None = None  # a new one for the cursor's line
    cursor: int | None = None  # where in the text typing goes on, if not at its end
    closers: tuple[Closer, ...] = ()
    unfinished: str = ""  # the whole first line of an alternative whose later lines have not been asked for

    def start(self, cursor: Point, line_start: str) -> tuple[Point, str]:
        """Where its edit starts, and what the edit holds before the text."""
        return (cursor, "") if self.indent is None else (Point(cursor.line, 0), self.indent + line_start.lstrip())

    def plain(self, rest: str) -> "Suggestion":
        """This suggestion for a client that can only insert at the cursor. `rest` is the rest of the cursor's line."""
        if self.indent is not None:
            return Suggestion()
        text = self.text
        if self.cursor is not None and text[: self.cursor].endswith((" ", "\t")):
            text = text[: self.cursor].rstrip() + text[self.cursor :]  # nobody would be typing on that blank line
        # Editors draw an insertion better than a replacement, so what ends both stays where it is.
        shared = common_prefix_length(text[::-1], rest[: self.replaces][::-1])
        return Suggestion(text[: len(text) - shared], self.replaces - shared)


def fit_line_end(text: str, is_whole: bool, balance: Balance, unit: str, goes_on: bool = False) -> Suggestion:
    """Fits text where at most closers follow the cursor. The model did not see those, so its line replaces them.

    `unit` is one level of the file's indent. `goes_on` says that the model wrote a line break after the text.
    """
    text = without_doubled_closer(EMPTY_CALL_AT_END.sub("", text.rstrip()), balance)
    if not is_whole or leaves_string_open(text, balance):
        text = balance.clean_beginning(text.partition("\n")[0])
    text, replaced = over_closers(text, balance)
    replaces = sum(len(closer.text) for closer in replaced)
    left = balance.rest[replaces:].strip()
    is_in_long_string = any(
        pair.is_quote and pair.closer in MULTI_LINE_QUOTES and left.startswith(pair.closer)
        for pair in balance.scan(text).open_at(len(text))[-1:]
    )
    is_in_bracket = bool(left.rstrip(";,:"))
    unclosed = needing_closers(text, balance.opened_by(text)[::-1] if left else balance.unclosed(text), balance)
    if not text.strip():
        return Suggestion()
    ending, cursor = closing_lines(text, unclosed, unit, balance.line_start)
    # The user's closer ends a block, or a string of several lines, on a line of its own.
    if (is_in_bracket and text.startswith("\n") and not replaced) or (goes_on and is_in_long_string):
        ending += "\n" + leading_space(balance.line_start) * (not left.startswith("`"))
        cursor = cursor or len(text)
    elif left and not unclosed and (shorter := before_loose_end(text, balance)) != text:
        return fit_line_end(shorter, True, balance, unit)
    text += ending
    return Suggestion(text, replaces, None, cursor, closers_of(text, balance, replaced))


def needing_closers(text: str, unclosed: list[Pair], balance: Balance) -> list[Pair]:
    """The open pairs that we should close. With no lexer, a bracket counts only if its line looks like code."""
    unclosed = [pair for pair in unclosed if not pair.is_quote or pair.closer in MULTI_LINE_QUOTES]
    if balance.knows_language or not unclosed or unclosed[0].is_quote:
        return unclosed
    line = (balance.line_start + text).split("\n")[text.count("\n", 0, unclosed[0].start)]
    return unclosed if line.rstrip().endswith(tuple("([{,")) and not COMMENT_LINE.match(line) else []


def leaves_string_open(text: str, balance: Balance) -> bool:
    quotes = (pair for pair in balance.opened_by(text) if pair.is_quote and pair.closer not in MULTI_LINE_QUOTES)
    return balance.knows_language and any(quotes)


def without_doubled_closer(text: str, balance: Balance) -> str:
    if (offset := balance.doubled_closer(text)) is not None:
        text = text[:offset].rstrip()
    # The file may already hold the closer of a block that the first line opens.
    first_line = text.partition("\n")[0]
    if (opened := balance.opened_by(first_line)) and not balance.rest.strip() and not balance.unclosed(first_line):
        ends = [pair for pair in balance.scan(text).open_at(len(first_line))[-len(opened) :] if pair.end <= len(text)]
        return text[: ends[-1].closer_start].rstrip() if ends else text
    return text


def over_closers(text: str, balance: Balance) -> tuple[str, list[Closer]]:
    """Finds the closers after the cursor that the text brings itself, each with the spaces before it."""
    rest, replaced, covered = balance.rest, list[Closer](), 0
    in_text = {pair.start: pair for pair in balance.closed_by(text)}
    for theirs in balance.closers_after or ():
        if not (ours := in_text.get(theirs.start)):
            return text, replaced
        spaces = rest[covered : theirs.closer_start]
        if not text[: ours.closer_start].endswith(spaces) and "\n" not in text:
            return text[: ours.closer_start], replaced  # going on would take away the user's space before this closer
        replaced.append(Closer(-1, ours.closer_start, spaces + theirs.closer))
        covered = int(theirs.end)
    end = len(without_comment(text, balance))
    if (separator := rest[covered:].rstrip()) and text[:end].endswith(separator.lstrip()):
        replaced.append(Closer(-1, end - 1, separator))
    return text, replaced


def without_comment(text: str, balance: Balance) -> str:
    last = balance.scan(text).lexeme_at(len(text) - 1)
    return text[: max(0, last.start)].rstrip() if last.kind == "comment" and last.start >= 0 else text


def before_loose_end(text: str, balance: Balance) -> str:
    """What can stand directly before the user's closers. A line that ends on an operator needs its next line."""
    scan = balance.scan(text)
    if scan.kind_at(-1) == "comment" or any(pair.is_quote for pair in scan.open_at(len(text))):
        return text
    text = without_comment(text, balance)
    text = text[:-1] if text.endswith(SEPARATORS) else text
    is_loose = re.search(r"(?:[-+*/%<=&|.\\]|=>|\s>)$", text) and not text.endswith(("++", "--", "...", "*/"))
    return "" if is_loose or balance.scan(text).kind_at(len(text) - 1) == "operator" else text


def closing_lines(text: str, unclosed: list[Pair], unit: str, line_start: str) -> tuple[str, int | None]:
    """The lines that close these pairs, and the cursor's place. A block that has no body yet gets a blank line.

    A call that has no arguments yet is closed on its own line, with the cursor inside.
    """
    if not unclosed:
        return "", None
    lines, innermost = [text.count("\n", 0, max(0, pair.start)) for pair in unclosed], unclosed[0]
    inner = {"*/": " * "}.get(innermost.closer, "" if innermost.is_quote else unit)
    is_empty_call = innermost.start == len(text) - 1 and bool(OPENS_CALL.search(line_start + text))
    ending = f"\n{innermost.indent}{inner}" if lines[0] == text.count("\n") and not is_empty_call else ""
    cursor = len(text + ending)
    for number, pair in enumerate(unclosed):
        is_on_new_line = (lines[number] != lines[number - 1] or pair.closer.isalpha()) if number else not is_empty_call
        ending += f"\n{pair.indent}" * is_on_new_line + " " * (pair.closer == "*/") + pair.closer
    return ending, cursor


def closers_of(text: str, balance: Balance, replaced: list[Closer]) -> tuple[Closer, ...]:
    """What keeps each beginning of the text balanced, in the order in which it follows the cursor."""
    closers = [with_separator(text, with_line_break(text, closer), replaced) for closer in replaced]
    for pair in balance.scan(text).pairs:
        if pair.start >= 0 and pair.is_closed and pair.end <= len(text):
            spaces = " " * (text[pair.closer_start - 1] == " " and (not pair.is_quote or pair.closer == "*/"))
            closer = with_line_break(text, Closer(pair.start, pair.closer_start, spaces + pair.closer))
            closers.append(with_separator(text, closer, replaced))
    return tuple(sorted(closers, key=lambda closer: closer.closes))


def with_separator(text: str, closer: Closer, replaced: list[Closer]) -> Closer:
    """A block's last line is put in place whole, since no later word is offered from it."""
    end = closer.closes + len(closer.text.lstrip())
    separator = re.match(r"[;,:](?=\n|$)", text[end:])
    is_block = "\n" in text[max(0, closer.opens) : closer.closes]
    is_theirs = any(each.closes == end for each in replaced)
    return closer._replace(text=closer.text + separator[0]) if separator and is_block and not is_theirs else closer


def with_line_break(text: str, closer: Closer) -> Closer:
    """A closer that starts a line of the text brings that line's break and indent."""
    own_line = re.search(r"\n[ \t]*\Z", text[: closer.closes])
    return closer._replace(text=own_line[0] + closer.text.lstrip()) if own_line else closer


def fit_mid_line(text: str, has_ended: bool, balance: Balance) -> Suggestion:
    """Fits text before the rest of a line, which the model saw. `has_ended` says that it stopped by itself."""
    rest = balance.rest
    if (size := overlap(text, has_ended, balance)) is not None or (size := closer_overlap(text, balance)) is not None:
        text = text[:size]
    elif not (has_ended and balance.fits_before_rest(text)):
        # Before a word, only a text that leads all the way up to it is of use.
        text = "" if re.match(r"\w", rest) else balance.clean_beginning(text)
        text = text if balance.fits_before_rest(text) else ""
    return Suggestion(text, closers=closers_of(text, balance, [])) if text.strip() else Suggestion()


def overlap(text: str, has_ended: bool, balance: Balance) -> int | None:
    """The offset where the text starts to retype the rest of the line. If it `has_ended`, that must be certain."""
    for index in itertools.islice(retyping_starts(text, has_ended, balance.rest.rstrip()), MAX_CUTS):
        if balance.fits_before_rest(text[:index]) and balance.fits_before_rest(text[:index], text):
            return index
    return None


def retyping_starts(text: str, has_ended: bool, rest: str) -> Iterator[int]:
    to_first_word = re.match(r"\W*\w+", rest)
    retyped = re.compile(re.escape(to_first_word[0]) + r"\b" if to_first_word else re.escape(rest))
    for index in range(len(text)):
        head, tail = text[:index], text[index:]
        is_evident = tail.rstrip() == rest or (tail.rstrip() in SEPARATORS and rest.startswith(tail))
        is_inside_word = re.fullmatch(r"\w\w", rest[len(tail) - 1 : len(tail) + 1])
        is_likely = not has_ended and (retyped.match(tail) or (rest.startswith(tail) and not is_inside_word))
        if (is_evident or is_likely) and not closes_own_angle(head, tail):
            yield index


def closer_overlap(text: str, balance: Balance) -> int | None:
    """Where the text closes a pair that the rest of the line closes too."""
    if balance.fits_before_rest(text):
        return None
    scan = balance.scan(text)
    offsets = {*(pair.closer_start for pair in scan.closed_in(len(text))), *scan.strays}
    last_first = sorted(offsets, reverse=True)[:MAX_CUTS]
    return next((each for each in last_first if each >= 0 and balance.fits_before_rest(text[:each])), None)


def closes_own_angle(head: str, tail: str) -> bool:
    """Whether the tail starts with the end of a tag or a list of types that the head began. Lexers pair neither."""
    if tag := re.match(r"\s*</([\w.-]+)", tail):
        return len(re.findall(rf"<{re.escape(tag[1])}\b", head)) > head.count(f"</{tag[1]}")
    return bool(re.match(r"\s*/?>", tail)) and head.count("<") > len(re.findall(r"(?<![-=])>", head))


def indent_unit(text: str) -> str | None:
    """One level of the text's indent, as a tab or as spaces. None if the text does not show it."""
    indents = INDENT.findall(text)
    if 2 * sum(indent[0] == "\t" for indent in indents) > len(indents):
        return "\t"
    widths = [0, *(len(indent) for indent in indents if indent[0] == " ")]
    steps = Counter(new - old for old, new in itertools.pairwise(widths) if 1 < new - old <= 8)
    return " " * steps.most_common(1)[0][0] if steps else None


def has_meaningful_tabs(language: str, text: str) -> bool:
    """Whether the text may end in a recipe or a here-document. A lexer sees the latter only once it is finished."""
    return language_with_id(language).needs_tabs or bool(HEREDOC.search(text[-HEREDOC_REACH:]))


def reindent(text: str, line_start: str, unit: str, is_in_string: Callable[[int], bool]) -> str:
    """Turns tabs to spaces or spaces to tabs. What is typed stays, and so do the lines of a string."""
    kept = len(text.partition("\n")[0]) if line_start else 0
    found = [each for each in PURE_INDENT.finditer(text) if each.start() >= kept and not is_in_string(each.start())]
    width = 4 if all(len(match[0]) % 4 == 0 for match in found if match[0][0] == " ") else 2
    for match in found[::-1]:
        if match[0][0] != unit[0]:
            levels = len(match[0]) // width if unit == "\t" else len(match[0])
            text = text[: match.start()] + unit * levels + text[match.end() :]
    return text


def branch_indent(line: str, above: str, language: str) -> str | None:
    """The indent of the statement that a branch belongs to, if that is further left than the line stands."""
    headers = language_with_id(language).branches.get(first_word(line))
    if not headers or not re.match(r"\s*(?:else:|elif|except|finally:)", line):
        return None
    reach = indent_of(line) + 1
    for other in above.split("\n")[::-1]:
        if other.strip() and indent_of(other) < reach and first_word(other) not in ("#", ")"):
            if first_word(other) in headers:
                return leading_space(other) if indent_of(other) < indent_of(line) else None
            reach = indent_of(other)
    return None
