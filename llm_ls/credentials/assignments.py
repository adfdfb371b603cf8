"""Values that are given to a name such as `password`, in code, data files, shell commands and connection strings."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.credentials.names import STEMS, Holds, what_it_holds
from llm_ls.credentials.values import is_placeholder, looks_random

# A value is judged by no more than this, which keeps the time linear on a line with many names.
REACH = 300
MAX_NAME = 80
MAX_LINES = 60
STEM = re.compile(rf"(?:{'|'.join(STEMS)})[\w-]*".encode())
NAME_BACKWARDS = re.compile(r"[\w-]*", re.ASCII)
NAME_END = r"""(?:\\?["'`])?[\])]?(?:\[\w*\])?"""
TYPE = (
    r"(?:[?!]?\ {0,20}:[ \t]{0,2}[\w&'.\[\]<>|? ]{1,40}?"
    r"|\ (?:string|\[\]byte|As\ String|PROGMEM|\{\ get;[a-z; ]{0,20}\}))"
)
OPERATOR = r"(?:[=!]==?|=>|[:?+]?=|\|\|=?|\?\?=?|<-|:|\ or\ )"
LINE_BREAK = r"(?:[ \t]*[\\(\[]?\r?\n[-+]?)"
WRAPPER = r"(?:(?:new\ )?(?:SecretStr|Secret|String|String::from|Some|\[\]byte|Buffer\.from|Field|str)\((?:default=)?)"
FALLBACK = r"[\w.]{1,60}\ (?:\?\?|\|\||or|if\ [\w. ]{1,60}\ else)\ "
QUOTE = r"""(?:[bfruBFRUL@]{1,2}|r\#)?(?P<quote>\"\"\"|'''|\\?["'`])"""
BEFORE_QUOTED = re.compile(
    rf"""
    (?:
        {NAME_END}(?:{TYPE}[ \t]*=|[ \t]*{OPERATOR}){LINE_BREAK}?[ \t]*[\[(]?{WRAPPER}?
        | {NAME_END}[ \t]*[:=][ \t]*{FALLBACK}  # password: env.PASSWORD ?? "…"
        | (?P<comma>["'],[ \t]*(?:default=)?)  # getenv("PASSWORD", "…")
        | (?P<call>\(|\{{)  # setPassword("…")
        | (?P<space>[ \t]+)  # #define PASSWORD "…"
        | ["']\ +(?:value|content)=  # <add key="Password" value="…"/>
        | ["']?,?\s+["']?(?:value|default)["']?\ *[:=]\ *  # name: PASSWORD, with its value on the next line
        | ["']?\ \{{\s+default\ *=\ *  # a Terraform variable
    ){QUOTE}
    """,
    re.VERBOSE,
)
BEFORE_BARE = re.compile(
    r"""
    (?P<block>:\ +[|>][-+]?\r?(?=\n))
    | (?P<pair>["']?\r?\n[-+]?\ +value:\ +)
    | (?P<default>:[-=](?=[^\s}]+\}))  # ${PASSWORD:-…}
    | (?P<tight>=(?![\s=>]))
    | (?P<colon>["']?\ ?:[ \t]+)
    | (?P<equals>[ \t]*[:?]?=(?![=>])[ \t]*)
    | (?P<item>:\r?\n\ +(?:-\ )?(?=[^\s:]*\d[^\s:]*(?![^\r\n])))  # the value has a line of its own
    | (?P<bold>:?\*\*:?\ )
    | (?P<tag>(?:</key>\s*<string|")?>(?:<!\[CDATA\[|(?=[^<\r\n]+</)))
    | (?P<said>\ is\ (?=[A-Za-z]{4,}\d))
    | (?P<space>[ \t]+)
    """,
    re.VERBOSE,
)
QUOTED = {
    **{quote: re.compile(rf"(?:[^\\\r\n{quote}]|\\[^\r\n]|{quote}{quote}(?=\w))*") for quote in "\"'`"},
    **{"\\" + quote: re.compile(r"""[^\\\r\n"'`]*""") for quote in "\"'`"},
    **{quote * 3: re.compile(rf"(?:(?!{quote * 3})[^\r\n])*") for quote in "\"'"},
}
REST_OF_LINE = re.compile(r"\S+(?:[ \t]+(?![#;]|//)\S+)*")
SHELL_WORD = re.compile(r"""[^\s"'`\\]+""")
PARAMETER = re.compile(r"""[^\s"'`\\;&]+""")
UP_TO_BRACKET = re.compile(r"(?:(?!\]\]>)[^\r\n<}])+")
NEXT_LINE = re.compile(r"\r?\n[-+]?(?P<indent>[ \t]*)(?P<text>[^\r\n]*)")
NEXT_STRING = re.compile(rf"""\\?["'`](?:,\s*|[ \t]*[+\\]?\r?\n[-+]?[ \t]*\+?[ \t]*|\ \+\ ){QUOTE}""", re.VERBOSE)
SCHEME = re.compile(r"(?i:bearer|basic|token|bot|digest|negotiate|api-?key)(?: +|$)")

# What may stand before a name that starts a setting: a comment's mark, a diff's sign, a list's dash, or its section.
SETTING_START = re.compile(
    r"""\ufeff?[\s#;/*>+-]*(?:(?:export|ENV|ARG|set)\ )?["']?(?!self\.|this\.)(?:[\w/-]+[.:])*"""
)
COMMAND_START = re.compile(r"[\s#+-]*(?:ENV|setenv|set -\w+)\ |.*\blogin \S+ ")
AFTER_STRING = re.compile(r"[)\];,]+(?:[\s.:]|\Z)| [+%.]|\.format|\r?\n|\Z")
OPEN_CALL = re.compile(r"""\w\(["']#?\Z|(?:set|put)\w*\(["'][\w.-]+["'], ?["']\Z""")
# The names before the last one in `user, password = "ann", "…"`, and the values that go with them.
EARLIER_NAME = re.compile(r"\s*[\w.]+, ")
EARLIER_VALUE = re.compile(r"""[^"'\r\n]{0,100}["'], ?(?P<quote>["'])""")
LONG_QUOTE = re.compile(r"\"\"\"|'''|`")
VARIABLE = re.compile(r"(?:[&*]|&'\w+ )?[A-Za-z_$]+(?![\w$@#%^-])")
CODE = re.compile(
    r"""
    (?:None|null|nil|NULL|undefined|[Tt]rue|[Ff]alse|yes|no|on|off|~|\d{1,3}|required|optional)[,;)]*$
    | (?:str|bytes|string|String|bool|boolean|int|number|any|Any|object|SecretStr|Buffer)\b(?![-@!\d])
    | (?:await|new|not|lambda|function|async|yield|if|typeof)\b\ | [!&*(\[{@-]{1,2}(?:[A-Za-z_.\s]|$) | [\[{(\\]
    | [A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*
      (?:!?\(.*[),;(:{]|[({]$|\[.*[\]),;]$|<.*>|\ (?:[|&?+=%]|if\ |or\ ))
    | [A-Za-z_$][A-Za-z_$.?]*[,;)]+:?(?:$|\ )
    """,
    re.VERBOSE,
)
MEMBER = re.compile(r"(?:[a-z_$][A-Za-z_]*|[A-Z_]+)(?:(?:\??\.|::|->)[A-Za-z_]+)+[,;)]*")
LABEL = re.compile(r"[A-Z][a-z]*,? .*\b(?:[Pp]assword|key|token|secret)|.*[Pp]assword.{0,20}: ?$")
MESSAGE = re.compile(
    r"(?:[A-Z][a-z]* (?:[\w ]* )?(?:required|invalid|incorrect|must|should|cannot)|Must|Too|Please)\b[ .!]?"
)
PATH = re.compile(r"(?:~|\.\.?)/|/(?:run|etc|var|home|usr|opt|tmp|path)/|https?://[^@?]*$")
WORDS = re.compile(r"[A-Za-z]{1,7}|[a-z]+(?:\.[a-z]+)+")
MIN_TOKEN_LENGTH = 6


class Name(NamedTuple):
    text: str
    end: int
    before: str  # its line, up to the name
    holds: Holds
    starts_statement: bool = False  # of a program, where text needs quotes


def find(text: str, is_program: bool) -> Iterator[tuple[int, int]]:
    long_quotes = [quote.start() for quote in LONG_QUOTE.finditer(text)] if is_program else []
    # In ASCII, lowering the case moves no offset.
    lowered = text.encode("ascii", errors="replace").lower()
    position = 0
    while stem := STEM.search(lowered, position):
        position = stem.end()
        name = name_at(text, stem.start(), stem.end())
        if name.holds is not Holds.NOTHING:
            is_in_string = bisect.bisect(long_quotes, position) % 2
            if is_program and not is_in_string and not name.before.strip():
                name = name._replace(starts_statement=True)
            for start, end in values_of(name, text):
                position = end
                yield start, end


def name_at(text: str, stem: int, end: int) -> Name:
    head = NAME_BACKWARDS.match(text[max(0, stem - MAX_NAME) : stem][::-1])
    start = stem - (head.end() if head else 0)
    name = text[start:end]
    before = text[max(0, start - MAX_NAME) : start].rpartition("\n")[2]
    return Name(name, end, before, what_it_holds(name[-MAX_NAME:].lstrip("-")))


def values_of(name: Name, text: str) -> Iterator[tuple[int, int]]:
    if opening := BEFORE_QUOTED.match(text, name.end, name.end + REACH):
        if gives_value(opening, name):
            yield from strings(name, text, opening)
    elif separator := BEFORE_BARE.match(text, name.end, name.end + REACH):
        if separator["block"] and name.holds is not Holds.MAYBE:
            indent = len(name.before.removeprefix("+").removeprefix("-"))
            yield from indented_lines(text, separator.end(), indent)
        else:
            yield from bare_value(name, text, separator)


def gives_value(opening: re.Match[str], name: Name) -> bool:
    """Whether the string is the name's value, and does not just happen to follow it."""
    if opening["comma"]:
        return bool(OPEN_CALL.search(name.before)) or name.text.startswith("--")
    if opening["call"]:
        return name.text.lower().startswith(("set", "with")) or name.before.endswith((".", "string "))
    quote = opening["quote"]
    is_in_string = quote in name.before and not opening[0].startswith(quote)
    if is_in_string and AFTER_STRING.match(opening.string, opening.end()):  # as in input("Password: ")
        return False
    if opening["space"]:
        is_setting = name.before.endswith(("(def ", "(setq ")) or name.text.endswith("Password")
        return quote != "`" and (is_setting or name.text.isupper() or name.text.startswith(("-", "passw")))
    is_docstring = len(quote) == 3 and "\n" in opening[0] and "=" not in opening[0]
    is_branch = name.before.endswith(('? "', "? '", "? "))  # of a ? b : c
    return not (is_docstring or is_branch)


def strings(name: Name, text: str, opening: re.Match[str]) -> Iterator[tuple[int, int]]:
    """The string that starts here, and those that go on with it: the rest of a list, or the parts of a long value."""
    quote, start = opening["quote"], opening.end()
    if EARLIER_NAME.fullmatch(name.before) and "=" in opening[0] and (earlier := EARLIER_VALUE.match(text, start)):
        quote, start = earlier["quote"], earlier.end()
    if len(quote) == 3 and text.startswith(("\n", "\r\n"), start) and name.holds is Holds.PASSWORD:
        yield from lines_until(quote, text, start)
    is_bracketed = any(bracket in opening[0].lstrip("\"'])")[1:] for bracket in "[(")
    while span := secret_at(name, text, start, QUOTED[quote]):
        yield span
        following = NEXT_STRING.match(text, span[1], span[1] + REACH)
        if not following or not (is_bracketed or "+" in following[0].partition("\n")[0]):
            return
        quote, start = following["quote"], following.end()


def bare_value(name: Name, text: str, separator: re.Match[str]) -> Iterator[tuple[int, int]]:
    """A value without quotes is text in a data file or a command, but in code it is an expression."""
    kind, start = separator.lastgroup, separator.end()
    is_setting = bool(SETTING_START.fullmatch(name.before))
    is_option = name.text.startswith("--") and not text.startswith("-", start)
    is_text = True
    if name.starts_statement and kind in ("colon", "equals", "item") and VARIABLE.match(text, start, start + REACH):
        return
    if kind in ("default", "tag"):
        if separator[0].startswith('"') and not name.before.endswith(('name="', 'key="')):
            return  # the name is in another attribute, such as a link's address
        pattern = UP_TO_BRACKET
    elif kind in ("item", "bold", "said"):
        is_given = is_setting if kind == "item" else has_digit(text, start)
        if name.holds is not Holds.PASSWORD or not is_given:
            return
        pattern = SHELL_WORD
    elif kind == "tight":
        is_parameter = name.before.endswith((";", "?", "&", "; ", '"', "'")) or (is_setting and name.text.istitle())
        pattern = PARAMETER if is_parameter else SHELL_WORD
        is_text = is_parameter or is_option or (name.text.isupper() and not name.before.endswith(("(", ", ")))
    elif kind == "space":
        is_directive = is_setting and name.text in ("requirepass", "masterauth", "auth_pass")
        if not (is_option or is_directive or COMMAND_START.fullmatch(name.before)):
            return
        pattern = SHELL_WORD
    else:
        is_own_line = is_setting or kind == "pair"
        pattern = REST_OF_LINE if is_own_line and name.holds is not Holds.AUTHORIZATION else SHELL_WORD
        has_scheme = name.holds is Holds.AUTHORIZATION and bool(SCHEME.match(text, start))
        is_text = has_scheme or name.text.lower().startswith("x-")  # an HTTP header
        if not (is_own_line or is_text or has_digit(text, start)):
            return
    value = pattern.match(text, start, start + REACH)
    if (
        value
        and (is_text or not is_code(value[0], name, separator[0].strip()))
        and (span := secret_at(name, text, start, pattern))
    ):
        yield span


def has_digit(text: str, start: int) -> bool:
    word = SHELL_WORD.match(text, start, start + REACH)
    return bool(word and re.search(r"\d", word[0]))


def is_code(value: str, name: Name, operator: str) -> bool:
    if looks_random(value) and "." not in value:
        return False
    if operator == ":=" and not name.text.isupper():  # Go's, and not a Makefile's
        return True
    if MEMBER.fullmatch(value) and what_it_holds(value.rpartition(".")[2]) is Holds.PASSWORD and value.count(".") > 1:
        return True  # such as req.body.password
    if operator != ":":
        # The settings in an INI file are seldom indented, and statements mostly are.
        is_variable = name.before.isspace() and value.isidentifier() and not re.search(r"\d", value)
        if MEMBER.fullmatch(value) or (is_variable and what_it_holds(value) is not Holds.NOTHING):
            return True
    return bool(CODE.match(value))


def secret_at(name: Name, text: str, start: int, pattern: re.Pattern[str]) -> tuple[int, int] | None:
    if scheme := SCHEME.match(text, start, start + REACH):
        start = scheme.end()
    beginning = pattern.match(text, start, start + REACH)
    if not beginning or not is_secret(beginning[0], name):
        return None
    return (pattern.match(text, start) or beginning).span()


def is_secret(value: str, name: Name) -> bool:
    if is_placeholder(value) or PATH.match(value):
        return False
    if name.holds is Holds.MAYBE:
        return looks_random(value)
    if value.lower() in (name.text.lower(), "true", "false", "null", "none") or LABEL.match(value):
        return False
    if " " in value and MESSAGE.match(value):
        return False
    if name.holds is Holds.TOKEN:
        is_word = WORDS.fullmatch(value) and not (name.text.isupper() and len(value) > 7)
        return len(value) >= MIN_TOKEN_LENGTH and " " not in value and not is_word
    return True


def indented_lines(text: str, position: int, indent: int) -> Iterator[tuple[int, int]]:
    """The lines of a YAML block whose key has this indent."""
    while (line := NEXT_LINE.match(text, position)) and len(line["indent"]) > indent + line[0].startswith(" "):
        position = line.end()
        if not is_placeholder(line["text"]) and not line["text"].startswith("-----"):
            yield line.span("text")


def lines_until(quote: str, text: str, position: int) -> Iterator[tuple[int, int]]:
    for _ in range(MAX_LINES):
        if not (line := NEXT_LINE.match(text, position)):
            return
        value, is_last, _ = line["text"].partition(quote)
        if not is_placeholder(value) and not value.startswith("-----"):
            yield line.start("text"), line.start("text") + len(value)
        if is_last:
            return
        position = line.end()
