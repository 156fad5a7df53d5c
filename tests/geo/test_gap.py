from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import measurement as ms
from measurement.geo import gap_series


@pytest.mark.parametrize("geos", [2, 20])
def test_covariance_is_honest_under_persistence_and_drift(panel, last, geos):
    squares, covered = [], []
    for seed in range(150):
        data = panel(seed, geos)
        gap = gap_series(data, last(data, treated=data.geos[: max(1, geos // 4)]))
        squares.append(gap.effect @ np.linalg.solve(gap.covariance, gap.effect) / 6)
        covered.append(abs(gap.effect.sum()) < 1.645 * np.sqrt(gap.covariance.sum()))
    assert np.mean(squares) == pytest.approx(1, abs=0.2)
    assert 0.83 <= np.mean(covered) <= 0.96


def test_twin_geos_are_about_as_tight_as_subtraction(panel, last):
    ours, claimed, plain = [], [], []
    for seed in range(60):
        data = panel(seed, geos=2)
        data.kpi[0] = 0.5 * data.kpi[1] + np.random.default_rng(seed).normal(0, 50, 58)
        gap = gap_series(data, last(data, treated=["g00"]))
        before, during = data.kpi[:, :52].sum(axis=1), data.kpi[:, 52:].sum(axis=1)
        plain.append(during[0] - during[1] * before[0] / before[1])
        ours.append(gap.effect.sum())
        claimed.append(np.sqrt(gap.covariance.sum()))
    assert np.linalg.norm(ours) < 1.15 * np.linalg.norm(plain)
    assert np.median(claimed) < 1.25 * 50 * np.sqrt(6 + 36 / 52)


def test_counterfactual_spend_is_actual_wherever_nothing_changed(panel, last, plant):
    data = panel(channels=["search", "video"])
    test = last(data, end=data.dates[-3], cooldown_end=data.last_day, channels=["search"])
    dark = plant(data, test, spend_factor=0)
    usual = gap_series(dark, test).counterfactual_spend
    np.testing.assert_array_equal(usual[:, 4:], dark.spend[1:4, -2:])
    np.testing.assert_array_equal(usual[..., 1], dark.spend[1:4, -6:, 1])
    np.testing.assert_allclose(usual[:, :4, 0], data.spend[1:4, -6:-2, 0], rtol=0.12)
    unnamed = gap_series(dark, test.override({"channels": []}))
    np.testing.assert_array_equal(unnamed.counterfactual_spend, usual)


@pytest.mark.parametrize(("gets_it", "change"), [(0, 600), (1, -600)])
def test_a_holdback_of_a_new_channel_works_either_way_round(panel, last, gets_it, change):
    data = panel(geos=2, channels=["new"])
    data.kpi[0], data.spend[:] = data.kpi[1], 0
    data.spend[gets_it, -6:] = 100
    gap = gap_series(data, last(data, treated=["g00"], kind="holdback"))
    assert (data.spend[:1, -6:] - gap.counterfactual_spend).sum() == pytest.approx(change)
    assert all(check.passed for check in gap.checks)
    assert np.linalg.eigvalsh(gap.covariance).min() > 0


def test_periods_overlap_the_test_and_stop_with_the_data(panel, last):
    data = panel()
    days = {"start": data.dates[-4] + timedelta(days=3), "end": data.last_day + timedelta(days=30)}
    assert list(gap_series(data, last(data, **days)).periods) == [54, 55, 56, 57]


def test_four_periods_of_history_are_the_least(panel, last):
    data = panel(geos=2, length=10)
    test = last(data, treated=["g00"])
    assert np.isfinite(gap_series(data, test).covariance).all()
    with pytest.raises(ms.InputError, match="3 usable periods"):
        gap_series(data.between(data.dates[1]), test)


def test_nationally_booked_spend_blocks_the_test(panel, last):
    data = panel(channels=["tv"])
    data = replace(data, spend=0 * data.spend, national_spend=data.national_spend + 100)
    [fault] = [c for c in gap_series(data, last(data, channels=["tv"])).checks if not c.passed]
    assert fault.blocking
    assert "by geo" in fault.message
