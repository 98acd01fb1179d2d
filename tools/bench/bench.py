"""Races Tenon against ONNX Runtime and OpenVINO, and prints Markdown tables.

  suite      the eight suite models (the default)
  others     common architectures outside the suite
  real       published and pretrained models, with the share of time in reference kernels
  shapes     the time and memory that changing input shapes costs
  footprint  start-up, peak memory, idle threads and size on disk, against ONNX Runtime
  python     the cost of a call from Python, and 8 callers of one session, likewise
  scaling    loading graphs of 10,000 and 100,000 nodes, and 2.5 GiB of weights
  soak       memory and handles over 100,000 runs, 1,000 loads and 100 runtimes, on each backend

Exits with status 1 if Tenon fails or gives a wrong answer.
"""

import argparse
import importlib.metadata
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import footprint
import python_calls
import scaling
import shapes
import soak
import speed
from catalog import COLLECTIONS
from engines import BF16_ENGINES, ENGINES
from make_models import make
from race import Conditions

COLLECTION_OF_MODE = {"suite": "suite", "others": "others", "real": "models", "footprint": "suite"}
DEFAULT_ENGINES = {
    "suite": list(ENGINES),
    "others": list(ENGINES),
    "real": ["tenon", "onnxruntime"],
    "shapes": ["tenon"],
    "footprint": footprint.COMPARED_ENGINES,
    "python": list(python_calls.ENGINES),
    "scaling": ["tenon"],
    "soak": ["tenon"],
}


def describe_machine(peers: Iterable[str]) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [processor[1] if processor else "unknown processor"]
    parts += [f"{peer} {importlib.metadata.version(peer)}" for peer in peers]
    return "; ".join(parts)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/bench.sh", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", nargs="?", choices=DEFAULT_ENGINES, default="suite")
    parser.add_argument("--models", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--engines", nargs="+", choices=ENGINES)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument(
        "--seconds", type=float, default=2, help="for each model, engine and thread count"
    )
    parser.add_argument("--batch", type=int, default=1, help="for suite and others")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="likewise")
    parser.add_argument(
        "--backends", nargs="+", choices=soak.BACKENDS, default=soak.BACKENDS, help="for soak"
    )
    parser.add_argument(
        "--own-drivers",
        action="store_true",
        help="soak the machine's GPU, in place of Mesa's software ones under a count of objects",
    )
    arguments = parser.parse_args()
    varies = arguments.batch != 1 or arguments.precision != "fp32"
    if varies and arguments.mode not in ("suite", "others"):
        parser.error("only suite and others take --batch and --precision")
    if arguments.precision == "bf16":
        arguments.engines = arguments.engines or list(BF16_ENGINES)
        if not set(arguments.engines) <= BF16_ENGINES.keys():
            parser.error(f"only {' and '.join(BF16_ENGINES)} compute in bf16")
    has_own_models = arguments.mode in ("shapes", "python", "scaling", "soak")
    if has_own_models and (arguments.models or arguments.engines):
        parser.error(f"{arguments.mode} takes neither --models nor --engines")
    if arguments.mode == "footprint" and arguments.engines:
        parser.error("footprint does not take --engines")
    for name in arguments.models or []:
        if name not in (known := COLLECTIONS[COLLECTION_OF_MODE[arguments.mode]]):
            parser.error(f"unknown model {name}; choose from {', '.join(known)}")
    arguments.engines = arguments.engines or DEFAULT_ENGINES[arguments.mode]
    return arguments


def chosen_folders(arguments: argparse.Namespace) -> list[Path]:
    collection = COLLECTION_OF_MODE[arguments.mode]
    return [make(collection, name) for name in arguments.models or COLLECTIONS[collection]]


def race_models(arguments: argparse.Namespace) -> bool:
    """Prints a table for each thread count. Returns whether Tenon was always right."""
    folders, engines = chosen_folders(arguments), arguments.engines
    with_share = arguments.mode == "real" and "tenon" in engines
    all_right = True
    for threads in arguments.threads:
        conditions = Conditions(threads, arguments.batch, arguments.precision == "bf16")
        all_right &= speed.report(
            folders, engines, conditions, arguments.seconds, with_share=with_share
        )
    return all_right


def main() -> int:
    arguments = parse_arguments()
    print(describe_machine(engine for engine in arguments.engines if engine != "tenon"))
    match arguments.mode:
        case "shapes":
            shapes.report(arguments.threads)
        case "footprint":
            footprint.report(chosen_folders(arguments), arguments.threads, arguments.seconds)
        case "python":
            python_calls.report(arguments.threads, arguments.seconds)
        case "scaling":
            scaling.report(max(arguments.threads))
        case "soak":
            soak.report(arguments.backends, arguments.own_drivers)
        case _:
            return 0 if race_models(arguments) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
