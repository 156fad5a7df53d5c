"""The answer key's side of grading. Fits are graded in test_with_fits.py."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from measurement import InputError, LiftStudy, simulation
from measurement.simulation.marks import attainable_gain, plan_quality
from measurement.simulation.twin import split_baseline, twin_brand


@pytest.mark.parametrize("make", [simulation.standard_brand, simulation.misspecified_brand])
def test_attainable_gain_matches_brute_force(make):
    brand = make(2)
    current = brand.data.spend[:, -52:].mean(axis=1)
    firsts = current[0, :3] * np.array(list(product(np.linspace(0, 3, 91), repeat=3)))
    plans = np.column_stack([firsts, current.sum() - firsts.sum(axis=1)])
    plans = plans[(plans[:, 3] >= 0) & (plans[:, 3] <= 3 * current[0, 3])]
    best = brand.steady(plans[:, None]).sum(axis=(1, 2)).max() - brand.steady(current).sum()
    assert attainable_gain(brand, current) == pytest.approx(best, rel=0.01)


def test_plan_quality_is_total_over_total_and_ignores_empty_promises():
    columns = ["promised_lower", "promised_upper", "realised", "attainable"]
    plans = pd.DataFrame([[1, 9, 8, 10], [0, 0, 0, 1], [1, 3, -2, 4], [0, 2, 2, 5]], None, columns)
    assert plan_quality(plans) == pytest.approx(
        {"gain_captured": 0.4, "lose_money": 0.25, "change_nothing": 0.25, "promise_held": 2 / 3}
    )


def test_a_twin_keeps_the_spend_the_level_and_the_noise_of_the_real_brand():
    data = simulation.geo_brand(0, geos=5, national_channel=True).data
    twin = twin_brand(data, (), 1.5, np.ones(5), np.random.default_rng(0))
    assert np.array_equal(twin.data.total_spend, data.total_spend)
    np.testing.assert_allclose(twin.data.kpi.mean(axis=1), data.kpi.mean(axis=1))
    assert twin.roas.between(0.55, 2.45).all()
    real, simulated = split_baseline(data)[1], split_baseline(twin.data)[1]
    np.testing.assert_allclose(simulated.std(axis=1), real.std(axis=1), rtol=0.15)
    assert np.corrcoef(simulated)[0, 1] == pytest.approx(np.corrcoef(real)[0, 1], abs=0.1)
    assert abs(np.corrcoef(simulated[0], real[0])[0, 1]) < 0.4


def test_lift_studies_are_restated_for_the_twins_truth():
    data = simulation.standard_brand(0).data
    dates = {"channels": ["social"], "start": "2024-06-03", "end": "2024-07-28"}
    studies = (
        LiftStudy(id="average", **dates, roas_interval=(8.999, 9.001)),
        LiftStudy(id="last", **dates, incremental=50, incremental_se=1e-6, spend_change=1),
    )
    twin = twin_brand(data, studies, 1.5, np.ones(1), np.random.default_rng(0))
    average, last = twin.experiments
    truth = twin.roas_between(dates["start"], dates["end"])["social"]
    assert average.roas == pytest.approx(truth, abs=0.003)
    assert last.incremental == pytest.approx(twin.mroas["social"], rel=0.3)


def test_grade_refuses_no_brands():
    with pytest.raises(InputError, match="brands must be from 1"):
        simulation.grade(simulation.standard_brand(0).data, brands=0)
