"""The command line: parses it, and runs one command."""

import argparse
import asyncio
import importlib
import io
import re
import sys
from collections.abc import Callable
from typing import NoReturn

from llm_ls import __version__
from llm_ls.core.config import check_layer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import ACCEPTED

FLAG_TYPES: dict[str, Callable[[str], object]] = {
    "model": str,
    "contextTokens": int,
    "gpuLayers": int,
    "threads": int,
    "anchor": str,
    "minConfidence": float,
    "keepAlive": int,
}
FLAGS = (*FLAG_TYPES, "completionMenu")
# A command's module is imported only when it runs, which keeps start-up light.
COMMAND_MODULES = {"continue": "continuation", "doctor": "doctor", "bench": "bench"}
COMMAND_MODULES |= dict.fromkeys(("complete", "tokenize"), "inspection")
COMMAND_MODULES |= dict.fromkeys(("models", "pull", "remove", "stop", "rebuild"), "models")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"llm-ls: {message.rstrip('.')}.\nSee `{self.prog} --help`.\n")


def place(text: str) -> tuple[str, int, int]:
    if not (match := re.fullmatch(r"(.+):([1-9]\d*):([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"{text} is not FILE:LINE:COL, counted from 1")
    return match[1], int(match[2]), int(match[3])


def add_continue_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", help="the default is standard input")
    parser.add_argument("--interactive", action="store_true", help="take turns with the model, a line at a time")
    add = parser.add_argument_group("options of the generation").add_argument
    for name in ("maxTokens", "seed", "topK"):
        add(flag_for(name), dest=name, type=int, metavar="N")
    for name in ("temperature", "topP", "minP", "repeatPenalty"):
        add(flag_for(name), dest=name, type=float, metavar="X")
    add("--dry", action="store_const", const=True, help="penalise loops")
    add("--on-eos", dest="onEos", choices=("stop", "ignore", "newline"))
    add("--stop", action="append", metavar="TEXT", help="end before this; may be repeated")
    add("--reverse-prompt", dest="reversePrompts", action="append", metavar="TEXT", help="end after this; likewise")
    add("--ban", dest="bannedWords", action="append", metavar="WORD", help="never write this; likewise")


def flag_for(name: str) -> str:
    return "--" + re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)


def build_parser() -> Parser:
    # With no defaults, a flag counts whether it stands before or after the command.
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    for name, kind in FLAG_TYPES.items():
        shared.add_argument(flag_for(name), dest=name, type=kind, metavar=name[0].upper(), help=ACCEPTED[name])
    shared.add_argument("--completion-menu", dest="completionMenu", action="store_true", help="for Helix, Emacs, Kate")
    shared.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)

    parser = Parser(prog="llm-ls", description="Ghost text from a model on your own machine.", parents=[shared])
    parser.add_argument("--version", action="version", version=f"llm-ls {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[shared])

    add("serve", "run the language server on standard input and output (the default)")
    add("complete", "print the text that a suggestion would add").add_argument(
        "place", type=place, metavar="FILE:LINE:COL", help="counted from 1, in characters"
    )
    add_continue_arguments(add("continue", "go on with a text, and print what is added"))
    tokenize = add("tokenize", "show a text's tokens")
    tokenize.add_argument("text")
    tokenize.add_argument("--ids", action="store_true", help="print one JSON array")
    tokenize.add_argument(
        "--special", action="store_true", help="read markers in the text as markers (never with --suffix)"
    )
    tokenize.add_argument("--suffix", metavar="S", help="show the llm/infill prompt, with the text as its prefix")
    add("pull", "download the model, and print its path")
    add("models", "list the models, with their sizes and what fits")
    add("remove", "delete a downloaded model").add_argument("name", metavar="MODEL")
    add("doctor", "check the set-up, and say how to mend it")
    add("rebuild", "replace llama.cpp with the build that suits this machine's GPU")
    add("stop", "unload every model now, and free its memory")
    bench = add("bench", "retype parts of your files, and print the waits and the keystrokes saved")
    bench.add_argument("files", nargs="*", metavar="FILE", help="the default is llm-ls's own source")
    bench.add_argument("--holes", type=int, default=4, metavar="N", help="how many places to retype (4)")
    bench.add_argument("--compare", action="store_true", help="run both anchors; cursor is much slower")
    bench.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is not UTF-8
    parser = build_parser()
    arguments = parser.parse_args()
    flags = check_layer({name: getattr(arguments, name, None) for name in FLAGS}, "the flags")
    if flags.problems:
        parser.error(flags.problems[0])
    try:
        if arguments.command in (None, "serve"):
            from llm_ls.lsp.server import serve_stdio

            asyncio.run(serve_stdio(flags))
        module = importlib.import_module(f"llm_ls.cli.{COMMAND_MODULES[arguments.command]}")
        return int(getattr(module, f"run_{arguments.command}")(arguments, flags))
    except LlmLsError as error:
        print(f"llm-ls: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
