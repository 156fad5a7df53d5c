"""A PyMC model's log density, gradient and reports, as one function of arrays."""

from collections.abc import Callable

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph

from measurement.sampling.lowering import Lowering


def compile_density(
    define: Callable[..., None],
    features: frozenset[str],
    free: tuple[tuple[str, int], ...],
    data: tuple[tuple[str, int, str], ...],
    reports: tuple[str, ...],
) -> Lowering:
    """Reads each variable and array as `input_<name>`; all results are joined in one vector."""
    values = {name: pt.tensor(name, shape=(None,) * dims) for name, dims in free}
    inputs = {name: pt.tensor(name, shape=(None,) * dims, dtype=kind) for name, dims, kind in data}
    # No C compiler is needed, and the finished program is cached whole.
    with pytensor.config.change_flags(cxx="", numba__cache=False, numba__fastmath=False):
        with pm.Model(check_bounds=False) as model:
            define(inputs, {name: tuple(value.shape) for name, value in values.items()}, features)
            reported = model.replace_rvs_by_values([model[name] for name in reports])
            ours = {model.rvs_to_values[rv]: values[rv.name] for rv in model.free_RVs}
            density, *reported = graph_replace([model.logp(), *reported], ours)
            outputs = rewrite_graph([density, *reported], include=("canonicalize",))
            gradients = pytensor.grad(outputs[0], list(values.values()))
            parts = [part.ravel() for part in (outputs[0], *gradients, *outputs[1:])]
            mode = pytensor.compile.get_mode("NUMBA").including("local_remove_all_assert")
            # PyTensor 3 can fuse indexing into a cycle, and then never finishes rewriting.
            mode = mode.excluding("inplace", "fuse_indexed_into_elemwise")
            function = pm.compile(
                [*values.values(), *inputs.values()],
                [pt.concatenate(parts)],
                mode=mode,
                on_unused_input="ignore",
            )
        return Lowering(function.maker.fgraph, (f"input_{name}" for name in (*values, *inputs)))
