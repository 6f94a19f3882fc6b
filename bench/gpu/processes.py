"""Runs programs against a deadline, each with its output in a file."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Ended(NamedTuple):
    status: int | None  # None if time ran out.
    output: str


class Process:
    def __init__(self, command: list[str], environment: dict[str, str], log: Path) -> None:
        self.command = command
        self.log = log
        self.output = tempfile.TemporaryFile()  # noqa: SIM115 (finish() closes it)
        self.child = subprocess.Popen(
            command,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=subprocess.STDOUT,
            process_group=0,
        )

    def finish(self, deadline: float) -> Ended:
        """Waits until time.monotonic() reaches `deadline`, and appends the output to the log."""
        status = None
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self.child.wait(max(0, deadline - time.monotonic()))
        self.stop()
        with self.output, self.log.open("a") as log:
            self.output.seek(0)
            text = self.output.read().decode(errors="replace")
            ending = "ran out of time" if status is None else f"ended with status {status}"
            log.write(f"==== {' '.join(self.command)}\n{text}==== {ending}\n\n")
        return Ended(status, text)

    def stop(self) -> None:
        """Ends the program, and any that it has started."""
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()
