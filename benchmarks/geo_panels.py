"""Panels without any effect, and the windows in which the geo benchmarks test them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from measurement.dataset import Dataset
from measurement.estimate import Array
from measurement.period import Period


@dataclass(frozen=True)
class Trial:
    """History followed by `periods` unseen dates."""

    data: Dataset
    periods: int
    seed: int

    @property
    def history(self) -> Dataset:
        return self.data.between(end=self.data.dates[-self.periods - 1])

    @property
    def start(self) -> pd.Timestamp:
        return self.data.dates[-self.periods]


def as_dataset(kpi: Array, days: int) -> Dataset:
    geos, length = kpi.shape
    return Dataset(
        pd.date_range("2022-01-03", periods=length, freq=f"{days}D"),
        Period(days, "day"),
        tuple(f"geo_{number:04}" for number in range(geos)),
        (),
        kpi,
        np.zeros((geos, length, 0)),
        np.zeros((length, 0)),
    )


def autoregressive(rng: np.random.Generator, shape: tuple[int, int], rho: float) -> Array:
    series = rng.normal(size=shape)
    for step in range(1, shape[1]):
        series[:, step] = rho * series[:, step - 1] + np.sqrt(1 - rho**2) * series[:, step]
    return series


def simulated(seed: int, geos: int = 20, length: int = 58, days: int = 7) -> Dataset:
    """AR(1) noise of 0.5, a common shock, a shared trend, and each geo drifting on its own."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 0.6, (geos, 1))
    time = np.arange(length) * days / 365
    shock = 0.05 * autoregressive(rng, (1, length), 0.5) * rng.normal(1, 0.2, (geos, 1))
    shared = 0.15 * time + 0.1 * np.sin(2 * np.pi * (time + rng.random()))
    if days == 1:
        shared += 0.15 * np.sin(2 * np.pi * np.arange(length) / 7)
    noise = 0.03 * size**-0.3 * autoregressive(rng, (geos, length), 0.5)
    drift = rng.normal(0, 0.006 * np.sqrt(days / 7), (geos, length)).cumsum(axis=1)
    return as_dataset(10_000 * size * np.exp(shared + shock + noise + drift), days)


def _wide(path: str, date: str, geo: str, kpi: str) -> pd.DataFrame:
    table = pd.read_csv(Path(os.environ["MEASUREMENT_REFERENCE_DATA"]) / path, parse_dates=[date])
    return table.pivot(index=date, columns=geo, values=kpi)


def avocado(first: str = "2021-01-01", last: str = "2024-12-31") -> Dataset:
    """The markets with a complete record in those years. Rows count as consecutive weeks."""
    path = "avocado/hass_market_conventional.csv"
    wide = _wide(path, "week_ending", "market", "total_bulk_and_bags_units")
    return as_dataset(wide.truncate(first, last).dropna(axis=1).to_numpy().T, 7)


def windows(data: Dataset, history: int, periods: int, count: int, seed: int = 0) -> list[Trial]:
    """`count` trials spread evenly over the data, each with a seed of its own."""
    starts = np.linspace(history, len(data.dates) - periods, count).round().astype(int)
    return [
        Trial(data.between(data.dates[at - history], data.dates[at + periods - 1]), periods, run)
        for run, at in enumerate(starts, start=seed)
    ]


def comparison_trials() -> dict[str, list[Trial]]:
    """Every panel of the comparison with GeoX, cut before any experiment in it."""
    geolift = _wide("geolift/GeoLift_PreTest.csv", "date", "location", "Y")
    tbr = _wide("tbr/salesandcost.csv", "date", "geo", "sales").truncate(after="2015-02-15")
    paired = _wide("trimmed_match/example_data_for_post_analysis.csv", "date", "geo", "response")
    meridian = _wide("meridian/geo_all_channels.csv", "time", "geo", "conversions")

    def panel(wide: pd.DataFrame, days: int) -> Dataset:
        return as_dataset(wide.to_numpy(float).T, days)

    return {
        "avocado": windows(avocado(), 52, 6, 18),
        "geolift": windows(panel(geolift, 1), 56, 14, 12),
        "tbr": windows(panel(tbr.fillna(0), 1), 28, 7, 12),
        "trimmed_match": windows(panel(paired.truncate(after="2020-11-03"), 1), 90, 28, 12),
        "meridian": windows(panel(meridian, 7), 52, 6, 12),
        "simulated_weekly": [Trial(simulated(7000 + run), 6, run) for run in range(72)],
        "simulated_daily": [Trial(simulated(8000 + run, 50, 118, 1), 28, run) for run in range(16)],
    }
