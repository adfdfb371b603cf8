"""Loads a model on the fastest device that has room for it, and times it there."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

from llm_ls.core.errors import LlmLsError
from llm_ls.core.speed import Speed
from llm_ls.core.wire import ModelSpec
from llm_ls.engine import native
from llm_ls.engine.context import BatchEntry, LlamaContext
from llm_ls.engine.model import Model
from llm_ls.engine.native import SPARE_BYTES
from llm_ls.machine.cores import usable_cores

ALL_LAYERS = -1
# The largest batches. On a CPU, a larger one is hardly faster.
CPU_BATCH, GPU_BATCH = 128, 512
# A batch of this size runs the same code as a full one, and a slow device finishes it much sooner.
WARM_UP_TOKENS = 24
# Devices are compared by a suggestion at a new place. Where a GPU makes one in this time, the CPU is not tried.
TYPICAL_PROMPT_TOKENS, TYPICAL_OUTPUT_TOKENS, FAST_ENOUGH_SECONDS = 150, 10, 0.4


def layer_attempts(wanted: int | None, layers: int, model_bytes: int, free_bytes: int) -> list[int]:
    """The numbers of GPU layers to try in turn, ending with none.

    The first is estimated from the free memory, because some drivers accept too large a model and then run it very
    slowly.
    """
    if wanted is None:
        wanted = max(0, layers * (free_bytes - SPARE_BYTES) // model_bytes) if free_bytes else layers
    first = layers if wanted == ALL_LAYERS else min(wanted, layers)
    return sorted({first * quarters // 4 for quarters in range(5)}, reverse=True)


@dataclass
class LoadedModel:
    model: Model
    context: LlamaContext
    gpu_layers: int
    speed: Speed
    device: str = "CPU"
    warnings: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)

    @property
    def suggestion_seconds(self) -> float:
        return TYPICAL_PROMPT_TOKENS * self.speed.prompt_seconds + TYPICAL_OUTPUT_TOKENS * self.speed.token_seconds

    def close(self) -> None:
        self.context.close()
        self.model.close()


def load_model(path: Path, spec: ModelSpec) -> LoadedModel:
    if gpus := native.find_gpus(spec.gpu_layers):
        loaded = open_on_gpus(path, spec, gpus)
        is_doubtful = loaded.gpu_layers and spec.gpu_layers is None and loaded.suggestion_seconds > FAST_ENOUGH_SECONDS
        return faster_of_gpu_and_cpu(loaded, path, spec) if is_doubtful else loaded
    loaded = open_with(path, spec, 0)
    if spec.gpu_layers:
        loaded.warnings.append(
            "gpuLayers asks for a GPU, but this build of llama.cpp finds none, so the model runs on the CPU. "
            "See `llm-ls doctor`."
        )
    return loaded


def faster_of_gpu_and_cpu(on_gpu: LoadedModel, path: Path, spec: ModelSpec) -> LoadedModel:
    """An integrated GPU, or one that holds only a few layers, can be slower than the CPU."""
    try:
        on_cpu = open_with(path, spec, 0)
    except LlmLsError:  # main memory is short
        return on_gpu
    faster, slower = sorted((on_gpu, on_cpu), key=lambda each: each.suggestion_seconds)
    slower.close()
    on_cpu.advice.append(
        f"{on_gpu.device} is slower than the CPU for this model, so the CPU serves. "
        "Set gpuLayers to 0 to skip this comparison at each start, or to -1 to use the GPU anyway."
    )
    return faster


def warm_up(context: LlamaContext, vocabulary_size: int, batch_size: int) -> Speed:
    """Runs a batch and a token twice: first to load the weights and a GPU's kernels, and then to time them."""
    size = min(batch_size, context.size - 3)
    tokens, seconds = [index % vocabulary_size for index in range(size + 3)], list[float]()
    for singles in (1, 3):
        for start, end in itertools.pairwise((0, *range(size, size + singles + 1))):
            began = context.seconds
            context.decode([BatchEntry(0, start, tokens[start:end], 1)])
            seconds.append(context.seconds - began)
        context.clear(0)
    return Speed(min(seconds[-3:]), min(seconds[0], seconds[2]) / size)


def open_with(path: Path, spec: ModelSpec, gpu_layers: int) -> LoadedModel:
    model = Model(path, gpu_layers, is_mapped=spec.is_mapped)
    size, threads = model.context_tokens(spec.context_tokens), spec.threads or usable_cores()
    try:
        context = LlamaContext(model, size, GPU_BATCH if gpu_layers else CPU_BATCH, threads)
    except LlmLsError:
        model.close()
        raise
    speed = warm_up(context, model.vocabulary_size, WARM_UP_TOKENS)
    if gpu_layers and speed.batch_size > WARM_UP_TOKENS:  # a GPU reaches its speed only in larger batches
        speed = warm_up(context, model.vocabulary_size, min(speed.batch_size, context.batch_size))
    return LoadedModel(model, context, gpu_layers, speed)


def open_on_gpus(path: Path, spec: ModelSpec, gpus: list[native.Gpu]) -> LoadedModel:
    outline = Model(path, vocabulary_only=True)
    layers = outline.hyperparameter("block_count") + 1  # and the output layer
    outline.close()
    for count in layer_attempts(spec.gpu_layers, layers, path.stat().st_size, sum(gpu.free_bytes for gpu in gpus)):
        try:
            loaded = open_with(path, spec, count)
            break
        except LlmLsError:
            if not count:
                raise
    if count:
        loaded.device = ", ".join(gpu.name for gpu in gpus)
    wanted = layers if spec.gpu_layers in (None, ALL_LAYERS) else min(layers, spec.gpu_layers or 0)
    if count < wanted:
        loaded.warnings.append(
            f"GPU memory is short, so {count} of {layers} layers run on it and the rest on the CPU. "
            "Free some, or choose a smaller model."
        )
    return loaded
