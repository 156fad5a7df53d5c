"""NUTS by nutpie, continued further or repeated more carefully until the draws pass."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numba
import numpy as np
import pyarrow as pa
from joblib import cpu_count

from measurement.config.model import SamplerSettings
from measurement.estimate import Array
from measurement.progress import log, ticking
from measurement.sampling.diagnostics import Diagnostics, effective_sizes, r_hats
from measurement.sampling.machine_code import DOUBLES
from measurement.sampling.metric import Metric
from measurement.sampling.program import Program

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel

TARGET_ACCEPT = (0.7, 0.8, 0.93, 0.98)
MANY_DIMENSIONS = 250  # from here on, longer steps and more rejections are quicker
MOST_CHAINS = 8  # each needs its own warm-up
FIRST_DRAWS = (1200, 20_000)  # the least and the most, in all chains together
START_JITTER = 0.5
METRIC_DRAWS = 400
SUSPECT_RHAT = 1.1


@dataclass(frozen=True, eq=False)
class Trace:
    positions: Array  # (chain, draw, size)
    diverging: np.ndarray  # (chain, draw)
    diagnostics: Diagnostics


@dataclass(frozen=True, eq=False)
class Pilot:
    positions: Array  # (draw, size)
    gradients: int


@dataclass(frozen=True, eq=False)
class _Run:
    warmup: Array
    positions: Array
    diverging: np.ndarray
    gradients: int


def explore(program: Program, settings: SamplerSettings, rng: np.random.Generator) -> Pilot:
    """Two thirds of the warm-up, which find the posterior and roughly its shape."""
    size, chains, tune = len(program.start), _chains(settings), 2 * settings.tune // 3
    scattered = program.start + START_JITTER * rng.uniform(-1, 1, (16, size))
    run = _run(
        program, Metric.identity(size), scattered, rng, chains=chains, tune=tune, draws=chains
    )
    return Pilot(run.warmup[:, tune // 3 :].reshape(-1, size), run.gradients)


def sample(
    program: Program,
    pilot: Pilot,
    settings: SamplerSettings,
    rng: np.random.Generator,
    key: np.ndarray,
    shared: np.ndarray,
) -> Trace:
    """`key` picks the entries of a position that must reach the ESS, `shared` the R-hat bar."""
    chains, tune = _chains(settings), settings.tune // 3
    care = int(len(program.start) < MANY_DIMENSIONS)
    draws = settings.draws or int(np.clip(1.5 * settings.min_ess, *FIRST_DRAWS)) // chains
    known, gradients, kept = pilot.positions, pilot.gradients, None
    for attempt in range(1, settings.attempts + 1):
        flat = known.reshape(-1, len(program.start))
        flat = flat[:: 1 + len(flat) // METRIC_DRAWS]
        metric = Metric.learn(flat, program.gradients(flat), shared)
        options = {
            "chains": chains,
            "tune": tune,
            "draws": draws,
            "target_accept": TARGET_ACCEPT[care],
        }
        run = _run(program, metric, flat, rng, **options)
        known, diverging, gradients = run.positions, run.diverging, gradients + run.gradients
        if kept is not None:
            known = np.hstack([kept.positions, known])
            diverging = np.hstack([kept.diverging, diverging])
        diagnostics = Diagnostics(
            max_rhat=float(np.nan_to_num(r_hats(known[..., shared]), nan=np.inf).max()),
            min_ess=float(np.nan_to_num(effective_sizes(known[..., key])).min()),
            divergences=int(diverging.sum()),
            draws=diverging.size,
            attempts=attempt,
            gradients=gradients,
        )
        trace = Trace(known, diverging, diagnostics)
        failed = sorted(check.name for check in diagnostics.checks(settings) if not check.passed)
        if not failed or attempt == settings.attempts:
            break
        log.info("Sampling further, since the draws missed the bar for %s.", " and ".join(failed))
        if "divergences" in failed or diagnostics.max_rhat > SUSPECT_RHAT:
            # These draws are suspect, so replace them, with shorter steps and a longer warm-up.
            care, tune, kept = min(max(care + 1, 2), len(TARGET_ACCEPT) - 1), 2 * tune, None
        else:
            # The least of several noisy figures understates, so no margin is added at first.
            shortfall = settings.min_ess / max(diagnostics.min_ess, 1) - 1
            least = 1.0 if "r_hat" in failed else 0.15 * attempt**1.5
            draws, kept = int(known.shape[1] * np.clip(shortfall, least, 1 + attempt)), trace
    return trace


def _chains(settings: SamplerSettings) -> int:
    return settings.chains or min(max(cpu_count(), 2), MOST_CHAINS)


def _run(
    program: Program, metric: Metric, starts: Array, rng: np.random.Generator, **options: Any
) -> _Run:
    """Each chain begins at one of `starts`."""

    def start(chain_seed: int) -> Array:
        return metric.standard(np.random.default_rng(chain_seed).choice(starts))

    sampler = nutpie.sample(
        _for_nutpie(program, metric, start),
        cores=min(options["chains"], cpu_count()),
        seed=int(rng.integers(2**62)),
        progress_bar=False,
        blocking=False,
        return_raw_trace=True,
        **options,
    )
    draws, statistics = (
        list(map(pa.record_batch, part)) for part in _wait(sampler).get_arrow_trace()
    )
    standard = np.array([chain["position"].flatten() for chain in draws])
    positions = metric.positions(standard.reshape(len(draws), -1, len(program.start)))
    diverging = np.array([chain["diverging"] for chain in statistics])
    tune = options["tune"]
    return _Run(
        warmup=positions[:, :tune],
        positions=positions[:, tune:],
        diverging=diverging[:, tune:],
        gradients=int(np.sum([np.asarray(chain["n_steps"]) for chain in statistics])),
    )


def _wait(sampler: Any) -> Any:
    try:
        with ticking("Sampling"):
            return sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise


def _for_nutpie(program: Program, metric: Metric, start: Callable[[int], Array]) -> Any:
    size = len(program.start)
    unused: dict[str, Any] = dict.fromkeys(field.name for field in fields(CompiledPyMCModel))
    used = {
        "compiled_logp_func": program.density,
        "compiled_expand_func": _copy,
        "initial_point_func": start,
        "user_data": program.table(metric),
        "shared_data": program,  # keeps alive the arrays that the table points to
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
