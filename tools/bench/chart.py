"""Draws docs/performance.svg from the first table of docs/performance.md.

python tools/bench/chart.py
"""

from itertools import dropwhile, takewhile
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance.md"
MARKERS = "osD^"


def read_first_table(page: Path) -> list[list[str]]:
    lines = dropwhile(lambda line: not line.startswith("|"), page.read_text().splitlines())
    rows = takewhile(lambda line: line.startswith("|"), lines)
    return [[cell.strip(" *") for cell in row.strip("|").split("|")] for row in rows]


def draw(titles: list[str], rows: list[list[str]]) -> Figure:
    """One line for each row, with a marker for each of its cells that holds a ratio."""
    figure = Figure(figsize=(7.5, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    columns = [index for index, cell in enumerate(rows[0]) if cell.endswith("x")]
    for column, marker in zip(columns, MARKERS, strict=False):
        places = [place for place, row in enumerate(rows) if row[column].endswith("x")]
        ratios = [float(rows[place][column].removesuffix("x")) for place in places]
        axes.plot(ratios, places, marker, label=titles[column], alpha=0.8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Tenon's speed over that of the faster peer")
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=len(columns), frameon=False)
    return figure


def main() -> None:
    titles, _, *rows = read_first_table(PAGE)
    # Text stays text, and the same table gives the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tenon"}):
        anonymous = {"Date": None, "Creator": None, "Format": None, "Type": None}
        draw(titles, rows).savefig(PAGE.with_suffix(".svg"), metadata=anonymous)


if __name__ == "__main__":
    main()
