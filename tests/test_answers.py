"""What of a chat model's answer replaces the selection, which stands between ⟦ and ⟧."""

# ruff: noqa: E501 - a case reads best on one line

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.backends.remote.masking import Masker
from llm_ls.notebook.changes import hunks_between
from llm_ls.notebook.rewrite.rewriter import Rewriter
from llm_ls.notebook.rewrite.selection import Selection

IN_FUNCTION = "def f():\n    ⟦old()⟧\n"
TWO_FUNCTIONS = '''def area(side):
    ⟦result = side * side
    return result⟧


def perimeter(side):
    """The length of the border.

    It is four sides long.
    """
    length = 4 * side
    return length
'''
WHOLE_FUNCTION = "⟦def f(a):\n    total = a + 1\n    print(total)\n    return total⟧\n"
KEY = "sk-" + "proj-" + "a1B2c3D4e5" * 6


def rewriter(marked, answer, language="python", instruction="change it"):
    made = Rewriter(Selection(*re.split("[⟦⟧]", marked), language), instruction, is_remote=True)
    made._answer = answer
    return made


def result(marked, answer, language="python", **options):
    """The whole file after the rewrite, or why there is none."""
    text, fault = rewriter(marked, answer, language, **options)._outcome(ran_out_of_room=False)
    return fault or re.sub("(?s)⟦.*⟧", lambda _: text, marked)


def fenced(text):
    return f"```\n{text}\n```"


@given(st.data())
@pytest.mark.parametrize(
    "answer",
    [
        "```python\nif a:\n    b()\n```",
        "Sure! Here it is:\n\n```\nif a:\n    b()\n```\n\nIt now checks `a`.",
        "<think>\n```\nno\n```\n</think>\n\n```py\r\nif a:\r\n    b()```",
        "Here you are:\n~~~python\nif a:\n    b()\n~~~\nIt now checks `a`.",
        "Let me see.</think>Here is the new code:\nif a:\n    b()\n",
        "```\nif a:\n    b()\n```That is all.\n```\nf()\n```",
    ],
)
def test_only_the_new_text_ever_shows_with_the_indent_kept(answer, data):
    size = data.draw(st.integers(0, len(answer)))
    shown = rewriter(IN_FUNCTION, answer[:size]).so_far()
    assert "    if a:\n        b()".startswith(shown)
    assert result(IN_FUNCTION, answer) == "def f():\n    if a:\n        b()\n"


