"""The server's life: starting, bad input, faults and ending."""

import json
import os
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from bench.waiting import wait_until
from llm_ls.replay.lsp_client import LspClient, LspError
from tests.editor import COMMAND, INLINE
from tests.ggufs import MIDDLE, write_scripted
from tests.systems import kill

OK = [MIDDLE, "ok"]
ENDLESS = [MIDDLE, "la", "la"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_initialize_is_answered_before_the_model_loads_with_progress(scripted, no_forks):
    session = scripted(OK, capabilities={"window": {"workDoneProgress": True}})
    assert "inlineCompletionProvider" in session.server["capabilities"]
    assert session.server["capabilities"]["textDocumentSync"]["change"] == 2
    status = session.wait_for_state("ready")
    assert "result" in session.client.messages[0]
    assert session.client.received("llm/status")[0]["state"] == "loading"
    assert psutil.Process(session.pid) in psutil.Process(status["hostPid"]).parents()
    kinds = [params["value"]["kind"] for params in session.client.received("$/progress")]
    assert (kinds[0], kinds[-1]) == ("begin", "end")


def test_a_request_before_initialize_is_refused():
    with closing(LspClient(COMMAND)) as client, pytest.raises(LspError, match="initialize first") as error:
        client.request("llm/infill", {"prefix": "", "suffix": ""})
    assert error.value.code == -32002


def test_the_server_process_never_loads_heavy_libraries():
    code = "import sys, llm_ls.cli.main, llm_ls.lsp.server; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "pygls" in loaded
    assert loaded.isdisjoint({"llama_cpp", "numpy", "huggingface_hub"})


def test_what_a_library_prints_does_not_reach_the_editor():
    code = "import os, llm_ls.core.wire as w; _, out = w.claim_stdio(); os.write(1, b'noise')\n"
    code += "out.write(b'lsp'); out.flush()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, input=b"")
    assert (result.stdout, result.stderr) == (b"lsp", b"noise")


def test_the_project_folder_cannot_shadow_our_imports(tmp_path, connect, no_forks):
    write_scripted(tmp_path / "m.gguf", OK)
    (tmp_path / "numpy.py").write_text("raise SystemExit(9)")
    assert connect({"model": "m.gguf"}, cwd=tmp_path).infill()["text"] == "ok"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (lambda model: b"<html>", "is not a GGUF file"),
        (lambda model: b"", "is not a GGUF file"),
        (lambda model: model[:100], "cut short"),
        (lambda model: model[:-5000], "cut short"),
    ],
)
def test_a_bad_model_is_named_and_the_server_stays_up(tmp_path, connect, content, cause):
    write_scripted(good := tmp_path / "good.gguf", OK)
    bad = tmp_path / "bad.gguf"
    if content:
        bad.write_bytes(content(good.read_bytes()))
    session = connect({"model": str(bad)})
    message = session.wait_for_state("failed")["message"]
    assert cause in message and str(bad) in message
    assert session.ghost("‸") == ""
    assert session.last()["reason"] == message
    with pytest.raises(LspError, match=cause):
        session.infill()
    assert session.shown_messages() == [message]
    bad.write_bytes(good.read_bytes())
    assert session.ghost("‸", invoked=True) == "ok"


def test_settings_from_weakest_to_strongest(tmp_path, connect, config_file):
    write_scripted(path := tmp_path / "m.gguf", [MIDDLE, "a", "b", "c", "d"])
    config_file.write_text('model = "absent.gguf"\nstop = ["b"]')
    assert connect(flags=["--model", path, "--stdio"]).infill()["text"] == "a"
    session = connect({"model": "absent.gguf", "stop": ["c"]}, flags=["serve", "--model", path])
    assert session.infill()["text"] == "ab"
    host = session.status()["hostPid"]
    session.configure(stop=["d"])
    assert session.infill()["text"] == "abc"
    session.configure(stop=None)
    assert session.infill()["text"] == "a"
    assert session.status()["hostPid"] == host


def test_a_bad_setting_is_named_and_the_others_apply(scripted):
    session = scripted(OK, settings={"threads": "many"})
    assert session.infill()["text"] == "ok"
    (message,) = session.shown_messages()
    assert "threads" in message and "from 1 to 512" in message


def test_changing_the_model_replaces_the_host(scripted, tmp_path):
    session = scripted(OK)
    assert session.ghost("‸") == "ok"
    old_host = psutil.Process(session.status()["hostPid"])
    write_scripted(other := tmp_path / "other.gguf", [MIDDLE, "other"])
    session.configure(model=str(other))
    assert session.ghost("‸") == "other"
    wait_until(lambda: has_ended(old_host))


