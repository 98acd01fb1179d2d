"""Loads models through the command, and tells which version of them it got."""

import itertools
import json
import subprocess
import time
from dataclasses import dataclass

import numpy as np

WEIGHT_ELEMENTS = 100_000
WEIGHT_BYTES = 4 * WEIGHT_ELEMENTS


def weights_of(version):
    return np.random.default_rng(version).standard_normal(WEIGHT_ELEMENTS, np.float32)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@dataclass
class Result:
    """`version` is None for a load that failed."""

    version: int | None
    log: str


class Load:
    def __init__(self, command, outputs, **options):
        self.outputs = outputs
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
        self.process = subprocess.Popen(command, text=True, **options)

    def result(self):
        log = self.process.communicate(timeout=120)[1]
        if self.process.returncode != 0:
            assert self.process.returncode == 2, log
            return Result(None, log)
        # Both of the model's files count: one has the weights, and the other the version.
        version = int(np.load(self.outputs / "output_1.npy"))
        np.testing.assert_array_equal(np.load(self.outputs / "output_0.npy"), -weights_of(version))
        return Result(version, log)

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Loader:
    """Settings are keywords, with `_` for the dot: `cache_strategy="cacheOnly"`."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.cache = folder / "cache"
        self.numbers = itertools.count()

    def command(self, *words, **settings):
        settings = {"cache_dir": self.cache, "http_retries": 0} | settings
        flags = [f"--set={key.replace('_', '.', 1)}={value}" for key, value in settings.items()]
        return [self.program, *words, *flags]

    def start(self, url, popen=None, **settings):
        outputs = self.folder / f"outputs_{next(self.numbers)}"
        words = "run", url, "-v", "--backend", "reference", "--output-dir", outputs
        return Load(self.command(*words, **settings), outputs, **(popen or {}))

    def __call__(self, url, popen=None, **settings):
        return self.start(url, popen, **settings).result()

    def cached_version(self, url):
        return self(url, cache_strategy="cacheOnly").version

    def cache_command(self, *words, **settings):
        command = self.command("cache", *words, **settings)
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def listed(self, **settings):
        listing = json.loads(self.cache_command("list", "--json", **settings))
        return [download["url"] for download in listing["downloads"]]

    def files(self, pattern="*"):
        return [path for path in self.cache.rglob(pattern) if path.is_file()]

    def stored_bytes(self):
        return sum(path.stat().st_size for path in self.files())

    def wait_for_part(self, size):
        def is_there():
            try:
                return any(path.stat().st_size == size for path in self.files("*.part"))
            except FileNotFoundError:
                return False

        wait_until(is_there)
