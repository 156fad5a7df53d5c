"""The process that compiles one model into Numba's cache. Its layout comes on standard input.

Code that was just compiled rounds differently from the same code read from the cache, so the
process that samples only ever reads it.
"""

import itertools
import pickle
import secrets
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numba
from numba.core.bytecode import FunctionIdentity
from numba.extending import intrinsic, overload

from measurement.sampling.density import compile_density
from measurement.sampling.machine_code import MAX_DIMS, Layout, entry_point


def main() -> None:
    layout = pickle.load(sys.stdin.buffer)
    # Numba numbers symbols from 1 in each process, so code cached by two of them could clash.
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))
    warnings.simplefilter("ignore")
    call = _unpacking_call(layout)

    def graph(position: Any, table: Any) -> Any: ...

    overload(graph, strict=False, inline="always")(lambda position, table: call)
    entry_point(layout, graph)


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), generate


def _unpacking_call(layout: Layout) -> Callable[..., Any]:
    """A function that views the position and the data as arrays, then computes the graph."""
    define = import_module(layout.definition.modules[0]).define
    features = layout.definition.features
    graph = compile_density(define, features, layout.free, layout.data, layout.reports)

    arrays = [(name, dims, "float64") for name, dims in layout.free] + list(layout.data)
    lines = [f"rows = carray(table, ({1 + len(arrays)}, {1 + MAX_DIMS}), np.int64)"]
    for row, (name, dims, kind) in enumerate(arrays, 1):
        address = f"rows[{row}, 0]"
        if row <= len(layout.free):
            address = f"np.int64(position.ctypes.data) + 8 * {address}"
        shape = "".join(f"rows[{row}, {1 + axis}], " for axis in range(dims))
        lines.append(f"input_{name} = carray(pointer({address}), ({shape}), np.{kind})")
    source = ["def call(position, table):", *lines, *graph.lines, f"return {graph.result}"]
    scope = {**graph.scope, "carray": numba.carray, "pointer": _pointer}
    exec("\n    ".join(source), scope)
    return scope["call"]


if __name__ == "__main__":
    main()
