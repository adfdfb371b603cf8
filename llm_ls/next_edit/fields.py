"""Rules for a new field. It goes where the fields beside it are: in the constructor, a literal or a destructuring."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llm_ls.core.text import Span, line_at, line_end, line_start
from llm_ls.next_edit.example import WORD, Example, words_of
from llm_ls.next_edit.lists import with_items
from llm_ls.next_edit.owners import declares_member, owner_of
from llm_ls.next_edit.rules import Guess, Inference, Match, Need, Rule, Splice, Target, by_line
from llm_ls.next_edit.values import Wanted, choose_value
from llm_ls.syntax.calls import Parameter, Signature, signature_of, signatures_in
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name
from llm_ls.syntax.records import Record, members_beside, records_in


class Field(NamedTuple):
    code: Code  # the text that has it
    name: Name
    owner: str  # empty for a type that is written in place
    siblings: list[Name]

    @property
    def line(self) -> str:
        return line_at(self.code.text, self.name.span.start)


def infer_fields(example: Example) -> Inference:
    field = new_field(example)
    if not field:
        return Inference()

    def find_in_records(target: Target) -> list[list[Match]]:
        return by_line(target, matches_in_records(field, target))

    def find_in_constructors(target: Target) -> list[list[Match]]:
        return by_line(target, matches_in_constructors(field, target.code) if target.is_own_file else ())

    anchor, letters = example.start, len(field.name.text)
    words = (field.owner,) if field.owner else ()
    return Inference(
        [
            Rule("field", anchor, find_in_records, letters, words=words, is_anywhere=True),
            Rule("field", anchor, find_in_constructors, letters, is_anywhere=True, teaches=True),
        ]
    )


def new_field(example: Example) -> Field | None:
    code = example.after
    if example.old.strip():
        return None
    for word in WORD.finditer(code.text, example.start, example.start + len(example.new)):
        name = code.name_at(word.start())
        if name and declares_member(name, name.namespace):
            siblings = members_beside(code, name)
            is_new = all(each.text != name.text for each in siblings)
            is_method = signature_of(code, name) is not None
            return Field(code, name, owner_of(code, name).name, siblings) if is_new and not is_method else None
    return None


def matches_in_records(field: Field, target: Target) -> Iterator[Match]:
    code = target.code
    siblings = {each.text for each in field.siblings}
    for record in records_in(code, siblings):
        keys = set(record.keys)
        has_most = keys <= siblings and 2 * len(keys) > len(siblings)
        if not (has_most and is_of_type(field, target, record)):
            continue
        if record.is_pattern and not code.binding_at(record.first_key, field.name.text).is_local:
            splice = with_items(code, record.inside, record.items, len(record.keys), [field.name.text])
            yield Match(record.inside.start, splice, Need.LIKELY)
        elif not record.is_pattern and keys == siblings and len(record.items) == len(keys):
            yield from match_in_literal(field, target, record)


def is_of_type(field: Field, target: Target, record: Record) -> bool:
    """Whether the lines where the record begins and ends name the field's type, or a variable that has it."""
    code = target.code
    before = code.text[line_start(code.text, record.inside.start) : record.inside.start]
    after = Span(record.inside.end, line_end(code.text, record.inside.end))
    if not field.owner:  # the type stands right after the pattern
        return (
            target.is_own_file
            and bool(re.fullmatch(r"\}\s*:\s*\{\s*", after.of(code.text)))
            and (
                code.line_of(after.end)
                < field.code.line_of(field.name.span.start)
                <= code.line_of(after.end) + len(field.siblings) + 1
            )
        )
    words = words_of(before + after.of(code.text))
    if "Self" in words and record.first_key.enclosing_type:
        words.add(record.first_key.enclosing_type.name)
    for word in WORD.finditer(code.text, *after) if record.is_pattern else ():
        if name := code.name_at(word.start()):
            words |= words_of(code.declaration_of(name).partition("\n")[0])
    return field.owner in words


