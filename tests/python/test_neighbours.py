"""Tenon among other people's packages."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import DEMO, ROOT

pytestmark = pytest.mark.full


TOGETHER = """
images = torch.rand(8, 3, 48, 48)
torch.nn.Conv2d(3, 8, 3)(images)
ours, theirs = (engine.InferenceSession(sys.argv[1]) for engine in (tenon, onnxruntime))
(expected,) = theirs.run(None, {"image": images.numpy()})
for source in (images, images.to(memory_format=torch.channels_last)):
    (result,) = ours.run(None, {"image": source})
    torch.testing.assert_close(torch.from_dlpack(result), torch.tensor(expected), rtol=0, atol=1e-4)
halves = images.bfloat16()
assert torch.from_dlpack(tenon.Tensor(halves)).data_ptr() == halves.data_ptr()
print("agreed")
"""


@pytest.mark.parametrize("order", ["tenon, torch, onnxruntime", "onnxruntime, torch, tenon"])
def test_shares_a_process_with_torch_and_onnxruntime(python, order):
    script = f"import sys, {order}\n{TOGETHER}"
    assert python("-c", script, DEMO / "shapes.onnx", environment="venv-full") == "agreed\n"


def test_rapidocr_and_magika_give_the_same_answers(python):
    ours, theirs = (
        json.loads(python(Path(__file__).with_name("clients.py"), engine, environment="venv-full"))
        for engine in ("tenon", "onnxruntime")
    )
    assert ours.pop("scores") == pytest.approx(theirs.pop("scores"), abs=1e-3)
    assert ours == theirs
    assert "20471" in ours["texts"][1]
    assert "png" in ours["labels"]


# A network of its own, with nothing but loopback.
OFFLINE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
ON_LOCAL_RAY = """
import runpy, sys, ray
ray.init(
    "local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False,
    object_store_memory=200 << 20, _node_ip_address="127.0.0.1",
)
assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
ray.shutdown()
"""


def test_the_ray_example_classifies_pictures(python, tmp_path):
    if not shutil.which("unshare") or subprocess.call([*OFFLINE, "true"]) != 0:
        pytest.skip("needs `unshare`, `ip` and network namespaces")
    (tmp_path / "pictures").mkdir()
    names = [f"{index}.png" for index in range(4)]
    for name in names:
        shutil.copy(DEMO / "sample.png", tmp_path / "pictures" / name)
    # Without this file, Ray asks the clouds' metadata servers where it is, even with no statistics.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    loopback_only = {
        "HOME": str(tmp_path),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps it to loopback
        "RAY_USAGE_STATS_ENABLED": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    example = ROOT / "sdk/examples/python/ray_batches.py"
    arguments = ["-c", ON_LOCAL_RAY, example, DEMO / "shapes.onnx", tmp_path / "pictures"]
    printed = python(*arguments, environment="venv-full", variables=loopback_only, launcher=OFFLINE)
    star = (DEMO / "labels.txt").read_text().split().index("star")
    assert {f"{name} {star}" for name in names} <= set(printed.splitlines())
