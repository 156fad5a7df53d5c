"""The regular step between the dates of a data set."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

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
        if (dates.day == dates.day[0]).all() or dates.is_month_end.all():
            return cls(int(np.bincount(np.diff(dates.year * 12 + dates.month)).argmax()), "month")
        return cls(int(np.bincount((dates[1:] - dates[:-1]).days).argmax()), "day")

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
