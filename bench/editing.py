"""Makes real commits again, key by key, without waiting for the completer. See llm_ls/replay/editing.py.

    python -m bench.editing --lsp "llm-ls --model M.gguf" --peer "llama-server -m M.gguf" REPO...

Most real edits are short and scattered, so this is mostly a test of the first suggestion at a new place.
"""

import json
from pathlib import Path

from bench.completers import argument_parser, started
from llm_ls.replay.commits import quick_commits
from llm_ls.replay.editing import make_commits


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=4, help="from each repository")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patient", action="store_true")
    arguments = parser.parse_args()
    commits = [each for repo in arguments.repos for each in quick_commits(repo, arguments.commits, arguments.seed)]
    for command, running in started(arguments):
        with running as completer:
            report = make_commits(completer, commits, arguments.patient)
        print(json.dumps({**report, "command": command}), flush=True)


if __name__ == "__main__":
    main()
