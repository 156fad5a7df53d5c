"""What a plan reports, dated plans, and plans that the user wrote."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import measurement as ms
from measurement import InputError, plan_budget
from measurement.planning import score_plan

QUARTER = {"start": "2025-12-29", "end": "2026-03-29"}


def test_gain_and_chance_come_from_the_joint_draws(make_fit):
    fit = make_fit((2, 1.5, 1.2), 0.2)
    plan = plan_budget(fit, objective="mean")
    gains = (fit.curves.steady(plan.grid("planned")) - fit.curves.steady(plan.grid("current"))).sum(
        axis=(1, 2)
    )
    assert plan.gain.value == pytest.approx(gains.mean())
    assert [plan.gain.lower, plan.gain.upper] == pytest.approx(np.quantile(gains, [0.05, 0.95]))
    assert plan.chance_better == (gains > 0).mean() < 1
    assert plan.allocation["gain"].sum() == pytest.approx(plan.gain.value)


def test_reports_extrapolation_and_reliance_on_untested_channels(make_fit):
    plan = plan_budget(make_fit(tested=("search",)))
    assert plan.beyond_history == ("search",)
    assert "Spend on search goes past" in plan.summary
    moved = plan.allocation["gain"].abs()
    assert plan.untested_share == pytest.approx(1 - moved["search"] / moved.sum())
    assert plan_budget(make_fit(tested=("search", "social", "video"))).untested_share == 0


def test_ramp_keeps_the_total_and_moves_a_fifth_at_most(fit):
    plan = plan_budget(fit)
    assert len(plan.ramp) > 3
    assert plan.ramp.pct_change().abs().max().max() == pytest.approx(0.2)
    np.testing.assert_allclose(plan.ramp.sum(axis=1), plan.budget)
    np.testing.assert_allclose(plan.ramp.iloc[[0, -1]].T, plan.allocation[["current", "planned"]])


def test_ramp_reaches_zero(fit):
    assert score_plan(fit, {"video": 0}).ramp["video"].iloc[-1] == 0


def test_dated_plan_follows_flights_and_last_years_timing(fit):
    flights = [
        {"start": "2026-01-05", "end": "2026-01-18"},
        {"start": "2026-03-02", "end": "2026-03-08", "weight": 2},
    ]
    plan = plan_budget(fit, **QUARTER, total_budget=3000, channels={"video": {"flights": flights}})
    schedule = plan.schedule
    assert schedule.to_numpy().sum() == pytest.approx(3000)
    video = schedule["video"][schedule["video"] > 0]
    assert list(video.index.strftime("%m-%d")) == ["01-05", "01-12", "03-02"]
    assert list(video / video.sum()) == pytest.approx([0.25, 0.25, 0.5])
    assert np.ptp(schedule["search"] / fit.data.spend[0, 52:65, 0]) < 1e-12


def test_recent_spend_that_still_saturates_a_channel_lowers_its_share(make_fit):
    fit = make_fit((1.5, 1.5, 1.5), 0.01, peaks=(0, 0, 2))
    burst = fit.data.spend.copy()
    burst[0, -2:, 2] += 200
    burst[0, -30:-10, 2] -= 20
    settings = {"start": "2025-12-29", "end": "2026-01-11", "flighting": "even"}
    calm, after = (
        plan_budget(one, **settings).allocation
        for one in (fit, replace(fit, data=replace(fit.data, spend=burst)))
    )
    np.testing.assert_allclose(after["current"], calm["current"])
    assert after["planned"]["video"] < 0.9 * calm["planned"]["video"]


def test_a_long_even_plan_comes_to_the_steady_state(fit):
    dated = plan_budget(fit, start="2025-12-29", end="2028-12-31", flighting="even")
    assert dated.gain.value == pytest.approx(plan_budget(fit).gain.value, rel=0.01)


def test_a_plan_under_way_spends_what_is_left(fit):
    plan = plan_budget(fit, start="2025-12-15", end="2026-01-25", total_budget=1500)
    assert len(plan.dates) == 4
    spent = fit.data.spend[:, -2:].sum()
    assert plan.allocation["planned_total"].sum() == pytest.approx(1500 - spent)
    with pytest.raises(InputError, match="Move the plan's start and end"):
        plan_budget(fit, start="2025-01-01", end="2025-03-31")
    with pytest.raises(InputError, match="Check the year"):
        plan_budget(fit, start="2026-01-01", end="2062-03-31")
    with pytest.raises(InputError, match="Is it mistyped"):
        plan_budget(fit, start="2026-01-01", end="2206-03-31")


def test_scoring_the_optimum_gives_its_own_figures(geo_fit):
    plan = plan_budget(geo_fit, by_geo=True)
    assert score_plan(geo_fit, plan.by_geo["planned"]).gain == plan.gain
    plain = plan_budget(geo_fit)
    assert score_plan(geo_fit, plain.allocation).gain.value == pytest.approx(plain.gain.value)


def test_scoring_a_dated_schedule_gives_its_own_figures(fit):
    plan = plan_budget(fit, **QUARTER)
    table = plan.schedule.stack().rename("spend").reset_index().astype(str)
    assert score_plan(fit, table).gain.value == pytest.approx(plan.gain.value)
    assert score_plan(fit, plan.schedule).gain.value == pytest.approx(plan.gain.value)


def test_empty_cells_of_a_calendar_are_periods_off(fit):
    calendar = {"Date": ["2026-01-05", "2026-01-12", "2026-01-26"], "Video": ["90", "", None]}
    assert list(score_plan(fit, pd.DataFrame(calendar)).schedule["video"]) == [90, 0, 0, 0]


def test_unnamed_channels_stay_as_they_are(geo_fit):
    plan = score_plan(geo_fit, {" Search": 150})
    assert list(plan.allocation["change"][1:]) == [0, 0]
    assert plan.allocation["planned"]["search"] == pytest.approx(150)
    assert plan.chance_better == 1


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"channel": ["search"], "spend": [-1]}, "search, -1.* 0 or more"),
        ({"channel": ["search", "video"], "spend": [1, "lots"]}, "video, lots.* must be a number"),
        ({"channel": ["search", "SEARCH"], "spend": [1, 2]}, "SEARCH, 2.* repeats"),
        ({"channel": ["serch"], "spend": [1]}, "Did you mean 'search'"),
        ({"channel": ["search"], "cost": [1]}, "columns channel and spend"),
        ({"channel": ["search"], "spend": [1], "date": ["02/03/2026"]}, "YYYY-MM-DD"),
        ({"channel": ["search"], "spend": [1], "date": ["2026-01-06"]}, "such as 2025-12-29"),
        ({"channel": ["search"], "spend": [1], "geo": ["leeds"]}, "Unknown geo"),
    ],
)
def test_a_faulty_plan_names_its_row(fit, columns, message):
    with pytest.raises(InputError, match=message):
        score_plan(fit, pd.DataFrame(columns))


def test_a_saved_plan_loads_whole(fit, tmp_path):
    plan = plan_budget(fit, **QUARTER, margin=0.9, channels={"video": {"max": 50}})
    ms.save(plan, tmp_path / "plan")
    loaded = ms.load(tmp_path / "plan")
    assert (loaded.summary, loaded.settings) == (plan.summary, plan.settings)
    assert loaded.schedule.equals(plan.schedule)
