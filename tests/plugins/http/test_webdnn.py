"""WebDNN directories, from the real converter, over HTTP."""

import json

import pytest

from plugins.webdnn.networks import Network, classifier
from tenon_ctypes import Model, Runtime, TenonError


@pytest.mark.parametrize("encoding", ["raw", "eightbit"])
def test_converted_at_decides_whether_the_weights_are_fetched(load, server, tmp_path, encoding):
    server.validators = set()
    runtime = Runtime({"runtime.backends": "reference", "cache.dir": load.cache})
    network = Network(classifier)
    url = server.publish(network.convert(tmp_path / "net", "fallback", encoding))
    for _ in range(2):
        network.check(Model(url, runtime=runtime))
    assert server.statuses("graph_fallback.json") == [200, 200]
    assert server.statuses("weight_fallback.bin") == [200]

    descriptor = json.loads(server.files["/net/graph_fallback.json"])
    descriptor["converted_at"] += 1
    server.files["/net/graph_fallback.json"] = json.dumps(descriptor).encode()
    network.check(Model(url, runtime=runtime))
    assert server.statuses("weight_fallback.bin") == [200, 200]

    server.stop()
    for strategy in ("latest", "cacheFirst", "cacheOnly"):
        network.check(Model(url, {"cache.strategy": strategy}, runtime))


def test_damaged_weights_stay_out_of_the_cache(load, server, tmp_path):
    runtime = Runtime({"runtime.backends": "reference", "cache.dir": load.cache})
    network = Network(classifier)
    url = server.publish(network.convert(tmp_path / "net", "fallback", "eightbit"))
    good = server.files["/net/weight_fallback.bin"]
    server.files["/net/weight_fallback.bin"] = good[:-200] + bytes(8) + good[-192:]
    with pytest.raises(TenonError, match="damaged block"):
        Model(url, runtime=runtime)
    server.files["/net/weight_fallback.bin"] = good
    network.check(Model(url, runtime=runtime))
