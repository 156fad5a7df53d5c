"""What a measurement is worth before it is made: the gain of the plans that it could lead to."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from measurement.estimate import Array
from measurement.planning.doubt import normal_scores
from measurement.planning.search import NEGLIGIBLE, Search

# Results are sorted into this many equally likely bands, and each band gets its own plan.
OUTCOMES = 8


@dataclass(frozen=True, eq=False)
class Prospect:
    """One channel's draws, widened by the doubt that it is due."""

    search: Search
    doubt: Array  # (draw,): factors on the channel's effect
    errors: Array  # (draw,): standard normal
    known_gain: float  # what the plan is expected to gain without a test

    @classmethod
    def of(
        cls, search: Search, planned: Array, channel: int, doubt: Array, rng: np.random.Generator
    ) -> "Prospect":
        series = search.surface.series.copy()
        series[:, channel] *= doubt[:, None]
        doubting = replace(search, surface=replace(search.surface, series=series))
        return cls(doubting, doubt, normal_scores(len(doubt), rng), doubting.expected_gain(planned))

    def doubted(self, signal: Array) -> Array:
        """Draws of something that the channel causes, widened alike."""
        return signal[:: self.search.surface.stride] * self.doubt

    def value(self, signal: Array, se: float) -> float:
        """The rise in the plan's expected gain per period, from measuring `signal` (draw,)."""
        signal = self.doubted(signal)
        edges = np.quantile(signal + se * self.errors, np.arange(1, OUTCOMES) / OUTCOMES)
        below = ndtr((edges[:, None] - signal) / se) if se else edges[:, None] >= signal
        gain = 0.0
        for likelihood in np.diff(below, axis=0, prepend=0.0, append=1.0):
            if chance := likelihood.mean():
                informed = replace(self.search, chances=likelihood / likelihood.sum())
                gain += chance * informed.expected_gain(informed.best(thorough=False))
        rise = gain - self.known_gain
        return rise if rise > NEGLIGIBLE * self.search.surface.current_kpi else 0.0
