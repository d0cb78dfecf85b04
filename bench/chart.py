"""Draws docs/performance.svg from the first table of docs/performance.md, so that the two cannot differ."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
_LEFT, _BARS, _ROW = 170, 420, 20


def read_table(page: str) -> dict[str, dict[str, float]]:
    """Seconds, by case and then by client."""
    table = re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE)[0]
    head, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())
    return {
        case: {client: float(cell.split()[0]) for client, cell in zip(head[1:], cells, strict=True) if cell}
        for case, *cells in rows
    }


def draw(cases: dict[str, dict[str, float]]) -> str:
    """Each case has its own scale."""
    parts = ['<text x="10" y="22" font-weight="bold">Time until every eviction is accepted</text>']
    y = 30
    for case, times in cases.items():
        y += _ROW + 4
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{escape(case)}</text>')
        for client, seconds in times.items():
            y += _ROW
            width = round(_BARS * seconds / max(times.values()))
            colour = "#e8590c" if client.startswith("Lifeboat") else "#868e96"
            parts += [
                f'<text x="20" y="{y}">{escape(client.replace("`", ""))}</text>',
                f'<rect x="{_LEFT}" y="{y - 12}" width="{width}" height="15" fill="{colour}"/>',
                f'<text x="{_LEFT + width + 6}" y="{y}">{seconds:g} s</text>',
            ]
    size = f'width="{_LEFT + _BARS + 60}" height="{y + 14}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>", ""])


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(draw(read_table((DOCS / "performance.md").read_text())))
