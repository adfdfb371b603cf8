"""What four bits cost and gain: a Q8_0 model, our copy of it, and plain copies in the types that llama.cpp repacks.

    python -m bench.quantise MODEL.gguf REPO...

The model reads stretches of the repositories' source files. `right` is the share of their tokens that were its first
choice, and `loss` is the mean of their negative log probabilities.
"""

import argparse
import ctypes
import json
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import llama_cpp
import numpy as np
from gguf import GGMLQuantizationType

from llm_ls.cli.terminal import read_text
from llm_ls.engine import native
from llm_ls.engine.context import BatchEntry, LlamaContext
from llm_ls.engine.model import LlamaVocabulary, Model
from llm_ls.engine.quantise import quantise
from llm_ls.machine.cores import usable_cores
from llm_ls.syntax.languages import REPLAYED_SUFFIXES

FILE_TYPES = {"Q4_0": "Q4_0", "Q4_K": "Q4_K_S", "IQ4_NL": "IQ4_NL"}
STRETCHES_A_REPO, CHARACTERS = 5, 2400
TOKENS, SCORED, PROMPT_TOKENS = 192, 160, 96


def stretches(repos: list[Path]) -> Iterator[str]:
    rng = random.Random(0)
    for repo in repos:
        sources = (path for path in sorted(repo.rglob("*")) if path.name.endswith(REPLAYED_SUFFIXES) and path.is_file())
        long_enough = [path for path in sources if path.stat().st_size > 3 * CHARACTERS]
        for path in rng.sample(long_enough, STRETCHES_A_REPO):
            text = read_text(path)
            start = rng.randrange(CHARACTERS // 2, len(text) - CHARACTERS)
            yield text[start : start + CHARACTERS].partition("\n")[2]


def make_plain(source: Path, target: Path, kind: str) -> None:
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{FILE_TYPES[kind]}")
    params.output_tensor_type = params.token_embedding_type = GGMLQuantizationType[kind]
    params.allow_requantize = params.pure = True
    if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.pointer(params)):
        sys.exit(f"Cannot make {kind}: {native.take_error()}")


def milliseconds(context: LlamaContext, tokens: int) -> float:
    seconds = []
    for _ in range(9):
        began = context.seconds
        context.decode([BatchEntry(0, 0, list(range(tokens)), 1)])
        seconds.append(context.seconds - began)
        context.clear(0)
    return round(1000 * statistics.median(seconds), 1)


def measure(path: Path, texts: list[str]) -> dict[str, float]:
    hits: list[bool] = []
    losses: list[float] = []
    with closing(Model(path)) as model, closing(LlamaContext(model, TOKENS, TOKENS, usable_cores())) as context:
        vocabulary = LlamaVocabulary(model)
        for text in texts:
            tokens = vocabulary.tokenize(text)[:TOKENS]
            logits = context.decode([BatchEntry(0, 0, tokens[:-1], SCORED)])
            assert logits is not None
            for row, token in zip(logits, tokens[-SCORED:], strict=True):
                hits.append(bool(row.argmax() == token))
                losses.append(float(np.log(np.exp(row - row[token], dtype=np.float64).sum())))
            context.clear(0)
        return {
            "mb": round(path.stat().st_size / 1e6),
            "right": round(statistics.mean(hits), 3),
            "loss": round(statistics.mean(losses), 3),
            "token_ms": milliseconds(context, 1),
            "prompt_ms": milliseconds(context, PROMPT_TOKENS),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("repos", nargs="+", type=Path)
    arguments = parser.parse_args()
    texts = list(stretches(arguments.repos))
    print(json.dumps({"type": "Q8_0", **measure(arguments.model, texts)}), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.gguf")
        quantise(arguments.model, copy)
        print(json.dumps({"type": "ours", **measure(copy, texts)}), flush=True)
        for kind in FILE_TYPES:
            make_plain(arguments.model, copy, kind)
            print(json.dumps({"type": kind, **measure(copy, texts)}), flush=True)


if __name__ == "__main__":
    main()
