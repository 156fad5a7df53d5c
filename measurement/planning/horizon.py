"""The stretch of time that a plan covers: for ever at a constant rate, or between two dates."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from measurement.config.plan import Flight
from measurement.curves import Curves
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.planning.basis import Basis

MAX_YEARS_AHEAD = 5


@dataclass(frozen=True, eq=False)
class Horizon:
    """Turns mean spend per period into KPI per period. Without `dates` it is the steady state."""

    curves: Curves
    prices: Array  # (channel,)
    flighting: Array  # (geo or 1, time, channel), averaging 1 over time
    dates: pd.DatetimeIndex | None = None
    around: Array | None = None  # (geo, lead-in + time + carry-over, channel): spend without a plan

    def take(self, draws: slice) -> "Horizon":
        return replace(self, curves=self.curves.take(draws))

    def kpi(self, spend: Array) -> Array:
        """(draw, geo, channel) over zero spend, counting what carries over past the last date."""
        if self.around is None:
            return self.curves.steady(spend / self.prices)
        return (self._total(self.around, spend) - self._dark_total) / self.flighting.shape[1]

    @cached_property
    def _dark_total(self) -> Array:
        assert self.around is not None
        return self._total(self.around, np.zeros(self.curves.per_spend.shape))

    def _total(self, around: Array, spend: Array) -> Array:
        curves, lead = self.curves, self.curves.lags - 1
        path = around.copy()
        path[:, lead : lead + self.flighting.shape[1]] = (
            self.flighting * (spend / self.prices)[:, None]
        )
        driver = path * curves.per_spend[:, None]
        total = np.empty_like(curves.beta)
        for geo, channel in np.ndindex(spend.shape):
            total[:, geo, channel] = curves.saturated(channel, driver[geo, :, channel]).sum(axis=0)
        return total * curves.beta


def steady_horizon(basis: Basis) -> Horizon:
    return Horizon(basis.fit.curves, basis.prices, np.ones((1, 1, len(basis.channels))))


def calendar_until(data: Dataset, end: date) -> pd.DatetimeIndex:
    """The data's dates, continued to cover `end`."""
    days = (pd.Timestamp(end) - data.dates[-1]).days
    if days > 366 * MAX_YEARS_AHEAD:
        raise InputError(
            f"The plan ends on {end}, over {MAX_YEARS_AHEAD} years after the data. Check the year."
        )
    count = max(0, int(days / data.period.days)) + 2
    return data.dates.append(data.period.dates_after(data.dates[-1], count))


def dated_horizon(basis: Basis, dates: pd.DatetimeIndex, timing: Array) -> Horizon:
    """`timing` (geo or 1, time, channel) is on any scale; where it is all zero, spend is even."""
    data, curves = basis.fit.data, basis.fit.curves
    first, lead = int(calendar_until(data, dates[0]).searchsorted(dates[0])), curves.lags - 1
    timing = np.where(timing.any(axis=1, keepdims=True), timing, 1.0)
    around = basis.timeline(first - lead, len(dates) + 2 * lead, dates[-1] <= data.dates[-1])
    return Horizon(curves, basis.prices, timing / timing.mean(axis=1, keepdims=True), dates, around)


def horizon_of(basis: Basis) -> Horizon:
    """The horizon that the settings ask for. Periods that the data already covers drop out."""
    settings, data = basis.settings, basis.fit.data
    if settings.start is None or settings.end is None:
        if settings.total_budget or any(plan.flights for plan in basis.channel_plans):
            raise InputError("total_budget and flights belong to a dated plan: give start and end.")
        return steady_horizon(basis)
    calendar = calendar_until(data, settings.end)
    ahead = np.arange(len(calendar)) >= len(data.dates)
    [positions] = np.nonzero(ahead & _between(calendar, settings.start, settings.end))
    if not len(positions):
        raise InputError(
            f"No {data.period.name} after the data's last day, {data.last_day:%Y-%m-%d}, starts "
            f"between {settings.start} and {settings.end}. Move the plan's start and end."
        )
    dates = calendar[positions]
    timing = _usual_timing(basis, positions)
    for channel, plan in enumerate(basis.channel_plans):
        if plan.flights:
            timing[:, channel] = _flight_timing(plan.flights, dates, basis.channels[channel])
    return dated_horizon(basis, dates, timing[None])


def _between(dates: pd.DatetimeIndex, start: date, end: date) -> np.ndarray:
    return np.asarray((dates >= pd.Timestamp(start)) & (dates <= pd.Timestamp(end)))


def _usual_timing(basis: Basis, positions: np.ndarray) -> Array:
    """(time, channel): spend at the same time of year in the last year of data, or even spend."""
    periods, year = basis.history.shape[1], basis.fit.data.period.in_weeks(52)
    if basis.settings.flighting == "even" or not 0 < year <= periods:
        return np.ones((len(positions), len(basis.channels)))
    return basis.history.sum(axis=0)[periods - year + (positions - periods) % year]


def _flight_timing(flights: tuple[Flight, ...], dates: pd.DatetimeIndex, channel: str) -> Array:
    timing = np.sum([one.weight * _between(dates, one.start, one.end) for one in flights], axis=0)
    if not timing.any():
        raise InputError(
            f"channels.{channel}.flights: none covers a period of the plan, which has "
            f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d} left to plan. Move the flights, or "
            "replace them with `spend: 0`."
        )
    return timing
