"""Forward play, scenarios, and past plans against what happened."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from measurement import InputError, plan_budget
from measurement.config.plan import PlanSettings
from measurement.planning import compare_scenarios, outlook, play_forward, score_plan, track_plans


@pytest.fixture(scope="module")
def delayed(make_fit):
    """The best channel pays late, and the worst at once."""
    return make_fit((1.0, 1.5, 2.6), peaks=(0, 0, 4))


def test_a_move_to_a_delayed_channel_dips_then_breaks_even(delayed):
    plan = plan_budget(delayed)
    playback = play_forward(delayed, plan)
    path, summary = playback.path, playback.summary.loc["plan"]
    assert len(path) == 13
    assert path["gain"].iloc[0] < 0
    assert path["gain"].iloc[-1] == pytest.approx(plan.gain.value)
    assert summary["dip"] == path["cumulative"].min() < 0
    week = int(summary["break_even_week"])
    assert path["cumulative"][week - 2] < 0 <= path["cumulative"][week - 1]
    assert summary["break_even_date"] == path["date"][week - 1] > summary["dip_date"]


def test_the_ramp_softens_the_dip(delayed):
    plan = plan_budget(delayed)
    abrupt, gradual = (play_forward(delayed, plan, gradual=flag) for flag in (False, True))
    assert abrupt.summary["dip"].item() < gradual.summary["dip"].item() < 0
    assert gradual.summary["gain"].item() < abrupt.summary["gain"].item()


def test_a_losing_plan_never_breaks_even(fit):
    plans = {"worse": score_plan(fit, {"search": 50, "video": 110}), "best": plan_budget(fit)}
    summary = play_forward(fit, plans, weeks=20).summary
    assert np.isnan(summary["break_even_week"]["worse"])
    assert summary["break_even_week"]["best"] == 1
    assert list(summary["chance_ahead"]) == [0, 1]


def test_a_dated_plan_played_to_its_end_gains_what_it_promised(geo_fit):
    plan = plan_budget(
        geo_fit, start="2026-01-19", end="2026-02-22", channels={"search": {"price_change": 0.2}}
    )
    path = play_forward(geo_fit, plan).path
    assert (path["gain"][:3] == 0).all()
    assert path["cumulative"].iloc[-1] == pytest.approx(5 * plan.gain.value)


def test_a_plan_for_other_data_is_refused(fit, geo_fit):
    with pytest.raises(InputError, match="other geos or channels"):
        play_forward(fit, plan_budget(geo_fit))


def test_scenarios_lie_on_a_concave_frontier_above_the_scaled_mix(fit):
    scenarios = compare_scenarios(fit)
    frontier = scenarios.frontier
    assert list(scenarios.table["gain"]) == list(frontier["gain"][[-0.2, 0, 0.2]])
    assert (frontier["gain"] > frontier["gain_at_current_mix"]).all()
    slopes = frontier["gain"].diff() / frontier["budget"].diff()
    assert slopes.dropna().is_monotonic_decreasing


def test_a_scenario_keeps_the_plans_limits(fit):
    settings = PlanSettings(budget=250, channels={"search": {"spend": 130}})
    scenarios = compare_scenarios(fit, {"lean": PlanSettings(budget_change=-0.1)}, settings)
    plan = scenarios.plans["lean"]
    assert plan.allocation["planned"]["search"] == 130
    assert plan.budget == pytest.approx(0.9 * plan.current_budget)
    assert -0.5 not in scenarios.frontier.index
    with pytest.raises(InputError, match="Scenario 'none': No plan can meet"):
        compare_scenarios(fit, {"none": {"budget": 50}}, settings)


def later(fit, spend, weeks=5):
    """The data after some weeks of `spend` (geo, channel), with the KPI that the model expects."""
    data = fit.data
    dates = data.dates.append(data.period.dates_after(data.dates[-1], weeks))
    path = np.hstack([data.total_spend, np.repeat(spend[:, None], weeks, axis=1)])
    kpi = 1000 + fit.curves.path(path[:, -weeks - 5 :]).sum(axis=2).mean(axis=0)
    kpi = np.hstack([data.kpi, data.size[:, None] * kpi])
    return replace(data, dates=dates, kpi=kpi, spend=path, national_spend=0 * path[0])


@pytest.mark.parametrize(("column", "followed"), [("planned", 1), ("current", 0)])
def test_tracking_tells_an_ignored_plan_from_a_wrong_forecast(geo_fit, column, followed):
    plan = plan_budget(geo_fit)
    tracking = track_plans([outlook(geo_fit, plan)], later(geo_fit, plan.grid(column)))
    summary = tracking.summary.loc[pd.Timestamp(plan.made_on)]
    assert (summary["periods"], summary["coverage"]) == (5, 1)
    assert summary["followed"] == pytest.approx(followed, abs=1e-9)
    assert summary["error"] < 0.002
    shortfall = (tracking.kpi["forecast"] - tracking.kpi["actual"]).iloc[-1]
    assert shortfall == pytest.approx((1 - followed) * plan.gain.value, rel=0.02, abs=1e-6)
    np.testing.assert_allclose(tracking.spend["actual"], tracking.spend[column])


def test_tracking_shows_a_forecast_that_missed(fit):
    plan = plan_budget(fit)
    data = later(fit, plan.grid("planned"))
    summary = track_plans([outlook(fit, plan)], replace(data, kpi=data.kpi * 1.1)).summary
    assert summary["coverage"].item() == 0
    assert summary["error"].item() == pytest.approx(1 / 11)


def test_tracking_is_empty_until_data_arrives(fit):
    tracking = track_plans([outlook(fit, plan_budget(fit))], fit.data)
    assert tracking.summary.empty
    assert "actual" in tracking.kpi
