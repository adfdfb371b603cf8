"""Writes the body of an empty function, test or block while the user pauses there."""

import asyncio
import contextlib
import re
import textwrap
import time
from collections.abc import AsyncGenerator

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import LONG_PATIENCE, Priority
from llm_ls.core.settings import Settings
from llm_ls.core.text import OPENS_BLOCK, indent_of
from llm_ls.project.document import START, Document, with_lf
from llm_ls.suggest.anchors import Anchors
from llm_ls.suggest.asker import Asker
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.fitting import COMMENT_LINE, Suggestion
from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.validity import has_errors

# A user who knows what to write has pressed a key by now, and the model has then done nothing in vain.
PAUSE_SECONDS = 1.0
# After the first time, a body ends as soon as some of it parses. After the second, we give up.
WRITE_SECONDS, MAX_SECONDS = 4.0, 10.0
MAX_LINES = 12
LINE_TOKENS = 24  # about a line, which is what each request writes
DOCSTRING_AT_END = re.compile(r"""\n[ \t]*("{3}|'{3})(?:(?!\1).)*\1\Z""", re.DOTALL)
OPENS_DATA = re.compile(r"(?:[(\[]|(?:[=(\[,:]|\breturn|\bimport)\s*\{)\s*$")
MAX_HEADER = 4000  # characters, with any docstring


class BodyWriter:
    def __init__(self, asker: Asker, anchors: Anchors, settings: Settings) -> None:
        self._asker = asker
        self._anchors = anchors
        self._settings = settings

    async def write(self, document: Document, context: CursorContext) -> Suggestion | None:
        """None at once where no body is wanted, and later if none that parses has come. Cancel it at an edit."""
        if not (is_in_empty_block(context) and self._is_wanted(context.language)):
            return None
        await asyncio.sleep(PAUSE_SECONDS)
        with contextlib.suppress(LlmLsError):  # the status reports it
            return await self._write(document.copy(), context)
        return None

    def _is_wanted(self, language: str) -> bool:
        """A body is a guess that costs seconds of work, so it is not for a user who has asked for less of either."""
        settings = self._settings
        status = self._asker.backend(language).status
        is_careful = settings.min_confidence > Settings().min_confidence
        is_fast = status.state == "ready" and status.prefetch_tokens >= LINE_TOKENS
        return settings.work_ahead and is_fast and not is_careful and not settings.remote_url

    async def _write(self, document: Document, context: CursorContext) -> Suggestion | None:
        best = None
        began = time.monotonic()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MAX_SECONDS), contextlib.aclosing(self._lines(document, context)) as stages:
                async for lines in stages:
                    best = await longest_that_parses(document, context, lines[:MAX_LINES])
                    if len(lines) >= MAX_LINES or (best and time.monotonic() - began > WRITE_SECONDS):
                        break
        return best

    async def _lines(self, document: Document, context: CursorContext) -> AsyncGenerator[list[str], None]:
        """Yields all the finished lines after each request."""
        anchor = self._anchors.find(document, context)
        text = ""
        while True:
            # The stop rules need the whole body, to see where it ends and whether it loops.
            rules = replace(context.rules(0, invoked=True), line_start=context.line_start + text)
            further = anchor._replace(typed=anchor.typed + text)
            # The priority below this one would first read the full window, which outlasts most pauses.
            result = await self._asker.send(
                further, context, Priority.PREFETCH, rules, max_tokens=LINE_TOKENS, patience=LONG_PATIENCE
            )
            generation = result.generations[0]
            new = with_lf(generation.text)
            if generation.finish_reason != "length" or not new:
                yield (text + new).split("\n")
                return
            yield (text + new).split("\n")[:-1]
            # A line that is only begun is asked for again, which the cached logits make free.
            whole_lines = new.rpartition("\n")[0]
            text += whole_lines if whole_lines.strip() else new


def is_in_empty_block(context: CursorContext) -> bool:
    """Whether the cursor is on the only line of a block of statements. A docstring may come before it."""
    language = language_with_id(context.language)
    if context.line_start.strip() or context.rest.strip() or not (language.lexer or language.grammar):
        return False
    header = DOCSTRING_AT_END.sub("", context.before[-MAX_HEADER:].rstrip()).rpartition("\n")[2]
    if not OPENS_BLOCK.search(header) or OPENS_DATA.search(header) or COMMENT_LINE.match(header):
        return False
    is_alone = indent_of(header) < indent_of(context.line_start) > indent_of(context.next_line)
    return is_alone and not context.balance.is_in_text


async def longest_that_parses(document: Document, context: CursorContext, lines: list[str]) -> Suggestion | None:
    for count in range(len(lines), 0, -1):
        text = "\n".join(lines[:count])
        last = lines[count - 1]
        if not last.strip() or COMMENT_LINE.match(last) or OPENS_BLOCK.search(last) or is_placeholder(text):
            continue
        body = context.fit(text, "line")
        is_complete = body.text and body.cursor is None and body.indent is None
        if is_complete and await asyncio.to_thread(parses, document, context, body.text):
            return body
    return None


def is_placeholder(body: str) -> bool:
    """Whether it holds at most one word, such as `pass`, beside comments and a docstring."""
    lines = DOCSTRING_AT_END.sub("", f"\n{body}").split("\n")
    code = " ".join(line for line in lines if not COMMENT_LINE.match(line))
    return not re.search(r"\w\W+\w|\w\(", code)


def parses(document: Document, context: CursorContext, body: str) -> bool:
    """The body is tried alone first, since the file may be large, or broken elsewhere. With no parser, it passes."""
    if not has_errors(textwrap.dedent(f"{context.line_start}{body}\n"), context.language):
        return True
    whole = document.with_inserted(context.cursor, body)
    return has_errors(whole.after(START, whole.size), context.language) is False
