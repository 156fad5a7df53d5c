"""The covariance of a counterfactual's errors, from the errors it would have made before."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.estimate import Array, Mask
from measurement.geo import noise
from measurement.geo.ridge import Ridge

FOLDS = 6
# How much the other geos' noise says about the shape of this contrast's.
BORROWED = 0.25


@dataclass(frozen=True, eq=False)
class Errors:
    covariance: Array  # (future, future)
    freedom: float  # Student-t degrees of freedom of their sum

    def scale(self, sums: Array) -> Array:
        """The Student-t scale of each weighted sum (sum, future) of the errors."""
        variance = ((sums @ self.covariance) * sums).sum(axis=-1)
        return np.sqrt(variance * (self.freedom - 2) / self.freedom)

    def grown(self, before: Array, during: Array) -> "Errors":
        """Noise grows with the level of the KPI, here that of the control geos."""
        level = np.abs(before).mean()
        growth = max(1.0, np.abs(during).mean() / level) if level else 1.0
        return replace(self, covariance=self.covariance * growth**2)


def ridge_errors(ridge: Ridge, treated: Mask, prior: Array = noise.PRIOR) -> Errors:
    """Each stretch of history is judged by weights that were learnt without it."""
    length = ridge.history.shape[1]
    fold = np.arange(-1, length - 1).clip(0) * min(FOLDS, length - 1) // (length - 1)
    hidden = fold == np.arange(fold[-1] + 1)[:, None]
    models = [ridge.covariance, *map(ridge.covariance_without, hidden)]
    contrasts = np.vstack([model.contrasts(treated[None], ~treated[None]) for model in models])
    gaps = contrasts @ ridge.history
    factors = noise.cholesky(noise.covariances(ridge.timeline))
    surprises = np.array([noise.innovations(L, gaps)[fold + 1, np.arange(length)] for L in factors])
    borrowed = BORROWED * min(len(treated) - 2, noise.MOST_SERIES) / noise.MOST_SERIES
    prior = prior * (ridge.noise.support + 1e-100) ** borrowed
    return mixture(factors, gaps[0], surprises, prior, contrasts[0] @ ridge.expected)[1]


def series_errors(
    shapes: Array, series: Array, expected: Array | None = None
) -> tuple[Array, Errors]:
    """The forecast of one series under covariance `shapes`, and the errors of it or `expected`."""
    factors = noise.cholesky(shapes)
    surprises = np.vstack([noise.innovations(L, series[None]) for L in factors])
    return mixture(factors, series, surprises, noise.PRIOR, expected)


def mixture(
    factors: Array, series: Array, surprises: Array, prior: Array, expected: Array | None
) -> tuple[Array, Errors]:
    """Average over the shapes, each weighed by the size of its `surprises` (shape, past)."""
    length = len(series)
    variances = (surprises[:, 1:] ** 2).mean(axis=1) + 1e-20 * np.mean(series**2)
    probability = noise.weigh(factors[:, :length, :length], variances[:, None], prior)
    forecasts = np.vstack([noise.forecast(L, series[None]) for L in factors])
    expected = probability @ forecasts if expected is None else expected
    miss, ahead = forecasts - expected, factors[:, length:, length:]
    freedom = length - 1.0
    each = (variances * freedom / (freedom - 2))[:, None, None] * (ahead @ ahead.mT)
    each += miss[:, :, None] * miss[:, None]
    if freedom > 4:  # the t whose kurtosis is the mixture's
        totals = each.sum(axis=(1, 2)) + noise.TINY
        unevenness = probability @ (totals / (probability @ totals)) ** 2 - 1
        freedom = 4 + 2 / (unevenness + 2 / (freedom - 4))
    return expected, Errors(np.tensordot(probability, each, 1), float(freedom))
