"""Which job takes the next step."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import Priority, Request
from llm_ls.core.wire import Done, Event, Failed, Streamed
from llm_ls.engine.engine import Engine
from llm_ls.engine.job import Job

# Each piece wakes processes that take a core from the model. So a stream pauses, for a share of its age.
PAUSE_SHARE, LONGEST_PAUSE = 1 / 16, 0.05


@dataclass
class Task:
    request: Request
    job: Job | None = None  # made at the first step, so a request that is cancelled while it waits costs nothing
    first_sent: float | None = None
    next_send: float = 0
    model_seconds: float = 0


class Scheduler:
    """The most urgent request runs, the oldest among equals. A newcomer takes over between two steps."""

    def __init__(self, engine: Engine, send: Callable[[Event], None], has_mail: Callable[[], bool]) -> None:
        self._engine, self._send, self._has_mail = engine, send, has_mail
        self._tasks: dict[int, Task] = {}

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def submit(self, request_id: int, request: Request) -> None:
        self._tasks[request_id] = Task(request)

    def drop(self, request_id: int) -> None:
        self._tasks.pop(request_id, None)

    def step(self) -> None:
        request_id, task = min(self._tasks.items(), key=lambda item: item[1].request.priority)
        sequence = self._engine.cache.sequence
        sequence.abort_when(self._has_mail if task.request.priority >= Priority.AHEAD else None)
        task.model_seconds -= sequence.seconds
        try:
            task.job = task.job or self._engine.start(task.request)
            generation = task.job.step()
        except LlmLsError as error:
            self.drop(request_id)
            self._send(Failed(request_id, str(error), isinstance(error, BadRequestError)))
            return
        task.model_seconds += sequence.seconds
        now = time.monotonic()
        if task.request.stream and (generation or now >= task.next_send) and (piece := task.job.take()):
            self._send(Streamed(request_id, piece))
            task.first_sent = task.first_sent or now
            task.next_send = now + min(LONGEST_PAUSE, (now - task.first_sent) * PAUSE_SHARE)
        if generation:
            self.drop(request_id)
            self._send(Done(request_id, replace(generation, model_seconds=task.model_seconds)))
