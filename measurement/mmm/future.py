"""Spend and controls on dates after the data, for forecasts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from measurement.dataset import Dataset
from measurement.errors import InputError, find_names, name_key
from measurement.estimate import Array

RECENT_WEEKS = 13
MOST_YEARS = 5


@dataclass(frozen=True, eq=False)
class Future:
    """Every period from the data's end on. Periods before the first asked one have recent spend."""

    dates: pd.DatetimeIndex
    is_asked: np.ndarray
    spend: Array  # (paid then organic channel, geo, time)
    controls: dict[str, Array]

    @classmethod
    def from_data(cls, fitted: Dataset, later: Dataset) -> "Future":
        paid = np.moveaxis(later.total_spend[..., later.channel_positions(fitted.channels)], -1, 0)
        spend = np.array([*paid, *(later.organic[name] for name in fitted.organic)])
        return cls(later.dates, np.ones(len(later.dates), bool), spend, later.controls)

    @classmethod
    def from_frames(
        cls, data: Dataset, spend: pd.DataFrame, controls: pd.DataFrame | None
    ) -> "Future":
        if missing := [name for name in ("date", "channel", "spend") if name not in spend]:
            raise InputError(f"The spend to forecast from lacks the column {missing[0]!r}.")
        asked = pd.DatetimeIndex(pd.to_datetime(spend["date"]))
        calendar = data.period.dates_after(data.dates[-1], data.period.in_weeks(53 * MOST_YEARS))
        if asked.empty or not asked.isin(calendar).all():
            raise InputError(
                f"Dates to forecast must start a {data.period.name} within {MOST_YEARS} years "
                f"after the data, such as {calendar[0]:%Y-%m-%d}."
            )
        dates = calendar[calendar <= asked.max()]
        recent = slice(-max(data.period.in_weeks(RECENT_WEEKS), 1), None)

        def usual(history: Array) -> Array:
            return np.repeat(history[:, recent].mean(axis=1, keepdims=True), len(dates), axis=1)

        is_asked = np.asarray(dates >= asked.min())
        paid = np.array([usual(history) for history in np.moveaxis(data.total_spend, -1, 0)])
        paid[..., is_asked] = 0
        _add_spend(paid, data, spend, dates.get_indexer(asked))
        others = {name: usual(values) for name, values in {**data.controls, **data.organic}.items()}
        if controls is not None:
            _set_controls(others, data, controls, dates)
        activity = np.array([*paid, *(others[name] for name in data.organic)])
        return cls(dates, is_asked, activity, {name: others[name] for name in data.controls})


def _geos(data: Dataset, frame: pd.DataFrame) -> np.ndarray:
    """Each row's geo, or -1 for all of them."""
    places = np.full(len(frame), -1)
    if "geo" in frame and len(data.geos) > 1:
        names = frame["geo"].astype("string").fillna("").str.strip()
        places[names != ""] = data.geo_positions(list(names[names != ""]))
    return places


def _add_spend(paid: Array, data: Dataset, spend: pd.DataFrame, periods: np.ndarray) -> None:
    amounts = pd.to_numeric(spend["spend"], errors="coerce").to_numpy(float)
    if not np.isfinite(amounts).all():
        row = np.flatnonzero(~np.isfinite(amounts))[0]
        raise InputError(f"Row {row + 1} of the spend to forecast from has no number for spend.")
    spend, periods, amounts = spend[amounts != 0], periods[amounts != 0], amounts[amounts != 0]
    channels = np.array(data.channel_positions(list(spend["channel"])), int)
    geos = _geos(data, spend)
    local = geos >= 0
    np.add.at(paid, (channels[local], geos[local], periods[local]), amounts[local])
    national = np.zeros(paid.shape[::2])
    np.add.at(national, (channels[~local], periods[~local]), amounts[~local])
    split = data.total_spend.clip(0).sum(axis=1).T
    paid += national[:, None] * (split / split.sum(axis=1, keepdims=True))[..., None]


def _set_controls(
    known: dict[str, Array], data: Dataset, controls: pd.DataFrame, dates: pd.DatetimeIndex
) -> None:
    if "date" not in controls:
        raise InputError("The controls to forecast from lack the column 'date'.")
    controls = controls[pd.to_datetime(controls["date"]).isin(dates)]
    periods, geos = dates.get_indexer(pd.to_datetime(controls["date"])), _geos(data, controls)
    local, stems = geos >= 0, {name: name.partition("=")[0] for name in known}
    for column in controls.columns.difference(["date", "geo"]):
        find_names([column], stems.values(), "control")
        for name in (name for name, stem in stems.items() if name_key(stem) == name_key(column)):
            _, is_category, level = name.partition("=")
            values = (
                controls[column].map(name_key) == name_key(level)
                if is_category
                else controls[column]
            )
            values = values.to_numpy(float)
            known[name][geos[local], periods[local]] = values[local]
            shared = pd.Series(values[~local]).groupby(periods[~local])
            is_activity = name in data.organic
            totals = shared.sum() if is_activity else shared.mean()
            known[name][:, totals.index] = totals.to_numpy() * (
                data.size[:, None] if is_activity else 1
            )
