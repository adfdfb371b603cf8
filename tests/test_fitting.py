"""What accepting a suggestion does to the file, for any text that the model may write."""

import re
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.fitting import accepted, cuts_at, suggestion_at
from llm_ls.project.document import START, Document
from llm_ls.suggest.cursor import CursorContext
from tests.editor import unmark


def place_at(marked, language="python"):
    text, cursor = unmark(marked)
    return CursorContext(Document(text, language=language), START.after(text[:cursor]), 9999)


def accept(marked, emitted, language="python", reason="eos", size=None):
    """The file after accepting, as the plugins do it, with the cursor marked. A last line break stands for itself."""
    if emitted.endswith("\n") and reason == "eos":
        emitted, reason = emitted[:-1], "line"
    suggestion, (before, after) = place_at(marked, language).fit(emitted, reason), marked.split("‸")
    if suggestion.indent is not None:
        before = re.sub(r"(?m)^[ \t]*(?=.*\Z)", suggestion.indent, before, count=1)
    text, cursor, after = suggestion.text, suggestion.cursor, after[suggestion.replaces :]
    if size is not None:
        text, cursor = text[:size] + "".join(c.text for c in suggestion.closers if c.opens < size <= c.closes), size
    return before + text[:cursor] + "‸" + ("" if cursor is None else text[cursor:]) + after


@pytest.mark.parametrize(
    ("language", "line", "emitted", "result"),
    [
        ("python", "abs(‸)", "delta)", "abs(delta)"),
        ("python", "abs(‸)", "f(x)", "abs(f(x))"),
        ("python", "abs(‸)", "f(x))", "abs(f(x))"),
        ("python", "def f(‸)", "a, b):", "def f(a, b):"),
        ("python", 'f("‸")', 'hi")', 'f("hi")'),
        ("python", 'f("‸")', 'hi", x)', 'f("hi", x)'),
        ("python", 'f("‸")', ":-) ok", 'f(":-) ok")'),
        ("python", 'f("‸")', 'say \\"x', 'f("say \\"x")'),
        ("python", "f(‸)", '")", x)', 'f(")", x)'),
        ("python", "f(f'‸')", "{x}')", "f(f'{x}')"),
        ("python", "f(g(‸))", "x), y", "f(g(x), y)"),
        ("python", "f(g(‸))", "x), y)", "f(g(x), y)"),
        ("python", "f(g(‸)", "x))", "f(g(x))"),
        ("python", "[f(‸]", "x)]", "[f(x)]"),
        ("python", '"""‸"""', 'Is "on" set?"""', '"""Is "on" set?"""'),
        ("python", "if ‸:", "x[1:]:", "if x[1:]:"),
        ("python", "if ‸:", "x:  # why", "if x:  # why"),
        ("python", "# don't call f(‸)", "x) if it's late", "# don't call f(x) if it's late"),
        ("python", 'print(f"{‸}")', 'x} of {y}", end="")', 'print(f"{x} of {y}", end="")'),
        ("python", 'print(f"{‸}")', "x", 'print(f"{x}")'),
        ("python", 're.compile("(‸)")', "(a|b)", 're.compile("((a|b))")'),
        ("python", 're.compile("(‸)")', 'ab)")', 're.compile("(ab)")'),
        ("python", "f(‸)", "a,  # the first\n", "f(a)"),
        ("javascript", "foo(‸);", "a);", "foo(a);"),
        ("javascript", "foo(‸);", "a)", "foo(a);"),
        ("javascript", "foo(‸);", "a).bar(b)", "foo(a).bar(b);"),
        ("javascript", "x = ‸;", "go(); // now", "x = go(); // now"),
        ("javascript", "    a: ‸,", "f(1, 2),", "    a: f(1, 2),"),
        ("javascript", "a: ‸,", "1, // one", "a: 1, // one"),
        ("javascript", "a: ‸,", "1 // one", "a: 1,"),
        ("javascript", "a: ‸,", "1, b: 2", "a: 1, b: 2,"),
        ("javascript", "o = { ‸ }", "a: 1 }", "o = { a: 1 }"),
        ("javascript", "o = { ‸ }", "a};", "o = { a }"),
        ("javascript", "s = `${‸}`;", "name}`;", "s = `${name}`;"),
        ("javascript", "s.split(‸)", "/['(]/)", "s.split(/['(]/)"),
        ("javascript", "if (!a‸)", "pp.isReady &&\n", "if (!a)"),
        ("javascript", "if (!a‸)", "pp.isReady &&\n    go)", "if (!app.isReady &&\n    go)"),
        ("javascript", 'it("‸")', 'adds", () => {\n  go();\n});', 'it("adds", () => {\n  go();\n});'),
        ("javascript", "go(() => {‸})", "\n  if (a) {\n  }\n});", "go(() => {\n  if (a) {\n  }\n});"),
        ("javascriptreact", "x = <p>Don't {f(‸)}", "a)}</p>", "x = <p>Don't {f(a)}</p>"),
        ("rust", "fn f<'a>(x: &'a ‸)", "str) -> &'a str;", "fn f<'a>(x: &'a str) -> &'a str;"),
        ("rust", "f(‸)", '\'(\', r#"a")"#)', 'f(\'(\', r#"a")"#)'),
        ("typescriptreact", "f<typeof import('‸')", "a')>()", "f<typeof import('a')>()"),
        ("rust", 'f("(or \'-‸)")', "g' too)\");", "f(\"(or '-g' too)\");"),
        ("sh", 'dir="$(‸)"', 'dirname "$0")"', 'dir="$(dirname "$0")"'),
        ("", "f(g(‸))", "x), y)", "f(g(x), y)"),
        ("lisp", "(cons (car ‸))", "'(1 2)) 'b)", "(cons (car '(1 2)) 'b)"),
        ("lisp", "(list 'a (f ‸))", "`(,x)) `(y))", "(list 'a (f `(,x)) `(y))"),
        ("scheme", "(eq? (f ‸))", '"it\'s)") #\\))', '(eq? (f "it\'s)") #\\))'),
        ("clojure", "(f [‸])", "'a 'b] 'c)", "(f ['a 'b] 'c)"),
        ("ocaml", "let f (x : ‸)", "'a list) (y : 'b) =", "let f (x : 'a list) (y : 'b) ="),
        ("haskell", "f (g ‸)", "')' x')", "f (g ')' x')"),
    ],
)
def test_the_models_line_replaces_the_closers_after_the_cursor(language, line, emitted, result):
    assert accept(line, emitted, language).replace("‸", "") == result


