"""Redirects, TLS, proxies, retries and resuming."""

import base64

import pytest

from plugins.http.loader import WEIGHT_BYTES
from plugins.http.server import Fault, Proxy, Server

WEIGHTS = "/net/weights.bin"


@pytest.mark.parametrize("spelling", ["", "/", "/graph.json", "?token=1", "/#part"])
@pytest.mark.parametrize("missing", [403, 404])
def test_ways_to_name_a_package(load, server, model, spelling, missing):
    server.missing = missing
    url = server.publish(model(1)) + spelling
    assert load(url).version == 1
    assert load.cached_version(url) == 1


def test_a_folder_that_is_forbidden_is_not_just_called_empty(load, server):
    server.missing = 403
    assert "access to it is denied" in load(server.url + "/net").log


def test_a_file_without_an_extension(load, server, model):
    url = server.publish(model(1, "onnx")) + "/download"
    server.files["/net/download"] = server.files.pop("/net/model.onnx")
    assert load(url).version == 1
    assert load.cached_version(url) == 1


@pytest.mark.parametrize("local", [False, True])
def test_weights_on_another_server(load, server, model, local):
    url = server.publish(model(1))
    del server.files[WEIGHTS]
    url = model(1) if local else url
    with Server() as other:
        folder = other.publish(model(1), "/big files").replace(" ", "%20")
        assert load(url, model_weight_dir=folder).version == 1
        assert other.statuses("weights.bin") == [200]
    assert load(url, model_weight_dir=folder, cache_strategy="cacheOnly").version == 1


def test_cache_first_fetches_all_files_when_it_lacks_one(load, server, model):
    url = server.publish(model(1))
    assert load(url).version == 1
    server.publish(model(2))
    folder = server.publish(model(2), "/other")
    assert load(url, model_weight_dir=folder, cache_strategy="cacheFirst").version == 2


def test_a_redirect_to_another_server_leaves_the_login_behind(load, server, model):
    server.publish(model(1))
    with Server() as other:
        server.redirect(WEIGHTS, other.publish(model(1)) + "/weights.bin")
        assert load(server.url.replace("//", "//me:word@") + "/net").version == 1
    login = "Basic " + base64.b64encode(b"me:word").decode()
    assert {request.headers["Authorization"] for request in server.requests} == {login}
    assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_redirects_that_are_refused(load, server, model):
    url = server.publish(model(1))
    ftp = url.replace("http", "ftp") + "/weights.bin"
    for target in ((model(1) / "weights.bin").as_uri(), ftp):
        server.redirect(WEIGHTS, target)
        assert "redirects to another protocol" in load(url).log
    server.redirect(WEIGHTS, WEIGHTS)
    assert "Maximum (10) redirects" in load(url).log


def test_tls(load, server, model, certify):
    certificate, context = certify()
    with Server(context) as secure:
        url = secure.publish(model(1))
        refused = load(url)
        assert refused.version is None
        assert "certificate" in refused.log
        assert not secure.requests
        assert load(url, http_ca_file=certificate, cache_save=False).version == 1

        secure.redirect(WEIGHTS, server.publish(model(1)) + "/weights.bin")
        assert "from https to http" in load(url, http_ca_file=certificate).log
        assert not server.requests


def test_a_trusted_certificate_for_another_name(load, model, certify):
    certificate, context = certify("DNS:other.invalid")
    with Server(context) as secure:
        result = load(secure.publish(model(1)), http_ca_file=certificate)
    assert result.version is None
    assert "subject name" in result.log


@pytest.mark.parametrize("secure", [False, True])
def test_proxy(load, model, certify, monkeypatch, secure):
    certificate, context = certify()
    with Server(context if secure else None) as server, Proxy(server) as proxy:
        url = server.publish(model(1))

        def goes_through_proxy(**settings):
            proxy.requests.clear()
            assert load(url, http_ca_file=certificate, cache_save=False, **settings).version == 1
            return bool(proxy.requests)

        assert goes_through_proxy(http_proxy=proxy.url.replace("//", "//me:word@"))
        assert proxy.requests[0].headers["Proxy-Authorization"].startswith("Basic ")
        monkeypatch.setenv("https_proxy" if secure else "http_proxy", proxy.url)
        assert goes_through_proxy()
        assert not goes_through_proxy(http_proxy="none")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert not goes_through_proxy()


@pytest.mark.parametrize(
    ("status", "times", "statuses"),
    [(503, 2, [503, 503, 200]), (429, 9, [429] * 3), (404, 9, [404]), (401, 9, [401])],
)
def test_retries_are_bounded(load, server, model, status, times, statuses):
    server.faults[WEIGHTS] = Fault(status=status, times=times)
    result = load(server.publish(model(1)), http_retries=2)
    assert server.statuses(WEIGHTS) == statuses
    assert result.version == (1 if 200 in statuses else None)
    assert f"status {status}" in result.log


def test_retry_after_is_obeyed(load, server, model):
    server.faults[WEIGHTS] = Fault(status=503, headers={"Retry-After": 1}, times=1)
    assert load(server.publish(model(1)), http_retries=1).version == 1
    refused, served = server.asked_for(WEIGHTS)
    assert served.arrival - refused.arrival >= 1


