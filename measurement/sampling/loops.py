"""The source of one nest of loops: an element-wise formula, and sums over its results."""

from typing import Any

from pytensor.graph import Constant
from pytensor.scalar import Composite

# For each axis of a variable, the axis of the array behind it, or None where it is broadcast.
Axes = tuple[int | None, ...]
# Which of the formula's results, the axes to sum it over, and the type to store.
Sink = tuple[int, tuple[int, ...], str]

# Numba's options for a kernel, and the liberties that it may take with arithmetic.
KERNEL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
IN_ORDER = {"contract"}
IN_ANY_ORDER = {"arcp", "contract", "reassoc", "nsz"}  # keeps NaN and infinity

_JOINERS = {
    "Add": " + ",
    "Mul": " * ",
    "Sub": " - ",
    "TrueDiv": " / ",
    "Pow": " ** ",
    "GE": " >= ",
    "GT": " > ",
    "LE": " <= ",
    "LT": " < ",
    "EQ": " == ",
}
_FORMULAS = {
    "Neg": "-{0}",
    "Sqr": "{0} * {0}",
    "Reciprocal": "1 / {0}",
    "Identity": "{0}",
    "Second": "{1}",
    "Sigmoid": "1 / (1 + np.exp(-{0}))",
    "Softplus": "max({0}, 0) + np.log1p(np.exp(-abs({0})))",
    "Switch": "{1} if {0} else {2}",
    **{name: f"np.{name.lower()}({{0}})" for name in ("Exp", "Log", "Log1p", "Sqrt", "Tanh")},
}


def can_loop(scalar_op: Any) -> bool:
    if isinstance(scalar_op, Composite):
        return all(can_loop(node.op) for node in scalar_op.fgraph.apply_nodes)
    return type(scalar_op).__name__ in (*_JOINERS, *_FORMULAS, "Cast")


def only_sums(depth: int, sinks: list[Sink]) -> bool:
    """Whether the innermost loop stores nothing, and so may add up in any order.

    One that stores takes its vector or its scalar path by how near its arrays lie in memory. Both
    must round alike, or the same seed would give other draws, so it leaves its sums to `total`.
    """
    return all(depth - 1 in summed for _, summed, _ in sinks)


def loop_source(scalar_op: Any, inputs: list[tuple[int, Axes]], sinks: list[Sink]) -> str:
    """`inputs` are each array's number of axes and their arrangement. No formula means a copy."""
    depth = len(inputs[0][1])
    body = []
    for position, (dims, axes) in enumerate(inputs):
        at = [f"i{axes.index(axis)}" if axis in axes else "0" for axis in range(dims)]
        body.append(f"x{position} = array{position}[{', '.join(at) or '()'}]")
    names = [f"x{position}" for position in range(len(inputs))]
    values = _formula(scalar_op, names, body) if scalar_op else names

    head, before, after = [f"n{axis} = {_size(inputs, axis)}" for axis in range(depth)], [], []
    for number, (position, summed, kind) in enumerate(sinks):
        kept = [axis for axis in range(depth) if axis not in summed]
        shape = "".join(f"n{axis}, " for axis in kept)
        head.append(f"out{number} = np.{'zeros' if summed else 'empty'}(({shape}), np.{kind})")
        cell = f"out{number}[{', '.join(f'i{axis}' for axis in kept) or '()'}]"
        if depth - 1 in summed and not only_sums(depth, sinks):
            head.append(f"row{number} = np.empty(n{depth - 1}, np.{kind})")
            body.append(f"row{number}[i{depth - 1}] = {values[position]}")
            after.append(f"{cell} += total(row{number})")
        elif depth - 1 in summed:  # a running total in a register lets the loop vectorise
            before.append(f"total{number} = np.{kind}(0)")
            body.append(f"total{number} += {values[position]}")
            after.append(f"{cell} += total{number}")
        else:
            body.append(f"{cell} {'+=' if summed else '='} {values[position]}")

    for axis in reversed(range(depth)):
        body = [*before, f"for i{axis} in range(n{axis}):", *_indented(body), *after]
        before = after = []
    arguments = ", ".join(f"array{position}" for position in range(len(inputs)))
    results = ", ".join(f"out{number}" for number in range(len(sinks)))
    return "\n".join([f"def kernel({arguments}):", *_indented([*head, *body, f"return {results}"])])


def _size(inputs: list[tuple[int, Axes]], axis: int) -> str:
    for position, (_, axes) in enumerate(inputs):
        if axes[axis] is not None:
            return f"array{position}.shape[{axes[axis]}]"
    return "1"


def _formula(scalar_op: Any, operands: list[str], lines: list[str]) -> list[str]:
    """Appends the steps to `lines`, and returns the names of the results."""
    if isinstance(scalar_op, Composite):
        known = dict(zip(scalar_op.fgraph.inputs, operands, strict=True))

        def name(variable: Any) -> str:
            if isinstance(variable, Constant):
                number = repr(variable.data.item()).replace("inf", "np.inf")
                return f"np.{variable.dtype}({number.replace('nan', 'np.nan')})"
            return known[variable]

        for node in scalar_op.fgraph.toposort():
            results = _formula(node.op, [name(variable) for variable in node.inputs], lines)
            known.update(zip(node.outputs, results, strict=True))
        return [name(variable) for variable in scalar_op.fgraph.outputs]
    kind = type(scalar_op).__name__
    if kind == "Cast":
        expression = f"np.{scalar_op.o_type.dtype}({operands[0]})"
    elif kind in _JOINERS:
        expression = _JOINERS[kind].join(operands)
    else:
        expression = _FORMULAS[kind].format(*operands)
    lines.append(f"step{len(lines)} = {expression}")
    return [f"step{len(lines) - 1}"]


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
