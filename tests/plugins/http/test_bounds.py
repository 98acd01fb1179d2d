"""What a server, or a model on it, cannot make a load do."""

import os

import pytest

from plugins.http.loader import WEIGHT_BYTES
from plugins.http.server import EndlessHandler, Fault, Loopback
from support.stored_models import WEIGHTS, external_model


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("body", {"http_max_mb": 1}, "larger than http.max_mb"),
        ("body", {"http_max_mb": 1, "cache_save": False}, "larger than http.max_mb"),
        ("stated", {}, "larger than http.max_mb"),
        ("stated", {"http_max_mb": 0}, "No space left"),
        ("headers", {}, "headers"),
    ],
)
def test_a_server_that_does_not_stop(load, tmp_path, name, settings, cause):
    with Loopback(EndlessHandler) as server:
        assert cause in load(f"{server.url}/{name}.onnx", **settings).log
    assert load.stored_bytes() == 0
    assert list((tmp_path / "scratch").iterdir()) == []


def test_the_limit_is_on_all_of_a_models_files_as_they_are_unpacked(load, server, model):
    url = server.publish(model(1))
    assert load(url, http_max_mb=1).version == 1
    server.files["/net/graph.json"] += b" " * (2**20 - WEIGHT_BYTES)
    server.faults["/net/graph.json"] = Fault(gzip=True)
    assert "http.max_mb" in load(url, http_max_mb=1, cache_strategy="networkOnly").log


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("../other/w", None),
        ("..\\other\\w", None),
        ("/other/w", None),
        ("{url}/other/w", None),
        ("%2e%2e/other/w", "/net/%252e%252e/other/w"),
        ("w?x#y z\r\nHost: other", "/net/w%3Fx%23y%20z%0D%0AHost%3A%20other"),
    ],
)
def test_a_model_names_only_files_beside_it(load, server, name, asked):
    server.files["/net/model.onnx"] = external_model(name.format(url=server.url))
    server.files["/other/w"] = WEIGHTS.tobytes()
    assert load(server.url + "/net/model.onnx").version is None
    assert [request.target for request in server.requests[1:]] == ([asked] if asked else [])


@pytest.mark.parametrize("kind", ["link", "pipe"])
@pytest.mark.parametrize("pattern", ["manifest", "lock", "*.part", "*.resume", "*-" + "?" * 12])
def test_links_and_pipes_in_the_cache(load, server, model, tmp_path, pattern, kind):
    url = server.publish(model(1))
    assert load(url).version == 1
    server.publish(model(2))
    server.faults["/net/weights.bin"] = Fault(cut_at=1000, times=1)
    assert load(url).version == 1

    canary = tmp_path / "canary"
    canary.write_text("alive")
    files = load.files(pattern)
    assert files
    for path in files:
        path.unlink()
        os.mkfifo(path) if kind == "pipe" else path.symlink_to(canary)
    assert load(url).version == 2
    load.cache_command("clear")
    assert canary.read_text() == "alive"


def test_a_folder_of_the_cache_that_is_a_link_is_left_alone(load, server, model, tmp_path):
    url = server.publish(model(1))
    assert load(url).version == 1
    (folder,) = load.cache.iterdir()
    outside = folder.rename(tmp_path / "outside")
    folder.symlink_to(outside)
    before = {file: file.read_bytes() for file in outside.iterdir()}
    server.publish(model(2))
    assert load(url).version == 2
    load.cache_command("clear")
    assert {file: file.read_bytes() for file in outside.iterdir()} == before
