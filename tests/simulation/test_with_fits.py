"""Planning and grading on real fits. These are the only tests of theirs that sample."""

import numpy as np
import pytest

import measurement as ms
from measurement import planning, simulation
from measurement.config.model import ModelSettings


@pytest.fixture(scope="module")
def brand():
    return simulation.standard_brand(0)


@pytest.fixture(scope="module")
def fit(brand):
    return ms.fit_mmm(brand.data.between(None, "2026-09-27"), seed=0)


@pytest.mark.parametrize("window", [("2024-01-01", "2026-09-27"), ("2025-01-01", "2025-03-31")])
def test_the_historical_plan_reproduces_the_reported_roas(brand, fit, window):
    spend = brand.tables()["spend"]
    scored = planning.score_plan(fit, spend[spend["date"].between(*window)]).allocation
    reported = fit.returns(*window)
    np.testing.assert_allclose(scored["planned_total"], reported["spend"])
    np.testing.assert_allclose(scored[["roas", "mroas"]], reported[["roas", "mroas"]], rtol=1e-6)


def test_a_stored_outlook_is_tracked_when_the_data_arrives(brand, fit, tmp_path):
    ms.save(planning.outlook(fit, ms.plan_budget(fit)), tmp_path / "outlook")
    summary = planning.track_plans([ms.load(tmp_path / "outlook")], brand.data).summary.iloc[0]
    assert summary["periods"] == 13
    assert summary["actual"] == pytest.approx(brand.data.kpi[0, -13:].sum())
    assert summary["error"] < 0.08


def test_grade_marks_every_channel_and_the_plan(brand):
    grade = simulation.grade(brand.data, brands=2)
    assert tuple(grade.channels.index) == brand.data.channels
    assert grade.converged == 1
    assert grade.channels["coverage"].mean() >= 0.6
    assert grade.channels["error"].mean() < 0.6
    assert (grade.brands["realised"] <= grade.brands["attainable"]).all()
    assert f"capture {grade.gain_captured:.0%}" in grade.summary


def test_a_geo_that_opened_late_stops_neither_the_next_test_nor_the_grade():
    data = simulation.geo_brand(0, geos=12, weeks=80, channels=2).data
    data.kpi[3, :20] = 0
    settings = ModelSettings(sampler={"draws": 150, "min_ess": 50, "max_rhat": 1.2})
    fit = ms.fit_mmm(data, settings=settings)
    assert data.geos[3] not in fit.data.geos
    drafts = planning.next_test(fit, data, weeks=8).drafts
    assert drafts and all(data.geos[3] not in draft.treated for draft in drafts.values())
    assert simulation.grade(data, brands=1, settings=settings).converged == 1