# fmt: off
KEPT = {
    "a fence in a doc comment": (
        "rust", "⟦fn one() {}⟧\n", fenced("/// ```\n/// one();\n/// ```\nfn one() {}"),
        "/// ```\n/// one();\n/// ```\nfn one() {}\n"),
    "a fence in a docstring": (
        "python", "⟦def f():\n    return 1⟧\n", fenced('def f():\n    """\n    ```\n    f()\n    ```\n    """\n    return 1'),
        'def f():\n    """\n    ```\n    f()\n    ```\n    """\n    return 1\n'),
    "a fence at the margin in a string": (
        "python", "⟦HELP = 1⟧\n", fenced('HELP = """\n```\nls\n```\n"""') + "\nDone:\n```\nx\n```",
        'HELP = """\n```\nls\n```\n"""\n'),
    "a fence in a one-line string": ("javascript", "⟦let a;⟧", fenced('let a = "```";'), 'let a = "```";'),
    "a fence in a block comment": ("c", "⟦int a;⟧", fenced("/*\n```\na\n```\n*/\nint a;"), "/*\n```\na\n```\n*/\nint a;"),
    "our fence after a colon": ("markdown", "⟦Get:⟧\n\n- a\n", fenced("You need:"), "You need:\n\n- a\n"),
    "our fence after a colon, and chat": ("markdown", "⟦Get:⟧", fenced("You need:") + "\nHope it helps", "You need:"),
    "a new block": ("markdown", "⟦Type ls.⟧", fenced("Run:\n```\nls\n```\nDone.") + "\nHi", "Run:\n```\nls\n```\nDone."),
    "a new block with no colon": ("markdown", "⟦Type ls.⟧", fenced("Run it.\n\n```\nls\n```"), "Run it.\n\n```\nls\n```"),
    "a new block with a language": ("markdown", "⟦Type ls.⟧", fenced("Run:\n```sh\nls\n```"), "Run:\n```sh\nls\n```"),
    "a new block and no fence of ours": (
        "markdown", "⟦Type ls to list.⟧", "Type ls to list:\n```\nls\n```\nDone.", "Type ls to list:\n```\nls\n```\nDone."),
    "the selection's own fence": ("markdown", "⟦Run:\n```\nls\n```⟧", "````\nType:\n```\nls\n```\n````", "Type:\n```\nls\n```"),
    "a fence of ours that is too short": (
        "markdown", "⟦Run:\n```\nls\n```⟧", "````\nType:\n```\nls\n```\n```", "Type:\n```\nls\n```"),
    "the selection's own tildes": ("markdown", "⟦Run:\n~~~\nls\n~~~⟧", "Type:\n~~~\nls\n~~~", "Type:\n~~~\nls\n~~~"),
    "an indented answer": ("python", IN_FUNCTION, "```\n    new()\n    ```", "def f():\n    new()\n"),
    "chat after code with no fence": ("javascript", "⟦f(a);⟧", "g(a);\n\nThis version calls g.", "g(a);"),
    "a tag": ("python", '⟦t.split("</think>")⟧', fenced('u.split("</think>")'), 'u.split("</think>")'),

    "tabs": ("go", "func f() {\n\t⟦old()⟧\n}", fenced("if a {\n    b()\n}"), "func f() {\n\tif a {\n\t\tb()\n\t}\n}"),
    "spaces in a raw string": (
        "go", "func f() {\n\t⟦s := `a:\n    b: 1\n  \n`\n\told(s)⟧\n}", fenced("\ts := `a:\n    b: 1\n  \n`\n\tuse(s)"),
        "func f() {\n\ts := `a:\n    b: 1\n  \n`\n\tuse(s)\n}"),
    "a raw string in an answer that lost its indent": (
        "go", "func f() {\n\t⟦s := `a:\n    b: 1\n`\n\told(s)⟧\n}", fenced("s := `a:\n    b: 1\n    c: 2\n`\nuse(s)"),
        "func f() {\n\ts := `a:\n    b: 1\n    c: 2\n`\n\tuse(s)\n}"),
    "spaces after tabs, with no lexer": (
        "makefile", "⟦a:\n\tb\nC = 1 \\\n    2⟧", fenced("z:\n\tb\nC = 1 \\\n    2"), "z:\n\tb\nC = 1 \\\n    2"),
    "an escape of the user's": ("go", '⟦a := "\x1b[0m"⟧', fenced('b := "\x1b[0m\x07"'), 'b := "\x1b[0m"'),
    "spaces on a line of their own": ("yaml", "⟦a: |\n  x\n   \n  y⟧", fenced("b: |\n  x\n   \n  y"), "b: |\n  x\n   \n  y"),
    "a block on one line": ("javascript", "⟦f(a);⟧", "```g(a);```", "g(a);"),
    "Markdown's line break": ("markdown", "⟦a  \nb⟧", fenced("A  \nB"), "A  \nB"),
    "inside a block": ("", "        ⟦a()\n    b()⟧", fenced("    c()\nd()"), "        c()\n    d()"),
    "a line at the margin": (
        "python", "def f():\n    ⟦def g():\n# note\n        a()⟧\n", fenced("def g():\n    b()"),
        "def f():\n    def g():\n        b()\n"),

    "the whole line": ("python", "total = ⟦a+b⟧ * tax_rate", fenced("total = (a + b) * tax_rate"), "total = (a + b) * tax_rate"),
    "the line's start": ("python", "def f():\n    return ⟦a+b⟧\n", fenced("return a + b"), "def f():\n    return a + b\n"),
    "the line's semicolon": ("c", "int x = ⟦a+b⟧;\n", fenced("a + b;"), "int x = a + b;\n"),
    "the call around it": ("python", "show(⟦x⟧)", fenced("show(y)"), "show(y)"),
    "a call of its own": ("python", "show(⟦x⟧)", fenced("str(x)"), "show(str(x))"),
    "the sentence's stop": ("markdown", "I saw a ⟦dog⟧. It ran.", fenced("a cat."), "I saw a cat. It ran."),
    "the sentences around it": (
        "markdown", "It rained. ⟦We left.⟧ Night fell.", fenced("It rained. We departed. Night fell."),
        "It rained. We departed. Night fell."),
    "the lines around it": (
        "python", "def compute(x):\n    ⟦old()⟧\n    return result", fenced("def compute(x):\n    new()\n    return result"),
        "def compute(x):\n    new()\n    return result"),
    "the block around it": (
        "go", "func compute() {\n\t⟦old()⟧\n}\n", fenced("func compute() {\n\tif a {\n\t\tb()\n\t}\n}"),
        "func compute() {\n\tif a {\n\t\tb()\n\t}\n}\n"),
    "a short end of the line": ("c", "int x = ⟦a+b⟧ * n; // why\n", fenced("int x = (a + b) * n;"), "int x = (a + b) * n; // why\n"),
    "short lines around it": ("python", "a = 1\n⟦b = 2⟧\nc = 3\n", fenced("a = 1\nb = 5\nc = 3"), "a = 1\nb = 5\nc = 3\n"),
    "the body under a head": (
        "python", "⟦def f(a):⟧\n    return a\n", fenced("def f(a: int):\n    return a"), "def f(a: int):\n    return a\n"),
    "the quotes around it": ("python", 'print("⟦helo⟧")', fenced('"hello"'), 'print("hello")'),
    "a sentence without spaces": ("markdown", "今日は⟦寒い⟧ので家にいます。", fenced("今日は非常に暑いので家にいます。"), "今日は非常に暑いので家にいます。"),
    "quotes beside quotes": ("markdown", '"Hi." ⟦Go, she said.⟧ "No."', fenced('"Go," she said, "now."'), '"Hi." "Go," she said, "now." "No."'),
    "emphasis beside emphasis": ("markdown", "**Note:** ⟦this⟧", fenced("**this**"), "**Note:** **this**"),
    "a start like the line's": ("python", "self.x = ⟦a+b⟧", fenced("self.f(key=b)"), "self.x = self.f(key=b)"),
    "a tag in a tag": ("html", "<li>⟦hi⟧</li>", fenced("<b>hi</b>"), "<li><b>hi</b></li>"),
    "a block like the one around it": (
        "python", "if self.a:\n    ⟦go()⟧", fenced("if self.b:\n    go()"), "if self.a:\n    if self.b:\n        go()"),
    "no echo": (
        "python", "def f():\n    ⟦old()⟧\n    return nothing", fenced("b()\nif c:\n    return nothing"),
        "def f():\n    b()\n    if c:\n        return nothing\n    return nothing"),

    "a placeholder for the body": (
        "python", WHOLE_FUNCTION, fenced("def f(a: int):\n    # ... rest of the code unchanged ..."),
        "def f(a: int):\n    total = a + 1\n    print(total)\n    return total\n"),
    "a placeholder between known lines": (
        "javascript", "⟦function f(a) {\n  one(a);\n  two(a);\n  three(a);\n}⟧",
        fenced("function f(a) {\n  check(a);\n  one(a);\n  // ...\n}"),
        "function f(a) {\n  check(a);\n  one(a);\n  two(a);\n  three(a);\n}"),
    "a remark like a placeholder": (
        "python", "⟦keep(items[1:])⟧", fenced("# Keep the rest of the items\nkeep(items[1:])"),
        "# Keep the rest of the items\nkeep(items[1:])"),
    "a comment on new code": (
        "python", WHOLE_FUNCTION, fenced("def f(b):\n    # Return the rest of the items\n    return b[1:]  # unchanged if empty"),
        "def f(b):\n    # Return the rest of the items\n    return b[1:]  # unchanged if empty\n"),
    "a comment on old code": (
        "python", "⟦a = 1\nskip()⟧", fenced("b = 1\n# Skip the rest\nskip()"), "b = 1\n# Skip the rest\nskip()"),
    "a reworded comment": ("python", "⟦if a:\n    # old⟧\n    b()\n", fenced("if a:\n    # new"), "if a:\n    # new\n    b()\n"),
    "an ellipsis of the user's": ("markdown", "⟦It was late [...] we left.⟧", fenced("It was dark [...] we left."), "It was dark [...] we left."),
    "a TODO above code": (
        "python", WHOLE_FUNCTION, fenced("def f(b):\n    # TODO: check\n    return b"), "def f(b):\n    # TODO: check\n    return b\n"),
    "an ellipsis that is code": ("python", "⟦a: str⟧", fenced("b: str = Field(...)[...]"), "b: str = Field(...)[...]"),
    "a spread": ("javascript", "⟦a = copy(b);⟧", fenced("a = {\n  ...unchanged,\n};"), "a = {\n  ...unchanged,\n};"),
    "prose like a placeholder": (
        "markdown", "⟦Other stuff⟧", fenced("# The rest of it\nSee [the rest of the text](a.md) -- as before: ..."),
        "# The rest of it\nSee [the rest of the text](a.md) -- as before: ..."),
    "a placeholder in other words": (
        "python", WHOLE_FUNCTION, fenced("def f(a: int):\n    total = a + 1\n    # ... 其余代码不变 ..."),
        "def f(a: int):\n    total = a + 1\n    print(total)\n    return total\n"),
    "a placeholder of one word": (
        "javascript", "⟦function f(a) {\n  one(a);\n}⟧", fenced("function f(b, a) {\n  // <body>\n}"), "function f(b, a) {\n  one(a);\n}"),
    "a mended file": ("javascript", "⟦f(a;⟧\ng();\n", fenced("f(a);"), "f(a);\ng();\n"),
    "half a block": ("go", "⟦if a {⟧\n\tb()\n}\n", fenced("if !a {"), "if !a {\n\tb()\n}\n"),
}
TURNED_DOWN = {
    "a placeholder after a new line": (
        "python", WHOLE_FUNCTION, 'def f(a):\n    """Adds."""\n    # existing code here', "placeholder"),
    "only a placeholder": ("python", WHOLE_FUNCTION, "# (no changes)", "placeholder"),
    "an ellipsis on the line": ("python", WHOLE_FUNCTION, "def f(a: int): ...", "placeholder"),
    "an ellipsis in braces": ("rust", "⟦fn f(a: u8) {\n    one(a);\n}⟧", "fn f(a: u16) { /* ... */ }", "placeholder"),
    "a comment for the body": ("go", "⟦func f() {\n\tone()\n}⟧", "func f(a int) {\n\t// does its work\n}", "placeholder"),
    "an ellipsis for the arguments": ("python", "⟦a = call(one, two)⟧", "b = call(...)", "placeholder"),
    "a stub": ("python", WHOLE_FUNCTION, "def f(a: int):\n    pass", "placeholder"),
    "a placeholder in prose": (
        "markdown", "⟦It was late. We went home. Nobody spoke.⟧", "It was very late. [Rest of the text unchanged]",
        "placeholder"),
    "the function below, cut off": (
        "python", TWO_FUNCTIONS, 'def perimeter(side):\n    """The length of the border.\n\n    It is four', "repeats"),
    "the function below": ("python", TWO_FUNCTIONS, "length = 4 * side\nreturn length", "repeats"),
    "a changed head": ("python", TWO_FUNCTIONS, "def area(side: int):\n    return side * side", "repeats"),
    "a changed start of the line": ("python", "total = ⟦a+b⟧ * rate", "total: int = a + b", "repeats"),
    "a changed keyword": ("javascript", "const x = ⟦a+b⟧;", "let x = a + b;", "repeats"),
    "a changed start of the sentence": ("markdown", "It was late, and ⟦we left⟧.", "It was late and we departed", "repeats"),
    "a changed function below": ("python", "⟦def f():\n    a()⟧\ndef g():\n    b()\n", "def f(x):\n    a()\ndef g(x):\n    b()", "repeats"),
    "the next sentence": ("markdown", "⟦We left.⟧ Night fell on the town. It was cold.", "It was cold.", "repeats"),
    "a head with no body": ("python", WHOLE_FUNCTION, "def f(a: int):", "parse"),
    "an open docstring": ("python", WHOLE_FUNCTION, 'def f(a):\n    """Adds one to', "parse"),
    "an open block": ("go", "⟦func f() {\n\ta()\n}⟧\n", "func f() {\n\tif b {\n\t\ta()\n}", "parse"),
    "one closer too many": ("rust", "fn f() {\n    ⟦a();⟧\n    z();\n}\n", "b();\n}", "parse"),
    "a missing operand": ("java", "class A { int a = ⟦1 + 2⟧; }", "3 *", "parse"),
    "one closer too many, with no grammar": ("swift", "func f() {\n    ⟦a()⟧\n    z()\n}\n", "b()\n}", "bracket"),
    "an open block, with no lexer": ("perl", "⟦a();⟧\n", "if ($b) {\n  a();", "bracket"),
    "broken JSON": ("json", '{⟦"a": 1⟧}', "a: 1", "parse"),
    "nothing": ("python", IN_FUNCTION, "", "empty"),
}
# fmt: on