@pytest.mark.parametrize(
    ("language", "line", "emitted", "result"),
    [
        # The model ended by itself, so its text stands.
        ("html", "<div>‸</div>", "<div>a</div>", "<div><div>a</div></div>"),
        ("python", "f(‸, self.y)", "self.w, self.x", "f(self.w, self.x, self.y)"),
        ("rust", "load(‸).with_path(p)", "e).with_depth(d", "load(e).with_depth(d).with_path(p)"),
        ("html", '<a href="‸">', '{{ url("home") }}', '<a href="{{ url("home") }}">'),
        ("rust", "Vec<‸>", "Option<T>", "Vec<Option<T>>"),
        ("python", "f(a, ‸, c)", "g(b, c)", "f(a, g(b, c), c)"),
        ("python", "f(g(‸, c)", "x)", "f(g(x), c)"),
        ("python", 'f(‸"x")', '"a", ', 'f("a", "x")'),
        ("python", "g(‸) + 1", "f(x)", "g(f(x)) + 1"),
        ("python", "x = ‸ + 1", "y", "x = y + 1"),
        ("python", "if ‸ready:", "not ", "if not ready:"),
        ("typescript", 'import { ‸Element } from "x";', "Map, ", 'import { Map, Element } from "x";'),
        # The user has deleted an opener, and the model brings it back.
        ("go", "f(func() {\n\tassert.‸)\n})", "Empty(t, g()", "f(func() {\n\tassert.Empty(t, g())\n})"),
        # It ran into the rest of the line.
        ("html", "<div>‸</div>", "a</div>", "<div>a</div>"),
        ("html", '<a href="‸">', '{{ url("home") }}">', '<a href="{{ url("home") }}">'),
        ("python", "x[‸:]", "1:]", "x[1:]"),
        ("python", "x[‸, :]", "0, :]", "x[0, :]"),
        ("python", "(‸,)", "a,)", "(a,)"),
        ("python", 'd.get(‸, "")', 'key, "")', 'd.get(key, "")'),
        ("python", 'd.get(‸, "")', "key)", 'd.get(key, "")'),
        ("python", 's.split(‸",")', 'sep=",")', 's.split(sep=",")'),
        ("python", 'f(‸"")', 'x="")', 'f(x="")'),
        ("rust", "Vec<‸>", "Option<T>>", "Vec<Option<T>>"),
        ("python", "f(a, ‸, c)", "b,", "f(a, b, c)"),
        ("python", "f(a, ‸, c)", "b)", "f(a, b, c)"),
        ("python", 'f("‸", c)', 'hi", d)', 'f("hi", c)'),
        ("python", "x = ‸ + 1", "y + 1\nz", "x = y + 1"),
        ("python", "get_‸user(id)", "current_user(id)", "get_current_user(id)"),
        ("python", "from collec‸ import deque", "tions import defaultdict\n", "from collections import deque"),
        ("python", "x = ‸(a)", "(a)", "x = (a)"),
        # It would break the line.
        ("python", "f(‸, c)", "g(b", "f(g, c)"),
        ("python", "‸return x", "y = 1\n", "return x"),
    ],
)
def test_in_mid_line(language, line, emitted, result):
    assert accept(line, emitted, language).replace("‸", "") == result


