"""Which geos and periods a test may use, once other tests are kept out."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from measurement.check import Check
from measurement.config.geo import WASHOUT_WEEKS, DesignSettings
from measurement.dataset import Dataset
from measurement.errors import InputError, name_key
from measurement.estimate import Array, Mask, Positions
from measurement.experiment import Experiment, LiftStudy
from measurement.geo.noise import Timeline

Others = Iterable[Experiment | LiftStudy]
LEAST_HISTORY = 4


@dataclass(frozen=True, eq=False)
class Layout:
    treated: Mask  # (geo,)
    control: Mask  # (geo,)
    timeline: Timeline
    active: Mask  # (future,): not yet cooldown
    checks: tuple[Check, ...]

    @property
    def used(self) -> Mask:
        return self.treated | self.control

    def cut(self, values: Array) -> tuple[Array, Array]:
        """The used geos' past and future, from `values` (geo, time, ...)."""
        kept = values[self.used]
        return kept[:, self.timeline.past], kept[:, self.timeline.future]


def geo_mask(data: Dataset, names: Iterable[str]) -> Mask:
    return np.isin(np.arange(len(data.geos)), data.geo_positions(tuple(names)))


def geo_names(data: Dataset, mask: Mask) -> tuple[str, ...]:
    return tuple(data.geos[position] for position in np.flatnonzero(mask))


def overlapping(data: Dataset, first: date, last: date) -> Mask:
    """The periods that share a day with `first` to `last`."""
    following = data.dates[1:].append(pd.DatetimeIndex([data.last_day + pd.Timedelta(days=1)]))
    return np.asarray((following > pd.Timestamp(first)) & (data.dates <= pd.Timestamp(last)))


def timeline_of(data: Dataset, past: Positions, future: Positions) -> Timeline:
    return Timeline(past, future, data.period.days == 1)


def settled_by(test: Experiment, washout_weeks: float) -> date:
    """The last day on which a test may still move the KPI."""
    weeks = washout_weeks if test.carryover_weeks is None else test.carryover_weeks
    return max(test.last_day, test.end + timedelta(weeks=weeks))


def real_tests(others: Others, test: Experiment | None = None) -> list[Experiment]:
    """The tests among `others`, less drafts, `test` itself and the test whose cell it is."""
    tests = [other for other in others if isinstance(other, Experiment) and not other.draft]
    if test is None:
        return tests
    return [
        other
        for other in tests
        if other.start != test.start or test.id not in (other.id, *(c.id for c in other.split()))
    ]


def touched_by(data: Dataset, other: Experiment) -> Mask:
    """The geos that another test treats. A name that the data lacks could be any of them."""
    keys = set(map(name_key, other.treated))
    touched = np.array([name_key(geo) in keys for geo in data.geos])
    return touched if touched.sum() == len(keys) > 0 else np.ones_like(touched)


def lay_out(
    data: Dataset,
    test: Experiment,
    others: Others = (),
    washout_weeks: float = WASHOUT_WEEKS,
    partial_periods: bool = False,
) -> Layout:
    """With `partial_periods`, a period that starts before the test and runs into it counts."""
    treated, control = _groups(data, test)
    touched = overlapping(data, test.start, test.last_day)
    future = np.flatnonzero(touched if partial_periods else data.window(test.start, test.last_day))
    past = ~touched & np.asarray(data.dates < pd.Timestamp(test.start))
    for first, last in test.excluded_dates:
        past &= ~overlapping(data, first, last)
    checks = []
    for other in sorted(real_tests(others, test), key=lambda other: other.start, reverse=True):
        if other.start > test.last_day:
            continue
        shadow = overlapping(data, other.start, settled_by(other, washout_weeks))
        if other.last_day >= test.start and not (other.national or test.national):
            control = _apart_from(data, test, other, control)
        busy = touched_by(data, other)
        if not (busy & (treated | control)).any():
            continue
        costly = shadow[future].any() or (past & shadow).sum() > past.sum() / 2
        if costly and not (busy & treated).any() and (control & ~busy).any():
            control = control & ~busy
            continue
        past &= ~shadow
        if shadow[future].any():
            checks.append(_lingering(test, other))
    active = np.asarray(data.dates[future] <= pd.Timestamp(test.end))
    timeline = timeline_of(data, np.flatnonzero(past), future)
    return Layout(treated, control, timeline, active, tuple(checks))


