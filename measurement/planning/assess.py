"""Score given spend on the posterior, whoever chose it."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from measurement.check import Check
from measurement.config.plan import PlanSettings
from measurement.estimate import Array, Estimate, Mask, interval
from measurement.planning.basis import Basis
from measurement.planning.horizon import Horizon
from measurement.planning.plan import Plan
from measurement.planning.ramp import ramp_progress

LAST_SHARE = 0.01
MOSTLY = 0.5


def objective_value(gains: Array, settings: PlanSettings) -> float:
    if settings.objective == "mean":
        return float(gains.mean())
    quantile = np.quantile(gains, settings.quantile)
    return float(gains[gains <= quantile].mean() if settings.objective == "cvar" else quantile)


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)


def _highest_mean(spend: Array, periods: int) -> Array:
    """The highest mean of `spend` (..., time, channel) over so many periods in a row."""
    windows = sliding_window_view(spend, min(periods, spend.shape[-2]), axis=-2)
    return windows.mean(axis=-1).max(axis=-2)


def _beyond(basis: Basis, history: Array, path: Array) -> tuple[Array, Mask]:
    """The highest sustained spend, and whether `path` buys more media than that for as long."""
    periods = max(1, basis.fit.data.period.in_weeks(basis.settings.sustained_weeks))
    if path.shape[-2] > 1:
        periods = min(periods, path.shape[-2])
    sustained = _highest_mean(history, periods)
    return sustained, _highest_mean(path / basis.prices, periods) > sustained * (1 + 1e-6)


def _allocation(
    basis: Basis, horizon: Horizon, planned: Array, kpi: Array, gain: Array
) -> pd.DataFrame:
    """`kpi` and `gain` are (draw, channel)."""
    now, spend = basis.current.sum(axis=0), planned.sum(axis=0)
    last = kpi - horizon.kpi(planned * (1 - LAST_SHARE)).sum(axis=1)
    path = (planned[:, None] * horizon.flighting).sum(axis=0)
    sustained, beyond = _beyond(basis, basis.history.sum(axis=0), path)
    gain_lower, gain_upper = interval(gain, basis.settings.level)
    columns = {
        "current": now,
        "planned": spend,
        "change": _ratio(spend - now, now),
        "share": _ratio(spend, spend.sum()),
        **({} if horizon.dates is None else {"planned_total": path.sum(axis=0)}),
        "gain": gain.mean(axis=0),
        "gain_lower": gain_lower,
        "gain_upper": gain_upper,
        "roas": _ratio(kpi.mean(axis=0), spend),
        "mroas": _ratio(last.mean(axis=0), LAST_SHARE * spend),
        "sustained": sustained,
        "beyond_history": beyond & (spend > 0),
        "evidence": np.where(basis.is_tested, "experiment", "observational"),
    }
    return pd.DataFrame(columns, basis.channels)


def _by_geo(basis: Basis, horizon: Horizon, planned: Array, gain: Array) -> pd.DataFrame:
    columns = {
        "current": basis.current,
        "planned": planned,
        "change": _ratio(planned - basis.current, basis.current),
        "gain": gain.mean(axis=0),
        "beyond_history": _beyond(basis, basis.history, planned[:, None] * horizon.flighting)[1],
    }
    index = pd.MultiIndex.from_product(
        [basis.fit.data.geos, basis.channels], names=["geo", "channel"]
    )
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _checks(allocation: pd.DataFrame, untested_share: float) -> tuple[Check, ...]:
    beyond = ", ".join(allocation.index[allocation["beyond_history"]])
    return (
        Check(
            "within_history",
            not beyond,
            f"Spend on {beyond} goes past the highest level sustained so far, where the curve is "
            "an extrapolation."
            if beyond
            else "No channel goes past the highest spend that it has sustained.",
        ),
        Check(
            "backed_by_experiments",
            untested_share <= MOSTLY,
            f"{untested_share:.0%} of the gain rests on channels that no experiment has tested.",
        ),
    )


def _ramp(basis: Basis, planned: Array) -> pd.DataFrame:
    progress = ramp_progress(basis.current, planned, basis.settings.max_step)[:, None]
    steps = (1 - progress) * basis.current.sum(axis=0) + progress * planned.sum(axis=0)
    return pd.DataFrame(steps, pd.RangeIndex(len(steps), name="step"), basis.channels)


def assess(basis: Basis, horizon: Horizon, planned: Array) -> Plan:
    """The Plan that spends `planned` (geo, channel) per period."""
    settings, data = basis.settings, basis.fit.data
    kpi = horizon.kpi(planned)
    gain = kpi - horizon.kpi(basis.current)
    total, extra = gain.sum(axis=(1, 2)), float((planned - basis.current).sum())
    net = total - settings.hurdle * extra
    # Gains and losses cancel in the total, so each counts by its size.
    moved = np.abs(gain.mean(axis=0)).sum(axis=0)
    untested_share = float(moved[~basis.is_tested].sum() / (moved.sum() or 1))
    allocation = _allocation(basis, horizon, planned, kpi.sum(axis=1), gain.sum(axis=1))
    margin = settings.margin
    return Plan(
        allocation=allocation,
        by_geo=_by_geo(basis, horizon, planned, gain),
        ramp=_ramp(basis, planned),
        gain=Estimate.from_draws(total, settings.level),
        profit=Estimate.from_draws(margin * total - extra, settings.level) if margin else None,
        cautious_gain=objective_value(net, settings),
        chance_better=float((net > 0).mean()),
        untested_share=untested_share,
        kpi=Estimate.from_draws(kpi.sum(axis=(1, 2)), settings.level),
        checks=_checks(allocation, untested_share),
        settings=settings,
        made_on=data.last_day.date(),
        unit=basis.fit.unit,
        period=data.period.name,
        dates=horizon.dates,
        flighting=horizon.flighting,
    )
