"""NUTS by nutpie, repeated further or more carefully until the draws pass their checks."""

import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from measurement.config.model import SamplerSettings
from measurement.estimate import Array
from measurement.progress import log
from measurement.sampling.diagnostics import Diagnostics, effective_sizes, r_hats
from measurement.sampling.program import DOUBLES, Program

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel

TARGET_ACCEPT = (0.8, 0.93, 0.98)
LOW_RANK_LIMIT = 600  # parameters; above it a warm-up is too short to learn correlations
START_JITTER = 0.5
PROGRESS_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Trace:
    positions: Array  # (chain, draw, size)
    diverging: np.ndarray  # (chain, draw)
    diagnostics: Diagnostics


def sample(
    program: Program,
    settings: SamplerSettings,
    seed: int,
    watch: Callable[[dict[str, Array]], tuple[Array, Array]],
) -> Trace:
    """`watch` picks, from the free variables, what must reach the ESS and what the R-hat bar."""
    seeds = np.random.SeedSequence(seed).generate_state(settings.attempts)
    tune, draws, care, gradients = settings.tune, settings.draws, 0, 0
    kept = None
    for attempt, run_seed in enumerate(seeds, 1):
        run = _run(program, settings.chains, tune, draws, TARGET_ACCEPT[care], int(run_seed))
        positions, diverging, steps = run
        gradients += steps
        if kept is not None:
            positions = np.concatenate([kept.positions, positions], axis=1)
            diverging = np.concatenate([kept.diverging, diverging], axis=1)
        key, others = watch(program.free(positions))
        diagnostics = Diagnostics(
            max_rhat=float(np.nan_to_num(r_hats(others), nan=np.inf).max()),
            min_ess=float(np.nan_to_num(effective_sizes(key)).min()),
            divergences=int(diverging.sum()),
            draws=diverging.size,
            attempts=attempt,
            gradients=gradients,
        )
        trace = Trace(positions, diverging, diagnostics)
        failed = {check.name for check in diagnostics.checks(settings) if not check.passed}
        if not failed or attempt == settings.attempts:
            break
        log.info(
            "Sampling again, since the draws missed the bar for %s.", " and ".join(sorted(failed))
        )
        if "divergences" in failed or diagnostics.max_rhat > 1.1:
            # These draws are suspect, so start afresh with shorter steps and a longer warm-up.
            care, tune, kept = min(care + 1, len(TARGET_ACCEPT) - 1), int(1.5 * tune), None
        else:
            shortfall = 1.2 * settings.min_ess / max(diagnostics.min_ess, 1) - 1
            least = 1.0 if "r_hat" in failed else 0.3
            draws, kept = int(positions.shape[1] * np.clip(shortfall, least, 4)), trace
    return trace


def _run(
    program: Program,
    chains: int,
    tune: int,
    draws: int,
    target_accept: float,
    seed: int,
) -> tuple[Array, np.ndarray, int]:
    def start(chain_seed: int) -> Array:
        jitter = np.random.default_rng(chain_seed).uniform(-1, 1, len(program.start))
        return program.start + START_JITTER * jitter

    # One BLAS thread each, since the chains already use every core.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`low_rank_modified")  # the name all of 0.16 accepts
        sampler = nutpie.sample(
            _for_nutpie(program, start),
            chains=chains,
            cores=min(chains, os.cpu_count() or 1),
            tune=tune,
            draws=draws,
            target_accept=target_accept,
            low_rank_modified_mass_matrix=len(program.start) <= LOW_RANK_LIMIT,
            seed=seed,
            progress_bar=False,
            blocking=False,
        )
        trace = _wait(sampler)
    steps = trace.sample_stats["n_steps"].sum() + trace.warmup_sample_stats["n_steps"].sum()
    return trace.posterior["position"].values, trace.sample_stats["diverging"].values, int(steps)


def _wait(sampler: Any) -> Any:
    began = time.monotonic()
    try:
        while True:
            try:
                return sampler.wait(timeout=PROGRESS_SECONDS)
            except TimeoutError:
                log.info("Sampling: %.0f s so far.", time.monotonic() - began)
    except KeyboardInterrupt:
        sampler.cancel()
        raise


def _for_nutpie(program: Program, start: Callable[[int], Array]) -> CompiledPyMCModel:
    size = len(program.start)
    unused = dict.fromkeys(field.name for field in fields(CompiledPyMCModel))
    used = {
        "compiled_logp_func": program.density,
        "compiled_expand_func": _copy,
        "initial_point_func": start,
        "user_data": program.table,
        "n_expanded": size,
        "shape_info": (["position"], [slice(0, size)], [(size,)]),
        "_n_dim": size,
        "_shapes": {"position": (size,)},
        "_coords": {},
        "dims": {},
    }
    return CompiledPyMCModel(**(unused | used))


@numba.cfunc(
    numba.int64(numba.uint64, numba.uint64, DOUBLES, DOUBLES, numba.types.voidptr), cache=True
)
def _copy(size: Any, _size: Any, position: Any, out: Any, _table: Any) -> int:
    """What nutpie stores of each draw: the position itself."""
    for index in range(size):
        out[index] = position[index]
    return 0
