"""Carry-over and saturation.

The weights and curves serve NumPy arrays and PyTensor graphs alike, so they use only what both
accept: operators, `.sum`, `np.exp`, `np.log` and `np.tanh`.
Lags run along the last axis; parameters broadcast against it.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from measurement.estimate import Array

Tensor = Any
LOG_2 = float(np.log(2))
# A Hill slope below 1 has an infinite gradient at zero.
ZERO_SHIFT = 1e-9


def _normalised(log_weights: Tensor) -> Tensor:
    weights = np.exp(log_weights)
    return weights / weights.sum(axis=-1, keepdims=True)


def geometric_weights(lags: Tensor, half_life: Tensor) -> Tensor:
    """`alpha ** lag`, with `alpha = 0.5 ** (1 / half_life)`."""
    return _normalised(-LOG_2 * lags / half_life)


def delayed_weights(lags: Tensor, half_life: Tensor, peak: Tensor) -> Tensor:
    """`alpha ** (lag - peak) ** 2`, falling to half at `half_life` from the peak."""
    return _normalised(-LOG_2 * ((lags - peak) / half_life) ** 2)


def binomial_weights(lags: Tensor, half_life: Tensor, count: Tensor) -> Tensor:
    """`(1 - lag / count) ** power`: reaches zero after `count` lags, starts like a geometric."""
    return _normalised(np.log(1 - lags / count) * LOG_2 * count / half_life)


def weibull_weights(lags: Tensor, scale: Tensor, shape: Tensor) -> Tensor:
    """The Weibull density at the middle of each lag: it rises quickly and has a long tail."""
    log_position = np.log((lags + 0.5) / scale)
    return _normalised((shape - 1) * log_position - np.exp(shape * log_position))


def lagged(values: Array, count: int) -> Array:
    """A view (..., time - count + 1, lag) of a series whose first `count - 1` values lead in."""
    return sliding_window_view(values, count, axis=-1)[..., ::-1]


def adstock(lagged_values: Array, weights: Array) -> Array:
    """(..., time, lag) with (..., lag, draw) gives (..., time, draw)."""
    return lagged_values @ weights


def hill(level: Tensor, bend: Tensor) -> Tensor:
    """Hill with slope 1, scaled to start with unit gradient. `bend` is 1 / K; 0 is a line."""
    return level / (1 + bend * level)


def logistic(level: Tensor, bend: Tensor) -> Tensor:
    """`tanh(lambda * level / 2)` on the same scale: half its ceiling at `level = 1 / bend`."""
    rate = bend * float(np.arctanh(0.5))
    return np.tanh(rate * level) / rate


def with_slope(level: Tensor, slope: Tensor) -> Tensor:
    """`level ** slope`, which turns `hill` into the Hill curve of that slope. Zero stays zero."""
    return np.exp(slope * np.log(level + ZERO_SHIFT)) - np.exp(slope * float(np.log(ZERO_SHIFT)))


def saturate(
    level: Tensor, bend: Tensor, slope: Tensor = None, is_logistic: Tensor = None
) -> Tensor:
    """The curve of each channel. `None` skips the work of a feature that no channel uses."""
    if slope is not None:
        level = with_slope(level, slope)
    if is_logistic is None:
        return hill(level, bend)
    return is_logistic * logistic(level, bend + ZERO_SHIFT) + (1 - is_logistic) * hill(level, bend)


def frequency_effect(frequency: Tensor, half: Tensor, slope: Tensor) -> Tensor:
    """What a person reached is worth, as a Hill curve. Frequency and worth are 1 at the usual."""
    bend = np.exp(-slope * np.log(half))
    return hill(with_slope(frequency, slope), bend) * (1 + bend)
