"""The command line: parses it, and runs one command."""

import argparse
import importlib
import re
import sys
from collections.abc import Callable
from typing import NoReturn

from llm_ls import __version__
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import ACCEPTED, check_layer

FLAG_TYPES: dict[str, Callable[[str], object]] = {
    "model": str,
    "contextTokens": int,
    "gpuLayers": int,
    "threads": int,
    "anchor": str,
    "minConfidence": float,
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"llm-ls: {message.rstrip('.')}.\nSee `{self.prog} --help`.\n")


def place(text: str) -> tuple[str, int, int]:
    if not (match := re.fullmatch(r"(.+):([1-9]\d*):([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"{text} is not FILE:LINE:COL, counted from 1")
    return match[1], int(match[2]), int(match[3])


def build_parser() -> Parser:
    # With no defaults, a flag counts whether it stands before or after the command.
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    for name, kind in FLAG_TYPES.items():
        flag = "--" + re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
        shared.add_argument(flag, dest=name, type=kind, metavar=name[0].upper(), help=ACCEPTED[name])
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
    tokenize = add("tokenize", "show a text's tokens")
    tokenize.add_argument("text")
    tokenize.add_argument("--ids", action="store_true", help="print one JSON array")
    tokenize.add_argument(
        "--special", action="store_true", help="read markers in the text as markers (never with --suffix)"
    )
    tokenize.add_argument("--suffix", metavar="S", help="show the llm/infill prompt, with the text as its prefix")
    add("pull", "download the model, and print its path")
    return parser


def main() -> int:
    parser = build_parser()
    arguments = parser.parse_args()
    flags = check_layer({name: getattr(arguments, name, None) for name in FLAG_TYPES}, "the flags")
    if flags.problems:
        parser.error(flags.problems[0])
    try:
        command = importlib.import_module(f"llm_ls.cli.{arguments.command or 'serve'}")
        return int(command.run(arguments, flags))
    except LlmLsError as error:
        print(f"llm-ls: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