@pytest.mark.parametrize(
    ("language", "marked", "emitted", "result"),
    [
        ("go", "{\n\tif err != ‸\n}", "nil {", "{\n\tif err != nil {\n\t\t‸\n\t}\n}"),
        ("go", "{\n\tif err != ‸\n\t\tgo()\n\t}\n}", "nil {", "{\n\tif err != nil {‸\n\t\tgo()\n\t}\n}"),
        ("go", "switch ‸\ncase 1:\n\tgo()\n}", "x {", "switch x {‸\ncase 1:\n\tgo()\n}"),
        ("go", "if a {\n\tb()\n} ‸\nc()", "else {", "if a {\n\tb()\n} else {\n\t‸\n}\nc()"),
        ("c", "int f(int a,\n      ‸", "int b) {", "int f(int a,\n      int b) {\n      ‸\n}"),
        ("typescript", "a {\n  b\n}\nif (a) ‸", "{\n  go();", "a {\n  b\n}\nif (a) {\n  go();‸\n}"),
        ("javascript", 'it("‸")', 'adds", () => {\n', 'it("adds", () => {\n    ‸\n})'),
        ("javascript", "each((‸", "a) => {", "each((a) => {\n    ‸\n})"),
        ("lua", "later(‸", "function()", "later(function()\n    ‸\nend)"),
        ("javascript", "f() {‸}", "\n  go();", "f() {\n  go();‸\n}"),
        ("javascript", "function f()‸\n  a();\n}", " {\n  b();\n}", "function f() {\n  b();‸\n  a();\n}"),
        ("javascript", "‸\nf() /* a */", "/**", "/**\n * ‸\n */\nf() /* a */"),
        ("python", "f(\n    a‸\n)", ", b)", "f(\n    a, b‸\n)"),
        ("python", "f(a‸\ng()", ", b)", "f(a, b)‸\ng()"),
        ("python", "x = ‸", "a)", "x = a‸"),
        ("python", "x = ‸", 'a + "b', "x = a‸"),
        ("python", "x = ‸", "1\x1b:q!\n", "x = 1‸"),
        ("python", "def f():\n    ‸", '"""Add.', 'def f():\n    """Add.\n    ‸\n    """'),
        ("python", '‸\n\nAll of it.\n"""', '"""Add.', '"""Add.‸\n\nAll of it.\n"""'),
        ("python", 'def f():\n    """‸"""', "Add.\n", 'def f():\n    """Add.‸\n    """'),
        ("yaml", "a: ‸", "sad :(ish", "a: sad :(ish‸"),
        ("yaml", "# ‸", "Sizes (small,", "# Sizes (small,‸"),
        ("json", '"a": ‸', "[", '"a": [\n    ‸\n]'),
        ("python", "# A note (‸)", "short.", "# A note (short.‸)"),
        ("lua", "if a ‸", "then", "if a then\n    ‸\nend"),
        ("lua", "if a then\n  b()\n‸\nend", "elseif c then", "if a then\n  b()\nelseif c then‸\nend"),
        ("sh", "for f in *; ‸", "do", "for f in *; do\n    ‸\ndone"),
        ("sh", "case $a in\n  ‸\nesac", "b) go ;;", "case $a in\n  b) go ;;‸\nesac"),
        ("python", "headers = H‸", "eaders(\n", "headers = Headers(‸)"),
        ("python", "headers = H‸", "eaders(\n)", "headers = Headers()‸"),
        ("python", "headers = Headers‸", "(\n", "headers = Headers(‸)"),
        ("python", "send(‸)", "Headers(\n", "send(Headers(‸))"),
        ("python", "x = ‸", "dict(a=Headers(\n", "x = dict(a=Headers(‸))"),
        ("python", "x = H‸", "eaders(\n    a,\n)", "x = Headers(\n    a,\n)‸"),
        ("rust", "if a ‸", "{\n    println!(\n", "if a {\n    println!(‸)\n}"),
        ("go", "imp‸", "ort (\n", "import (\n    ‸\n)"),
        ("ruby", "‸", "def add(a)", "def add(a)\n    ‸\nend"),
        ("ruby", "‸", "return if done", "return if done‸"),
    ],
)
def test_an_opened_block_gets_one_closer(language, marked, emitted, result):
    assert accept(marked, emitted, language) == result


