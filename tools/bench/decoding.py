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
from footprint import MB, status_mb
from make_models import make
from race import worker_process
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
    before = status_mb("VmRSS")
    session = tenon_session(package, threads)
    error = relative_l2(session(prompt.inputs)["logits"], prompt.outputs["logits"])
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        generation.generate(session, prompt.inputs)
        seconds.append(time.perf_counter() - start)
    speed = generation.NEW_TOKENS / statistics.median(seconds)
    return Measurement(speed, status_mb("VmHWM") - before, error)


def table_row(folder: Path, encoding: str, arguments: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory() as temporary:
        package = Path(temporary)
        with worker_process() as worker:
            worker.submit(convert, folder, package, encoding).result()
        size = sum(file.stat().st_size for file in package.iterdir())
        results = []
        for threads in arguments.threads:
            with worker_process() as worker:
                job = worker.submit(measure, folder, package, threads, arguments.rounds)
                results.append(job.result())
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
    print("| " + " | ".join(titles) + " |")
    print("|---" * len(titles) + "|")
    for encoding in arguments.encodings:
        print("| " + " | ".join(table_row(folder, encoding, arguments)) + " |", flush=True)


if __name__ == "__main__":
    main()
