"""A loaded model, and the jobs made from requests to it."""

from pathlib import Path

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import AnchoredPrompt, FimPrompt, Priority, Request, TextPrompt, ToScore
from llm_ls.core.wire import ModelSpec
from llm_ls.engine.cache import Cache
from llm_ls.engine.job import Job, Listing, Writing
from llm_ls.engine.loading import load_model
from llm_ls.engine.model import LlamaVocabulary
from llm_ls.engine.next_words import NextWords
from llm_ls.engine.sampler import sampler_for
from llm_ls.engine.scoring import Scoring
from llm_ls.engine.suggesting import Alternatives, Suggesting
from llm_ls.tokens.continuation import text_prompt, unhealed_prompt
from llm_ls.tokens.families import NO_FIM
from llm_ls.tokens.prompts import TokenPrompt, prompt_budget, reference_prompt
from llm_ls.tokens.tokenizer import Tokenizer
from llm_ls.tokens.window import Windows, inline_sizes

# A typist waits for next words, and the last page decides them.
NEXT_WORDS_TOKENS = 512
# A key may wait for this many more tokens, to have the other files in its prompt.
CPU_PATIENCE, GPU_PATIENCE = 16, 512


class Engine:
    def __init__(self, path: Path, load: ModelSpec) -> None:
        self.loaded = load_model(path, load)
        self.tokenizer = Tokenizer(LlamaVocabulary(self.loaded.model))
        self.cache = Cache(self.loaded.sequence)
        self.fim_warning = None
        if self.tokenizer.family is NO_FIM:
            self.fim_warning = (
                f"{path.name} has no fill-in-the-middle tokens, so it gets the text after the cursor as plain context. "
                "A code model such as qwen2.5-coder-0.5b suggests better."
            )
        self._is_fast = self.loaded.is_all_on_gpu
        self.sizes = inline_sizes(self.cache.size, uses_all=bool(load.context_tokens or self.loaded.gpu_layers))

    def new_windows(self) -> Windows:
        return Windows(self.tokenizer, self.sizes)

    def start(self, request: Request, windows: Windows) -> Job:
        tokenizer, cache, options = self.tokenizer, self.cache, request.options
        budget = prompt_budget(cache.size, options.max_tokens)
        match request.source:
            case ToScore() as source:
                return Scoring(source, options.top_probs, tokenizer, cache)
            case TextPrompt() as text if request.wants == "ids":
                return Listing(unhealed_prompt(tokenizer, text, budget))
            case TextPrompt() as text if request.wants == "words":
                return NextWords(text_prompt(tokenizer, text, min(budget, NEXT_WORDS_TOKENS)), tokenizer, cache)
            case AnchoredPrompt() as gap:
                kind = Alternatives if request.alternatives else Suggesting
                return kind(
                    request, self._inline_prompt(windows, gap, request.priority), tokenizer, cache, self._is_fast
                )
            case TextPrompt() as text:
                prompt = text_prompt(tokenizer, text, budget, request.forced)
            case FimPrompt() as gap:
                prompt = reference_prompt(tokenizer, gap, budget)
        begin = [request.forced.token] if request.forced else []
        if begin and not (
            begin[0] < len(tokenizer.pieces) and tokenizer.pieces[begin[0]].startswith(prompt.healing_bytes)
        ):
            raise LlmLsError("That alternative no longer fits the text or the model. Score the text again.")
        return Writing(request, prompt, tokenizer, cache, sampler_for(self.loaded.model, options, prompt.tokens), begin)

    def _inline_prompt(self, windows: Windows, gap: AnchoredPrompt, priority: Priority) -> TokenPrompt:
        """Without the other files, if a key would have to wait for them."""
        prompt = windows.prompt(gap)
        patience = GPU_PATIENCE if self._is_fast else CPU_PATIENCE
        if gap.files and priority != Priority.IDLE and (missing := self.cache.missing(prompt.tokens)) > patience:
            alone = windows.prompt(gap, with_files=False)
            return alone if missing > self.cache.missing(alone.tokens) + patience else prompt
        return prompt
