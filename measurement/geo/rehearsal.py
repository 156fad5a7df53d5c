"""How tests would have gone in the latest history, which played no part in choosing them."""

from dataclasses import dataclass, field, replace

import numpy as np

from measurement.errors import InputError
from measurement.estimate import Array, Mask
from measurement.geo.estimators import Estimator, Panel
from measurement.geo.inference import accepted, reach
from measurement.geo.layout import LEAST_HISTORY
from measurement.geo.noise import Timeline
from measurement.geo.placebos import LEAST_GEOS, similar_sets
from measurement.geo.quality import r_squared
from measurement.geo.ridge import recent
from measurement.geo.uncertainty import Errors, ridge_errors

HELD_OUT = 0.4  # share of the history
MOST_WINDOWS = 10
MOST_TESTS = 200  # assignments that take a turn as the real one


@dataclass(frozen=True, eq=False)
class Trials:
    """Estimates and intervals of tests without any effect, as shares of the treated KPI.

    A planted lift shifts its test's interval, so these say which lifts would have been found.
    """

    value: Array
    lower: Array
    upper: Array
    r_squared: float

    @classmethod
    def from_errors(cls, errors: Errors, baseline: float, alpha: float, fit: float) -> "Trials":
        from scipy.special import stdtrit

        scale = errors.scale(np.ones(len(errors.covariance))) / baseline
        value = scale * stdtrit(errors.freedom, (np.arange(1000) + 0.5) / 1000)
        half = scale * stdtrit(errors.freedom, 1 - alpha / 2)
        return cls(value, value - half, value + half, fit)

    @property
    def se(self) -> float:
        return float(np.sqrt(np.mean(self.value**2)))

    def power(self, lift: float) -> float:
        """For a lift of either sign."""
        found = [(self.lower + size > 0) | (self.upper + size < 0) for size in (lift, -lift)]
        return float(np.mean(found))

    def mde(self, power: float) -> float:
        least_found = np.append(-self.lower, self.upper)
        return max(0.0, float(np.quantile(least_found, power, method="higher")))

    def times(self, factor: float) -> "Trials":
        return Trials(self.value * factor, self.lower * factor, self.upper * factor, self.r_squared)


@dataclass(frozen=True, eq=False)
class _Reads:
    """Every assignment in one window. Arrays are (assignment,), but for `overlap`."""

    effect: Array
    spread: Array
    wary_spread: Array
    volume: Array
    overlap: Array  # (placebo, real one)
    actual: Array  # (assignment, period)
    errors: Array  # (assignment, period)


