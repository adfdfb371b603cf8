import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.project.document import Document, Point
from llm_ls.suggest.anchors import Anchors
from llm_ls.suggest.cursor import CursorContext

TEXTS = st.text("ab \r\n\f\u2028\x85é猫🚀", max_size=14)
POSITIONS = st.tuples(st.integers(0, 5), st.integers(0, 12))
WIDTHS = {
    "utf-8": lambda c: len(c.encode()),
    "utf-16": lambda c: len(c.encode("utf-16-le")) // 2,
    "utf-32": lambda c: 1,
}


def reference_offset(text, line, character, encoding):
    starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]
    if line >= len(starts):
        return len(text)
    offset = starts[line]
    while (
        offset < len(text)
        and text[offset] not in "\r\n"
        and (character := character - WIDTHS[encoding](text[offset])) >= 0
    ):
        offset += 1
    return offset


def lf(text):
    return re.sub(r"\r\n?", "\n", text)


@given(
    TEXTS,
    st.lists(st.tuples(POSITIONS, POSITIONS, TEXTS), max_size=6),
    st.sampled_from(list(WIDTHS)),
    st.integers(1, 30),
)
def test_edits_agree_with_a_plain_string(text, edits, encoding, limit):
    document = Document(text, encoding=encoding)
    for start, end, new in edits:
        low, high = sorted(reference_offset(text, *at, encoding) for at in (start, end))
        first, last = sorted(document.point(*at) for at in (start, end))
        assert document.before(first, limit) == lf(text[:low])[-limit:]
        assert document.after(last, limit) == lf(text[high:])[:limit]
        assert document.between(first, last, limit) == (
            between if len(between := lf(text[low:high])) <= limit else None
        )
        assert document.point(first.line, document.character(first)) == first
        document.replace(first, last, new)
        text = text[:low] + new + text[high:]
        assert document._lines == Document(text)._lines
        assert "".join(document._lines) == text


def test_deleting_between_cr_and_lf_joins_them():
    document = Document("a\rx\nb")
    document.replace(Point(1, 0), Point(1, 1), "")
    assert document.after(document.point(1, 0), 9) == "b"


@pytest.mark.parametrize(("encoding", "character"), [("utf-8", 10), ("utf-16", 6), ("utf-32", 4)])
def test_positions_after_emoji(encoding, character):
    document = Document("# 🚀🚀!\nn = 42", encoding=encoding)
    assert document.after(document.point(0, character), 99) == "!\nn = 42"
    cursor = document.point(1, 4)
    assert (document.before(cursor, 99), document.after(cursor, 99)) == ("# 🚀🚀!\nn = ", "42")


@pytest.mark.parametrize("not_an_ending", ["\f", "\u2028", "\x85"])
def test_only_lf_crlf_and_cr_end_lines(not_an_ending):
    document = Document(f"a = 1{not_an_ending}\nb = ")
    assert CursorContext(document, document.point(1, 4), 99).line_start == "b = "


def test_a_bom_counts_in_positions_but_is_not_text():
    document = Document("\ufeffab\ncd", encoding="utf-16")
    assert (document.before(document.point(0, 2), 9), document.after(Point(0, 0), 9)) == ("a", "ab\ncd")
    assert document.between(Point(0, 0), Point(1, 1), 9) == "ab\nc"


def peak_bytes_of_a_key(text, line, column):
    document = Document(text, encoding="utf-16")
    tracemalloc.start()
    document.replace(at := document.point(line, column), at, "x")
    cursor = document.point(line, column + 1)
    Anchors().find(document, CursorContext(document, cursor, 4000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_key_touches_no_more_of_a_5_mb_file_than_of_a_small_one():
    line = "value = compute('é🚀', other)  # a line\r\n"
    assert peak_bytes_of_a_key(line * 125_000, 60_000, 5) < 1.2 * peak_bytes_of_a_key(line * 1000, 500, 5)


def test_a_key_in_one_5_mb_line_only_copies_it():
    assert peak_bytes_of_a_key("a" * 5_000_000, 0, 2_500_000) < 2.1 * 5_000_000  # its two halves, and the new line