def start_endless(scripted):
    session = scripted(ENDLESS, ["=", " 1"], settings={"contextTokens": 200_000})
    params = {"prefix": "", "suffix": "", "maxTokens": 199_000, "partialResultToken": "t"}
    _, reply = session.client.start("llm/infill", params)
    session.client.wait_for(lambda: session.pieces("t"))
    return session, reply, psutil.Process(session.status()["hostPid"])


def test_a_killed_host_ends_its_request_and_the_next_one_works(scripted):
    session, reply, host = start_endless(scripted)
    kill(host.pid)
    with pytest.raises(LspError, match="ended unexpectedly"):
        reply.result()
    assert session.ghost("x = ‸") == "1"


def test_an_inline_request_is_served_during_an_infill_and_does_not_supersede_it(scripted):
    session, reply, _ = start_endless(scripted)
    assert session.ghost("x = ‸") == "1"
    count = len(session.pieces("t"))
    session.client.wait_for(lambda: len(session.pieces("t")) > count)
    assert not reply.done()


def test_closing_the_input_mid_generation_ends_both_processes(scripted, no_forks):
    session, _, host = start_endless(scripted)
    session.client.input.close()
    assert session.client.process.wait() == 0
    wait_until(lambda: has_ended(host))


def test_the_host_ends_when_the_server_is_killed(scripted, no_forks):
    session, _, host = start_endless(scripted)
    session.client.process.kill()
    wait_until(lambda: has_ended(host))


@pytest.mark.parametrize(("shuts_down", "status"), [(True, 0), (False, 1)])
def test_exit(scripted, shuts_down, status, no_forks):
    session, reply, host = start_endless(scripted)
    if shuts_down:
        assert session.client.request("shutdown") is None
        assert reply.exception().code == -32800
        with pytest.raises(LspError, match="shut down"):
            session.status()
    session.client.notify("exit", None)
    assert session.client.process.wait() == status
    wait_until(lambda: has_ended(host))


def test_the_server_ends_with_an_editor_whose_pipe_stays_open(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", OK)
    code = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    python = sys._base_executable  # on Windows, an environment's own would take all that it started with it
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-c", code, *COMMAND, "--model", path], **pipes) as editor:
        params = {"processId": editor.pid, "capabilities": {}}
        for number, method in enumerate(("initialize", "llm/infill")):
            sent = {"prefix": "", "suffix": ""} if number else params
            body = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": sent}).encode()
            editor.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        editor.stdin.flush()
        wait_until(lambda: b'"ready"' in editor.stdout.read1())
        started = psutil.Process(editor.pid).children(recursive=True)
        assert len(started) >= 2  # the server and the host, and on Windows their launchers
        editor.kill()
        wait_until(lambda: all(map(has_ended, started)))


def test_malformed_messages_are_answered_and_never_logged(tmp_path, connect, no_forks):
    write_scripted(path := tmp_path / "m.gguf", OK)
    with (log := tmp_path / "log").open("w") as stderr:
        session = connect({"model": str(path)}, stderr=stderr, env=os.environ | {"PYTHONUNBUFFERED": "1"})
    client, place = session.client, session.place(0)
    for body in (b"{secret", b'["secret"]', b'{"id":{},"method":"secret"}'):
        client.write(b"content-length: %d\r\n\r\n%s" % (len(body), body))
    client.notify("textDocument/didOpen", {"textDocument": {"text": "secret"}})
    client.notify("$/cancelRequest", {"id": 999})
    client.notify("unknown/method", {"text": "secret"})
    for params, field in [
        (place, "context"),
        ({**place, "context": {"triggerKind": 0}}, "triggerKind"),
        ({**place, "context": {"triggerKind": 1}, "position": {"line": -1, "character": 0}}, "position"),
        ({"position": place["position"], "context": {"triggerKind": 1}}, "textDocument"),
        (None, "params"),
    ]:
        with pytest.raises(LspError, match=field) as error:
            client.request(INLINE, params)
        assert error.value.code == -32602
    with pytest.raises(LspError) as error:
        client.request("llm/unknown", {"text": "secret"})
    assert error.value.code == -32601
    assert session.infill("secret")["text"] == "ok"
    unaddressed = [message["error"]["code"] for message in client.messages if message.get("id", 0) is None]
    assert unaddressed == [-32700, -32600, -32600]
    assert log.read_text() == ""
