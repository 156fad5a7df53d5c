"""Fits made by hand, so that no test of planning has to sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from measurement.curves import Curves
from measurement.dataset import Dataset
from measurement.period import Period

NAMES = ("search", "social", "video", "display", *(f"other_{n}" for n in range(8)))
LAGS = 6


@dataclass(frozen=True)
class HandFit:
    data: Dataset
    curves: Curves
    channels: pd.DataFrame
    passed: bool = True
    unit: str = "revenue"
    outcome_value: float | None = None

    def forecast(self, spend):
        """A baseline of 1,000, give or take 20, plus the media."""
        ahead = spend["spend"].to_numpy().reshape(len(self.data.geos), -1, len(self.data.channels))
        path = np.hstack([self.data.total_spend[:, 1 - LAGS :], ahead])
        kpi = 1000 + self.curves.path(path).sum(axis=2).mean(axis=0)
        columns = {"kpi": kpi, "lower": kpi - 20, "upper": kpi + 20}
        return pd.DataFrame(columns, pd.Index(spend["date"].unique(), name="date"))


def hand_fit(
    roas=(3.0, 1.5, 0.6),
    spread=0.15,
    *,
    geos=1,
    data=None,
    money=1.0,
    kpi_units=1.0,
    slope=1.0,
    bend=1.0,
    peaks=0,
    tested=(),
    national=(),
    draws=400,
    seed=0,
):
    """Channels spend about 100, 80, 60... a week, and return `roas` at that steady level."""
    rng, count = np.random.default_rng(seed), len(roas)
    data = data or _data(rng, geos, count, money, national)
    geos = len(data.geos)
    usual = data.total_spend.mean(axis=1).sum(axis=0) * data.size[:, None]
    usual = np.where(usual > 0, usual, usual.max())
    lags = np.arange(LAGS)
    weights = 0.4 ** np.abs(lags - np.broadcast_to(peaks, count)[:, None])
    bends = bend * rng.lognormal(0, 0.2, (draws, count))
    spread = np.broadcast_to(spread, count)
    returns = np.array(roas) * rng.lognormal(-(spread**2) / 2, spread, (draws, count))
    by_geo = rng.lognormal(0, 0.3, (geos, count)) * rng.lognormal(0, 0.1, (draws, geos, count))
    curves = Curves(
        geos=data.geos,
        channels=data.channels,
        weights=np.tile(weights / weights.sum(axis=1, keepdims=True), (draws, 1, 1)),
        bend=bends,
        slope=np.broadcast_to(slope, (draws, count)).astype(float),
        is_logistic=np.zeros(count),
        beta=(returns * (1 + bends))[:, None] * usual * kpi_units * (by_geo if geos > 1 else 1),
        per_spend=1 / usual,
    )
    evidence = ["experiment" if name in tested else "observational" for name in data.channels]
    return HandFit(data, curves, pd.DataFrame({"evidence": evidence}, data.channels))


def _data(rng, geos, count, money, national):
    size = rng.lognormal(0, 0.5, geos)
    size /= size.sum()
    levels = money * 100 * 0.8 ** np.arange(count)
    spend = size[:, None, None] * levels * rng.lognormal(0, 0.15, (geos, 104, count))
    is_national = np.isin(NAMES[:count], national)
    return Dataset(
        dates=pd.date_range("2024-01-01", periods=104, freq="7D"),
        period=Period(7, "day"),
        geos=("national",) if geos == 1 else tuple(f"g{n}" for n in range(geos)),
        channels=NAMES[:count],
        kpi=np.tile(1000 * size[:, None], 104),
        spend=spend * ~is_national,
        national_spend=spend.sum(axis=0) * is_national,
    )


@pytest.fixture(scope="session")
def make_fit():
    return hand_fit


@pytest.fixture(scope="session")
def fit():
    return hand_fit()


@pytest.fixture(scope="session")
def geo_fit():
    return hand_fit(geos=4, national=("video",))
