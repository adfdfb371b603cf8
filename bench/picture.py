"""Makes the docs' pictures in Vim: a suggestion, a next edit and a story, with Granite.

python -m bench.picture    (needs vim, tmux and chromium)
"""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.text import Text

from bench.demo import SAMPLE
from bench.terminal_editor import TerminalEditor, with_plugin
from bench.waiting import wait_until
from llm_ls.models.obtain import obtain
from llm_ls.models.sources import GRANITE

DOCS = SAMPLE.parent.parent / "docs"
WIDTH = 86
LOOKS = """
syntax on
filetype plugin indent on
set t_Co=256 number laststatus=2 statusline=%t%=%{llm_ls#status()}
colorscheme habamax
"""
PAGE = '<pre style="margin:0;padding:12px;width:max-content;background:#1c1c1c;font:15px/19px monospace">{code}</pre>'


STORY = "The lighthouse keeper had not seen a ship in eleven years. Then, one grey morning,"


def suggestion(vim: TerminalEditor) -> None:
    shutil.copy(SAMPLE, vim.folder / "inventory.py")
    vim.run("edit inventory.py", "call search('def remove')", "+2,+3delete", "-1", "normal! 4\x05zz")
    vim.type("ora\x07\x07")
    wait_until(lambda: vim.eval("llm_ls#is_visible()"))
    wait_until(lambda: sum("raise" in row for row in vim.screen()) > 1)


def next_edit(vim: TerminalEditor) -> None:
    shutil.copy(SAMPLE, vim.folder / "inventory.py")
    vim.run("edit inventory.py", "call search('def remove')", "normal! zt", "call search('name')")
    vim.type("cwkey\x1b")
    wait_until(lambda: any("Tab: " in row for row in vim.screen()))


def probabilities(vim: TerminalEditor) -> None:
    vim.run("edit story.txt", "set linebreak nonumber laststatus=0")
    vim.type(f"i{STORY}\x1b:LlmNotebook continue seed = 5, maxTokens = 16, dry = true\r")
    wait_until(lambda: len(vim.lines()[0]) > len(STORY))
    wait_until(lambda: not vim.eval("maparg('<C-C>', 'n')"))
    vim.type("gg24W:LlmNotebook alternatives\r")
    wait_until(lambda: any("└" in row for row in vim.screen()))


def capture(height: int, scene: Callable[[TerminalEditor], None]) -> str:
    path = obtain(GRANITE, False, lambda *_: None).path
    vimrc = with_plugin([sys.executable, "-m", "llm_ls", "--model", str(path), "--keep-alive", "0"]) + LOOKS
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(TerminalEditor("vim", Path(folder), vimrc, WIDTH, height)) as vim,
    ):
        scene(vim)
        return "\n".join(vim.screen(colours=True))


def main() -> None:
    screens = {
        "ghost-text": capture(13, suggestion),
        "next-edit": capture(9, next_edit),
        "probabilities": capture(15, probabilities),
    }
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        for name, screen in screens.items():
            console = Console(record=True, width=WIDTH, file=io.StringIO())
            console.print(Text.from_ansi(screen), no_wrap=True)
            page.set_content(console.export_html(inline_styles=True, code_format=PAGE))
            page.locator("pre").screenshot(path=DOCS / f"{name}.png")


if __name__ == "__main__":
    main()
