import numpy as np
import pytest

from measurement.sampling.metric import Metric


def test_a_few_draws_of_a_normal_posterior_make_it_nearly_standard():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(6, 6)) * np.logspace(-2, 2, 6)[:, None]
    covariance = factor @ factor.T
    draws = rng.normal(size=(300, 6)) @ factor.T
    metric = Metric.learn(draws, -draws @ np.linalg.inv(covariance), np.ones(6, bool))
    unit = metric.standard(metric.centre + factor.T)
    assert np.linalg.cond(np.corrcoef(draws.T)) > 30
    assert np.linalg.cond(unit.T @ unit) < 2
    assert metric.positions(metric.standard(draws)) == pytest.approx(draws)
