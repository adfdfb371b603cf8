"""What `syntax` says of whole and half-typed code, in every language that has a grammar."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from llm_ls.syntax import trees
from llm_ls.syntax.calls import calls_around, signature_around
from llm_ls.syntax.code import Code
from llm_ls.syntax.grammars import QUERIES, query_text
from llm_ls.syntax.languages import LANGUAGES, language_id_of
from llm_ls.syntax.outline import outline_of
from llm_ls.syntax.pairs import unmatched_brackets
from llm_ls.syntax.validity import has_errors
from tests.rename_cases import RENAMES

# Each defines `area` with the parameters `width` and `height`, calls `scale` with two arguments, and has a "note" in
# a comment and a "word" in a string. A new language needs one.
SAMPLES = {
    "python": '# note\ndef area(width, height):\n    return scale(width, ["word", height])\n',
    "javascript": '// note\nfunction area(width, height) { return scale(width, ["word", height]); }\n',
    "typescript": '// note\nfunction area(width: A<B, C>, height?: B) { return scale(width, ["word", height]); }\n',
    "typescriptreact": "// note\nconst area = (width: A, height: B) => scale(width, <a>word, {height}</a>);\n",
    "go": '// note\nfunc area(width, height int) int { return scale(width, T{"word", height}) }\n',
    "rust": "// note\nfn area<'a>(mut width: &'a A, height: B) { scale(width, |a, b| (\"word\", height)) }\n",
    "java": '// note\nclass A {\n  int area(M<A, B> width, int height) { return scale(width, "word" + height); }\n}\n',
    "c": '/* note */\nint *area(int *width, int height[]) { return scale(width, "word"[height]); }\n',
    "cpp": '// note\nint A::area(const M<A, B> &width, int height = 1) { return scale(width, "word" + height); }\n',
    "csharp": '// note\nclass A {\n  int area(ref int width, int height) => scale(width, $"word {height}");\n}\n',
    "ruby": '# note\ndef area(width, height: 1)\n  scale width, "word #{height}"\nend\n',
    "php": '<?php // note\nfunction area(int $width, $height) { return scale($width, "word $height"); }\n',
    "lua": '-- note\nfunction M.area(width, height) return scale(width, { "word", height }) end\n',
}
WITHOUT_CALLS = {"sh": '# note\narea() { echo "word $1"; }\n', "html": "<!-- note -->\n<p>word</p>\n"}
WHOLE = SAMPLES | WITHOUT_CALLS
TEXTS = [(language_id_of(name), re.sub("→[^⟧»]*|[⟦⟧«»]", "", case)) for name in RENAMES for case in RENAMES[name]]
SCRAPS = st.text("ab (){}[]<>\"'`$#/*:,.=\n\t\\é😀\ufeff\0", max_size=4)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), SCRAPS), min_size=1, max_size=4)


def test_every_query_is_used_and_has_a_sample():
    rows = [row for row in LANGUAGES if row.grammar]
    assert {row.query for row in rows} == {Code("", language).language.query for language in WHOLE}
    used = "".join(query_text(row.query) for row in rows)
    assert [file.name for file in QUERIES.iterdir() if file.read_text("utf-8") not in used] == []


@pytest.mark.parametrize("language", WHOLE)
def test_strings_comments_and_errors_are_known(language):
    code = Code(WHOLE[language], language)
    assert [code.region_at(code.text.index(word)) for word in ("note", "word")] == ["comment", "string"]
    assert has_errors(code.text, language) is False
    assert has_errors(code.text + ('<a b="' if language == "html" else "f(("), language) is True


@pytest.mark.parametrize("language", SAMPLES)
def test_parameters_arguments_and_definitions_are_known(language):
    code = Code(SAMPLES[language], language)
    signature = signature_around(code, code.text.index("width"))
    assert [signature.name.text, *(each.name.text for each in signature.parameters)] == ["area", "width", "height"]
    call = calls_around(code, code.text.index("word"))[0]
    assert (call.name.text, len(call.arguments)) == ("scale", 2)
    assert code.occurrences(signature.parameters[1].name)[-1].span.start == code.text.rindex("height")
    outline = outline_of(code)
    assert outline.definitions[code.line_of(signature.name.span.start)] == "area"
    assert outline.documentation == (set() if language == "php" else {0})


def test_a_language_with_no_grammar_has_regions_and_an_outline_but_no_names():
    code = Code('// note\nfunc area(width: Int) { print("word") }\n', "swift")
    assert [code.region_at(code.text.index(word)) for word in ("note", "width", "word")] == [
        "comment",
        "code",
        "string",
    ]
    assert outline_of(code) == ({1: "area"}, {0})
    assert (code.names("width"), has_errors(code.text, "swift")) == ([], None)


def test_only_a_part_of_a_huge_text_is_parsed():
    text = "def f(a):\n    return a\n\n" * 100_000
    tree = Code(text, "python", near=len(text) // 2).tree
    assert tree.span.start < len(text) // 2 < tree.span.end and len(tree.source) < 3 * trees.REACH
    assert tree.count_errors() == 0
    assert has_errors(text, "python") is None


def test_a_parse_that_takes_too_long_gives_no_tree(monkeypatch):
    monkeypatch.setattr(trees, "MAX_PARSE_SECONDS", -1)
    code = Code("size = 1\n" * 1000, "python")
    assert (code.tree, code.names("size"), code.region_at(0)) == (None, [], "code")


def test_queries_that_take_too_long_capture_nothing(monkeypatch):
    monkeypatch.setattr(trees, "MAX_QUERY_SECONDS", -1)
    code = Code("def area(size): pass\n", "python")
    assert (code.names("size"), outline_of(code).definitions) == ([], {0: "area"})


@pytest.mark.parametrize(
    ("text", "closers", "openers"),
    [("f(a[0], ')')", "", ""), ("a) + g([", ")", "(["), ("f<'a>(b: &'a str", "", "("), ('f("(', "", "(")],
)
def test_unmatched_brackets_leave_strings_out(text, closers, openers):
    assert ["".join(text[at] for at in offsets) for offsets in unmatched_brackets(text)] == [closers, openers]


def versions(text, edits):
    for place, size, scrap in edits:
        start = int(place * len(text))
        text = text[:start] + scrap + text[start + size :]
        yield text


def shape(node):
    return node.type, node.byte_range, node.start_point, [shape(child) for child in node.children]


@seed(0)
@settings(max_examples=300, deadline=None)
@given(st.sampled_from(TEXTS), EDITS)
def test_an_incremental_parse_equals_a_fresh_one(sample, edits):
    """Where the text does not parse, both must say so, but they may recover in different ways."""
    language, text = sample
    code = Code(text, language)
    for version in (text, *versions(text, edits), text):
        code = code.edited(version)
        reused, fresh = code.tree.parsed.root_node, Code(version, language).tree.parsed.root_node
        assert reused.has_error == fresh.has_error
        assert fresh.has_error or shape(reused) == shape(fresh)


@seed(0)
@settings(max_examples=150, deadline=None)
@given(st.sampled_from(TEXTS), EDITS)
def test_every_question_about_half_typed_code_has_an_answer(sample, edits):
    language, text = sample
    *_, text = versions(text, edits)
    code = Code(text, language)
    outline_of(code)
    for offset in range(len(text) + 1):
        code.region_at(offset)
        signature_around(code, offset)
        for call in calls_around(code, offset):
            assert all(call.inside.covers(argument.span) for argument in call.arguments) or code.errors
        if name := code.name_at(offset):
            assert name.span.start <= offset < name.span.end
            code.occurrences(name)


def test_the_server_starts_without_loading_tree_sitter():
    program = "import sys, llm_ls.lsp.server; print([name for name in sys.modules if 'tree_sitter' in name])"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
