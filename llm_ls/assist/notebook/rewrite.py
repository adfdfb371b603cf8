"""Rewriting by instruction: what a chat model is asked, and which part of its answer replaces the selection."""

import re

from llm_ls.assist.document import BOM, CONTROL_CHARACTER, with_lf
from llm_ls.assist.notebook.runs import Rewrite
from llm_ls.core.languages import is_prose
from llm_ls.core.options import Options
from llm_ls.core.requests import ChatMessage, Continue, TextPrompt
from llm_ls.core.text import common_prefix_length, leading_space

CHARACTERS_BEFORE, CHARACTERS_AFTER = 800, 300
SPARE_TOKENS = 400
# An answer that has no fence within so many characters will have none, so it may begin to show.
MAX_PREAMBLE = 400
THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?</think>", re.DOTALL)
OPENING_FENCE = re.compile(r"(?m)^[ \t]*(`{3,})[^`\n]*\n")
PREAMBLE = re.compile(r"(?i)\A\s*(?:(?:sure|certainly|of course|okay)\b|here(?: is| are|['’]s)\b)[^\n]*:[ \t]*\n")
# A line with fewer letters, such as a closing bracket, may well be new.
MIN_ECHO_LETTERS = 8


class Rewriter:
    """One rewrite of a selection that has no white space at its ends. `before` and `after` are the text around it."""

    def __init__(self, rewrite: Rewrite, before: str, after: str, language: str) -> None:
        self._instruction, self._language = rewrite.instruction, language if language.isalnum() else ""
        self._is_prose = is_prose(language) or not language
        self._before, self._after = before[-CHARACTERS_BEFORE:].removeprefix(BOM), after[:CHARACTERS_AFTER]
        lines = (leading_space(before.rpartition("\n")[2]) + rewrite.source).split("\n")
        indents = [leading_space(line) for line in lines if line.strip()]
        self._indent = min(indents)[: common_prefix_length(min(indents), max(indents))]
        self._source = "\n".join(line.removeprefix(self._indent) for line in lines)
        self._uses_tabs = any(line.startswith("\t") for line in lines)
        longest = max(map(len, re.findall("`+", self._before + self._source + self._after)), default=0)
        self._fence, self._begun = "`" * max(3, longest + 1), ""

    def request(self, temperature: float, seed: int | None, can_begin_answer: bool) -> Continue:
        """If the model can be given the beginning of its answer, that is a fence, which leaves no room to chat."""
        kind, opening = "text" if self._is_prose else "code", f"{self._fence}{self._language or 'text'}\n"

        def quoted(text: str) -> str:
            return opening + text.strip("\n").rstrip() + f"\n{self._fence}"

        around = (("before", self._before), ("after", self._after))
        context = [f"The {kind} {side} the selection:\n{quoted(text)}" for side, text in around if text.strip()]
        system = (
            f"You edit the {kind} that the user has selected. Reply with the new version of the selection, in one "
            "fenced block, and nothing else."
        )
        task = f"The selection:\n{quoted(self._source)}\n\nRewrite the selection as follows: {self._instruction}"
        messages = [ChatMessage("system", "\n\n".join([system, *context])), ChatMessage("user", task)]
        self._begun = opening * can_begin_answer
        messages += [ChatMessage("assistant", opening)] * can_begin_answer
        size, stop = len(self._source.encode()) // 2 + SPARE_TOKENS, (self._fence,) * can_begin_answer
        options = Options(max_tokens=size, temperature=temperature, seed=seed, stop=stop)
        return Continue(TextPrompt(messages=tuple(messages)), options, needs_whole_prompt=True)

    def is_closed(self, answer: str) -> bool:
        """Whether the new text is complete, so that whatever follows is only chat."""
        return self._body(answer, is_finished=False)[1]

    def replacement(self, answer: str, is_finished: bool) -> str:
        """The text for the buffer, from as much of the answer as has come."""
        body, is_closed = self._body(answer, is_finished)
        if not (is_finished or is_closed):
            body = body.rstrip("`")
        lines = self._without_echo(CONTROL_CHARACTER.sub("", body).rstrip().lstrip("\n").split("\n"))
        if self._uses_tabs:
            lines = [re.sub(r"^(?: {4})+", lambda spaces: "\t" * (len(spaces[0]) // 4), line) for line in lines]
        # The model may have put the indent back, or may not have.
        own = leading_space(lines[0] if lines else "").removesuffix(leading_space(self._source))
        return "\n".join(self._indent + line.removeprefix(own) if line.strip() else "" for line in lines).strip()

    def _body(self, answer: str, is_finished: bool) -> tuple[str, bool]:
        answer = self._begun + THINKING.sub("", with_lf(answer))
        opening = OPENING_FENCE.search(answer)
        # A shorter fence than ours may be one of the selection's own.
        if opening and (len(opening[1]) >= len(self._fence) or "```" not in self._source):
            body, closing, _ = answer[opening.end() :].partition(opening[1])
            return body, bool(closing)
        return PREAMBLE.sub("", answer) if is_finished or len(answer) > MAX_PREAMBLE else "", False

    def _without_echo(self, lines: list[str]) -> list[str]:
        """Drops the surroundings, which a small model often writes out as well."""
        own, stripped = {line.strip() for line in self._source.split("\n")}, [line.strip() for line in lines]
        above, below = self._before.rstrip().rpartition("\n")[2].strip(), self._after.strip().partition("\n")[0].strip()

        def place_of(neighbour: str) -> int | None:
            is_telling = neighbour not in own and len(re.findall(r"\w", neighbour)) >= MIN_ECHO_LETTERS
            return stripped.index(neighbour) if is_telling and neighbour in stripped else None

        first, last = place_of(above), place_of(below)
        kept = "\n".join(lines[0 if first is None else first + 1 : last]).lstrip("\n")
        return kept.split("\n")
