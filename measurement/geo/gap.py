"""A test as a time series, for the structural fit and for calibration."""

from dataclasses import dataclass

import numpy as np

from measurement.check import Check
from measurement.config.geo import WASHOUT_WEEKS
from measurement.dataset import Dataset
from measurement.estimate import Array, Mask, Positions
from measurement.experiment import Experiment
from measurement.geo.delivery import delivery_checks
from measurement.geo.layout import Layout, Others, lay_out, require_periods
from measurement.geo.national import NO_NEW_EVIDENCE, national_forecast
from measurement.geo.noise import PAIR_PRIOR, PRIOR
from measurement.geo.ridge import Ridge
from measurement.geo.spend import spend_of, tested_channels
from measurement.geo.uncertainty import Errors, ridge_errors
from measurement.threads import on_one_thread


@dataclass(frozen=True, eq=False)
class GapSeries:
    periods: Positions  # in `data.dates`: all that overlap the test or its cooldown
    treated: Positions  # in `data.geos`
    effect: Array  # (period,): the treated total less its counterfactual
    covariance: Array  # (period, period), of the counterfactual's error
    counterfactual_spend: Array  # (treated, period, channel)
    checks: tuple[Check, ...]
    freedom: float  # how well the covariance's scale is known, as Student-t degrees of freedom
    tested: Mask  # (channel,): those named or, if none is, those whose spend clearly moved
    stray_spend: Array  # (channel,): how far the others moved in the treated geos alone


@on_one_thread
def gap_series(
    data: Dataset, test: Experiment, others: Others = (), washout_weeks: float = WASHOUT_WEEKS
) -> GapSeries:
    """The effect of `test` period by period. `others` are kept out of its history and controls."""
    layout = lay_out(data, test, others, washout_weeks, partial_periods=True)
    require_periods(data, test, layout)
    periods, treated = layout.timeline.future, np.flatnonzero(layout.treated)
    checks: tuple[Check, ...]
    if test.national:
        expected, errors = national_forecast(data, test, layout)
        effect = data.kpi[:, periods].sum(axis=0) - expected
        usual, checks = data.spend[:, periods], (NO_NEW_EVIDENCE,)
        tested, moved = tested_channels(data, test.channels), np.zeros(len(data.channels))
    else:
        effect, errors = _against_control(data, layout)
        spend = spend_of(data, test, layout)
        usual, checks = spend.counterfactual, delivery_checks(data, test, layout, spend)
        tested, moved = spend.tested, spend.moved
    # Data without any noise must still give a covariance that can be factorised.
    floor = (1e-6 * (np.abs(data.kpi[treated]).sum(axis=0).mean() or 1)) ** 2 * np.eye(len(periods))
    covariance = errors.covariance + floor
    return GapSeries(
        periods, treated, effect, covariance, usual, checks, errors.freedom, tested, moved * ~tested
    )


def _against_control(data: Dataset, layout: Layout) -> tuple[Array, Errors]:
    history, future = layout.cut(data.kpi)
    treated = layout.treated[layout.used]
    ridge = Ridge.fit(history, layout.timeline)
    effect = ridge.covariance.contrasts(treated[None], ~treated[None])[0] @ (
        future - ridge.expected
    )
    errors = ridge_errors(ridge, treated, PAIR_PRIOR if len(treated) == 2 else PRIOR)
    return effect, errors.grown(ridge.history[~treated], future[~treated])
