import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.assist.fitting import fit


@pytest.mark.parametrize(
    ("line", "emitted", "accepted"),
    [
        # Only closers follow.
        ("abs(‸)", "delta)", "abs(delta)"),
        ("abs(‸)", "f(x)", "abs(f(x))"),
        ("abs(‸)", "f(x))", "abs(f(x))"),
        ("abs(‸)", "delta)\nmore", "abs(delta)"),
        ("def f(‸)", "a, b):", "def f(a, b):"),
        ('f("‸")', 'hi")', 'f("hi")'),
        ('f("‸")', 'hi", x)', 'f("hi", x)'),
        ('f("‸")', ":-) ok", 'f(":-) ok")'),
        ('f("‸")', 'say \\"x', 'f("say \\"x")'),
        ("f(‸)", '")", x)', 'f(")", x)'),
        ("f(f'‸')", "{x}')", "f(f'{x}')"),
        ("f(g(‸))", "x), y", "f(g(x), y)"),
        ("f(g(‸))", "x), y)", "f(g(x), y)"),
        ("f(g(‸)", "x))", "f(g(x))"),
        ("[f(‸]", "x)]", "[f(x)]"),
        ('"""‸"""', 'Doc."""', '"""Doc."""'),
        ("foo(‸);", "a);", "foo(a);"),
        ("foo(‸);", "a)", "foo(a);"),
        ("foo(‸);", "a) {", "foo(a);"),
        ("x = ‸;", "go(); // now", "x = go(); // now"),
        ("    a: ‸,", "f(1, 2),", "    a: f(1, 2),"),
        ("if ‸:", "x[1:]:", "if x[1:]:"),
        ("o = { ‸ }", "a: 1 }", "o = { a: 1 }"),
        ("o = { ‸ }", "a};", "o = { a }"),
        ("fn f<'a>(x: &'a ‸)", "str) -> &'a str {", "fn f<'a>(x: &'a str) -> &'a str {"),
        ("# don't call f(‸)", "x) if it's late", "# don't call f(x) if it's late"),
        ('print(f"{‸}")', 'x}")', 'print(f"{x}")'),
        ('print(f"{‸}")', 'x} of {y}", end="")', 'print(f"{x} of {y}", end="")'),
        ('print(f"{‸}")', "x", 'print(f"{x}")'),
        ("s = `${‸}`;", "name}`;", "s = `${name}`;"),
        ('re.compile("(‸)")', "(a|b)", 're.compile("((a|b))")'),
        ('re.compile("(‸)")', 'ab)")', 're.compile("(ab)")'),
        ("if ‸:", "x:  # why", "if x:  # why"),
        ("a: ‸,", "1, // one", "a: 1, // one"),
        ("a: ‸,", "1, b: 2", "a: 1, b: 2,"),
        ("go(() => {‸})", "\n  if (a) {\n  }\n});\nmore", "go(() => {\n  if (a) {\n  }\n})"),
        ("f() {‸}", "\n  unfinished(", "f() {}"),
        # More text follows.
        ("x[‸:]", "1:]", "x[1:]"),
        ("x[‸, :]", "0, :]", "x[0, :]"),
        ("(‸,)", "a,)", "(a,)"),
        ('d.get(‸, "")', 'key, "")', 'd.get(key, "")'),
        ('d.get(‸, "")', "key)", 'd.get(key, "")'),
        ('s.split(‸",")', 'sep=",")', 's.split(sep=",")'),
        ('f(‸"")', 'x="")', 'f(x="")'),
        ("Vec<‸>", "Option<T>>", "Vec<Option<T>>"),
        ("Vec<‸>", "Option<T>", "Vec<Option<T>>"),
        ("f(a, ‸, c)", "b, c)", "f(a, b, c)"),
        ("f(a, ‸, c)", "b,", "f(a, b, c)"),
        ("f(a, ‸, c)", "g(b, c)", "f(a, g(b, c), c)"),
        ("f(a, ‸, c)", "b)", "f(a, b, c)"),
        ("f(g(‸, c)", "x)", "f(g(x), c)"),
        ('f("‸", c)', 'hi", d)', 'f("hi", c)'),
        ('f(‸"x")', '"a", ', 'f("a", "x")'),
        ("g(‸) + 1", "f(x)", "g(f(x)) + 1"),
        ("x = ‸ + 1", "y + 1\nz", "x = y + 1"),
        ("x = ‸ + 1", "y ", "x = y + 1"),
        ("if ‸ready:", "not ", "if not ready:"),
        ("get_‸user(id)", "current_user(id)", "get_current_user(id)"),
        ("from collec‸ import deque", "tions import defaultdict", "from collections import deque"),
        ("f(a, ‸, c)", "b, count", "f(a, b, count, c)"),
        ("x = ‸(a)", "(a)", "x = (a)"),
        # Nothing follows.
        ("x = ‸", "1\x1b:q!\n", "x = 1"),
        ("x = ‸", "1  \n\n", "x = 1"),
        ("x = ‸", "[\n    1,\n]", "x = [\n    1,\n]"),
    ],
)
def test_accepting(line, emitted, accepted):
    line_start, rest = line.split("‸")
    text, replaces = fit(emitted, line_start, rest)
    assert line_start + text + rest[replaces:] == accepted


def test_a_closer_that_ends_both_is_not_replaced():
    assert fit("delta)", "abs(", ")") == ("delta", 0)


CODE = st.text("a ()[]\"',;:\\", max_size=8)


@given(CODE, CODE, CODE)
def test_nothing_that_the_user_typed_is_lost(emitted, line_start, rest):
    text, replaces = fit(emitted, line_start, rest)
    assert emitted.startswith(text)
    result = iter(text + rest[replaces:])
    assert all(character in result for character in rest)
