"""Our mix model beside PyMC-Marketing and Meridian: speed, recovery and calibration.

    python -m benchmarks.mmm_versus_peers --pymc-marketing PYTHON --meridian PYTHON

Times are CPU seconds from data to a posterior, with compile caches warm. Only `new_process` counts
imports.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import measurement as ms
from benchmarks import mmm_data
from benchmarks.meter import Stopwatch, meter
from measurement import simulation
from measurement.dataset import Dataset
from measurement.experiment import LiftStudy
from measurement.sampling.diagnostics import effective_sizes

ESS = 1000
NATIONAL = {"chains": 4, "tune": 1000, "draws": 1000}
SHORT = {"chains": 2, "tune": 500, "draws": 500}
FIT_SAVED = f"""
import sys
import measurement as ms
ms.fit_mmm(ms.load(sys.argv[1]), sampler={{"min_ess": {ESS}}})
"""
Job = tuple[Dataset, dict[str, Any]]


def run_peer(python: str, tool: str, jobs: list[Job]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        described = []
        for number, (data, options) in enumerate(jobs):
            path = Path(folder, f"{number}.csv")
            _wide(data).to_csv(path)
            names = {"channels": data.channels, "controls": list(data.controls)}
            described.append({"csv": str(path), **names, **options})
        output, script = Path(folder, "out.json"), Path(__file__).with_name("mmm_peer.py")
        command = [python, "-P", "-W", "ignore", str(script), tool, str(output)]
        subprocess.run(
            command, input=json.dumps(described), text=True, check=True, stdout=sys.stderr
        )
        return json.loads(output.read_text())


def _wide(data: Dataset) -> pd.DataFrame:
    columns = {
        "kpi": data.kpi,
        "population": np.broadcast_to(1e6 * data.size[:, None], data.kpi.shape),
        **dict(zip(data.channels, np.moveaxis(data.total_spend, -1, 0), strict=True)),
        **data.controls,
    }
    index = pd.MultiIndex.from_product([data.geos, data.dates], names=["geo", "date"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def ours(data: Dataset, **settings: Any) -> dict[str, float]:
    import_module("measurement.mmm"), import_module("nutpie")
    started = time.process_time()
    fit = ms.fit_mmm(data, sampler={"min_ess": ESS}, **settings)
    seconds = time.process_time() - started
    ess = effective_sizes(fit.posterior["roas"].to_numpy()).min()
    return {"seconds": seconds, "ess": ess, "to_ess": seconds}


def _scaled(result: dict[str, Any]) -> dict[str, float]:
    """A peer that fell short is charged for more draws, but for no more warm-up."""
    more = max(ESS / result["ess"] - 1, 0) * result["sampling_share"]
    return {
        "seconds": result["seconds"],
        "ess": result["ess"],
        "to_ess": result["seconds"] * (1 + more),
    }


def national(options: argparse.Namespace) -> pd.DataFrame:
    brands = [simulation.standard_brand(seed).data for seed in range(1100, 1107)]
    rows = {("ours", number): ours(data) for number, data in enumerate(brands)}
    run_peer(options.pymc_marketing, "pymc_marketing", [(brands[0], SHORT)])  # warms its cache
    results = run_peer(options.pymc_marketing, "pymc_marketing", [(d, NATIONAL) for d in brands])
    rows |= {("pymc_marketing", n): _scaled(result) for n, result in enumerate(results)}
    return pd.DataFrame(rows).T


def new_process(options: argparse.Namespace) -> pd.DataFrame:
    """A national fit as a script would run it: imports and the reading of caches included."""
    rows = {}
    for seed in range(1110, 1113):
        data = simulation.standard_brand(seed).data
        with tempfile.TemporaryDirectory() as folder:
            ms.save(data, saved := Path(folder, "data"))
            seconds = meter(["-c", FIT_SAVED, saved]).whole.cpu
        watch = Stopwatch()
        [peer] = run_peer(options.pymc_marketing, "pymc_marketing", [(data, NATIONAL)])
        rows[seed] = {"ours": seconds, "pymc_marketing": watch.span().cpu, "its_ess": peer["ess"]}
    return pd.DataFrame(rows).T


def regional(options: argparse.Namespace) -> pd.DataFrame:
    data = mmm_data.meridian_geo()
    alike = {"carryover": "geometric", "max_lag_weeks": 7, "hidden_demand": False}
    rows = {"ours": ours(data), "ours, as plain as the peers": ours(data, **alike)}
    for tool in ("pymc_marketing", "meridian"):
        if python := getattr(options, tool):
            warm = [(data, {"chains": 2, "tune": 4, "draws": 4})] if tool != "meridian" else []
            rows[tool] = _scaled(run_peer(python, tool, [*warm, (data, SHORT)])[-1])
    return pd.DataFrame(rows).T


def recovery(options: argparse.Namespace) -> pd.DataFrame:
    """Ours only: the reference data comes with PyMC-Marketing's figures."""
    rows = {}
    for size in ("small", "medium"):
        data, truth = mmm_data.recovery(size)
        channels = ms.fit_mmm(data).channels.assign(truth=truth.sum())
        held = channels["truth"].between(
            channels["contribution_lower"], channels["contribution_upper"]
        )
        error = (channels["contribution"] - channels["truth"]).abs().sum() / channels["truth"].sum()
        rows[size] = {"error": error, "held": held.sum(), "channels": len(channels)}
    return pd.DataFrame(rows).T


def calibration(options: argparse.Namespace) -> pd.DataFrame:
    """The linear confounded world. The peer gets the study as a lift from zero to mean spend."""
    worlds = [simulation.confounded_world(seed) for seed in range(1000, 1000 + options.worlds)]
    jobs, rows = [], []
    for world in worlds:
        study, video = world.experiments[0], world.data.channels.index("video")
        assert isinstance(study, LiftStudy)
        usual = world.data.spend[..., video].mean()
        lift = {
            "x": 0.0,
            "delta_x": usual,
            "delta_y": study.estimate * usual,
            "sigma": study.se * usual,
        }
        jobs.append((world.data, {**SHORT, "linear": True, "lift": {"channel": "video", **lift}}))
        fit = ms.fit_mmm(world.data, [study], saturation="none").channels.loc["video"]
        rows.append(("ours", world.roas["video"], *fit[["roas", "roas_lower", "roas_upper"]]))
    for world, result in zip(
        worlds, run_peer(options.pymc_marketing, "pymc_marketing", jobs), strict=True
    ):
        found = (result[name][video] for name in ("roas", "lower", "upper"))
        rows.append(("pymc_marketing", world.roas["video"], *found))
    table = pd.DataFrame(rows, columns=["tool", "truth", "roas", "lower", "upper"]).set_index(
        "tool"
    )
    error, held = (
        table["roas"] - table["truth"],
        table["truth"].between(table["lower"], table["upper"]),
    )
    return (
        pd.DataFrame({"bias": error, "error": error.abs(), "coverage": held}).groupby("tool").mean()
    )


STUDIES = (national, new_process, regional, recovery, calibration)


def main() -> None:
    studies = {study.__name__: study for study in STUDIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pymc-marketing", help="a Python that has pymc-marketing and nutpie")
    parser.add_argument("--meridian", help="a Python that has google-meridian")
    parser.add_argument("--only", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--worlds", type=int, default=12)
    options = parser.parse_args()
    for name in options.only:
        print(name, studies[name](options).round(3).to_string(), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
