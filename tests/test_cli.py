import functools
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.editor import COMMAND, FORKED_COMMAND
from tests.ggufs import MIDDLE, QWEN, write_scripted
from tests.systems import IS_WINDOWS, needs_git, needs_signals


def run(*arguments, cwd=None, typed=b""):
    result = subprocess.run([*FORKED_COMMAND, *arguments], capture_output=True, cwd=cwd, input=typed)
    is_exact = "complete" in arguments or "continue" in arguments  # a model's text is the same bytes on every system
    return (
        result.returncode,
        result.stdout.decode() if is_exact else as_printed(result.stdout),
        as_printed(result.stderr),
    )


def as_printed(data):
    return data.decode("mbcs" if IS_WINDOWS else "utf-8").replace(os.linesep, "\n")


def test_a_model_flag_that_the_server_overrides_is_pointed_out(mock, config_file):
    config_file.write_text(f'[remote]\nurl = "{mock.url}"\n')
    assert "--model is not used" in run("continue", "--model", "a.gguf", typed=b"a")[2]
    assert "--model" not in run("continue", typed=b"a")[2]


@pytest.fixture
def folder(tmp_path):
    write_scripted(tmp_path / "m.gguf", ["(", "猫", ")", "\nend()"])
    return tmp_path


@pytest.mark.parametrize(
    ("content", "place", "printed"),
    [
        ("é = f(\n", "1:7", "猫)\nend()\n"),
        ("\ufeffé = f(\r\n", "1:7", "猫)\r\nend()\n"),
        ("\né = f()\n", "2:7", "猫\n"),
    ],
)
def test_complete(folder, content, place, printed):
    name = "a b.py" if IS_WINDOWS else "a b:c.py"  # there the drive gives the path a colon
    (folder / name).write_bytes(content.encode())
    assert run("--model", "m.gguf", "complete", f"{folder / name}:{place}", cwd=folder) == (0, printed, "")


def test_complete_says_why_it_has_nothing(folder):
    (folder / "a.py").write_text("x")
    status, out, errors = run("complete", "a.py:1:2", "--model", "m.gguf", cwd=folder)
    assert (status, out) == (0, "") and "nothing to add" in errors


@pytest.mark.parametrize(
    ("arguments", "expected_status", "cause"),
    [
        (["complete", "absent.py:1:1"], 1, "Cannot read absent.py"),
        (["complete", "latin.py:1:1"], 1, "not UTF-8"),
        (["complete", "a.py:1:1", "--model", "absent.gguf"], 1, "absent.gguf does not exist"),
        (["complete", "a.py:1:1", "--model", "cut.gguf"], 1, "cut short"),
        (["complete", "a.py:1:1", "--model", "."], 1, "Permission denied" if IS_WINDOWS else "Is a directory"),
        (["tokenize", "x", "--model", "a.py"], 1, "not a GGUF"),
        (["pull", "--model", "qwen"], 1, "qwen2.5-coder-0.5b"),
        (["complete", "a.py:0:1"], 2, "FILE:LINE:COL"),
        (["--threads", "0"], 2, "threads"),
        (["nonsense"], 2, "nonsense"),
    ],
)
def test_failures_take_one_or_two_lines(folder, arguments, expected_status, cause):
    (folder / "a.py").write_text("x")
    (folder / "latin.py").write_bytes(b"caf\xe9")
    (folder / "cut.gguf").write_bytes((folder / "m.gguf").read_bytes()[:-999])
    status, out, errors = run(*arguments, cwd=folder)
    assert (status, out) == (expected_status, "")
    assert cause in errors and len(errors.splitlines()) <= 2


def test_a_bad_config_file_stops_a_command(config_file):
    config_file.write_text("modle = 'mine'")
    assert run("pull") == (1, "", f"llm-ls: Unknown setting modle in {config_file}. Did you mean model?\n")


def test_tokenize_on_a_vocabulary_only_file(vocabularies):
    def tokenize(*arguments):
        return run("tokenize", "--model", vocabularies / "ggml-vocab-llama-spm.gguf", *arguments)[1]

    assert tokenize("--ids", " Sam") == "[3685]\n"
    assert tokenize("--ids", "--special", "</s> Sam") == "[2, 3685]\n"
    assert 2 not in json.loads(tokenize("--ids", "</s>"))
    assert tokenize("name\n").split("\n") == ["    978  'name'", "     13  '\\n'", ""]


