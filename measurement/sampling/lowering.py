"""A PyTensor graph as the source of one Numba function.

Element-wise work, the sums after it and the reshuffling of axes before it become plain loops.
PyTensor's own kernels serve everything else. With its kernels alone, arrays lose their contiguous
layout, so products copy their operands and no loop is vectorised; compiling is also much slower.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from pytensor.graph import Constant
from pytensor.link.numba.dispatch import numba_funcify, numba_typify
from pytensor.scalar import Add, Composite, Mul, get_scalar_type
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Dot, Sum

from measurement.sampling.filters import KernelOp
from measurement.sampling.loops import (
    IN_ANY_ORDER,
    IN_ORDER,
    KERNEL,
    Axes,
    can_loop,
    loop_source,
    only_sums,
)

_PRODUCT = "def kernel(x, y):\n    return x @ y"


@numba.njit(fastmath=IN_ANY_ORDER, **KERNEL)
def _total(row: Any) -> Any:
    result = row.dtype.type(0)
    for index in range(len(row)):
        result += row[index]
    return result


@dataclass(frozen=True)
class _View:
    """A variable as an array of `dims` axes that already exists, with its axes rearranged."""

    name: str
    dims: int
    axes: Axes


class Lowering:
    """`lines` compute `result` from arrays called `input_names`, with the names in `scope`."""

    def __init__(self, graph: Any, input_names: Iterable[str]) -> None:
        self.lines: list[str] = []
        self.scope: dict[str, Any] = {"np": np}
        self._graph = graph
        self._views: dict[Any, _View] = {}
        self._kernels: dict[Any, str] = {}
        for variable, name in zip(graph.inputs, input_names, strict=True):
            self._bind(variable, name)
        for node in graph.toposort():
            if node.outputs[0] not in self._views:
                self._add(node)
        self.result = self._array(graph.outputs[0])

    def _add(self, node: Any) -> None:
        op = node.op
        if isinstance(op, DimShuffle):
            view = self._view(node.inputs[0])
            axes = tuple(None if axis == "x" else view.axes[axis] for axis in op.new_order)
            self._views[node.outputs[0]] = _View(view.name, view.dims, axes)
        elif isinstance(op, Elemwise) and can_loop(op.scalar_op):
            if not self._is_redone(node.outputs[0]):
                self._loop(*self._formula(node), node.outputs)
        elif isinstance(op, Sum):
            self._loop(None, node.inputs, node.inputs)
        elif type(op) is Dot and node.inputs[0].dtype == node.inputs[1].dtype:
            self._product(node)
        else:
            key = (op, *(variable.type for variable in node.inputs))
            if key not in self._kernels:
                own = op.kernel if isinstance(op, KernelOp) else None
                self._keep(key, own or numba_funcify(op, node=node, storage_map={}))
            self._call(self._kernels[key], map(self._array, node.inputs), node.outputs)

    def _is_redone(self, variable: Any) -> bool:
        """Whether each user works it out again, which for a large array beats storing it."""
        op = variable.owner and variable.owner.op
        users = (user.op for user, _ in self._graph.clients[variable])
        return (
            isinstance(op, Elemwise)
            and isinstance(op.scalar_op, Add | Mul)
            and variable.type.broadcastable.count(False) >= 3
            and all(isinstance(user, Elemwise) and can_loop(user.scalar_op) for user in users)
        )

    def _formula(self, node: Any) -> tuple[Any, list]:
        """The node's scalar operation with the steps that it redoes, and the arrays it reads."""
        arrays: dict[Any, Any] = {}

        def scalar(variable: Any) -> Any:
            if self._is_redone(variable):
                return variable.owner.op.scalar_op(*map(scalar, variable.owner.inputs))
            return arrays.setdefault(variable, get_scalar_type(variable.dtype)())

        results = node.op.scalar_op(*map(scalar, node.inputs), return_list=True)
        return Composite(list(arrays.values()), results), list(arrays)

    def _loop(self, scalar_op: Any, inputs: list, values: list) -> None:
        """One pass that stores or sums each of `values`, as its users need it."""
        sinks, results = [], []
        for position, value in enumerate(values):
            users = [user for user, _ in self._graph.clients[value]]
            sums = [user for user in users if isinstance(user.op, Sum)]
            for user in sums:
                summed = range(value.ndim) if user.op.axis is None else user.op.axis
                sinks.append((position, tuple(summed), user.outputs[0].dtype))
                results.append(user.outputs[0])
            if scalar_op and len(sums) < len(users):
                sinks.append((position, (), value.dtype))
                results.append(value)
        views = [self._view(variable) for variable in inputs]
        source = loop_source(scalar_op, [(view.dims, view.axes) for view in views], sinks)
        order = IN_ANY_ORDER if only_sums(values[0].ndim, sinks) else IN_ORDER
        self._call(self._compiled(source, order), (view.name for view in views), results)

    def _product(self, node: Any) -> None:
        """BLAS is much quicker when told that one side is a vector."""
        left, right = node.inputs
        by_column = right.type.shape[1] == 1
        by_row = left.type.shape[0] == 1 and not by_column
        operands = [
            self._array(left, (1,) if by_row else None),
            self._array(right, (0,) if by_column else None),
        ]
        self._call(self._compiled(_PRODUCT), operands, node.outputs)
        if by_column or by_row:
            name = self._views[node.outputs[0]].name
            self._views[node.outputs[0]] = _View(name, 1, (0, None) if by_column else (None, 0))

    def _array(self, variable: Any, keep: tuple[int, ...] | None = None) -> str:
        """An expression for the variable as a real array, of only the axes `keep` if given."""
        view = self._view(variable)
        axes = view.axes if keep is None else tuple(view.axes[axis] for axis in keep)
        real = [axis for axis in axes if axis is not None]
        if len(axes) == view.dims and all(axis in (at, None) for at, axis in enumerate(axes)):
            return view.name
        if real == sorted(real):
            sizes = "".join("1, " if axis is None else f"x.shape[{axis}], " for axis in axes)
            result = f"np.ascontiguousarray(x).reshape(({sizes}))"
        elif axes == (1, 0) and view.dims == 2:
            result = "x.T"
        else:
            source = loop_source(None, [(view.dims, axes)], [(0, (), variable.dtype)])
            return f"{self._compiled(source)}({view.name})"
        kernel = self._compiled(f"def kernel(x):\n    return {result}")
        return f"{kernel}({view.name})"

    def _view(self, variable: Any) -> _View:
        if variable not in self._views:
            assert isinstance(variable, Constant)
            name = f"constant_{len(self.scope)}"
            self.scope[name] = numba_typify(variable.data, variable=variable)
            self._bind(variable, name)
        return self._views[variable]

    def _bind(self, variable: Any, name: str) -> None:
        shape = getattr(variable.type, "shape", ())
        axes = tuple(None if size == 1 else axis for axis, size in enumerate(shape))
        self._views[variable] = _View(name, len(shape), axes)

    def _call(self, kernel: str, arguments: Iterable[str], results: list) -> None:
        names = [f"value_{len(self.lines)}_{position}" for position in range(len(results))]
        self.lines.append(f"{', '.join(names)} = {kernel}({', '.join(arguments)})")
        for variable, name in zip(results, names, strict=True):
            self._bind(variable, name)

    def _compiled(self, source: str, order: set[str] = IN_ORDER) -> str:
        if source not in self._kernels:
            scope: dict[str, Any] = {"np": np, "total": _total}
            exec(source, scope)
            self._keep(source, numba.njit(scope["kernel"], fastmath=order, **KERNEL))
        return self._kernels[source]

    def _keep(self, key: Any, kernel: Any) -> None:
        self._kernels[key] = f"kernel_{len(self._kernels)}"
        self.scope[self._kernels[key]] = kernel
