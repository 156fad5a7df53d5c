"""The geo tests that the user's history and calendar allow, and what each would do to the KPI."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, Literal

import numpy as np

from measurement.config.geo import WASHOUT_WEEKS
from measurement.config.plan import NextTestSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.experiment import Experiment, LiftStudy
from measurement.planning.basis import Basis
from measurement.planning.horizon import calendar_until

if TYPE_CHECKING:
    from measurement.geo import Design

Calendar = Sequence[Experiment | LiftStudy]
NO_GEOS = (
    "The data is national, so no geo test can be designed or read. A lift study by the platform, "
    "or an on-off period everywhere, can still measure a channel."
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One design and one kind of treatment, applied to each channel in turn."""

    design: "Design"
    kind: Literal["go_dark", "heavy_up"]
    weeks: int
    kpi_change: Array  # (draw, channel): in the treated geos, until the cooldown ends
    later_change: Array  # (channel,): expected, after the cooldown
    spend_change: Array  # (channel,)


def designs(
    data: Dataset, calendar: Calendar, settings: NextTestSettings, seed: int
) -> dict[int, "Design"]:
    """The best design of each length, by weeks. It does not depend on the channel."""
    if len(data.geos) == 1:
        raise InputError(NO_GEOS)
    from measurement.geo import design_experiment  # which plans alone should not pay to import

    found, faults = {}, []
    for periods in sorted({max(1, data.period.in_weeks(weeks)) for weeks in settings.weeks}):
        try:
            found[round(periods * data.period.days / 7)] = design_experiment(
                data,
                periods=periods,
                cooldown=data.period.in_weeks(settings.cooldown_weeks),
                max_treated_share=settings.max_treated_share,
                others=calendar,
                tradeoffs=False,
                seed=seed,
            )
        except InputError as error:
            faults.append(f"No geo test is feasible. {error}")
    if not found:
        raise InputError(faults[0])
    return found


def regional_spend(basis: Basis, data: Dataset) -> Array:
    """(geo, channel): the part of current spend that can be changed geo by geo, per fit period."""
    recent = slice(-max(1, data.period.in_weeks(basis.settings.current_weeks)), None)
    spend = data.spend[:, recent][..., data.channel_positions(list(basis.channels))]
    return np.maximum(spend.mean(axis=1), 0) * basis.fit.data.period.days / data.period.days


def candidates(
    basis: Basis, data: Dataset, found: dict[int, "Design"], settings: NextTestSettings
) -> list[Candidate]:
    regional, result = regional_spend(basis, data), []
    period = basis.fit.data.period
    for weeks, design in found.items():
        treated = np.isin(data.geos, design.treated)[:, None] * regional
        periods = max(1, period.in_weeks(weeks))
        measured = periods + period.in_weeks(settings.cooldown_weeks)
        for kind in dict.fromkeys(settings.kinds):
            factor = -1.0 if kind == "go_dark" else settings.heavy_up
            path = _kpi_change(basis, data, factor * regional, factor * treated, periods)
            during, later = path[:, :measured].sum(axis=1), path[:, measured:].sum(axis=1)
            spend = factor * periods * treated.sum(axis=0)
            result.append(Candidate(design, kind, weeks, during, later.mean(axis=0), spend))
    return result


def _kpi_change(
    basis: Basis, data: Dataset, everywhere: Array, treated: Array, periods: int
) -> Array:
    """(draw, time, channel) from changing spend by `treated` (geo, channel) for so many periods."""
    curves, lead = basis.fit.curves, basis.fit.curves.lags - 1
    if len(curves.geos) > 1:
        change, share = treated[data.geo_positions(curves.geos)], np.ones(len(curves.channels))
    else:
        # A national curve is the sum of like regional ones, so the treated geos take their share.
        change = everywhere.sum(axis=0, keepdims=True)
        share = treated.sum(axis=0) / np.where(change[0] == 0, 1, change[0])
    usual = np.repeat(basis.current[:, None], periods + 2 * lead, axis=1)
    tested = usual.copy()
    tested[:, lead : lead + periods] += change[:, None]
    return (curves.path(np.maximum(tested, 0)) - curves.path(usual)) * share


def first_free_start(
    data: Dataset, calendar: Calendar, weeks: int, settings: NextTestSettings
) -> date:
    """The first period from which a test, and what lingers of it, overlaps no other geo test."""
    washout = timedelta(weeks=WASHOUT_WEEKS)
    length = timedelta(weeks=weeks + max(settings.cooldown_weeks, WASHOUT_WEEKS))

    def on_calendar(day: date) -> date:
        dates = calendar_until(data, day).date
        return dates[dates >= day][0]

    soonest = data.last_day.date() + timedelta(weeks=settings.notice_weeks, days=1)
    start = on_calendar(max(soonest, settings.earliest or soonest))
    booked = [test for test in calendar if isinstance(test, Experiment) and not test.draft]
    for test in sorted(booked, key=lambda test: test.start):
        free = max(test.last_day, test.end + washout) + timedelta(days=1)
        if start < free and test.start < start + length:
            start = on_calendar(free)
    return start
