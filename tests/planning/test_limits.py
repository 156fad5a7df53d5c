from dataclasses import replace

import numpy as np
import pytest

from measurement import InputError, plan_budget
from measurement.config.plan import PlanSettings


def test_default_keeps_the_budget_and_each_channel_within_half(fit):
    plan = plan_budget(fit)
    allocation = plan.allocation
    np.testing.assert_allclose(allocation["current"], fit.data.spend[0, -52:].mean(axis=0))
    assert plan.budget == pytest.approx(plan.current_budget, rel=1e-12)
    assert allocation["change"].abs().max() == pytest.approx(0.5)
    assert allocation["limit"]["video"] == "lower"


@pytest.mark.parametrize("budget", [150, 243.21, 600])
def test_lock_and_total_are_exact(fit, budget):
    allocation = plan_budget(fit, budget=budget, channels={"Social": {"lock": True}}).allocation
    assert allocation["planned"]["social"] == allocation["current"]["social"]
    assert allocation["planned"].sum() == pytest.approx(budget, rel=1e-12)
    assert allocation["limit"]["social"] == "fixed"


@pytest.mark.parametrize(
    ("channel", "limits", "planned"),
    [
        ("video", {"spend": 0}, 0),
        ("video", {"min": 10}, 10),
        ("video", {"min": 120}, 120),
        ("video", {"max": 5}, 5),
        ("search", {"max": 110}, 110),
    ],
)
def test_a_channels_own_limit_replaces_the_default(make_fit, channel, limits, planned):
    plan = plan_budget(make_fit((3, 2, 0.2)), channels={channel: limits})
    assert plan.allocation["planned"][channel] == pytest.approx(planned, abs=1e-9)
    assert plan.budget == pytest.approx(plan.current_budget, rel=1e-12)


def test_everything_locked_changes_nothing(fit):
    assert plan_budget(fit, max_change=0).change_nothing
    locks = {name: {"lock": True} for name in fit.data.channels}
    assert plan_budget(fit, channels=locks).change_nothing


def test_overlapping_and_repeated_groups_all_hold(make_fit):
    groups = {
        "a": {"channels": ["search", "social"], "spend": 190},
        "again": {"channels": ["social", "search"], "max": 190},
        "b": {"channels": ["social", "video"], "min": 140},
    }
    plan = plan_budget(make_fit((3, 1.5, 0.6, 2)), groups=groups)
    planned = plan.allocation["planned"]
    assert planned[["search", "social"]].sum() == pytest.approx(190, rel=1e-12)
    assert planned[["social", "video"]].sum() == pytest.approx(140, rel=1e-5)
    assert plan.budget == pytest.approx(plan.current_budget, rel=1e-12)


def test_by_geo_gains_more_and_keeps_national_channels_national(geo_fit):
    plain, regional = (plan_budget(geo_fit, by_geo=flag) for flag in (False, True))
    assert regional.cautious_gain > plain.cautious_gain
    assert np.ptp(plain.grid("change"), axis=0) == pytest.approx(0, abs=1e-12)
    assert np.ptp(regional.grid("change")[:, 2]) == pytest.approx(0, abs=1e-12)
    assert np.abs(regional.grid("change")).max() <= 0.5 + 1e-9


def test_limits_by_geo_cover_its_regional_spend(geo_fit):
    plan = plan_budget(
        geo_fit,
        geos={"G0": {"lock": True}, "g1": {"max_change": 0}},
        groups={"exit": {"geos": "g2", "channels": "social", "spend": 0}},
    )
    current, planned = plan.grid("current")[:, :2], plan.grid("planned")[:, :2]
    assert (planned[0] == current[0]).all()
    assert planned[1].sum() == pytest.approx(current[1].sum(), rel=1e-12)
    assert planned[1, 0] != current[1, 0]
    assert planned[2, 1] == 0


def test_a_dormant_channel_stays_off_unless_given_room(make_fit, fit):
    spend = fit.data.spend.copy()
    spend[:, -60:, 0] = 0
    dormant = make_fit(data=replace(fit.data, spend=spend))
    assert plan_budget(dormant).allocation["planned"]["search"] == 0
    revived = plan_budget(dormant, channels={"search": {"max": 20}})
    assert revived.allocation["planned"]["search"] == pytest.approx(20)
    assert revived.ramp["search"].is_monotonic_increasing


def test_dearer_media_gets_less(make_fit):
    fit = make_fit((2, 1.9, 1.8), 0.03)
    usual, dear = (
        plan_budget(fit, objective="mean", channels={"search": {"price_change": rise}}).allocation
        for rise in (0, 2)
    )
    assert dear["change"]["search"] < 0 < usual["change"]["search"]


def test_a_new_rule_for_the_total_replaces_the_old(fit):
    settings = PlanSettings(budget_change=0.2, channels={"video": {"lock": True}})
    plan = plan_budget(fit, settings, budget=200, channels={"social": {"spend": 50}})
    assert plan.budget == pytest.approx(200)
    assert list(plan.allocation["limit"][1:]) == ["fixed", "fixed"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channels": {"serch": {"lock": True}}}, "Did you mean 'search'"),
        ({"channels": {"search": {"locked": True}}}, "no such setting"),
        ({"channels": {"search": {"min": 5, "max": 1}}}, "min is above max"),
        ({"channels": {"search": {"min": 5, "lock": True}}}, "not several"),
        ({"channels": {"search": {"min": 900}}}, "meet the budget: it asks for"),
        ({"budget": 10, "channels": {"search": {"lock": True}}}, "that is locked"),
        ({"budget": 10, "target_roas": 2}, "give one"),
        ({"budget": float("nan")}, "budget"),
        ({"margin": 40}, "Write 40% as 0.4"),
        ({"max_change": 50}, "max_change"),
        ({"by_geo": True}, "This fit is national"),
        ({"total_budget": 100}, "give start and end"),
        ({"start": "2026-01-05"}, "both start and end"),
        (
            {
                "groups": {
                    "a": {"channels": ["search", "social"], "min": 220},
                    "b": {"channels": ["video", "social"], "min": 170},
                }
            },
            "groups.a and groups.b and the budget",
        ),
    ],
)
def test_impossible_or_mistyped_limits_are_named(fit, settings, message):
    with pytest.raises(InputError, match=message):
        plan_budget(fit, **settings)


def test_a_national_channel_cannot_be_limited_by_geo(geo_fit):
    with pytest.raises(InputError, match="bought nationally"):
        plan_budget(geo_fit, groups={"tv": {"channels": ["video"], "geos": ["g0"], "max": 1}})
