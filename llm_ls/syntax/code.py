"""A text read as code. It is parsed at the first question, so ask in a thread, and never on a keystroke's path."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Literal

from llm_ls.core.text import Span
from llm_ls.syntax.bindings import Binding, resolve
from llm_ls.syntax.grammars import grammar_of
from llm_ls.syntax.imports import imported_words
from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.names import Name, holes_in_format, name_from, scopes_from, words_in
from llm_ls.syntax.regions import LexedRegions, Region
from llm_ls.syntax.trees import MAX_PARSED, Capture, Tree, parse

# A name that a generated file repeats without end is read only near the place of interest.
MAX_OCCURRENCES = 4000
REGIONS: dict[str, Region] = {"code": "code", "string": "string", "comment": "comment"}


class Code:
    """Offsets count characters. With no grammar it has no names and no calls, but still has regions."""

    def __init__(self, text: str, language_id: str, near: int = 0, earlier: Tree | None = None) -> None:
        """Of a huge text, only the part around the offset `near` is parsed."""
        self.text = text
        self.language_id = language_id
        self.language = language_with_id(language_id)
        self._near = near
        self._earlier = earlier
        self._captures: dict[int, list[Capture]] = {}
        self._names: dict[str, list[Name]] = {}
        self._bindings: dict[str, dict[Name, Binding]] = {}

    def edited(self, text: str, near: int | None = None) -> "Code":
        """Another text in this language. Only what differs from this one will be parsed."""
        if text == self.text and (near is None or len(text) <= MAX_PARSED):
            return self
        return Code(text, self.language_id, self._near if near is None else near, self._earlier)

    @functools.cached_property
    def tree(self) -> Tree | None:
        if grammar := grammar_of(self.language, self.text):
            self._earlier = parse(self.text, grammar, self._near, self._earlier)
        return self._earlier

    @functools.cached_property
    def errors(self) -> int | None:
        """How many places do not parse, or None if there is no tree."""
        return self.tree.count_errors() if self.tree else None

    def line_of(self, offset: int) -> int:
        return bisect.bisect(self._line_starts, offset) - 1

    def start_of_line(self, line: int) -> int:
        return min(len(self.text), self._line_starts[min(line, len(self._line_starts) - 1)])

    def captures_at(self, offset: int) -> list[Capture]:
        if offset not in self._captures:
            self._captures[offset] = self.tree.captures(Span(offset, offset + 1)) if self.tree else []
        return self._captures[offset]

    def name_at(self, offset: int) -> Name | None:
        """The name that the character at this offset is a part of."""
        captures = self.captures_at(offset)
        if name := name_from(captures, self.text):
            return name
        word = next((span for span in self._unparsed_names(captures) if span.start <= offset < span.end), None)
        return Name(word, word.of(self.text), "variable", scopes_from(captures, self.text)) if word else None

    def names(self, word: str) -> list[Name]:
        """Every name with this spelling, from the top down."""
        if word not in self._names:
            self._names[word] = sorted(self._find_names(word), key=lambda name: name.span)
        return self._names[word]

    def binding_of(self, name: Name) -> Binding | None:
        """None for a name that is not looked up through the scopes, such as a member."""
        if name.text not in self._bindings:
            self._bindings[name.text] = resolve(self.names(name.text))
        return self._bindings[name.text].get(name)

    def binding_at(self, place: Name, word: str) -> Binding:
        """What a variable of another spelling would mean where this name stands."""
        name = Name(place.span, word, "variable", place.scopes)
        return resolve([*self.names(word), name])[name]

    def occurrences(self, name: Name) -> list[Name]:
        """The definitions and uses of the variable that a name means."""
        binding = self.binding_of(name)
        return [each for each in self.names(name.text) if binding and self.binding_of(each) == binding]

    def is_imported(self, name: Name) -> bool:
        binding = self.binding_of(name)
        if not binding or binding.definition:
            return bool(binding and binding.is_import)
        return name.text in self._imported_words

    def declaration_of(self, name: Name) -> str:
        """The text that declares a variable, which often shows its type."""
        binding = self.binding_of(name)
        if not (self.tree and binding and binding.definition):
            return ""
        return self.tree.wider_than(binding.definition.span).of(self.text)

    def region_at(self, offset: int) -> Region:
        if not (self.tree and self.tree.span.covers(Span(offset, offset))):
            return self._lexed_regions.at(offset)
        if self.name_at(offset):
            return "code"
        return next((REGIONS[each.name] for each in self.captures_at(offset)[::-1] if each.name in REGIONS), "code")

    def string_from(self, start: int) -> Span | None:
        """The string that starts at an offset."""
        strings = (capture.span for capture in self.captures_at(start) if capture.name == "string")
        return next((span for span in strings if span.start == start), None)

    def role_at(self, offset: int) -> Literal["member", "function", "plain"]:
        """Whether the word at an offset is a member, the name in a function's definition, or neither."""
        if any(capture.name == "function" for capture in self.captures_at(offset)):
            return "function"
        is_after_owner = self.text.endswith((".", "::", "->"), 0, offset) and not self.text.endswith("..", 0, offset)
        return "member" if is_after_owner else "plain"

    def tags_at(self, offset: int) -> list[Span]:
        """The name of the tag at an offset, and then that of its other half if it has one."""
        for capture in self.captures_at(offset):
            if capture.name in ("tag.start", "tag.end"):
                return [capture.span, *(span for span in capture.beside.values() if span != capture.span)]
        return []

    def is_whole_body(self, span: Span) -> bool:
        """Whether a statement is all that a branch or a loop has, with no braces around it."""
        return any(each.name == "body" and span.covers(each.span) for each in self.captures_at(span.start))

    def _find_names(self, word: str) -> Iterator[Name]:
        if not word or word not in self.text or not self.tree:
            return
        pattern = re.compile(rf"{re.escape(word)}(?!\w)(?<!\w.{{{len(word)}}})")
        starts = [found.start() for found in pattern.finditer(self.text, *self.tree.span)]
        for start in sorted(starts, key=lambda start: abs(start - self._near))[:MAX_OCCURRENCES]:
            name = self.name_at(start)
            if name and name.span == (start, start + len(word)):
                yield name

    def _unparsed_names(self, captures: list[Capture]) -> Iterator[Span]:
        for capture in captures:
            if capture.name == "words":
                yield from words_in(self.text, capture.span)
            elif capture.name == "format" and self.tree:
                arguments = self.tree.items(capture.span)
                yield from holes_in_format(self.text, arguments[int(capture.settings["position"] or 0) :])

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return list(itertools.accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    @functools.cached_property
    def _imported_words(self) -> frozenset[str]:
        return imported_words(self.text)

    @functools.cached_property
    def _lexed_regions(self) -> LexedRegions:
        return LexedRegions(self.text, self.language_id)
