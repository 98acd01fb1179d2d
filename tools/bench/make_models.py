"""Writes the benchmark suite and the real models as ONNX test directories in the dev cache.

A directory that is already there is kept; delete it to make it again.
"""

import importlib
import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

from catalog import COLLECTIONS
from testdir import dev_cache


def find_recipe(collection: str, name: str) -> Callable[[Path], None]:
    # Recipes import PyTorch, which takes seconds: only pay for it when a model is missing.
    module = importlib.import_module(COLLECTIONS[collection][name])
    recipe: Callable[[Path], None] = module.RECIPES[name]
    return recipe


def make(collection: str, name: str) -> Path:
    folder = dev_cache() / collection / name
    if folder.is_dir():
        return folder
    print(f"making {folder}", file=sys.stderr, flush=True)
    # The directory gets its name last, so an interrupted run leaves nothing that looks complete.
    unfinished = dev_cache() / "unfinished" / name
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    with warnings.catch_warnings(action="ignore"):  # tracing warns about every Python branch
        find_recipe(collection, name)(unfinished)
    folder.parent.mkdir(parents=True, exist_ok=True)
    unfinished.rename(folder)
    return folder


def main() -> None:
    for collection, names in COLLECTIONS.items():
        for name in names:
            make(collection, name)


if __name__ == "__main__":
    main()