@pytest.mark.parametrize(
    ("language", "marked", "emitted", "last_line"),
    [
        ("go", "{\n\tif a {\n\t\tb()\n\t\t‸\n}", "}", "\t}‸"),
        ("go", "{\n\tif a {\n\t\tb()\n\t\t‸\n\t}\n}", "}", "\t\t‸"),
        ("go", "{\n\tif a {\n\t\tb()\n\t\t‸\n\t}\n}", "} else {", "\t} else {‸"),
        ("python", "def f():\n  if a:\n    b()\n    ‸", "else:", "  else:‸"),
        ("python", "try:\n  if a:\n    b()\n    ex‸", "cept E:", "except E:‸"),
        ("python", "if a:\n  if b:\n    c()\n  ‸", "else:", "  else:‸"),
        ("python", "if a:\n  x = (b\n  if c\n  ‸", "else d)", "  else d)‸"),
        ("python", "if a:\n  b()\n  ‸", "elsewhere()", "  elsewhere()‸"),
        ("lua", "if a then\n  b()\n  ‸\nend", "else", "else‸"),
        ("sh", "if a; then\n  b\n  ‸", "fi", "fi‸"),
    ],
)
def test_a_closer_or_branch_lands_at_its_own_indent(language, marked, emitted, last_line):
    assert next(line for line in accept(marked, emitted, language).split("\n") if "‸" in line) == last_line


@pytest.mark.parametrize(
    ("language", "marked", "sure", "shown"),
    [
        ("rust", "let mean = (a + b)‸", " /", ""),
        ("rust", "let n = ‸", "args[1].parse().", "args[1].parse()"),
        ("rust", "let n: ‸", "Vec<String", "Vec"),
        ("python", "code‸", ' = "USD', ""),
        ("python", "add(‸)", '"-v", help="Say', '"-v", help'),
        ("python", 'print("‸")', "Hello", ""),
        ("python", "‸", "total = sum(row", "total = sum"),
        ("python", "‸", "if a and not", "if a"),
        ("python", "x = ‸", "1.5 +", "1.5"),
        ("python", "# ‸", "Add the (first", "Add the (first"),
        ("python", '"""‸"""', "Add them,", "Add them"),
        ("javascript", "‸", "s.split(/b (/).", "s.split(/b (/)"),
        ("python", "f(‸b)", "a", ""),
    ],
)
def test_a_beginning_ends_where_a_person_could_stop(language, marked, sure, shown):
    assert place_at(marked, language).fit(sure, "unsure").text == shown


