"""What keeps an edit from teaching anything, and a candidate from being offered."""

import functools
import re
from collections import Counter

from llm_ls.core.text import Span, line_end, line_start
from llm_ls.next_edit.example import WORD, Example
from llm_ls.next_edit.rules import MAX_LINE_LENGTH, Match, Need
from llm_ls.syntax.code import Code
from llm_ls.syntax.modules import system_of
from llm_ls.syntax.names import Name
from llm_ls.syntax.pairs import scan_alone, simple_lexer

# An operator or a comma with nothing after it yet. Some of these parse, as `f(a, )` does.
GAP = re.compile(r"(?m)[-+*/%=.&|<]\s*(?:[,);\]]|$)|[(,]\s*,|,[ \t]*\)")
TRAILING_COMMA = re.compile(r",[ \t]*\)")
MEMBER = re.compile(r"(?:\.|::)\w+")
# Members that begin with the same few characters, such as ".Printf" and ".Println", are one family.
STEM = 6


def is_half_typed(example: Example) -> bool:
    """Whether the edit has left a bracket or a string open, or a gap where a name is still to be typed."""
    before, after = example.before, example.after
    closers, openers, quotes = own_imbalance(example)
    if closers != openers or quotes > 0 or breaks(before, after):
        return True
    gap = TRAILING_COMMA if after.tree else GAP
    if example.old and count_in_code(gap, example.new) > count_in_code(gap, example.old):
        return True
    # A deleted name is nearly always about to be replaced, unless it stood between spaces, like `async`.
    start, end, new_start, new_end = example.hunks[0]
    return new_start == new_end and bool(re.fullmatch(r"[\w.]*\w", before.text[start:end]))


def breaks(before: Code, after: Code) -> bool:
    return before.errors is not None and after.errors is not None and after.errors > before.errors


def count_in_code(pattern: re.Pattern[str], text: str) -> int:
    return len(pattern.findall("".join("s" if each.kind == "string" else each.text for each in simple_lexer(text))))


def own_imbalance(example: Example) -> tuple[int, int, int]:
    if max(len(example.old), len(example.new)) <= MAX_LINE_LENGTH:
        return imbalance(example.old, example.new)
    # The lexer skips the middle of a very long line.
    first, last = example.hunks[0], example.hunks[-1]
    return imbalance(example.before.text[first[0] : last[1]], example.after.text[first[2] : last[3]])


def imbalance(old: str, new: str) -> tuple[int, int, int]:
    """How many more closers, openers and quotes match nothing after a change."""

    def faults(text: str) -> tuple[int, int, int]:
        scan = scan_alone(text)
        unclosed = [pair for pair in scan.pairs if not pair.is_closed]
        quotes = sum(pair.is_quote for pair in unclosed)
        return len(scan.strays), len(unclosed) - quotes, quotes

    was, now = faults(old), faults(new)
    return now[0] - was[0], now[1] - was[1], now[2] - was[2]


def is_undefined(code: Code, name: Name) -> bool:
    binding = code.binding_of(name)
    if not binding:
        return False
    if not binding.definition:
        return not code.is_imported(name)
    # A function's variable may be in scope above the line that first gives it a value.
    is_in_own_function = binding.scope.kind == "function" and binding.scope == name.scopes[-1]
    return is_in_own_function and code.line_of(name.span.start) < code.line_of(binding.definition.span.start)


def is_second_definition(code: Code, name: Name) -> bool:
    """Whether an import, a parameter or a declared local now shares its name with another variable of its scope."""
    binding = code.binding_of(name)
    if not binding:
        return False
    if name.effect == "import":
        return binding.definition != name
    others = (each for each in code.occurrences(name) if each != name)
    return name.effect == "define" and binding.is_local and any(each.is_definition for each in others)


class Checks:
    """Tries a candidate out, and tells whether the code would still make sense."""

    def __init__(self, example: Example) -> None:
        self._example = example

    def allow(self, code: Code, match: Match) -> bool:
        start, end, new = match.splice
        first, last = line_start(code.text, start), line_end(code.text, end)
        was = code.text[first:last]
        now = code.text[first:start] + new + code.text[end:last]
        # An offer may upset brackets and quotes only as the user's own edit did.
        if was == now or imbalance(was, now) not in ((0, 0, 0), self._own_imbalance):
            return False
        # What was found in a tree that then gave up may lack a definition or a clash.
        if any(each.tree and each.tree.has_given_up for each in (code, self._example.before)):
            return False
        if not (code.tree and code.tree.span.covers(Span(start, end))):
            return self._has_member(was, match)
        edited = code.edited(match.splice.applied_to(code.text))
        if breaks(code, edited):
            return False
        # Beside another operator, `x or y` may no longer be one expression.
        kept = (Span(start + part.start, start + part.end) for part in match.kept)
        if edited.tree and not all(map(edited.tree.is_node, kept)):
            return False
        if match.need > Need.UNKNOWN:
            return True
        brought = Counter(WORD.findall(now)) - Counter(WORD.findall(was))
        return self._has_member(was, match) and self._has_sound_names(edited, match, brought)

    def _has_sound_names(self, edited: Code, match: Match, brought: Counter[str]) -> bool:
        """A name that the change brings to a line must exist there, and must not be defined a second time."""
        start = match.splice.start
        for word in WORD.finditer(edited.text, start, start + len(match.splice.text)):
            name = edited.name_at(word.start()) if word[0] in brought else None
            if name and is_second_definition(edited, name):
                return False
            if name and is_undefined(edited, name) and self._needs_definition(name.text):
                return False
        return True

    def _needs_definition(self, word: str) -> bool:
        """Whether the user's edit took this name from its own scope or file, and not from the language or package."""
        example = self._example
        after = example.after
        for name in after.names(word):
            binding = after.binding_of(name) if 0 <= name.span.start - example.start < len(example.new) else None
            if binding and not is_undefined(after, name):
                return binding.is_local or after.is_imported(name) or not self._shares_top_level
        return False

    @functools.cached_property
    def _shares_top_level(self) -> bool:
        """Whether other files may use this one's names with no import."""
        after = self._example.after
        system = system_of(after.language_id)
        return not system or bool(system.read(after).package)

    def _has_member(self, line: str, match: Match) -> bool:
        """After `fmt.Printf` has become `log.Printf`, nothing says that the other module has an `Errorf` too."""
        if not self._swapped_modules or match.need > Need.UNKNOWN:
            return True
        old, new, member = self._swapped_modules
        used = re.search(rf"\b{old}({MEMBER.pattern})", line)
        return bool(used and (used[1][:STEM] == member[:STEM] or new + used[1] in self._example.before.text))

    @functools.cached_property
    def _own_imbalance(self) -> tuple[int, int, int]:
        return own_imbalance(self._example)

    @functools.cached_property
    def _swapped_modules(self) -> tuple[str, str, str] | None:
        """The old module, the new one and the member, if the edit took a member from another module."""
        before, after = self._example.before, self._example.after
        start, end, new_start, new_end = self._example.hunks[0]
        old, new = before.text[start:end], after.text[new_start:new_end]
        member = MEMBER.match(before.text, end)
        if not (member and WORD.fullmatch(old) and WORD.fullmatch(new)) or before.role_at(start) != "plain":
            return None
        old_name, new_name = before.name_at(start), after.name_at(new_start)
        if old_name and new_name:
            bindings = (before.binding_of(old_name), after.binding_of(new_name))
            is_variable = any(each and each.definition and not each.is_import for each in bindings)
            has_new_import = after.is_imported(new_name) and not before.is_imported(old_name)
            if is_variable or has_new_import:
                return None
        return old, new, member[0]
