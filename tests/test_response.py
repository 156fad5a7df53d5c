import numpy as np
import pytest

from measurement import response

LAGS = np.arange(8.0)


def normalised(weights):
    return np.array(weights) / np.sum(weights)


def test_weights_follow_their_textbook_formulas():
    alpha = 0.5 ** (1 / 1.5)
    assert response.geometric_weights(LAGS, 1.5) == pytest.approx(normalised(alpha**LAGS))
    delayed = normalised((0.5 ** (1 / 1.5**2)) ** ((LAGS - 2) ** 2))
    assert response.delayed_weights(LAGS, 1.5, 2.0) == pytest.approx(delayed)
    binomial = normalised((1 - LAGS / 8) ** (8 * np.log(2) / 1.5))
    assert response.binomial_weights(LAGS, 1.5, 8) == pytest.approx(binomial)
    middle = (LAGS + 0.5) / 3
    weibull = normalised(middle**1.5 * np.exp(-(middle**2.5)))
    assert response.weibull_weights(LAGS, 3.0, 2.5) == pytest.approx(weibull)


def test_adstock_matches_a_plain_loop():
    spend, weights = np.random.default_rng(0).random(30), response.geometric_weights(LAGS, 2.0)
    plain = [sum(weights[lag] * spend[t - lag] for lag in range(8)) for t in range(7, 30)]
    assert response.adstock(response.lagged(spend, 8), weights) == pytest.approx(plain)


@pytest.mark.parametrize("slope", [0.6, 1.0, 2.0])
def test_hill_has_its_textbook_shape_and_starts_at_zero(slope):
    level, half = np.linspace(0, 4, 9), 1.5
    bend = half**-slope
    textbook = level**slope / (level**slope + half**slope)
    assert bend * response.saturate(level, bend, slope) == pytest.approx(textbook, abs=1e-5)
    assert response.saturate(level, bend, slope)[0] == 0


def test_logistic_reaches_half_its_ceiling_where_hill_does():
    assert response.logistic(2.0, 0.5) == pytest.approx(response.logistic(1e6, 0.5) / 2)


def test_no_bend_is_a_straight_line():
    assert response.saturate(np.arange(4.0), 0.0) == pytest.approx(np.arange(4.0))
