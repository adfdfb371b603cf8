"""Which job takes the next step."""

from collections.abc import Callable

from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import Request
from llm_ls.core.wire import Done, Event, Failed, Streamed
from llm_ls.engine.engine import Engine
from llm_ls.engine.job import Job


class Scheduler:
    """The most urgent request runs, the oldest among equals. A newcomer takes over between two steps."""

    def __init__(self, engine: Engine, send: Callable[[Event], None]) -> None:
        self._engine, self._send = engine, send
        self._requests: dict[int, Request] = {}
        # A job is made at its first step, so a request that is cancelled while it waits costs nothing.
        self._jobs: dict[int, Job] = {}

    @property
    def is_idle(self) -> bool:
        return not self._requests

    def submit(self, request_id: int, request: Request) -> None:
        self._requests[request_id] = request

    def drop(self, request_id: int) -> None:
        self._requests.pop(request_id, None)
        self._jobs.pop(request_id, None)

    def step(self) -> None:
        request_id, request = min(self._requests.items(), key=lambda item: item[1].priority)
        try:
            job = self._jobs[request_id] = self._jobs.get(request_id) or self._engine.start(request)
            generation = job.step()
        except LlmLsError as error:
            self.drop(request_id)
            self._send(Failed(request_id, str(error), isinstance(error, BadRequestError)))
            return
        if request.stream and (piece := job.take()):
            self._send(Streamed(request_id, piece))
        if generation:
            self.drop(request_id)
            self._send(Done(request_id, generation))
