from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import measurement as ms
from measurement.period import Period


def _panel(seed=0, geos=20, length=58, days=7, drift=0.006, channels=()):
    """Geos that share a season and a shock, each with persistent noise and a drift of its own."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 0.5, (geos, 1))
    noise = rng.normal(0, 0.02, (geos, length))
    for step in range(1, length):
        noise[:, step] += 0.5 * noise[:, step - 1]
    shared = 0.15 * np.sin(np.arange(length) / 5 + seed) + rng.normal(0, 0.05, length)
    walk = rng.normal(0, drift, (geos, length)).cumsum(axis=1)
    spend = 1000 * size[..., None] * rng.lognormal(0, 0.03, (geos, length, len(channels)))
    return ms.Dataset(
        pd.date_range("2024-01-01", periods=length, freq=f"{days}D"),
        Period(days, "day"),
        tuple(f"g{number:02}" for number in range(geos)),
        tuple(channels),
        10_000 * size * np.exp(shared + noise + walk),
        spend,
        np.zeros((length, len(channels))),
    )


def _last(data, periods=6, treated=("g01", "g02", "g03"), **fields):
    values = {"id": "t", "start": data.dates[-periods], "end": data.last_day, "treated": treated}
    return ms.Experiment(**values | fields)


def _plant(data, test, lift=0.0, spend_factor=1.0, iroas=0.0, channel=0):
    """Change the treated geos from start to end: the KPI by a lift, or spend with a return."""
    cells = np.ix_(data.geo_positions(test.treated), data.window(test.start, test.end))
    kpi, spend = data.kpi.copy(), data.spend.copy()
    kpi[cells] *= 1 + lift
    if spend_factor != 1:
        change = spend[..., channel][cells] * (spend_factor - 1)
        spend[..., channel][cells] += change
        kpi[cells] += iroas * change
    return replace(data, kpi=kpi, spend=spend)


@pytest.fixture(scope="session")
def panel():
    return _panel


@pytest.fixture(scope="session")
def last():
    """A test in the data's last periods."""
    return _last


@pytest.fixture(scope="session")
def plant():
    return _plant


@pytest.fixture(scope="session")
def failed():
    return lambda result: {check.name for check in result.checks if not check.passed}
