"""A pause in all that llm-ls does unasked."""

import time

DEFAULT_MINUTES = 15
MAX_MINUTES = 24 * 60


class Snooze:
    def __init__(self) -> None:
        self._until = 0.0  # by the wall clock, which runs on while a laptop sleeps

    def set(self, minutes: float) -> None:
        self._until = time.time() + 60 * minutes if minutes else 0

    @property
    def reason(self) -> str | None:
        """What to tell the user while it lasts, and None once it is over."""
        if time.time() >= self._until:
            return None
        end = time.strftime("%H:%M", time.localtime(self._until))
        return f"Suggestions are snoozed until {end}. You can still ask by hand."


# A process serves one editor, and a snooze covers all of its documents.
SNOOZE = Snooze()
