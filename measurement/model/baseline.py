"""The linear terms of the baseline: level, knots, seasons, events, holidays and controls."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from measurement.config.model import ModelSettings
from measurement.dataset import Dataset, Event
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.period import DAYS_PER_YEAR, Period

Part = Literal["trend", "seasonality", "events", "controls"]

# Prior SDs of effects, as shares of the mean KPI.
LEVEL_SD = 2.0
WEEKDAY_SD = 0.3
EVENT_SD = 0.5
HOLIDAY_SD = 0.2
CONTROL_SD = 0.2
SEASON_SD = 0.15
# A learned size would favour small seasons, and so hand the rest to spend that follows them.
FREE_HARMONICS = 2
HARMONIC_DECAY = 2.0  # past those, the prior SD of the nth harmonic falls as this power of n


@dataclass(frozen=True, eq=False)
class Term:
    """A regressor, scaled so that its coefficient is standard normal a priori."""

    name: str
    part: Part
    values: Array  # (time,) when all geos share it, otherwise (geo, time)
    learns_scale: bool = False
    varies_by_geo: bool = False  # each geo has its own, pooled, coefficient


def baseline_terms(
    data: Dataset,
    settings: ModelSettings,
    dates: pd.DatetimeIndex | None = None,
    controls: dict[str, Array] | None = None,
) -> list[Term]:
    """The terms on the data's dates, or on later `dates` with their `controls`.

    Which terms exist, and their scales, depend on `data` alone.
    """
    dates = data.dates if dates is None else dates
    controls = data.controls if controls is None else controls
    return [
        Term("level", "trend", np.full(len(dates), LEVEL_SD)),
        *_knots(data, settings.knots or 0, dates),
        *_seasons(data.period, settings, dates),
        *_events(data, dates),
        *_holidays(data, settings.holidays, dates),
        *(
            _control(name, history, controls[name], data.size)
            for name, history in data.controls.items()
            if np.ptp(history, axis=1).any()
        ),
    ]


def _days(dates: pd.DatetimeIndex) -> Array:
    return dates.to_numpy("datetime64[D]").astype(float)


def _knots(data: Dataset, count: int, dates: pd.DatetimeIndex) -> list[Term]:
    if count > len(data.dates):
        raise InputError(f"knots is {count}, but the data has only {len(data.dates)} periods.")
    first, last = _days(data.dates[[0, -1]])
    places = np.linspace(first, last, count)
    return [
        Term(f"knot {number}", "trend", np.interp(_days(dates), places, level))
        for number, level in enumerate(np.eye(count), 1)
    ]


def _seasons(period: Period, settings: ModelSettings, dates: pd.DatetimeIndex) -> list[Term]:
    angle = 2 * np.pi * _days(dates) / DAYS_PER_YEAR
    harmonics = min(settings.yearly_harmonics, round(DAYS_PER_YEAR / period.days) // 2)
    terms = [
        Term(
            f"yearly {wave.__name__} {n}",
            "seasonality",
            wave(n * angle) * (SEASON_SD if n <= FREE_HARMONICS else 1 / n**HARMONIC_DECAY),
            learns_scale=n > FREE_HARMONICS,
        )
        for n in range(1, harmonics + 1)
        for wave in (np.sin, np.cos)
    ]
    if period.days == 1 and settings.weekday_seasonality:
        terms += [
            Term(f"weekday {day}", "seasonality", WEEKDAY_SD * ((dates.day_of_week == day) - 1 / 7))
            for day in range(7)
        ]
    return terms


def _overlap(events: list[Event], period: Period, dates: pd.DatetimeIndex) -> Array:
    """(event, time): the share of each period's days that the event covers."""
    starts = _days(dates)
    ends = np.append(starts[1:], _days(period.dates_after(dates[-1], 1)))
    first = _days(pd.DatetimeIndex([event.start for event in events]))[:, None]
    after = _days(pd.DatetimeIndex([event.end for event in events]))[:, None] + 1
    return np.maximum(np.minimum(ends, after) - np.maximum(starts, first), 0) / (ends - starts)


def _recurring(
    data: Dataset, events: list[Event], dates: pd.DatetimeIndex, sd: float
) -> list[Term]:
    """One term per name: events that share a name share an effect."""
    terms = []
    for name in dict.fromkeys(event.name for event in events):
        same = [event for event in events if event.name == name]
        fullest = _overlap(same, data.period, data.dates).max()
        if fullest == 0:
            continue
        values = np.zeros((len(data.geos), len(dates)))
        for event, cover in zip(same, _overlap(same, data.period, dates), strict=True):
            everywhere = event.geo is None or len(data.geos) == 1
            values[slice(None) if everywhere else data.geo_positions([event.geo or ""])] += cover
        is_shared = len(data.geos) == 1 or all(event.geo is None for event in same)
        values = sd * np.minimum(values / fullest, 1)
        terms.append(Term(name, "events", values[0] if is_shared else values))
    return terms


def _events(data: Dataset, dates: pd.DatetimeIndex) -> list[Term]:
    return _recurring(data, list(data.events), dates, EVENT_SD)


def _holidays(data: Dataset, country: str | None, dates: pd.DatetimeIndex) -> list[Term]:
    if country is None:
        return []
    import holidays

    code, _, region = country.strip().upper().partition("-")
    years = range(data.dates[0].year, max(dates[-1], data.dates[-1]).year + 2)
    try:
        calendar = holidays.country_holidays(
            code, subdiv=region or None, years=years, observed=False, language="en_US"
        )
    except NotImplementedError:
        raise InputError(
            f"holidays: {country!r} is not a known country. Use an ISO code, such as US or DE-BY."
        ) from None
    days = [Event(name, day, day) for day in sorted(calendar) for name in calendar.get_list(day)]
    return _recurring(data, days, dates, HOLIDAY_SD)


def _control(name: str, history: Array, values: Array, size: Array) -> Term:
    is_shared = not np.ptp(history, axis=0).any()
    is_flag = np.isin(history, (0, 1)).all()
    if is_flag:
        scaled = EVENT_SD * values
    else:
        # Totals, such as a rival's sales, grow with a geo; rates, such as a price, do not.
        swings = history.std(axis=1)
        per_head = swings / size
        is_total = per_head.std() / per_head.mean() < swings.std() / swings.mean()
        unit = (per_head.mean() * size if is_total else np.full(len(size), swings.mean()))[:, None]
        scaled = CONTROL_SD * (values - history.mean(axis=1, keepdims=True)) / unit
    shared = size @ scaled if is_shared else scaled
    return Term(name, "controls", shared, varies_by_geo=not (is_flag and is_shared))
