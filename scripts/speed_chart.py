"""Prints the README's chart, from the first table of docs/performance.md."""

import math
import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
# What it trains, the peer, and the ratio.
ROW = re.compile(r"^\| `\w+` \| ([^|]+) \| ([^|]+) \| ([\d.]+) \|", re.MULTILINE)
LEFT, DECADE, LINE = 300, 150, 22


def main() -> None:
    rows = ROW.findall(PAGE.read_text().split("\n## ")[1].split("\n### ")[0])
    height = LINE * (len(rows) + 2)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif">')
    print("<style>text { font-size: 13px }</style>")
    print(f'<rect width="760" height="{height}" rx="6" fill="#fff"/>')
    print(f'<text x="{LEFT}" y="20" fill="#566272">Times as fast as the peer, on a log scale</text>')
    for place, (title, peer, ratio) in enumerate(rows):
        top, width = LINE * (place + 1) + 10, max(round(DECADE * math.log10(float(ratio))), 1)
        print(f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{escape(title)}</text>')
        print(f'<rect x="{LEFT}" y="{top}" width="{width}" height="16" fill="#0072b2"/>')
        print(f'<text x="{LEFT + width + 6}" y="{top + 12}">{ratio}&#215; {escape(peer)}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
