"""Writes the settings' descriptions and the prose languages, from llm_ls/core, into the manual and the plugins."""

import json
import re
from pathlib import Path

import msgspec

from llm_ls.cli.main import FLAGS, flag_for
from llm_ls.core.settings import ABOUT, Settings
from llm_ls.syntax.languages import BY_ID

ROOT = Path(__file__).resolve().parent.parent
MANUAL, MANIFEST = ROOT / "docs/settings.md", ROOT / "editors/vscode/package.json"
VIM_SWITCHES = ROOT / "editors/vim/autoload/llm_ls/switches.vim"
WRITING = [name for name, language in BY_ID.items() if language.kind == "writing"]
DEFAULTS = msgspec.to_builtins(Settings())


def default_of(name: str) -> str:
    value = DEFAULTS[name]
    return str(ABOUT[name].extra["unset"]) or ("none" if value in (None, ()) else f"`{json.dumps(value)}`")


def manual() -> str:
    rows = ["| Setting | Flag | Default | Meaning |", "|---|---|---|---|"]
    for name, about in ABOUT.items():
        flag = f"`{flag_for(name)}`" if name in FLAGS else ""
        rows.append(f"| `{name}` | {flag} | {default_of(name)} | {about.description} |")
    return re.sub(r"\| Setting \|.*\n(\|.*\n)+", lambda _: "\n".join([*rows, ""]), MANUAL.read_text("utf-8"))


def manifest() -> str:
    whole = json.loads(MANIFEST.read_bytes())
    for name, about in ABOUT.items():
        setting = whole["contributes"]["configuration"]["properties"][f"llm-ls.{name}"]
        setting["markdownDescription"] = f"{about.description} Default: {default_of(name)}."
    defaults = whole["contributes"]["configurationDefaults"]
    assert all(name.strip("[]") in WRITING for name in defaults), "a language that starts off must be of kind writing"
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def vim_switches() -> str:
    return re.sub(r"(?<=let s:WRITING = ).*", repr(WRITING), VIM_SWITCHES.read_text("utf-8"))


if __name__ == "__main__":
    MANUAL.write_text(manual(), "utf-8", newline="\n")
    VIM_SWITCHES.write_text(vim_switches(), "utf-8", newline="\n")
    MANIFEST.write_text(manifest(), "utf-8", newline="\n")