def match_in_literal(field: Field, target: Target, record: Record) -> Iterator[Match]:
    """A literal that gives every other field a value needs one for this too, unless it is optional."""
    code = target.code
    name = field.name.text
    declared = field.line[field.name.span.end - line_start(field.code.text, field.name.span.start) :]
    wanted = Wanted(name, name, re.split(r"//|`", declared)[0].strip(" \t:,;"))
    earlier = [target.values[name]] if name in target.values else []
    choice = choose_value(code, record.first_key, wanted, earlier)
    may_be_left_out = declared.startswith("?") or code.language.has_zero_values
    if not choice or (may_be_left_out and choice.text != name):
        return
    is_short = choice.text == name and not code.language.has_zero_values
    item = name if is_short else f"{name}: {choice.text}"
    splice = with_items(code, record.inside, record.items, len(record.items), [item])
    end = splice.text.rfind(item) + len(item)
    guesses = (Guess(name, Span(end - len(choice.text), end)),) if choice.is_guess else ()
    yield Match(record.inside.start, splice, Need.LIKELY, guesses=guesses)


def matches_in_constructors(field: Field, code: Code) -> Iterator[Match]:
    """The parameter for a field that has no value yet, if the constructor takes the other fields so."""
    stored = re.fullmatch(rf"\s*(?:self|this)\.\w+ = {re.escape(field.name.text.lstrip('_'))};?", field.line)
    if "=" in field.line and not stored:
        return
    name = field.name.text.lstrip("_")
    for head in signatures_in(code, field.owner):
        names = [each.name.text for each in head.parameters if each.name]
        models = [each for each in head.parameters if line_that_stores(code, each)]
        if not head.is_constructor or name in names or 2 * len(models) <= len(names):
            continue
        text = name if stored else parameter_like(field, code, models[-1])
        required = [each.span for each in head.parameters if not (each.is_optional or each.needs_keyword)]
        if text and required:
            spans = [each.span for each in head.parameters]
            yield Match(head.name.span.start, with_items(code, head.inside, spans, len(required), [text]), Need.LIKELY)


def parameter_like(field: Field, code: Code, model: Parameter) -> str | None:
    """`int size` for `private int size;`, if another field's line holds its parameter in that way."""
    text = model.span.of(code.text)
    lines = (line_at(field.code.text, each.span.start) for each in field.siblings)
    lead, _, trail = next((line for line in lines if text in line), "").partition(text)
    is_alike = lead and field.line.startswith(lead) and field.line.endswith(trail)
    return field.line[len(lead) : len(field.line) - len(trail)] if is_alike else None


def rule_for_stores(code: Code, head: Signature, added: Sequence[Parameter]) -> list[Rule]:
    """A constructor that keeps its other parameters in fields keeps a new one so too."""
    head_line = line_at(code.text, head.name.span.start)

    def matches(target: Target) -> Iterator[Match]:
        now = target.code
        names = (name for name in now.names(head.name.text) if line_at(now.text, name.span.start) == head_line)
        same = min(names, key=lambda name: abs(name.span.start - head.name.span.start), default=None)
        if same and target.is_own_file and (current := signature_of(now, same)):
            yield from stores_in(now, current, {each.variable for each in added})

    def find(target: Target) -> list[list[Match]]:
        return by_line(target, matches(target))

    return [Rule("field", head.name.span.start, find, len(head.name.text))] if head.is_constructor else []


def stores_in(code: Code, head: Signature, added: set[str]) -> Iterator[Match]:
    model: tuple[str, Span] | None = None
    for parameter in head.parameters:
        if not parameter.name:
            continue
        if line := line_that_stores(code, parameter):
            model = (parameter.name.text, line)
        elif model and parameter.variable in added and len(code.occurrences(parameter.name)) == 1:
            old, line = model
            new = re.sub(rf"{re.escape(old)}\b(?=\s*[=;]|$)", parameter.name.text, line.of(code.text))
            yield Match(line.end - 1, Splice(line.end, line.end, f"\n{new}"), Need.LIKELY)


def line_that_stores(code: Code, parameter: Parameter) -> Span | None:
    """Such as `self.size = size`."""
    for use in code.occurrences(parameter.name) if parameter.name else ():
        line = Span(line_start(code.text, use.span.start), line_end(code.text, use.span.start))
        word = re.escape(use.text)
        if re.fullmatch(rf"\s*(?:\$?\w+(?:\.|->)_?|@|_){word} = \$?{word};?", line.of(code.text)):
            return line
    return None
