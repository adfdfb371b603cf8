"""The command that shows how many suggestions were shown and accepted."""

import json
from argparse import Namespace

import msgspec

from llm_ls.core.config import SettingsLayer
from llm_ls.core.stats import Counts, read_stats, reset_stats

HEADINGS = ("Language", "Shown", "Accepted", "Share", "Keystrokes saved")


def run_stats(arguments: Namespace, _flags: SettingsLayer) -> int:
    if arguments.reset:
        reset_stats()
        print("The counts are back at zero.")
        return 0
    stats = read_stats()
    languages = dict(sorted(stats.languages.items(), key=lambda pair: -pair[1].shown)) if stats else {}
    total = sum(languages.values(), Counts())
    if arguments.json:
        report = {"since": stats.since if stats else None, "languages": languages, "total": total}
        print(json.dumps(msgspec.to_builtins(report)))
    elif stats:
        print(f"Suggestions on this machine since {stats.since}. Accepted means whole or in part.\n")
        print_table([HEADINGS, *(row(name, counts) for name, counts in languages.items()), row("Total", total)])
    else:
        print("No suggestion has been counted yet.")
    return 0


def row(name: str, counts: Counts) -> tuple[str, ...]:
    share = f"{counts.accepted / counts.shown:.0%}" if counts.shown else ""
    return name, f"{counts.shown:,}", f"{counts.accepted:,}", share, f"{counts.keystrokes_saved:,}"


def print_table(rows: list[tuple[str, ...]]) -> None:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *numbers in rows:
        print(name.ljust(name_width), *map(str.rjust, numbers, widths), sep="  ")
