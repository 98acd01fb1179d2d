"""Writes the table of docs/operators.md, by offering operators to the built backends.

An operator is tried with the conformance kit's cases. One that the kit lacks, and every one on
`reference`, which the kit cannot test, is tried with ONNX's own cases of one node.

Usage: support_table.py [BACKEND...]    By default, every column is made again.
"""

import functools
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import onnx

from tenon_ctypes import Model, Runtime, TenonError, build_dir

PAGE = Path(__file__).resolve().parents[2] / "docs" / "operators.md"
NODE_CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
HEADER = "| Operator |"

# The library behind each column, in the build. Off a Mac, `metal` runs over a driver for the CPU.
LIBRARIES = {
    "reference": None,
    "cpu": "lib/tenon/tenon_cpu.so",
    "vulkan": "lib/tenon/tenon_vulkan.so",
    "opengl": "lib/tenon/tenon_opengl.so",
    "metal": "test-plugins/msl_cpu/tenon_msl_cpu.so",
    "webnn": "lib/tenon/tenon_webnn.so",
}
NATIVE, DECOMPOSED, DECLINED, HOST = "native", "decomposed", "-", "host"
UNSUPPORTED = 3  # TENON_ERROR_UNSUPPORTED
# ONNX's cases say little about these: one's all cast to rare types, and the other's are so small
# that they count as shape arithmetic.
LEFT_OUT = {"CastLike", "EyeLike"}

Column = dict[str, str]


def strict_runtime(backend: str, *plugin_dirs: Path) -> Runtime:
    return Runtime({"runtime.backends": backend, "runtime.fallback": False}, plugin_dirs)


def summary(results: Iterable[str]) -> str:
    """One cell, from the results of an operator's cases."""
    kinds = set(results)
    best = next(kind for kind in (NATIVE, DECOMPOSED, HOST, DECLINED) if kind in kinds)
    return f"{best}, in part" if best in (NATIVE, DECOMPOSED) and DECLINED in kinds else best


def column_from_kit(cases: Iterable[Mapping[str, str]]) -> Column:
    """Reads the `cases` of `tenon conform --json`. Float32 speaks for an operator that has it."""
    results: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        _, group, *rest = case["name"].split("/")
        if group == "operators":
            operator, _, element_type, *_ = rest
            taken = DECOMPOSED if "decomposition" in case["message"] else NATIVE
            results[operator][element_type].append(
                taken if case["result"] == "passed" else DECLINED
            )
    return {
        operator: summary(types.get("float32") or [r for each in types.values() for r in each])
        for operator, types in results.items()
    }


@functools.cache
def run_kit(library: Path) -> Column:
    tenon = build_dir() / "bin/tenon"
    command = [str(tenon), "conform", str(library), "--filter", "/operators/", "--json"]
    process = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return column_from_kit(json.loads(process.stdout)["cases"])


def deserves_a_row(operator: str) -> bool:
    """The importer turns a deprecated operator into its successor, so no backend sees it."""
    is_deprecated = onnx.defs.has(operator) and onnx.defs.get_schema(operator).deprecated
    return not is_deprecated and operator not in LEFT_OUT


@functools.cache
def node_cases() -> dict[str, list[Path]]:
    """For each operator, ONNX's models of that one node which Tenon loads: float32 ones, if any."""
    runtime = strict_runtime("reference")
    found: dict[str, dict[bool, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(NODE_CASES.glob("*/model.onnx")):
        graph = onnx.load(path).graph
        if len(graph.node) != 1 or not graph.input or not deserves_a_row(graph.node[0].op_type):
            continue
        try:
            Model(path, runtime=runtime)
        except TenonError:
            continue
        is_float32 = graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        found[graph.node[0].op_type][is_float32].append(path)
    return {operator: paths[True] or paths[False] for operator, paths in found.items()}


def offer(runtime: Runtime, operator: str, path: Path) -> str:
    try:
        nodes = Model(path, {"model.rewrites": False}, runtime).placement()
    except TenonError as error:
        if error.code != UNSUPPORTED:
            raise
        return DECLINED
    whole = [node for node in nodes if node.op == operator]
    if all(node.backend == HOST for node in whole or nodes):
        return HOST
    return NATIVE if whole else DECOMPOSED


def column_from_node_cases(runtime: Runtime, leave_out: Iterable[str] = ()) -> Column:
    return {
        operator: summary(offer(runtime, operator, path) for path in node_cases()[operator])
        for operator in node_cases().keys() - set(leave_out)
    }


def measure(backend: str) -> Column:
    if (place := LIBRARIES[backend]) is None:
        return column_from_node_cases(strict_runtime(backend))
    library = build_dir() / place
    column = run_kit(library)
    runtime = strict_runtime(library.stem.removeprefix("tenon_"), library.parent)
    return column | column_from_node_cases(runtime, column)


def documented() -> dict[str, Column]:
    """Each backend's column, as the page has it."""
    text = PAGE.read_text()
    lines = text[text.index(HEADER) :].splitlines()
    names, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return {name: {row[0]: row[at] for row in rows} for at, name in enumerate(names) if at > 0}


def write(columns: Mapping[str, Column]) -> None:
    lines = [
        HEADER + "".join(f" `{backend}` |" for backend in LIBRARIES),
        "|---" * (len(LIBRARIES) + 1) + "|",
    ]
    for operator in sorted(columns["reference"], key=str.lower):
        cells = [columns[backend][operator] for backend in LIBRARIES]
        lines.append(f"| {' | '.join([operator, *cells])} |")
    text = PAGE.read_text()
    PAGE.write_text(text[: text.index(HEADER)] + "\n".join(lines) + "\n")


if __name__ == "__main__":
    write(documented() | {backend: measure(backend) for backend in sys.argv[1:] or LIBRARIES})
