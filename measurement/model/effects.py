"""What posterior curves say about a history of spend: contributions, returns and contrasts."""

from dataclasses import dataclass, replace

import numpy as np

from measurement.curves import Curves
from measurement.estimate import Array, Mask
from measurement.model.contrast import Contrast
from measurement.model.media import Media
from measurement.response import frequency_effect

MARGIN = 0.01  # marginal ROAS is the return on this last share of spend


@dataclass(frozen=True, eq=False)
class Effects:
    """Work goes one channel and geo at a time, so memory never holds more than draws x time."""

    curves: Curves  # paid, then organic channels
    media: Media
    effectiveness: Array | None = None  # (draw, channel, time), 1 today
    frequency_shape: Array | None = None  # (draw, 2, channel): half point and slope

    def take(self, draws: slice | np.ndarray) -> "Effects":
        return replace(
            self,
            curves=self.curves.take(draws),
            effectiveness=None if self.effectiveness is None else self.effectiveness[draws],
            frequency_shape=None if self.frequency_shape is None else self.frequency_shape[draws],
        )

    def series(self, channel: int, geo: int) -> Array:
        """(time, draw): the KPI that one channel brought in one geo."""
        driver = self._driver(channel, geo, after=0)
        return self._response(channel, driver, 0) * self.curves.beta[:, geo, channel]

    def contributions(self) -> Array:
        """(draw, time, channel), over all geos."""
        channels, geos, _ = self.media.spend.shape
        totals = [sum(self.series(c, geo) for geo in range(geos)) for c in range(channels)]
        return np.array(totals).T

    def lost(self, window: Mask, geos: list[int]) -> tuple[Array, Array]:
        """KPI lost without all of a window's spend, and without its last bit, scaled up to all.

        Both are (draw, geo, channel), and include the carry-over after the window.
        """
        lead = self.media.lags - 1
        first, last = np.flatnonzero(window)[[0, -1]]
        span = slice(first, last + 1 + 2 * lead)
        inside = np.pad(window, lead)[span]
        shape = (self.curves.draws, len(geos), len(self.media.names))
        whole, margin = np.zeros(shape), np.zeros(shape)
        for place, channel in np.ndindex(shape[1:]):
            driver = self._driver(channel, geos[place], after=lead)[..., span]
            actual, without, trimmed = (
                self._response(channel, driver * (1 - cut * inside), first).sum(axis=0)
                for cut in (0, 1, MARGIN)
            )
            beta = self.curves.beta[:, geos[place], channel]
            whole[:, place, channel] = beta * (actual - without)
            margin[:, place, channel] = beta * (actual - trimmed) / MARGIN
        return whole, margin

    def lost_in_all(self) -> tuple[Array, Array]:
        """`lost` over the whole history and all geos: (draw, paid channel)."""
        _, geos, periods = self.media.spend.shape
        whole, margin = self.lost(np.ones(periods, bool), list(range(geos)))
        return whole.sum(axis=1)[:, : self.media.paid], margin.sum(axis=1)[:, : self.media.paid]

    def predicted(self, contrast: Contrast) -> Array:
        """(draw, gap): what the model expects the evidence to have measured."""
        gaps = np.zeros((len(contrast.periods), self.curves.draws))
        is_national = len(self.curves.geos) == 1
        for at in np.ndindex(contrast.actual.shape[:2]):
            channel, first = int(contrast.channels[at[0]]), contrast.periods[0]
            beta = self.curves.beta[:, 0 if is_national else contrast.geos[at[1]], channel]
            worth = self._worth(channel, contrast.frequency[at])
            change = self._response(channel, worth * contrast.actual[at], first)
            change -= self._response(channel, worth * contrast.otherwise[at], first)
            gaps += change * beta * (contrast.shares[at[1]] if is_national else 1)
        return gaps.T if len(contrast.gaps) > 1 else gaps.sum(axis=0)[:, None]

    def _driver(self, channel: int, geo: int, after: int) -> Array:
        """(lead-in + time + after), or one such row per draw where frequency is modelled."""
        media = self.media
        both = np.array([media.driver[channel, geo], media.frequency[channel, geo]])
        driver, frequency = media.padded(both, media.lags - 1, after)
        return driver * self._worth(channel, frequency)

    def _worth(self, channel: int, frequency: Array) -> Array | float:
        if self.frequency_shape is None or not self.media.has_frequency[channel]:
            return 1.0
        half, slope = self.frequency_shape[:, :, channel].T[..., None]
        return frequency_effect(frequency, half, slope)

    def _response(self, channel: int, driver: Array, first: int) -> Array:
        response = self.curves.saturated(channel, driver)
        if self.effectiveness is None:
            return response
        periods = np.minimum(first + np.arange(len(response)), self.effectiveness.shape[-1] - 1)
        return response * self.effectiveness[:, channel, periods].T
