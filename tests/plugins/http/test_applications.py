"""Downloads as an application sees them: callbacks, threads, the bar, and real models."""

import contextlib
import ctypes as c
import os
import pty
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from plugins.http.loader import WEIGHT_BYTES
from plugins.http.server import Fault
from support.error_codes import CANCELLED
from tenon_ctypes import Model, Runtime, Session, TenonError, _call, _options, _Owned
from testdir import MODEL_FILE

WEIGHTS = "/net/weights.bin"
ProgressFunction = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_char_p, c.c_uint64, c.c_uint64)


class Blob(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("size", c.c_uint64),
        ("release", c.CFUNCTYPE(None, c.c_void_p)),
        ("owner", c.c_void_p),
    )


RewriteFunction = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_char_p, c.POINTER(Blob))


@pytest.fixture
def runtime(load):
    return Runtime({"runtime.backends": "reference", "cache.dir": load.cache})


def load_with_callback(runtime, url, name, function):
    options = _options({})
    _call(f"options_set_{name}", options.handle, function, None)
    _Owned("model", "load", runtime.handle, url.encode(), options.handle)


def fetch(runtime, url, strategy="latest"):
    options, blob = _options({"cache.strategy": strategy, "http.retries": 0}), Blob()
    _call("fetch", runtime.handle, url.encode(), options.handle, c.byref(blob))
    contents = c.string_at(blob.data, blob.size)
    blob.release(blob.owner)
    return contents


@pytest.mark.parametrize(
    ("kind", "name"), [("package", "/graph.json"), ("package", "/"), ("onnx", "/model.onnx")]
)
def test_a_fetched_file_and_a_model_of_one_url_are_cached_apart(
    runtime, load, server, model, kind, name
):
    url = server.publish(model(1, kind)) + name
    assert load(url).version == 1
    server.publish(model(2, kind))
    contents = server.files.setdefault("/net" + name, b"<html>Index of /net</html>")
    assert fetch(runtime, url) == contents
    assert load.cached_version(url) == 1

    server.publish(model(3, kind))
    assert load(url).version == 3
    assert fetch(runtime, url, "cacheOnly") == contents
    assert load.cache_command("clear", url + "#part").startswith("Removed 2 downloads")


def test_a_fetched_file_that_may_be_cut_short_is_not_kept(runtime, server):
    url = server.url + "/labels.txt"
    server.files["/labels.txt"] = b"cat\ndog\n"
    server.faults["/labels.txt"] = Fault(chunked=True)
    assert fetch(runtime, url) == b"cat\ndog\n"

    server.files["/labels.txt"] = b"cat\ndog\nfox\n"
    server.faults["/labels.txt"] = Fault(no_length=True, cut_at=4, times=1)
    assert fetch(runtime, url) == b"cat\n"
    assert fetch(runtime, url, "cacheOnly") == b"cat\ndog\n"
    assert fetch(runtime, url) == b"cat\ndog\nfox\n"


def test_progress_cancels_a_stalled_download(runtime, load, server, model):
    url = server.publish(model(1))
    total = len(server.files[WEIGHTS])
    server.faults[WEIGHTS] = Fault(stall_at=1000, times=1)
    reports = []

    @ProgressFunction
    def follow(_user, file, received, size):
        if file.endswith(b"weights.bin"):
            reports.append((received, size))
        return reports.count((1000, total)) == 2 and len(server.asked_for(WEIGHTS)) == 1

    with pytest.raises(TenonError) as failure:
        load_with_callback(runtime, url, "progress", follow)
    assert failure.value.code == CANCELLED
    assert load.listed() == []

    reports.clear()
    server.requests.clear()
    server.faults[WEIGHTS] = Fault(pause=0.02)
    load_with_callback(runtime, url, "progress", follow)
    assert server.statuses(WEIGHTS) == [206]
    assert reports == sorted(reports)
    assert reports[-1] == (total, total)


def test_a_rewritten_url_is_cached_under_the_first(runtime, load, server, model):
    server.publish(model(1), "/mirror")
    signed = []

    @RewriteFunction
    def sign(_user, url, result):
        signed.append(url.replace(b"/net", b"/mirror") + b"?signature=%d" % len(signed))
        result.contents.data = c.cast(signed[-1], c.c_void_p)
        result.contents.size = len(signed[-1])

    url = server.url + "/net/graph.json"
    for _ in range(2):
        load_with_callback(runtime, url, "url_rewriter", sign)
    assert [request.status for request in server.requests] == [200, 200, 304]
    assert load.cached_version(url) == 1


def test_threads_share_the_cache_and_models_outlive_it(runtime, load, server, model):
    url = server.publish(model(2))
    server.faults[WEIGHTS] = Fault(pause=0.005)
    with ThreadPoolExecutor(6) as pool:
        models = list(pool.map(lambda _: Model(url, runtime=runtime), range(6)))
    assert load.cached_version(url) == 2
    assert load.stored_bytes() < 1.1 * WEIGHT_BYTES
    load.cache_command("clear")
    assert [Session(each).run({})["version"] for each in models] == [2] * 6


def test_the_bar_is_drawn_only_on_a_terminal(load, server, model, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    url = server.publish(model(1)) + "?token=secret"
    server.faults[WEIGHTS] = Fault(pause=0.02)
    assert "\x1b" not in load(url, cache_save=False).log

    server.faults[WEIGHTS] = Fault(stall_at=WEIGHT_BYTES * 55 // 100)
    screen, terminal = pty.openpty()
    running = load.start(url, {"stderr": terminal})
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how Linux ends a terminal's output
        while text := os.read(screen, 4096):
            shown += text
            if b"[#############           ]" in shown:
                server.release.set()
    os.close(screen)
    assert running.result().version == 1
    assert server.release.is_set()
    assert b"KiB  weights.bin" in shown
    assert b"secret" not in shown
    assert b"\r\x1b[K" in shown[shown.rindex(b"[#") :]


@pytest.mark.full
def test_resnet18_in_each_encoding_with_the_server_up_and_stopped(load, server, tmp_path):
    from make_models import make
    from package_errors import ENCODINGS, centre_crops, logits_of

    runtime = Runtime({"runtime.backends": "cpu", "cache.dir": load.cache})
    original = make("models", "resnet18") / MODEL_FILE
    images = centre_crops(sorted(make("extras", "photographs").iterdir()))
    answers = logits_of(runtime, original, images).argmax(axis=1)
    expected, sizes = {}, {}
    for encoding in ENCODINGS:
        package = runtime.convert(original, tmp_path / encoding, encoding)
        url = server.publish(package, f"/{encoding}")
        expected[url] = logits_of(runtime, package, images)
        sizes[encoding] = sum(file.stat().st_size for file in package.iterdir())
        np.testing.assert_array_equal(logits_of(runtime, url, images), expected[url], encoding)
        if encoding in ("q8", "eightbit"):
            assert sizes[encoding] <= 0.27 * sizes["raw"]
            np.testing.assert_array_equal(expected[url].argmax(axis=1), answers, encoding)
    server.stop()
    for url, logits in expected.items():
        np.testing.assert_array_equal(logits_of(runtime, url, images), logits, url)
