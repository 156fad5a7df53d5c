"""A compiled model bound to its data."""

import ctypes
from collections.abc import Collection, Mapping
from math import prod
from typing import Any

import numpy as np

from measurement.estimate import Array
from measurement.progress import ticking
from measurement.sampling.machine_code import MAX_DIMS, Definition, Layout, load
from measurement.sampling.metric import Metric


class Program:
    """`start` gives each free variable's shape and starting value on its unconstrained scale, and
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
        self._plain = self.table(Metric.identity(len(self.start)))
        layout = Layout(
            definition,
            tuple((name, len(shape)) for name, shape in self._free.items()),
            tuple((name, values.ndim, values.dtype.name) for name, values in self._data.items()),
            tuple(reports),
        )
        with ticking("Compiling"):
            self.density = load(layout)

    def table(self, metric: Metric) -> np.ndarray:
        """What the machine code reads: sizes, each array's place and shape, then the metric."""
        offsets = np.cumsum([0, *map(prod, self._free.values())])[:-1]
        places = [*offsets, *(values.ctypes.data for values in self._data.values())]
        shapes = [*self._free.values(), *(values.shape for values in self._data.values())]
        rows = np.zeros((1 + len(places), 1 + MAX_DIMS), np.int64)
        rows[0, :3] = len(self.start), len(metric.stretch), rows.size
        for row, place, shape in zip(rows[1:], places, shapes, strict=True):
            row[: 1 + len(shape)] = place, *shape
        return np.concatenate([rows.ravel(), metric.packed().view(np.int64)])

    def evaluate(self, position: Array, extra: int = 0) -> tuple[float, Array]:
        """The log density, and its gradient followed by the first `extra` reported numbers."""
        position, out = np.ascontiguousarray(position), np.empty(len(position) + extra)
        density, doubles = ctypes.c_double(), ctypes.POINTER(ctypes.c_double)
        failed = self.density.ctypes(
            len(out),
            position.ctypes.data_as(doubles),
            out.ctypes.data_as(doubles),
            ctypes.byref(density),
            self._plain.ctypes.data,
        )
        if failed:
            raise FloatingPointError(f"The model's density could not be evaluated (code {failed}).")
        return density.value, out

    def places(self, names: Collection[str]) -> np.ndarray:
        """Which entries of a position belong to the free variables `names`."""
        return np.repeat([name in names for name in self._free], [*map(prod, self._free.values())])

    def gradients(self, positions: Array) -> Array:
        return np.array([self.evaluate(position)[1] for position in positions])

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
