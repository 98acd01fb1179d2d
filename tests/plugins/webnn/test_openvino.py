"""The openvino driver: conformance, whole models, and living in one process with the rest."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pytest

from conformance.checking import DECLINED, check_all, kit_filters
from conformance.test_edge_cases import edge_case_tolerances
from conformance.test_onnx_backend_tests import DATA, EXPECTED_FAILURES, tolerance_of
from docs.operator_table import assert_table_agrees_with_kit
from models.test_full import model_folder
from plugins.webnn.delegate import STRICT, assert_close, needs_openvino, strict_runtime
from support.error_codes import UNAVAILABLE
from support.hostile_names import NAMES, named_model, serialised
from support.onnx_models import write_test_dir
from support.text_models import random_inputs, text_model
from tenon_ctypes import Model, Session, TenonError
from testdir import MODEL_FILE
from workload import Workload

pytestmark = needs_openvino

HALVES_OF_THE_KIT = [
    kit_filters("webnn/operators/", ascii_uppercase[:18]),
    kit_filters("webnn/operators/", ascii_uppercase[18:] + ascii_lowercase)
    + kit_filters("webnn/", ascii_lowercase.replace("o", "")),
]

CONVOLUTIONAL = text_model(
    "float[n,3,h,20] x, float[16,3,3,3] W, float[16,1,3,3] D, float[16,16,1,1] P, float[5,16] F",
    """
    zero = Constant<value_float=0.0>()  six = Constant<value_float=6.0>()
    a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, W)  b = Relu(a)
    c = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(b)
    d = Conv<pads=[1,1,1,1], group=16>(c, D)  e = Clip(d, zero, six)
    f = Conv(e, P)  g = Add(f, c)  m = GlobalAveragePool(g)  v = Flatten(m)
    y = Gemm<transB=1>(v, F)
    """,
)
# Its weight is large enough to be lent to the graphs of later shapes.
TRANSFORMER = text_model(
    "int64[n,h] ids, int64[n,h] mask, float[3,128] E, float[128] G, float[128,128] W",
    """
    axes = Constant<value_ints=[1,2]>()  one = Constant<value_int=1>()
    x = Gather(E, ids)  a = LayerNormalization(x, G)  q = MatMul(a, W)
    raised = Add(mask, one)  odd = Greater(raised, one)  flags = Unsqueeze(odd, axes)
    bias = Cast<to=1>(flags)
    b = Attention<q_num_heads=2, kv_num_heads=2, scale=0.01>(q, a, a, bias)  y = Gelu(b)
    """,
)
SIZES = [{"n": 1, "h": 9}, {"n": 2, "h": 16}, {"n": 1, "h": 9}]


def check_sizes(model, session):
    reference = Session(Model(model.SerializeToString(), {"runtime.backends": "reference"}))
    rng = np.random.default_rng(2)
    for sizes in SIZES:
        inputs = random_inputs(model, sizes, rng)
        assert_close(session.run(inputs), reference.run(inputs), 1e-3)


@pytest.fixture
def case_folder(tmp_path):
    inputs = random_inputs(CONVOLUTIONAL, SIZES[0], np.random.default_rng(3))
    expected = Session(Model(CONVOLUTIONAL.SerializeToString())).run(inputs)
    return write_test_dir(tmp_path / "case", CONVOLUTIONAL, [inputs], [expected])


def test_the_conformance_kit_passes(tenon, build_dir):
    def conform(part):
        return tenon("conform", build_dir / "lib/tenon/tenon_webnn.so", *part, "--json")

    # OpenVINO compiles on one core, so two halves of the cases run side by side.
    with ThreadPoolExecutor(2) as pool:
        halves = list(pool.map(conform, HALVES_OF_THE_KIT))
    for process in halves:
        assert process.returncode == 0, process.stderr
    assert_table_agrees_with_kit("webnn", halves)


@pytest.mark.full
def test_every_node_case_that_it_takes_passes(tenon):
    folders = {path.parent for path in (DATA / "node").glob("*/model.onnx")}
    tolerances = {f: tolerance_of(f) for f in sorted(folders - EXPECTED_FAILURES.keys())}

    failures = check_all(lambda *words: tenon(*words, "--strict"), "webnn", tolerances)

    assert {f.name: text for f, text in failures.items() if DECLINED not in text} == {}
    print(f"{len(tolerances) - len(failures)} of {len(tolerances)} pass under --strict")
    assert len(failures) < len(tolerances) / 2


def test_the_edge_cases_pass(tenon, shared_dir):
    assert check_all(tenon, "webnn,cpu", edge_case_tolerances(shared_dir)) == {}


@pytest.mark.parametrize("power", ["default", "high-performance", "low-power"])
@pytest.mark.parametrize("model", [CONVOLUTIONAL, TRANSFORMER], ids=["images", "tokens"])
def test_a_small_model_runs_alone_at_changing_sizes(model, power):
    settings = STRICT | {"webnn.power_preference": power}
    check_sizes(model, Session(Model(model.SerializeToString(), settings)))


@pytest.mark.full
@pytest.mark.parametrize("name", ["resnet50", "mobilenet_v2", "bert_base"])
def test_a_suite_model_matches_pytorch_under_strict(name):
    folder = model_folder("suite", name)
    session = Session(Model(folder / MODEL_FILE, STRICT))
    workload = Workload(folder)
    for index in [*range(len(workload.data_sets)), 0]:
        workload.check_data_set(session.run, index)


def test_a_new_shape_copies_no_weight():
    layers = range(10)
    weights = ", ".join(f"float[1024,1024] W{layer}" for layer in layers)
    products = " ".join(f"x{layer + 1} = MatMul(x{layer}, W{layer})" for layer in layers)
    model = text_model(f"float[n,1024] x0, {weights}", products, "x10")
    session = Session(Model(model.SerializeToString(), STRICT))

    def resident_bytes_after(size):
        session.run({"x0": np.ones((size, 1024), np.float32)})
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    resident = [resident_bytes_after(size) for size in range(2, 8)]
    # Four more shapes together cost less than one copy.
    assert resident[-1] - resident[1] < len(layers) * 1024 * 1024 * 4


def test_a_compiled_graph_comes_back_from_the_cache(tenon, case_folder, tmp_path):
    def check(cache):
        options = ["--set", f"webnn.cache={cache}", "--verbose"]
        process = tenon(
            *("check", case_folder, "--backend", "webnn", "--strict", "--atol", 1e-3, *options),
            env={"XDG_CACHE_HOME": tmp_path / "cache"},
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return "restored a graph" in process.stderr

    assert [check(cache) for cache in ("always", "always", "never")] == [False, True, False]


@pytest.mark.parametrize("kind", ["gpu", "npu"])
def test_a_missing_device_is_unavailable(kind):
    if Path({"gpu": "/dev/dri", "npu": "/dev/accel"}[kind]).exists():
        pytest.skip(f"this machine may have a {kind}")
    with pytest.raises(TenonError, match=f"OpenVINO finds no {kind.upper()}") as raised:
        Model(CONVOLUTIONAL.SerializeToString(), STRICT | {"webnn.device_type": kind})
    assert raised.value.code == UNAVAILABLE


def test_openvino_is_loaded_only_when_the_backend_is_named(tenon, case_folder):
    def loads_openvino(*arguments):
        process = tenon(*arguments, env={"LD_DEBUG": "files"})
        assert process.returncode == 0, process.stdout
        return "libopenvino" in process.stderr

    assert not loads_openvino("plugins")
    assert "backend webnn: not started" in tenon("plugins").stdout
    assert not loads_openvino("check", case_folder, "--atol", 1e-3)
    assert loads_openvino("plugins", "--backend", "webnn")


BOTH_IN_ONE_PROCESS = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tenon_ctypes import Model, Session
from workload import Workload

folder, workload, sessions = Path(sys.argv[1]), Workload(Path(sys.argv[1])), []
for backend in sys.argv[3:]:
    settings = {"runtime.backends": backend, "runtime.fallback": False, "cpu.threads": 2}
    settings["cpu.scheduler"] = sys.argv[2]
    sessions.append(Session(Model(folder / "model.onnx", settings)))
    workload.check_data_set(sessions[-1].run, 0)
with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda s: [workload.check_data_set(s.run, 0) for _ in range(50)], sessions))
survivor = sessions.pop(0)
sessions.clear()
workload.check_data_set(survivor.run, 0)
mapped = {line.split()[-1] for line in open("/proc/self/maps")}
print(json.dumps([path for path in mapped if "/libtbb.so" in path]))
"""


@pytest.mark.parametrize("order", [("cpu", "webnn"), ("webnn", "cpu")], ids="-".join)
@pytest.mark.parametrize("scheduler", ["own", "tbb"])
def test_it_shares_one_tbb_with_the_cpu_backend(case_folder, scheduler, order):
    process = subprocess.run(
        [sys.executable, "-c", BOTH_IN_ONE_PROCESS, case_folder, scheduler, *order],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert len(json.loads(process.stdout)) == 1


def test_names_do_not_change_what_is_computed():
    name = "".join(NAMES[kind] for kind in NAMES if kind != "bytes")
    session = Session(Model(serialised(named_model(name)), runtime=strict_runtime()))
    assert_close(
        session.run({name + "x": np.float32([[3, 4]])}), {name + "y": np.float32([[4, 6]])}
    )
