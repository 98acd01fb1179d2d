"""Writes cases in the format of WebNN's conformance vectors, and runs webnn-vectors on them."""

import json
import re
import subprocess
from dataclasses import dataclass, field, replace

import numpy as np

from support.paths import ROOT
from tenon_ctypes import build_dir

HEADERS = ROOT / "sdk/webnn/include/tenon/webnn"


@dataclass(frozen=True)
class Nibbles:
    """An array whose type is int4 or uint4, which NumPy lacks."""

    array: np.ndarray
    dtype: str


def _number(value):
    if isinstance(value, float) and not np.isfinite(value):
        return "NaN" if np.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def _tensor(value):
    array = np.asarray(value.array if isinstance(value, Nibbles) else value)
    data = [_number(element) for element in array.ravel().tolist()]
    return {"data": data, "shape": array.shape, "dataType": str(value.dtype)}


@dataclass(frozen=True)
class Case:
    """One call. Its first operand is an input, and the others are constants."""

    op: str
    arguments: tuple
    options: dict
    expected: list = field(default_factory=lambda: [np.float32(0)])

    def gives(self, *expected):
        return replace(self, expected=list(expected))

    def without(self, option):
        return replace(self, options={k: v for k, v in self.options.items() if k != option})

    def vector(self, name):
        inputs = {}

        def encode(value):
            if isinstance(value, np.ndarray | np.generic | Nibbles):
                key = f"x{len(inputs)}"
                inputs[key] = _tensor(value) | {"constant": bool(inputs)}
                return key
            return [encode(item) for item in value] if isinstance(value, list) else _number(value)

        arguments = [{"argument": encode(value)} for value in self.arguments]
        arguments.append({"options": {key: encode(value) for key, value in self.options.items()}})
        outputs = {f"y{index}": _tensor(value) for index, value in enumerate(self.expected)}
        return {
            "name": name,
            "inputs": inputs,
            "operators": [{"name": self.op, "arguments": arguments, "outputs": list(outputs)}],
            "expectedOutputs": outputs,
            "tolerance": self._tolerance(),
        }

    def _tolerance(self):
        """Some tens of float32's roundings, or two of float16's, at the size of the results."""
        relative = {"float32": 4e-6, "float16": 2e-3}.get(str(self.expected[0].dtype))
        if relative is None:
            return {"metric": "ULP", "value": 0}
        size = max(np.abs(array[np.isfinite(array)]).max(initial=1) for array in self.expected)
        return {"metric": "ATOL", "value": relative * float(size)}


def call(op, *arguments, **options):
    return Case(op, arguments, options)


def run_program(*arguments):
    command = [build_dir() / "bin" / "webnn-vectors", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)


def run_vectors(path, *flags):
    """The number that passed, and each failed case's reason."""
    result = run_program(path, "--json", *flags)
    assert result.returncode in {0, 1}, result.stderr
    report = json.loads(result.stdout)
    return report["passed"], {entry["case"]: entry["reason"] for entry in report["failures"]}


def run_cases(folder, cases, *flags):
    """For each case, why it failed; None if it passed."""
    names = [f"{case.op} {index}" for index, case in enumerate(cases)]
    vectors = [case.vector(name) for case, name in zip(cases, names, strict=True)]
    (folder / "cases.json").write_text(json.dumps({"cases": vectors}))
    passed, failures = run_vectors(folder, *flags)
    assert passed + len(failures) == len(cases)
    return [failures.get(f"cases: {name}") for name in names]


def assert_pass(folder, cases, *flags):
    reasons = zip(cases, run_cases(folder, cases, *flags), strict=True)
    failures = [f"{case.op} {list(case.options)}: {reason}" for case, reason in reasons if reason]
    assert not failures, "\n".join(failures)


def camel_case(name):
    name = re.sub(r"_(\w)", lambda match: match[1].upper(), name)
    return re.sub(r"Nd$", "ND", name).replace("isNan", "isNaN")


def declared_options():
    """From the headers: {operator: {option: the values of its enumeration, if it is one}}."""
    text = (HEADERS / "options.hpp").read_text()
    choices = {
        name: [re.sub(r"\B([A-Z])", r"-\1", item).lower() for item in re.findall(r"k(\w+)", body)]
        for name, body in re.findall(r"enum class (\w+) \{(.*?)\}", text, re.DOTALL)
    }
    choices["std::vector<Activation>"] = [
        camel_case(name) for name in re.findall(r"static Activation (\w+)\(", text)
    ]
    structs = {
        name: {
            camel_case(member): choices.get(kind, [])
            for kind, member in re.findall(r"^  ([\w:<>]+) (\w+) =", body, re.MULTILINE)
        }
        for name, body in re.findall(r"struct (\w+Options) \{(.*?)\n\};", text, re.DOTALL)
    }
    operators = {}
    methods = r"(\w+)\([^;()]*const (\w+Options)& options = \{\}\)"
    for method, struct in re.findall(methods, (HEADERS / "builder.hpp").read_text()):
        operators.setdefault(camel_case(method), {}).update(structs[struct])
    return operators
