"""What past plans promised, beside what happened."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from measurement.curves import Curves
from measurement.dataset import NATIONAL, Dataset
from measurement.estimate import Array
from measurement.period import Period
from measurement.planning.basis import Basis, Fit
from measurement.planning.forward import dates_ahead, spend_ahead
from measurement.planning.plan import Plan

KEPT_DRAWS = 50
SPEND_COLUMNS = ["made_on", "date", "channel", "current", "planned", "actual"]
KPI_COLUMNS = ["made_on", "date", "forecast", "lower", "upper", "at_actual_spend", "actual"]
SUMMARY_COLUMNS = ["made_on", "periods", "planned_spend", "actual_spend", "followed"]
SUMMARY_COLUMNS += ["forecast", "at_actual_spend", "actual", "error", "coverage"]


@dataclass(frozen=True, eq=False)
class Outlook:
    """A plan's spend and forecast as they stood on the day, small enough to keep for ever."""

    made_on: date
    period: Period
    forecast: pd.DataFrame  # by date: kpi, lower, upper
    current: Array  # (geo, time, channel)
    planned: Array
    lead_in: Array
    prices: Array
    curves: Curves  # a few draws, to restate the forecast for the spend that really happened
    kpi_per_unit: float  # 1, unless the curves count money and the KPI counts outcomes


@dataclass(frozen=True, eq=False)
class Tracking:
    """Only periods that the data has reached appear."""

    spend: pd.DataFrame  # one row per plan, date and channel
    kpi: pd.DataFrame  # one row per plan and date
    summary: pd.DataFrame  # by the day that the plan was made


def outlook(fit: Fit, plan: Plan, *, weeks: int | None = None) -> Outlook:
    """Forecast the KPI under the plan, for `track_plans` to judge when the data arrives."""
    basis, curves = Basis.of(fit, plan.settings), fit.curves
    dates = dates_ahead(fit, [plan], weeks)
    current, planned = spend_ahead(fit, plan, dates, gradual=False)
    index = pd.MultiIndex.from_product(
        [curves.geos, dates, curves.channels], names=["geo", "date", "channel"]
    )
    table = pd.DataFrame({"spend": (planned / basis.prices).ravel()}, index).reset_index()
    forecast = fit.forecast(table.drop(columns="geo") if curves.geos == (NATIONAL,) else table)
    return Outlook(
        made_on=plan.made_on,
        period=fit.data.period,
        forecast=forecast[["kpi", "lower", "upper"]],
        current=current,
        planned=planned,
        lead_in=basis.lead_in,
        prices=basis.prices,
        curves=curves.take(slice(None, None, max(1, curves.draws // KEPT_DRAWS))),
        kpi_per_unit=1 / (fit.outcome_value or 1),
    )


def _actuals(past: Outlook, data: Dataset) -> tuple[Array, Array] | None:
    """KPI (time,) and spend (geo, time, channel), if the data still has the plan's shape."""
    geos, channels = past.curves.geos, past.curves.channels
    arrived = data.dates.get_indexer(past.forecast.index)
    arrived = arrived[arrived >= 0]
    comparable = (
        data.period == past.period
        and past.forecast.index[0] in data.dates
        and set(channels) <= set(data.channels)
        and (geos == (NATIONAL,) or set(geos) <= set(data.geos))
    )
    if not comparable:
        return None
    kpi = data.kpi[:, arrived]
    spend = data.total_spend[:, arrived][..., data.channel_positions(channels)]
    if geos == (NATIONAL,):
        return kpi.sum(axis=0), spend.sum(axis=0, keepdims=True)
    rows = data.geo_positions(geos)
    return kpi[rows].sum(axis=0), spend[rows]


def _compare(past: Outlook, kpi: Array, spend: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    forecast = past.forecast.iloc[: len(kpi)].rename(columns={"kpi": "forecast"})
    paths = {"current": past.current, "planned": past.planned, "actual": spend}
    paths = {name: path[:, : len(kpi)] for name, path in paths.items()}
    planned_media, actual_media = (
        past.curves.path(np.hstack([past.lead_in, np.maximum(paths[name], 0) / past.prices]))
        for name in ("planned", "actual")
    )
    shift = past.kpi_per_unit * (actual_media - planned_media).sum(axis=2).mean(axis=0)
    index = pd.MultiIndex.from_product(
        [forecast.index, past.curves.channels], names=["date", "channel"]
    )
    spends = pd.DataFrame({name: path.sum(axis=0).ravel() for name, path in paths.items()}, index)
    kpis = forecast.assign(at_actual_spend=forecast["forecast"] + shift, actual=kpi)
    return spends.reset_index(), kpis.rename_axis("date").reset_index()


def _summary(spend: pd.DataFrame, kpi: pd.DataFrame) -> dict[str, float]:
    totals = spend.groupby("channel")[["current", "planned", "actual"]].sum()
    asked, done = (totals[name] - totals["current"] for name in ("planned", "actual"))
    sums = kpi[["forecast", "at_actual_spend", "actual"]].sum()
    # The interval moves with the forecast, so an ignored plan does not count against the model.
    restated = kpi["actual"] - kpi["at_actual_spend"] + kpi["forecast"]
    miss = (kpi["actual"] - kpi["at_actual_spend"]).abs().sum()
    return {
        "periods": len(kpi),
        "planned_spend": totals["planned"].sum(),
        "actual_spend": totals["actual"].sum(),
        "followed": asked @ done / (asked @ asked) if asked.any() else np.nan,
        **sums,
        "error": miss / kpi["actual"].abs().sum() if kpi["actual"].any() else np.nan,
        "coverage": restated.between(kpi["lower"], kpi["upper"]).mean(),
    }


def track_plans(outlooks: Iterable[Outlook], data: Dataset) -> Tracking:
    """Plan against actual spend, and forecast against actual KPI, on data at the model's period.

    Of plans made on the same day the last counts. One is left out while the data has not reached
    it, and once the data has another period or has lost one of its geos or channels.
    """
    spends, kpis, rows = [], [], []
    for made_on, past in sorted({past.made_on: past for past in outlooks}.items()):
        if actuals := _actuals(past, data):
            spend, kpi = _compare(past, *actuals)
            day = {"made_on": pd.Timestamp(made_on)}
            spends.append(spend.assign(**day))
            kpis.append(kpi.assign(**day))
            rows.append(day | _summary(spend, kpi))
    return Tracking(
        pd.concat(spends or [pd.DataFrame()], ignore_index=True).reindex(columns=SPEND_COLUMNS),
        pd.concat(kpis or [pd.DataFrame()], ignore_index=True).reindex(columns=KPI_COLUMNS),
        pd.DataFrame(rows, columns=SUMMARY_COLUMNS).set_index("made_on"),
    )
