"""The default counterfactual: a ridge regression on all control geos, for many assignments at once.

Each geo is first forecast from its own past. The control geos' surprises then predict the treated
geos' surprises, through one covariance, a few factors plus each geo's own noise, that serves every
assignment. An estimate is therefore a contrast: a weight for each geo, 1 where treated.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from measurement.estimate import Array, Mask
from measurement.geo.noise import TINY, Noise, Timeline, forecast, innovations
from measurement.geo.twins import Twins

HALF_LIFE = 0.7  # as a share of the history
LONG_SHARE = 0.25  # weight of test-length forecast errors beside one-period ones
MOST_FACTORS = 14
PENALTY = 0.8  # a factor counts half when it is this share of the largest that noise would make
LEAST_OWN = 0.5  # share of a geo's own variance that no factor may explain away
PRIOR_PERIODS = 8  # the weight of the belief that geos move in proportion to their level
LARGER_MOVEMENT = 10  # variance of the shared movement to allow for, over that seen
UNSEEN_MOVEMENT = 30  # variance of a shared movement that history may lack, over a geo's own
CHANCE_SCATTER = 6  # over the periods: the variance of the log of a measured variance
NOISE_SERIES = 40
LONGEST_HISTORY = 260  # periods, unless the test is long


def recent(timeline: Timeline) -> Timeline:
    """Older history adds little, and the cost grows with the cube of its length."""
    kept = np.clip(4 * len(timeline.future), LONGEST_HISTORY, 3 * LONGEST_HISTORY)
    return replace(timeline, past=timeline.past[-kept:])


def levels(history: Array, recency: Array) -> Array:
    level = history @ recency
    return np.maximum(level, 1e-9 * np.abs(level).max() or 1.0)


def own_movements(series: Array, level: Array, weights: Array) -> tuple[Array, Array]:
    """Split `series` (geo, time) into a shared relative movement, and what each geo adds to it."""
    shared = (level**-0.5 @ series) / np.sqrt(level).sum()
    energy = weights @ shared**2
    slope = series @ (weights * shared) / energy if energy > 0 else level
    return shared, series - np.outer(slope, shared)


def own_variances(
    measured: Array, level: Array, periods: int, belief: float
) -> tuple[Array, Array]:
    """Each geo's variance, shrunk towards a power law of its level; and that law's."""
    measured = measured + 1e-10 * level * level.mean()
    design = np.column_stack([np.ones_like(level), np.log(level / level.mean())])
    weights = (level / level.mean()) ** 0.25
    law = np.linalg.lstsq(design * weights[:, None], np.log(measured) * weights, rcond=1e-6)[0]
    typical = np.exp(design @ law)
    chance = min(1, CHANCE_SCATTER / periods / (np.var(np.log(measured / typical)) + TINY))
    floor = belief / 2 * np.exp(np.average(np.log(measured / level), weights=level)) * level
    return (1 - belief / 2) * measured ** (1 - chance) * typical**chance + floor, typical + floor


def shrunk_factors(scaled: Array, periods: int) -> tuple[Array, Array]:
    """Loadings (geo, factor), damped where noise could explain them, and the variance left."""
    directions, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    noise_edge = (1 + np.sqrt(len(scaled) / periods)) ** 2
    factors = (directions * sizes**2 / np.sqrt(sizes**2 + PENALTY * noise_edge))[:, :MOST_FACTORS]
    return factors, np.maximum((scaled**2).sum(axis=1) - (factors**2).sum(axis=1), LEAST_OWN)


def fit_noise(history: Array, timeline: Timeline) -> Noise:
    recency = timeline.recency(HALF_LIFE)
    level = levels(history, recency)
    _, own = own_movements(history - (history @ recency)[:, None], level, recency)
    # The last geo's own movement follows from the others'.
    largest = np.argsort(-level, kind="stable")[: min(NOISE_SERIES, len(level) - 1)]
    return Noise.fit(timeline, own[largest])


@dataclass(frozen=True, eq=False)
class Covariance:
    loadings: Array  # (geo, factor)
    own: Array  # (geo,)
    typical: Array  # (geo,): the variance that a geo of its size tends to have
    twins: Twins

    @classmethod
    def estimate(cls, errors: Array, weights: Array, level: Array, periods: int) -> "Covariance":
        """From forecast `errors` (geo, sample), shrunk towards movement in proportion to level."""
        shared, rest = own_movements(errors, level, weights)
        belief = PRIOR_PERIODS / (PRIOR_PERIODS + periods)
        own, typical = own_variances(rest**2 @ weights, level, periods, belief)
        # Geos follow the shared movement in proportion to their level, unless they clearly do not.
        uneven = errors - rest - np.outer(level, shared)
        freedom = len(level) - 1
        evidence = periods * (uneven**2 @ weights / own).sum() * freedom / len(level)
        errors = errors - uneven * min(1, (freedom + 3 * np.sqrt(2 * freedom)) / (evidence + TINY))
        # A period that is wild everywhere should not decide the factors alone.
        wildness = (rest**2 / own[:, None]).mean(axis=0) + 0.5
        scale = np.sqrt(weights / wildness * (weights @ wildness) / own[:, None])
        twins = Twins.find(rest * scale, periods)
        factors, unexplained = shrunk_factors(twins.mix(errors * scale, -0.5), periods)
        factors = twins.mix(factors, 0.5)
        # The shared movement may be far larger in the test than any so far, and must still cancel.
        energy = weights @ shared**2 + TINY
        seen = errors @ (weights * shared) * np.sqrt(LARGER_MOVEMENT / energy)
        unseen = level * np.sqrt(belief * (energy + UNSEEN_MOVEMENT * own.sum() / (level @ level)))
        loadings = np.column_stack([seen, unseen, factors * np.sqrt(own)[:, None]])
        return cls(loadings, own * unexplained, typical, twins)

    def contrasts(self, treated: Mask, control: Mask) -> Array:
        """(assignment, geo): 1 where treated, less the regression's weight on each control."""
        sd, partner, link = np.sqrt(self.own), self.twins.partner, self.twins.correlation
        unit = self.loadings / sd[:, None]
        rank = unit.shape[1]
        # Woodbury's identity. The inverse of the controls' own correlation differs from the
        # identity where `both` twins are controls; a control `alone` speaks for its treated twin.
        both = (control & control[:, partner]) * (link / (1 - link**2))
        alone = control * (link * sd[partner]) * treated[:, partner]

        def outer(weights: Array | Mask, other: Array) -> Array:
            return weights @ (unit[:, :, None] * other[:, None]).reshape(len(unit), -1)

        precision = outer(control, unit)
        if link.any():
            precision += outer(both, link[:, None] * unit - unit[partner])
        precision = precision.reshape(-1, rank, rank) + np.eye(rank)
        needed = treated @ self.loadings - alone @ unit
        fitted = np.linalg.solve(precision, needed[..., None])[..., 0] @ unit.T
        weights = alone + control * fitted + both * (link * fitted - fitted[:, partner])
        return treated - weights / sd

    def spread(self, contrasts: Array) -> Array:
        """The SD of each contrast's error, up to a factor that all of them share."""
        return np.linalg.norm(self._independent(contrasts), axis=1)

    def _independent(self, contrasts: Array) -> Array:
        """Each contrast's error as a sum of independent parts of unit variance."""
        own = self.twins.mix((contrasts * np.sqrt(self.own)).T, 0.5).T
        return np.hstack([contrasts @ self.loadings, own])

    def wary_spread(self, contrasts: Array) -> Array:
        """`spread`, raised half way to what is typical wherever history looks better than that.

        Hand-picked geos are often picked for a close match, part of which was luck.
        """
        spread, typical = self.spread(contrasts), np.sqrt(contrasts**2 @ self.typical)
        typical *= np.median(spread / typical)
        return np.maximum(spread, np.hypot(spread, typical) / np.sqrt(2))

    def correlation(self, contrasts: Array) -> Array:
        unit = self._independent(contrasts) / self.spread(contrasts)[:, None]
        return unit @ unit.T


