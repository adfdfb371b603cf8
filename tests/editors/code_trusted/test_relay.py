"""The relay, to VS Code's own TypeScript server, which runs only in a trusted workspace."""

import itertools
import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.waiting import wait_until

FILES = {
    "tsconfig.json": json.dumps({"compilerOptions": {"baseUrl": ".", "paths": {"@lib/*": ["deep/lib/*"]}}}),
    "deep/lib/shapes.ts": "export function measure(width: number, height: number) {}\nexport const ruler = 1;\n",
    "main.ts": 'import { measure } from "@lib/shapes";\nmeasure(1, 2);\n',
    "asked.ts": 'import { measure } from "@lib/shapes";\n'
    'const box = { side: "😀" }; measure(box.side.length, ruler);\n',
    "plain.py": "word = other.word;\n",
}


@pytest.fixture
def code(trusted):
    yield trusted
    trusted.close_all()


def test_a_definition_behind_a_path_alias_reaches_the_prompt(code):
    code.open("main.ts")
    code.press("Control+End")
    pauses = itertools.count(4000, 3000)  # other files are read only in a pause, and a busy machine needs a long one

    def is_in_prompt():
        """The TypeScript server takes a while to load the project, and each rest of the cursor asks it again."""
        count = len(code.server.sent("llm/cursor"))
        code.page.keyboard.press("1", delay=next(pauses))
        wait_until(lambda: len(code.server.sent("llm/cursor")) > count)
        if "shapes.ts" not in str(code.server.sent(None)):  # replies have no method
            return False
        code.pick(">llm-ls: Show the Last Prompt")
        expect(code.page.locator(".monaco-editor.focused")).to_contain_text("The last prompt")
        is_there = any("deep/lib/shapes.ts" in row for row in code.rows()[:5])
        code.close()
        return is_there

    wait_until(is_in_prompt)
    assert not code.server.sent("llm/names", "llm/definitions")


def test_each_kind_of_question(code, tmp_path):
    project = code.folder / "project"

    def question(kind, name, line, before, insists=True):
        head = FILES[name].split("\n")[line].partition(before)[0] if name in FILES else ""
        position = {"line": line, "utf8": len(head.encode()), "utf16": len(head.encode("utf-16-le")) // 2}
        place = {"textDocument": {"uri": (project / name).as_uri()}, "position": position | {"utf32": len(head)}}
        return {"params": {"kind": kind, **place}, "insists": insists}

    questions = [
        question("diagnostics", "asked.ts", 0, "import"),
        question("definitions", "asked.ts", 1, "measure"),
        question("references", "deep/lib/shapes.ts", 0, "measure"),  # it is not open
        question("members", "asked.ts", 1, "side.length"),
        question("fixes", "asked.ts", 1, "ruler"),
        question("members", "plain.py", 0, "word;", insists=False),
        question("definitions", "absent.ts", 0, "x", insists=False),
        question("constructor", "asked.ts", 0, "import", insists=False),
    ]
    code.open("asked.ts")
    answers = tmp_path / "answers.json"
    asker = Path(__file__).with_name("asker.py")
    code.configure(command=[sys.executable, str(asker), json.dumps(questions), str(answers)])
    wait_until(answers.exists)
    starts = len(code.server.sent("initialized"))
    code.configure()
    wait_until(lambda: len(code.server.sent("initialized")) > starts)

    diagnostics, definitions, references, members, fixes, *unanswered = json.loads(answers.read_text())
    assert diagnostics["encoding"] == "utf-16"
    [error] = [each for each in diagnostics["items"] if each["severity"] == 1]
    assert error["range"]["start"] == {"line": 1, "character": questions[4]["params"]["position"]["utf16"]}
    [definition] = definitions["items"]
    assert definition["uri"].endswith("deep/lib/shapes.ts")
    assert definition["range"]["start"] == {"line": 0, "character": 16}
    assert {Path(each["uri"]).name for each in references["items"]} == {"shapes.ts", "main.ts", "asked.ts"}
    assert [(each["label"], each["kind"]) for each in members["items"]] == [("side", 5)]
    [added] = next(iter(fixes["items"][0]["edit"]["changes"].values()))
    assert (added["range"]["start"]["line"], added["newText"]) == (0, ", ruler")
    assert unanswered == [None] * 3
