"""Realised error and CPU time beside GeoX, on the same windows and a 30% cap on volume.

python -m benchmarks.geo_versus_geox --geox-python PATH --cache FOLDER [--speed]

GeoX's answers are kept in the cache. It reads two windows of each panel itself; the rest are read
with this project's TBR, which must first agree with it on those windows.
"""

import argparse
import json
import resource
import subprocess
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.geo_panels import Trial, comparison_trials, simulated
from measurement import geo
from measurement.experiment import Experiment
from measurement.geo.estimators import Estimator, Panel
from measurement.geo.layout import lay_out
from measurement.geo.placebos import drawn_from


def ask_geox(python: str, folder: Path, jobs: dict[str, tuple[Trial, bool]]) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, (trial, read) in jobs.items():
        job = {"periods": trial.periods, "seed": trial.seed, "read": read}
        np.savez(folder / f"{name}.npz", kpi=trial.data.kpi, **job)  # type: ignore[arg-type]
    answers = {name: folder / f"{name}.json" for name in jobs}
    if not all(path.exists() for path in answers.values()):
        subprocess.run([python, Path(__file__).with_name("geo_peer.py"), folder], check=True)
    return {name: json.loads(path.read_text()) for name, path in answers.items()}


def geox_error(trial: Trial, answer: dict[str, Any]) -> float:
    test = Experiment(
        id="geox",
        treated=answer["treated"],
        control=answer["control"],
        start=trial.start,
        end=trial.data.dates[-1],
        excluded_dates=tuple((day, day) for day in trial.data.dates[answer["excluded_dates"]]),
    )
    estimate = geo.read_experiment(trial.data, test, "tbr").incremental.value
    if "incremental" in answer:
        np.testing.assert_allclose(estimate, answer["incremental"], rtol=0.01)
    return estimate / volume(trial, test)


def volume(trial: Trial, test: Experiment) -> float:
    return trial.data.kpi[trial.data.geo_positions(test.treated), -trial.periods :].sum()


def own_error(trial: Trial) -> tuple[float, float]:
    """Realised and claimed. The draw could be any stored assignment, so all of them count."""
    design = geo.design_experiment(
        trial.history, trial.periods, max_treated_share=0.3, seed=trial.seed, tradeoffs=False
    )
    test = design.to_experiment("own", trial.start)
    layout = lay_out(trial.data, test)
    panel, drawn = Panel.of(trial.data.kpi, layout.timeline), drawn_from(trial.data, test, layout)
    assert drawn is not None
    effects = Estimator("ridge").fit(panel, drawn).effects(panel).sum(axis=1)
    np.testing.assert_allclose(effects[0], geo.read_experiment(trial.data, test).incremental.value)
    return rms(effects / (drawn @ panel.future.sum(axis=1))), design.se


def rms(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def errors(python: str, cache: Path) -> None:
    rows = {}
    for panel, trials in comparison_trials().items():
        jobs = {f"{panel}_{run:02}": (trial, run < 2) for run, trial in enumerate(trials)}
        answers = ask_geox(python, cache, jobs).values()
        done = [(t, answer) for t, answer in zip(trials, answers, strict=True) if "mde" in answer]
        own = np.array([own_error(trial) for trial, _ in done])
        rows[panel] = {
            "windows": len(done),
            "geox": rms([geox_error(*pair) for pair in done]),
            "geox_claimed": rms([answer["mde"] / 2.486 for _, answer in done]),
            "own": rms(own[:, 0]),
            "own_claimed": rms(own[:, 1]),
        }
    table = pd.DataFrame(rows).T
    table["ratio"] = table["own"] / table["geox"]
    print(table.round(4).to_string())
    print(f"Geometric mean of the ratios: {np.exp(np.log(table['ratio']).mean()):.2f}")


def timed(trial: Trial) -> str:
    began = process_time()
    design = geo.design_experiment(trial.history, trial.periods)
    designed = process_time()
    geo.read_experiment(trial.data, design.to_experiment("own", trial.start))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"design {designed - began:.2f} s, read {process_time() - designed:.2f} s, {peak:.0f} MB"


def speed(python: str, cache: Path) -> None:
    trial = Trial(simulated(1, 210, 365 + 28, 1), 28, 0)
    answer = ask_geox(python, cache / "speed", {"national": (trial, True)})["national"]
    figures = "design {design_seconds:.2f} s, read {read_seconds:.2f} s, {megabytes:.0f} MB"
    print("210 geos x 365 days, GeoX:", figures.format(**answer))
    print("210 geos x 365 days:", timed(trial))
    print("2,000 geos x 730 days:", timed(Trial(simulated(2, 2000, 730 + 28, 1), 28, 0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--geox-python", required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    (speed if options.speed else errors)(options.geox_python, options.cache)


if __name__ == "__main__":
    main()
