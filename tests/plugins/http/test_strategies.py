"""Which copy each strategy gives, and what it asks of the server."""

import subprocess
import time

import pytest

from plugins.http.loader import WEIGHT_BYTES
from plugins.http.server import Fault
from support.onnx_models import parse_model

STRATEGIES = ["latest", "networkFirst", "cacheFirst", "networkOnly", "cacheOnly"]
SUFFIXES = {"package": "", "onnx": "/model.onnx"}

# The cache holds version 1. The server has version 2, unless it is "fresh".
VERSIONS = {
    "fresh": [1, 1, 1, 1, 1],
    "stale": [2, 2, 1, 2, 1],
    "down": [1, 1, 1, None, 1],
    "slow": [2, 2, 1, 2, 1],
    "stalled": [1, 1, 1, None, 1],
    "cut off": [1, 1, 1, None, 1],
}
CAUSES = {"down": "connect", "stalled": "http.timeout_ms", "cut off": "bytes"}


def put_in_state(server, state):
    """Returns the settings that go with the state."""
    if state == "down":
        server.stop()
    server.faults["/net/weights.bin"] = {
        "slow": Fault(pause=0.015),
        "stalled": Fault(stall_at=WEIGHT_BYTES // 2),
        "cut off": Fault(cut_at=WEIGHT_BYTES // 2),
    }.get(state, Fault())
    server.requests.clear()
    return {"http_timeout_ms": 200} if state == "stalled" else {}


@pytest.mark.parametrize("kind", SUFFIXES)
@pytest.mark.parametrize("state", VERSIONS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_a_cached_copy(load, server, model, strategy, state, kind):
    url = server.publish(model(1, kind)) + SUFFIXES[kind]
    assert load(url).version == 1
    if state != "fresh":
        server.publish(model(2, kind))
    result = load(url, cache_strategy=strategy, **put_in_state(server, state))

    assert result.version == VERSIONS[state][STRATEGIES.index(strategy)], result.log
    if strategy.startswith("cache"):
        assert not server.requests
    elif state in CAUSES:
        assert CAUSES[state] in result.log
        assert ("warning: using the cached copy" in result.log) == (strategy != "networkOnly")
    else:
        unchanged = (strategy, state) == ("latest", "fresh")
        assert (200 in server.statuses("weights.bin")) != unchanged
    assert load.cached_version(url) == (result.version or 1)


@pytest.mark.parametrize("state", ["fresh", "down", "slow", "stalled", "cut off"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_an_empty_cache(load, server, model, strategy, state):
    url = server.publish(model(1))
    result = load(url, cache_strategy=strategy, **put_in_state(server, state))
    if strategy == "cacheOnly":
        assert "not in the cache" in result.log
        assert not server.requests
    else:
        assert CAUSES.get(state, "") in result.log
    works = strategy != "cacheOnly" and state not in CAUSES
    assert result.version == (1 if works else None)
    assert load.listed() == ([url] if works else [])


def test_latest_asks_only_for_the_graph_of_an_unchanged_package(load, server, model):
    server.validators = set()
    url = server.publish(model(1))
    assert [load(url).version, load(url).version] == [1, 1]
    assert server.statuses("graph.json") == [200, 200]
    assert server.statuses("weights.bin") == [200]


def test_latest_with_dates_alone(load, server, model):
    server.validators = {"Last-Modified"}
    url = server.publish(model(1, "onnx"), modified=2000) + "/model.onnx"
    assert load(url).version == 1
    files = load.files()
    assert load(url).version == 1
    assert load.files() == files

    server.publish(model(2, "onnx"), modified=1000)  # back to an older file
    assert load(url).version == 2

    # A date that is not yet past may come to stand for other contents.
    for version in (1, 2):
        server.publish(model(version, "onnx"), modified=time.time() // 3600 * 3600 + 7200)
        assert load(url).version == version


def test_latest_sees_a_redirect_turn_to_a_file_with_the_same_validators(load, server, model):
    server.validators_of = lambda path: {"ETag": '"same"'}
    for version in (1, 2):
        server.publish(model(version, "onnx"), f"/v{version}")
        for name in ("model.onnx", "weights.bin"):
            server.redirect(f"/newest/{name}", f"/v{version}/{name}")
        assert load(f"{server.url}/newest/model.onnx").version == version


def test_network_only_bypasses_http_caches_and_earlier_parts(load, server, model):
    url = server.publish(model(1))
    server.faults["/net/weights.bin"] = Fault(cut_at=1000, times=1)
    assert load(url).version is None
    server.requests.clear()
    assert load(url, cache_strategy="networkOnly").version == 1
    for request in server.requests:
        assert request.headers["Cache-Control"] == request.headers["Pragma"] == "no-cache"
        assert "Range" not in request.headers


@pytest.mark.parametrize("damage", ["checksum", "size", "missing", "page"])
def test_a_bad_new_version_does_not_displace_the_old(load, server, model, damage):
    url = server.publish(model(1))
    assert load(url).version == 1
    server.publish(model(2))
    if damage == "missing":
        del server.files["/net/weights.bin"]
    elif damage == "page":
        server.files["/net/graph.json"] = b"<html>Sign in to use this network</html>"
    else:
        size = len(server.files["/net/weights.bin"])
        server.files["/net/weights.bin"] = bytes(size + (damage == "size"))
    assert load(url, cache_strategy="networkOnly").version is None
    result = load(url)
    assert result.version == 1
    assert "using the cached copy" in result.log
    assert load.stored_bytes() < 1.1 * WEIGHT_BYTES


def test_a_new_version_whose_shapes_are_wrong_does_not_displace_the_old(load, server, model):
    url = server.publish(model(1, "onnx")) + "/model.onnx"
    assert load(url).version == 1
    wrong = parse_model("g (float[2] a, float[3] b) => (float[3] y) { y = Add(a, b) }")
    server.files["/net/model.onnx"] = wrong.SerializeToString()
    subprocess.run(load.command("convert", url, load.folder / "package"), check=True)
    assert "using the cached copy" in load(url).log
    assert load.cached_version(url) == 1

    log = load(url.replace("://", "://user:secret@") + "?token=secret").log
    assert "Add" in log
    assert "secret" not in log


def test_without_saving(load, server, model, tmp_path):
    url = server.publish(model(1))
    assert load(url, cache_save=False).version == 1
    assert load(url, cache_dir="", runtime_cache_dir="").version == 1
    assert not load.cache.exists()

    assert load(url).version == 1
    server.publish(model(2))
    assert load(url, cache_save=False).version == 2
    assert load(url, cache_save=False, cache_strategy="cacheFirst").version == 1
    assert not list((tmp_path / "scratch").iterdir())
