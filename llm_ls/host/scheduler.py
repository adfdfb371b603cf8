"""Which job takes the next step."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import Priority, Request
from llm_ls.core.results import Generation
from llm_ls.core.wire import Done, Event, Failed, Streamed
from llm_ls.engine.engine import Engine
from llm_ls.engine.job import Job
from llm_ls.tokens.window import Windows

# Each piece wakes processes that take a core from the model. So a stream pauses, for a share of its age.
PAUSE_SHARE, MAX_PAUSE_SECONDS = 1 / 16, 0.05
# A change of client costs copying the cache.
TOKENS_A_TURN = 16


class Client(Protocol):
    def send(self, event: Event) -> None: ...


@dataclass
class Task:
    request: Request
    job: Job | None = None  # made at the first step, so a request that is cancelled while it waits costs nothing
    first_sent: float | None = None
    next_send: float = 0
    model_seconds: float = 0


@dataclass
class Seat:
    windows: Windows
    tokens: int = 0  # evaluated in its present turn
    last_turn: int = 0


class Scheduler:
    """The most urgent request runs. Among equals, clients take turns, and a client's oldest goes first."""

    def __init__(self, engine: Engine, has_mail: Callable[[], bool]) -> None:
        self._engine, self._has_mail = engine, has_mail
        self._tasks: dict[tuple[Client, int], Task] = {}
        self._seats: dict[Client, Seat] = {}
        self._turns = 0

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def submit(self, client: Client, request_id: int, request: Request) -> None:
        if client not in self._seats:
            self._seats[client] = Seat(self._engine.new_windows())
        self._tasks[client, request_id] = Task(request)

    def drop(self, client: Client, request_id: int) -> None:
        self._tasks.pop((client, request_id), None)

    def forget(self, client: Client) -> None:
        self._seats.pop(client, None)
        self._tasks = {key: task for key, task in self._tasks.items() if key[0] is not client}

    def step(self) -> None:
        (client, request_id), task = min(
            self._tasks.items(), key=lambda item: (item[1].request.priority, self._seats[item[0][0]].last_turn)
        )
        seat = self._seats[client]
        try:
            generation = self._advance(task, seat)
        except (LlmLsError, MemoryError) as error:
            self.drop(client, request_id)
            message = str(error) if isinstance(error, LlmLsError) else "Memory ran out. Lower contextTokens."
            client.send(Failed(request_id, message, isinstance(error, BadRequestError)))
            return
        now = time.monotonic()
        if task.job and task.request.stream and (generation or now >= task.next_send) and (piece := task.job.take()):
            client.send(Streamed(request_id, piece))
            task.first_sent = task.first_sent or now
            task.next_send = now + min(MAX_PAUSE_SECONDS, (now - task.first_sent) * PAUSE_SHARE)
        if generation:
            self.drop(client, request_id)
            client.send(Done(request_id, replace(generation, model_seconds=task.model_seconds)))

    def _advance(self, task: Task, seat: Seat) -> Generation | None:
        cache = self._engine.cache
        cache.user, before, evaluated = id(seat), cache.sequence.seconds, cache.sequence.evaluated
        cache.sequence.abort_when(self._has_mail if task.request.priority >= Priority.PREFETCH else None)
        task.job = task.job or self._engine.start(task.request, seat.windows)
        generation = task.job.step()
        task.model_seconds += cache.sequence.seconds - before
        seat.tokens += max(1, cache.sequence.evaluated - evaluated)  # a step that only tokenizes takes time too
        if seat.tokens >= TOKENS_A_TURN:
            self._turns += 1
            seat.tokens, seat.last_turn = 0, self._turns
        return generation
