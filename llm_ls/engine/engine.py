"""A loaded model. It makes a job of each request, and advances jobs by one pass of the model at a time."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import AnyRequest, Continue, NextWords, Score, Suggest, Tokenize
from llm_ls.core.wire import ModelSpec
from llm_ls.engine.jobs import GenerateJob, Job, ScoreJob, TokenizeJob
from llm_ls.engine.loading import load_model
from llm_ls.engine.model import LlamaVocabulary
from llm_ls.engine.next_words import NextWordsJob
from llm_ls.engine.pool import SequencePool
from llm_ls.engine.sampling import sampler_for
from llm_ls.engine.suggest import LogitsCache, SuggestJob
from llm_ls.tokens.planner import PromptPlanner, window_sizes
from llm_ls.tokens.tokenizer import Tokenizer

# A keystroke may wait for this many more tokens in order to have other files in its prompt.
CPU_PATIENCE, GPU_PATIENCE = 16, 512
# On a CPU, a pass of four tokens takes about twice as long as a pass of one. Beyond this size, sharing gains little.
CPU_SHARED_BATCH = 8


class Engine:
    def __init__(self, path: Path, spec: ModelSpec) -> None:
        self.loaded = load_model(path, spec)
        self.tokenizer, self.context = Tokenizer(LlamaVocabulary(self.loaded.model)), self.loaded.context
        self._is_fast = self.loaded.is_all_on_gpu
        self.pool = SequencePool(self.context, self.context.batch_size if self._is_fast else CPU_SHARED_BATCH)
        self.sizes = window_sizes(self.context.size, uses_all=bool(spec.context_tokens or self.loaded.gpu_layers))
        self._logits = LogitsCache()

    def new_planner(self) -> PromptPlanner:
        patience = GPU_PATIENCE if self._is_fast else CPU_PATIENCE
        return PromptPlanner(self.tokenizer, self.context.size, self.sizes, self.pool.uncached, patience)

    def new_job(self, request: AnyRequest, planner: PromptPlanner) -> Job:
        prompt, tokenizer = planner.plan(request), self.tokenizer
        match request:
            case Suggest():
                rules = replace(request.rules, waits_for_block=request.rules.waits_for_block or self._is_fast)
                return SuggestJob(replace(request, rules=rules), prompt, tokenizer, self._logits)
            case Score():
                return ScoreJob(request, prompt, tokenizer)
            case Tokenize():
                return TokenizeJob(prompt)
            case NextWords():
                return NextWordsJob(prompt, tokenizer)
        forced = [request.forced.token] if isinstance(request, Continue) and request.forced else []
        if forced and forced[0] not in tokenizer.starting_with(prompt.healing_bytes):
            raise LlmLsError("That alternative no longer fits the text or the model. Score the text again.")
        sampler = sampler_for(self.loaded.model, request.options, prompt.tokens)
        return GenerateJob(request, prompt, tokenizer, sampler, forced)

    def step(self, jobs: list[Job], abort_when: Callable[[], bool] | None = None) -> int:
        """Advances the first job, and the others if they can share its pass. Returns the number of tokens evaluated."""
        if not (needs := jobs[0].prepare()):
            return 0
        needs += [need for job in jobs[1:] for need in job.prepare()]
        self.context.abort_when(abort_when)
        began, evaluated = self.context.seconds, self.pool.evaluate(needs)
        for job in jobs:
            job.model_seconds += self.context.seconds - began
        return evaluated
