"""What a long notebook costs: reopening it, beside loading the model, and a keystroke, beside one in a short text.

    python -m bench.notebook --lsp "llm-ls --model M.gguf"

The long text has 100,000 words in 1,000 runs of two takes each, and every token has ten alternatives. The words and
probabilities are random. A keystroke is an edit and the view that follows it, with or without the next words.
"""

import json
import os
import random
import shlex
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from bench.completers import argument_parser
from llm_ls.core.results import Alternative, Span, Token
from llm_ls.notebook import store
from llm_ls.notebook.marks import Passage
from llm_ls.notebook.snapshot import Snapshot, StoredRun
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient

SENTENCE = "the keeper saw a light over grey water and went down to his boat before morning came"
WORDS = SENTENCE.split()
RUNS, SHORT_RUNS, RUN_WORDS, KEYS, SCREEN_LINES = 1000, 30, 100, 200, 20


def random_take(rng: random.Random) -> Passage:
    def span(word: str) -> Span:
        others = (Alternative(rng.randrange(10**5), (*each.encode(),), rng.random(), each) for each in WORDS[:10])
        return Span(word, (Token(rng.randrange(10**5), (*word.encode(),), rng.random(), (*others,)),))

    passage = Passage.of(span(f" {word}") for word in rng.choices(WORDS, k=RUN_WORDS))
    return Passage(passage.text, passage.pack())


def write_story(name: str, runs: int) -> str:
    snapshot, rng = Snapshot("", [], [], [], (0, 0), {}), random.Random(0)
    for index in range(0, 2 * runs, 2):
        snapshot.passages += [random_take(rng), random_take(rng)]
        snapshot.runs.append(StoredRun(len(snapshot.text), index, [(index, False), (index + 1, False)], 0, False, None))
        snapshot.strips.append((len(snapshot.text), index))
        snapshot.text += snapshot.passages[index].text + "\n\n"
    store.write(Path("/project", name), snapshot, [])
    return snapshot.text


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - began)


def view(editor: Editor, line: int) -> None:
    lines = {"firstLine": max(0, line - SCREEN_LINES), "lastLine": line + SCREEN_LINES}
    assert editor.client.request("llm/notebook/view", {"textDocument": {"uri": editor.uri}, **lines})["marks"]


def keystroke_ms(editor: Editor, line: int, with_words: bool) -> float:
    """Types on a line near the top, so that all the runs below have to move."""

    def press(column: int) -> None:
        editor.version += 1
        at, key = {"line": line, "character": column}, " ".join(WORDS * KEYS)[column]
        document = {"uri": editor.uri, "version": editor.version}
        change = {"range": {"start": at, "end": at}, "text": key}
        editor.client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
        view(editor, line)
        if with_words:
            editor.client.request(
                "llm/nextWords", {"textDocument": document, "position": at | {"character": column + 1}}
            )

    return round(statistics.median(milliseconds(press, column) for column in range(KEYS // (1 + 4 * with_words))), 1)


def measure(editor: Editor, stories: dict[str, str]) -> dict[str, float]:
    report = {"load_ms": round(milliseconds(lambda: editor.client.request("llm/tokenize", {"prompt": "a"})), 1)}
    for name, text in stories.items():
        report[f"reopen_{name}_ms"] = round(
            milliseconds(editor.open, f"{name}.md", text) + milliseconds(view, editor, 0), 1
        )
        report[f"key_{name}_ms"] = keystroke_ms(editor, SCREEN_LINES + 1, with_words=False)
        report[f"key_and_words_{name}_ms"] = keystroke_ms(editor, text.count("\n") - SCREEN_LINES - 1, with_words=True)
        editor.leave()
        editor.client.request("llm/status")
    return report


def main() -> None:
    for command in argument_parser(__doc__).parse_args().lsp:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_STATE_HOME"] = folder
            stories = {"short": write_story("short.md", SHORT_RUNS), "long": write_story("long.md", RUNS)}
            stories["edited"] = "A new title\n\n" + write_story("edited.md", RUNS).replace("\n\n", "!\n\n", 20)[:-900]
            with closing(Editor(LspClient(shlex.split(command)), {"keepAlive": 0})) as editor:
                print(json.dumps({**measure(editor, stories), "command": command}), flush=True)


if __name__ == "__main__":
    main()
