"""Starts the `tenon` command that this package carries, with the plugins of other packages."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from tenon._plugins import plugin_folders


def main() -> None:
    program = str(Path(__file__).with_name("bin") / "tenon")
    arguments = sys.argv[1:]
    if arguments and not arguments[0].startswith("-"):  # only subcommands take the flag
        arguments[1:1] = [f"--plugin-dir={folder}" for folder in plugin_folders()]
    if sys.platform == "win32":
        sys.exit(subprocess.call([program, *arguments]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(program, [program, *arguments])


if __name__ == "__main__":
    main()
