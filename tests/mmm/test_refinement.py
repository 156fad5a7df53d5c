from dataclasses import replace

import numpy as np
import pytest

from measurement import simulation
from measurement.config.model import ModelSettings
from measurement.mmm.history import History
from measurement.mmm.linearised import Linearised, orthonormal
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


def test_geos_that_answer_a_control_differently_leave_no_misfit_to_mend():
    data, rng = simulation.geo_brand(0, geos=8, weeks=80, channels=2).data, np.random.default_rng(0)
    price = rng.normal(size=data.kpi.shape)
    kpi = data.kpi + rng.normal(0, 0.15, (8, 1)) * data.kpi.mean(axis=1, keepdims=True) * price
    data, settings = replace(data, kpi=kpi, controls={"price": price}), ModelSettings()
    panel = History.of(Scope.of(data, settings), settings).panel
    model = Linearised(Model(panel, settings).explore(0)[1])
    basis, whitened = orthonormal(np.vstack([model.media(), model.terms()])), model.kpi()
    assert (whitened - basis @ whitened @ basis).std() == pytest.approx(1, abs=0.2)
