"""Fit simulated brands once each, and mark both the ROAS and the default plan against the truth.

    python -m benchmarks.brands --first-seed 1000 --count 100 --record brands.jsonl

Each fit is appended to the record, and fits that are already there are not repeated.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

import measurement as ms
from benchmarks.records import run_once, seed_options
from measurement import simulation
from measurement.simulation import Brand
from measurement.simulation.marks import mark_plan, mark_roas, plan_quality, roas_quality


def _with_study(make: Callable[[int], Brand], se: float, seed: int) -> Brand:
    brand = make(seed)
    return replace(brand, experiments=(simulation.lift_study(brand, "search", se, seed),))


PERSISTENT = partial(simulation.standard_brand, persistent=True)
POPULATIONS: dict[str, Callable[[int], Brand]] = {
    "standard": simulation.standard_brand,
    "standard_tested": partial(_with_study, simulation.standard_brand, 0.25),
    "standard_vague_test": partial(_with_study, simulation.standard_brand, 2.0),
    "hard_calendar": simulation.hard_brand,
    "hard_calendar_tested": partial(_with_study, simulation.hard_brand, 0.25),
    "hard_hidden": partial(simulation.hard_brand, calendar=False),
    "fake_channel": partial(simulation.standard_brand, fake_channel=True),
    "misspecified": simulation.misspecified_brand,
    "geo": simulation.geo_brand,
    "persistent": PERSISTENT,
    "persistent_tested": partial(_with_study, PERSISTENT, 0.25),
    "persistent_hidden": partial(simulation.hard_brand, calendar=False, persistent=True),
}


def study(population: str, seed: int) -> dict[str, Any]:
    brand, started = POPULATIONS[population](seed), time.process_time()
    fit = ms.fit_mmm(brand.data, brand.experiments, seed=seed)
    row = {"passed": fit.passed, "seconds": time.process_time() - started}
    if not fit.passed:
        return row
    is_regional = len(brand.data.geos) > 1
    return row | {
        "roas": mark_roas(brand, fit.channels).to_dict("index"),
        "plan": mark_plan(brand, ms.plan_budget(fit)),
        "mean_plan": mark_plan(brand, ms.plan_budget(fit, objective="mean")),
        "geo_plan": is_regional and mark_plan(brand, ms.plan_budget(fit, by_geo=True)),
    }


def _marks(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frames = [pd.DataFrame.from_dict(row["roas"], orient="index") for row in rows]
    return pd.concat(frames).rename_axis("channel")


def summarise(rows: list[dict[str, Any]]) -> tuple[dict[str, Any], pd.DataFrame]:
    """One population's overall figures, and its ROAS figures by channel."""
    passed = [row for row in rows if row["passed"]]
    marks = _marks(passed)
    channels = roas_quality(marks)
    real = channels.drop(index="fake", errors="ignore")
    bold = plan_quality(pd.DataFrame(row["mean_plan"] for row in passed))
    overall = {
        "brands": len(rows),
        "failed": len(rows) - len(passed),
        "coverage": real["coverage"].mean(),
        "error": real["error"].mean(),
        **plan_quality(pd.DataFrame(row["plan"] for row in passed)),
        "mean_captured": bold["gain_captured"],
        "mean_loses": bold["lose_money"],
        "seconds": pd.Series(row["seconds"] for row in rows).median(),
    }
    if by_geo := [row["geo_plan"] for row in passed if row.get("geo_plan")]:
        overall |= {f"by_geo_{k}": v for k, v in plan_quality(pd.DataFrame(by_geo)).items()}
    bounds = marks.groupby(level="channel")[["roas_lower", "roas_upper"]]
    return overall, channels.assign(
        median_lower=bounds.median()["roas_lower"], highest_lower=bounds.max()["roas_lower"]
    )


def main() -> None:
    parser = seed_options(__doc__, count=100)
    parser.add_argument("--population", nargs="+", choices=POPULATIONS, default=list(POPULATIONS))
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.count)
    cases = [(name, seed) for seed in seeds for name in options.population]
    done = run_once(study, cases, options.record)
    results = {name: summarise([done[name, seed] for seed in seeds]) for name in options.population}
    overall = pd.DataFrame.from_dict({name: one[0] for name, one in results.items()}, "index")
    print(overall.round(3).to_string(), end="\n\n")
    print(pd.concat({name: one[1] for name, one in results.items()}).round(3).to_string())


if __name__ == "__main__":
    main()
