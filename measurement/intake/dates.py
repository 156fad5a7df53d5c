"""Dates as people write them. The order of day and month is settled by the whole column."""

import numpy as np
import pandas as pd

from measurement.config.sources import Source
from measurement.errors import InputError
from measurement.period import Period

_CLOCK = r"[T ,]+(at )?\d{1,2}:\d\d.*$"
_OFFSET = r"\d:\d\d.*(Z|UTC|[+-]\d\d(:?\d\d)?)$"
# Applied in turn, to bring every spelling to lower-case words with one space between.
_TIDY = {
    " (-|\u2013|to) .*[0-9]{4}.*$": "",  # a range is labelled by its start
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"(\d)(st|nd|rd|th)\b": r"\1",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r" \1 ",
    r"^(\d{4})[- ]?w(\d\d?)$": r"\1 w \2 1",
    r"[-/.,\s年月日]+": " ",
    r"^ | $": "",
}
_CLEAR_FORMATS = {
    r"\d{4} \d\d? \d\d?": "%Y %m %d",
    r"\d{8}": "%Y%m%d",
    r"\d{4} \d\d?": "%Y %m",
    r"\d\d? \d{4}": "%m %Y",
    r"(19|20)\d\d": "%Y",
    r"\d{4} w \d+ 1": "%G w %V %u",
    r"\d\d? [a-z]{3} \d{4}": "%d %b %Y",
    r"\d\d? [a-z]{3} \d\d": "%d %b %y",
    r"[a-z]{3} \d\d? \d{4}": "%b %d %Y",
    r"[a-z]{3} \d\d? \d\d": "%b %d %y",
    r"\d{4} [a-z]{3} \d\d?": "%Y %b %d",
    r"[a-z]{3} \d{4}": "%b %Y",
    r"[a-z]{3} \d\d": "%b %y",
}
_LONG, _SHORT = r"\d\d? \d\d? \d{4}", r"\d\d? \d\d? \d\d"
_ORDERS = {
    "day_first": {_LONG: "%d %m %Y", _SHORT: "%d %m %y"},
    "month_first": {_LONG: "%m %d %Y", _SHORT: "%m %d %y"},
    "year_first": {_SHORT: "%y %m %d"},
}
_SPREADSHEET_ZERO = pd.Timestamp("1899-12-30")
_DAY = "datetime64[s]"


def read_dates(column: pd.Series, source: Source) -> np.ndarray:
    """Each cell's day, or NaT. A timestamp keeps the day as written unless `timezone` is set."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    typed = pd.Series(values).astype(str).fillna("").str.normalize("NFKC").str.strip()
    by_day, texts = pd.factorize(_without_clock(typed, source.timezone))
    words = pd.Series(texts, dtype=str).str.lower()
    days = _counted_days(words)
    for pattern, replacement in _TIDY.items():
        words = words.str.replace(pattern, replacement, regex=True)
    days = days.fillna(_parse(words, _CLEAR_FORMATS))
    if not days.hasnans:
        return days.to_numpy(_DAY)[by_day][codes]
    orders: list[str] = [source.date_order] if source.date_order else list(_ORDERS)
    readings = {order: days.fillna(_parse(words, _ORDERS[order])) for order in orders}
    return _settle(readings, texts).to_numpy(_DAY)[by_day][codes]


def _without_clock(typed: pd.Series, timezone: str | None) -> pd.Series:
    epoch = typed[typed.str.fullmatch(r"1\d{9}(\d{3}|\.\d+)?")].str[:10].astype("int64")
    moments = [pd.to_datetime(epoch, unit="s", utc=True)]
    if timezone:
        zoned = typed[typed.str.match(r"\d{4}-.*" + _OFFSET)].str.replace(" UTC", "Z")
        moments.append(pd.to_datetime(zoned, utc=True, format="ISO8601", errors="coerce"))
    days = typed.str.replace(_CLOCK, "", regex=True)
    for found in filter(len, moments):
        local = found.dt.tz_convert(timezone or "UTC").dt.tz_localize(None)
        days[found.index] = local.to_numpy("datetime64[D]").astype(str)
    return days


def _counted_days(words: pd.Series) -> pd.Series:
    """Spreadsheet serial numbers, from 1954 to 2091."""
    serial = pd.to_numeric(words.where(words.str.fullmatch(r"[2-6]\d{4}(\.\d+)?")))
    return (_SPREADSHEET_ZERO + pd.to_timedelta(np.floor(serial), unit="D")).astype(_DAY)


def _parse(words: pd.Series, formats: dict[str, str]) -> pd.Series:
    days = pd.Series(pd.NaT, words.index, _DAY)
    for pattern, layout in formats.items():
        if len(matching := words[words.str.fullmatch(pattern)]):
            days[matching.index] = pd.to_datetime(matching, format=layout, errors="coerce")
    return days


def _settle(readings: dict[str, pd.Series], texts: pd.Index) -> pd.Series:
    """The reading that makes most cells dates, or else the only one that makes a calendar."""
    most = max(days.count() for days in readings.values())
    left = {order: days for order, days in readings.items() if days.count() == most}
    first = next(iter(left.values()))
    if all(days.equals(first) for days in left.values()):
        return first
    # Days taken for two-digit years scatter the dates over decades.
    years = {order: (days.max() - days.min()).days / 365 for order, days in left.items()}
    left = {order: left[order] for order in left if years[order] < min(years.values()) + 10}
    if len(regular := [days for days in left.values() if _is_a_calendar(days)]) == 1:
        return regular[0]
    first, *others = [left[order] for order in left if order != "year_first"] or left.values()
    if not others or others[0].equals(first):
        return first
    example = int(((first != others[0]) & (first.notna() | others[0].notna())).argmax())
    raise InputError(
        f"{texts[example]!r} may have its day or its month first, and no other date settles it. "
        "Set `date_order: day_first` or `date_order: month_first`"
    )


def _is_a_calendar(days: pd.Series) -> bool:
    dates = pd.DatetimeIndex(days.dropna().unique()).sort_values()
    if len(dates) < 4:
        return False
    period = Period.of(dates)
    spanned = (dates[-1] - dates[0]).days / period.days + 1
    return bool(period.on_beat(dates).all()) and len(dates) > 0.8 * spanned
