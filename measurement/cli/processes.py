"""Child processes that end with their launcher, however it ends."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from measurement.errors import OperationError

LOOPBACK = "127.0.0.1"
GRACE_SECONDS = 10
# Leads the children's process group. Its input closes when the launcher dies, even by SIGKILL.
WATCHDOG = """
import os, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
os.killpg(0, signal.SIGKILL)
"""


class Processes:
    """One process group for all children and theirs, so that none can be left behind."""

    def __init__(self, logs: Path, environment: Mapping[str, str]) -> None:
        self._logs = logs
        self._environment = {**os.environ, **environment}
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(parents=True, exist_ok=True)
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-c", WATCHDOG], stdin=subprocess.PIPE, process_group=0
        )
        self.group = self._watchdog.pid
        return self

    def start(self, name: str, command: Sequence[str | Path]) -> None:
        with self.log(name).open("wb") as log:
            self._children[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._logs,
                env=self._environment,
                process_group=self.group,
            )

    def log(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def check(self) -> None:
        for name, child in self._children.items():
            if child.poll() is not None:
                raise OperationError(f"The {name} server stopped. Its log is {self.log(name)}.")

    def wait_for(self, name: str, port: int, seconds: float = 300) -> None:
        deadline = time.monotonic() + seconds
        while not is_listening(port):
            self.check()
            if time.monotonic() > deadline:
                raise OperationError(
                    f"The {name} server did not start. Its log is {self.log(name)}."
                )
            time.sleep(0.2)

    def __exit__(self, *_: object) -> None:
        """Ask, wait a little, then kill. A second Ctrl-C only skips the wait."""
        try:
            os.killpg(self.group, signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
            for child in self._children.values():
                with suppress(subprocess.TimeoutExpired):
                    child.wait(max(0.0, deadline - time.monotonic()))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.group, signal.SIGKILL)
            for child in self._children.values():
                child.wait()
            self._watchdog.communicate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def is_free(port: int) -> bool:
    try:
        with socket.create_server((LOOPBACK, port)):
            return True
    except OSError:
        return False


def any_free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]