@pytest.mark.parametrize(
    ("asked", "pause"),
    [
        ("3", 3000),
        ("86400", 10000),
        ("Fri, 01 Jan 2100 00:00:00 GMT", 10000),
        ("Mon, 01 Jan 2001 00:00:00 GMT", 250),
        ("soon", 250),
    ],
)
def test_retry_after_is_bounded(load, server, model, asked, pause):
    server.faults[WEIGHTS] = Fault(status=429, headers={"Retry-After": asked})
    running = load.start(server.publish(model(1)), http_retries=1)
    first = next((line for line in running.process.stderr if "again" in line), "")
    running.kill()
    assert f"again in {pause} ms" in first


def test_an_offline_start_does_not_wait_for_retries(load, server, model):
    url = server.publish(model(1))
    assert load(url).version == 1
    server.stop()
    assert "again" not in load(url, http_retries=1).log
    assert "again" in load(url, http_retries=1, cache_strategy="networkOnly").log


@pytest.mark.parametrize(
    ("fault", "limit"),
    [(Fault(silent=True), "timeout_ms"), (Fault(pause=1), "total_timeout_ms")],
)
def test_timeouts(load, server, model, fault, limit):
    server.faults[WEIGHTS] = fault
    result = load(server.publish(model(1)), **{f"http_{limit}": 200})
    assert result.version is None
    assert f"http.{limit}" in result.log


@pytest.mark.parametrize(
    ("validators", "tag_prefix", "fault", "statuses"),
    [
        ({"ETag"}, "", {}, [200, 206]),
        ({"Last-Modified"}, "", {}, [200, 206]),
        ({"ETag"}, "", {"no_length": True}, [200, 206]),
        ({"ETag"}, "", {"gzip": True}, [200, 200]),
        ({"ETag", "Last-Modified"}, "W/", {}, [200, 200]),
        (set(), "", {}, [200, 200]),
    ],
)
def test_resuming_within_a_load(load, server, model, validators, tag_prefix, fault, statuses):
    server.validators, server.tag_prefix = validators, tag_prefix
    server.faults[WEIGHTS] = Fault(cut_at=100_001, times=1, **fault)
    assert load(server.publish(model(1)), http_retries=1).version == 1
    assert server.statuses(WEIGHTS) == statuses
    if 206 in statuses:
        assert server.asked_for(WEIGHTS)[1].headers["Range"] == "bytes=100001-"


@pytest.mark.parametrize(
    ("version", "fault", "statuses"),
    [
        (1, {}, [206]),
        (2, {}, [200]),
        (1, {"ignores": ["Range"]}, [200]),
        (2, {"ignores": ["If-Range"]}, [206, 200]),
        (1, {"range_shift": -8}, [206, 200]),
        (1, {"range_shift": WEIGHT_BYTES}, [416, 200]),
    ],
)
def test_resuming_in_a_later_load(load, server, model, version, fault, statuses):
    # External data has no checksum, so nothing else would catch a wrong splice.
    url = server.publish(model(1, "onnx")) + "/model.onnx"
    server.faults[WEIGHTS] = Fault(cut_at=100_001)
    assert load(url).version is None
    server.publish(model(version, "onnx"))
    server.faults[WEIGHTS] = Fault(**fault)
    assert load(url).version == version
    assert server.statuses(WEIGHTS)[1:] == statuses


def test_a_damaged_part_is_fetched_again(load, server, model):
    url = server.publish(model(1))
    server.faults[WEIGHTS] = Fault(cut_at=1000, times=1)
    assert load(url).version is None
    (part,) = load.files("*.part")
    part.write_bytes(bytes(1000))
    assert load(url).version == 1
    assert server.statuses(WEIGHTS) == [200, 206, 200]


def test_a_body_that_is_longer_than_the_package_says(load, server, model):
    url = server.publish(model(1))
    server.files[WEIGHTS] *= 2
    server.faults[WEIGHTS] = Fault(no_length=True)
    assert "more than the" in load(url).log
    assert not load.files()


def test_files_that_the_server_compresses(load, server, model):
    server.faults = {path: Fault(gzip=True) for path in (WEIGHTS, "/net/graph.json")}
    url = server.publish(model(1))
    assert [load(url).version, load(url).version] == [1, 1]
    assert server.statuses("graph.json") == [200, 304]


def test_secrets_stay_out_of_logs_and_the_cache(load, server, model):
    server.publish(model(1))
    url = server.url.replace("//", "//me:secret@") + "/net?token=secret"
    texts = [load(url).log, load.cache_command("list")]
    assert all(request.target.endswith("?token=secret") for request in server.requests)
    assert load.listed() == [server.url + "/net?***"]
    assert not any(b"secret" in file.read_bytes() for file in load.files())

    server.publish(model(2))
    server.faults[WEIGHTS] = Fault(status=503, times=2)
    server.files[WEIGHTS] = bytes(len(server.files[WEIGHTS]))
    failures = [
        load(url, http_retries=1),
        load(url),
        load(url.replace("/net", "/absent")),
        load(url, http_proxy=server.url.replace("http://", "odd://me:secret@")),
        load(url, http_proxy=server.url.replace("//", "//me:secret@") + ":x"),
    ]
    assert all("127.0.0.1" in failure.log for failure in failures)
    assert "secret" not in "".join(texts + [failure.log for failure in failures])
