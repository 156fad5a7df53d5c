"""One fit that uses every optional part of the model, since each combination is compiled anew."""

from dataclasses import replace

import numpy as np
import pytest

import measurement as ms
from measurement.mmm.history import History
from measurement.model.draws import Values
from measurement.model.posterior import Model
from measurement.model.scope import Scope

PERIODS = 150


@pytest.fixture(scope="module")
def world(plain):
    rng = np.random.default_rng(0)

    def bursts():
        return rng.gamma(3, 20, PERIODS) * (rng.random(PERIODS) < 0.8)

    spend = {name: bursts() for name in ("s_shaped", "logistic", "viewed", "reached", "fading")}
    views, emails = spend["viewed"] * rng.lognormal(4, 0.4, PERIODS), bursts()
    frequency = rng.uniform(1, 8, PERIODS)
    reach = 100 * spend["reached"] / frequency
    effects = {
        "s_shaped": 250 * spend["s_shaped"] ** 2.5 / (spend["s_shaped"] ** 2.5 + 60**2.5),
        "logistic": 150 * np.tanh(spend["logistic"] / 70),
        "viewed": 0.03 * views,
        "reached": 0.12 * reach * frequency**2 / (frequency**2 + 3**2),
        "fading": np.linspace(3, 1, PERIODS) * spend["fading"],
    }
    data = plain(spend, dict.fromkeys(spend, 0.0), noise=15)
    data = replace(
        data,
        kpi=data.kpi + sum(effects.values()) + 0.5 * emails,
        impressions={"viewed": views[None]},
        reach={"reached": reach[None]},
        frequency={"reached": frequency[None]},
        organic={"email": emails[None]},
    )
    channels = {
        "s_shaped": {"saturation": "hill", "slope": "free"},
        "logistic": {"saturation": "logistic"},
        "viewed": {"driver": "impressions"},
        "reached": {"driver": "reach_frequency"},
        "fading": {"time_varying": True},
    }
    fit = ms.fit_mmm(data, saturation="none", carryover="none", channels=channels)
    return fit, {name: effect.sum() for name, effect in effects.items()}, 0.5 * emails.sum()


def test_every_kind_of_channel_gets_its_contribution(world):
    fit, truth, organic = world
    assert fit.passed
    assert fit.channels["contribution"].to_dict() == pytest.approx(truth, rel=0.12)
    assert fit.organic().loc["email", "contribution"] == pytest.approx(organic, rel=0.25)


def test_slope_frequency_and_drift_are_learned(world):
    fit = world[0]
    assert fit.posterior["slope"].sel(channel="s_shaped").mean() == pytest.approx(2.5, rel=0.2)
    assert fit.channels.loc["reached", "best_frequency"] == pytest.approx(3, abs=0.8)
    assert fit.effectiveness()["effectiveness"].iloc[0] == pytest.approx(3, rel=0.3)


def test_plans_use_todays_effectiveness(world):
    curves = world[0].curves
    steady = curves.steady(np.full((1, 5), 50.0)).mean(axis=0)[0]
    assert steady[curves.channels.index("fading")] / 50 == pytest.approx(1, rel=0.3)


def test_a_study_of_a_reach_channel_is_compared_at_its_own_frequency(world):
    data, settings = world[0].data, world[0].settings.override({"yearly_drift": 0})
    scope = Scope.of(data, settings)
    dates = {"start": data.dates[40], "end": data.dates[43]}
    study = ms.LiftStudy(id="reach", channels=["reached"], roas=1, roas_se=0.5, **dates)
    [(_, contrast)] = scope.contrasts([study])
    panel = History.of(scope, settings).panel
    alone, both = (Model(panel, settings, used).program() for used in ([], [contrast]))
    effects = Values(panel, alone.report(alone.start[None])).effects(panel.media, data.geos)
    [[expected]] = effects.predicted(contrast)
    [[at_usual]] = effects.predicted(replace(contrast, frequency=0 * contrast.frequency + 1))
    assert expected != pytest.approx(at_usual, rel=0.01)
    miss = (contrast.gaps[0] - expected) ** 2 / contrast.covariance[0, 0]
    assert both.evaluate(both.start)[0] - alone.evaluate(alone.start)[0] == pytest.approx(-miss / 2)


def test_the_gradient_is_the_slope_of_the_density_with_carry_over_too(world, assert_true_gradient):
    settings = world[0].settings.override({"carryover": "auto", "max_lag_weeks": 6})
    panel = History.of(Scope.of(world[0].data, settings), settings).panel
    assert_true_gradient(Model(panel, settings).program())
