"""What editors without our plugin send, and expect."""

from contextlib import closing

from llm_ls.replay.lsp_client import LspClient
from tests.editor import COMMAND
from tests.ggufs import MIDDLE, write_scripted


class Pulled(LspClient):
    """A client that keeps its settings until it is asked for them, as lsp-mode does."""

    section = None

    def answer(self, method):
        return [self.section] if method == "workspace/configuration" else None


def test_settings_are_pulled_and_lsp_mode_gets_no_notification_of_ours(tmp_path, runtime):
    for name in ("one", "two"):
        write_scripted(tmp_path / name, [MIDDLE, name])
    with closing(Pulled(COMMAND)) as client:
        start = {"capabilities": {"workspace": {"configuration": True}}, "clientInfo": {"name": "emacs"}}
        client.request("initialize", {"processId": None, "rootUri": None, **start})
        for count, (name, method) in enumerate(
            [("one", "initialized"), ("two", "workspace/didChangeConfiguration")], 1
        ):
            client.section = {"model": str(tmp_path / name), "colours": True}
            client.notify(method, {} if count == 1 else {"settings": None})
            client.wait_for(lambda count=count: len(client.received("workspace/configuration")) == count)
            client.request("llm/status")  # our answer has gone out by the time that this one is read
            assert client.request("llm/infill", {"prefix": "", "suffix": ""})["text"] == name
        assert {message.get("method") for message in client.messages} == {None, "workspace/configuration"}


def test_other_servers_sections_and_unknown_trace_values_bring_no_warning(scripted):
    session = scripted()
    session.client.notify("workspace/didChangeConfiguration", {"settings": {"pylsp": {"plugins": {}}}})
    session.client.notify("$/setTrace", {"value": "compact"})
    assert session.shown_messages() == []
