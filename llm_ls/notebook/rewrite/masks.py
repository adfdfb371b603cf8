"""Keeps a selection's credentials from a remote model, and puts them back into its answer."""

import re

from llm_ls.credentials.masks import MASK, find_all_values, find_with_copies, merged
from llm_ls.notebook.rewrite.selection import Selection, TurnedDownError

NUMBERED_MASK = re.compile(rf"{MASK}_\d+")
LEFT_MASK = re.compile(rf"{MASK}|(?i:{MASK}[ _-]?\d)")  # the backend's own, or ours as the model has changed it
# A value is known by what stands before it, such as its name or the first line of its key.
REACH = 20_000  # characters


class Masks:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}  # by mask

    def hide(self, selection: Selection, is_secret: bool) -> Selection:
        """In a file of secrets, every value is one."""
        parts = selection.before[-REACH:], selection.text, selection.after[:REACH]
        whole = "".join(parts)
        credentials = merged(
            [*find_with_copies(whole, selection.language), *(find_all_values(whole) if is_secret else ())]
        )
        masked, offset = [], 0
        for part in parts:
            text, end = part, offset + len(part)
            for first, last in reversed(credentials):
                first, last = max(first, offset), min(last, end)
                if first < last:
                    text = text[: first - offset] + self._mask_for(whole[first:last], whole) + text[last - offset :]
            masked.append(text)
            offset = end
        before, text, after = masked
        return Selection(before, text, after, selection.language)

    def restore(self, answer: str, original: str) -> str:
        text = NUMBERED_MASK.sub(lambda mask: self._values.get(mask[0], mask[0]), answer)
        if len(LEFT_MASK.findall(text)) > len(LEFT_MASK.findall(original)):
            raise TurnedDownError("it changes a credential, which the remote model was not shown")
        return text

    def _mask_for(self, value: str, text: str) -> str:
        """The same value always gets the same mask, and never one that the text holds itself."""
        number = 1
        while self._values.get(mask := f"{MASK}_{number}", value) != value or mask in text:
            number += 1
        self._values[mask] = value
        return mask
