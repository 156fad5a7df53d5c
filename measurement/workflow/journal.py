"""What runs say to the terminal of `measurement up`, which started them at several removes."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from measurement.progress import log
from measurement.workflow.project import Project

VARIABLE = "MEASUREMENT_JOURNAL"


def note(project: Project, message: str) -> None:
    """Does nothing unless `measurement up` listens, and never fails the caller."""
    if path := os.environ.get(VARIABLE):
        with suppress(OSError), Path(path).open("a", encoding="utf-8") as file:
            file.write(json.dumps([project.title, message]) + "\n")


@contextmanager
def noting_progress(project: Project) -> Iterator[None]:
    """By a filter, which sees each record before Dagster's handler rewrites its text."""

    def copy(record: logging.LogRecord) -> bool:
        note(project, record.getMessage())
        return True

    log.addFilter(copy)
    try:
        yield
    finally:
        log.removeFilter(copy)


class Listener:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")
        self.path = path
        self._offset = 0
        self._last: dict[str, str] = {}

    def news(self) -> Iterator[str]:
        """Whole new notes. The sensor repeats a fault at every look, which is told once."""
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset += len(line)
                # A full disk can cut a note short.
                with suppress(ValueError):
                    title, message = json.loads(line)
                    if self._last.get(title) != message:
                        self._last[title] = message
                        yield f"{title}: {message}"
