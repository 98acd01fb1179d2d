"""Prints Markdown tables, each row as soon as it is known."""

from collections.abc import Iterable


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(titles: list[str]) -> None:
    print()
    print_row(titles)
    print_row(["---"] + ["---:"] * (len(titles) - 1))
