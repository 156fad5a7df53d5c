"""The simulated project of each size."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from measurement import simulation
from measurement.experiment import Experiment
from measurement.storage.atomic import write_files
from measurement.workflow.demo import DEMO_SETTINGS, brand_files

SIZES: dict[str, dict[str, Any]] = {
    "small": {"geos": 12, "weeks": 104, "channels": 3},
    "usual": {"geos": 50, "weeks": 156, "channels": 8, "daily": True},
    "tenfold": {"geos": 500, "weeks": 156, "channels": 8, "daily": True},
}
TEST_WEEKS, COOLDOWN_WEEKS = 4, 2
TEST_STARTS = (0.45, 0.64, 0.83)  # as shares of the history
# One round of a sampler that stops at once, with a gate that lets it through.
SHORT_FIT = {
    "hidden_demand": False,
    "slope": 1,
    "sampler": {
        **{"tune": 30, "draws": 20, "attempts": 1},
        **{"min_ess": 0.1, "max_rhat": 1e6, "max_divergent_share": 1},
    },
}


def tested_brand(size: str, seed: int) -> simulation.Brand:
    """Its first channel went dark three times, each in another quarter of the geos."""
    brand = simulation.geo_brand(seed, **SIZES[size])
    data, spend, tests = brand.data, brand.data.spend.copy(), []
    week = data.period.in_weeks(1)
    groups = np.array_split(np.random.default_rng(seed).permutation(len(data.geos)), 4)
    for number, (share, group) in enumerate(zip(TEST_STARTS, groups, strict=False), 1):
        first = round(share * SIZES[size]["weeks"])
        spend[group, first * week : (first + TEST_WEEKS) * week, 0] = 0
        start = data.dates[first * week].date()
        tests.append(
            Experiment(
                id=f"q{number}",
                kind="go_dark",
                channels=data.channels[:1],
                treated=tuple(data.geos[position] for position in group),
                start=start,
                end=start + timedelta(weeks=TEST_WEEKS, days=-1),
                cooldown_end=start + timedelta(weeks=TEST_WEEKS + COOLDOWN_WEEKS, days=-1),
            )
        )
    kpi = data.kpi + (brand.media(spend) - brand.media(data.spend)).sum(axis=2)
    return replace(brand, data=replace(data, kpi=kpi, spend=spend), experiments=tuple(tests))


def write_project(folder: Path, size: str, seed: int, short_fit: bool) -> None:
    settings = DEMO_SETTINGS | {"seed": seed, "model": SHORT_FIT if short_fit else {}}
    write_files(folder, brand_files(tested_brand(size, seed), settings))
