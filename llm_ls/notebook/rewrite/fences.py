"""Finds the new text in a chat model's answer, without the thinking, the preamble, the fence and any chat after it."""

import re
from typing import NamedTuple

from llm_ls.notebook.rewrite.selection import TELLING_LETTERS, TOKEN, Selection, TurnedDownError, letters_in

# An answer that has no fence within so many characters will have none, so it may begin to show.
MAX_PREAMBLE = 400
THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?</think>", re.DOTALL)
OPENING_FENCE = re.compile(r"(?m)^(?P<indent>[ \t]*)(?P<fence>`{3,}|~{3}(?=\w*\n))[^`\n]*\n")
PREAMBLE = re.compile(
    r"(?i)\A\s*(?:(?:sure|certainly|of course|okay)\b|here(?: is| are|['’]s)\b)[^\n]*(?::[ \t]*|[.!]\n)\n"
)
# The language of a block, perhaps with attributes, or chat that the model has begun on the fence's own line.
AFTER_FENCE = r"(?:(?P<language>[\w+#-]+)(?:[ \t]+\S*[={].*)?[ \t]*|(?P<chat>[^`\n]+))?\n"
UNFINISHED_FENCE = re.compile(r"(?m)(?<![`~])[`~]++\w*\Z|^(?:```|~~~).*\Z")
CLOSING_CHAT = re.compile(
    r"\n\n(?:(?:This|The) (?:new |updated |rewritten |revised )?(?:version|code|rewrite) [a-z]|\W{0,2}Explanation\W*:"
    r"|Let me know if|I hope this|I(?:['’]ve| have)? (?:changed|replaced|renamed|rewrote|rewritten) )"
)
ONE_LINE_BLOCK = re.compile(r"\s*```([^`\n]+)```\s*")
REFUSAL = re.compile(
    r"(?i)\s*(?:(?:I['’]m |I am )?sorry\W+(?:but )?)?I(?: can['’]t| cannot|(?:['’]m| am) unable to) (?:help|assist)"
)


class Body(NamedTuple):
    text: str
    is_closed: bool = False  # by its fence, so that whatever follows is only chat
    is_opened: bool = True  # by a fence


def body_of(answer: str, selection: Selection, fence: str, is_finished: bool) -> Body:
    """The new text in as much of the answer as has come. `fence` is the one that the model was asked to use."""
    is_fenced = answer.startswith(fence)
    if not is_fenced and (answer.lstrip().startswith("<think") or "</think>" not in selection.text):
        answer = THINKING.sub("", answer, count=1)
    opening = OPENING_FENCE.search(answer)
    if opening and not is_the_texts_own(opening, selection, fence):
        body = fenced_body(answer[opening.end() :], opening, selection, is_finished)
    elif is_finished and (block := ONE_LINE_BLOCK.fullmatch(answer)) and "```" not in selection.text:
        body = Body(block[1], is_closed=True)
    elif is_finished or len(answer) > MAX_PREAMBLE:
        text = answer if PREAMBLE.match(selection.text + "\n\n") else PREAMBLE.sub("", answer)
        chat = CLOSING_CHAT.search(text)
        is_chat = not selection.is_prose and not CLOSING_CHAT.search(f"\n\n{selection.text}")
        body = Body(text[: chat.start()] if chat and is_chat else text, is_opened=False)
    else:
        body = Body("")
    return body if is_finished or body.is_closed else Body(UNFINISHED_FENCE.sub("", body.text))


def check_wholeness(body: Body, selection: Selection) -> None:
    """Turns down an answer that was to have both its fences, if what it has in their place shows why it has not."""
    if not body.is_opened and REFUSAL.match(body.text):
        raise TurnedDownError("the model refused")
    stops_short = re.search(r"[\w,]", body.text.rstrip()[-1]) and selection.text[-1] in ".!?。;}"
    if body.is_opened and not body.is_closed and stops_short:
        raise TurnedDownError("it seems to be cut off")


def is_the_texts_own(opening: re.Match[str], selection: Selection, fence: str) -> bool:
    """Whether a fence is part of the new text, in an answer that has none around it."""
    if not opening["fence"].startswith(fence) and opening["fence"][:3] in selection.text:
        return True
    lead = opening.string[: opening.start()]
    begins_alike = TOKEN.findall(lead)[:2] == TOKEN.findall(selection.text)[:2]
    own_lines = (line.strip() for line in selection.text.split("\n") if letters_in(line) >= TELLING_LETTERS)
    return not PREAMBLE.match(lead + "\n") and (begins_alike or any(line in lead for line in own_lines))


def fenced_body(text: str, opening: re.Match[str], selection: Selection, is_finished: bool) -> Body:
    """A fence closes ours only on a line of its own, and only if it is not part of the new text."""
    pattern = rf"(?m)^[ \t]{{0,{len(opening['indent'])}}}{opening['fence']}+[ \t]*{AFTER_FENCE}"
    fences = [*re.finditer(pattern, text + "\n" if is_finished else text)]
    find_closer = closer_of_prose if selection.is_prose else closer_of_code
    if fences and (closer := find_closer(fences, selection, is_finished)):
        return Body(text[: closer.start()], is_closed=True)
    # A model may also put its fence at the end of the last line, indent it, or make it too short.
    marks = [*re.finditer(f"{opening['fence'][0]}{{3,}}", text)]
    own_marks = re.findall(f"{opening['fence'][0]}{{3,}}", selection.text)
    if is_finished and marks and (len(marks) - len(own_marks)) % 2:
        last = marks[-1]
        if not text[last.end() :].partition("\n")[0].strip():
            return Body(text[: last.start()], is_closed=True)
    return Body(text)


def closer_of_code(fences: list[re.Match[str]], selection: Selection, is_finished: bool) -> re.Match[str] | None:
    """The first fence that is in no string or block comment."""
    scan = selection.scan(fences[0].string)
    for fence in fences:
        quotes = [pair for pair in scan.open_at(fence.start()) if pair.is_quote and pair.start >= 0]
        if not any(pair.is_closed or not is_finished for pair in quotes):
            return fence
    return None


def closer_of_prose(fences: list[re.Match[str]], _selection: Selection, is_finished: bool) -> re.Match[str] | None:
    """The first fence that neither opens nor closes a block of the text's own."""
    is_in_block = False
    for fence, following in zip(fences, [*fences[1:], None], strict=True):
        if is_in_block or fence["language"]:
            is_in_block = bool(fence["language"])
        elif fence["chat"] or fence.string.startswith("\n", fence.end()):  # a block does not begin with an empty line
            return fence
        elif not is_finished:
            return None
        elif following and not following["language"]:
            is_in_block = True
        else:
            return fence
    return None
