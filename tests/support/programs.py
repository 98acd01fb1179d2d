"""Runs a program that must end with a certain status. The fixture `tenon` runs the command."""

import subprocess

TIMEOUT_S = 600  # a program that hangs fails by this


def run_program(*arguments, status=0, **options):
    """Returns the finished process. The options are those of `subprocess.run`."""
    process = subprocess.run(
        [*map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=TIMEOUT_S,
        check=False,
        **options,
    )
    assert process.returncode == status, (
        f"{process.args} ended with {process.returncode}\n{process.stdout}{process.stderr}"
    )
    return process
