"""Rewriting by instruction: what a chat model is asked, and which part of its answer replaces the selection."""

import re

from llm_ls.assist.document import BOM, CONTROL_CHARACTER, with_lf
from llm_ls.assist.notebook.runs import Rewrite
from llm_ls.core.languages import is_prose
from llm_ls.core.options import Options
from llm_ls.core.requests import ChatMessage, Continue, TextPrompt
from llm_ls.core.text import common_prefix_length, indent_of, leading_space

CHARACTERS_BEFORE, CHARACTERS_AFTER = 800, 300
SPARE_TOKENS = 400
# An answer that has no fence within so many characters will have none, so it may begin to show.
MAX_PREAMBLE = 400
THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?</think>", re.DOTALL)
OPENING_FENCE = re.compile(r"(?m)^[ \t]*(`{3,}|~{3}(?=\w*\n))[^`\n]*\n")
PREAMBLE = re.compile(
    r"(?i)\A\s*(?:(?:sure|certainly|of course|okay)\b|here(?: is| are|['’]s)\b)[^\n]*(?::[ \t]*|[.!]\n)\n"
)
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
        size = len(self._source.encode()) // 2 + SPARE_TOKENS
        options = Options(max_tokens=size, temperature=temperature, seed=seed)
        return Continue(TextPrompt(messages=tuple(messages)), options, needs_whole_prompt=True)

    def is_closed(self, answer: str) -> bool:
        """Whether the new text is complete, so that whatever follows is only chat."""
        return self._body(answer, is_finished=False)[1]

    def replacement(self, answer: str, is_finished: bool) -> str:
        """The text for the buffer, from as much of the answer as has come."""
        body, is_closed = self._body(answer, is_finished)
        if not (is_finished or is_closed):
            body = re.sub(r"[`~]+\w*\Z", "", body)  # it may become a fence
        lines = self._without_echo(CONTROL_CHARACTER.sub("", body).rstrip().lstrip("\n").split("\n"))
        if self._uses_tabs:
            lines = [re.sub(r"^(?: {4})+", lambda spaces: "\t" * (len(spaces[0]) // 4), line) for line in lines]
        # The model may have put the indent back, or taken off more of it.
        own, first = leading_space(lines[0]), leading_space(self._source)
        is_first_outermost = len(leading_space(self._source.rpartition("\n")[2])) >= len(first)
        indent, surplus = self._indent + first[len(own) :] * is_first_outermost, own[len(first) :]
        return "\n".join(indent + line.removeprefix(surplus) if line.strip() else "" for line in lines).strip()

    def _body(self, answer: str, is_finished: bool) -> tuple[str, bool]:
        """What stands inside the answer's fence, and whether that has been closed."""
        answer = with_lf(answer)
        if not self._begun and (answer.lstrip().startswith("<think") or "</think>" not in self._source):
            answer = THINKING.sub("", answer, count=1)
        opening = OPENING_FENCE.search(answer := self._begun + answer)
        # Another fence than ours may be one of the selection's own.
        if not opening or (not opening[1].startswith(self._fence) and opening[1][:3] in self._source):
            answer = answer if PREAMBLE.match(self._source + "\n\n") else PREAMBLE.sub("", answer)
            return answer if is_finished or len(answer) > MAX_PREAMBLE else "", False
        body, depth = answer[opening.end() :] + "\n" * is_finished, 0
        for fence in re.finditer(rf"{opening[1]}`*(?:(\w+)[ \t]*\n|(?=\w*[^\w`]))", body):
            # The new text may have blocks of its own. One with no language is known by the colon before it.
            opens = fence[1] or (self._is_prose and not depth and body[: fence.start()].rstrip().endswith(":"))
            if (depth := depth + (1 if opens else -1)) < 0:
                return body[: fence.start()], True
        return body, False

    def _without_echo(self, lines: list[str]) -> list[str]:
        """Drops the surroundings from the answer's ends, since a small model often writes them out as well."""
        above, own, below, answer = map(stripped_lines, (self._before, self._source, self._after, "\n".join(lines)))

        def is_echo(part: list[str], neighbours: list[str], own_part: list[str]) -> bool:
            return part == neighbours != own_part and len(re.findall(r"\w", "".join(part))) >= MIN_ECHO_LETTERS

        sizes = range(len(answer) - 1, 0, -1)
        head = next((size for size in sizes if is_echo(answer[:size], above[-size:], own[:size])), 0)
        tail = next((size for size in sizes[head:] if is_echo(answer[-size:], below[:size], own[-size:])), 0)
        filled = [index for index, line in enumerate(lines) if line.strip()]
        if tail and indent_of(lines[filled[-tail]]) > indent_of(lines[filled[head]]):
            tail = 0  # it is inside a block that the answer opened
        return lines[filled[head] : filled[-1 - tail] + 1] if filled else lines


def stripped_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
