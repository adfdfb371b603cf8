"""Where the time goes: the model's passes beside llama-bench's.

python -m bench.passes MODEL.gguf SOURCE.py [--llama-bench PROGRAM]
"""

import argparse
import json
import random
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path

from llm_ls.core.wire import ModelSpec, module_command
from llm_ls.engine.engine import Engine
from llm_ls.engine.pool import Need
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient

PROMPT, TOKENS, ROUNDS = 768, 64, 3
BATCHES = (1, 2, 4, 8, 16)


def median(values: list[float]) -> float:
    return round(statistics.median(values), 2)


def batches(model: Path, source: str) -> dict[str, object]:
    """What verifying a draft would cost, in ms by the number of tokens."""
    engine = Engine(model, ModelSpec(None))
    tokens = engine.tokenizer.encode(source)[:PROMPT]

    def timed(count: int) -> float:
        """Each call has new tokens after the same prompt, which the first call evaluates."""
        wanted, began = tokens + random.choices(tokens, k=count), time.perf_counter()
        while engine.pool.uncached(wanted):
            engine.pool.evaluate([Need(wanted, lambda *_: None, count)])
        return 1000 * (time.perf_counter() - began)

    is_all_on_gpu = engine.loaded.gpu_layers > engine.loaded.model.hyperparameter("block_count")
    costs = {count: median([timed(count) for _ in range(7)]) for count in BATCHES}
    return {"device": engine.loaded.device, "all_on_gpu": is_all_on_gpu, "batch_ms": costs}


def speeds(editor: Editor, source: str, seed: int) -> tuple[float, float]:
    """Tokens a second, for a prompt and then for decoding after it."""
    ids = [100 + seed, *editor.client.request("llm/tokenize", {"prompt": source[: 8 * PROMPT]})["ids"][: PROMPT - 1]]
    times = [time.perf_counter()]
    for count in (0, TOKENS):
        editor.client.request("llm/continue", {"prompt": ids, "maxTokens": count, "temperature": 0, "onEos": "ignore"})
        times.append(time.perf_counter())
    return len(ids) / (times[1] - times[0]), TOKENS / (times[2] - times[1])


def reference(program: str, model: Path) -> tuple[float, float]:
    """The better of flash attention on and off."""

    def best(*flags: object) -> float:
        command = [program, "-m", model, "-fa", "0,1", "-r", 1, "-o", "json", *flags]
        results = json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)
        return max(float(result["avg_ts"]) for result in results)

    return best("-p", PROMPT, "-n", 0, "--no-warmup"), best("-p", 0, "-n", TOKENS, "-d", PROMPT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--llama-bench")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    source = arguments.source.read_text()
    settings = {"model": str(arguments.model), "workAhead": False, "keepAlive": 0}
    with closing(Editor(LspClient(module_command("llm_ls")), settings)) as editor:
        rounds = [
            (
                *speeds(editor, source, seed),
                *(reference(arguments.llama_bench, arguments.model) if arguments.llama_bench else ()),
            )
            for seed in range(arguments.rounds)
        ]
        names = ("prompt_tps", "decoding_tps", "llama_bench_prompt_tps", "llama_bench_decoding_tps")
        report = {name: median(list(values)) for name, values in zip(names, zip(*rounds, strict=True), strict=False)}
    print(json.dumps({**report, **batches(arguments.model, source)}))


if __name__ == "__main__":
    main()
