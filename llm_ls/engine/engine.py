"""A model loaded on the best device that holds it, and the jobs made from requests to it."""

from collections import defaultdict
from pathlib import Path

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import MOST_INLINE_TOKENS, AnchoredGap, Gap, Request, Text, ToScore
from llm_ls.core.wire import Load
from llm_ls.engine import native
from llm_ls.engine.cache import Cache
from llm_ls.engine.job import Job, Listing, Writing
from llm_ls.engine.model import LlamaVocabulary, Model
from llm_ls.engine.next_words import NextWords
from llm_ls.engine.placement import ALL_LAYERS, layer_attempts, usable_cores
from llm_ls.engine.sampler import sampler_for
from llm_ls.engine.scoring import Scoring
from llm_ls.tokens.continuation import text_prompt, unhealed_prompt
from llm_ls.tokens.families import NO_FIM
from llm_ls.tokens.prompts import Window, prompt_budget, reference_prompt
from llm_ls.tokens.tokenizer import Tokenizer

# A cancel waits for the batch in progress.
CPU_BATCH, GPU_BATCH = 64, 512
# Without a setting, suggestions on a CPU use only this much of the context: a jump evaluates all of it.
CPU_INLINE_TOKENS = 1280
# A typist waits for next words, and the last page decides them.
NEXT_WORDS_TOKENS = 512


class Engine:
    def __init__(self, path: Path, load: Load) -> None:
        self.warnings: list[str] = []
        self.device, self.gpu_layers = "CPU", 0
        if gpus := native.find_gpus(load.gpu_layers):
            self._open_on_gpus(path, load, gpus)
        else:
            self._open(path, load, 0)
            if load.gpu_layers:
                self.warnings.append(
                    "gpuLayers asks for a GPU, but this build of llama.cpp finds none, so the model runs on the CPU. "
                    "Install llama-cpp-python for CUDA, Metal or Vulkan."
                )
        self.tokenizer = Tokenizer(LlamaVocabulary(self._model))
        self.gap_warning = None
        if self.tokenizer.family is NO_FIM:
            self.gap_warning = (
                f"{path.name} has no fill-in-the-middle tokens, so it gets the text after the cursor as plain context. "
                "A code model such as qwen2.5-coder-0.5b suggests better."
            )
        size = self._cache.size
        inline_size = size if load.context_tokens or self.gpu_layers else min(size, CPU_INLINE_TOKENS)
        budget = prompt_budget(inline_size, MOST_INLINE_TOKENS)
        self._windows: dict[str, Window] = defaultdict(lambda: Window(self.tokenizer, budget))

    def _open(self, path: Path, load: Load, gpu_layers: int) -> None:
        self._model = Model(path, gpu_layers)
        size, threads = self._model.context_tokens(load.context_tokens), load.threads or usable_cores()
        try:
            self._cache = Cache(self._model, size, GPU_BATCH if gpu_layers else CPU_BATCH, threads)
        except LlmLsError:
            self._model.close()
            raise

    def _open_on_gpus(self, path: Path, load: Load, gpus: list[native.Gpu]) -> None:
        outline = Model(path, vocabulary_only=True)
        layers = outline.hyperparameter("block_count") + 1  # and the output layer
        outline.close()
        for count in layer_attempts(load.gpu_layers, layers, path.stat().st_size, sum(gpu.free_bytes for gpu in gpus)):
            try:
                self._open(path, load, count)
                break
            except LlmLsError:
                if not count:
                    raise
        if count:
            self.device, self.gpu_layers = ", ".join(gpu.name for gpu in gpus), count
        wanted = layers if load.gpu_layers in (None, ALL_LAYERS) else min(layers, load.gpu_layers or 0)
        if count < wanted:
            self.warnings.append(
                f"GPU memory is short, so {count} of {layers} layers run on it and the rest on the CPU. "
                "Free some, or choose a smaller model."
            )

    def start(self, request: Request) -> Job:
        tokenizer, cache, options = self.tokenizer, self._cache, request.options
        budget = prompt_budget(cache.size, options.max_tokens)
        match request.source:
            case ToScore() as source:
                return Scoring(source, options.top_probs, tokenizer, cache)
            case Text() as text if request.wants == "ids":
                return Listing(unhealed_prompt(tokenizer, text, budget))
            case Text() as text if request.wants == "words":
                return NextWords(text_prompt(tokenizer, text, min(budget, NEXT_WORDS_TOKENS)), tokenizer, cache)
            case Text() as text:
                prompt = text_prompt(tokenizer, text, budget, request.choice)
            case AnchoredGap() as gap:
                prompt = self._windows[request.session].prompt(gap, request.choice)
            case Gap() as gap:
                prompt = reference_prompt(tokenizer, gap, budget)
        if request.choice and not self._can_begin(request.choice.token, prompt.owed):
            raise LlmLsError("That alternative no longer fits the text or the model. Score the text again.")
        return Writing(request, prompt, tokenizer, cache, sampler_for(self._model, options, prompt.tokens))

    def _can_begin(self, token: int, owed: bytes) -> bool:
        return token < len(self.tokenizer.pieces) and self.tokenizer.pieces[token].startswith(owed)
