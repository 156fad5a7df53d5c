from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from measurement import Experiment, simulation
from measurement.config.plan import NextTestSettings, PlanSettings
from measurement.experiment import evidence_from_dict
from measurement.planning import next_test
from measurement.planning.basis import Basis
from measurement.planning.budget import search_of
from measurement.planning.candidates import first_free_start
from measurement.planning.cells import Cells
from measurement.planning.doubt import doubt_factors, excess_return
from measurement.planning.horizon import steady_horizon
from measurement.planning.information import Prospect

QUICK = {"weeks": (6,), "kinds": ("go_dark",)}


@pytest.fixture(scope="module")
def data():
    return simulation.geo_brand(0, geos=20, national_channel=True).data


@pytest.fixture(scope="module")
def fit(make_fit, data):
    return make_fit((1.8, 1.8, 1.8, 1.8), (0.05, 0.6, 0.05, 0.6), data=data)


@pytest.fixture(scope="module")
def chosen(fit):
    return next_test(fit, **QUICK)


def test_the_uncertain_channel_wins_and_a_national_one_cannot_be_tested(chosen):
    ranking = chosen.ranking
    assert chosen.channel == ranking.index[0] == "social"
    assert not ranking["testable"]["display"]
    assert "bought nationally" in ranking["note"]["display"]
    testable = ranking[ranking["testable"]]
    np.testing.assert_allclose(testable["net"], testable["benefit"] - testable["cost"])
    assert (testable["benefit"] < testable["value_if_known"]).all()


def test_the_draft_is_a_valid_file_that_triggers_nothing(chosen, data):
    draft = evidence_from_dict(chosen.draft.to_dict())
    assert draft == chosen.draft
    assert draft.status(date(2030, 1, 1)) == "draft"
    assert (draft.channels, draft.kind) == (("social",), "go_dark")
    assert (draft.start, draft.end) == (date(2027, 1, 11), date(2027, 2, 21))
    weekly = data.spend[data.geo_positions(draft.treated), -52:, 1].mean(axis=1).sum()
    assert draft.planned_spend_change == pytest.approx(-6 * weekly, rel=1e-3)


def test_a_channel_with_a_planned_test_is_not_proposed_again(fit, data):
    booked = Experiment(
        id="q1", channels="social", treated=data.geos[:5], start="2027-01-18", end="2027-02-14"
    )
    result = next_test(fit, calendar=[booked], **QUICK)
    assert "q1 will already measure it" in result.ranking["note"]["social"]
    assert set(result.drafts) == {"search", "video"}
    assert result.drafts["search"].start > booked.end + timedelta(weeks=4)


def test_no_test_is_proposed_when_all_cost_more_than_they_gain(fit):
    result = next_test(fit, fixed_cost=1e6, margin=0.5, **QUICK)
    assert (result.channel, result.draft, result.unit) == (None, None, "profit")
    assert result.summary.startswith("No test is worth its cost")


def test_a_channel_too_weak_to_read_is_not_testable(make_fit, data):
    ranking = next_test(make_fit((0.02, 1.8, 1.8, 1.8), data=data), **QUICK).ranking
    assert not ranking["testable"]["search"]
    assert "too small for the noise" in ranking["note"]["search"]


def test_national_data_says_what_to_measure_instead(make_fit):
    result = next_test(make_fit((1.5, 1.5, 1.5), (0.05, 0.05, 0.6)))
    assert result.draft is None
    assert not result.ranking["testable"].any()
    assert "The data is national" in result.summary
    assert "Knowing video's return" in result.summary


def test_an_untested_channel_gets_its_due_doubt(make_fit):
    values = [
        next_test(make_fit((1.5, 1.5, 1.5), 0.05, tested=tested)).ranking["value_if_known"]
        for tested in ((), ("search",))
    ]
    assert values[0]["search"] > 5 * values[1]["search"]


def test_a_return_that_stands_out_is_tested_first_however_sure_the_fit_is(make_fit, data):
    returns, spreads = (4.5, 1.5, 1.3, 1.4), (0.05, 0.15, 0.15, 0.15)
    assert next_test(make_fit(returns, spreads, data=data), **QUICK).channel == "search"
    backed = make_fit(returns, spreads, data=data, tested=("search",))
    assert next_test(backed, **QUICK).ranking["benefit"]["search"] == 0


def test_doubt_only_marks_down_a_return_above_the_others():
    returns, rng = np.array([4.0, 1.0, 0.01, 0.0, 1.0]), np.random.default_rng(0)
    high, usual, low, unspent = (
        doubt_factors(excess_return(returns, channel), 0.7, 1000, rng) for channel in range(4)
    )
    assert np.median(high) < 0.4
    assert (usual == 1).mean() == pytest.approx(0.7)
    np.testing.assert_allclose([usual.mean(), low.mean(), unspent.mean()], 1)
    assert (doubt_factors(excess_return(returns, 0), 0, 1000, rng) == 1).all()
    assert excess_return(np.array([4.0]), 0) == 0


def test_the_value_of_a_measurement_matches_the_closed_form(make_fit):
    """Two lines of equal mean slope: the plan moves all it can to whichever looks better."""
    fit = make_fit((1.0, 1.0), 0.0, bend=0.0, draws=2000)
    slopes = 1 + 0.3 * np.random.default_rng(1).standard_normal(2000)
    slopes += 1 - slopes.mean()
    beta = fit.curves.beta * np.column_stack([slopes, np.ones(2000)])[:, None]
    fit = replace(fit, curves=replace(fit.curves, beta=beta))
    basis = Basis.of(fit, PlanSettings(objective="mean"))
    search = search_of(Cells.of(basis), steady_horizon(basis))
    prospect = Prospect.of(search, search.current, 0, np.ones(2000), np.random.default_rng(0))
    for se in (0, 0.3, 1.0):
        spread = 0.3**2 / np.hypot(0.3, se)
        exact = 0.5 * search.current.min() * spread * np.sqrt(2 / np.pi)
        assert prospect.value(slopes, se) == pytest.approx(exact, rel=0.05)


def test_a_draft_takes_the_first_gap_in_the_calendar(data):
    def booked(start, **fields):
        end = date.fromisoformat(start) + timedelta(days=27)
        return Experiment(id=start, treated="geo_01", start=start, end=end, **fields)

    def start(*calendar, **settings):
        return first_free_start(data, calendar, 4, NextTestSettings(**settings)).isoformat()

    assert start() == start(booked("2027-06-07"), booked("2027-01-11", draft=True)) == "2027-01-11"
    assert start(earliest="2027-02-03") == "2027-02-08"
    assert start(booked("2026-11-30")) == "2027-01-25"
    assert start(booked("2027-04-12"), booked("2027-02-01")) == "2027-06-07"
