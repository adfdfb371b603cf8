"""Finds the name that a misspelt one was meant to be."""

import re
from collections.abc import Iterable

from llm_ls.core.text import common_prefix_length, line_at
from llm_ls.syntax.code import Code
from llm_ls.syntax.in_scope import family_of, has_member, is_visible_at
from llm_ls.syntax.names import Name
from llm_ls.syntax.undefined import WORD, word_pattern

# Among shorter words, too many are one letter apart.
MIN_LETTERS, MIN_SWAPPED_LETTERS = 5, 4
PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")


def is_slip(typed: str, meant: str) -> bool:
    """Whether two names are one slip apart, and do not differ as a programmer's names do on purpose."""
    if typed == meant or abs(len(typed) - len(meant)) > 1 or len(meant) < MIN_SWAPPED_LETTERS:
        return False
    if typed.lower() == meant.lower():
        # A class, its instance and a constant often have one name in three cases.
        return typed[1:] != meant[1:] and typed[0] == meant[0] and not (typed.isupper() or meant.isupper())
    head = common_prefix_length(typed, meant)
    tail = common_prefix_length(typed[head:][::-1], meant[head:][::-1])
    wrong = typed[head : len(typed) - tail]
    right = meant[head : len(meant) - tail]
    if len(wrong) == 2 and wrong == right[::-1]:
        return not any(letter.isdigit() for letter in wrong)
    if len(wrong) > 1 or len(right) > 1 or len(meant) < MIN_LETTERS or not (wrong + right).isalpha():
        return False
    # So differ `get_size` and `set_size`, `min_x` and `min_y`, `item` and `items`, and `parse` and `parser`.
    part = next((each for each in PART.finditer(meant) if each.start() <= head < each.end()), None)
    if wrong and right:
        return bool(part and len(part[0]) >= MIN_LETTERS and head and not is_ending(typed, head, wrong, right))
    longer = typed if wrong else meant
    is_own_part = any(each.span() == (head, head + 1) for each in PART.finditer(longer))
    is_doubled = longer[head - 1 : head] == longer[head]
    return not is_own_part and (is_doubled or not is_ending(longer, head, wrong, right))


def is_ending(word: str, index: int, *letters: str) -> bool:
    """Whether these letters, at this place in a word, make other forms of it."""
    return not word[index + 1 : index + 2].islower() and set("".join(letters)) <= set("sdr")


def near_words(code: Code, name: Name, cursor: int, others: Iterable[str] = ()) -> set[str]:
    """The words that a name may be a slip for. There are none if the user seems to mean it, or to be typing it."""
    text = code.text
    # A word alone on its line is about to be assigned.
    if line_at(text, name.span.start).strip() == name.text or len(word_pattern(name.text).findall(text)) > 1:
        return set()
    words = {*WORD.findall(text), *others}
    if cursor == name.span.end and any(word != name.text and word.startswith(name.text) for word in words):
        return set()
    return {word for word in words if is_slip(name.text, word)}


def meant_variable(code: Code, name: Name, cursor: int, given: frozenset[str]) -> str | None:
    """`given` are the names that the file may use without defining them."""
    words = near_words(code, name, cursor, given)
    return only([word for word in words if word in given or is_visible_at(code, word, name)])


def meant_member(code: Code, name: Name, cursor: int) -> str | None:
    words = near_words(code, name, cursor)
    family = family_of(code, name.enclosing_type) if words else set()
    return only([word for word in words if has_member(code, family, word, name)])


def only(words: list[str]) -> str | None:
    return words[0] if len(words) == 1 else None
