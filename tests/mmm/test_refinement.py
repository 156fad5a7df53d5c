from dataclasses import replace

import numpy as np
import pytest

from measurement.config.model import ModelSettings
from measurement.mmm.history import History
from measurement.mmm.linearised import Linearised
from measurement.mmm.refinement import refine
from measurement.model.posterior import Model
from measurement.model.scope import Scope


@pytest.mark.parametrize("slope", [1.0, 2.5])
def test_the_slope_is_freed_only_where_the_data_rejects_one(plain, slope):
    spend = np.random.default_rng(0).gamma(2, 30, 150)
    data = plain({"a": spend}, {"a": 0.0})
    data = replace(data, kpi=data.kpi + 300 * spend**slope / (spend**slope + 60**slope))
    settings = ModelSettings()
    history = History.of(Scope.of(data, settings), settings)
    refined = refine(history, settings, Linearised(Model(history.panel, settings).explore(0)[1]))
    assert (refined or history).media.settings[0].slope == ("auto" if slope == 1 else "free")
