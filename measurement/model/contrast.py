"""A piece of evidence as the model sees it: the effect of one spend history against another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from measurement.dataset import Dataset
from measurement.estimate import Array
from measurement.experiment import Experiment, LiftStudy
from measurement.model.media import Media
from measurement.period import DAYS_PER_YEAR

Positions = NDArray[np.int64]
# Smaller changes of spend, as a share of the channel's spend there and then, are no test.
LEAST_SPEND_CHANGE = 0.02
# SD between geos of log effectiveness, where the model does not learn it.
UNMODELLED_GEO_SPREAD = 0.25


class UnusableError(Exception):
    """Valid evidence that cannot inform this model. The message says why."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """Drivers are (channel, geo, lead-in + period) and the periods may run past the data."""

    id: str
    channels: Positions
    geos: Positions
    shares: Array  # each of those geos' share of the country
    atypicality: float  # variance of their mean against the country's, per unit of geo variance
    periods: Positions
    actual: Array
    otherwise: Array
    spend_otherwise: Array  # (channel, geo, period within the data)
    spend_change: float
    gaps: Array  # one per period, or one for them all
    covariance: Array
    age_years: float
    is_in_panel: bool  # the gaps were computed from the panel's own KPI

    @property
    def measured_return(self) -> float:
        return float(self.gaps.sum() / self.spend_change)

    @property
    def cooldown(self) -> int:
        """How many periods were measured after spend last differed by much."""
        change = np.abs(self.actual - self.otherwise).sum(axis=(0, 1))
        return int(np.argmax(change[::-1] >= 0.3 * change.max()))

    def whitened(self, gaps: Array) -> Array:
        """Gaps (..., gap) on the scale where the measurement's errors are standard normal."""
        return np.linalg.solve(np.linalg.cholesky(self.covariance), gaps.T).T

    @property
    def measured_se(self) -> float:
        return float(np.sqrt(self.covariance.sum()) / abs(self.spend_change))


def contrast_of(
    evidence: Experiment | LiftStudy,
    data: Dataset,
    media: Media,
    value: Array,
    others: Sequence[Experiment | LiftStudy],
) -> Contrast:
    """`value` (geo,) turns the KPI into the units of ROAS's numerator."""
    if not evidence.channels:
        raise UnusableError("It names no channel.")
    channels = np.array(data.channel_positions(evidence.channels))
    if isinstance(evidence, LiftStudy):
        return _study(evidence, data, media, value, channels)
    return _geo_test(evidence, data, media, value, channels, others)


def _geo_test(
    test: Experiment,
    data: Dataset,
    media: Media,
    value: Array,
    channels: Positions,
    others: Sequence[Experiment | LiftStudy],
) -> Contrast:
    from measurement.geo import gap_series

    if test.national:
        raise UnusableError("A national on-off period is already part of the model's history.")
    data.geo_positions(test.treated)
    if test.last_day > data.last_day.date():
        raise UnusableError(f"It has not finished: the data must reach {test.last_day}.")
    series = gap_series(data, test, others=others)
    if failed := [check.message for check in series.checks if check.blocking and not check.passed]:
        raise UnusableError(" ".join(failed))
    geos, periods = np.asarray(series.treated), np.asarray(series.periods)
    change = (
        data.spend[np.ix_(geos, periods, channels)] - series.counterfactual_spend[..., channels]
    )
    spend = media.spend[np.ix_(channels, geos, periods)] - np.moveaxis(change, -1, 0)
    worth = np.average(value[geos], weights=data.size[geos])
    contrast = _between(test, data, media, (channels, geos, periods), spend, len(periods))
    return replace(
        contrast,
        gaps=worth * series.effect,
        covariance=worth**2 * series.covariance,
        is_in_panel=True,
    )


