"""Runs GeoX, in its own environment, on the panels in a folder. Finished panels are skipped.

Each `NAME.npz` gives a `NAME.json`. GeoX takes daily data only, so weeks are relabelled as days.
"""

import json
import resource
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from time import process_time
from typing import Any

import meridian_geox as geox
import numpy as np
import pandas as pd


def run(kpi: np.ndarray, periods: int, seed: int, read: bool) -> dict[str, Any]:
    dates = pd.date_range("2022-01-03", periods=kpi.shape[1], name="date")
    names = pd.Index([f"geo_{number:04}" for number in range(len(kpi))], name="location")
    table = pd.DataFrame(kpi.T, dates, names).stack().rename("conversions").reset_index()
    start = dates[-periods]
    config = geox.DesignConfig(experiment_duration=timedelta(days=periods), seed=seed)
    began = process_time()
    found = geox.run_design(
        table[table["date"] < start], config, geox.Constraints(max_conversions_percent=0.3)
    )
    best = found.designs[found.design_metrics["design_id"].iloc[0]]
    result = {
        "treated": sorted(best.designs["cell_1"].treatment_geos),
        "control": sorted(best.control_geos),
        "excluded_dates": [dates.get_loc(day) for day in best.excluded_dates],
        "mde": float(best.designs["cell_1"].minimum_detectable_effect),
        "design_seconds": process_time() - began,
    }
    if read:
        config = geox.AnalysisConfig(best, analysis_start_date=start, analysis_end_date=dates[-1])
        began = process_time()
        with suppress(ValueError):  # too few placebos fit well, but the design still counts
            analysis = geox.analyze(table, config)
            result["incremental"] = float(analysis.results["cell_1"].lift.point_estimate)
        result["read_seconds"] = process_time() - began
        result["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return result


def main() -> None:
    for path in sorted(Path(sys.argv[1]).glob("*.npz")):
        if path.with_suffix(".json").exists():
            continue
        job = np.load(path)
        try:
            result = run(job["kpi"], int(job["periods"]), int(job["seed"]), bool(job["read"]))
        except ValueError as refusal:
            result = {"refused": str(refusal)}
        path.with_suffix(".json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
