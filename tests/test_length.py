"""Where a suggestion ends, and the good suggestions that each rule must leave alone."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.core.results import Candidate
from llm_ls.suggest.cache import ModelAnswer
from llm_ls.suggest.decision import worth_showing
from llm_ls.suggest.names import KnownNames
from llm_ls.tokens.decoder import OutputText
from tests.test_fitting import place_at


def shown(marked, *pieces, invoked=False, language="python", min_confidence=0.3):
    """What is shown of these tokens, where a block costs little.

    A piece may come with its probability, and then with the other tokens that the model considered.
    """
    place = place_at(marked, language)
    rules = place.rules(min_confidence, invoked)
    output = OutputText(rules=rules)
    for piece, probability, *others in (each if isinstance(each, tuple) else (each, 1) for each in pieces):
        if not output.finish_reason:
            output.add(piece.encode(), [Candidate(*each) for each in [(piece, probability), *others]])
    if not output.finish_reason:
        output.add_end(())
    answer = ModelAnswer(place, output.text, output.finish_reason)
    return worth_showing(answer, output.choices, KnownNames(place, lambda _: []), rules.min_confidence).suggestion.text


@pytest.mark.parametrize(
    ("marked", "text", "kept"),
    [
        ("a = ‸", "1\nb = 2", "1"),
        ("a = ‸", "1\n\nb = 2", "1"),
        ("if a:\n    b()\n    ‸", "c()\n    d()", "c()"),
        ("if a:\n    ‸\nz()", "b()\n\n    c()\nd()", "b()\n\n    c()"),
        ("if a:\n    ‸\n    z()", "b()\n    c()", "b()"),
        ("for ‸\nz()", "x in y:\n    b()\n    c()\nd()", "x in y:\n    b()\n    c()"),
        ("for ‸\n    z()", "x in y:\n    b()", "x in y:"),
        ("if (a) ‸", "{\n  b();\n}\nc();", "{\n  b();\n}"),
        ("if (a) ‸", "{\n  b();\n} else {\n  c();\n}\nd();", "{\n  b();\n} else {\n  c();\n}"),
        ("if a ‸", "then\n  b()\nend\nc()", "then\n  b()\nend"),
        ("if a‸", ":\n  b()\nendless()", ":\n  b()"),
        ("if (a) ‸\n}", "{\n  b();\n}", "{\n  b();"),
        ("if a:\n    ‸\nz()", "b()\n" + "    b()\n" * 9, "b()"),
        ("if a:\n    ‸\nz()", "a()\n" + "    b()\n    c()\n" * 9, "a()\n    b()\n    c()"),
        ("if a:\n    ‸\nz()", "print()\n    print()\n    b()", "print()\n    print()\n    b()"),
        ("a = ‸", "bc + " * 60, "bc"),
        ("grid = ‸", "[\n" + "    [0, 0],\n" * 7 + "]", "[\n" + "    [0, 0],\n" * 7 + "]"),
        ("grid = ‸", "[\n" + "    [0, 0],\n" * 30, "[\n    [0, 0],\n]"),
        ("abs(‸)", "delta)\nmore", "delta)"),
        ("a = ‸", "[" + "0, " * 15 + "0]", "[" + "0, " * 15 + "0]"),
        ("# ‸", "-" * 78, "-" * 78),
    ],
)
def test_extent(marked, text, kept):
    assert shown(marked, text) == shown(marked, *text) == kept


@pytest.mark.parametrize(
    ("pieces", "kept"),
    [
        (["run", "(", "a", ", ", "b", ("c", 0.1)], "run"),
        (["f", "(", "a", ", ", "b", ("c", 0.1)], ""),
        (["f", "(a)", " + ", ("c", 0.1)], "f(a)"),
        (["size", " /", " 2", (".0", 0.2)], "size"),
        (["size", " /", " 2", (";", 0.25, (".5", 0.24), ("0", 0.24))], "size"),
        (["size", " /", " 2", (";", 0.25, (" +", 0.24), (" *", 0.24))], "size / 2"),
        (["return", " f", ('"', 0.2)], "return"),
        (["run", "(a", (")", 0.33, (")\n", 0.32), (")\n\n", 0.32)), "\n"], "run(a)"),
        (["run", "(a", (")", 0.25, ("]", 0.24), (",", 0.24)), "\n"], "run"),
        (["size", (" + b", 0.5), (" + c", 0.5)], "size"),
        (["size", (" + b", 0.4), "\n"], "size"),
        (["f", '("(")', (".x", 0.1)], 'f("(")'),
        (["f", "(a)", ("\n", 0.1), "    g()"], "f(a)"),
        (["if f", "(a", "):", (" #", 0.1)], "if f(a):"),
        (["if f", "(a", ")", (":", 0.25)], "if f"),
        ([("run", 0.9), "(a)", "\n    ", ("g", 0.5), "()", "\n    h", ("i", 0.1)], "run(a)\n    g()"),
        ([("run", 0.35), "(a)", "\n    ", "g", "()"], ""),
        ([(piece, 0.98) for piece in "run(a, b[1])"], "run(a, b[1])"),
    ],
)
def test_confidence(pieces, kept):
    assert shown("if a:\n    ‸", *pieces) == kept


@pytest.mark.parametrize(
    ("marked", "pieces", "kept"),
    [
        ("def f(a‸", [")", (" ->", 0.2)], ""),
        ("def f(a‸", ["):", (" #", 0.2)], "):"),
        ("def f(a‸)", ["):", (" #", 0.2)], "):"),
        ('kind = "appli‸', ["cation", ("/", 0.2)], "cation"),
        ('send("appli‸")', ["cation", "/", ("x", 0.2)], "cation"),
        ('kind = "appli‸', ["cat", ("ion", 0.2)], ""),
        ('kind = "‸', ["application", ("/", 0.2)], ""),
    ],
)
def test_a_beginning_is_never_a_crumb(marked, pieces, kept):
    assert shown(marked, *pieces) == kept


@given(st.lists(st.tuples(st.text('ab1_ .,("):é', min_size=1, max_size=4), st.floats(0.05, 1)), max_size=8))
def test_no_more_is_shown_as_min_confidence_rises(pieces):
    texts = [shown("if a:\n    b = c‸", *pieces, min_confidence=each) for each in (0.1, 0.3, 0.6, 1)]
    assert texts[-1] == "" or not "".join(piece for piece, _ in pieces).strip()
    assert all(len(careful) <= len(eager) for eager, careful in itertools.pairwise(texts) if eager)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("late, and we left.", "late,"),
        ("3.14 or 1,000. Then", "3.14 or 1,000."),
        ("猫です。犬", "猫です。"),
        ("so\nand", "so"),
    ],
)
def test_prose_comes_a_clause_at_a_time(text, kept):
    assert shown("It was ‸", *text, language="markdown") == kept


@pytest.mark.parametrize(
    ("marked", "text", "kept"),
    [
        ("a {\n\tb {\n\t\t‸", "c\n        d {\n            e", "c\n\t\td {\n\t\t\te\n\t\t}"),
        ("a {\n  b {\n    ‸", "c\n\t\td", "c\n    d"),
        ("a:\n\tb\n‸", "    c", "\tc"),
        ("a {\n\t‸", "f(x,\n\t  y)", "f(x,\n\t  y)"),
        ("a {\n\tb\n}\n‸", "/*\n * c\n */", "/*\n * c\n */"),
        ("a:‸", "\n\tb", "\n\tb"),
        ("if a:\n    b\nc = ‸", '"""\n\td\n\t"""', '"""\n\td\n\t"""'),
    ],
)
def test_indentation_follows_the_file(marked, text, kept):
    assert shown(marked, text, invoked=True) == kept


@pytest.mark.parametrize(
    ("language", "marked", "text"),
    [("make", "A = a \\\n    b\n‸", "all:\n\tcc a.c"), ("sh", "f() {\n  a\n}\n‸", "cat <<-END\n\tb\n\tc")],
)
def test_tabs_that_mean_something_stay(language, marked, text):
    assert shown(marked, text, invoked=True, language=language) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("def f():\n    a()\n\n    b()\n\n\ndef g():", "def f():\n    a()\n\n    b()"),
        ("@cache\ndef f():\n    a()\n```\nThis code", "@cache\ndef f():\n    a()"),
        ("if a:\n    b()\nelse:\n    c()\nd()", "if a:\n    b()\nelse:\n    c()"),
        ("import a\nimport b\n\nHere is why", "import a\nimport b"),
        ("```\nThis code", ""),
    ],
)
def test_a_block_at_the_top_level_ends_with_its_definition(text, kept):
    assert shown("‸", text, invoked=True) == shown("‸", *text, invoked=True) == kept


@given(st.text("ab {}\n:", max_size=30), st.sampled_from(["‸", "a:\n  ‸", "  b ‸\n  b"]))
def test_a_suggestion_is_the_same_however_it_is_cut_into_tokens(text, marked):
    assert shown(marked, text) == shown(marked, *text)


@pytest.mark.parametrize(
    ("marked", "ending"),
    [
        ("width_limit = 1\nwi‸", "dth_limit"),
        ("self.wide\nwidth width\nself.wi‸", "de"),
        ("wide width\nwi‸", ""),
        ("swift\nwi‸", ""),
        ("width\nw‸", "idth"),
        ("width while with\nw‸", ""),
        ("w = w + width\nw‸", ""),
        ("width\n‸", ""),
    ],
)
def test_the_file_finishes_a_word_only_when_it_is_clear(marked, ending):
    assert KnownNames(place_at(marked), lambda _: []).usual_ending() == ending