def _study(
    study: LiftStudy, data: Dataset, media: Media, value: Array, channels: Positions
) -> Contrast:
    geos = np.arange(len(data.geos))
    estimate, se, is_ratio = study.estimate, study.se, study.measure == "roas"
    if study.geos and len(data.geos) > 1:
        geos = np.array(data.geo_positions(study.geos))
    elif study.geos and (study.spend_change is not None or not is_ratio):
        raise UnusableError("Its totals are regional and the data is national. Give its ROAS only.")
    periods = np.flatnonzero(data.window(study.start, study.end))
    if not len(periods):
        raise UnusableError("No period of the data starts between its dates.")
    is_covered = study.start >= data.dates[0].date() and study.end <= data.last_day.date()
    if not is_covered and (study.spend_change is not None or not is_ratio):
        raise UnusableError("The data does not cover its dates, so its totals cannot be matched.")

    actual = media.spend[np.ix_(channels, geos, periods)]
    spend = np.zeros_like(actual)
    if study.spend_change is not None:
        usual = media.spend[np.ix_(channels, geos)].mean(axis=2, keepdims=True) + spend
        pattern = actual if study.spend_change > 0 else usual
        if study.spend_change > 1.05 * actual.sum() or pattern.sum() <= 0:
            raise UnusableError("Its spend change exceeds the spend in the data on its dates.")
        spend = np.maximum(actual - study.spend_change * pattern / pattern.sum(), 0)
    measured = len(periods) + media.lags - 1
    if study.cooldown_end is not None:
        measured = min(measured, int(data.window(study.start, study.cooldown_end).sum()))
    contrast = _between(study, data, media, (channels, geos, periods), spend, measured)
    unit = contrast.spend_change if is_ratio else np.average(value[geos], weights=data.size[geos])
    return replace(
        contrast, gaps=np.array([estimate * unit]), covariance=np.array([[(se * unit) ** 2]])
    )


def _between(
    evidence: Experiment | LiftStudy,
    data: Dataset,
    media: Media,
    place: tuple[Positions, Positions, Positions],
    spend_otherwise: Array,
    measured: int,
) -> Contrast:
    """The two histories, without a measurement yet."""
    channels, geos, periods = place
    spend = media.spend.copy()
    actual_spend = spend[np.ix_(*place)]
    spend[np.ix_(*place)] = spend_otherwise
    change = float((actual_spend - spend_otherwise).sum())
    if abs(change) <= LEAST_SPEND_CHANGE * max(actual_spend.mean(), 0) * actual_spend[..., 0].size:
        raise UnusableError("The data shows no spend, or no change of spend, on its dates.")
    lead, tested = media.lags - 1, np.ix_(channels, geos)
    span = slice(periods[0], periods[0] + lead + measured)
    actual = media.padded(media.driver[tested], lead, lead)
    difference = media.with_spend(spend).driver[tested] - media.driver[tested]
    otherwise = actual + np.pad(difference, [(0, 0), (0, 0), (lead, lead)])
    return Contrast(
        id=evidence.id,
        channels=channels,
        geos=geos,
        shares=media.size[geos],
        atypicality=_atypicality(media.size, geos),
        periods=periods[0] + np.arange(measured),
        actual=actual[..., span],
        otherwise=np.maximum(otherwise[..., span], 0),
        spend_otherwise=spend_otherwise,
        spend_change=change,
        gaps=np.empty(0),
        covariance=np.empty((0, 0)),
        age_years=max((data.last_day.date() - evidence.end).days, 0) / DAYS_PER_YEAR,
        is_in_panel=False,
    )


def _atypicality(size: Array, geos: Positions) -> float:
    if len(size) == 2:  # two geos are two like groups, not two places
        return 0.0
    tested = np.zeros_like(size)
    tested[geos] = size[geos] / size[geos].sum()
    return float(((tested - size) ** 2).sum())


def without_tests(kpi: Array, media: Media, contrasts: Sequence[Contrast]) -> tuple[Array, Media]:
    """The history as if our own tests had not run, so that none of them counts twice.

    The treated geos get their counterfactual spend and, between them, their counterfactual KPI.
    """
    kpi, spend = kpi.copy(), media.spend.copy()
    for contrast in contrasts:
        if contrast.is_in_panel:
            size = contrast.shares
            kpi[np.ix_(contrast.geos, contrast.periods)] -= np.outer(
                size / size.sum(), contrast.gaps
            )
            spend[np.ix_(contrast.channels, contrast.geos, contrast.periods)] = (
                contrast.spend_otherwise
            )
    return kpi, media.with_spend(spend)


def slack_variances(contrasts: Sequence[Contrast], media: Media, yearly_drift: float) -> Array:
    """For each contrast, the variance of the factor between its effect and the model's.

    Effectiveness may have drifted since, and the tested geos may differ from the rest.
    """
    variances = []
    for contrast in contrasts:
        is_tracked = all(media.settings[c].time_varying for c in contrast.channels)
        variance = 0.0 if is_tracked else yearly_drift**2 * contrast.age_years
        if len(media.size) == 1:
            # Tests of the same geos share this error, so together they must not average it away.
            repeats = sum(
                np.isin(contrast.geos, other.geos).mean()
                for other in contrasts
                if np.intersect1d(other.channels, contrast.channels).size
            )
            variance += UNMODELLED_GEO_SPREAD**2 * contrast.atypicality * repeats
        variances.append(variance)
    return np.array(variances)
