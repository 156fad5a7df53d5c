"""A PyMC model as machine code that serves data of any size and is kept on disk.

nutpie's own compiler fixes the size of every parameter and builds the graph anew in each process,
which costs many times more than sampling a national model. Here sizes are read at run time, and
only the process that fills Numba's cache imports PyMC.
"""

import hashlib
import os
import pickle
import subprocess
import sys
import threading
import types
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from measurement.progress import log

MAX_DIMS = 3
DOUBLES = numba.types.CPointer(numba.types.double)
# What nutpie calls, with: size, position, gradient, log density, user data.
_SIGNATURE = numba.int64(numba.uint64, DOUBLES, DOUBLES, DOUBLES, numba.types.voidptr)
_COMPILER = tuple(
    f"measurement.sampling.{name}"
    for name in ("compiler", "density", "lowering", "loops", "filters")
)
_LOADING = threading.Lock()
_graph: Any = None  # each model's copy of `_entry` has its own


@dataclass(frozen=True)
class Definition:
    """Where a model is written, and which optional parts of it are in use.

    The first module has `define(data, shapes, features)`, which runs inside a `pm.Model`. The
    others are what it calls: a change to any of them invalidates the cache.
    """

    modules: tuple[str, ...]
    features: frozenset[str]


@dataclass(frozen=True)
class Layout:
    """All that the machine code depends on: names and numbers of axes, but no sizes."""

    definition: Definition
    free: tuple[tuple[str, int], ...]
    data: tuple[tuple[str, int, str], ...]
    reports: tuple[str, ...]

    def key(self) -> str:
        specs = [find_spec(module) for module in (*self.definition.modules, *_COMPILER)]
        sources = [Path(spec.origin).read_bytes() for spec in specs if spec and spec.origin]
        parts = sorted(self.definition.features), self.free, self.data, self.reports, sources
        versions = version("pymc"), version("pytensor")
        return hashlib.sha256(repr((parts, versions)).encode()).hexdigest()[:20]


def load(layout: Layout) -> Any:
    with _LOADING:
        return _load(layout)


@cache
def _load(layout: Layout) -> Any:
    # A process that needs what another is compiling waits for it.
    with FileLock(Path(FunctionCache(_entry).cache_path, f"density_{layout.key()}.lock")):
        try:
            return entry_point(layout)
        except numba.TypingError:  # it is not in the cache, and here there is no graph to compile
            _compile(layout)
            return entry_point(layout)


def entry_point(layout: Layout, graph: Any = None) -> Any:
    entry = types.FunctionType(_entry.__code__, {**globals(), "_graph": graph})
    entry.__qualname__ = f"density_{layout.key()}"  # gives each model a cache file of its own
    return numba.cfunc(_SIGNATURE, cache=True)(entry)


def _compile(layout: Layout) -> None:
    log.info("Compiling the model. This happens once, and takes a minute or two.")
    with TemporaryDirectory() as scratch:  # PyTensor leaves a file behind for each operation
        subprocess.run(
            [sys.executable, "-P", "-m", _COMPILER[0]],
            input=pickle.dumps(layout),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": scratch},
            check=True,
        )


def _entry(wanted: Any, standard: Any, out: Any, density: Any, table: Any) -> int:
    """Reads the table of `Program.table`. A positive result tells nutpie of a divergence."""
    size, rank, first = numba.carray(table, 3, np.int64)
    metric = numba.carray(table, first + (2 + rank) * size + rank, np.float64)[first:]
    try:
        position = _stretched(numba.carray(standard, size).copy(), metric, rank)
        for index in range(size):
            position[index] = metric[index] + metric[size + index] * position[index]
        result = _graph(position, table)
    except Exception:
        return 1
    for index in range(size):
        position[index] = metric[size + index] * result[1 + index]
    gradient = _stretched(position, metric, rank)
    density[0] = total = result[0]
    for index in range(np.int64(wanted)):
        out[index] = gradient[index] if index < size else result[1 + index]
        total += out[index]
    return 0 if np.isfinite(total) else 3


@register_jitable(fastmath={"reassoc", "contract"})
def _stretched(vector: Any, metric: Any, rank: int) -> Any:
    """In place, one direction after another, which their being orthogonal allows."""
    size = len(vector)
    for number in range(rank):
        direction = metric[(2 + number) * size + rank :]
        along = 0.0
        for index in range(size):
            along += direction[index] * vector[index]
        along *= metric[2 * size + number] - 1
        for index in range(size):
            vector[index] += along * direction[index]
    return vector
