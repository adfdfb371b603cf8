"""Draws docs/waits.svg from the two lines that bench.replay prints for llm-ls and the peer.

python -m bench.replay --lsp ... --peer ... FILE... | python -m bench.chart
"""

import json
import sys
from pathlib import Path

CHART = Path(__file__).resolve().parent.parent / "docs/waits.svg"
ROWS = {
    "key_p50_ms": "A key, median",
    "key_p95_ms": "A key, 95th percentile",
    "line_p50_ms": "A new line, median",
    "jump_p50_ms": "A jump, median",
}
SERIES = {"llm-ls": "#1f77b4", "llama-server": "#999999"}
LEFT, BARS, ROW = 170, 380, 52


def main() -> None:
    reports = [json.loads(line) for line in sys.stdin]
    scale = BARS / max(report[key] for report in reports for key in ROWS)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22">Wait for a suggestion after</text>',
    ]
    for row, (key, title) in enumerate(ROWS.items()):
        top = 40 + row * ROW
        shapes.append(f'<text x="10" y="{top + 24}">{title}</text>')
        for index, (report, (name, colour)) in enumerate(zip(reports, SERIES.items(), strict=True)):
            y, width = top + 20 * index, round(report[key] * scale, 1)
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="18" fill="{colour}"/>')
            shapes.append(f'<text x="{LEFT + width + 6}" y="{y + 14}">{report[key]:,.0f} ms, {name}</text>')
    size = f'width="{LEFT + BARS + 170}" height="{40 + len(ROWS) * ROW}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    CHART.write_text("\n".join([head, *shapes, "</svg>", ""]))


if __name__ == "__main__":
    main()
