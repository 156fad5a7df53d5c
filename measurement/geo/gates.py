"""What history must show before a test is worth running."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from measurement.check import Check
from measurement.config.geo import ReadSettings
from measurement.dataset import Dataset
from measurement.estimate import Array, Mask, Positions
from measurement.geo import quality
from measurement.geo.comparison import Comparison
from measurement.geo.estimators import Estimator, Panel
from measurement.geo.layout import geo_names
from measurement.geo.power import Stakes
from measurement.geo.spend import tested_channels

LEAST_GEOS = 20
# A break is a step of this many of a series' usual steps, and this share of its level.
BREAK_STEPS = 7
BREAK_SIZE = 0.15
BROKEN_SHARE = 0.1  # of the control's volume, beyond which its breaks fail the gate
AA_WINDOWS = 4
AA_COLUMNS = ["start", "end", "lift", "lower", "upper", "p_value"]


def history_gates(
    data: Dataset, history: int, lengths: tuple[int, int], carryover_weeks: float | None
) -> list[Check]:
    """`lengths` are the test's and the cooldown's."""
    checks = [quality.history_check(data, history, lengths[0], blocking=True)]
    if carryover_weeks is not None:
        checks.append(quality.carryover_check(data, carryover_weeks, history, lengths[1], True))
    return checks


def fit_gate(r_squared: float) -> Check:
    passed = r_squared >= quality.LEAST_R_SQUARED
    message = f"On dates it had not seen, the counterfactual has R² {r_squared:.2f}"
    if not passed:
        message += (
            f", below {quality.LEAST_R_SQUARED}. Treat more geos, merge small ones, or exclude "
            "erratic geos and dates"
        )
    return Check("out_of_sample_fit", passed, f"{message}.", blocking=True)


def spend_gate(data: Dataset, channels: tuple[str, ...], stakes: Stakes) -> list[Check]:
    if stakes.kind != "go_dark" or stakes.spend_change or not tested_channels(data, channels).any():
        return []
    message = (
        "The treated geos have spent nothing on the channel lately, so going dark would change "
        "nothing. Test it with a holdback or a heavy-up."
    )
    return [Check("spend_to_withhold", False, message, blocking=True)]


def panel_checks(
    data: Dataset, panel: Panel, used: Mask, treated: Mask, aa: pd.DataFrame, alpha: float
) -> list[Check]:
    """Those that all cells share. `treated` is within `used`."""
    broken = _break_gate(data, panel, used, treated)
    return [broken, _geo_count_check(len(treated)), *_aa_check(aa, alpha)]


def _geo_count_check(geos: int) -> Check:
    few = f"Only {geos} geos are in play. Below {LEAST_GEOS}, one geo's luck weighs heavily."
    return Check(
        "geos", geos >= LEAST_GEOS, few if geos < LEAST_GEOS else f"{geos} geos are in play."
    )


def breaks(series: Array, window: int) -> Positions:
    """For each series (series, time), where it steps to a lasting new level, or 0."""
    window = min(window, series.shape[1] // 5)
    found = np.zeros(len(series), np.intp)
    if window < 3:
        return found
    medians = np.median(sliding_window_view(series, window, axis=1), axis=-1)
    steps = np.abs(medians[:, window:] - medians[:, :-window])
    usual = np.median(steps, axis=1) / NormalDist().inv_cdf(0.75)
    for row in np.flatnonzero(steps.max(axis=1) > BREAK_STEPS * usual):
        near = int(steps[row].argmax()) + window
        # Medians jump over a range of dates; the largest single move among them dates the break.
        first = max(1, near - window // 2 - 1)
        at = first + int(np.abs(np.diff(series[row, first - 1 : near + window // 2 + 1])).argmax())
        before, after = np.median(series[row, :at]), np.median(series[row, at:])
        least = BREAK_SIZE * max(abs(before), abs(after))
        if min(steps[row].max(), abs(after - before)) > max(least, steps[row].max() / 2):
            found[row] = at
    return found


def _break_gate(data: Dataset, panel: Panel, used: Mask, treated: Mask) -> Check:
    """Look for steps in each geo against the rest, and in the total."""
    history = panel.history
    level = np.abs(history).mean(axis=1) + 1e-300
    shared = np.median(history / level[:, None], axis=0)
    relative = history / np.where(shared > 0, shared, np.inf)
    at = breaks(np.vstack([relative, history.sum(axis=0)]), max(5, data.period.in_weeks(2)))
    if not at.any():
        return Check("structural_break", True, "The history has no structural break.", True)
    broken, names = at[:-1] > 0, [*geo_names(data, used), "the total"]
    dates = data.dates[panel.timeline.past[at]]
    listed = ", ".join(f"{names[row]} on {dates[row]:%Y-%m-%d}" for row in np.flatnonzero(at)[:6])
    share = level[broken & ~treated].sum() / level[~treated].sum()
    blocking = bool(at[-1] or (broken & treated).any() or share > BROKEN_SHARE)
    message = (
        f"The KPI steps to a new level in {listed}. Exclude the dates before the step, or the geo."
    )
    return Check("structural_break", False, message, blocking)


def aa_tests(
    data: Dataset, panel: Panel, sets: Mask, estimator: Estimator, settings: ReadSettings
) -> pd.DataFrame:
    """Read the assignment `sets[0]` in the latest windows, when nothing was done.

    More rows in `sets` are the randomisation that it was drawn from.
    """
    rows, total = [], np.ones((1, panel.future.shape[1]))
    for window in panel.backtests(AA_WINDOWS):
        comparison = Comparison(window, sets[0], sets, total, settings, 0)
        found = comparison.infer(estimator)[1]
        volume = abs(window.future[sets[0]].sum() - found.value[0]) or np.nan
        bounds = (column[0] / volume for column in (found.value, found.lower, found.upper))
        rows.append((*data.dates[window.timeline.future[[0, -1]]], *bounds, found.p_value[0]))
    return pd.DataFrame(rows[::-1], columns=AA_COLUMNS)


def _aa_check(aa: pd.DataFrame, alpha: float) -> list[Check]:
    if aa.empty:
        return []
    flagged = int((aa["p_value"] < alpha).sum())
    message = (
        f"Of {len(aa)} past windows with no test, {flagged} would have shown an effect; chance "
        f"alone gives {alpha:.0%} of them."
    )
    return [Check("aa", flagged <= len(aa) // 3, message)]
