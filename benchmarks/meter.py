"""Elapsed time, CPU time and peak memory of a process and all that it starts."""

import resource
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

SAMPLE_SECONDS = 0.05


def cpu() -> float:
    """Of this process, and of its children that have ended."""
    return time.process_time() + _children_cpu()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Span:
    """`began` and `ended` are on the system's clock, which processes share."""

    began: float
    ended: float
    cpu: float


class Stopwatch:
    def __init__(self) -> None:
        self._began, self._cpu = time.time(), cpu()

    def span(self) -> Span:
        return Span(self._began, time.time(), cpu() - self._cpu)


@dataclass(frozen=True)
class Metered:
    whole: Span
    memory: list[tuple[float, int]]  # the time, and the bytes that all its processes held then
    out: str
    err: str

    def figures(self, span: Span) -> dict[str, float]:
        """A span between two samples of memory gets the one before it."""
        before = [size for at, size in self.memory if at < span.began]
        during = [size for at, size in self.memory if span.began <= at <= span.ended]
        peak = max(before[-1:] + during, default=0)
        return {"elapsed": span.ended - span.began, "cpu": span.cpu, "gb": peak / 1e9}


def meter(arguments: Sequence[object]) -> Metered:
    """Run Python with `arguments`. Raises `ChildProcessError` with its last words if it fails."""
    memory: list[tuple[float, int]] = []
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began, spent = time.time(), _children_cpu()
        process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=out, stderr=err)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                memory.append((time.time(), sum(one.memory_info().rss for one in family)))
            # More often at first, or the shortest commands would be rounded up.
            time.sleep(min(SAMPLE_SECONDS, (time.time() - began) / 10))
        whole = Span(began, time.time(), _children_cpu() - spent)
        out.seek(0)
        err.seek(0)
        done = Metered(whole, memory, out.read(), err.read())
    if process.returncode:
        raise ChildProcessError(f"{done.out[-1000:]}{done.err[-2000:]}")
    return done
