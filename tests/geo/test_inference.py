from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import measurement as ms
from measurement.geo import synthetic
from measurement.geo.inference import Placebos, rank_test
from measurement.geo.ridge import Covariance
from measurement.geo.synthetic import simplex_weights
from measurement.geo.twins import Twins

METHODS = ["ridge", "tbr", "gbr", "sc", "ascm", "sdid"]


def test_rank_test_is_the_inversion_of_a_plain_count():
    rng = np.random.default_rng(0)
    effects, overlap = rng.normal(size=(60, 1)), np.append(1, rng.uniform(-0.5, 0.5, 59))
    spread = rng.uniform(0.8, 1.2, 60)

    def p_value(effect):
        sizes = np.abs(effects[:, 0] - effect * overlap) / spread
        return np.mean(sizes >= sizes[0])

    found = rank_test(Placebos(effects, overlap, spread), np.ones((1, 1)), 0.1, 0).estimate()
    assert min(p_value(found.lower + 1e-9), p_value(found.upper - 1e-9)) >= 0.1
    assert max(p_value(found.lower - 1e-9), p_value(found.upper + 1e-9)) < 0.1


def test_batched_contrasts_are_the_conditional_mean():
    rng = np.random.default_rng(0)
    twins = Twins(np.array([4, 1, 3, 2, 0, 6, 5, 7]), np.array([5, 0, 3, 3, 5, 7, 7, 0]) / 10)
    model = Covariance(rng.normal(size=(8, 3)), rng.uniform(1, 2, 8), np.ones(8), twins)
    own = np.eye(8) + twins.correlation[:, None] * np.eye(8)[twins.partner]
    full = model.loadings @ model.loadings.T + own * np.sqrt(np.outer(model.own, model.own))
    treated, control = np.arange(8) < 2, np.arange(8) > 2
    [contrast] = model.contrasts(treated[None], control[None])
    weights = np.linalg.solve(full[np.ix_(control, control)], full[control] @ treated)
    np.testing.assert_allclose(contrast, [1, 1, 0, *-weights])
    assert model.spread(contrast[None]) ** 2 == pytest.approx(contrast @ full @ contrast)


def test_only_geos_that_move_together_are_twins():
    noise = np.random.default_rng(0).normal(size=(30, 60))
    noise[7] += noise[3]
    twins = Twins.find(noise, 60)
    assert list(np.flatnonzero(twins.correlation)) == [3, 7]
    assert twins.partner[3] == 7


@pytest.mark.parametrize(("dates", "penalty"), [(20, 0), (300, 0), (20, 500)])
def test_no_donor_among_hundreds_could_improve_the_weights(dates, penalty):
    rng = np.random.default_rng(0)
    half = rng.normal(size=(200, dates)).cumsum(axis=1)
    donors, target = np.vstack([half, half]), rng.normal(size=dates).cumsum()
    weights = simplex_weights(donors, target, penalty)
    slopes = donors @ (weights @ donors - target) + penalty * weights
    assert slopes.min() == pytest.approx(weights @ slopes, abs=1e-6 * np.abs(slopes).max())
    assert weights[:200] == pytest.approx(weights[200:], abs=1e-3)


@pytest.mark.parametrize("geos", [6, 40])
def test_the_augmentation_penalty_is_that_of_refitting_without_each_date(geos):
    rng = np.random.default_rng(1)
    donors = rng.normal(size=(geos, 3)) @ rng.normal(size=(3, 30)) + 0.1 * rng.normal(
        size=(geos, 30)
    )
    target = 3 * donors[0] + 0.1 * rng.normal(size=30)
    penalties = np.linalg.norm(donors - donors.mean(axis=0), 2) ** 2 * synthetic.PENALTY_GRID

    def error(date, penalty):
        rest = np.delete(donors, date, axis=1), np.delete(target, date)
        return (target[date] - synthetic.augmented_weights(*rest, penalty) @ donors[:, date]) ** 2

    errors = np.array([[error(date, penalty) for date in range(29)] for penalty in penalties])
    best = errors[errors.mean(axis=1).argmin()]
    allowed = penalties[errors.mean(axis=1) <= best.mean() + best.std(ddof=1) / np.sqrt(29)]
    assert allowed.max() < penalties.max()
    assert synthetic.augmentation_penalty(donors, target) == pytest.approx(allowed.max())


def test_simplex_weights_match_a_general_solver():
    rng = np.random.default_rng(0)
    donors, target = rng.normal(size=(6, 15)), rng.normal(size=15)
    slow = minimize(
        lambda w: ((w @ donors - target) ** 2).sum() + 2 * w @ w,
        np.full(6, 1 / 6),
        bounds=[(0, 1)] * 6,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    )
    np.testing.assert_allclose(simplex_weights(donors, target, 2), slow.x, atol=1e-6)


