"""Which days each dated row stands for: its own day, its week or its month."""

from typing import get_args

import numpy as np
import pandas as pd

from measurement.config.sources import SourcesSettings, Weekday
from measurement.errors import InputError
from measurement.period import Period

DAY, WEEK, MONTH = Period(1, "day"), Period(7, "day"), Period(1, "month")
PERIODS = {
    "day": DAY,
    "week": WEEK,
    "month": MONTH,
    "quarter": Period(3, "month"),
    "year": Period(12, "month"),
}
WEEKDAYS = get_args(Weekday)
_A_MONDAY = pd.Timestamp("2001-01-01")


def period_beside(dates: pd.DatetimeIndex, kpi: Period, kpi_date: pd.Timestamp) -> Period:
    """The period of a source that may skip dates, as spend does when there is none."""
    if kpi.unit == "day" and kpi != DAY and not ((dates - kpi_date).days % kpi.count).any():
        return kpi
    on_month_edges = (dates.day == 1).all() or dates.is_month_end.all()
    if len(dates) < 2:
        return kpi if kpi.unit == "month" and on_month_edges else DAY
    own = Period.of(dates)
    if own.unit == "month" and (on_month_edges or len(dates) >= 6):
        if own.count in (3, 12) and len(dates) >= 4 and own.on_beat(dates).all():
            return own
        return kpi if kpi.unit == "month" and own.count >= kpi.count else MONTH
    enough = len(dates) >= (2 if kpi == WEEK else 3)
    return WEEK if enough and WEEK.on_beat(dates).mean() >= 0.9 else DAY


def own_period(dates: pd.DatetimeIndex, shared: Period, kpi: Period) -> Period:
    """One channel's period, where it plainly keeps a slower beat than the rest of its source."""
    if len(dates) < 8 or (own := Period.of(dates)).days <= shared.days:
        return shared
    slower = own == MONTH or (own == WEEK and kpi == WEEK)
    return own if slower and own.on_beat(dates).all() else shared


def snapped(dates: pd.DatetimeIndex, period: Period) -> pd.DatetimeIndex:
    """Each date moved to the nearest that keeps the beat. A month's dates need no moving."""
    if period.unit == "month":
        return dates
    half = period.count // 2
    late = ((dates - dates[period.on_beat(dates)][0]).days + half) % period.count - half
    return dates - pd.to_timedelta(late, unit="D")


def spans(dates: pd.DatetimeIndex, period: Period, label: str) -> pd.DataFrame:
    """The first and last day for each date. Monthly rows are calendar months, however dated."""
    if period.unit == "day":
        length = pd.Timedelta(days=period.count - 1)
        first = dates - length if label == "end" else dates
        return pd.DataFrame({"first_day": first, "last_day": first + length})
    months = dates.to_numpy("datetime64[M]")
    if label == "end" or dates.is_month_end.all():
        months = months - (period.count - 1)
    first, after = (np.asarray(edge, "datetime64[D]") for edge in (months, months + period.count))
    return pd.DataFrame({"first_day": first, "last_day": after - 1})


def model_period(data: Period, settings: SourcesSettings) -> Period:
    """Days become weeks unless told otherwise; a slower period is kept."""
    if settings.period is None:
        return WEEK if data == DAY else data
    wanted = PERIODS[settings.period]
    if data != DAY and (wanted.unit != data.unit or wanted.count % data.count):
        raise InputError(
            f"sources.period: the KPI has one row a {data.name}, which does not add up to a "
            f"{wanted.name}. Remove the setting."
        )
    return wanted


def model_origin(settings: SourcesSettings, weekly_starts: list[pd.Timestamp]) -> pd.Timestamp:
    """A day on which weeks made from days start: as set, as a weekly source's do, or Monday."""
    if settings.week_start:
        return _A_MONDAY + pd.Timedelta(days=WEEKDAYS.index(settings.week_start))
    return weekly_starts[0] if weekly_starts else _A_MONDAY
