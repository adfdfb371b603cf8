"""The command line: parses it, and runs one command."""

import argparse
import asyncio
import gc
import importlib
import io
import re
import sys
from typing import NoReturn

from llm_ls import __version__
from llm_ls.core.config import check_layer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import ABOUT

FLAG_TYPES: dict[str, type] = {"model": str, "contextTokens": int, "gpuLayers": int, "threads": int, "anchor": str}
FLAG_TYPES |= {"minConfidence": float, "keepAlive": int, "family": str}
NUMBER_OPTIONS = {
    "maxTokens": (int, "write at most N tokens (256)"),
    "seed": (int, "sample the same text each time"),
    "temperature": (float, "0 always takes the likeliest token, and higher is more varied (0.8)"),
    "topK": (int, "sample only among the N likeliest tokens"),
    "topP": (float, "sample only among the likeliest tokens whose probabilities add up to N"),
    "minP": (float, "skip tokens that are less than N times as likely as the best (0.05)"),
    "repeatPenalty": (float, "above 1, makes the last 64 tokens less likely to come again"),
}
FLAGS = (*FLAG_TYPES, "completionMenu")
# A command's module is imported only when it runs, which keeps start-up light.
COMMAND_MODULES = {"doctor": "doctor", "bench": "bench"} | dict.fromkeys(("complete", "continue", "tokenize"), "text")
COMMAND_MODULES |= dict.fromkeys(("models", "pull", "remove", "stop", "rebuild"), "models") | {"forget": "forget"}
COMMAND_MODULES |= {"stats": "stats"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"llm-ls: {message.rstrip('.')}.\nSee `{self.prog} --help`.\n")


def place(text: str) -> tuple[str, int, int]:
    if not (match := re.fullmatch(r"(.+):([1-9]\d*):([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"{text} is not FILE:LINE:COL, counted from 1")
    return match[1], int(match[2]), int(match[3])


def add_continue_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", help="the text to continue; without it, standard input is read")
    parser.add_argument("--interactive", action="store_true", help="take turns with the model, a line at a time")
    add = parser.add_argument_group("options of the generation").add_argument
    for name, (kind, meaning) in NUMBER_OPTIONS.items():
        add(flag_for(name), dest=name, type=kind, metavar="N", help=meaning)
    add("--dry", action="store_const", const=True, help="penalise text that repeats itself, with the DRY sampler")
    add("--on-eos", dest="onEos", choices=("stop", "ignore", "newline"), help="what to do when the model ends the text")
    add = parser.add_argument_group("options that may be given several times").add_argument
    add("--stop", action="append", metavar="TEXT", help="end just before this text")
    add("--reverse-prompt", dest="reversePrompts", action="append", metavar="TEXT", help="end just after this text")
    add("--ban", dest="bannedWords", action="append", metavar="WORD", help="never write this word")


def flag_for(name: str) -> str:
    return "--" + re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)


def build_parser() -> Parser:
    # With no defaults, a flag counts whether it stands before or after the command.
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    for name, kind in FLAG_TYPES.items():
        shared.add_argument(flag_for(name), dest=name, type=kind, metavar=name[0].upper(), help=ABOUT[name].description)
    menu_help = ABOUT["completionMenu"].description
    shared.add_argument("--completion-menu", dest="completionMenu", action="store_true", help=menu_help)
    shared.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)

    parser = Parser(prog="llm-ls", description="Ghost text from a model on your own machine.", parents=[shared])
    parser.add_argument("--version", action="version", version=f"llm-ls {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[shared])

    add("serve", "run the language server on standard input and output (the default)")
    add("complete", "print the text that a suggestion would add").add_argument(
        "place", type=place, metavar="FILE:LINE:COL", help="the line and the column count characters from 1"
    )
    add_continue_arguments(add("continue", "continue a text, and print what the model adds"))
    tokenize = add("tokenize", "show a text's tokens")
    tokenize.add_argument("text")
    tokenize.add_argument("--ids", action="store_true", help="print one JSON array")
    tokenize.add_argument(
        "--special", action="store_true", help="read names such as </s> as special tokens (not with --suffix)"
    )
    tokenize.add_argument("--suffix", metavar="S", help="show the llm/infill prompt, with the text as its prefix")
    add("pull", "download the model, and print its path")
    add("models", "list the models, with their sizes and whether they fit this machine")
    add("remove", "delete a downloaded model").add_argument("name", metavar="MODEL")
    add("forget", "delete the stored takes of a notebook, or of all").add_argument("file", nargs="?", metavar="FILE")
    stats = add("stats", "count the suggestions that were shown and accepted here, and the keystrokes saved")
    output = stats.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one JSON object")
    output.add_argument("--reset", action="store_true", help="set the counts back to zero")
    add("doctor", "check the set-up, and say how to fix any problem")
    add("rebuild", "replace llama.cpp with the build that suits this machine's GPU")
    add("stop", "unload every model now, and free its memory")
    bench = add("bench", "type your own commits or files again, and print the waits and the keystrokes saved")
    bench.add_argument(
        "files", nargs="*", metavar="PATH", help="git repositories or files; by default, this repository"
    )
    bench.add_argument("--commits", type=int, metavar="N", help="how many commits of each repository to type (8)")
    bench.add_argument("--holes", type=int, metavar="N", help="how many places in the files to retype (4)")
    bench.add_argument("--compare", action="store_true", help="run with --anchor line and with --anchor cursor")
    bench.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is not UTF-8
    parser = build_parser()
    arguments = parser.parse_args()
    flags = check_layer({name: getattr(arguments, name, None) for name in FLAGS}, "the flags")
    if flags.problems:
        parser.error(flags.problems[0].message)
    try:
        if arguments.command in (None, "serve"):
            gc.disable()  # these imports make many objects that all stay, so a collection would be wasted
            from llm_ls.lsp.server import serve_stdio

            gc.freeze()
            gc.enable()
            asyncio.run(serve_stdio(flags))
        module = importlib.import_module(f"llm_ls.cli.{COMMAND_MODULES[arguments.command]}")
        return int(getattr(module, f"run_{arguments.command}")(arguments, flags))
    except LlmLsError as error:
        print(f"llm-ls: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
