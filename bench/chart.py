"""Draws docs/editing.svg from what bench.editing prints for llm-ls and the peer.

python -m bench.editing --lsp ... --peer ... --short-peer ... REPO... | python -m bench.chart
"""

import json
import sys
from pathlib import Path

CHART = Path(__file__).resolve().parent.parent / "docs/editing.svg"
ROWS = {"saved": "Keystrokes saved", "answered": "Keys answered in time"}
SERIES = {"llm-ls": "#1f77b4", "llama-server, llama.vim's context": "#999999", "llama-server, short context": "#bbbbbb"}
LEFT, BARS, ROW = 170, 380, 72


def main() -> None:
    totals = (line for line in map(json.loads, sys.stdin) if "commits" in line)
    reports = {line["command"]: line for line in totals}.values()  # each completer's last line has all its commits
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22">Real commits, typed at five keys a second on two CPU cores</text>',
    ]
    for row, (key, title) in enumerate(ROWS.items()):
        top = 40 + row * ROW
        shapes.append(f'<text x="10" y="{top + 34}">{title}</text>')
        for index, (report, (name, colour)) in enumerate(zip(reports, SERIES.items(), strict=True)):
            share = report[key][0]
            y, width = top + 20 * index, round(share * BARS, 1)
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="18" fill="{colour}"/>')
            shapes.append(f'<text x="{LEFT + width + 6}" y="{y + 14}">{share:.0%}, {name}</text>')
    size = f'width="{LEFT + BARS + 100}" height="{40 + len(ROWS) * ROW}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    CHART.write_text("\n".join([head, *shapes, "</svg>", ""]))


if __name__ == "__main__":
    main()
