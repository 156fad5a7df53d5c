"""Does the recommended test improve the next plan more than another test would?

    python -m benchmarks.next_test --population national --count 100 --record next_test.jsonl

Each brand has 20 geos. After three years, each testable channel's draft is run in the simulator in
turn, the model is refitted with it, and the new plan is marked against the truth.

`national` fits a national model, and every other brand has unlogged launches. `geo` fits the
geo-level model, and `geo_chasing` does so where search follows unlogged demand.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import measurement as ms
from benchmarks.records import run_once, seed_options
from measurement import planning, simulation
from measurement.config.plan import NextTestSettings
from measurement.dataset import Dataset
from measurement.experiment import Experiment
from measurement.mmm import MMMFit
from measurement.simulation import Brand
from measurement.simulation.marks import attainable_gain

Fitter = Callable[[Dataset, list[Experiment]], MMMFit]
HISTORY_WEEKS = 156
LATER_WEEKS = 12
SETTINGS = NextTestSettings()
POPULATIONS = ["national", "geo", "geo_chasing"]


def _with_test(brand: Brand, test: Experiment) -> Dataset:
    data, spend = brand.data, brand.data.spend.copy()
    periods = np.flatnonzero(data.window(test.start, test.end)).tolist()
    cells = np.ix_(data.geo_positions(test.treated), periods, data.channel_positions(test.channels))
    spend[cells] *= 0 if test.kind == "go_dark" else 1 + SETTINGS.heavy_up
    kpi = data.kpi + (brand.media(spend) - brand.media(data.spend)).sum(axis=2)
    return replace(data, spend=spend, kpi=kpi)


def _next_gain(brand: Brand, data: Dataset, tests: list[Experiment], fitter: Fitter) -> float:
    """The plan's true gain over the mix without any test, at that mix's budget."""
    current = brand.data.spend[:, -52:].mean(axis=1)
    fit = fitter(data, tests)
    if not fit.passed:
        return np.nan
    planned = ms.plan_budget(fit, budget=current.sum()).allocation["planned"].to_numpy()
    spread = current * planned / current.sum(axis=0)
    return float((brand.steady(spread) - brand.steady(current)).sum())


def study(population: str, seed: int) -> dict[str, Any]:
    brand = simulation.geo_brand(
        seed,
        geos=20,
        weeks=HISTORY_WEEKS + LATER_WEEKS,
        launches=population == "national" and seed % 2 == 1,
        chasing=population == "geo_chasing",
    )
    fitter = partial(ms.fit_mmm, seed=seed, geo_level=population != "national")
    history = brand.data.between(None, brand.data.dates[HISTORY_WEEKS - 1])
    fit = fitter(history)
    if not fit.passed:
        return {"gains": {}}
    advice = planning.next_test(fit, history, seed=seed, settings=SETTINGS)
    tests = {name: draft.override({"draft": False}) for name, draft in advice.drafts.items()}
    return {
        "gains": {
            name: _next_gain(brand, _with_test(brand, test), [test], fitter)
            for name, test in tests.items()
        },
        "no_test": _next_gain(brand, brand.data, [], fitter),
        "attainable": attainable_gain(brand, brand.data.spend[:, -52:].mean(axis=1)),
        "worth_running": advice.channel is not None,
        "width": (fit.channels["roas_upper"] - fit.channels["roas_lower"]).to_dict(),
        "ranking": advice.ranking[["benefit", "cost"]].to_dict("index"),
    }


def _by_rule(row: dict[str, Any]) -> dict[str, float]:
    gains = row["gains"]
    best = next(iter(gains))  # they are in the order of the ranking
    return {
        "no test": row["no_test"],
        "recommended": gains[best],
        "random channel": float(np.mean(list(gains.values()))),
        "widest interval": gains[max(gains, key=row["width"].get)],
        "best in hindsight": max(gains.values()),
        "as promised": row["no_test"] + row["ranking"][best]["benefit"] / SETTINGS.benefit_weeks,
        "attainable": row["attainable"],
    }


def _summarise(rows: list[dict[str, Any]]) -> None:
    gains = pd.DataFrame(_by_rule(row) for row in rows if row["gains"]).dropna()
    captured = gains.drop(columns="attainable") / gains["attainable"].mean()
    lead = captured.rsub(captured["recommended"], axis=0)
    table = {"captured": captured.mean(), "recommended's lead": lead.mean(), "its SE": lead.sem()}
    print(f"{len(gains)} of {len(rows)} brands had a testable channel and no failed fit.")
    print(pd.DataFrame(table).round(3).to_string())


def main() -> None:
    parser = seed_options(__doc__, count=100)
    parser.add_argument("--population", nargs="+", choices=POPULATIONS, default=POPULATIONS)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.count)
    for population in options.population:
        print(population)
        rows = run_once(study, [(population, seed) for seed in seeds], options.record)
        _summarise(list(rows.values()))


if __name__ == "__main__":
    main()
