"""The table of operators is current.

The slower backends' own tests run the conformance kit, and check the cells that come from it.
"""

import pytest

from docs.operator_table import assert_table_has
from plugins.gpu.backends import MSL_CPU, OPENGL, VULKAN
from plugins.webnn.delegate import needs_openvino, strict_runtime
from support_table import LIBRARIES, column_from_node_cases, documented, measure, run_kit


@pytest.fixture(scope="module")
def operators_of_the_kit(build_dir):
    return run_kit(build_dir / LIBRARIES["cpu"]).keys()


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_whole_column(backend):
    column = measure(backend)
    assert_table_has(backend, column)
    assert column.keys() == documented()[backend].keys()


@pytest.mark.parametrize(
    ("backend", "runtime"),
    [
        ("vulkan", VULKAN.runtime),
        ("opengl", OPENGL.runtime),
        ("metal", MSL_CPU.runtime),
        pytest.param("webnn", strict_runtime, marks=needs_openvino),
    ],
)
def test_the_cells_that_the_kit_lacks(operators_of_the_kit, backend, runtime):
    assert_table_has(backend, column_from_node_cases(runtime(), leave_out=operators_of_the_kit))
