"""Users' kernels run directly on tensors, on each GPU backend."""

import ctypes as c
import json
import os
import subprocess

import numpy as np
import pytest

from support.error_codes import INVALID_ARGUMENT
from support.kernel_specs import COPY, DOMAIN, EXAMPLES, model_of, node, port, spec_of
from tenon_ctypes import BackendValue, Handle, Model, Session, TenonError, _call, _Owned, _value

RAMP = np.arange(6, dtype=np.float32)


class Kernel(_Owned):
    def __init__(self, runtime, name):
        super().__init__("kernel", "create", runtime.handle, f"{DOMAIN}::{name}".encode(), None)

    def set(self, name, value):
        if isinstance(value, str):
            _call("kernel_set_choice", self.handle, name.encode(), value.encode())
        else:
            _call("kernel_set", self.handle, name.encode(), c.c_double(value))
        return self

    def run(self, inputs, output):
        """Each is an array or a value; returns the output."""
        values = [_value(x) for x in [*inputs, output]]
        *given, result = [value.handle for value in values]
        counts = c.c_size_t(len(given)), c.c_size_t(1)
        given = (Handle * len(given))(*given)
        _call("kernel_run", self.handle, given, counts[0], c.byref(result), counts[1])
        return output


def add_kernel(runtime, body, **keys):
    spec = json.dumps(spec_of(**keys))
    _call("runtime_add_kernel", runtime.handle, spec.encode(), body.encode(), b"inline.glsl")


def example(runtime, stem, name):
    path = os.fsencode(EXAMPLES / f"{stem}.kernel.json")
    _call("runtime_add_kernel_file", runtime.handle, path)
    return Kernel(runtime, name)


def test_the_examples_agree_with_plain_cpp(gpu, build_dir, tmp_path):
    settings = gpu.settings | {"runtime.backends": gpu.name, "runtime.fallback": False}
    sections = {}
    for key, value in settings.items():
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    (tmp_path / "tenon.json").write_text(json.dumps(sections, default=str))
    variables = {"TENON_CONFIG": tmp_path / "tenon.json", "TENON_PLUGIN_PATH": gpu.library.parent}
    command = [build_dir / "bin/app_kernels", EXAMPLES]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.stdout == "scaled_add agrees\nrow_norm agrees\nhistogram agrees\n", result.stderr


def test_only_a_change_of_config_compiles(gpu, tmp_path):
    def cached():
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    runtime = gpu.create_runtime({"runtime.cache_dir": tmp_path})
    kernel = example(runtime, "scaled_add", "ScaledAdd")
    assert kernel.run([RAMP, RAMP], np.empty_like(RAMP)).tolist() == (2 * RAMP).tolist()
    compiled = cached()

    for alpha in range(-20, 20):
        x = np.arange(21 + alpha, dtype=np.float32)
        y = kernel.set("alpha", alpha).run([x, x], np.empty_like(x))
        assert y.tolist() == ((1 + alpha) * x).tolist()
    feeds = {"a": RAMP, "b": RAMP}
    model = model_of([node("ScaledAdd", ["a", "b"], ["y"], alpha=7.0)], feeds, ["y"], "fixed")
    assert Session(Model(model, runtime=runtime)).run(feeds)["y"].tolist() == (8 * RAMP).tolist()
    assert cached() == compiled

    kernel.set("ACTIVATION", "relu").set("alpha", -2)
    assert not kernel.run([RAMP, RAMP], np.ones_like(RAMP)).any()
    assert cached() > compiled


def test_values_stay_on_the_device_and_may_be_updated_in_place(gpu):
    runtime = gpu.create_runtime()
    kernel = example(runtime, "scaled_add", "ScaledAdd")
    total = BackendValue(runtime, gpu.name, np.float32, RAMP.shape)
    kernel.run([RAMP, RAMP], total)
    kernel.set("alpha", 10).run([total, RAMP], total)
    assert total.numpy().tolist() == (12 * RAMP).tolist()


def test_an_output_in_place_is_cleared_only_after_it_has_been_read(gpu):
    runtime = gpu.create_runtime()
    body = "void compute(uint index) { y_add(index, 2.0 * x_get(x_size() - 1u - index)); }"
    add_kernel(runtime, body, outputs=[port("y", shape="x.shape", atomic=True)])
    kernel = Kernel(runtime, "Mine")
    value = kernel.run([RAMP], BackendValue(runtime, gpu.name, np.float32, RAMP.shape))
    assert kernel.run([value], value).numpy().tolist() == (4 * RAMP).tolist()


def test_config_follows_the_sizes_of_each_run(gpu):
    runtime = gpu.create_runtime()
    body = "void compute(uint index) { y_set(index, x_at(index) + float(COUNT)); }"
    add_kernel(runtime, body, config=[port("COUNT", "i32", default="x.size")])
    kernel = Kernel(runtime, "Mine")
    for x in [RAMP, RAMP[:2], RAMP]:
        assert kernel.run([x], np.empty_like(x)).tolist() == (x + x.size).tolist()


def test_bad_calls_name_the_cause_and_leave_the_kernel_usable(gpu):
    runtime = gpu.create_runtime()
    kernel = example(runtime, "histogram", "Histogram").set("bins", 2)
    data, counts = np.array([0, 1, 200], np.uint8), np.empty(2, np.uint32)
    add_kernel(runtime, "\nvoid main() { oops; }")
    calls = {
        "did you mean 'bins'": lambda: kernel.set("bin", 2),
        "must be a whole number, not 2.5": lambda: kernel.set("bins", 2.5),
        "is nan, but must be from 0": lambda: kernel.set("bins", float("nan")),
        "parameter 'bins' cannot be 'many'": lambda: kernel.set("bins", "many"),
        "has 1 input, but is given 2": lambda: kernel.run([data, data], counts),
        "input 'bytes': expected uint8": lambda: kernel.run([RAMP], counts),
        r"cannot be put into uint32\[3\]": lambda: kernel.run([data], np.empty(3, np.uint32)),
        r"cannot be put into float32": lambda: kernel.run([data], RAMP[:2].copy()),
        "no kernel spec has the name": lambda: Kernel(runtime, "Absent"),
        "com.example::Mine already": lambda: add_kernel(runtime, COPY),
        "the key 'size' is unknown": lambda: add_kernel(runtime, COPY, size=1),
        "absent.kernel.json": lambda: example(runtime, "absent", "Absent"),
        "inline.glsl:2: error: 'oops'": lambda: Kernel(runtime, "Mine").run([RAMP], RAMP.copy()),
    }
    for why, call in calls.items():
        with pytest.raises(TenonError, match=why) as caught:
            call()
        assert caught.value.code == INVALID_ARGUMENT, why
    assert kernel.run([data], counts).tolist() == [2, 1]
