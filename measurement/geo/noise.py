"""How a geo's own noise behaves over time: a grid of covariance shapes, weighed by the data.

Each shape has an unknown level, short-lived noise, a random walk and perhaps a trend. With L the
Cholesky factor of a shape, `L^-1 y` are a series' innovations, and row t of L says how they add up
to period t. Forecasts and their errors at every origin follow from that one matrix.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import solve_triangular

from measurement.estimate import Array, Positions

# (share of the short-lived noise that is AR(1), its coefficient): prior weight
SHORT_LIVED = {(0, 0): 0.4, (1, 0.3): 0.15, (1, 0.55): 0.15, (0.5, 0.8): 0.2, (1, 0.75): 0.1}
# variance of a random-walk step over that of the short-lived noise: prior weight
WALKS = {0: 0.45, 0.003: 0.1, 0.02: 0.15, 0.1: 0.15, 0.5: 0.1, 3: 0.05}
TRENDS = {0: 0.85, 1: 0.15}
PRIOR = np.prod(list(product(SHORT_LIVED.values(), WALKS.values(), TRENDS.values())), axis=1)
EACH_SHAPE = np.eye(len(PRIOR))
# For a lone pair of geos, noise that looks white is taken to be so. One short series cannot rule
# out a faint drift, and allowing for it regardless doubles the error of geos that do move as one.
PAIR_PRIOR = PRIOR + 3 * EACH_SHAPE[0]
UNKNOWN_LEVEL = 1e6
WEEKDAY_VARIANCE = 0.3
# Geos are not independent, so together they count as no more than this many series.
MOST_SERIES = 8
TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Timeline:
    """Positions in the data of the periods to learn from, and of those to predict."""

    past: Positions
    future: Positions
    daily: bool

    def recency(self, half_life: float) -> Array:
        """Weights of the past that sum to 1. `half_life` is a share of its length."""
        weights = 0.5 ** (np.arange(len(self.past))[::-1] / (half_life * len(self.past)))
        return weights / weights.sum()


def covariances(timeline: Timeline, weights: Array = EACH_SHAPE) -> Array:
    """Mixtures (..., time, time) of the shapes, over the past and then the future."""
    times = np.concatenate([timeline.past, timeline.future]) - timeline.past[0]
    lag = np.abs(times[:, None] - times)
    span = times[len(timeline.past) - 1] + 1
    centred = (times - span / 2) / span
    parts = [share * rho**lag + (1 - share) * (lag == 0) for share, rho in SHORT_LIVED]
    parts += [np.minimum.outer(times, times), np.outer(centred, centred)]
    parts += [UNKNOWN_LEVEL + timeline.daily * WEEKDAY_VARIANCE * (lag % 7 == 0)]
    amounts = [
        [*short, walk, trend * (9 + 2 * walk * span), 1]
        for short, walk, trend in product(np.eye(len(SHORT_LIVED)), WALKS, TRENDS)
    ]
    return np.tensordot(weights @ np.array(amounts), np.array(parts), 1)


def cholesky(shapes: Array) -> Array:
    return np.asarray(np.linalg.cholesky(shapes), float)


def innovations(factor: Array, series: Array) -> Array:
    """(series, time): what each period adds to what came before it, at unit variance."""
    length = series.shape[1]
    centred = series - series[:, :1]
    return solve_triangular(factor[:length, :length], centred.T, lower=True, check_finite=False).T


def forecast(factor: Array, series: Array) -> Array:
    """Each series (series, past) carried on (series, future) by its own history alone."""
    length = series.shape[1]
    return series[:, :1] + innovations(factor, series) @ factor[length:, :length].T


def weigh(factors: Array, variances: Array, prior: Array) -> Array:
    """The shapes' probabilities from the variance (shape, series) of their innovations."""
    length = factors.shape[1] - 1
    log_determinant = np.log(np.diagonal(factors, axis1=1, axis2=2)[:, 1:]).sum(axis=1)
    per_series = -log_determinant - length / 2 * np.log(variances + TINY).mean(axis=1)
    log_weight = np.log(prior) + per_series * min(variances.shape[1], MOST_SERIES)
    weights = np.exp(log_weight - log_weight.max())
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class Noise:
    """What the data say for each shape, and the weights of the one blend that forecasts use."""

    support: Array  # probability over prior
    blend: Array

    @classmethod
    def fit(cls, timeline: Timeline, series: Array) -> "Noise":
        """Learn from `series` (series, past), each on a scale of its own."""
        past_only = Timeline(timeline.past, timeline.future[:0], timeline.daily)
        factors = cholesky(covariances(past_only))
        variances = np.array([(innovations(L, series)[:, 1:] ** 2).mean(axis=1) for L in factors])
        prior = PAIR_PRIOR if len(series) == 1 else PRIOR
        probability = weigh(factors, variances, prior)
        log_scale = np.log(variances + TINY).mean(axis=1)
        blend = probability * np.exp(log_scale - log_scale.max())
        return cls(probability / prior, blend / blend.sum())

    def factor(self, timeline: Timeline) -> Array:
        return cholesky(covariances(timeline, self.blend))
