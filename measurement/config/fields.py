"""Types of fields that take their values as people type them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from measurement.config.limits import FIRST_DATE, LAST_DATE
from measurement.errors import name_key

_DAY_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def as_day(value: Any) -> Any:
    # Pydantic would read 20250303 as seconds since 1970.
    if isinstance(value, int | str):
        value = _read_day(str(value).strip())
    return value.date() if isinstance(value, datetime) else value


def _read_day(text: str) -> datetime:
    """Any spelling that can mean only one day. Unlike a column, it has no others to settle it."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    readings = set()
    for layout in _DAY_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(re.sub(r"[-/.,\s]+", " ", text), layout))
    if len(readings) != 1:
        problem = "may have its day or its month first" if readings else "is not a date"
        raise ValueError(f"{text!r} {problem}. Write it as year-month-day.")
    return readings.pop()


def _within_limits(day: date) -> date:
    if not FIRST_DATE <= day <= LAST_DATE:
        raise ValueError(
            f"{day} is outside the years {FIRST_DATE.year} to {LAST_DATE.year}. Is it mistyped?"
        )
    return day


def _as_stretch(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(stretch: tuple[date, date]) -> tuple[date, date]:
    if stretch[1] < stretch[0]:
        raise ValueError("write a stretch of dates as [first day, last day].")
    return stretch


def _as_names(value: Any) -> Any:
    if isinstance(value, str | int):
        value = [value]
    if not isinstance(value, Iterable) or isinstance(value, Mapping):
        return value
    names = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    if any(name is None or isinstance(name, bool) for name in names):
        raise ValueError("a name is empty or was read as yes/no. Put it in quotes.")
    return tuple(str(name).strip() for name in names)


def repeated(names: Iterable[str]) -> list[str]:
    return [key for key, count in Counter(map(name_key, names)).items() if count > 1]


def require_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if twice := repeated(names):
        raise ValueError(f"{twice[0]!r} is listed twice.")
    return names


def _as_keyword(value: Any) -> Any:
    return re.sub("[- ]", "_", name_key(value)) if isinstance(value, str) else value


Keyword = BeforeValidator(_as_keyword)  # `Go-dark` is `go_dark`
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))

Day = Annotated[date, BeforeValidator(as_day), AfterValidator(_within_limits)]
Stretch = Annotated[tuple[Day, Day], BeforeValidator(_as_stretch), AfterValidator(_ordered)]
Stretches = Annotated[tuple[Stretch, ...], OneOrMore]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names), AfterValidator(require_distinct)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
