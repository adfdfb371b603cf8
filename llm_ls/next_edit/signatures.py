"""Rules for a parameter that was added, removed or moved: the function's calls follow, and so do its overrides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from llm_ls.core.text import Span
from llm_ls.next_edit.arguments import ArgumentChange, Difference, difference, edited_calls, rewrite_call
from llm_ls.next_edit.callers import Callee
from llm_ls.next_edit.example import Example
from llm_ls.next_edit.fields import rule_for_stores
from llm_ls.next_edit.lists import reordered, with_items, without_item
from llm_ls.next_edit.rules import Guess, Inference, Match, Need, Rule, Splice, Target, by_line
from llm_ls.next_edit.values import Wanted, choose_value, is_defined_at, wanted_by
from llm_ls.syntax.calls import Argument, Call, Parameter, Signature, items_after, signature_around
from llm_ls.syntax.code import Code

MAX_ARGUMENTS = 1000


def infer_signature(example: Example) -> Inference:
    before, after = example.before, example.after
    old = signature_around(before, example.hunks[0][0])
    new = signature_around(after, old.inside.start) if old else None
    if not (old and new) or old.has_receiver != new.has_receiver:
        return Inference()
    old_names, new_names = names_of(before, old), names_of(after, new)
    found = difference(old_names, new_names)
    is_moved = old_names != new_names and sorted(old_names) == sorted(new_names)
    if not (found or is_moved):
        return Inference()
    change = SignatureChange(Callee(after, new, example.file), before, old, after, new, found)
    stores = rule_for_stores(after, new, change.added) if change.added else []
    return Inference([*stores, change.rule()], is_complete=True, follow_up=change.follow_up)


def names_of(code: Code, head: Signature) -> list[str]:
    return [each.variable or each.span.of(code.text) for each in head.parameters]


def required_by(head: Signature) -> int:
    return sum(not each.is_optional for each in head.parameters)


@dataclass(frozen=True)
class SignatureChange:
    callee: Callee
    before: Code
    old: Signature
    after: Code
    new: Signature
    difference: Difference | None  # None if the parameters have only changed places
    given: Mapping[str, str] = field(default_factory=dict)  # by parameter: what the user has since put in a call
    replaced: Mapping[str, str] = field(default_factory=dict)  # and what stood there until then

    @property
    def added(self) -> list[Parameter]:
        if not (self.difference and self.difference.is_added):
            return []
        return self.new.parameters[self.difference.position :][: self.difference.size]

    def rule(self) -> Rule:
        def find(target: Target) -> list[list[Match]]:
            return by_line(target, (*self._matches_in_calls(target), *self._matches_in_overrides(target)))

        return Rule("argument", self.new.name.span.start, find, len(self.callee.name.text), words=self.callee.words)

    def follow_up(self, example: Example) -> Inference:
        """If the user now edits a call by hand, the change goes on, and the other calls get the user's values."""
        for old, new in edited_calls(example):
            if new.name.text == self.callee.name.text:
                was, now = self._values_in(example.before, old), self._values_in(example.after, new)
                given = {name: value for name, value in now.items() if was.get(name) != value}
                replaced = {name: was[name] for name in given if name in was}
                change = replace(self, given={**self.given, **given}, replaced=replaced)
                is_part_of_it = given or len(old.arguments) != len(new.arguments) or not self.difference
                return Inference([change.rule()], True, change.follow_up) if is_part_of_it else Inference()
        return Inference()

    def _matches_in_calls(self, target: Target) -> Iterator[Match]:
        for call, need in self.callee.calls_in(target):
            if self._is_done(target, call):
                yield from self._new_values(target.code, call, need)
            elif self.added:
                yield from self._additions(target, call, need)
            elif splice := self._removal(target.code, call) if self.difference else self._move(target.code, call):
                yield Match(call.name.span.start, splice, need)

    def _is_done(self, target: Target, call: Call) -> bool:
        """Where a call would suit both the old head and the new, only what has been edited since tells."""
        count = len(call.arguments)
        suits_old = required_by(self.old) <= count <= len(self.old.parameters)
        suits_new = required_by(self.new) <= count <= len(self.new.parameters)
        lines = range(target.code.line_of(call.name.span.start), target.code.line_of(call.inside.end) + 1)
        return suits_new and (not suits_old or not target.done_lines.isdisjoint(lines))

    def _additions(self, target: Target, call: Call, need: Need) -> Iterator[Match]:
        code = target.code
        assert self.difference
        position = self.difference.position
        # A parameter with a default needs a value only where it has pushed others along.
        is_passed_over = position < sum(not each.keyword for each in call.arguments) and not self.added[0].needs_keyword
        parameters = [each for each in self.added if is_passed_over or not each.is_optional]
        wanted = [wanted_by(self.after, each) for each in parameters]
        choices = [choose_value(code, call.name, each, self._earlier_values(target, each)) for each in wanted]
        values = [choice.text for choice in choices if choice]
        if not wanted or len(values) < len(wanted) or not all(each.name for each in wanted):
            return
        form = code.language.keyword_argument
        by_keyword = [
            form.format(key=each.name, name=value) for each, value in zip(wanted, values, strict=True) if form
        ]
        place = None if parameters[0].needs_keyword else position
        change = ArgumentChange(place, self._old_counts, values, by_keyword, wanted[0].name)
        if splice := rewrite_call(code, call, change):
            guessed = [
                (each, choice.text) for each, choice in zip(wanted, choices, strict=True) if choice and choice.is_guess
            ]
            yield Match(call.name.span.start, splice, need, guesses=guesses_in(splice, guessed))

    def _earlier_values(self, target: Target, wanted: Wanted) -> list[str]:
        return [values[wanted.name] for values in (self.given, target.values) if wanted.name in values]

    def _new_values(self, code: Code, call: Call, need: Need) -> Iterator[Match]:
        for name, argument in self._arguments_in(call).items():
            span = value_of(argument, code)
            is_replaced = span.of(code.text) == self.replaced.get(name)
            # A variable of the parameter's own name was no guess.
            is_guess = span.of(code.text) != name or not is_defined_at(code, call.name, name)
            if is_replaced and is_guess and is_defined_at(code, call.name, self.given[name]):
                yield Match(call.name.span.start, Splice(*span, self.given[name]), need)

    def _removal(self, code: Code, call: Call) -> Splice | None:
        assert self.difference
        parameter = self.old.parameters[self.difference.position]
        place = None if parameter.needs_keyword else self.difference.position
        keyword = parameter.name.text if parameter.name else ""
        return rewrite_call(code, call, ArgumentChange(place, self._old_counts, [], [], keyword))

    def _move(self, code: Code, call: Call) -> Splice | None:
        positional = [each for each in call.arguments if not each.keyword]
        order = self._order[: len(positional)]
        if any(each.is_splat for each in positional) or sorted(order) != list(range(len(positional))):
            return None
        return reordered(code, [each.span for each in positional], order) if order != sorted(order) else None

    def _matches_in_overrides(self, target: Target) -> Iterator[Match]:
        code = target.code
        for head, need in self.callee.overrides_in(target):
            if names_of(code, head) != names_of(self.before, self.old):
                continue
            spans = [each.span for each in head.parameters]
            splice: Splice | None
            if self.difference and self.added:
                splice = self._with_parameters(code, head, self.difference.position)
            elif self.difference:
                splice = without_parameter(code, head, self.difference.position)
            else:
                splice = reordered(code, spans, self._order)
            if splice:
                yield Match(head.name.span.start, splice, need)

    def _with_parameters(self, code: Code, head: Signature, position: int) -> Splice:
        items = all_items(code, head)
        index = items.index(head.parameters[position].span) if position < len(head.parameters) else len(items)
        return with_items(code, head.inside, items, index, [each.span.of(self.after.text) for each in self.added])

    def _values_in(self, code: Code, call: Call) -> dict[str, str]:
        return {name: value_of(argument, code).of(code.text) for name, argument in self._arguments_in(call).items()}

    def _arguments_in(self, call: Call) -> dict[str, Argument]:
        """What a call that suits the new head passes for the new parameters, by their names."""
        if len(call.arguments) < required_by(self.new):
            return {}
        names = [each.name.text if each.name else "" for each in self.new.parameters]
        by_name = {
            each.keyword.text if each.keyword else name: each for name, each in zip(names, call.arguments, strict=False)
        }
        return {
            each.name.text: by_name[each.name.text] for each in self.added if each.name and each.name.text in by_name
        }

    @property
    def _old_counts(self) -> range:
        takes_any = any(each.is_rest for each in self.old.parameters)
        return range(required_by(self.old), MAX_ARGUMENTS if takes_any else len(self.old.parameters) + 1)

    @property
    def _order(self) -> list[int]:
        old_names = names_of(self.before, self.old)
        return [old_names.index(name) for name in names_of(self.after, self.new)]


def all_items(code: Code, head: Signature) -> list[Span]:
    """Its parameters, with `self` and the like."""
    own = [each.span for each in head.parameters]
    others = [item for item in items_after(code, head.inside.start - 1) if not any(map(item.covers, own))]
    return sorted([*own, *others])


def without_parameter(code: Code, head: Signature, position: int) -> Splice | None:
    """None if the body still uses it."""
    parameter = head.parameters[position]
    if parameter.name and len(code.occurrences(parameter.name)) > 1:
        return None
    items = all_items(code, head)
    return without_item(code, head.inside, items, items.index(parameter.span))


def value_of(argument: Argument, code: Code) -> Span:
    """The argument without its keyword."""
    if not argument.keyword:
        return argument.span
    rest = code.text[argument.keyword.span.end : argument.span.end]
    return Span(argument.span.end - len(rest.lstrip(" =:")), argument.span.end)


def guesses_in(splice: Splice, guessed: list[tuple[Wanted, str]]) -> tuple[Guess, ...]:
    guesses = []
    end = len(splice.text)
    for wanted, value in reversed(guessed):
        end = splice.text.rfind(value, 0, end)
        guesses.append(Guess(wanted.name, Span(end, end + len(value))))
    return tuple(reversed(guesses))
