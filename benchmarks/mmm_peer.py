"""Fits by a peer. Runs under that peer's own Python, so it imports nothing of this project.

Reads jobs as JSON on standard input, and writes one JSON result for each to the file it is given.
Each job names a wide CSV with date, geo, kpi, population, channels and controls.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Job = dict[str, Any]


def _result(roas: Any, seconds: float, sampling_share: float) -> Job:
    """`roas` is (chain, draw, channel)."""
    import arviz

    roas = np.asarray(roas)
    sizes = [float(arviz.ess(roas[..., channel])) for channel in range(roas.shape[-1])]
    lower, upper = np.quantile(roas, [0.05, 0.95], axis=(0, 1))
    return {
        "seconds": seconds,
        "sampling_share": sampling_share,
        "ess": min(sizes),
        "roas": roas.mean(axis=(0, 1)).tolist(),
        "lower": lower.tolist(),
        "upper": upper.tolist(),
    }


def pymc_marketing(job: Job, wide: pd.DataFrame) -> Job:
    import nutpie  # noqa: F401 (imports are left out of the time)
    from pymc_marketing import mmm

    started, channels = time.process_time(), job["channels"]
    is_regional = wide["geo"].nunique() > 1
    model = mmm.MMM(
        date_column="date",
        channel_columns=channels,
        control_columns=job["controls"] or None,
        target_column="kpi",
        dims=("geo",) if is_regional else None,
        adstock=mmm.GeometricAdstock(l_max=8),
        saturation=mmm.NoSaturation() if job.get("linear") else mmm.LogisticSaturation(),
        yearly_seasonality=2,
    )
    inputs = wide[["date", *(["geo"] if is_regional else []), *channels, *job["controls"]]]
    model.build_model(inputs, wide["kpi"])
    if "lift" in job:
        model.add_lift_test_measurements(pd.DataFrame([job["lift"]]))
    trace = model.fit(
        inputs,
        wide["kpi"],
        nuts_sampler="nutpie",
        chains=job["chains"],
        tune=job["tune"],
        draws=job["draws"],
        random_seed=0,
        progressbar=False,
        discard_tuned_samples=False,
    )
    contribution = trace.posterior["channel_contribution"].sum("date")
    contribution = contribution * trace.constant_data["target_scale"]
    contribution = contribution.sum("geo") if is_regional else contribution
    totals = contribution.sel(channel=channels).transpose("chain", "draw", "channel").to_numpy()
    seconds = time.process_time() - started
    steps = float(trace.sample_stats["n_steps"].sum())
    share = steps / (steps + float(trace.warmup_sample_stats["n_steps"].sum()))
    return _result(totals / wide[channels].sum().to_numpy(), seconds, share)


def meridian(job: Job, wide: pd.DataFrame) -> Job:
    os.environ["MERIDIAN_BACKEND"] = "tensorflow"  # JAX, its default, needs over 20 GB here
    from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
    from meridian.model import model, spec

    started, channels = time.process_time(), job["channels"]
    wide = wide.assign(time=wide["date"].dt.strftime("%Y-%m-%d"))
    data = (
        DataFrameInputDataBuilder(kpi_type="revenue")
        .with_kpi(wide, kpi_col="kpi")
        .with_population(wide)
        .with_controls(wide, control_cols=job["controls"])
        .with_media(wide, media_cols=channels, media_spend_cols=channels, media_channels=channels)
        .build()
    )
    fit = model.Meridian(input_data=data, model_spec=spec.ModelSpec())
    fit.sample_posterior(
        n_chains=job["chains"], n_adapt=job["tune"], n_burnin=0, n_keep=job["draws"], seed=0
    )
    share = job["draws"] / (job["draws"] + job["tune"])
    return _result(fit.inference_data.posterior["roi_m"], time.process_time() - started, share)


if __name__ == "__main__":
    tool = {"pymc_marketing": pymc_marketing, "meridian": meridian}[sys.argv[1]]
    results = [
        tool(job, pd.read_csv(job["csv"], parse_dates=["date"])) for job in json.load(sys.stdin)
    ]
    Path(sys.argv[2]).write_text(json.dumps(results))