@pytest.mark.parametrize(("language", "marked", "answer", "wanted"), KEPT.values(), ids=KEPT)
def test_an_answer_is_kept_or_repaired(language, marked, answer, wanted):
    assert result(marked, answer, language) == wanted


@pytest.mark.parametrize(("language", "marked", "answer", "reason"), TURNED_DOWN.values(), ids=TURNED_DOWN)
def test_an_answer_is_turned_down_with_the_reason(language, marked, answer, reason):
    assert reason in rewriter(marked, fenced(answer), language)._outcome(ran_out_of_room=False).fault


def test_an_answer_without_its_fences_may_be_a_refusal_or_cut_off():
    assert "refused" in result("⟦f(a);⟧", "I'm sorry, but I cannot help with that.", "javascript")
    assert "cut off" in result("⟦It was late.⟧", "```\nIt was very", "markdown")
    assert result("⟦It was late.⟧", "```\nIt was very late.", "markdown") == "It was very late."


def test_a_stub_that_was_asked_for_is_no_placeholder():
    assert (
        result(WHOLE_FUNCTION, fenced("def f(a):\n    pass"), instruction="make it a stub") == "def f(a):\n    pass\n"
    )


@pytest.mark.parametrize(
    "marked", [f'⟦API_KEY = "{KEY}"⟧', f'API_KEY = ⟦"{KEY}"⟧', f'API_KEY = "{KEY[:20]}⟦{KEY[20:]}"⟧']
)
def test_a_remote_model_rewrites_around_a_credential_that_it_never_sees(marked):
    task = "".join(message.content for message in rewriter(marked, "")._request(0, None).prompt.messages)
    assert "a1B2c3" not in task
    seen = re.search(r"The selection:\n```python\n(.*)\n", task)[1]
    assert result(marked, fenced(f"{seen}  # ours")) == f'API_KEY = "{KEY}"  # ours'
    assert "credential" in result(marked, fenced(seen.replace("MASKED_", "masked")))


