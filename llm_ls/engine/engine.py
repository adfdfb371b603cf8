"""A loaded model. It makes a job of each request, and advances jobs by one pass of the model at a time."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import AnyRequest, Continue, NextWords, Prefill, Score, Suggest, Tokenize
from llm_ls.core.speed import SpeedMeter
from llm_ls.core.wire import ModelSpec
from llm_ls.engine.drafting import DraftingJob
from llm_ls.engine.jobs import GenerateJob, Job, PrefillJob, ScoreJob, TokenizeJob
from llm_ls.engine.loading import load_model
from llm_ls.engine.model import tokenizer_of
from llm_ls.engine.next_words import NextWordsJob
from llm_ls.engine.pool import SequencePool
from llm_ls.engine.sampling import sampler_for
from llm_ls.engine.suggest import LogitsCache, SuggestJob
from llm_ls.tokens.planner import PromptPlanner, WindowSizes, window_sizes


class Engine:
    def __init__(self, path: Path, spec: ModelSpec) -> None:
        self.loaded = load_model(path, spec)
        self.tokenizer, self.context = tokenizer_of(self.loaded.model, spec.family), self.loaded.context
        self.meter, self._uses_all = SpeedMeter(self.loaded.speed), bool(spec.context_tokens)
        self.pool, self._logits = SequencePool(self.context, self.meter), LogitsCache()

    @property
    def sizes(self) -> WindowSizes:
        return window_sizes(self.context.size, self.meter.speed, self._uses_all)

    def new_planner(self) -> PromptPlanner:
        return PromptPlanner(self.tokenizer, self.context.size, self.pool.uncached)

    def new_job(self, request: AnyRequest, planner: PromptPlanner) -> Job:
        prompt, tokenizer = planner.plan(request, self.meter.speed, self.sizes), self.tokenizer
        match request:
            case Suggest():
                waits = request.rules.waits_for_block or self.meter.speed.writes_blocks
                request = replace(request, rules=replace(request.rules, waits_for_block=waits))
                return SuggestJob(request, prompt, tokenizer, self._logits)
            case Prefill():
                # A recurrent model could not go back to a place within the text.
                return PrefillJob([] if self.context.is_recurrent else prompt.tokens)
            case Score():
                return ScoreJob(request, prompt, tokenizer)
            case Tokenize():
                return TokenizeJob(prompt)
            case NextWords():
                return NextWordsJob(prompt, tokenizer)
        forced = request.forced if isinstance(request, Continue) else None
        if forced and (
            forced.token not in tokenizer.starting_with(prompt.healing_bytes)
            or tokenizer.pieces[forced.token] != forced.piece
        ):
            raise LlmLsError("That alternative no longer fits the text or the model. Score the text again.")
        sampler = sampler_for(self.loaded.model, request.options, prompt.tokens)
        # A recurrent model could not take back a wrong draft.
        if isinstance(request, Continue) and request.draft_source and not (forced or self.context.is_recurrent):
            return DraftingJob(request, prompt, tokenizer, sampler)
        return GenerateJob(request, prompt, tokenizer, sampler, [forced.token] if forced else [])

    def step(self, jobs: list[Job], abort_when: Callable[[], bool] | None = None) -> int:
        """Advances the first job, and the others if they can share its pass. Returns the number of tokens evaluated."""
        evaluated = 0
        if needs := jobs[0].prepare():
            needs += [need for job in jobs[1:] for need in job.prepare()]
            self.context.abort_when(abort_when)
            began = self.context.seconds
            evaluated = self.pool.evaluate(needs, is_background=bool(abort_when))
            for job in jobs:
                job.model_seconds += self.context.seconds - began
        for job in jobs:
            job.advance()
        return evaluated
