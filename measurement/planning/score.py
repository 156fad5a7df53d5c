"""Score a plan that the user wrote."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from measurement.config.plan import PlanSettings
from measurement.errors import InputError, find_names, name_key
from measurement.estimate import Array
from measurement.planning.assess import assess
from measurement.planning.basis import Basis, Fit
from measurement.planning.horizon import calendar_until, dated_horizon, horizon_of
from measurement.planning.plan import Plan

Spend: TypeAlias = Mapping[str, float] | pd.Series | pd.DataFrame


def _refuse(table: pd.DataFrame, faulty: Any, problem: str) -> None:
    if np.any(faulty):
        row = ", ".join(map(str, table.iloc[int(np.argmax(faulty))].dropna()))
        raise InputError(f"The plan's entry ({row}): {problem}")


def _table(spend: Spend) -> pd.DataFrame:
    """Columns channel and spend, and date and geo where the user gave them."""
    if not isinstance(spend, pd.DataFrame):
        spend = pd.Series(spend).rename("spend").to_frame()
        spend = spend.rename_axis("channel") if spend.index.nlevels == 1 else spend
    table = spend.reset_index(drop=not any(spend.index.names)).rename(columns=name_key)
    if "spend" not in table:
        table = table.rename(columns={"planned": "spend"})
    if "date" in table and not {"channel", "spend"} & set(table):
        keys = [name for name in ("date", "geo") if name in table]
        table = table.melt(keys, var_name="channel", value_name="spend")
        # An empty cell of a calendar is a period off.
        table["spend"] = table["spend"].astype(object).replace("", None).fillna(0)
    if table.empty or not {"channel", "spend"} <= set(table):
        raise InputError(
            "A plan needs rows with the columns channel and spend (per period), and may have date "
            f"and geo. This one has {len(table)} rows and: {', '.join(table)}."
        )
    table = table[[name for name in ("date", "geo", "channel", "spend") if name in table]]
    numbers = pd.to_numeric(table["spend"], errors="coerce").astype(float)
    _refuse(table, ~np.isfinite(numbers) | (numbers < 0), "spend must be a number, 0 or more.")
    return table.assign(spend=numbers)


def _periods(basis: Basis, table: pd.DataFrame) -> tuple[pd.DatetimeIndex, np.ndarray]:
    """The plan's unbroken run of dates, and each row's position in it."""
    data = basis.fit.data
    dates = pd.to_datetime(table["date"], format="ISO8601", errors="coerce")
    _refuse(table, dates.isna(), "write the date as YYYY-MM-DD.")
    calendar = calendar_until(data, dates.max().date())
    positions = calendar.get_indexer(dates)
    _refuse(
        table,
        positions < 0,
        f"the date must be the first day of one of the model's {data.period.name}s, such as "
        f"{calendar[len(data.dates)]:%Y-%m-%d}.",
    )
    return calendar[positions.min() : positions.max() + 1], positions - positions.min()


def _geos(basis: Basis, table: pd.DataFrame) -> np.ndarray:
    """Each row's geo; -1 for all geos."""
    positions = np.full(len(table), -1)
    if "geo" in table:
        named = (table["geo"].notna() & (table["geo"].astype(str).str.strip() != "")).to_numpy()
        positions[named] = find_names(table["geo"][named], basis.fit.data.geos, "geo")
    return positions


def _path(basis: Basis, table: pd.DataFrame, periods: np.ndarray) -> Array:
    """Spend (geo, time, channel). What the table never names stays at its current level."""
    geos = _geos(basis, table)
    channels = np.array(find_names(table["channel"], basis.channels, "channel"))
    keys = pd.MultiIndex.from_arrays([geos, periods, channels])
    _refuse(table, keys.duplicated(), "repeats an earlier one. Keep one of them.")
    # Rows for all geos land in an extra last geo, and are divided from there.
    stated = np.zeros((len(basis.current) + 1, periods.max() + 1, len(basis.channels)))
    stated[geos, periods, channels] = table["spend"]
    named = np.zeros(stated.shape[::2], bool)
    named[geos, channels] = True
    path = stated[:-1] + stated[-1] * basis.split[:, None]
    return np.where((named[:-1] | named[-1])[:, None], path, basis.current[:, None])


def score_plan(
    fit: Fit, spend: Spend, settings: PlanSettings | None = None, **overrides: Any
) -> Plan:
    """What the user's own plan is expected to do. Limits and budgets in `settings` do not apply.

    `spend` maps channels to spend per period, or is a table with the columns channel and spend,
    and optionally geo and date. Dates may lie in the past.
    """
    basis = Basis.of(fit, (settings or PlanSettings()).override(overrides))
    table = _table(spend)
    if "date" not in table:
        path = _path(basis, table, np.zeros(len(table), int))
        return assess(basis, horizon_of(basis), path[:, 0])
    dates, periods = _periods(basis, table)
    path = _path(basis, table, periods)
    level = path.mean(axis=1)
    level = np.where(np.isclose(level, basis.current, rtol=1e-12, atol=0), basis.current, level)
    return assess(basis, dated_horizon(basis, dates, path), level)
