"""Tokens a second in a streamed continuation, with and without probabilities.

    python -m bench.continuation --lsp "llm-ls --model M.gguf" --peer "llama-server -m M.gguf"

Each samples as llm/continue does by default, ignores end tokens, and has the prompt cached. They take turns, and
the figure is the median of the rounds.
"""

import json
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

from bench.completers import LlamaServer, argument_parser, started
from llm_ls.replay.editor import Completer, Editor
from llm_ls.replay.usage import wait_until_idle

PROMPT = "The lighthouse keeper had not seen a ship in eleven years. Then, one grey morning, a sail appeared.\n\n"
TOKENS, ALTERNATIVES = 200, 10


def generate(completer: Completer, seed: int, alternatives: int) -> None:
    if isinstance(completer, Editor):
        options = {"maxTokens": TOKENS, "onEos": "ignore", "topProbs": alternatives, "partialResultToken": 1}
        completer.client.request("llm/continue", {"prompt": PROMPT, "seed": seed, **options})
    elif isinstance(completer, LlamaServer):
        sampling = {"temperature": 0.8, "top_k": 0, "top_p": 1, "min_p": 0.05, "seed": seed}
        options = {"n_predict": TOKENS, "ignore_eos": True, "n_probs": alternatives, "stream": True}
        completer.post("/completion", {"prompt": PROMPT, **sampling, **options})


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    speeds: dict[tuple[str, int], list[float]] = defaultdict(list)
    with ExitStack() as stack:
        completers = {command: stack.enter_context(running) for command, running in started(arguments)}
        for seed in range(arguments.rounds + 1):
            for command, completer in completers.items():
                for alternatives in (0, ALTERNATIVES) if seed else (0,):  # the first round warms up
                    wait_until_idle()
                    began = time.perf_counter()
                    generate(completer, seed, alternatives)
                    speeds[command, alternatives] += [TOKENS / (time.perf_counter() - began)] if seed else []
    for command in completers:
        plain, rich = (round(statistics.median(speeds[command, count]), 1) for count in (0, ALTERNATIVES))
        print(json.dumps({"tokens_a_second": plain, "with_probabilities": rich, "command": command}))


if __name__ == "__main__":
    main()
