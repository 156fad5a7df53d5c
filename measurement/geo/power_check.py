"""The power of a test whose geos and dates are already chosen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from measurement.config.geo import PowerSettings, ReadSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.experiment import Experiment, Method
from measurement.geo import gates, placebos
from measurement.geo.estimators import Estimator
from measurement.geo.inference import enough_placebos
from measurement.geo.layout import LEAST_HISTORY, Layout, Others, lay_out
from measurement.geo.national import WEAKER, national_forecast
from measurement.geo.power import PowerCheck, Stakes, assess, usual, weakest
from measurement.geo.rehearsal import Rehearsal, Trials
from measurement.geo.spend import tested_channels
from measurement.threads import on_one_thread

# Trimmed Match and the augmented penalty need the test's own data; their nearest kin stand in.
STAND_INS: dict[Method, Method] = {"auto": "ridge", "trimmed_match": "tbr", "ascm": "sc"}


@on_one_thread
def check_power(
    data: Dataset,
    test: Experiment,
    *,
    others: Others = (),
    seed: int = 0,
    settings: PowerSettings | None = None,
    **overrides: Any,
) -> PowerCheck:
    """From the history before `test` alone, so it says nothing about the test's result."""
    settings, others = (settings or PowerSettings()).override(overrides), tuple(others)
    if test.cells:
        cells = {
            cell.name: check_power(data, alone, others=others, seed=seed, settings=settings)
            for cell, alone in zip(test.cells, test.split(), strict=True)
        }
        return replace(weakest(cells), cells=cells)
    layout = _looking_ahead(data, test, lay_out(data, test, others, settings.washout_weeks))
    past, lengths = layout.timeline.past, (int(layout.active.sum()), int((~layout.active).sum()))
    checks = [*gates.history_gates(data, len(past), lengths, test.carryover_weeks), *layout.checks]
    stakes = _stakes(data, test, layout)
    checks += gates.spend_gate(data, test.channels, stakes)
    if test.national:
        trials = _national_trials(data, test, layout, stakes.baseline, settings.alpha)
        aa = pd.DataFrame(columns=gates.AA_COLUMNS)
        return assess(trials, stakes, [WEAKER, *checks], aa, settings)
    rehearsal = Rehearsal.of(data.kpi[layout.used], layout.timeline, lengths[1])
    own, drawn = layout.treated[layout.used], placebos.drawn_from(data, test, layout)
    estimator = Estimator(STAND_INS.get(test.method, test.method))
    if drawn is not None and enough_placebos(len(drawn), settings.alpha):
        trials = rehearsal.randomised(estimator, (drawn, ~drawn), lengths[0], settings.alpha)
    else:
        drawn = own[None]
        trials = rehearsal.hand_picked(estimator, (drawn, ~drawn), lengths[0], settings.alpha, seed)
    if test.randomisation and test.randomisation.mde:
        # These windows helped to choose the assignments, so they flatter them.
        trials = trials.times(
            max(1, test.randomisation.mde / (trials.mde(settings.power) or np.inf))
        )
    aa = gates.aa_tests(data, rehearsal.whole, drawn, estimator, ReadSettings(level=settings.level))
    checks.append(gates.fit_gate(trials.r_squared))
    checks += gates.panel_checks(data, rehearsal.whole, layout.used, own, aa, settings.alpha)
    return assess(trials, stakes, checks, aa, settings)


def _looking_ahead(data: Dataset, test: Experiment, layout: Layout) -> Layout:
    """The layout with all of the test's periods, those beyond the data too."""
    ahead = max(0, int((test.last_day - data.dates[-1].date()).days / data.period.days) + 1)
    dates = data.dates.append(data.period.dates_after(data.dates[-1], ahead))
    future = np.flatnonzero(
        (dates >= pd.Timestamp(test.start)) & (dates <= pd.Timestamp(test.last_day))
    )
    active = np.asarray(dates[future] <= pd.Timestamp(test.end))
    if not active.any() or len(layout.timeline.past) < LEAST_HISTORY:
        raise InputError(
            f"Test {test.id!r} needs {LEAST_HISTORY} usable periods of data before {test.start}, "
            f"and at least one {data.period.name} that starts by {test.end}. Check its dates."
        )
    # By the time a distant test starts, the history will reach up to it.
    future -= max(0, future[0] - len(data.dates))
    return replace(layout, timeline=replace(layout.timeline, future=future), active=active)


def _stakes(data: Dataset, test: Experiment, layout: Layout) -> Stakes:
    past, periods = layout.timeline.past, layout.active.sum()
    kpi = periods * np.abs(usual(data, data.kpi, past))
    change = abs(test.planned_spend_change or 0)
    if not change and test.kind == "go_dark":
        spend = data.total_spend[..., tested_channels(data, test.channels)].sum(axis=2)
        change = periods * usual(data, spend, past)[layout.treated].sum()
    baseline, control = float(kpi[layout.treated].sum()), float(kpi[layout.control].sum())
    if not baseline:
        raise InputError(f"Test {test.id!r}: the treated geos have had no KPI lately.")
    return Stakes(
        test.kind, test.expected or test.threshold, baseline, control, float(change) or None
    )


def _national_trials(
    data: Dataset, test: Experiment, layout: Layout, baseline: float, alpha: float
) -> Trials:
    """The control series' future is unknown, so the latest history stands in for it."""
    past, length = layout.timeline.past, len(layout.active)
    if len(past) < length + LEAST_HISTORY:
        raise InputError(f"Test {test.id!r} is longer than its history. Add earlier data.")
    timeline = replace(layout.timeline, past=past[:-length], future=past[-length:])
    errors = national_forecast(data, test, replace(layout, timeline=timeline))[1]
    return Trials.from_errors(errors, baseline, alpha, np.nan)
