import itertools

from hypothesis import given
from hypothesis import strategies as st

from llm_ls.tokens.decoder import OutputText

STRINGS = st.lists(st.text("ab猫\n", min_size=1, max_size=3), max_size=3)


def taken(output):
    return piece.text if (piece := output.take_chunk()) else ""


def reference(text, stops, reverse_prompts):
    for end in range(len(text) + 1):
        if matches := [string for string in (*stops, *reverse_prompts) if text[:end].endswith(string)]:
            longest = max(matches, key=len)
            return (text[:end], "reversePrompt") if longest in reverse_prompts else (text[: end - len(longest)], "stop")
    return text, "length"


@given(st.text("ab猫🚀\n", max_size=12), STRINGS, STRINGS, st.sets(st.integers(0, 40)), st.integers(0, 2))
def test_streamed_and_whole_agree_however_the_text_is_cut(text, stops, reverse_prompts, cuts, unfinished):
    data = text.encode() + "猫".encode()[:unfinished]
    output, streamed = OutputText(stops, reverse_prompts), ""
    for start, end in itertools.pairwise(sorted({0, len(data), *cuts})):
        output.add(data[start:end])
        streamed += taken(output)
        if output.finish_reason:
            break
    else:
        output.finish("length")
        streamed += taken(output)
    assert (output.text, output.finish_reason) == reference(text, stops, reverse_prompts)
    assert streamed == output.text


def test_only_a_possible_stop_is_held_back():
    output = OutputText(["END"])
    pieces = []
    for piece in (b"ok E", b"N", b"o"):
        output.add(piece)
        pieces.append(taken(output))
    assert pieces == ["ok ", "", "ENo"]


def test_invalid_bytes_become_the_replacement_character():
    output = OutputText()
    output.add(b"a\xe7b")
    assert output.text == "a\ufffdb"
