"""Past a limit comes an error that names it, and within it the model runs."""

import json
import resource

import numpy as np
import pytest
from onnx import AttributeProto, ModelProto

from core.limits import hostile
from core.limits.hostile import endless, graph, integers, ones, repeated
from support.error_codes import LIMIT
from support.stored_models import external_model
from tenon_ctypes import BackendValue, Model, Runtime, Session, TenonError

TERA = 1 << 40
SMALL_MEMORY = "limits.memory_bytes=32M"
FROM_DATA = "n = Cast<to = 7>(x)" + integers("k", TERA // 2) + "dims = Mul(n, k)"
EMPTY_SEQUENCE = "s = SequenceEmpty()"

# The model, the command that must refuse it, a setting, and what the message says before the key.
BOMBS = {
    "ConstantOfShape": (
        graph(ones("y", TERA)),
        "inspect",
        None,
        "spans 4T, past the limit of 16G",
        "tensor_bytes",
    ),
    "Expand": (
        graph(integers("d", 1 << 20, 1 << 20) + "y = Expand(x, d)"),
        "inspect",
        None,
        "float32[1048576, 1048576]",
        "tensor_bytes",
    ),
    "Tile": (
        graph(integers("d", TERA) + "y = Tile(x, d)"),
        "inspect",
        None,
        "spans 4T",
        "tensor_bytes",
    ),
    "Range": (
        graph(
            "a = Constant<value_int = 1>() b = Constant<value_float = 1e12>()"
            " c = CastLike(a, b) y = Range(c, b, c)"
        ),
        "inspect",
        None,
        "spans 3.6",
        "tensor_bytes",
    ),
    "doubled constants": (
        graph(
            ones("v0", 1024) + repeated("$out = Concat<axis = 0>($in, $in)", 30) + "y = Neg(v30)"
        ),
        "inspect",
        None,
        "spans 32G",
        "tensor_bytes",
    ),
    "empty but long": (
        graph(ones("e", TERA, 0) + "s = SplitToSequence(e) y = ConcatFromSequence<axis = 0>(s)"),
        "inspect",
        None,
        "spans 4T",
        "tensor_bytes",
    ),
    "a size from data": (
        graph(FROM_DATA + " y = Expand(x, dims)"),
        "run",
        None,
        "spans 4T",
        "tensor_bytes",
    ),
    "NonZero": (
        graph(integers("d", 64, 64, 64) + "e = Expand(x, d) y = NonZero(e)", output="int64[] y"),
        "run",
        "limits.tensor_bytes=2M",
        "spans 6M",
        "tensor_bytes",
    ),
    "a carried value": (
        endless("next = Concat<axis = 0>(last, last)"),
        "run",
        "limits.tensor_bytes=1M",
        "spans 2M",
        "tensor_bytes",
    ),
    "the default memory": (
        graph(integers("d", 1 << 30) + "y = Expand(x, d)"),
        "run",
        None,
        "limit of 2.4G",
        "memory_bytes",
    ),
    "scratch": (hostile.all_alive(20, 1 << 28), "run", None, "of memory is needed", "memory_bytes"),
    "packed weights": (
        graph(ones("w", 1 << 20) + "y = Add(x, w)"),
        "inspect",
        "limits.memory_bytes=2M",
        "4M of memory",
        "memory_bytes",
    ),
    "a sequence": (
        endless("next = SequenceInsert(last, x)", EMPTY_SEQUENCE, "seq(float[])"),
        "run",
        SMALL_MEMORY,
        "limit of 32M",
        "memory_bytes",
    ),
    "scanned outputs": (
        endless("next = Identity(last) item = Identity(x)", scanned=True),
        "run",
        SMALL_MEMORY,
        "limit of 32M",
        "memory_bytes",
    ),
    "empty items": (
        graph(ones("e", 1 << 31, 0) + "s = SplitToSequence(e) y = ConcatFromSequence<axis = 0>(s)"),
        "run",
        None,
        "1T of memory",
        "memory_bytes",
    ),
    "the graph itself": (
        hostile.doubling_functions(18),
        "inspect",
        SMALL_MEMORY,
        "limit of 32M",
        "memory_bytes",
    ),
    "a repeated name": (
        graph(
            f"v0 = Identity({'x' * 200_000})"
            + repeated("$out = Add($in, v0)", 1000)
            + "y = Neg(v1000)",
            f"float[1] {'x' * 200_000}",
        ),
        "inspect",
        SMALL_MEMORY,
        "limit of 32M",
        "memory_bytes",
    ),
    "long names in a function": (
        hostile.long_names_in_a_function(3000),
        "inspect",
        SMALL_MEMORY,
        "limit of 32M",
        "memory_bytes",
    ),
    "long expressions in a loop": (
        hostile.long_expressions_in_a_loop(),
        "inspect",
        "limits.nodes=5000",
        "settle their shapes",
        "nodes",
    ),
    "long expressions": (
        hostile.long_expressions(2000),
        "inspect",
        SMALL_MEMORY,
        "limit of 32M",
        "memory_bytes",
    ),
    "an input's rank": (
        graph("y = Neg(x)", f"float{[1] * 33} x"),
        "inspect",
        None,
        "input 'x' has rank 33, past the limit of 32",
        "rank",
    ),
    "a computed rank": (
        graph(integers("d", *[1] * 5000) + "y = Reshape(x, d)"),
        "inspect",
        None,
        "rank 5000",
        "rank",
    ),
    "a doubled rank": (
        graph(
            integers("d", 1, 1)
            + "n = Cast<to = 7>(x) v0 = Reshape(n, d)"
            + repeated("$out = Gather($in, $in)", 40)
            + "y = Cast<to = 1>(v40)"
        ),
        "inspect",
        None,
        "rank 33",
        "rank",
    ),
    "a growing rank": (
        endless(
            "list = SequenceConstruct(last) next = ConcatFromSequence<axis = 0, new_axis = 1>(list)"
        ),
        "run",
        "limits.rank=8",
        "rank 9",
        "rank",
    ),
    "functions": (
        hostile.doubling_functions(40),
        "inspect",
        "limits.nodes=5000",
        "5001 nodes, past the limit of 5000",
        "nodes",
    ),
    "nested loops": (
        hostile.nested_loops(30),
        "inspect",
        "limits.nodes=5000",
        "settle their shapes",
        "nodes",
    ),
    "nested loops around a wide node": (
        hostile.nested_loops(8, width=20_000),
        "inspect",
        "limits.nodes=50000",
        "settle their shapes",
        "nodes",
    ),
    "a decomposition": (
        graph('y = Einsum<equation = "i' + ",i" * 499 + '">(x' + ", x" * 499 + ")"),
        "inspect",
        "limits.nodes=100",
        "101 nodes",
        "nodes",
    ),
    "subgraphs": (hostile.nested_ifs(65), "inspect", None, "64", "nesting"),
    "a sparse weight": (hostile.sparse(1 << 31), "inspect", None, "", "inflated_bytes"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused(capped, name):
    model, command, setting, cause, key = BOMBS[name]
    result = capped(command, model, *(["--set", setting] if setting else []))
    assert result.returncode == 2, result.stderr
    assert cause in result.stderr
    assert f"limits.{key}" in result.stderr


FLOOD = 200_000
PADDINGS = {
    "nodes": lambda into: into.MergeFromString(b"\x0a\x00" * FLOOD),
    "a node's inputs": lambda into: into.node[0].input.extend([""] * FLOOD),
    "an attribute": lambda into: into.node[0].attribute.add(name="a", ints=[0] * FLOOD),
    "a weight": lambda into: into.initializer.add(name="w", data_type=3, int32_data=[0] * FLOOD),
    "a shape": lambda into: into.input[0].type.tensor_type.shape.MergeFromString(
        b"\x0a\x00" * FLOOD
    ),
    "a sparse weight": lambda into: into.MergeFrom(hostile.sparse(1 << 20).graph),
}


@pytest.mark.parametrize("name", PADDINGS)
def test_parsing_onnx_counts_against_the_memory(name):
    runtime = Runtime({"runtime.backends": "reference", "limits.memory_bytes": "2M"})
    with pytest.raises(TenonError, match=r"reading the file takes .*limits\.memory_bytes"):
        Model(hostile.padded(PADDINGS[name]).SerializeToString(), runtime=runtime)


def test_a_list_of_numbers_counts_for_little_more_than_it_takes():
    model = graph("c = Constant<value_floats = [1.0]>() y = Add(x, c)")
    model.graph.node[0].attribute[0].floats.extend([1] * FLOOD)
    runtime = Runtime({"runtime.backends": "reference", "limits.memory_bytes": "8M"})
    assert Model(model.SerializeToString(), runtime=runtime).outputs == ["y"]


def test_parsing_json_counts_against_the_memory(tmp_path):
    runtime = Runtime({"runtime.backends": "reference", "limits.memory_bytes": "2M"})
    (tmp_path / "model.onnx").write_bytes(hostile.chain(2).SerializeToString())
    runtime.convert(tmp_path / "model.onnx", tmp_path / "package")
    index = tmp_path / "package" / "graph.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"padding": [0] * FLOOD}))
    with pytest.raises(TenonError, match=r"reading the file takes .*limits\.memory_bytes"):
        Model(index, runtime=runtime)


def test_a_file_that_cannot_be_mapped_is_not_blamed_for_it(capped, tmp_path):
    with (tmp_path / "weights.bin").open("wb") as sparse:
        sparse.truncate(8 << 30)
    result = capped("inspect", ModelProto.FromString(external_model("weights.bin")))
    assert "no memory is left to map" in result.stderr


def test_a_small_constant_is_not_copied_for_each_use(capped):
    model = graph(ones("c", 1024) + "y = Sum(x)", "float[1024] x")
    model.graph.node[-1].input.extend(["c"] * 100_000)
    result = capped("inspect", model, caps={resource.RLIMIT_DATA: 300 << 20})
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_profile_counts_against_the_memory(backend):
    runtime = Runtime({"runtime.backends": backend, "limits.memory_bytes": "2M"})
    session = Session(Model(endless("next = Neg(last)").SerializeToString(), runtime=runtime))
    session.set_profiling(True)
    with pytest.raises(TenonError, match=r"limits\.memory_bytes"):
        session.run({"x": np.ones(1, np.float32)})
    assert Model(hostile.chain(400).SerializeToString(), runtime=runtime).outputs == ["y"]


@pytest.mark.parametrize("backend", ["reference", "testdev"])
def test_memory_is_counted_on_other_backends(capped, build_dir, backend):
    plugins = ["--plugin-dir", build_dir / "test-plugins" / "testdev"]
    settings = ["--set", SMALL_MEMORY, "--set", "runtime.min_island_nodes=0"]
    result = capped(
        "run", hostile.all_alive(20, 1 << 20), "--backend", backend, *plugins, *settings
    )
    assert "raise limits.memory_bytes" in result.stderr


@pytest.mark.parametrize(
    ("key", "model", "enough", "too_little"),
    [
        ("rank", graph("y = Neg(x)", f"float{[1] * 40} x"), 40, 39),
        ("nodes", hostile.chain(100), 100, 99),
        ("nesting", hostile.nested_ifs(70), 70, 69),
        ("tensor_bytes", graph(integers("d", 1024) + "y = Tile(x, d)"), "4K", 4095),
        ("inflated_bytes", hostile.sparse(1 << 20), "5 MiB", "3mb"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_load_may_have_its_own_limits(key, model, enough, too_little):
    runtime = Runtime({"runtime.backends": "cpu", f"limits.{key}": too_little})
    with pytest.raises(TenonError, match=f"limits.{key}") as refusal:
        Model(model.SerializeToString(), runtime=runtime)
    assert refusal.value.code == LIMIT
    assert Model(model.SerializeToString(), {f"limits.{key}": enough}, runtime).placement()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("tensor_bytes", "1.5G", "a whole number of bytes, or of K, M, G or T"),
        ("tensor_bytes", "4 apples", "such as 512M"),
        ("tensor_bytes", "9000000T", "such as 512M"),
        ("tensor_bytes", "-1", "such as 512M"),
        ("nesting", 257, "expected 1 to 256, got 257"),
        ("memory_bytes", "1M", "cannot change for one model"),
    ],
)
def test_a_bad_limit_is_an_error(key, value, message):
    with pytest.raises(TenonError, match=message):
        Model(hostile.chain(2).SerializeToString(), {f"limits.{key}": value}, Runtime())


def test_memory_comes_back_and_the_session_goes_on():
    runtime = Runtime({"runtime.backends": "cpu", "limits.memory_bytes": "16M"})
    filler = graph("y = Expand(x, dims)", "float[1] x, int64[1] dims").SerializeToString()

    def fill(session, megabytes):
        inputs = {"x": np.ones(1, np.float32), "dims": np.array([megabytes << 18])}
        assert session.run(inputs)["y"].sum() == megabytes << 18

    for _ in range(3):
        first, second = (Session(Model(filler, runtime=runtime)) for _ in range(2))
        fill(first, 10)
        with pytest.raises(
            TenonError, match=r"10M of memory is needed beside the 10.*16M"
        ) as error:
            fill(second, 10)
        assert error.value.code == LIMIT
        fill(second, 4)
        del first, second, error


def test_a_placeholder_has_a_short_name():
    with pytest.raises(TenonError, match="a placeholder's name has 5000 bytes"):
        Model(graph("y = Neg(x)", f"float[{'n' * 5000}] x").SerializeToString())


def test_values_and_views_are_bounded():
    runtime = Runtime({"runtime.backends": "cpu", "limits.memory_bytes": "16M"})
    for shape, key in [([TERA], "tensor_bytes"), ([1] * 33, "rank"), ([1 << 23], "memory_bytes")]:
        with pytest.raises(TenonError, match=f"limits.{key}"):
            BackendValue(runtime, "cpu", np.float32, shape)
    model = Model(graph("y = Neg(x)", "float[n] x").SerializeToString(), runtime=runtime)
    for size, key in [(TERA, "tensor_bytes"), (1 << 23, "memory_bytes")]:
        with pytest.raises(TenonError, match=f"limits.{key}"):
            Session(model).input_view("x", [size])


def test_a_branch_that_is_not_taken_is_no_reason_to_refuse(capped, tmp_path):
    model = graph(f"""c = Cast<to = 9>(x)
        y = If(c) <then_branch = t () => (float[] a) {{ a = Neg(x) }},
                   else_branch = e () => (float[] b) {{ {ones("b", TERA)} }}>""")
    assert capped("run", model).returncode == 0
    assert np.load(tmp_path / "output_0.npy") == [-2]


SQUARE = ones("v0", 1024, 1024)
LINE = ones("a", 1, 1, 1 << 19) + ones("b", 1, 1, 1 << 18)
# With constant inputs, each of these would take hours at the least.
COSTLY = {
    "Loop": endless("next = Neg(last)", ones("s", 1)),
    "Conv": graph(LINE + "y = Conv(a, b)"),
    "MaxPool": graph(LINE + f"y = MaxPool<kernel_shape = [{1 << 18}]>(a)"),
    "MatMul": graph(SQUARE + repeated("$out = MatMul($in, v0)", 3000) + "y = Neg(v3000)"),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_load_leaves_costly_constants_to_the_run(capped, name):
    result = capped("inspect", COSTLY[name], "--json")
    assert result.returncode == 0, result.stderr
    assert f'"{name}"' in json.dumps(json.loads(result.stdout)["plan"])


@pytest.mark.parametrize(("rank", "is_folded"), [(1, True), (32, False)])
def test_folding_is_charged_for_its_axes(capped, rank, is_folded):
    start = ones("v0", 1 << 20, *[1] * (rank - 1))
    model = graph(start + repeated("$out = Neg($in)", 60) + "y = Add(x, v60)")
    result = capped("inspect", model, "--json")
    assert result.returncode == 0, result.stderr
    assert ('"Neg"' not in result.stdout) == is_folded


@pytest.mark.parametrize("step", ["", "./"], ids=["one name", "many spellings"])
def test_weights_that_overlap_earn_no_more_folding(capped, tmp_path, step):
    model = graph(repeated("$out = Neg($in)", 400) + "y = Add(x, v400)")
    (tmp_path / "weights").write_bytes(bytes(5 << 20))
    for index in range(50):
        weight = model.graph.initializer.add(name=f"w{index}" if index else "v0", dims=[1 << 20])
        weight.data_type, weight.data_location = weight.FLOAT, weight.EXTERNAL
        name = step * index + "weights"
        for key, value in {"location": name, "offset": 4 * index, "length": 4 << 20}.items():
            weight.external_data.add(key=key, value=str(value))
    result = capped("inspect", model, "--json")
    assert '"Neg"' in result.stdout, result.stderr


def test_a_model_cannot_use_up_the_mappings_of_the_process(capped, tmp_path):
    model = graph("y = Add(x, w0)")
    for index in range(20_001):
        (tmp_path / f"w{index}").write_bytes(bytes(4))
        weight = model.graph.initializer.add(name=f"w{index}", dims=[1])
        weight.data_type, weight.data_location = weight.FLOAT, weight.EXTERNAL
        weight.external_data.add(key="location", value=weight.name)
    assert "the model names more than 20000 files" in capped("inspect", model).stderr


def test_expressions_that_explode_are_forgotten(capped):
    """Squaring a sum of placeholders sixty times."""
    inputs = ", ".join(f"float[n{index}] x{index}" for index in range(12))
    joined = ", ".join(f"x{index}" for index in range(12))
    body = f"all = Concat<axis = 0>({joined}) v0 = Shape(all)"
    body += repeated("$out = Mul($in, $in)", 60) + "y = ConstantOfShape(v60)"
    result = capped("inspect", graph(body, inputs), "--json")
    assert result.returncode == 0, result.stderr
    assert len(result.stdout) < 1 << 20


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (hostile.chain(5000), 2),
        (hostile.nested_ifs(64), 2),
        (graph(ones("v0", 2048) + repeated("$out = Neg($in)", 5000) + "y = Mul(x, v5000)"), 2),
    ],
    ids=["chain", "nested", "folded"],
)
def test_a_small_stack_is_enough(capped, tmp_path, model, expected):
    result = capped("run", model, caps={resource.RLIMIT_STACK: 512 << 10})
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), expected)


def test_the_deepest_nesting_can_be_inspected(capped):
    result = capped("inspect", hostile.nested_ifs(256), "--set", "limits.nesting=256")
    assert result.returncode == 0, result.stderr


def test_a_flood_of_attributes_is_refused_by_its_first():
    proto = graph("y = Relu(x)")
    for index in range(200_000):
        proto.graph.node[0].attribute.add(name=f"a{index}", type=AttributeProto.INT, i=1)
    with pytest.raises(TenonError, match="attribute 'a0' is unknown"):
        Model(proto.SerializeToString(), {"runtime.backends": "reference"})
