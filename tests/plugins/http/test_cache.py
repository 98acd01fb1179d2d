"""The cache under kills, full disks and crowds; its limit; and `tenon cache`."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest

from plugins.http.loader import WEIGHT_BYTES, wait_until
from plugins.http.server import Fault

WEIGHTS = "/net/weights.bin"


def start_stalled(load, server, url, **settings):
    server.faults[WEIGHTS] = Fault(stall_at=150_000, times=1)
    stalled = load.start(url, **settings)
    load.wait_for_part(150_000)
    return stalled


def test_a_killed_download_keeps_the_old_copy_and_is_resumed(load, server, model):
    url = server.publish(model(1))
    assert load(url).version == 1
    server.publish(model(2))
    start_stalled(load, server, url).kill()
    assert load.cached_version(url) == 1
    assert load(url).version == 2
    assert server.asked_for(WEIGHTS)[-1].headers["Range"] == "bytes=150000-"
    assert load.stored_bytes() < 1.1 * WEIGHT_BYTES


def test_kills_at_any_moment(load, server, model):
    url = server.publish(model(1))
    start = time.monotonic()
    held = load(url).version
    duration = time.monotonic() - start
    for step in range(20):
        server.publish(model(3 - held))
        running = load.start(url)
        time.sleep(duration * step / 16)
        running.kill()
        held = load.cached_version(url)
        assert held in (1, 2)


@pytest.mark.parametrize("limit", [0, 100, 200_000])
def test_a_full_disk_keeps_the_old_copy(load, server, model, limit):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    url = server.publish(model(1))
    assert load(url).version == 1
    before = load.files()
    server.publish(model(2))
    inspection = load.command("inspect", url, "--backend", "reference")
    done = subprocess.run(
        inspection, preexec_fn=limit_file_size, capture_output=True, text=True, check=True
    )
    assert "using the cached copy" in done.stderr
    assert "File too large" in done.stderr
    assert load.files() == before
    assert load.cached_version(url) == 1


def test_a_cache_that_cannot_be_written_is_only_a_warning(load, server, model):
    load.cache.write_text("not a folder")
    result = load(server.publish(model(1)))
    assert result.version == 1
    assert "warning: the download is not kept" in result.log


def test_a_cache_that_cannot_be_locked_is_still_read(load, server, model):
    # As on a read-only disk, which permissions cannot imitate for the superuser.
    url = server.publish(model(1))
    assert load(url).version == 1
    (lock,) = load.files("lock")
    lock.unlink()
    lock.mkdir()
    server.publish(model(2))
    assert load(url).version == 2
    assert load.cached_version(url) == 1


def test_many_processes_while_the_model_changes(load, server, model):
    url = server.publish(model(1))
    assert load(url).version == 1
    server.faults[WEIGHTS] = Fault(pause=0.005)
    for version in (2, 1, 2):
        server.publish(model(version))
        writers = [load.start(url, cache_strategy=name) for name in ["latest", "networkOnly"] * 2]
        readers = [load.start(url, cache_strategy="cacheOnly") for _ in range(3)]
        assert [writer.result().version for writer in writers] == [version] * 4
        assert {reader.result().version for reader in readers} <= {1, 2}
    assert load.cached_version(url) == 2
    assert load.stored_bytes() < 1.1 * WEIGHT_BYTES


def test_a_stalled_process_holds_nobody_up_and_survives_a_clear(load, server, model):
    url = server.publish(model(1))
    stalled = start_stalled(load, server, url)
    assert load(url).version == 1
    load.cache_command("clear")
    assert load.listed() == []
    server.release.set()
    assert stalled.result().version == 1
    assert load.cached_version(url) == 1


@pytest.mark.parametrize("strategy", ["latest", "cacheFirst"])
@pytest.mark.parametrize("damage", ["zeros", "short", "gone", "manifest"])
def test_a_damaged_copy_is_replaced(load, server, model, strategy, damage):
    url = server.publish(model(1))
    assert load(url).version == 1
    weights = max(load.files(), key=lambda file: file.stat().st_size)
    if damage == "gone":
        weights.unlink()
    elif damage == "manifest":
        os.truncate(weights.parent / "manifest", 100)
    else:
        weights.write_bytes(bytes(weights.stat().st_size - (damage == "short")))
    assert load(url, cache_strategy=strategy).version == 1
    assert load.cached_version(url) == 1


def test_the_least_recently_used_is_evicted(load, server, model):
    first, second, third = (server.publish(model(1), f"/{name}") for name in "abc")
    for url in (first, second, first, third):
        assert load(url, cache_max_mb=1).version == 1
    assert load.listed() == [third, first]
    assert load.stored_bytes() <= 2**20


def test_a_model_over_the_limit_runs_and_evicts_nothing(load, server, model):
    small = server.publish(model(1), "/small")
    assert load(small).version == 1
    large = server.publish(model(2, "onnx")) + "/model.onnx"
    server.files[WEIGHTS] += bytes(2**20)
    result = load(large, cache_max_mb=1)
    assert result.version == 2
    assert "cache.max_mb" in result.log
    assert load.listed() == [small]
    assert load.stored_bytes() < 1.1 * WEIGHT_BYTES


def test_nothing_outside_the_cache_is_read_or_removed(load, server, model, tmp_path):
    url = server.publish(model(1))
    assert load(url).version == 1
    (manifest,) = load.files("manifest")
    weights = max(load.files(), key=lambda file: file.stat().st_size)
    outside = weights.rename(tmp_path / "outside")
    manifest.write_text(manifest.read_text().replace(weights.name, "../../outside"))
    assert load.cached_version(url) is None

    assert load(url).version == 1
    other_id = weights.name
    (load.cache / other_id).symlink_to(tmp_path)
    (load.cache / "notes.txt").write_text("mine")
    (tmp_path / "lock").touch()
    outside = outside.rename(tmp_path / other_id)
    load.cache_command("clear")
    assert outside.exists()
    assert {path.name for path in load.cache.iterdir()} == {other_id, "notes.txt"}


def test_abandoned_files_are_removed(load, server, model, tmp_path):
    url = server.publish(model(1))
    start_stalled(load, server, url).kill()
    server.faults[WEIGHTS] = Fault(silent=True, times=1)
    unsaved = load.start(url, cache_save=False)
    wait_until(lambda: len(server.asked_for(WEIGHTS)) == 2)
    unsaved.kill()
    (scratch,) = (tmp_path / "scratch").iterdir()
    for path in (scratch, *load.files("*.part")):
        os.utime(path, (0, 0))

    other = server.publish(model(2), "/other")
    assert load(other, cache_save=False).version == load(other).version == 2
    assert not scratch.exists()
    assert len(list(load.cache.iterdir())) == 1


def test_list_and_clear(load, server, model):
    assert load.cache_command("list") == "0 downloads, 0 B\n"
    urls = [server.publish(model(1), f"/{name}") for name in "abc"]
    start = int(time.time())
    for url in (urls[0], urls[1] + "?key=1", urls[2]):
        assert load(url).version == 1
    size = sum(file.stat().st_size for file in model(1).iterdir())
    listing = json.loads(load.cache_command("list", "--json"))
    assert listing["bytes"] == 3 * size
    for download in listing["downloads"]:
        assert download["bytes"] == size
        assert start <= download["saved_at"] <= download["used_at"] <= time.time()
    assert urls[2] in load.cache_command("list").splitlines()[1]

    assert load.cache_command("clear", urls[0] + "/").startswith("Removed 1 download,")
    removed = json.loads(load.cache_command("clear", urls[1] + "?***", "--json"))["removed"]
    assert [download["url"] for download in removed] == [urls[1] + "?***"]
    assert load.listed() == [urls[2]]
    load.cache_command("clear")
    assert not list(load.cache.iterdir())


def test_the_default_folder(load, server, model, tmp_path):
    assert load(server.publish(model(1)), cache_dir="", runtime_cache_dir=tmp_path).version == 1
    assert load.listed(cache_dir=tmp_path / "downloads") == [server.url + "/net"]


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "ACTION is required"), (["purge"], "list or clear"), (["list", "x"], "takes no URL")],
)
def test_bad_usage(tenon, words, message):
    done = tenon("cache", *words)
    assert done.returncode == 2
    assert message in done.stderr