@pytest.mark.parametrize(
    ("marked", "emitted", "typed", "result"),
    [
        ("n = abs(‸)", "len(rows)) + f(2)", "len(", "n = abs(len(‸))"),
        ("n = abs(‸)", "len(rows)) + f(2)", "len(rows))", "n = abs(len(rows))‸"),
        ("n = abs(‸);", "len(rows)) + f(2);", "len(rows)) + f(", "n = abs(len(rows)) + f(‸);"),
        ("‸", 'go("a b", { c });', 'go("a', 'go("a‸")'),
        ("‸", 'go("a b", { c });', 'go("a b", {', 'go("a b", {‸ })'),
        ("‸", "go(() => {\n  a();\n});", "go(() => {", "go(() => {‸\n});"),
        ("return (‸)", "\n  <div>a</div>\n);", "\n  <div>", "return (\n  <div>‸\n);"),
        ("return (‸);", "\n  <div>a</div>\n);", "\n  <div>", "return (\n  <div>‸\n);"),
        ("go(() => {‸})", "\n  a();\n});", "\n  a", "go(() => {\n  a‸\n});"),
        ("a: [‸]", "\n  b,\n],", "\n  b", "a: [\n  b‸\n],"),
    ],
)
def test_a_part_brings_the_closers_that_it_needs(marked, emitted, typed, result):
    assert accept(marked, emitted, "javascript", size=len(typed)) == result


@pytest.mark.parametrize(
    ("marked", "emitted", "text", "replaces"),
    [("abs(‸)", "delta)", "delta", 0), ("if a ‸", "{", "{\n}", 0), ("if a {\n\tb()\n\t‸", "}", "", 0)],
)
def test_a_plain_client_gets_an_edit_at_the_cursor(marked, emitted, text, replaces):
    place = place_at(marked, "go")
    assert place.fit(emitted, "eos").plain(place.rest)[:3] == (text, replaces, None)


def test_a_string_that_began_far_above_is_still_a_string():
    marked = 'x = 1\n\ndef f():\n    """\n' + "    It isn't (code.\n" * 500 + "    ‸\n    " + '"""\n'
    assert accept(marked, "A smile :)") == marked.replace("‸", "A smile :)‸")


CODE = st.text("a ()[]{}\"'`,;:\\/*#\n", max_size=10)
LANGUAGES = st.sampled_from(["python", "javascript", "rust", "go", "sh", "lua", "", "markdown"])


@given(LANGUAGES, CODE, CODE, CODE, st.sampled_from(["eos", "line", "unsure", "length"]))
def test_nothing_that_the_user_typed_is_lost(language, before, after, emitted, reason):
    result = iter(accept(f"{before}‸{after}", emitted, language, reason))
    assert all(character in result for character in before + after if not character.isspace())


def is_balanced(text):
    while text != (text := re.sub(r"\(\)|\[\]|\{\}", "", re.sub(r"[^()\[\]{}]", "", text))):
        pass
    return not text


NESTED = st.recursive(
    st.sampled_from(["a", "b, c"]),
    lambda inner: st.builds(str.format, st.sampled_from(["f({})", "[{}]", "{{ {} }}", "{}, d", "{} + e"]), inner),
)


@given(NESTED, st.data(), st.text("a ,+()[]{}", max_size=8), st.sampled_from(["eos", "line", "unsure"]))
def test_a_balanced_line_stays_so_whatever_the_model_writes_and_however_much_is_accepted(line, data, emitted, reason):
    cursor = data.draw(st.integers(0, len(line)))
    marked = f"{line[:cursor]}‸{line[cursor:]}"
    for size in range(len(place_at(marked, "javascript").fit(emitted, reason).text) + 1):
        assert is_balanced(accept(marked, emitted, "javascript", reason, size))


ROOT, STANDARD_LIBRARY = Path(__file__).parent.parent, Path(sysconfig.get_path("stdlib"))
SOURCES = [
    STANDARD_LIBRARY / "graphlib.py",
    ROOT / "editors/vscode/src/server.ts",
    ROOT / "editors/vim/lua/llm_ls/channel.lua",
    ROOT / "tests/sources/stock.rs",
    ROOT / "tests/sources/stock.go",
]


# Where auto-pairs have acted inside a string, the closers after the cursor are anyone's guess.
AMBIGUOUS = re.compile(r"""\\|"{3}|#"|['"][^'"]*[(\[{}][^'"]*['"]""")


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.suffix)
@given(st.data())
def test_real_source_that_is_cut_anywhere_is_made_whole_again(path, data):
    """The model writes the true text, so any difference is the doing of our own rules."""
    text = path.read_text(encoding="utf-8")
    offset = data.draw(st.sampled_from([mark.start() for mark in re.finditer(r"\S", text)]))
    for cut in cuts_at(path.name, text, offset):
        line = cut.before.rpartition("\n")[2] + cut.missing
        if "\n" not in line and not (cut.closers and AMBIGUOUS.search(line)):
            assert accepted(cut, suggestion_at(cut)) == text
