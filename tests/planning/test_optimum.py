"""The search against brute force, and its invariances."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from measurement import InputError, plan_budget

SCORES = {
    "mean": lambda gains: gains.mean(axis=0),
    "quantile": lambda gains: np.quantile(gains, 0.1, axis=0),
    "cvar": lambda gains: np.sort(gains, axis=0)[: len(gains) // 10].mean(axis=0),
}


def gains_of(fit, current, plans):
    """(draw, plan), by the Hill formula written out. Cells are geos x channels, flattened."""
    curves = fit.curves
    geos = len(curves.geos)
    bend, slope = np.tile(curves.bend, geos)[:, None], np.tile(curves.slope, geos)[:, None]

    def kpi(spend):
        level = (spend * curves.per_spend.ravel()) ** slope
        return (curves.beta.reshape(curves.draws, 1, -1) * level / (1 + bend * level)).sum(axis=2)

    return kpi(plans) - kpi(current[None])


def every_plan(current, leeway, steps, total=None):
    """A grid within the bounds; with a total, the last cell takes what is left."""
    factors = np.linspace(max(0, 1 - leeway), 1 + leeway, steps)
    if total is None:
        return current * np.array(list(product(factors, repeat=len(current))))
    firsts = current[:-1] * np.array(list(product(factors, repeat=len(current) - 1)))
    plans = np.column_stack([firsts, total - firsts.sum(axis=1)])
    last = plans[:, -1] / current[-1]
    return plans[(last >= factors[0]) & (last <= factors[-1])]


def assert_as_good(fit, plan, plans, objective, hurdle=0.0):
    current, planned = plan.grid("current").ravel(), plan.grid("planned").ravel()

    def score(plans):
        extra = (plans - current).sum(axis=1)
        return SCORES[objective](gains_of(fit, current, plans) - hurdle * extra)

    best, found = score(plans).max(), score(planned[None])[0]
    assert best > 0
    # Brute force can exploit single draws of a quantile, which the search smooths on purpose.
    assert found >= best * (0.96 if objective == "quantile" else 0.999)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("objective", SCORES)
def test_matches_brute_force(make_fit, objective, seed):
    fit = make_fit(spread=(0.3, 0.15, 0.3), seed=seed, draws=800)
    plan = plan_budget(fit, objective=objective)
    current = plan.allocation["current"].to_numpy()
    assert_as_good(fit, plan, every_plan(current, 0.5, 41, current.sum()), objective)


@pytest.mark.parametrize("objective", ["mean", "quantile"])
@pytest.mark.parametrize("roas", [(1.0, 1.05, 1.1), (1.3, 1.0, 1.4)])
def test_finds_the_highest_of_several_peaks_of_s_shaped_curves(make_fit, roas, objective):
    fit = make_fit(roas, 0.05, slope=3.0, bend=0.25)
    plan = plan_budget(fit, objective=objective, max_change=1)
    current = plan.allocation["current"].to_numpy()
    assert_as_good(fit, plan, every_plan(current, 1, 41, current.sum()), objective)


def test_matches_brute_force_across_geos(make_fit):
    fit = make_fit((2.5, 1.2), geos=2)
    plan = plan_budget(fit, by_geo=True)
    current = plan.grid("current").ravel()
    assert_as_good(fit, plan, every_plan(current, 0.5, 15, current.sum()), "quantile")


def test_matches_brute_force_for_profit(fit):
    plan = plan_budget(fit, margin=0.8)
    plans = every_plan(plan.allocation["current"].to_numpy(), 0.5, 15)
    assert_as_good(fit, plan, plans, "quantile", hurdle=1 / 0.8)
    extra = plan.budget - plan.current_budget
    assert plan.profit.value == pytest.approx(0.8 * plan.gain.value - extra)


def test_matches_brute_force_under_a_group_limit(fit):
    groups = {"digital": {"channels": ["search", "social"], "max_share": 0.78}}
    plan = plan_budget(fit, objective="mean", groups=groups)
    current = plan.allocation["current"].to_numpy()
    plans = every_plan(current, 0.5, 61, current.sum())
    assert_as_good(fit, plan, plans[plans[:, :2].sum(axis=1) <= 0.78 * current.sum()], "mean")
    assert plan.allocation["share"][:2].sum() == pytest.approx(0.78)


@pytest.mark.parametrize("units", [{"money": 1e5}, {"money": 1e-4}, {"kpi_units": 1e-6}])
def test_shares_do_not_depend_on_units(make_fit, units):
    plain, scaled = (plan_budget(make_fit((2, 1.6, 1.2), **kind)) for kind in ({}, units))
    assert plain.allocation["change"].abs().max() > 0.1
    np.testing.assert_allclose(scaled.allocation["share"], plain.allocation["share"], atol=1e-4)


def test_is_deterministic(fit):
    assert plan_budget(fit).allocation.equals(plan_budget(fit).allocation)


def test_changes_nothing_when_no_move_is_likely_to_gain(make_fit):
    fit = make_fit((1.3, 1.0, 1.1), 0.5)
    plan = plan_budget(fit)
    assert plan.change_nothing
    assert plan.allocation["planned"].equals(plan.allocation["current"])
    assert plan.gain.value == 0
    assert plan.summary.startswith("Change nothing")
    assert not plan_budget(fit, objective="mean").change_nothing


def test_caution_avoids_the_uncertain_channel(make_fit):
    fit = make_fit((2.4, 2.0, 0.6), (0.9, 0.05, 0.05))
    bold, cautious = (plan_budget(fit, objective=name) for name in ("mean", "quantile"))
    assert cautious.allocation["planned"]["search"] < bold.allocation["planned"]["search"]
    assert cautious.chance_better >= 0.9 > bold.chance_better - 0.1
    assert bold.gain.value > cautious.gain.value


def test_target_mroas_levels_the_margins(make_fit):
    plan = plan_budget(make_fit((2, 1.6, 1.2)), objective="mean", target_mroas=0.8)
    np.testing.assert_allclose(plan.allocation["mroas"], 0.8, rtol=0.01)


def test_target_roas_spends_as_far_as_it_holds(fit):
    plans = [plan_budget(fit, target_roas=target) for target in (1.8, 2.1)]
    assert [plan.roas for plan in plans] == pytest.approx([1.8, 2.1], rel=1e-4)
    assert plans[0].budget > plans[1].budget
    with pytest.raises(InputError, match="no plan within the limits reaches 9"):
        plan_budget(fit, target_roas=9)


def test_many_cells_are_scored_on_draws_that_did_not_choose_them(make_fit):
    fit = make_fit((1.0, 1.0), geos=40, draws=40)
    noise = np.random.default_rng(0).lognormal(0, 1, fit.curves.beta.shape)
    current = fit.data.spend[:, -52:].mean(axis=1)
    alike = replace(fit.curves, beta=current * noise, per_spend=1 / current)
    plan = plan_budget(replace(fit, curves=alike), by_geo=True, objective="mean")
    assert plan.chance_better < 0.8


def test_refuses_a_failed_fit(fit):
    with pytest.raises(InputError, match="failed its checks"):
        plan_budget(replace(fit, passed=False))
