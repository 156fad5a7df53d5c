"""Play plans forward from the end of the data. Cuts bite at once, and delayed channels pay late."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from measurement.config.plan import QUARTER_WEEKS
from measurement.errors import InputError
from measurement.estimate import Array, interval
from measurement.planning.basis import Basis, Fit
from measurement.planning.horizon import MAX_YEARS_AHEAD, calendar_until
from measurement.planning.plan import Plan
from measurement.planning.ramp import ramp_progress


@dataclass(frozen=True, eq=False)
class Playback:
    """Gains over the current mix. With a margin or a target mROAS they are net of extra spend."""

    path: pd.DataFrame  # one row per plan and date
    summary: pd.DataFrame  # by plan


def dates_ahead(fit: Fit, plans: list[Plan], weeks: int | None) -> pd.DatetimeIndex:
    """So many weeks; by default a quarter, or to the end of a dated plan that runs longer."""
    data = fit.data
    if weeks is not None and not 1 <= weeks <= 52 * MAX_YEARS_AHEAD:
        raise InputError(f"weeks must be from 1 to {52 * MAX_YEARS_AHEAD}, not {weeks}.")
    count = max(1, data.period.in_weeks(weeks or QUARTER_WEEKS))
    for plan in plans:
        if weeks is None and plan.dates is not None:
            last = calendar_until(data, plan.dates[-1]).searchsorted(plan.dates[-1])
            count = max(count, int(last) + 1 - len(data.dates))
    return data.period.dates_after(data.dates[-1], count)


def spend_ahead(
    fit: Fit, plan: Plan, dates: pd.DatetimeIndex, gradual: bool
) -> tuple[Array, Array]:
    """Spend (geo, time, channel) under the current mix and under the plan."""
    geos, channels = (tuple(plan.by_geo.index.unique(level)) for level in ("geo", "channel"))
    if (geos, channels) != (fit.curves.geos, fit.curves.channels):
        raise InputError("The plan was made for other geos or channels than this fit has.")
    current, planned = plan.grid("current"), plan.grid("planned")
    position = np.zeros(len(dates), int) if plan.dates is None else plan.dates.get_indexer(dates)
    active = position >= 0
    progress = active.astype(float)
    if gradual:
        steps = ramp_progress(current, planned, plan.settings.max_step)
        length = max(1, fit.data.period.in_weeks(plan.settings.step_weeks))
        progress *= steps[np.minimum((active.cumsum() - 1) // length + 1, len(steps) - 1)]
    timing = np.where(active[:, None], plan.flighting[:, position], 1.0)
    level = current[:, None] + progress[:, None] * (planned - current)[:, None]
    return current[:, None] * timing, level * timing


def _play(fit: Fit, plan: Plan, dates: pd.DatetimeIndex, gradual: bool) -> pd.DataFrame:
    basis, curves = Basis.of(fit, plan.settings), fit.curves
    staying, moving = spend_ahead(fit, plan, dates, gradual)
    before, after = (
        curves.path(np.hstack([basis.lead_in, spend / basis.prices])).sum(axis=2)
        for spend in (staying, moving)
    )
    extra = (moving - staying).sum(axis=(0, 2))
    gain = after - before - plan.settings.hurdle * extra
    cumulative = gain.cumsum(axis=1)
    columns = {"date": dates, "spend": moving.sum(axis=(0, 2)), "extra_spend": extra}
    for name, draws in (("gain", gain), ("cumulative", cumulative)):
        lower, upper = interval(draws, plan.settings.level)
        columns |= {name: draws.mean(axis=0), f"{name}_lower": lower, f"{name}_upper": upper}
    return pd.DataFrame(columns | {"chance_ahead": (cumulative > 0).mean(axis=0)})


def _summary(path: pd.DataFrame, period_weeks: float) -> dict[str, object]:
    """The dip is the lowest expected cumulative gain; break-even is when it is made up for good."""
    cumulative, last = path["cumulative"].to_numpy(), path.iloc[-1]
    [behind] = np.nonzero(cumulative < 0)
    even = behind[-1] + 1 if len(behind) else int(np.argmax(cumulative > 0))
    recovers = even < len(path)
    return {
        "gain": last["cumulative"],
        "gain_lower": last["cumulative_lower"],
        "gain_upper": last["cumulative_upper"],
        "chance_ahead": last["chance_ahead"],
        "dip": min(cumulative.min(), 0.0),
        "dip_date": path["date"].iloc[cumulative.argmin()] if len(behind) else pd.NaT,
        "break_even_week": np.ceil((even + 1) * period_weeks - 1e-9) if recovers else np.nan,
        "break_even_date": path["date"].iloc[even] if recovers else pd.NaT,
    }


def play_forward(
    fit: Fit, plans: Plan | Mapping[str, Plan], *, weeks: int | None = None, gradual: bool = False
) -> Playback:
    """Each plan period by period, on the same joint draws, with recent spend still carrying over.

    `gradual` follows each plan's ramp; otherwise spend moves at once.
    """
    named = {"plan": plans} if isinstance(plans, Plan) else dict(plans)
    if not named:
        raise InputError("Give at least one plan to play forward.")
    dates = dates_ahead(fit, list(named.values()), weeks)
    paths = {name: _play(fit, plan, dates, gradual) for name, plan in named.items()}
    rows = [_summary(path, fit.data.period.days / 7) for path in paths.values()]
    return Playback(
        pd.concat(paths, names=["plan"]).reset_index("plan").reset_index(drop=True),
        pd.DataFrame(rows, pd.Index(list(paths), name="plan")),
    )
