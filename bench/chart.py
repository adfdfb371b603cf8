"""Draws docs/editing.svg from what bench.editing prints for llm-ls and the peers, in runs with and without --busy.

cat idle.jsonl busy.jsonl | python -m bench.chart

The peer at its best is the llama-server command that saved most in that panel.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CHART = Path(__file__).resolve().parent.parent / "docs/editing.svg"
OURS, BEST_PEER, USUAL_PEER = "llm-ls", "llama-server at its best", "llama-server, as llama.vim asks"
COLOURS = {OURS: "#1f77b4", BEST_PEER: "#888888", USUAL_PEER: "#bbbbbb"}
TITLES = ("Idle", "One core busy", "Both cores busy")
LEFT, PANEL, BAR, TOP, ROW = 240, 190, 260, 62, 24


def bars(reports: list[dict[str, Any]]) -> Iterator[tuple[str, float]]:
    peers = [each for each in reports if "llama-server" in each["command"]]
    groups = {
        OURS: [each for each in reports if each not in peers][-1:],
        BEST_PEER: peers,
        USUAL_PEER: [each for each in peers if not each["command"].endswith("(short)")],
    }
    return ((name, max(each["saved"][0] for each in group)) for name, group in groups.items() if group)


def main() -> None:
    totals = (line for line in map(json.loads, sys.stdin) if "commits" in line)
    reports = {(line["busy"], line["command"]): line for line in totals}.values()  # the last has all the commits
    loads = sorted({each["busy"] for each in reports})
    rows = {name: TOP + ROW * index for index, name in enumerate(COLOURS)}
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22">Keystrokes saved in real commits, typed at five keys a second on two CPU cores</text>',
        *(f'<text x="10" y="{y + 14}">{name}</text>' for name, y in rows.items()),
    ]
    for panel, busy in enumerate(loads):
        x = LEFT + PANEL * panel
        shapes.append(f'<text x="{x}" y="{TOP - 10}" font-weight="bold">{TITLES[busy]}</text>')
        for name, share in bars([each for each in reports if each["busy"] == busy]):
            width = round(share * BAR, 1)
            shapes.append(f'<rect x="{x}" y="{rows[name]}" width="{width}" height="18" fill="{COLOURS[name]}"/>')
            shapes.append(f'<text x="{x + width + 6}" y="{rows[name] + 14}">{share:.0%}</text>')
    size = f'width="{LEFT + PANEL * len(loads)}" height="{TOP + ROW * len(rows) + 6}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    CHART.write_text("\n".join([head, *shapes, "</svg>", ""]))


if __name__ == "__main__":
    main()
