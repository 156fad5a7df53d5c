"""Posterior draws of how each channel's spend turns into KPI."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.estimate import Array
from measurement.response import adstock, lagged, saturate


@dataclass(frozen=True, eq=False)
class Curves:
    """`kpi[g, t] = beta[g] * saturate(adstock(spend[g] * per_spend[g]))` for each channel.

    Draws are joint. `beta` is at today's effectiveness, and `per_spend` at today's media prices.
    """

    geos: tuple[str, ...]
    channels: tuple[str, ...]
    weights: Array  # (draw, channel, lag), summing to 1
    bend: Array  # (draw, channel)
    slope: Array  # (draw, channel)
    is_logistic: Array  # (channel,), 0 or 1
    beta: Array  # (draw, geo, channel), in the units of ROAS's numerator
    per_spend: Array  # (geo, channel)

    @property
    def draws(self) -> int:
        return len(self.beta)

    @property
    def lags(self) -> int:
        return self.weights.shape[-1]

    def take(self, draws: slice | np.ndarray) -> "Curves":
        return replace(
            self,
            weights=self.weights[draws],
            bend=self.bend[draws],
            slope=self.slope[draws],
            beta=self.beta[draws],
        )

    def first(self, channels: int) -> "Curves":
        return replace(
            self,
            channels=self.channels[:channels],
            weights=self.weights[:, :channels],
            bend=self.bend[:, :channels],
            slope=self.slope[:, :channels],
            is_logistic=self.is_logistic[:channels],
            beta=self.beta[..., :channels],
            per_spend=self.per_spend[:, :channels],
        )

    def steady(self, spend: Array) -> Array:
        """KPI per period (draw, geo, channel) from a constant `spend` (geo, channel)."""
        slope = None if (self.slope == 1).all() else self.slope[:, None]
        is_logistic = self.is_logistic if self.is_logistic.any() else None
        return self.beta * saturate(spend * self.per_spend, self.bend[:, None], slope, is_logistic)

    def saturated(self, channel: int, driver: Array) -> Array:
        """One channel's curve (time, draw) for a scaled `driver` ([draw,] lead-in + time)."""
        lags, weights = lagged(driver, self.lags), self.weights[:, channel]
        if driver.ndim == 1:
            level = adstock(np.ascontiguousarray(lags), weights.T)
        else:
            level = adstock(lags, weights[..., None])[..., 0].T
        slope = None if (self.slope[:, channel] == 1).all() else self.slope[:, channel]
        is_logistic = 1.0 if self.is_logistic[channel] else None
        return saturate(level, self.bend[:, channel], slope, is_logistic)

    def path(self, spend: Array) -> Array:
        """KPI (draw, time, channel), summed over geos, from `spend` (geo, lead-in + time, channel).

        The lead-in is the `lags - 1` periods of spend before the first period of the result.
        """
        result = np.zeros((self.draws, spend.shape[1] - self.lags + 1, len(self.channels)))
        for geo, channel in np.ndindex(self.per_spend.shape):
            driver = spend[geo, :, channel] * self.per_spend[geo, channel]
            result[..., channel] += (self.saturated(channel, driver) * self.beta[:, geo, channel]).T
        return result
