"""False positives, power and coverage of the whole procedure: design on history, read unseen dates.

python -m benchmarks.geo_validity [--runs 500] [--seed 100000] [--only designed]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.geo_panels import Trial, as_dataset, avocado, simulated, windows
from measurement import geo
from measurement.dataset import Dataset
from measurement.experiment import Experiment

Row = dict[str, Any]
ALPHA = 0.1


def planted(trial: Trial, test: Experiment, lift: float) -> Dataset:
    kpi = trial.data.kpi.copy()
    kpi[trial.data.geo_positions(test.treated), -trial.periods :] *= 1 + lift
    return replace(trial.data, kpi=kpi)


def outcomes(trial: Trial, test: Experiment, mde: float) -> Row:
    lift = mde * (-1) ** trial.seed
    null = geo.read_experiment(trial.data, test)
    read = geo.read_experiment(planted(trial, test, lift), test)
    return {
        "false_positive": null.p_value < ALPHA,
        "found_at_mde": read.p_value < ALPHA,
        "holds_lift": read.lift.lower <= lift <= read.lift.upper,
        "mde": mde,
    }


def design_and_read(trial: Trial, **options: Any) -> Row:
    design = geo.design_experiment(
        trial.history, trial.periods, seed=trial.seed, tradeoffs=False, **options
    )
    return outcomes(trial, design.to_experiment("benchmark", trial.start), design.mde)


def picked(trial: Trial, positions: np.ndarray) -> Experiment:
    names = tuple(trial.data.geos[position] for position in positions)
    return Experiment(id="benchmark", treated=names, start=trial.start, end=trial.data.dates[-1])


def at_random(trial: Trial, count: int) -> Experiment:
    return picked(
        trial, np.random.default_rng(trial.seed).permutation(len(trial.data.geos))[:count]
    )


def designed(trial: Trial) -> Iterator[tuple[str, Row]]:
    yield "designed", design_and_read(trial, max_treated_share=0.3)


def other_designs(trial: Trial) -> Iterator[tuple[str, Row]]:
    yield "paired", design_and_read(trial, scheme="paired", candidates=1000)
    design = geo.design_experiment(
        trial.history, trial.periods, seed=trial.seed, cells=2, candidates=1000, tradeoffs=False
    )
    test = design.to_experiment("benchmark", trial.start)
    first, second = test.split()
    beside = replace(trial, data=planted(trial, second, 0.2))
    yield "a cell beside one lifted 20%", outcomes(beside, first, design.cells["cell_1"].mde)
    alike = geo.read_experiment(trial.data, test).contrasts
    assert alike is not None
    yield "cell against cell", {"false_positive": alike["p_value"][0] < ALPHA}


def trimmed_match(trial: Trial) -> Iterator[tuple[str, Row]]:
    """A launch in a paired design's treated geos, which spends 5% of their usual KPI."""
    design = geo.design_experiment(
        trial.history, trial.periods, seed=trial.seed, scheme="paired", tradeoffs=False
    )
    test = design.to_experiment("benchmark", trial.start, kind="holdback", channels=("search",))
    spend, treated = np.zeros_like(trial.data.kpi), trial.data.geo_positions(test.treated)
    spend[treated, -trial.periods :] = 0.05 * trial.history.kpi[treated].mean(axis=1, keepdims=True)
    data = replace(
        trial.data,
        channels=("search",),
        spend=spend[..., None],
        national_spend=np.zeros((len(trial.data.dates), 1)),
    )
    read = geo.read_experiment(data, test, "trimmed_match")
    yield "paired, trimmed_match", {"false_positive": read.p_value < ALPHA}


def national(trial: Trial) -> Iterator[tuple[str, Row]]:
    """One geo stands for the country, and three others for its control series."""
    country, *rest = trial.data.geo_positions(at_random(trial, 4).treated)
    controls = {f"series_{row}": trial.data.kpi[[row]] for row in rest}
    data = replace(as_dataset(trial.data.kpi[[country]], 7), controls=controls)
    dates = data.dates[-trial.periods :]
    test = Experiment(id="benchmark", national=True, start=dates[0], end=dates[-1])
    yield "national on-off", {"false_positive": geo.read_experiment(data, test).p_value < ALPHA}


def matched(trial: Trial) -> Iterator[tuple[str, Row]]:
    yield "matched markets, 2 geos", design_and_read(trial, scheme="matched_markets", n_treated=2)


def hand_picked(trial: Trial) -> Iterator[tuple[str, Row]]:
    test = at_random(trial, 3)
    yield "3 at random", outcomes(trial, test, geo.check_power(trial.history, test).mde)
    largest = picked(trial, np.argsort(-trial.history.kpi.sum(axis=1))[:2])
    for name, other in {"1 at random": at_random(trial, 1), "the 2 largest": largest}.items():
        yield name, {"false_positive": geo.read_experiment(trial.data, other).p_value < ALPHA}


def other_methods(trial: Trial) -> Iterator[tuple[str, Row]]:
    test = at_random(trial, 3)
    options: dict[str, Row] = {
        method: {"method": method} for method in ("tbr", "gbr", "sc", "ascm", "sdid")
    }
    options |= {"tbr, conformal": {"method": "tbr", "inference": "conformal"}}
    options |= {"tbr, classical": {"method": "tbr", "inference": "classical"}}
    for name, chosen in options.items():
        read = geo.read_experiment(trial.data, test, **chosen)
        yield f"3 at random, {name}", {"false_positive": read.p_value < ALPHA}
    pair = test.override({"treated": test.treated[:1], "control": test.treated[1:2]})
    read = geo.read_experiment(trial.data, pair)
    yield "1 against 1", {"false_positive": read.p_value < ALPHA}


def gaps(trial: Trial) -> Iterator[tuple[str, Row]]:
    gap = geo.gap_series(trial.data, at_random(trial, len(trial.data.geos) // 4))
    holds = abs(gap.effect.sum()) < 1.645 * np.sqrt(gap.covariance.sum())
    chi_square = gap.effect @ np.linalg.solve(gap.covariance, gap.effect) / len(gap.effect)
    yield "gap series", {"holds_lift": holds, "chi_square": chi_square}


STUDIES: dict[str, Callable[[Trial], Iterator[tuple[str, Row]]]] = {
    study.__name__: study
    for study in (
        designed,
        other_designs,
        trimmed_match,
        matched,
        national,
        hand_picked,
        other_methods,
        gaps,
    )
}


def run(panels: dict[str, list[Trial]], studies: list[str]) -> pd.DataFrame:
    rows = [
        {"panel": panel, "test": name, **row}
        for panel, trials in panels.items()
        for trial in trials
        for study in studies
        for name, row in STUDIES[study](trial)
    ]
    return (
        pd.DataFrame(rows).set_index(["test", "panel"]).astype(float).groupby(level=[0, 1]).mean()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=list(STUDIES), default=list(STUDIES))
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.runs)
    panels = {
        "avocado": windows(avocado(), 52, 6, options.runs, options.seed),
        "simulated": [Trial(simulated(seed), 6, seed) for seed in seeds],
    }
    print(run(panels, options.only).round(3).to_string())
    print(f"{options.runs} runs a row, {process_time():.0f} CPU s")


if __name__ == "__main__":
    main()
