"""One host for every editor: sharing it, its life, and its faults."""

import os
import socket
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from bench.waiting import wait_until
from llm_ls.backends.hosts import find_hosts
from llm_ls.core import wire
from llm_ls.host.openmp import SHORT_SPIN
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient, LspError
from tests.editor import COMMAND
from tests.ggufs import MIDDLE, write_scripted
from tests.systems import kill, needs_shared_host, not_on_windows
from tests.test_server import has_ended

ENDLESS = {"prompt": "~", "temperature": 0, "maxTokens": 199_000, "partialResultToken": "t"}


@pytest.fixture
def model(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", [MIDDLE, "ok"], ["~", "la", "la"])
    return path


@pytest.fixture
def editor(connect, model):
    def start(*flags, **settings):
        return connect({"model": str(model), "contextTokens": 200_000, **settings}, flags=flags)

    return start


def host_of(session):
    assert session.infill()["text"] == "ok"
    return psutil.Process(session.status()["hostPid"])


def streaming(session, **options):
    reply = session.client.start("llm/continue", {**ENDLESS, **options})[1]
    session.client.wait_for(lambda: session.pieces("t"))
    return reply


def socket_of(host):
    return Path(host.cmdline()[4])


@needs_shared_host
def test_editors_that_start_together_share_one_private_socket(editor, no_forks):
    sessions = [editor() for _ in range(3)]
    replies = [session.client.start("llm/infill", {"prefix": "", "suffix": ""})[1] for session in sessions]
    assert [reply.result()["text"] for reply in replies] == ["ok"] * 3
    (host,) = find_hosts()
    assert {session.status()["hostPid"] for session in sessions} == {host.pid}
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket_of(host), socket_of(host).parent)] == [0o600, 0o700]
    assert host.net_connections("inet") == []
    assert host_of(editor(threads=1, contextTokens=128)) != host


def test_viewing_a_file_loads_nothing_and_an_edit_does(editor):
    session = editor()
    assert [session.status()["state"] for _ in range(5)] == ["idle"] * 5
    assert list(find_hosts()) == []
    session.edit("x")
    session.client.wait_for(lambda: "ready" in [status["state"] for status in session.client.received("llm/status")])


def test_asking_for_the_status_loads_nothing(model, runtime):
    with closing(Editor(LspClient(COMMAND), {"model": str(model)})) as session:
        assert [session.client.request("llm/status")["state"] for _ in range(5)] == ["idle"] * 5


@needs_shared_host
def test_the_host_outlives_its_last_editor_for_a_while(editor, no_forks):
    host = host_of(first := editor("--keep-alive", "600"))
    first.close()
    second = editor("--keep-alive", "1")
    assert host_of(second) == host
    path = socket_of(host)
    second.close()
    wait_until(lambda: has_ended(host))
    assert not path.exists()


@needs_shared_host
def test_a_host_whose_socket_was_cleaned_away_spares_its_successors(editor):
    host = host_of(first := editor())
    (path := socket_of(host)).unlink()
    assert host_of(editor()) != host
    first.close()
    wait_until(lambda: has_ended(host))
    assert path.exists()


@not_on_windows("Windows cannot replace a file that is mapped")
def test_a_rewritten_model_file_gets_a_new_host(editor, model):
    host_of(editor())
    write_scripted(other := model.with_suffix(".new"), [MIDDLE, "new"])
    other.replace(model)
    assert editor().infill()["text"] == "new"


def test_an_idle_model_is_unloaded_and_comes_back(editor):
    host = host_of(session := editor())
    session.configure(idleUnload=1)
    wait_until(lambda: has_ended(host) and session.status()["state"] == "idle")
    assert (session.ghost("‸"), session.shown_messages()) == ("ok", [])


def test_stop_frees_the_model_at_once(editor, no_forks):
    host, reply = host_of(session := editor()), streaming(session)
    assert subprocess.check_output([*COMMAND, "stop"], text=True) == "Unloaded 1 model.\n"
    assert has_ended(host)
    assert "unloaded" in str(reply.exception())
    assert session.status()["state"] == "idle"
    assert host_of(session) != host


