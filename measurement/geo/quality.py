"""Checks that the counterfactual can be trusted, and that the whole effect was seen."""

import numpy as np

from measurement.check import Check
from measurement.dataset import Dataset
from measurement.estimate import Array
from measurement.experiment import Experiment
from measurement.geo.analysis import DURING, TAIL, Analysis
from measurement.geo.estimators import Estimator
from measurement.geo.inference import Inferred
from measurement.geo.layout import Layout, geo_names
from measurement.names import counted

LEAST_R_SQUARED = 0.8
LEAST_PERIODS = 25
LEAST_TEST_LENGTHS = 3


def history_check(data: Dataset, history: int, periods: int, blocking: bool = False) -> Check:
    needed = max(LEAST_PERIODS, LEAST_TEST_LENGTHS * periods)
    message = f"There is usable history of {counted(history, data.period.name)}"
    if history < needed:
        message += f"; a test of this length needs {needed}. Add earlier data or shorten the test"
    return Check("history", history >= needed, f"{message}.", blocking)


def r_squared(actual: Array, errors: Array) -> Array:
    """Over the last axis."""
    total = ((actual - actual.mean(axis=-1, keepdims=True)) ** 2).sum(axis=-1)
    rounding = 1e-18 * (actual**2).sum(axis=-1) + 1e-300
    return 1 - (errors**2).sum(axis=-1) / (total + rounding)


def fit_check(actual: Array, gaps: Array) -> Check:
    fit = float(r_squared(actual, gaps - gaps.mean()))
    message = f"Before the test the counterfactual tracks the treated KPI with R² {fit:.2f}"
    if fit < LEAST_R_SQUARED:
        message += f", below {LEAST_R_SQUARED}. The interval allows for the loose fit"
    return Check("pre_fit", fit >= LEAST_R_SQUARED, f"{message}.")


def carryover_check(
    data: Dataset, weeks: float, history: int, cooldown: int, blocking: bool = False
) -> Check:
    needed = data.period.in_weeks(weeks)
    message = (
        f"The carry-over lasts {counted(needed, data.period.name)}; the history has {history} "
        f"and the cooldown {cooldown}."
    )
    passed = min(history, cooldown) >= needed
    advice = "" if passed else " Both must be as long, or part of the effect is missed."
    return Check("carryover", passed, message + advice, blocking)


def timing_checks(
    data: Dataset, test: Experiment, layout: Layout, inferred: Inferred, alpha: float
) -> list[Check]:
    history, cooldown = len(layout.timeline.past), int((~layout.active).sum())
    checks = [history_check(data, history, int(layout.active.sum()))]
    checks += _whole_periods(data, test, layout)
    if test.carryover_weeks is not None:
        checks.append(carryover_check(data, test.carryover_weeks, history, cooldown))
    if cooldown:
        going = inferred.p_value[TAIL] < alpha and inferred.value[TAIL] * inferred.value[DURING] > 0
        message = (
            "The effect is still there at the end of the cooldown, so the total may be too small. "
            "Move cooldown_end later."
            if going
            else "No effect can be seen at the end of the cooldown."
        )
        checks.append(Check("effect_ended", not going, message))
    return checks


def _whole_periods(data: Dataset, test: Experiment, layout: Layout) -> list[Check]:
    """An end may be the last day of its period, or that period's label."""
    read = data.between(*data.dates[layout.timeline.future[layout.active][[0, -1]]])
    first, last = read.dates[0].date(), read.last_day.date()
    if test.start == first and test.end in (last, read.dates[-1].date()):
        return []
    message = (
        f"The test's dates cut through {data.period.name}s of the data, so it is read as if it ran "
        f"from {first} to {last}. That makes its lift look smaller: give the KPI and spend by day."
    )
    return [Check("whole_periods", False, message)]


def randomisation_check(analysis: Analysis) -> list[Check]:
    stored = analysis.test.randomisation
    if stored is None or stored.scheme == "matched_markets":
        return []
    if analysis.drawn is not None:
        return [Check("randomisation", True, "The groups are the ones that were drawn at random.")]
    message = "The groups were changed after the draw, so the test is read as hand-picked."
    return [Check("randomisation", False, message)]


def single_geo_check(analysis: Analysis, se: float) -> list[Check]:
    """Estimate the lift again without each geo in turn."""
    panel, own = analysis.panel, analysis.treated
    can_go = np.flatnonzero(np.where(own, own.sum(), (~own).sum()) > 1)
    if not len(can_go):
        return []
    stays = np.arange(len(own)) != np.append(-1, can_go)[:, None]
    effects = Estimator("ridge").fit(panel, own & stays, ~own & stays).effects(panel).sum(axis=1)
    volume = (own & stays) @ (np.abs(panel.ridge.expected).sum(axis=1) + 1e-300)
    lifts = effects / volume
    worst = int(np.abs(lifts[1:] - lifts[0]).argmax())
    if abs(lifts[worst + 1] - lifts[0]) <= max(abs(lifts[0]) / 2, se / volume[0]):
        return [Check("single_geo", True, "No single geo drives the result.")]
    name = geo_names(analysis.data, analysis.layout.used)[can_go[worst]]
    message = (
        f"{name} drives the result: without it the lift is {lifts[worst + 1]:+.1%}, not "
        f"{lifts[0]:+.1%}. Look for something local that happened there."
    )
    return [Check("single_geo", False, message)]
