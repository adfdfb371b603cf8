"""How much processor time may go on work that nobody waits for.

The system's own priorities cannot do this: a thread that has lowered its priority may not raise it again, and a key
would wait behind a pass that gets no core.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from llm_ls.core.requests import AnyRequest, Priority

# In seconds of one core: what is earned each second, and the most that is saved up.
# A typist's savings pay for one full window with other files, and a reader's for a few lines at a few places.
TYPIST_RATE, TYPIST_SAVINGS = 0.7, 12.0
READER_RATE, READER_SAVINGS = 0.04, 2.2
# A user who types has shown that reading ahead pays, so each key earns this for the next place.
KEY_EARNINGS = 0.25
# This share of the savings is kept for the most useful work, which is the prompt at the cursor.
RESERVE_SHARE = 1 / 4
BATTERY_SHARE, BUSY_SHARE = 1 / 3, 1 / 20


@dataclass
class Account:
    rate: float
    savings: float
    balance: float


class Budget:
    def __init__(self) -> None:
        self._typist = Account(TYPIST_RATE, TYPIST_SAVINGS, TYPIST_SAVINGS)
        self._reader = Account(READER_RATE, READER_SAVINGS, READER_SAVINGS)
        self._share = 1.0
        self._earned_until = time.monotonic()

    def earn(self, is_busy: bool, is_on_battery: bool) -> None:
        """Adds the earnings since the last call. A busy machine and a battery cut both the rates and the savings."""
        now = time.monotonic()
        self._share = BUSY_SHARE if is_busy else BATTERY_SHARE if is_on_battery else 1
        for account in (self._typist, self._reader):
            self._add(account, account.rate * (now - self._earned_until))
        self._earned_until = now

    def note_key(self) -> None:
        self._add(self._reader, KEY_EARNINGS)

    def wait_for(self, request: AnyRequest) -> float:
        """The seconds until this request may take its next step."""
        if request.priority < Priority.CURSOR:
            return 0
        account = self._account_for(request)
        reserve = 0 if request.priority == Priority.CURSOR else RESERVE_SHARE * account.savings * self._share
        return max(0, reserve - account.balance) / (account.rate * self._share)

    @contextlib.contextmanager
    def spending(self, request: AnyRequest) -> Iterator[None]:
        began = time.process_time()
        yield
        if request.priority >= Priority.CURSOR:
            self._account_for(request).balance -= time.process_time() - began

    def _account_for(self, request: AnyRequest) -> Account:
        return self._reader if request.is_for_reader else self._typist

    def _add(self, account: Account, seconds: float) -> None:
        account.balance = min(account.balance + seconds * self._share, account.savings * self._share)
