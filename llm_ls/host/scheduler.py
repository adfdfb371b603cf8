"""Decides which requests take part in the model's next pass, and sends their results back."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import Priority
from llm_ls.core.wire import Done, Event, Failed, Streamed, Submit
from llm_ls.engine.engine import Engine
from llm_ls.engine.jobs import Job
from llm_ls.host.budget import Budget
from llm_ls.tokens.planner import PromptPlanner

# Each chunk wakes processes that take a core from the model. So a stream pauses between chunks, for a share of its age.
PAUSE_SHARE, MAX_PAUSE_SECONDS = 1 / 16, 0.05
# Clients take turns of this many tokens, since a change of client may mean swapping the cache.
TOKENS_A_TURN = 16


class Client(Protocol):
    def send(self, event: Event) -> None: ...


@dataclass
class Task:
    """A request that has not been answered yet."""

    client: Client
    submit: Submit
    job: Job | None = None  # made at the first step, so that a request which is cancelled while it waits costs nothing
    evaluated: int = 0  # tokens
    first_sent: float | None = None
    next_send: float = 0


@dataclass
class ClientState:
    planner: PromptPlanner
    tokens_this_turn: int = 0
    last_turn: int = 0


class Scheduler:
    """The most urgent request runs. Among equally urgent ones, clients take turns, and a client's oldest goes first.

    Background work stops in the middle of a pass as soon as `has_messages` is true, and waits while the budget has
    no time for it.
    """

    def __init__(self, engine: Engine, has_messages: Callable[[], bool], budget: Budget) -> None:
        self._engine, self._has_messages = engine, has_messages
        self._budget = budget
        self._tasks: dict[tuple[Client, int], Task] = {}
        self._clients: dict[Client, ClientState] = {}
        self._turns = 0

    def seconds_until_due(self) -> float:
        """How long it is until a request may run: no time, or for ever if there is none."""
        return min((self._budget.wait_for(task.submit.request) for task in self._tasks.values()), default=math.inf)

    def submit(self, client: Client, submit: Submit) -> None:
        if submit.request.priority == Priority.KEYSTROKE:
            self._budget.note_key()
        if client not in self._clients:
            self._clients[client] = ClientState(self._engine.new_planner())
        self._tasks[client, submit.id] = Task(client, submit)

    def cancel(self, client: Client, request_id: int) -> None:
        self._tasks.pop((client, request_id), None)

    def remove_client(self, client: Client) -> None:
        self._clients.pop(client, None)
        self._tasks = {key: task for key, task in self._tasks.items() if task.client is not client}

    def step(self) -> None:
        """Runs at most one pass of the model, for the client whose turn it is. Others join it where that is cheap.

        A request must be due.
        """
        due = [task for task in self._tasks.values() if not self._budget.wait_for(task.submit.request)]
        priority = min(task.submit.request.priority for task in due)
        oldest: dict[Client, Task] = {}
        for task in due:
            if task.submit.request.priority == priority:
                oldest.setdefault(task.client, task)
        in_turn = sorted(oldest.values(), key=lambda task: self._clients[task.client].last_turn)
        for task in in_turn:
            with self._failing(task):
                task.job = task.job or self._engine.new_job(task.submit.request, self._clients[task.client].planner)
        if jobs := [task.job for task in in_turn if task.job]:
            with self._failing(first := next(task for task in in_turn if task.job)):
                with self._budget.spending(first.submit.request):
                    evaluated = self._engine.step(jobs, self._has_messages if priority >= Priority.CURSOR else None)
                self._count_turn(first, evaluated)
                for task in in_turn:
                    self._report(task)

    @contextlib.contextmanager
    def _failing(self, task: Task) -> Iterator[None]:
        try:
            yield
        except (LlmLsError, MemoryError) as error:
            self.cancel(task.client, task.submit.id)
            message = str(error) if isinstance(error, LlmLsError) else "Memory ran out. Lower contextTokens."
            task.client.send(Failed(task.submit.id, message, isinstance(error, BadRequestError)))

    def _count_turn(self, task: Task, evaluated: int) -> None:
        state = self._clients[task.client]
        task.evaluated += evaluated
        state.tokens_this_turn += max(1, evaluated)  # a step with no pass takes time too
        # Long prompts could evict each other for ever, so one that has had to start again keeps its turn.
        is_thrashing = task.evaluated > 2 * self._engine.context.size and evaluated > TOKENS_A_TURN
        if state.tokens_this_turn >= TOKENS_A_TURN and not is_thrashing:
            self._turns += 1
            state.tokens_this_turn, state.last_turn = 0, self._turns

    def _report(self, task: Task) -> None:
        if not task.job:
            return
        result, now = task.job.result(), time.monotonic()
        if task.submit.stream and (result or now >= task.next_send) and (chunk := task.job.take_chunk()):
            task.client.send(Streamed(task.submit.id, chunk))
            task.first_sent = task.first_sent or now
            task.next_send = now + min(MAX_PAUSE_SECONDS, (now - task.first_sent) * PAUSE_SHARE)
        if result:
            self.cancel(task.client, task.submit.id)
            task.client.send(Done(task.submit.id, result))
