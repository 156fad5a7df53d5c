"""The regular step between the dates of a data set."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from measurement.errors import InputError

DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class Period:
    """A whole number of days or of calendar months: a week is 7 days, a year 12 months."""

    count: int
    unit: Literal["day", "month"]

    @classmethod
    def of(cls, dates: pd.DatetimeIndex) -> "Period":
        """The commonest step between sorted, distinct dates."""
        if len(dates) < 2:
            raise InputError("The KPI needs at least two dates.")
        if (_day_of_month(dates) == _commonest(_day_of_month(dates))).mean() > 0.8:
            return cls(max(_commonest(np.diff(dates.year * 12 + dates.month)), 1), "month")
        return cls(_commonest(np.diff(_day_numbers(dates))), "day")

    def on_beat(self, dates: pd.DatetimeIndex) -> NDArray[np.bool_]:
        """Which dates lie a whole number of periods from most of the others."""
        if self.unit == "day":
            phase = _day_numbers(dates) % self.count
        else:
            phase = np.asarray(dates.month % self.count) * 32 + _day_of_month(dates)
        return phase == _commonest(phase)

    def strays(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The few of these sorted dates that years part from the rest, as a mistyped year does."""
        breaks = np.diff(_day_numbers(dates)) > max(5 * DAYS_PER_YEAR, 10 * self.days)
        stretch = np.concatenate([[0], np.cumsum(breaks)])
        return dates[stretch != _commonest(stretch)]

    @property
    def days(self) -> float:
        return self.count * (1.0 if self.unit == "day" else DAYS_PER_YEAR / 12)

    @property
    def name(self) -> str:
        names = {(7, "day"): "week", (3, "month"): "quarter", (12, "month"): "year"}
        plain = self.unit if self.count == 1 else f"{self.count}-{self.unit} period"
        return names.get((self.count, self.unit), plain)

    def in_weeks(self, weeks: float) -> int:
        """How many periods come nearest to `weeks`."""
        return round(weeks * 7 / self.days)

    def dates_from(self, first: pd.Timestamp, periods: int) -> pd.DatetimeIndex:
        if self.unit == "day":
            return pd.date_range(first, periods=periods, freq=f"{self.count}D")
        if first.is_month_end:
            return pd.date_range(first, periods=periods, freq=f"{self.count}ME")
        return pd.date_range(first, periods=periods, freq=pd.DateOffset(months=self.count))

    def dates_after(self, last: pd.Timestamp, periods: int) -> pd.DatetimeIndex:
        return self.dates_from(last, periods + 1)[1:]


def _commonest(values: NDArray[np.integer]) -> int:
    return int(np.bincount(values).argmax())


def _day_numbers(dates: pd.DatetimeIndex) -> NDArray[np.int64]:
    return dates.to_numpy("datetime64[D]").astype(np.int64)


def _day_of_month(dates: pd.DatetimeIndex) -> NDArray[np.int64]:
    """With 31 for every month's end, unless the dates keep to one day such as the 28th."""
    days = np.asarray(dates.day, np.int64)
    return days if (days == days[0]).all() else np.where(dates.is_month_end, 31, days)
