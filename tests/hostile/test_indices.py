"""On every backend, a bad index gives an error or a defined result, and the session goes on."""

import numpy as np
import pytest

from hostile.backends import BACKENDS, runtime_of, session_on
from hostile.index_cases import CASES, FAR, OUT_OF_RANGE, Case, picks
from plugins.cpu.operator_cases import fixed, one_node, real, run
from support.error_codes import INVALID_ARGUMENT
from tenon_ctypes import TenonError


def assert_same(actual, expected, label):
    for name, wanted in expected.items():
        np.testing.assert_allclose(actual[name], wanted, 1e-4, 1e-4, err_msg=label, strict=True)


def check(case, session, oracle):
    sound = case.graph.feeds()
    for value, feeds in case.spoilt_feeds():
        if case.message is None:
            assert_same(session.run(feeds), oracle.run(feeds), f"with {value}")
        else:
            with pytest.raises(TenonError, match=case.message) as refusal:
                session.run(feeds)
            assert refusal.value.code == INVALID_ARGUMENT, value
        assert_same(session.run(sound), oracle.run(sound), f"after {value}")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CASES)
def test_a_bad_value_spoils_only_its_run(backend, name):
    model = CASES[name].graph.serialise()
    check(CASES[name], session_on(backend, model), session_on("reference", model))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_backend_itself_checks_the_commonest(backend):
    """It may leave the other operators to `reference`."""
    for name in ["Gather", "Gather from weights", "GatherElements", "GatherND", "ScatterND"]:
        model = session_on(backend, CASES[name].graph.serialise()).model
        assert {node.backend for node in model.placement()} == {backend}, name


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("encoding", ["q8", "q4", "fp16"])
def test_a_table_that_stays_encoded(tmp_path, backend, encoding):
    graph = one_node("Gather", fixed(real(50, 64)), picks(2, 3))
    (tmp_path / "table.onnx").write_bytes(graph.serialise())
    package = runtime_of("reference").convert(tmp_path / "table.onnx", tmp_path / "table", encoding)
    case = Case(graph, "x1", OUT_OF_RANGE, [50, -51, *FAR])
    check(case, session_on(backend, package), session_on("reference", package))


def test_what_lies_outside_is_left_out():
    """The results that the other backends are compared with above."""
    hot = run(
        one_node("OneHot", np.array([3, -4, 2**32, -1]), fixed(3), fixed([0, 1])), "reference"
    )
    assert hot["y0"].tolist() == [[0, 0, 0]] * 3 + [[0, 0, 1]]

    image, grid = np.float32([[[1, 2]]]), np.float32([[[np.inf], [-np.inf], [np.nan]]])
    for padding, wanted in [("zeros", [0, 0, 0]), ("border", [2, 1, 0])]:
        sampled = run(one_node("GridSample", image, grid, padding_mode=padding), "reference")
        assert sampled["y0"].ravel().tolist() == wanted