def open_to_design(
    data: Dataset, others: Others, settings: DesignSettings
) -> tuple[Mask, Positions]:
    """The geos that a new test may use, and the periods that it may learn from."""
    used, past = ~geo_mask(data, settings.exclude), np.ones(len(data.dates), bool)
    tests = real_tests(others)
    for other in tests:
        if other.last_day > data.last_day.date() and not other.national:
            used &= ~_groups(data, other)[0]
    for other in tests:
        if (touched_by(data, other) & used).any():
            past &= ~overlapping(data, other.start, settled_by(other, settings.washout_weeks))
    for first, last in settings.excluded_dates:
        past &= ~overlapping(data, first, last)
    if used.sum() < 2:
        raise InputError(
            f"A geo test needs at least 2 geos, and {used.sum()} of the data's {len(used)} are "
            "neither excluded nor in another test. Give the KPI by geo, or free some."
        )
    if not past.any():
        raise InputError("Other tests and excluded_dates leave no history. Add earlier data.")
    return used, np.flatnonzero(past)


def require_periods(data: Dataset, test: Experiment, layout: Layout) -> None:
    span = f"The data runs from {data.dates[0]:%Y-%m-%d} to {data.last_day:%Y-%m-%d}."
    if not layout.active.any():
        raise InputError(
            f"Test {test.id!r}: no {data.period.name} of the data starts between {test.start} and "
            f"{test.end}. {span} Check the test's dates."
        )
    if len(layout.timeline.past) < LEAST_HISTORY:
        raise InputError(
            f"Test {test.id!r} has {len(layout.timeline.past)} usable periods before it, and needs "
            f"{LEAST_HISTORY}. Other tests and excluded dates do not count. {span} "
            "Add earlier data."
        )


def _groups(data: Dataset, test: Experiment) -> tuple[Mask, Mask]:
    if test.national:
        return np.ones(len(data.geos), bool), np.zeros(len(data.geos), bool)
    try:
        treated = geo_mask(data, test.treated)
        free = ~treated & ~geo_mask(data, test.excluded)
        control = free if test.control is None else geo_mask(data, test.control)
    except InputError as error:
        raise InputError(f"Test {test.id!r}: {error}") from None
    if not control.any():
        raise InputError(
            f"Test {test.id!r} leaves no geo as a control. If the channel changed everywhere at "
            "once, leave out treated and set national: true."
        )
    return treated, control


def _apart_from(data: Dataset, test: Experiment, other: Experiment, control: Mask) -> Mask:
    """The controls that remain beside a test that runs at the same time."""
    busy, _ = _groups(data, other)
    clash = geo_names(data, busy & geo_mask(data, test.treated))
    if clash or not (control & ~busy).any():
        reason = f"both treat {', '.join(clash[:8])}" if clash else "no control geo is left"
        raise InputError(
            f"Tests {test.id!r} and {other.id!r} overlap from {max(test.start, other.start)} to "
            f"{min(test.last_day, other.last_day)}, and {reason}. Their effects cannot be told "
            "apart: move one of them, or give them different geos."
        )
    return control & ~busy


def _lingering(test: Experiment, other: Experiment) -> Check:
    if other.last_day >= test.start:
        message = f"Test {other.id!r} ran at the same time, and its effect is mixed in."
        return Check("other_tests", False, message, blocking=test.national)
    message = (
        f"Test {other.id!r} ended on {other.end} in geos that this test uses, so some of its "
        "carry-over may be mixed in."
    )
    return Check("other_tests", False, message)
