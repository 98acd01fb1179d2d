"""Runs clang-tidy on a build's translation units, skipping those that have passed as they are.

A pass is remembered under a hash of the tool, its settings, the compiler flags and the contents of
each project file that the unit includes. No part of it names the checkout's folder, so a clone
elsewhere shares the results.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = "clang-tidy-16"
# Warnings are the compiler's job, and clang does not know all of g++'s flags.
TIDY_OPTIONS = ["--quiet", "--extra-arg=-w", "--extra-arg=-Wno-unknown-warning-option"]
GCC_ONLY_FLAGS = ("-fsched",)


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: Path
    arguments: tuple[str, ...]  # the compile command, without its output file


def read_units(build: Path) -> list[Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        arguments = shlex.split(entry["command"])
        output = arguments.index("-o")
        del arguments[output : output + 2]
        # A file that is compiled twice is checked once.
        units[entry["file"]] = Unit(Path(entry["file"]), Path(entry["directory"]), tuple(arguments))
    return list(units.values())


def project_files(unit: Unit) -> list[Path]:
    """The unit's source and whatever it includes, apart from system headers."""
    listing = subprocess.run(
        [*unit.arguments, "-MM", "-MG"], cwd=unit.directory, capture_output=True, text=True
    )
    names = shlex.split(listing.stdout.replace("\\\n", " "))[1:]
    return [unit.source, *(unit.directory / name for name in names)]


def fingerprint(unit: Unit, tool_version: bytes) -> str:
    files = [path for path in project_files(unit) if path.is_file()]
    settings = {folder / ".clang-tidy" for path in files for folder in path.parents}
    files += sorted(path for path in settings if path.is_relative_to(ROOT) and path.is_file())
    flags = [argument for argument in unit.arguments if argument != "-Werror"]
    digest = hashlib.sha256(tool_version)
    for part in [shlex.join(flags + TIDY_OPTIONS).encode(), *map(Path.read_bytes, files)]:
        digest.update(part.replace(os.fsencode(ROOT), b"") + b"\0")
    return digest.hexdigest()


def check(unit: Unit, passes: Path, tool_version: bytes) -> bool:
    marker = passes / fingerprint(unit, tool_version)
    if marker.exists():
        return True
    start = time.monotonic()
    flags = [flag for flag in unit.arguments[1:] if not flag.startswith(GCC_ONLY_FLAGS)]
    flags = [flag for flag in flags if flag not in ("-c", str(unit.source))]
    command = [CLANG_TIDY, *TIDY_OPTIONS, str(unit.source), "--", *flags]
    result = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True)
    passed = result.returncode == 0
    heading = f"{os.path.relpath(unit.source, ROOT)} ({time.monotonic() - start:.0f} s)"
    print(heading if passed else f"{heading} FAILED\n{result.stdout}{result.stderr}", flush=True)
    if passed:
        marker.touch()
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("passes", type=Path, help="where passes are remembered")
    parser.add_argument("patterns", nargs="*", help="check only units whose path contains one")
    arguments = parser.parse_args()

    units = [
        unit
        for unit in read_units(arguments.build)
        if any(text in os.path.relpath(unit.source, ROOT) for text in arguments.patterns or [""])
    ]
    if not units:
        parser.error("no translation unit matches")
    arguments.passes.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([CLANG_TIDY, "--version"]).partition(b"\n")[0]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, arguments.passes, version), units))
    print(f"{results.count(True)} units passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
