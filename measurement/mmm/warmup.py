"""Compiling ahead of time, for callers that have a core to spare before their first fit."""

import numpy as np
import pandas as pd

from measurement.config.model import ModelSettings
from measurement.dataset import Dataset
from measurement.mmm.history import History
from measurement.model.posterior import Model
from measurement.model.scope import Scope
from measurement.period import Period


def warm_up(regional: bool) -> None:
    """Put the default model in the cache. Any data will do, since the code serves all sizes."""
    geos = ("a", "b") if regional else ("a",)
    dates = pd.date_range("2024-01-01", periods=30, freq="7D")
    kpi, spend = np.random.default_rng(0).uniform(1, 2, (2, len(geos), len(dates)))
    data = Dataset(dates, Period.of(dates), geos, ("a",), kpi, spend[..., None], np.zeros((30, 1)))
    settings = ModelSettings()
    Model(History.of(Scope.of(data, settings), settings).panel, settings).program()