@dataclass(frozen=True, eq=False)
class Rehearsal:
    whole: Panel  # all history, looking ahead to the real test
    early: Panel  # the history that may choose assignments
    cooldown: int
    _windows: dict[int, list[Panel]] = field(default_factory=dict)

    @classmethod
    def of(cls, kpi: Array, timeline: Timeline, cooldown: int) -> "Rehearsal":
        """`timeline.future` is the test and its cooldown, and may lie beyond the data."""
        timeline = recent(timeline)
        past, length = timeline.past, len(timeline.future)
        split = len(past) - max(length, round(HELD_OUT * len(past)))
        if split < LEAST_HISTORY:
            raise InputError(
                f"The history has {len(past)} usable periods, and rehearsing a test of {length} "
                f"needs at least {max(length + LEAST_HISTORY, 2 * LEAST_HISTORY)}. Add earlier "
                "data or shorten the test."
            )
        unseen = max(0, timeline.future[-1] + 1 - kpi.shape[1])
        early = replace(timeline, past=past[:split], future=past[split : split + length])
        whole = Panel.of(np.pad(kpi, ((0, 0), (0, unseen))), timeline)
        return cls(whole, Panel.of(kpi, early), cooldown)

    def fits(self, periods: int) -> bool:
        return self.early.history.shape[1] + periods + self.cooldown <= self.whole.history.shape[1]

    def windows(self, periods: int) -> list[Panel]:
        if periods not in self._windows:
            length = periods + self.cooldown
            first, last = self.early.history.shape[1], self.whole.history.shape[1] - length
            origins = np.unique(np.linspace(first, last, MOST_WINDOWS).round().astype(int))
            source = replace(self.whole, noise=self.early.noise)
            self._windows[periods] = [source.earlier(origin, length) for origin in origins]
        return self._windows[periods]

    def randomised(
        self, estimator: Estimator, groups: tuple[Mask, Mask], periods: int, alpha: float
    ) -> Trials:
        """Each assignment in turn is the real one, and is tested against the rest."""
        reads = self._read(estimator, *groups, periods)
        trials = []
        for read in reads:
            real = slice(MOST_TESTS)
            ratio = read.spread[real] / read.spread[:, None]
            residual = (read.effect[:, None] - read.overlap * read.effect[real]) * ratio
            lower, upper = accepted(*reach(residual, read.overlap * ratio), alpha)
            trials.append(
                (read.effect[real] + [0 * read.effect[real], lower, upper]) / read.volume[real]
            )
        value, lower, upper = np.hstack(trials)
        return Trials(value, lower, upper, float(np.median(_fit(reads))))

    def hand_picked(
        self, estimator: Estimator, groups: tuple[Mask, Mask], periods: int, alpha: float, seed: int
    ) -> Trials:
        """The assignments in `groups` stand for the test, and other geos are its placebos.

        A few windows say little about one assignment, so its errors take the shape of everyone's.
        """
        (treated, control), own = groups, len(groups[0])
        if treated.shape[1] < LEAST_GEOS:
            fit = float(np.median(_fit(self._read(estimator, treated, control, periods))))
            ridge = self.whole.ridge
            ahead = ridge.timeline.future[0] + np.arange(periods + self.cooldown)
            ridge = replace(ridge, timeline=replace(ridge.timeline, future=ahead))
            baseline = periods * np.abs(ridge.history[treated[0]].sum(axis=0)).mean()
            return Trials.from_errors(ridge_errors(ridge, treated[0]), baseline, alpha, fit)
        others = similar_sets(self.whole, treated[0], MOST_TESTS, seed)[1:]
        treated, control = np.vstack([treated, others]), np.vstack([control, ~others])
        reads = self._read(estimator, treated, control, periods)
        errors = np.array([read.effect / read.wary_spread for read in reads])
        spread = np.mean([read.wary_spread[:own] / read.volume[:own] for read in reads])
        worse = np.sqrt(np.mean(errors[:, :own] ** 2) / (np.mean(errors**2) + 1e-300))
        value = errors.ravel() * spread * max(1.0, worse)
        half = np.quantile(np.abs(errors), 1 - alpha, method="higher") * spread
        return Trials(value, value - half, value + half, float(np.median(_fit(reads)[:own])))

    def _read(
        self, estimator: Estimator, treated: Mask, control: Mask, periods: int
    ) -> list[_Reads]:
        reads = []
        for window in self.windows(periods):
            fit = estimator.fit(window, treated, control)
            errors, actual = fit.effects(window), treated @ window.future
            volume = np.abs(actual[:, :periods].sum(axis=1))
            usual = periods * treated @ np.abs(window.history).mean(axis=1)
            overlap = fit.contrasts @ window.shares(treated[:MOST_TESTS]).T
            covariance = window.ridge.covariance
            spreads = covariance.spread(fit.contrasts), covariance.wary_spread(fit.contrasts)
            volume = np.where(volume > 0, volume, usual + 1e-300)
            reads.append(_Reads(errors.sum(axis=1), *spreads, volume, overlap, actual, errors))
        return reads


def _fit(reads: list[_Reads]) -> Array:
    actual = np.hstack([read.actual for read in reads])
    return r_squared(actual, np.hstack([read.errors for read in reads]))
