"""From a geo test or a lift study to the contrast that the model can be compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array, Positions
from measurement.experiment import Experiment, LiftStudy
from measurement.model.contrast import Contrast
from measurement.model.media import Media
from measurement.period import DAYS_PER_YEAR

Evidence = Experiment | LiftStudy
# Smaller changes of spend, as a share of the channel's spend there and then, are no test.
LEAST_SPEND_CHANGE = 0.02
UNKNOWN_GEOS_ATYPICALITY = 0.3  # as for three equal geos out of many


class UnusableError(Exception):
    """Valid evidence that cannot inform this model. The message says why."""


@dataclass(frozen=True, eq=False)
class Translator:
    source: Dataset  # as given, which geo tests are read on
    data: Dataset  # the geos and channels in the model
    media: Media
    value: Array  # (geo,): turns the KPI into the units of ROAS's numerator

    def contrast(self, evidence: Evidence, calendar: Sequence[Evidence]) -> Contrast:
        """Misspelt names are the user's fault; anything else only makes the evidence unusable."""
        named = self.source.channel_positions(evidence.channels)
        if evidence.draft:
            raise UnusableError("It is a draft.")
        if isinstance(evidence, LiftStudy):
            return self._study(evidence, self._channels(named))
        return self._geo_test(evidence, calendar)

    def _channels(self, given: Sequence[int] | Positions) -> Positions:
        names = [self.source.channels[position] for position in given]
        if not names:
            raise UnusableError("It names no channel, and none's spend clearly changed.")
        if not {*names} <= {*self.data.channels}:
            raise UnusableError("The data has no spend for its channel.")
        return np.array(self.data.channel_positions(names))

    def _geos(self, given: Sequence[int] | Positions) -> Positions:
        names = [self.source.geos[position] for position in given]
        if closed := sorted({*names} - {*self.data.geos}):
            raise UnusableError(f"The model leaves out {', '.join(closed)}.")
        return np.array(self.data.geo_positions(names))

    def _worth(self, geos: Positions) -> float:
        return float(np.average(self.value[geos], weights=self.media.size[geos]))

    def _geo_test(self, test: Experiment, calendar: Sequence[Evidence]) -> Contrast:
        from measurement.geo import gap_series

        if test.national:
            raise UnusableError("A national on-off period is already part of the model's history.")
        self.source.geo_positions([*test.treated, *(test.control or ())])
        if test.last_day > self.source.last_day.date():
            raise UnusableError(f"It has not finished: the data must reach {test.last_day}.")
        try:
            series = gap_series(self.source, test, others=calendar)
        except InputError as reason:
            raise UnusableError(str(reason)) from None
        failed = [check for check in series.checks if not check.passed]
        if blocking := [check.message for check in failed if check.blocking]:
            raise UnusableError(" ".join(blocking))
        tested, periods = np.flatnonzero(series.tested), series.periods
        channels, geos = self._channels(tested), self._geos(series.treated)
        actual = self.source.spend[np.ix_(series.treated, periods, tested)]
        change = np.moveaxis(actual - series.counterfactual_spend[..., tested], -1, 0)
        spend = self.media.spend[np.ix_(channels, geos, periods)] - change
        contrast = self._between(test, (channels, geos, periods), spend, len(periods))
        # Other channels' stray spend is in the gap too, at a return that may be much the same.
        stray = np.abs(series.stray_spend).sum() / abs(contrast.spend_change)
        worth = self._worth(geos)
        gaps = worth * series.effect
        return replace(
            contrast,
            gaps=gaps,
            covariance=worth**2 * series.covariance,
            is_own_test=True,
            lift_in_data=gaps,
            own_slack=stray**2,
            doubts=tuple(check.message for check in failed),
        )

    def _study(self, study: LiftStudy, channels: Positions) -> Contrast:
        data, geos = self.data, np.arange(len(self.data.geos))
        has_unknown_geos = bool(study.geos) and len(self.source.geos) == 1
        if study.geos and not has_unknown_geos:
            geos = self._geos(self.source.geo_positions(study.geos))
        periods = np.flatnonzero(data.window(study.start, study.end))
        if not len(periods):
            raise UnusableError("No period of the data starts between its dates.")
        is_covered = study.start >= data.dates[0].date() and study.end <= data.last_day.date()
        if study.measure != "roas" and study.spend_change is None and has_unknown_geos:
            raise UnusableError("The data is national, so a regional total needs its spend_change.")
        if not is_covered and (study.spend_change is not None or study.measure != "roas"):
            raise UnusableError(
                "The data does not cover its dates, so its totals cannot be matched."
            )

        # A pause in unnamed regions of national data measures the return on all their spend.
        is_pause = has_unknown_geos and (study.spend_change or 0) < 0
        spend = self._spend_otherwise(
            (channels, geos, periods), None if is_pause else study.spend_change
        )
        measured = len(periods) + self.media.lags - 1
        if study.cooldown_end is not None:
            dates = data.period.dates_from(data.dates[periods[0]], measured)
            measured = int((dates.date <= study.cooldown_end).sum())
        contrast = self._between(study, (channels, geos, periods), spend, measured)
        unit = contrast.spend_change
        if study.measure != "roas":
            unit *= self._worth(geos) / (study.spend_change or contrast.spend_change)
        lift = None
        if study.geos and study.spend_change is not None and not has_unknown_geos:
            lift = self._lift_in_data((channels, geos, periods), spend, study.estimate * unit)
        return replace(
            contrast,
            lift_in_data=lift,
            gaps=np.array([study.estimate * unit]),
            covariance=np.array([[(study.se * unit) ** 2]]),
            atypicality=UNKNOWN_GEOS_ATYPICALITY if has_unknown_geos else contrast.atypicality,
        )

    def _lift_in_data(
        self, place: tuple[Positions, ...], otherwise: Array, total: float
    ) -> Array | None:
        """A study's lift by period, if undoing its change brings spend nearer to the usual."""
        actual = self.media.spend[np.ix_(*place)]
        usual = self.media.spend[np.ix_(*place[:2])].mean(axis=2, keepdims=True)
        if abs((otherwise - usual).sum()) >= abs((actual - usual).sum()):
            return None
        change = (actual - otherwise).sum(axis=(0, 1))
        return total * change / change.sum()

    def _spend_otherwise(self, place: tuple[Positions, ...], change: float | None) -> Array:
        actual = self.media.spend[np.ix_(*place)]
        if change is None:
            return np.zeros_like(actual)
        usual = self.media.spend[np.ix_(*place[:2])].mean(axis=2, keepdims=True)
        pattern = actual if change > 0 else np.broadcast_to(usual, actual.shape)
        if change > 1.05 * actual.sum() or pattern.sum() <= 0:
            raise UnusableError("Its spend change exceeds the spend in the data on its dates.")
        return np.maximum(actual - change * pattern / pattern.sum(), 0)

    def _between(
        self,
        evidence: Evidence,
        place: tuple[Positions, Positions, Positions],
        spend_otherwise: Array,
        measured: int,
    ) -> Contrast:
        """The two histories, without a measurement yet."""
        media, (channels, geos, periods) = self.media, place
        spend = media.spend.copy()
        actual_spend = spend[np.ix_(*place)]
        spend[np.ix_(*place)] = spend_otherwise
        change = float((actual_spend - spend_otherwise).sum())
        if (
            abs(change)
            <= LEAST_SPEND_CHANGE * max(actual_spend.mean(), 0) * actual_spend[..., 0].size
        ):
            raise UnusableError("The data shows no spend, or no change of spend, on its dates.")
        lead, tested = media.lags - 1, np.ix_(channels, geos)
        span = slice(periods[0], periods[0] + lead + measured)
        actual = media.padded(media.driver[tested], lead, lead)
        changed = media.with_spend(spend)
        difference = changed.driver[tested] - media.driver[tested]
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
            frequency=media.padded(changed.frequency[tested], lead, lead)[..., span],
            spend_otherwise=spend_otherwise,
            spend_change=change,
            gaps=np.empty(0),
            covariance=np.empty((0, 0)),
            age_years=max((self.data.last_day.date() - evidence.end).days, 0) / DAYS_PER_YEAR,
            is_own_test=False,
        )


def _atypicality(size: Array, geos: Positions) -> float:
    if len(size) == 2:  # two geos are two like groups, not two places
        return 0.0
    tested = np.zeros_like(size)
    tested[geos] = size[geos] / size[geos].sum()
    return float(((tested - size) ** 2).sum())