def test_tokenize_shows_the_prompt_of_an_infill(tmp_path, connect):
    vocabulary = write_scripted(path := tmp_path / "m.gguf", markers=(*QWEN, "<|repo_name|>", "<|file_sep|>"))
    ids = json.loads(run("tokenize", "--model", path, "--ids", "--suffix", "b", "a")[1])
    assert ids == [vocabulary[piece] for piece in (QWEN[0], "a", QWEN[1], "b", MIDDLE)]
    assert connect({"model": str(path)}).infill("a", "b")["usage"]["promptTokens"] == len(ids)


def test_the_demo_prints_real_suggestions_and_waits(granite, pytestconfig):
    out = subprocess.check_output(
        [sys.executable, "-m", "bench.demo", "--model", granite], cwd=pytestconfig.rootpath, text=True
    )
    assert any(" ms " in line and line.endswith("self.items[name]") for line in out.splitlines())


def test_continue_reads_a_file_or_the_input(folder):
    (folder / "a.txt").write_bytes("\ufeffone\r\nf(".encode())
    assert run("continue", "a.txt", "--model", "m.gguf", cwd=folder) == (0, "猫)\nend()", "")
    assert run("continue", "--model", "m.gguf", "--stop", ")", cwd=folder, typed=b"f(") == (0, "猫", "")
    status, _, errors = run("continue", "--model", "m.gguf", cwd=folder, typed=b"caf\xe9")
    assert status == 1 and "not UTF-8" in errors
    status, _, errors = run("continue", "--model", "m.gguf", "--top-p", "7", cwd=folder)
    assert status == 1 and "topP" in errors


def test_continue_takes_turns(folder):
    write_scripted(folder / "chat.gguf", ["\n", "Bot: yes"])
    (folder / "a.txt").write_text("User:\n")
    arguments = ("continue", "a.txt", "--model", "chat.gguf", "--interactive", "--reverse-prompt", "User:")
    assert run(*arguments, cwd=folder, typed=b" hi\n and?\r\n") == (0, "Bot: yes\nUser:" * 2, "")


@needs_signals
@pytest.mark.parametrize("interactive", [False, True])
def test_an_endless_continuation_ends_with_its_reader_or_ctrl_c(folder, interactive):
    write_scripted(folder / "loop.gguf", ["\n", "a", "\n"])
    flags = ["--max-tokens", "999999", "--context-tokens", "200000", *["--interactive"] * interactive]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hear_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's & would have it ignored
    command = [*COMMAND, "continue", "--model", "loop.gguf", *flags]
    with subprocess.Popen(command, cwd=folder, preexec_fn=hear_ctrl_c, **pipes) as process:
        process.stdin.write(b"go\n")
        process.stdin.close()
        assert process.stdout.read(4) == b"a\na\n"
        if interactive:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_bench_retypes_a_file_with_both_anchors(folder):
    (folder / "a.py").write_bytes("f(猫)\r\n".encode() * 4)
    status, out, _ = run("bench", "a.py", "--model", "m.gguf", "--holes", "1", "--compare", "--json", cwd=folder)
    assert status == 0
    report = json.loads(out)
    assert {anchor: figures["saved"] for anchor, figures in report.items()} == {"line": 0.25, "cursor": 0}
    assert report["line"].keys() >= {"key_p50_ms", "key_p95_ms", "line_p50_ms", "jump_p50_ms", "saved", "right"}
    (folder / "a.py").write_text("# nothing\n")
    assert "no lines of code" in run("bench", "a.py", "--model", "m.gguf", cwd=folder)[2]


@needs_git
def test_bench_types_a_repositorys_own_commits(folder):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments], cwd=folder, check=True
        )

    git("init", "-q")
    assert "no small commits" in run("bench", ".", "--model", "m.gguf", cwd=folder)[2]
    for last_line in ("", "f(猫)\n"):
        (folder / "a.py").write_text("".join(f"x{number} = 1\n" for number in range(70)) + last_line)
        git("add", "a.py")
        git("commit", "-qm", "Change")
    status, out, _ = run("bench", ".", "--model", "m.gguf", "--json", "--anchor", "line", cwd=folder)
    report = json.loads(out)["line"]
    assert (status, report["places"], report["characters"]) == (0, 1, 4)
    assert report.keys() >= {"saved", "answered", "first_ms", "cpu_s_a_commit"}
    assert "Keys whose reply came in time" in run("bench", "--model", "m.gguf", cwd=folder)[1]
