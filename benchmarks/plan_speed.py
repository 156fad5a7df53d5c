"""CPU seconds for plans and the next test, from 2,000 draws scattered around a brand's truth.

    python -m benchmarks.plan_speed

No model is fitted: the cost of a plan depends on the posterior's size, not on where it came from.
"""

import resource
import time
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from measurement import planning, simulation
from measurement.curves import Curves
from measurement.simulation import Brand

DRAWS = 2000
QUARTER: dict[str, Any] = {"start": "2027-01-04", "end": "2027-04-04"}


def _fit_like(brand: Brand) -> Any:
    rng, data = np.random.default_rng(0), brand.data
    half, beta, weights = (
        np.array([getattr(effect, name) for effect in brand.effects])
        for name in ("half", "beta", "weights")
    )
    shared, own = (DRAWS, len(data.channels)), (DRAWS, *beta.T.shape)
    curves = Curves(
        geos=data.geos,
        channels=data.channels,
        weights=np.tile(weights, (DRAWS, 1, 1)),
        bend=rng.lognormal(0, 0.2, shared),
        slope=np.ones(shared),
        is_logistic=np.zeros(shared[1]),
        beta=beta.T * rng.lognormal(0, 0.2, shared)[:, None] * rng.lognormal(0, 0.15, own),
        per_spend=1 / half.T,
    )
    channels = pd.DataFrame({"evidence": "observational"}, data.channels)
    return SimpleNamespace(
        data=data, curves=curves, channels=channels, passed=True, unit="revenue", outcome_value=None
    )


def main() -> None:
    national = _fit_like(simulation.standard_brand(1000))
    medium = _fit_like(simulation.geo_brand(1000))
    large = _fit_like(simulation.geo_brand(1000, geos=210, channels=12))
    jobs: dict[str, Callable[[], object]] = {
        "national, 4 channels": partial(planning.plan_budget, national),
        "national, dated quarter": partial(planning.plan_budget, national, **QUARTER),
        "national, scenarios and frontier": partial(planning.compare_scenarios, national),
        "30 x 4, by geo": partial(planning.plan_budget, medium, by_geo=True),
        "30 x 4, next test": partial(planning.next_test, medium),
        "210 x 12, by channel": partial(planning.plan_budget, large),
        "210 x 12, by geo": partial(planning.plan_budget, large, by_geo=True),
        "210 x 12, by geo, dated": partial(planning.plan_budget, large, by_geo=True, **QUARTER),
        "210 x 12, next test": partial(planning.next_test, large),
    }
    for name, job in jobs.items():
        started = time.process_time()
        job()
        print(f"{name:36}{time.process_time() - started:6.2f} s")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
