"""Tells the uses of one function from those of others with the same name, as far as that can be done without types."""

import functools
import re
from dataclasses import replace

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.rules import WORD, Example, Rule, Splice

CONSTRUCTORS = ("__init__", "constructor")
OWNER = re.compile(r"\b(?:class|struct|interface|trait|impl\b(?:.* for|<.*?>)?) +(?:\w+::)*(\w+)")
GO_RECEIVER = re.compile(r"func \((?:\w+ )?\*?(\w+)")
QUALIFIER = re.compile(r"(?:(?P<root>\w+)(?P<path>(?:\(\)|\??\.\w+|::\w+)*))?(?:::<.*>)?\??(?P<mark>\.|::|->)$")
MEMBER = re.compile(r"(?:\.|::)\w+")
# Members that begin with the same few characters, such as ".Printf" and ".Println", are one family.
STEM = 6
SELF = ("self", "this", "cls", "Self")
IMPORT = r"""(?m)^(?:(?:import|from|(?:pub )?use)\b.*|[^=\n]*= *require\(.*|\t(?:\w+ )?"[\w./-]+")$"""


def is_imported(name: str, text: str) -> bool:
    return any(re.search(rf"\b{name}\b", line) for line in import_lines(text[: syntax.MAX_LEXED]))


@functools.lru_cache(2)
def import_lines(text: str) -> list[str]:
    return re.findall(IMPORT, text)


class Function:
    """The function whose definition the user has edited. `call` is its head in the text before the edit."""

    def __init__(self, example: Example, call: syntax.Call) -> None:
        before, self._language = example.before, example.language
        own, outer = syntax.line_at(before, call.start), syntax.enclosing_head(before, call.start, self._language)
        owner = GO_RECEIVER.match(own) or OWNER.search(outer)
        owner = owner or re.search(r"(\w+)::$", syntax.head_of(before, call.start))
        self._owner = owner[1] if owner else ""  # the name of its class or type
        self._outer_words = outer.split()  # one of them names its module or namespace, if it is in one
        is_constructor = call.name in CONSTRUCTORS and bool(owner)
        self.name = self._owner if is_constructor else call.name  # as its callers write it
        has_self = any(re.match(r"(?:self|cls)\b", before[a:b]) for a, b in call.arguments[:1])
        # A method of an object literal has no keyword and no class.
        has_no_keyword = syntax.is_javascript(self._language) and not re.search(r"\bfunction\b|=>", own)
        self._is_method = bool(owner or has_self or has_no_keyword) and call.name not in (*CONSTRUCTORS, self._owner)
        self._head = syntax.line_at(example.after, call.start)
        self._body_in = functools.lru_cache(1)(self._find_body)

    def _find_body(self, text: str) -> range | None:
        """None if the text is that of another file."""
        if (start := text.find(self._head)) < 0:
            return None
        head = syntax.call_at(text, text.find("(", start + len(self._head.rpartition("(")[0])), self._language)
        return range(start, syntax.block_end(text, start, head.inside[1] if head else start, self._language))

    def is_meant_at(self, text: str, offset: int) -> bool:
        """Whether the name at this offset probably means this function, and not another of that name."""
        language, body = self._language, self._body_in(text)
        if not (found := syntax.role_at(text, offset) == "member" and QUALIFIER.search(syntax.head_of(text, offset))):
            needs_receiver = language in ("python", "go", "rust") or syntax.is_javascript(language)
            is_call = text.startswith("(", offset + len(self.name)) and syntax.role_at(text, offset) == "plain"
            call = syntax.call_at(text, offset + len(self.name), language) if is_call else None
            return not (self._is_method and needs_receiver and call and not call.is_definition)
        root, last = found["root"] or "", re.split(r"\W+", (found["root"] or "") + (found["path"] or ""))[-1]
        if found["mark"] == "::" and last[:1].isupper():
            return last in (self._owner, "Self")
        if root in (*SELF, self._owner, *self._outer_words) and not found["path"]:
            return True
        if not self._is_method:  # only another file needs the module's name
            return (
                found["mark"] == "::"
                or (body is None and is_imported(root, text))
                or language in syntax.TYPE_COMES_FIRST
            )
        # A method that calls its namesake on its base or on a field is most often passing the work on.
        return body is None or not ((offset in body and found["path"]) or is_imported(root, text))


def for_known_members(rules: list[Rule], example: Example) -> list[Rule]:
    """After `fmt.Printf` has become `log.Printf`, nothing says that the other module has an `Errorf` too."""
    before, (start, end, new_start, new_end) = example.before, example.hunks[0]
    old, new, member = before[start:end], example.after[new_start:new_end], MEMBER.match(before, end)
    if not (member and WORD.fullmatch(old) and WORD.fullmatch(new)) or syntax.role_at(before, start) != "plain":
        return rules
    code = syntax.blanked(re.sub(IMPORT, "", before), example.language)
    is_variable = re.search(rf"(?<![\w.])(?:{old}|{new})\b(?!\.|::)", code)
    if is_variable or (is_imported(new, before) and not is_imported(old, before)):
        return rules

    def rewrite(rule: Rule, match: re.Match[str]) -> Splice | None:
        text = match.string
        used = re.compile(rf"\b{old}((?:\.|::)\w+)").search(text, match.start(), syntax.line_end(text, match.end()))
        is_known = used and (used[1][:STEM] == member[0][:STEM] or new + used[1] in before)
        return rule.rewrite(match) if is_known else None

    return [replace(rule, rewrite=functools.partial(rewrite, rule)) for rule in rules]
