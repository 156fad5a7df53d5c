"""A PyMC model as machine code that serves data of any size and is kept on disk.

nutpie's own compiler fixes the size of every parameter and builds the graph anew in each process,
which costs many times more than sampling a national model. Here sizes are read at run time, and a
process that finds the code in Numba's cache never imports PyMC.
"""

import ctypes
import functools
import hashlib
import itertools
import secrets
import threading
import types
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.bytecode import FunctionIdentity
from numba.extending import intrinsic, overload

from measurement.estimate import Array
from measurement.progress import log

DOUBLES = numba.types.CPointer(numba.types.double)
# The signature that nutpie calls: size, position, gradient, log density, user data.
_SIGNATURE = numba.types.int64(numba.types.uint64, DOUBLES, DOUBLES, DOUBLES, numba.types.voidptr)
_MAX_DIMS = 3
_COMPILER = (
    "measurement.sampling.density",
    "measurement.sampling.lowering",
    "measurement.sampling.loops",
)
_LOADED: dict[str, Any] = {}
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Definition:
    """Where a model is written, and which optional parts of it are in use.

    The first module has `define(data, shapes, features)`, which runs inside a `pm.Model`. The
    others are what it calls: a change to any of them invalidates the cache.
    """

    modules: tuple[str, ...]
    features: frozenset[str]


class Program:
    """A compiled model bound to data.

    `start` gives each free variable's shape and starting value on its unconstrained scale, and
    `reports` the shape of each `pm.Deterministic` that is wanted.
    """

    def __init__(
        self,
        definition: Definition,
        data: Mapping[str, Any],
        start: Mapping[str, Array],
        reports: Mapping[str, tuple[int, ...]],
    ) -> None:
        self._data = {name: np.array(data[name], order="C") for name in sorted(data)}
        self._free = {name: np.shape(values) for name, values in start.items()}
        self._reports = dict(reports)
        self.start = np.concatenate([np.ravel(values) for values in start.values()])
        offsets = np.cumsum([0, *map(prod, self._free.values())])[:-1]
        places = [*offsets, *(values.ctypes.data for values in self._data.values())]
        shapes = [*self._free.values(), *(values.shape for values in self._data.values())]
        self.table = np.zeros((1 + len(places), 1 + _MAX_DIMS), np.int64)
        self.table[0, 0] = len(self.start)
        for row, place, shape in zip(self.table[1:], places, shapes, strict=True):
            row[: 1 + len(shape)] = place, *shape
        layout = _Layout(
            definition,
            tuple((name, len(shape)) for name, shape in self._free.items()),
            tuple((name, values.ndim, values.dtype.name) for name, values in self._data.items()),
            tuple(reports),
        )
        self.density = _load(layout)

    def evaluate(self, position: Array, extra: int = 0) -> tuple[float, Array]:
        """The log density, and its gradient followed by the first `extra` reported numbers."""
        position, out = np.ascontiguousarray(position), np.empty(len(position) + extra)
        density, doubles = ctypes.c_double(), ctypes.POINTER(ctypes.c_double)
        failed = self.density.ctypes(
            len(out),
            position.ctypes.data_as(doubles),
            out.ctypes.data_as(doubles),
            ctypes.byref(density),
            self.table.ctypes.data,
        )
        if failed:
            raise FloatingPointError(f"The model's density could not be evaluated (code {failed}).")
        return density.value, out

    def free(self, positions: Array) -> dict[str, Array]:
        """Positions (..., size) split into the free variables."""
        return _split(positions, self._free)

    def report(self, positions: Array) -> dict[str, Array]:
        """The reported quantities at each of `positions` (draw, size)."""
        extra = sum(map(prod, self._reports.values()))
        rows = [self.evaluate(position, extra)[1][len(position) :] for position in positions]
        return _split(np.array(rows), self._reports)


def _split(flat: Array, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Array]:
    parts = np.split(flat, np.cumsum([prod(shape) for shape in shapes.values()])[:-1], axis=-1)
    return {
        name: part.reshape(*flat.shape[:-1], *shape).copy()
        for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


@dataclass(frozen=True)
class _Layout:
    """All that the machine code depends on."""

    definition: Definition
    free: tuple[tuple[str, int], ...]
    data: tuple[tuple[str, int, str], ...]
    reports: tuple[str, ...]

    @property
    def key(self) -> str:
        parts = sorted(self.definition.features), self.free, self.data, self.reports
        return hashlib.sha256(repr((parts, _code(self.definition.modules))).encode()).hexdigest()[
            :20
        ]


@functools.cache
def _code(modules: tuple[str, ...]) -> list[str]:
    specs = [find_spec(module) for module in (*modules, *_COMPILER)]
    sources = [Path(spec.origin).read_text("utf-8") for spec in specs if spec and spec.origin]
    return [*sources, version("pymc"), version("pytensor")]


def _load(layout: _Layout) -> Any:
    key = layout.key
    with _LOADING:
        if key not in _LOADED:
            _LOADED[key] = _compile(layout, key)
    return _LOADED[key]


def _compile(layout: _Layout, key: str) -> Any:
    def evaluate(position: Any, table: Any) -> Any: ...

    # Numba resolves an overload only while compiling, so a cache hit builds no graph.
    @overload(evaluate, strict=False, inline="always")
    def _build(position: Any, table: Any) -> Callable[..., Any]:
        return _unpacking_call(layout)

    # A name of its own gives each model its own cache file.
    entry = types.FunctionType(_entry.__code__, {**globals(), "_evaluate": evaluate})
    entry.__qualname__ = f"density_{key}"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", numba.NumbaPerformanceWarning)
        warnings.filterwarnings("ignore", "Loop fusion failed")
        return numba.cfunc(_SIGNATURE, cache=True)(entry)


_evaluate: Any = None


def _entry(size: Any, position: Any, out: Any, density: Any, table: Any) -> int:
    try:
        result = _evaluate(position, table)
    except Exception:
        return 1
    density[0] = total = result[0]
    for index in range(size):
        out[index] = result[index + 1]
        total += out[index]
    return 0 if np.isfinite(total) else 3  # nutpie treats a positive code as a divergence


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), generate


@functools.cache
def _unpacking_call(layout: _Layout) -> Callable[..., Any]:
    """A function that views the position and the data as arrays and calls the graph on them."""
    from measurement.sampling.density import compile_density

    log.info("Compiling the model. This happens once, and takes up to a minute.")
    # Numba numbers symbols from 1 in each process, so code cached by two of them could clash.
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))
    define = import_module(layout.definition.modules[0]).define
    graph = compile_density(
        define, layout.definition.features, layout.free, layout.data, layout.reports
    )

    def shape(row: int, dims: int) -> str:
        return "(" + "".join(f"rows[{row}, {1 + axis}], " for axis in range(dims)) + ")"

    lines = [
        f"rows = carray(table, ({1 + len(layout.free) + len(layout.data)}, {_MAX_DIMS + 1}), np.int64)",
        "origin = carray(position, rows[0, 0]).ctypes.data",
    ]
    for row, (name, dims, *kind) in enumerate((*layout.free, *layout.data), 1):
        address = f"rows[{row}, 0]" if kind else f"np.int64(origin) + 8 * rows[{row}, 0]"
        dtype = kind[0] if kind else "float64"
        lines.append(f"input_{name} = carray(pointer({address}), {shape(row, dims)}, np.{dtype})")
    scope = {**graph.scope, "carray": numba.carray, "pointer": _pointer}
    exec(
        "\n    ".join(
            ["def call(position, table):", *lines, *graph.lines, f"return {graph.result}"]
        ),
        scope,
    )
    return scope["call"]