def test_a_remote_rewrite_shows_the_variables_and_hides_each_copy_of_a_password():
    marked = 'PASSWORD = "hunter2"\ndef f(new_password):\n    ⟦password = new_password\n    use(password, "hunter2")⟧\n'
    request = Masker(4096).mask(rewriter(marked, "")._request(0, None))
    seen = 'password = new_password\nuse(password, "MASKED_1")'
    assert seen in request.prompt.messages[1].content and "hunter2" not in str(request)
    assert result(marked, fenced(seen.replace("use", "go"))) == re.sub("[⟦⟧]", "", marked).replace("use", "go")


@given(*[st.text("`~ab:({})\"'\n\t .#", max_size=30)] * 4, st.sampled_from(["python", "go", "markdown", "php"]))
def test_any_answer_has_an_outcome(before, text, after, answer, language):
    made = rewriter(f"{before}⟦x{text}x⟧{after}", answer, language)
    text, fault = made._outcome(ran_out_of_room=False)
    assert text == text.strip() and (text or fault) and isinstance(made.so_far(), str)


@given(*[st.text("ab \n", max_size=30)] * 2)
def test_the_marked_changes_lead_back_to_the_old_text(old, new):
    text = f"{new}\n"
    for part in reversed([part for hunk in hunks_between(old, new) for part in hunk.parts]):
        text = text[: part.start] + part.old + text[part.end :]
    assert text == f"{old}\n"
