"""Makes docs/ghost-text.png: a suggestion from `tiny` in Vim. Needs vim, tmux and chromium.

python -m bench.picture
"""

import io
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.text import Text

from bench.demo import SAMPLE
from bench.terminal_editor import TerminalEditor, with_plugin
from bench.waiting import wait_until
from llm_ls.models.obtain import obtain

PICTURE = SAMPLE.parent.parent / "docs/ghost-text.png"
WIDTH, HEIGHT = 86, 13
LOOKS = """
syntax on
filetype plugin indent on
set t_Co=256 number laststatus=2 statusline=%t%=%{llm_ls#status()}
colorscheme habamax
"""
PAGE = '<pre style="margin:0;padding:12px;width:max-content;background:#1c1c1c;font:15px/19px monospace">{code}</pre>'


def capture() -> str:
    model = obtain("tiny", False, lambda *_: None).path
    vimrc = with_plugin([sys.executable, "-m", "llm_ls", "--model", str(model)]) + LOOKS
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(TerminalEditor("vim", Path(folder), vimrc, WIDTH, HEIGHT)) as vim,
    ):
        shutil.copy(SAMPLE, Path(folder, "inventory.py"))
        vim.run("edit inventory.py", "call search('def remove')", "+2,+3delete", "-1", "normal! 4\x05zz")
        vim.type("ora\x07\x07")
        wait_until(lambda: vim.eval("llm_ls#is_visible()"))
        wait_until(lambda: sum("raise" in row for row in vim.screen()) > 1)
        return "\n".join(vim.screen(colours=True))


def main() -> None:
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text.from_ansi(capture()), no_wrap=True)
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.set_content(console.export_html(inline_styles=True, code_format=PAGE))
        page.locator("pre").screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
