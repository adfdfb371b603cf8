"""No credential, and nothing that was discarded, reaches a model: through the real server, with default settings."""

import json

import pytest

from bench.waiting import wait_until
from llm_ls.backends.remote.masking import Masker
from llm_ls.core.options import Options
from llm_ls.core.requests import AnchoredPrompt, FimPrompt, Infill, Prefill
from tests.test_credentials import KEY_LINES, PRIVATE_KEY, RANDOM
from tests.test_gate import write
from tests.test_notebook import Notebook
from tests.test_trust import MAIN, PUBLIC, last_prompt, open_file

PASSWORD = 'password = "hunter2"\n'
FAR = "pass\n" * 12


@pytest.fixture
def session(tmp_path, mock, connect):
    (tmp_path / "project").mkdir()
    return connect({"remote.url": mock.url}, root=(tmp_path / "project").as_uri())


def everything_sent(mock):
    return mock.texts() + json.dumps([body for _, body in mock.requests])


def change(session, file, text):
    params = {"textDocument": {"uri": file.as_uri(), "version": 2}, "contentChanges": [{"text": text}]}
    session.client.notify("textDocument/didChange", params)


def close(session, file):
    session.client.notify("textDocument/didClose", {"textDocument": {"uri": file.as_uri()}})


def test_no_kind_of_request_sends_a_credential(session, mock):
    session.open("a.py", f"{PASSWORD}{PRIVATE_KEY}\nx =")
    assert session.ghost(f"{PASSWORD}{PRIVATE_KEY}\nx =‸") == " ok"
    assert 'password = "MASKED"' in last_prompt(session)
    session.infill('secret = "hunter3', 'hunter4"')
    session.go_on('secret = "hunter5"', pinned='secret = "hunter6"')
    session.client.request("llm/tokenize", {"prompt": 'secret = "hunter7"'})
    Notebook(session, "My api_key: hunter8\nIt was‸").ask("run")
    sent = everything_sent(mock)
    assert "hunter" not in sent and not any(line in sent for line in KEY_LINES)


@pytest.mark.parametrize("line", [PASSWORD, f'use("ghp_{RANDOM}")\n', 'API_KEY = (\n  "hunter2"\n)\n'])
def test_the_cursor_may_be_anywhere_in_a_credential_and_the_prefix_stays(line):
    for cursor in range(len(line)):
        edits = "\n# - old"
        head, _, typed = f"a\n{line[:cursor]}".rpartition("\n")
        prompt = AnchoredPrompt(head, line[cursor:], f"{edits}\n{typed}", edits_length=len(edits))
        masked = Masker(4096).mask(Prefill(prompt, 0)).prompt
        text = masked.prefix + masked.typed.removeprefix(edits) + masked.suffix
        assert text == "a\n" + line.replace("hunter2", "MASKED").replace(f"ghp_{RANDOM}", "MASKED")
        assert masked.prefix == head or "MASKED" in masked.prefix


def test_a_value_stays_masked_while_its_name_is_edited():
    masker = Masker(4096)

    def masked(prefix, suffix):
        prompt = masker.mask(Infill(FimPrompt(prefix, suffix), Options())).prompt
        return prompt.prefix + prompt.suffix

    assert masked("password", ' = "hunter2"\nsecret = "postgres"') == 'password = "MASKED"\nsecret = "MASKED"'
    assert masked("pa", ' = "hunter2"\nx = "postgres"  # postgres') == 'pa = "MASKED"\nx = "MASKED"  # postgres'


def test_asking_by_hand_in_a_file_of_secrets_sends_only_its_names(session, mock):
    session.open(".env", "")
    assert session.ghost(f"planted\nPIN=planted\ndoor: planted\n{RANDOM}=\nPORT=‸\n# planted", invoked=True) == " ok"
    assert "MASKED\nPIN=MASKED\ndoor: MASKED" in mock.texts()
    assert "planted" not in everything_sent(mock) and RANDOM not in everything_sent(mock)


def test_a_mask_is_never_written_into_the_buffer(session, mock):
    mock.pieces = [' "MAS', 'KED"']
    assert "MAS" not in session.ghost(f"{PASSWORD}copy =‸", invoked=True)
    assert session.go_on(f"{PASSWORD}copy =")["text"] == ' "'
    assert session.ghost('state = "MASKED"\ncopy =‸', invoked=True) == ' "MASKED"'


def test_a_deleted_credential_is_masked_for_a_local_model_too(scripted):
    editor = scripted(["=", " 1 + MASKED"], settings={"workAhead": False})
    for above, deleted in [("", f'API_KEY = "{"hunter2" * 30}"\n'), ("API_KEY = (\n", '    "hunter2"\n')]:
        editor.open("a.py", f"{above}{deleted}{FAR}x")
        editor.edit(f"{above}{FAR}x")
        assert "MASKED" not in editor.ghost(f"{above}{FAR}x =‸")
        assert '"MASKED"\n' in last_prompt(editor) and "hunter2" not in last_prompt(editor)


def test_other_files_are_masked_and_what_is_gone_is_forgotten_at_once(session, mock, tmp_path):
    def source(name):
        return f"def area(width):\n    return '{name}'\n"

    project = tmp_path / "project"
    gone = ["discarded", "shredded", "removed", "erased", "unlinked"]
    for name in [*gone, "saved"]:
        open_file(session, write(project / f"{name}.py", ""), "")
        change(session, project / f"{name}.py", source(f"{name}-text"))
    for name in ("shredded", "unlinked", "saved"):
        write(project / f"{name}.py", source(f"{name}-text"))
    close(session, project / "unlinked.py")
    open_file(session, project / "config.json", '{\n  "area": "width",\n  "apiKey": "hunter2"\n}\n')
    open_file(session, tmp_path / "outside.py", source("outside-text"))
    open_file(session, project / "shared.py", PUBLIC)
    session.ghost(MAIN)
    wait_until(lambda: "outside.py: it lies outside" in last_prompt(session))
    assert all(f"{name}-text" in mock.texts() for name in gone) and '"apiKey": "MASKED"' in mock.texts()
    assert "hunter2" not in everything_sent(mock) and "outside-text" not in everything_sent(mock)

    def next_prompt():
        session.ghost(MAIN, invoked=True)
        return last_prompt(session)

    change(session, project / "erased.py", "")
    (project / "removed.py").unlink()
    (project / "unlinked.py").unlink()
    prompt = next_prompt()
    assert [name for name in [*gone, "saved"] if f"{name}-text" in prompt] == ["discarded", "shredded", "saved"]

    close(session, project / "saved.py")
    close(session, project / "discarded.py")
    close(session, project / "shredded.py")
    (project / "shredded.py").unlink()
    session.status()
    mock.requests.clear()
    next_prompt()
    wait_until(lambda: "saved-text" in last_prompt(session))
    assert not any(f"{name}-text" in everything_sent(mock) for name in gone)
