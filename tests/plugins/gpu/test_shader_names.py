"""No name from a model reaches a shader."""

import numpy as np

from support.hostile_names import NAMES, named_model, serialised
from support.kernel_specs import DOMAIN, EXAMPLES
from tenon_ctypes import Model, Session

X = np.float32([[3, 4]])


def test_names_do_not_change_what_is_computed(gpu):
    runtime = gpu.create_runtime({"runtime.plugin_path": EXAMPLES})
    name = "".join(NAMES[kind] for kind in NAMES if kind != "bytes")
    for op, domain in ("Add", ""), ("ScaledAdd", DOMAIN):
        model = named_model(name, op)
        model.graph.node[0].domain = domain
        model.opset_import.add(domain=DOMAIN, version=1)
        outputs = Session(Model(serialised(model), runtime=runtime)).run({name + "x": X})
        np.testing.assert_array_equal(outputs[name + "y"], [[4, 6]])