@pytest.mark.parametrize("inference", ["randomisation", "placebo", "model", "conformal"])
def test_interval_excludes_zero_exactly_when_p_is_small(panel, plant, inference):
    data = panel()
    design = ms.design_experiment(data.between(end=data.dates[-7]), 6, tradeoffs=False)
    test = design.to_experiment("t", data.dates[-6])
    found = []
    for lift in np.linspace(0, 0.1, 11):
        read = ms.read_experiment(plant(data, test, lift), test, "tbr", inference=inference)
        for estimate in (read.incremental, read.lift):
            assert estimate.lower <= estimate.value <= estimate.upper
            assert (estimate.lower > 0 or estimate.upper < 0) == (read.p_value < 0.1)
        found.append(read.p_value < 0.1)
    assert set(found) == {True, False}


def test_thirteen_geos_give_no_tiny_p(panel, last, plant):
    data = panel(geos=13, length=12)
    test = last(data, treated=["g04"])
    read = ms.read_experiment(plant(data, test, 5), test, inference="placebo")
    assert read.placebos == 12
    assert read.p_value == read.smallest_p == 1 / 13


def test_a_set_and_its_complement_count_once(panel, last):
    data = panel(geos=6, length=12)
    assert ms.read_experiment(data, last(data), inference="placebo").placebos == 9


def test_geos_that_never_moved_are_no_placebos(panel, last):
    data = panel(geos=13, length=12)
    data.kpi[5:] = 0
    assert ms.read_experiment(data, last(data, treated=["g04"]), inference="placebo").placebos == 4


def test_hand_picked_tests_keep_their_false_positive_rate(panel, last):
    panels = [panel(seed) for seed in range(200)]
    rates = [
        np.mean(
            [ms.read_experiment(d, last(d), "tbr", inference=how).p_value < 0.1 for d in panels]
        )
        for how in ("auto", "classical")
    ]
    assert 0.04 <= rates[0] <= 0.15
    assert rates[1] > 0.3


def test_randomisation_rejects_no_more_of_its_own_assignments_than_alpha(panel):
    data = panel(3, drift=0.03)
    design = ms.design_experiment(data.between(end=data.dates[-7]), 6, keep=50, tradeoffs=False)
    test, p_values = design.to_experiment("t", data.dates[-6]), []
    for marks in test.randomisation.assignments:
        treated = [geo for geo, mark in zip(data.geos, marks, strict=True) if mark == "A"]
        read = ms.read_experiment(data, test.override({"treated": treated, "control": None}))
        assert read.inference == "randomisation"
        p_values.append(read.p_value)
    assert 0.06 <= np.mean(np.array(p_values) < 0.1) <= 0.1


@pytest.mark.parametrize("method", METHODS)
def test_units_and_order_do_not_matter(panel, last, plant, method):
    data = panel(geos=12, length=30)
    test = last(data, 4)
    data = plant(data, test, 0.05)
    other = replace(data, geos=data.geos[::-1], kpi=data.kpi[::-1] * 1e5)
    one, two = (ms.read_experiment(d, test, method, placebos=40) for d in (data, other))
    assert two.incremental.value == pytest.approx(1e5 * one.incremental.value, rel=1e-5)
    assert two.lift.upper == pytest.approx(one.lift.upper, rel=1e-4)
    assert two.p_value == one.p_value


@pytest.mark.parametrize("method", METHODS)
def test_a_planted_effect_moves_the_estimate_by_itself(panel, last, plant, method):
    data = panel(geos=12, length=30)
    test = last(data, 4)
    lifted = plant(data, test, 0.1)
    null, read = (ms.read_experiment(d, test, method, placebos=20) for d in (data, lifted))
    moved = read.incremental.value - null.incremental.value
    assert moved == pytest.approx(
        (lifted.kpi - data.kpi).sum(), rel=0.02 * (method == "gbr") + 1e-8
    )


def test_a_shock_that_history_never_showed_cancels(panel, last):
    data = panel()
    shocked = replace(data, kpi=data.kpi * np.where(np.arange(58) >= 52, 1.5, 1))
    assert abs(ms.read_experiment(shocked, last(data)).lift.value) < 0.04


def test_auto_looks_only_at_history_and_takes_a_clearly_better_method(panel, last, plant):
    data = panel(length=60, drift=0.02)
    test = last(data, 4, treated=["g01"])
    assert ms.read_experiment(data, test).method == "ridge"
    data.kpi[1] = data.kpi[5] + 500
    methods = {ms.read_experiment(plant(data, test, lift), test).method for lift in (0, 0.5)}
    assert methods == {"sc"}