@pytest.mark.parametrize("fault", ["missing", "too deep", "open to others", "a link", "someone else's"])
@needs_shared_host
def test_an_unfit_runtime_folder_gives_another_or_a_private_host(editor, runtime, monkeypatch, fault):
    def spoil(base, name):
        if fault == "too deep":
            (base := base / ("d" * 100)).mkdir(parents=True)
        elif fault != "missing":
            (base / "real").mkdir(0o700, parents=True)
            (base / name).symlink_to("real") if fault == "a link" else (base / name).mkdir(0o700)
            if fault == "open to others":
                (base / name).chmod(0o777)
            elif fault == "someone else's":
                os.chown(base / name, 12345, -1)
        return str(base)

    if fault == "someone else's" and os.getuid():
        pytest.skip("only root can give a folder away")
    monkeypatch.setenv("XDG_RUNTIME_DIR", spoil(runtime / "a", "llm-ls"))
    assert socket_of(host_of(editor())).parent == runtime / f"llm-ls-{os.getuid()}"
    if fault != "missing":
        monkeypatch.setenv("TMPDIR", spoil(runtime / "b", f"llm-ls-{os.getuid()}"))
        host = host_of(session := editor("--keep-alive", "600"))
        assert (host.ppid(), host.cmdline()[4:]) == (session.pid, [])
        session.client.process.kill()
        wait_until(lambda: has_ended(host))


@needs_shared_host
def test_a_killed_host_ends_each_request_once_and_its_stale_socket_is_replaced(editor):
    sessions = [editor(), editor()]
    host, replies = host_of(sessions[0]), [streaming(session) for session in sessions]
    host.kill()
    assert all("ended unexpectedly" in str(reply.exception()) for reply in replies)
    assert host_of(sessions[0]) == host_of(sessions[1]) != host


def test_a_hung_host_is_ended_and_replaced(editor, no_forks):
    host, reply = host_of(session := editor()), streaming(session)
    host.suspend()
    assert "stopped answering" in str(reply.exception())
    assert host_of(session) != host
    assert has_ended(host)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process's memory")
def test_a_host_out_of_memory_ends_the_request(editor, no_forks):
    host = host_of(session := editor())
    host.rlimit(psutil.RLIMIT_AS, (host.memory_info().vms // 2,) * 2)
    with pytest.raises(LspError, match=r"(?i)memory"):
        session.go_on("x" * 60_000_000, maxTokens=1)
    assert session.infill()["text"] == "ok"


def test_a_model_that_keeps_crashing_is_retried_with_back_off(editor):
    session = editor()
    for _ in range(2):
        session.client.messages.clear()
        reply = streaming(session)
        kill(session.status()["hostPid"])
        assert reply.exception()
    assert session.ghost("‸") == ""
    assert "keeps failing" in session.last()["reason"]
    assert list(find_hosts()) == []
    wait_until(lambda: session.ghost("‸") == "ok")


@needs_shared_host
def test_editors_take_turns_and_a_killed_one_frees_the_model(editor):
    first, second = editor(), editor()
    host, reply = host_of(first), streaming(first)
    assert second.go_on("~", maxTokens=100)["text"] == "la" * 100
    assert not reply.done()
    first.client.process.kill()
    second.wait_until_idle()
    assert host_of(second) == host


@needs_shared_host
def test_clients_that_stop_reading_or_send_nonsense_hold_up_nobody(editor):
    stuck, session = editor(), editor()
    host = host_of(session)
    streaming(stuck, topProbs=100)
    psutil.Process(stuck.pid).suspend()
    try:
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(str(socket_of(host)))
            stranger.sendall(wire.frame({"type": "FromAnotherVersion"}))
            assert stranger.recv(1) == b""
        assert session.go_on("~", maxTokens=2000)["usage"]["generatedTokens"] == 2000
    finally:
        stuck.client.process.kill()
    assert host_of(session) == host


def test_a_change_of_model_ends_the_request_and_the_old_host(editor, model):
    host, reply = host_of(session := editor("--keep-alive", "600")), streaming(session)
    session.configure(contextTokens=128)
    assert "settings changed" in str(reply.exception())
    assert host_of(session) != host
    wait_until(lambda: has_ended(host))


@pytest.mark.parametrize(
    ("own", "spins"),
    [
        ({}, SHORT_SPIN["GOMP_SPINCOUNT"]),
        ({"KMP_BLOCKTIME": "5"}, SHORT_SPIN["GOMP_SPINCOUNT"]),
        ({"OMP_WAIT_POLICY": "passive"}, "0"),
        ({"GOMP_SPINCOUNT": "77"}, "77"),
    ],
    ids=["default", "another runtime's variable", "the user's policy", "the user's count"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="reads the log of GCC's OpenMP")
def test_threads_spin_only_briefly_unless_the_user_has_chosen(editor, runtime, monkeypatch, own, spins, no_forks):
    for name in SHORT_SPIN:
        monkeypatch.delenv(name, raising=False)
    for name, value in (own | {"OMP_DISPLAY_ENV": "verbose"}).items():  # OpenMP then logs what it has read
        monkeypatch.setenv(name, value)
    host = host_of(editor())
    if not any("libgomp" in each.path for each in host.memory_maps()):
        pytest.skip("This build of llama.cpp does not use GCC's OpenMP")
    (log,) = runtime.glob("llm-ls/*.log")
    assert f"GOMP_SPINCOUNT = '{spins}'" in log.read_text()
