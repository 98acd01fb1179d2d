"""Compares what a backend does with its column of docs/operators.md."""

import json

from support_table import column_from_kit, documented


def assert_table_has(backend, cells):
    page = documented()[backend]
    assert cells, "no operator was tried"
    changes = {name: (page.get(name), now) for name, now in cells.items() if page.get(name) != now}
    assert not changes, f"{changes}; update it with: python tools/bench/support_table.py {backend}"


def assert_table_agrees_with_kit(backend, processes):
    """The processes ran `tenon conform --json`, each on a part of the cases."""
    cases = [case for process in processes for case in json.loads(process.stdout)["cases"]]
    assert_table_has(backend, column_from_kit(cases))