@dataclass(frozen=True, eq=False)
class Ridge:
    """What history (geo, past) says, before any geo is assigned."""

    history: Array
    timeline: Timeline
    noise: Noise

    @classmethod
    def fit(cls, history: Array, timeline: Timeline) -> "Ridge":
        timeline = recent(timeline)
        history = history[:, -len(timeline.past) :]
        return cls(history, timeline, fit_noise(history, timeline))

    @cached_property
    def factor(self) -> Array:
        return self.noise.factor(self.timeline)

    @cached_property
    def expected(self) -> Array:
        """(geo, future): each geo's forecast from its own past."""
        return forecast(self.factor, self.history)

    @cached_property
    def covariance(self) -> Covariance:
        return self.covariance_without(np.zeros(self.history.shape[1], bool))

    def covariance_without(self, hidden: Mask) -> Covariance:
        """The covariance as learnt without the innovations of the `hidden` periods."""
        recency = self.timeline.recency(HALF_LIFE)
        seen = ~hidden[1:]
        short = innovations(self.factor, self.history)[:, 1:] * seen
        sums = self._window_sums
        weights = recency[1:] / (recency[1:] @ seen)
        long_weights = recency[-len(sums) :] / (recency[-len(sums) :] @ sums**2 @ seen)
        return Covariance.estimate(
            np.hstack([short, short @ sums.T]),
            np.concatenate([(1 - LONG_SHARE) * weights, LONG_SHARE * long_weights]),
            levels(self.history, recency),
            int(seen.sum()),
        )

    @cached_property
    def _window_sums(self) -> Array:
        """(origin, innovation), rows of unit length: the forecast error summed over a window."""
        length = self.history.shape[1]
        window = max(1, min(len(self.timeline.future), length // 4))
        running = np.cumsum(self.factor[:length, 1:length], axis=0)
        sums = np.triu(running[window:] - running[:-window])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)
