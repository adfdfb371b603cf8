"""One rewrite: its request, and the steps from the model's answer to the text that replaces the selection."""

import asyncio
import re
from collections.abc import Callable
from typing import NamedTuple

from llm_ls.backends.backend import Backend
from llm_ls.core.latest import LatestOnly
from llm_ls.core.options import Options
from llm_ls.core.requests import ChatMessage, Continue, TextPrompt
from llm_ls.core.results import Chunk
from llm_ls.notebook.rewrite.echoes import check_for_echo, without_echo
from llm_ls.notebook.rewrite.fences import Body, body_of, check_wholeness
from llm_ls.notebook.rewrite.indents import Indents
from llm_ls.notebook.rewrite.masks import Masks
from llm_ls.notebook.rewrite.placeholders import without_placeholders
from llm_ls.notebook.rewrite.selection import Selection, TurnedDownError
from llm_ls.notebook.rewrite.soundness import check_soundness
from llm_ls.project.document import BOM, CONTROL_CHARACTER, with_lf

CHARACTERS_BEFORE, CHARACTERS_AFTER = 800, 300
SPARE_TOKENS = 400


class Outcome(NamedTuple):
    """The new text, and what is wrong with it if it must not go in unasked. An unusable answer has no text."""

    text: str
    fault: str = ""


class Rewriter:
    def __init__(self, selection: Selection, instruction: str, is_remote: bool, is_secret: bool = False) -> None:
        """`selection` holds the whole file."""
        self._file = selection._replace(before=selection.before.removeprefix(BOM))
        self._instruction = instruction
        self._masks = Masks() if is_remote else None
        visible = self._masks.hide(self._file, is_secret) if self._masks else self._file
        self._seen = within_sight(visible)
        self._indents = Indents(visible)
        self._visible = visible
        longest = max(map(len, re.findall("`+", self._seen.before + visible.text + self._seen.after)), default=0)
        self._fence = "`" * max(3, longest + 1)
        self._opening = f"{self._fence}{selection.language if selection.language.isalnum() else 'text'}\n"
        # A local model can be given the beginning of its answer. That is a fence, which leaves no room to chat.
        self._begun = "" if is_remote else self._opening
        self._answer = self._begun

    async def ask(
        self, backend: Backend, temperature: float, seed: int | None, on_progress: Callable[[], None]
    ) -> Outcome:
        generating = LatestOnly()

        def add(chunk: Chunk) -> None:
            self._answer += chunk.text
            on_progress()
            if self._is_closed:
                generating.interrupt()

        generation = await generating.run(backend.run(self._request(temperature, seed), add))
        ran_out_of_room = bool(generation and generation.finish_reason == "length")
        return await asyncio.to_thread(self._outcome, ran_out_of_room)

    def so_far(self) -> str:
        """What has come of the new text, to show beside the selection."""
        lines = self._body(is_finished=False).text.strip("\n").split("\n")
        return "\n".join(self._indents.common + line for line in lines).rstrip()

    def _request(self, temperature: float, seed: int | None) -> Continue:
        kind, source = "text" if self._seen.is_prose else "code", "\n".join(self._indents.lines)

        def quoted(text: str) -> str:
            return self._opening + text.strip("\n").rstrip() + f"\n{self._fence}"

        around = (("before", self._seen.before), ("after", self._seen.after))
        context = [f"The {kind} {side} the selection:\n{quoted(text)}" for side, text in around if text.strip()]
        system = (
            f"You edit the {kind} that the user has selected. Reply with the new version of the selection, in one "
            "fenced block, and nothing else."
        )
        task = f"The selection:\n{quoted(source)}\n\nRewrite the selection as follows: {self._instruction}"
        messages = [ChatMessage("system", "\n\n".join([system, *context])), ChatMessage("user", task)]
        if self._begun:
            messages.append(ChatMessage("assistant", self._begun))
        options = Options(max_tokens=len(source.encode()) // 2 + SPARE_TOKENS, temperature=temperature, seed=seed)
        draft_source = quoted(source).removeprefix(self._opening) if self._begun else ""
        prompt = TextPrompt(messages=tuple(messages))
        return Continue(prompt, options, needs_whole_prompt=True, draft_source=draft_source)

    @property
    def _is_closed(self) -> bool:
        """Whether the new text is complete, so that whatever follows is only chat."""
        return self._body(is_finished=False).is_closed

    def _outcome(self, ran_out_of_room: bool) -> Outcome:
        """Repairs the finished answer where that is certain, and checks it."""
        if ran_out_of_room and not self._is_closed:
            return Outcome("", "it was cut off. Select less")
        body = self._body(is_finished=True)
        if not body.text.strip():
            return Outcome("", "it is empty")
        answer = without_echo(body.text.rstrip(), self._seen)
        try:
            lines = without_placeholders(
                answer.split("\n"), self._indents.lines, self._instruction, self._seen.is_prose
            )
            text = self._indents.put_back(lines)
            text = self._masks.restore(text, self._file.text) if self._masks else text
        except TurnedDownError as error:
            return Outcome("", str(error))
        try:
            if not self._begun:
                check_wholeness(body, self._seen)
            check_for_echo(answer, self._seen)
            check_soundness(text, self._file)
        except TurnedDownError as error:
            return Outcome(text, str(error))
        return Outcome(text)

    def _body(self, is_finished: bool) -> Body:
        body = body_of(with_lf(self._answer), self._visible, self._fence, is_finished)
        # A control character could act on a terminal, unless it is one that the user has there already.
        text = CONTROL_CHARACTER.sub(lambda found: found[0] if found[0] in self._file.text else "", body.text)
        return body._replace(text=text)


def within_sight(selection: Selection) -> Selection:
    """The selection with as much of its surroundings as the model is shown, in whole lines where they are short."""
    before, after = selection.before[-CHARACTERS_BEFORE:], selection.after[:CHARACTERS_AFTER]
    if len(before) < len(selection.before) and "\n" in before:
        before = before.partition("\n")[2]
    if len(after) < len(selection.after) and "\n" in after:
        after = after.rpartition("\n")[0]
    return selection._replace(before=before, after=after)
