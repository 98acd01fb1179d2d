"""Runs models on another processor's build of Tenon, in a Python under an emulator.

tools/test-neon.sh puts the command that starts that Python in TENON_EMULATED_PYTHON. The tests and
their `reference` results stay on the host, which is many times faster.
"""

import functools
import os
import pickle
import shlex
import subprocess
import sys

from tenon_ctypes import Model, Runtime, Session, TenonError

PYTHON = shlex.split(os.environ.get("TENON_EMULATED_PYTHON", ""))


def _send(message, pipe):
    pickle.dump(message, pipe)
    pipe.flush()


@functools.cache
def _server():
    return subprocess.Popen([*PYTHON, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _ask(*request):
    _send(request, _server().stdin)
    try:
        reply = pickle.load(_server().stdout)
    except EOFError:
        status = _server().wait()
        _server.cache_clear()
        raise RuntimeError(f"the emulated process ended with status {status}") from None
    if isinstance(reply, TenonError):
        raise reply
    return reply


class RemoteSession:
    """Each call loads the model anew."""

    def __init__(self, source, settings):
        self.run = functools.partial(_ask, source, tuple(settings.items()), "run")
        self.profile = functools.partial(_ask, source, tuple(settings.items()), "profile")


def _serve():
    # The emulator cannot start the probe.
    runtime = functools.cache(lambda settings: Runtime(dict(settings) | {"runtime.probe": False}))
    while sys.stdin.buffer.peek():
        source, settings, method, feeds = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(Session(Model(source, runtime=runtime(settings))), method)(feeds)
        except TenonError as error:
            reply = error
        _send(reply, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
