"""Structural fits and calibrated models against the truth, in worlds where history misleads.

python -m benchmarks.calibration --count 100 --record calibration.jsonl
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

import measurement as ms
from benchmarks.records import run_once, seed_options
from measurement import simulation
from measurement.simulation import Brand

_go_dark = partial(simulation.tested_geo_brand, kind="go_dark")
_heavy_up = partial(simulation.tested_geo_brand, kind="heavy_up")
_linear = partial(ms.fit_mmm, saturation="none")
# World, and the fit that is judged on it.
STUDIES: dict[str, tuple[Callable[[int], Brand], Callable[..., Any]]] = {
    "paper_structural": (simulation.structural_world, ms.fit_structural),
    "paper_mmm": (simulation.structural_world, ms.fit_mmm),
    "go_dark_structural": (_go_dark, ms.fit_structural),
    "heavy_up_structural": (_heavy_up, ms.fit_structural),
    "go_dark_national_mmm": (_go_dark, partial(ms.fit_mmm, geo_level=False)),
    "go_dark_mmm": (_go_dark, ms.fit_mmm),
    "heavy_up_mmm": (_heavy_up, ms.fit_mmm),
    "linear_anchored": (simulation.confounded_world, _linear),
    "linear_joint": (simulation.confounded_world, partial(_linear, calibration="joint")),
    "linear_prior": (simulation.confounded_world, partial(_linear, calibration="prior")),
    "demo": (simulation.demo_brand, ms.fit_mmm),
}


def study(name: str, seed: int) -> dict[str, Any]:
    make, fit_to = STUDIES[name]
    brand, started = make(seed), time.process_time()
    fit = fit_to(brand.data, brand.experiments, seed=seed)
    table = fit.channels[["roas", "roas_lower", "roas_upper", "evidence"]].assign(truth=brand.roas)
    if hasattr(fit, "comparison"):
        table = table.join(fit.comparison.filter(like="uncalibrated"))
    return {
        "seconds": time.process_time() - started,
        "passed": fit.passed,
        "ess": fit.diagnostics.min_ess,
        "divergences": fit.diagnostics.divergences,
        "channels": table.reset_index().to_dict("records"),
    }


def summarise(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Figures are for the tested channel unless their name says otherwise."""
    runs, table = pd.DataFrame(rows), pd.DataFrame(c for row in rows for c in row["channels"])
    truth, is_tested = table["truth"], table["evidence"] == "experiment"
    error, holds = table["roas"] - truth, truth.between(table["roas_lower"], table["roas_upper"])
    figures = {
        "worlds": len(rows),
        "failed": (~runs["passed"]).sum(),
        "bias": error[is_tested].mean(),
        "error": error[is_tested].abs().mean(),
        "relative_error": (error / truth)[is_tested].abs().mean(),
        "coverage": holds[is_tested].mean(),
        "relative_width": ((table["roas_upper"] - table["roas_lower"]) / truth)[is_tested].mean(),
        "all_error": error.abs().mean(),
        "untested_coverage": holds[~is_tested].mean(),
        "worst_coverage": holds.groupby(table["channel"]).mean().min(),
        "median_seconds": runs["seconds"].median(),
        "median_ess": runs["ess"].median(),
        "diverged": (runs["divergences"] > 0).sum(),
    }
    if "uncalibrated" in table:
        alone = truth.between(table["uncalibrated_lower"], table["uncalibrated_upper"])
        figures["alone_bias"] = (table["uncalibrated"] - truth)[is_tested].mean()
        figures["alone_coverage"] = alone[is_tested].mean()
    return figures


def main() -> None:
    parser = seed_options(__doc__, count=100)
    parser.add_argument("--study", nargs="+", choices=STUDIES, default=list(STUDIES))
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.count)
    done = run_once(study, [(n, seed) for seed in seeds for n in options.study], options.record)
    results = {name: summarise([done[name, seed] for seed in seeds]) for name in options.study}
    print(pd.DataFrame(results).round(3).to_string())


if __name__ == "__main__":
    main()
