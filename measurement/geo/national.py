"""A forecast of the whole country, for a channel that was switched on or off everywhere at once."""

import numpy as np

from measurement.check import Check
from measurement.dataset import Dataset
from measurement.errors import InputError, find_names
from measurement.estimate import Array
from measurement.experiment import Experiment
from measurement.geo.layout import Layout
from measurement.geo.noise import covariances
from measurement.geo.ridge import recent
from measurement.geo.spend import MATERIAL, tested_channels
from measurement.geo.uncertainty import Errors, series_errors
from measurement.period import DAYS_PER_YEAR

# Prior variance of a standardised series' coefficient, over that of the noise.
COEFFICIENT_VARIANCE = 10
HARMONICS = 3
USUAL_SPEND_WEEKS = 13
WEAKER = Check(
    "control_geos",
    False,
    "This is weaker evidence than a geo test: with no control geos, anything else that changed "
    "at the same time and is not among the control series counts as the channel's effect.",
)
NO_NEW_EVIDENCE = Check(
    "control_geos",
    False,
    "A national on-off period is already in the model's history, so it adds no evidence.",
    blocking=True,
)


def national_forecast(data: Dataset, test: Experiment, layout: Layout) -> tuple[Array, Errors]:
    """The total KPI (future,) that its own history and the control series lead one to expect."""
    timeline = recent(layout.timeline)
    series = _predictors(data, test, np.ptp(timeline.past) * data.period.days)
    spread = series[:, timeline.past].std(axis=1)
    varies = spread > 1e-9 * np.abs(series).max(axis=1, initial=0)
    centred = series - series[:, timeline.past].mean(axis=1, keepdims=True)
    standard = (centred[varies] / spread[varies, None])[:, [*timeline.past, *timeline.future]]
    shapes = covariances(timeline) + COEFFICIENT_VARIANCE * standard.T @ standard
    history = data.kpi.sum(axis=0)[timeline.past]
    expected, errors = series_errors(shapes, history)
    return expected, errors.grown(history, expected)


def national_spend(data: Dataset, test: Experiment) -> Array:
    """(time,): the tested channels' spend in the whole country."""
    return data.total_spend[..., tested_channels(data, test.channels)].sum(axis=(0, 2))


def national_spend_change(data: Dataset, test: Experiment, layout: Layout) -> Array:
    """(future,): spend from start to end, less its mean over the weeks before."""
    spend = national_spend(data, test)
    before = layout.timeline.past[-max(1, data.period.in_weeks(USUAL_SPEND_WEEKS)) :]
    return (spend[layout.timeline.future] - spend[before].mean()) * layout.active


def national_checks(
    data: Dataset, test: Experiment, layout: Layout, change: Array
) -> tuple[Check, ...]:
    checks = [WEAKER, *layout.checks]
    if data.channels:
        spend = national_spend(data, test)
        changed = abs(change.sum()) > MATERIAL * spend[layout.timeline.future[layout.active]].sum()
        message = f"Spend changed by {change.sum():+,.0f} against the weeks before."
        advice = "" if changed else " That is too little: check the test's dates and channels."
        checks.append(Check("spend_changed", bool(changed), message + advice, blocking=True))
    during = [e.name for e in data.events if e.start <= test.last_day and e.end >= test.start]
    if during:
        message = (
            f"Events fell in the test and count as its effect: {', '.join(sorted({*during}))}."
        )
        checks.append(Check("events", False, message))
    return tuple(checks)


def _predictors(data: Dataset, test: Experiment, history_days: float) -> Array:
    """(series, time): the controls, the other channels' spend and, given the history, seasons."""
    names = list(data.controls)
    if test.control_series is not None:
        names = [names[i] for i in find_names(test.control_series, names, "control series")]
    if len(data.channels) > 1 and not test.channels:
        raise InputError(f"Test {test.id!r} is national, so name the channels that it changed.")
    rows = [data.size @ data.controls[name] for name in names]
    rows += list(data.total_spend.sum(axis=0).T[~tested_channels(data, test.channels)])
    if history_days > DAYS_PER_YEAR > 8 * data.period.days:
        angle = 2 * np.pi * np.arange(len(data.dates)) * data.period.days / DAYS_PER_YEAR
        rows += [wave(angle * (k + 1)) for k in range(HARMONICS) for wave in (np.sin, np.cos)]
    return np.array(rows).reshape(len(rows), len(data.dates))
