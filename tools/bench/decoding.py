"""Measures how fast distilgpt2 generates text from a package of each encoding, and in what memory.

Prints the table in docs/packages.md.
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import generation
from engines import tenon_session
from make_models import make
from new_process import call_in_new_process
from process_memory import MB, peak_resident_mb, resident_mb
from tables import print_row
from tenon_ctypes import Runtime
from testdir import MODEL_FILE, read_data_sets, relative_l2

ENCODINGS = ["raw", "fp16", "q8", "q4"]


@dataclass(frozen=True)
class Measurement:
    tokens_per_second: float
    peak_mb: float  # beyond what the process had before it loaded the model
    logits_error: float


def convert(folder: Path, package: Path, encoding: str) -> None:
    Runtime({"runtime.backends": "cpu"}).convert(folder / MODEL_FILE, package, encoding)


def measure(folder: Path, package: Path, threads: int, rounds: int) -> Measurement:
    prompt = read_data_sets(folder)[0]
    before = resident_mb()
    session = tenon_session(package, threads)
    error = relative_l2(session(prompt.inputs)["logits"], prompt.outputs["logits"])
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        generation.generate(session, prompt.inputs)
        seconds.append(time.perf_counter() - start)
    speed = generation.NEW_TOKENS / statistics.median(seconds)
    return Measurement(speed, peak_resident_mb() - before, error)


def table_row(folder: Path, encoding: str, arguments: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory() as temporary:
        package = Path(temporary)
        call_in_new_process(convert, folder, package, encoding)
        size = sum(file.stat().st_size for file in package.iterdir())
        results = [
            call_in_new_process(measure, folder, package, threads, arguments.rounds)
            for threads in arguments.threads
        ]
    return [
        f"`{encoding}`",
        f"{size / MB:.0f}",
        f"{max(result.peak_mb for result in results):.0f}",
        *(f"{result.tokens_per_second:.0f}" for result in results),
        f"{results[0].logits_error:.2g}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    models = ["distilgpt2_dynamo", "distilgpt2"]
    parser.add_argument("--model", default=models[0], choices=models)
    parser.add_argument("--encodings", nargs="+", default=ENCODINGS, choices=ENCODINGS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    folder = make("models", arguments.model)

    speeds = [f"Tokens a second, threads: {threads}" for threads in arguments.threads]
    titles = ["Encoding", "Package, MB", "Peak memory, MB", *speeds, "Error of the logits"]
    print_row(titles)
    print("|---" * len(titles) + "|")
    for encoding in arguments.encodings:
        print_row(table_row(folder, encoding, arguments))


if __name__ == "__main__":
    main()
