"""The documented commands, flags, settings, methods and fields, and the layout of the model folder.

The names here are spelled out, and not imported, so that renaming one in the code makes a test fail.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.forking import AS_A_FORK
from tests.ggufs import MIDDLE, write_scripted

ROOT = Path(__file__).parent.parent
DEFAULT_FILE = "ggml-org/Qwen2.5-Coder-0.5B-Q8_0-GGUF/qwen2.5-coder-0.5b-q8_0.gguf"
FLAGS = "--context-tokens 512 --gpu-layers 0 --threads 1 --anchor line --min-confidence 0.2 --keep-alive 0"
CONFIG = """# My settings
contextTokens = 512
gpuLayers = 0
threads = 1
anchor = "line"
minConfidence = 0.2
exclude = ["*.sql"]
workAhead = false
completionMenu = true
keepAlive = 0
idleUnload = 60
remote.model = "served"
remote.family = "codellama"
stop = { python = [";"], "*" = ["#"] }
notebook = { model = "someone/prose:sub/p.gguf", contextTokens = 256, options = { temperature = 0, maxTokens = 2 } }
model = "qwen2.5-coder-0.5b"
"""
OPTIONS = {"maxTokens": 9, "stop": ["#"], "reversePrompts": ["Me:"], "onEos": "stop", "temperature": 0, "topK": 5}
OPTIONS |= {"topP": 0.9, "minP": 0.1, "repeatPenalty": 1.1, "dry": True, "bannedWords": ["no"], "seed": 1}


@pytest.fixture
def folder(hub, config_file, runtime):
    """The model folder and the config file. The hub refuses everything."""
    folder = Path(os.environ["XDG_CACHE_HOME"], "llm-ls/models")
    scripts = {
        DEFAULT_FILE: (["=", " 42", ";", " x"], [MIDDLE, "a", "#", "b"]),
        "someone/prose/sub/p.gguf": (["e", " upon", " time", "."],),
        "granite-4.0-350m-1.gguf": (["=", " 7"],),
    }
    for name, script in scripts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_scripted(folder / name, *script)
        (folder / f"{name}.lock").touch()
    (folder / "someone/prose/cut.gguf.0123456789ab.partial").write_bytes(b"GGUF")
    config_file.write_text(CONFIG)
    return folder


def run(command_line, typed="", status=0):
    command = [*AS_A_FORK, sys.executable, "-P", "-m", "llm_ls", *command_line.split()]
    done = subprocess.run(command, input=typed, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_commands_and_flags(folder, hub, config_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.py").write_text("a =\n" + "b = 42\n" * 4)
    assert run("--version").startswith("llm-ls ")
    assert run(f"complete a.py:1:4 {FLAGS}") == " 42\n"
    assert run(f"{FLAGS} --model granite-4.0-350m complete a.py:1:4") == " 7\n"
    assert run("continue", "Once") == " upon time"
    sampling = "--seed 1 --top-k 5 --temperature 0 --top-p 0.9 --min-p 0.1 --repeat-penalty 1.1 --dry --ban no"
    assert run(f"continue - --max-tokens 9 --on-eos stop --stop . {sampling}", "Once") == " upon time"
    assert run("continue --interactive --reverse-prompt time", "Once\n").endswith("time")
    assert json.loads(run("tokenize --ids --special a<|fim_prefix|>")) == [97, 257]
    assert json.loads(run("tokenize --ids --suffix b a")) == [257, 97, 258, 98, 259]
    assert run("pull") == f"{folder / DEFAULT_FILE}\n"
    assert "someone/prose:sub/p.gguf" in run("models")
    assert "qwen2.5-coder-0.5b" in run("doctor")
    assert run("stop").startswith("Unloaded")
    assert "llama.cpp" in run("rebuild --help")
    run("remove someone/prose:sub/p.gguf")
    run("remove nothing/here", status=1)
    run("nonsense", status=2)
    assert not (folder / "someone/prose/sub/p.gguf").exists()
    assert (hub.requests, config_file.read_text()) == ([], CONFIG)


def test_suggestions_and_status(folder, connect):
    session = connect(flags=["serve", "--stdio", "--completion-menu"])
    session.edit("a =")
    session.client.notify("llm/cursor", session.place(3))
    at = {"line": 0, "character": 3}
    assert session.items("a =", 3) == [{"insertText": " 42", "range": {"start": at, "end": at}}]
    assert session.client.request("textDocument/completion", session.place(3))["items"][0]["label"] == "42"
    session.client.notify("llm/dismissed", session.place(3))
    assert session.items("a =", 3) == []
    status = session.status()
    assert (status["state"], status["model"], status["device"]) == ("ready", "qwen2.5-coder-0.5b", "CPU")
    assert (status["gpuLayers"], type(status["hostPid"]), "message" in status) == (0, int, False)
    assert status["last"].keys() >= {"usage", "waitMs", "modelMs", "reason"}
    session.configure(stop=[" 4"])
    assert session.ghost("b =‸") == ""


def test_generations(folder, connect):
    session = connect()
    usage = {"promptTokens": 5, "evaluatedTokens": 5, "generatedTokens": 2}
    assert session.infill("p", "s", path="a.py") == {
        "text": "a",
        "finishReason": "stop",
        "usage": usage,
        "truncated": False,
    }
    result = session.go_on(
        "Once", **OPTIONS, topProbs=1, partialResultToken="t", addBos=False, addSpace=False, pinned=""
    )
    assert (result["text"], result["finishReason"], "".join(session.pieces("t"))) == (
        " upon time.",
        "eos",
        " upon time.",
    )
    (token,) = result["spans"][0]["tokens"]
    assert token.keys() == {"id", "bytes", "probability", "alternatives"}
    assert token["alternatives"][0].keys() == {"id", "text", "bytes", "probability"}
    listed = {"prompt": ["a", 98, {"special": "<|endoftext|>"}]}
    assert session.client.request("llm/tokenize", listed) == {"ids": [97, 98, 256], "truncated": False}
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Once"}]
    for template in ("chatml", "llama2", "vicuna"):
        assert session.go_on(messages=messages, template=template)["text"] == " upon time."


def test_the_notebook(folder, connect):
    session = connect()
    session.open("a.md", "Once")
    place = session.place(4)
    here = {**place, "range": {"start": place["position"], "end": place["position"]}}

    def call(method, **params):
        return session.client.request(f"llm/notebook/{method}", {**here, **params})

    assert call("run", options="maxTokens = 1") == {"message": ""}
    view = call("view", firstLine=0, lastLine=9)
    edit = {"range": here["range"], "newText": " upon", "joinsUndo": False}
    assert view == {"version": 1, "edit": edit, "marks": [[0, 4, 9, 0]]}
    session.client.wait_for(lambda: session.client.received("llm/notebook/changed"))
    session.edit("Once upon")
    token = call("token")
    assert (token["label"], token.keys()) == ("␣upon", {"range", "label", "probability", "alternatives"})
    for method, params in {"choose": {"id": token["alternatives"][0]["id"]}, "retry": {}, "cycle": {"step": 1}}.items():
        assert "message" in call(method, **params)
    assert all(call(method)["message"] for method in ("score", "pin", "fetch"))
    session.edit("Once up")
    word = session.client.request("llm/nextWords", session.place(7))["words"][0]
    assert (word["text"], word.keys()) == ("upon", {"text", "range", "probability"})


def test_choosing_a_model_and_a_remote_one(folder, connect, mock):
    session = connect()
    models = session.client.request("llm/models", {})["models"]
    assert [model["name"] for model in models if model["current"] and model["detail"]] == ["qwen2.5-coder-0.5b"]
    assert "granite" in session.client.request("llm/useModel", {"name": "granite-4.0-350m"})["message"]
    assert session.ghost("a =‸", invoked=True) == " 7"
    session.configure(**{"remote.url": mock.url, "remote.family": "qwen"})
    assert session.infill()["text"] == " ok"


def test_the_plugins_keep_their_names():
    contributes = json.loads((ROOT / "editors/vscode/package.json").read_bytes())["contributes"]
    commands = "suggest toggle toggleLanguage toggleFile why model install restart log acceptWord"
    notebook = "continue continueWith retry retryWith stop next previous alternatives score pin colours fetch"
    names = {*commands.split(), *(f"notebook.{name}" for name in notebook.split())}
    assert {f"llm-ls.{name}" for name in names} <= {command["command"] for command in contributes["commands"]}
    settings = """command enabled automatic nextWords colours model contextTokens gpuLayers threads anchor minConfidence
        stop exclude workAhead completionMenu keepAlive idleUnload notebook.model notebook.contextTokens
        notebook.options remote.url remote.model remote.family"""
    assert {f"llm-ls.{name}" for name in settings.split()} <= contributes["configuration"]["properties"].keys()

    source = "\n".join(file.read_text("utf-8") for file in (ROOT / "editors/vim").rglob("*.vim"))
    plugs = "continue accept accept-word accept-line dismiss suggest next previous"
    options = "command settings enabled filetypes no_maps next_words colours"
    words = "enable disable toggle status why restart log install model retry alternatives score pin colours fetch"
    expected = [f"inoremap <Plug>(llm-ls-{name}) " for name in plugs.split()]
    expected += [f"get(g:, 'llm_ls_{name}'" for name in options.split()] + [f"'{word}'" for word in words.split()]
    expected += [f"function! llm_ls#{name}(" for name in ("accept", "is_visible", "status")]
    expected += [f"LlmLs{name}" for name in ("Ghost", "Likely", "Plausible", "Unlikely", "Rare")]
    assert [name for name in expected if name not in source] == []
