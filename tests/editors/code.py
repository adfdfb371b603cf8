"""VS Code, as code-server in Chromium."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil
from filelock import FileLock
from playwright.sync_api import TimeoutError as PageTimeoutError
from playwright.sync_api import expect, sync_playwright

from bench.waiting import PATIENCE_SECONDS, wait_until
from tests.editors.conftest import Server, bare_path, eventually, require
from tests.wheels import write_index

EXTENSION = Path(__file__).parent.parent.parent / "editors/vscode"
# A click would leave the editor, which cancels the request that a test asks about.
KEYBINDINGS = [{"key": "f7", "command": "llm-ls.why"}, {"key": "f8", "command": "notifications.clearAll"}]
# The Command Palette is costly to draw, and every test ends with this command.
KEYBINDINGS += [{"key": "f9", "command": "workbench.action.revertAndCloseActiveEditor"}]
KEYBINDINGS += [
    {"key": f"ctrl+f{number}", "command": f"llm-ls.toggle{scope}"}
    for number, scope in enumerate(("File", "Language", ""), 1)
]
QUIET = {
    "workbench.startupEditor": "none",
    "chat.disableAIFeatures": True,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "files.autoSave": "off",
    "scm.autoReveal": False,  # it would scroll the message box out of view
    "telemetry.telemetryLevel": "off",
    "security.workspace.trust.startupPrompt": "never",
    "typescript.disableAutomaticTypeAcquisition": True,  # it would start another process, and npm
    # Chromium draws without a GPU here, so whatever moves is costly.
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "workbench.reduceMotion": "on",
}
UNCOMPRESSED = {"Accept-Encoding": "identity"}
OFFLINE = "gpu quic background-networking component-update sync"
# A decoration's text is in a style, and not in the page's text.
DECORATIONS = """spans => spans.map(span => getComputedStyle(span, "::after").content)
    .filter(content => content.startsWith('"')).map(content => content.slice(1, -1).replaceAll("\\xa0", " "))"""
expect.set_options(timeout=1000 * PATIENCE_SECONDS)


class Code:
    def __init__(self, page, folder, server):
        self.page, self.folder, self.server = page, folder, server
        self.status = page.locator('[id="llm-ls.llm-ls"]')
        self.press = page.keyboard.press

    def type(self, text, delay=0):
        # A new editor asks for no suggestions until its own idle callback, with this deadline, has run before ours.
        self.page.evaluate("new Promise(done => requestIdleCallback(() => done(), {timeout: 5000}))")
        self.page.keyboard.type(text, delay=delay)

    def configure(self, editors_own=None, **settings):
        ours = {f"llm-ls.{name}": value for name, value in {"command": self.server.command, **settings}.items()}
        # code-server watches only this file.
        (self.folder / "user/Machine/settings.json").write_text(json.dumps(ours | (editors_own or {})))

    def pick(self, text, opens_a_box=False):
        """A command may run after this returns, so callers wait for its effect."""
        self.page.locator(".command-center-quick-pick").click()
        (box := self.page.locator(".quick-input-box input")).fill(text)
        self.page.locator(".quick-input-list").get_by_text(text.lstrip(">"), exact=True).first.click()
        if not opens_a_box:
            expect(box).to_be_hidden()

    def open(self, name):
        self.file = self.folder / "project" / name
        self.pick(name)
        wait_until(lambda: any(uri.endswith(name) for uri in self.opened()))

    def opened(self):
        sent = (message["params"] for message in self.server.sent("textDocument/didOpen", "notebookDocument/didOpen"))
        return [params.get("textDocument", params.get("notebookDocument"))["uri"] for params in sent]

    def rows(self, editor=".editor-group-container .monaco-editor.focused"):
        """The visible rows of text and ghost text, from the top."""
        script = """rows => rows.filter(row => row.checkVisibility())
            .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
            .map(row => row.textContent)"""
        return [
            row.replace("\xa0", " ").rstrip() for row in self.page.locator(f"{editor} .view-line").evaluate_all(script)
        ]

    def shows(self, *rows):
        eventually(self.rows, list(rows))

    def holds(self, text):
        def saved():
            self.press("Control+s")
            return self.file.read_text()

        eventually(saved, text)

    def says(self, text):
        expect(self.page.locator(".notification-toast", has_text=text)).to_be_visible()

    def why(self, text):
        """Asks until it hears this, since a request may still be on its way."""

        def answer():
            self.press("F7")
            try:
                said = self.page.locator(".notification-toast", has_text="llm-ls:").first.inner_text(timeout=5000)
            except PageTimeoutError:  # VS Code drops toasts that come fast
                return None
            self.clear_notifications()
            return text if text in said else said

        eventually(answer, text)

    def clear_notifications(self):
        self.press("F8")
        expect(self.page.locator(".notification-toast")).to_have_count(0)

    def close(self):
        count = (tabs := self.page.locator(".tabs-container .tab")).count()
        self.press("Escape")
        self.press("F9")
        expect(tabs).to_have_count(count - 1)

    def close_all(self):
        for _ in range(self.page.locator(".tabs-container .tab").count()):
            self.close()


def drawn(code):
    return code.page.locator(".monaco-editor.focused .view-line span").evaluate_all(DECORATIONS)


def open_list(code, command):
    code.page.locator(".command-center-quick-pick").click()
    (box := code.page.locator(".quick-input-box input")).fill(f">llm-ls: {command}")
    (rows := code.page.locator(".quick-input-list")).get_by_text(f"llm-ls: {command}").first.click()
    return box, rows


@contextmanager
def code_server(folder, *more_flags):
    program = Path(shutil.which("code-server"))
    # Its launcher takes node from PATH, and needs the one that it came with.
    environment = os.environ | {"PATH": f"{program.parent}{os.pathsep}{bare_path(folder)}", "EXTENSIONS_GALLERY": "{}"}
    environment["LLM_LS_WHEELS"] = write_index(folder / "index", "cpu")
    environment |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(folder))
    command = [program, "--user-data-dir", folder / "user", "--extensions-dir", folder / "extensions"]
    # Test files run side by side, each worker in a folder of its own, and the first builds the package for all.
    shared = folder.parent.parent if os.environ.get("PYTEST_XDIST_WORKER") else folder.parent
    with FileLock(shared / "vsix.lock"):
        if not (package := shared / "llm-ls.vsix").exists():
            subprocess.run([sys.executable, "scripts/run.py", "vsix"], cwd=EXTENSION.parent.parent, check=True)
            shutil.copy(EXTENSION / "llm-ls.vsix", package)  # the launcher splits paths at spaces
    subprocess.run([*command, "--install-extension", package], env=environment, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    flags = [
        "--bind-addr",
        address,
        "--auth",
        "none",
        "--disable-telemetry",
        "--disable-update-check",
        "--disable-proxy",
    ]

    def is_up():
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/healthz"):
            return True

    with subprocess.Popen([*command, *flags, *more_flags], env=environment, start_new_session=True) as process:
        try:
            wait_until(is_up)
            yield f"http://{address}", process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def started_code(folder, *server_flags):
    """VS Code with the extension, showing `folder`/project."""
    require("npm", "code-server", "chromium")
    (folder / "server").mkdir()
    server = Server(folder / "server")
    for scope in ("User", "Machine"):
        (folder / "user" / scope).mkdir(parents=True)
    (folder / "user/User/settings.json").write_text(json.dumps(QUIET))
    (folder / "user/User/keybindings.json").write_text(json.dumps(KEYBINDINGS))
    with code_server(folder, *server_flags) as (url, process), sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in OFFLINE.split()]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        # code-server would compress each of its large scripts anew.
        page = browser.new_page(viewport={"width": 1100, "height": 600}, extra_http_headers=UNCOMPRESSED)
        code = Code(page, folder, server)
        code.process = psutil.Process(process.pid)
        code.configure()
        code.page.set_default_timeout(1000 * PATIENCE_SECONDS)
        code.page.goto(f"{url}/?{urlencode({'folder': folder / 'project'})}")
        expect(code.status).to_contain_text("idle")
        yield code
