import numpy as np
import pandas as pd
import pytest

import measurement as ms
from measurement import simulation


@pytest.fixture(scope="session")
def brand():
    return simulation.standard_brand(500)


@pytest.fixture(scope="session")
def fit(brand):
    return ms.fit_mmm(brand.data)


@pytest.fixture(scope="session")
def plain():
    """Builds national data from hand-made series, with a plain loop's geometric carry-over."""

    def build(spend, roas, decay=0.0, noise=5.0, base=1000.0, freq="7D", **options):
        periods = len(next(iter(spend.values())))
        dates = pd.date_range("2024-01-01", periods=periods, freq=freq)
        kpi = base + np.random.default_rng(1).normal(0, noise, periods)
        for name, series in spend.items():
            stock = series[0]
            for period, amount in enumerate(series):
                stock = decay * stock + (1 - decay) * amount
                kpi[period] += roas[name] * stock
        long = pd.DataFrame({"date": dates, **spend}).melt(
            "date", var_name="channel", value_name="spend"
        )
        return ms.Dataset.from_frames(pd.DataFrame({"date": dates, "kpi": kpi}), long, **options)

    return build
