"""Where the KPI came from, date by date."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from measurement.report import palette
from measurement.report.canvas import Chart
from measurement.report.marks import band, line, name_ends, room_for, zero_line
from measurement.report.formats import percent_tick, sentence_case

if TYPE_CHECKING:
    from measurement.mmm import MMMFit

MEDIA = "media:"


def _own_kpi(fit: "MMMFit") -> str:
    """A KPI that was given a value counts outcomes, whatever its file calls it."""
    return "revenue" if fit.outcome_value is None else "outcomes"


def _layers(parts: pd.DataFrame) -> list[tuple[str, pd.Series, tuple[str, str]]]:
    """The largest channels, and the rest as one: more fills than that cannot be told apart."""
    media = parts[[name for name in parts if name.startswith(MEDIA)]]
    media = media[media.sum().sort_values(ascending=False).index]
    most = len(palette.LAYERS)
    own = media if media.shape[1] <= most else media.iloc[:, : most - 1]
    series = [(name.removeprefix(MEDIA), own[name]) for name in own]
    if rest := media.shape[1] - own.shape[1]:
        series.append((f"{rest} others", media.iloc[:, -rest:].sum(axis=1)))
    return [(*pair, colours) for pair, colours in zip(series, palette.LAYERS, strict=False)]


def media_chart(fit: "MMMFit", parts: pd.DataFrame) -> Chart:
    layers = _layers(parts)

    def draw(axes: Axes) -> None:
        heights = np.array([series for _, series, _ in layers])
        axes.stackplot(parts.index, heights, colors=[fill for *_, (fill, _) in layers], lw=0)
        recent = heights[:, -max(len(parts) // 50, 1) :].mean(axis=1)
        middles = recent.cumsum() - recent / 2
        ends = [(y, name, ink) for y, (name, _, (_, ink)) in zip(middles, layers, strict=True)]
        name_ends(axes, ends)

    title = f"{sentence_case(_own_kpi(fit))} that each channel brought, per {fit.data.period.name}"
    return Chart(title, draw, right=room_for(name for name, _, _ in layers), height=290)


def fit_chart(fit: "MMMFit", parts: pd.DataFrame) -> Chart:
    def draw(axes: Axes) -> None:
        dates = parts.index
        line(axes, dates, parts["kpi"], palette.INK, lw=1, label="Actual", zorder=3)
        line(axes, dates, parts["fitted"], lw=1.2, label="Model")
        band(axes, dates, parts["fitted_lower"], parts["fitted_upper"])
        axes.fill_between(dates, parts["baseline"], color=palette.RULE, lw=0, label="Without media")
        axes.set_ylim(bottom=min(parts[["kpi", "baseline", "fitted_lower"]].min().min(), 0))

    title = f"All {_own_kpi(fit)} per {fit.data.period.name}, and the model's account of it"
    return Chart(title, draw)


def effectiveness_charts(fit: "MMMFit") -> list[Chart]:
    """One for each channel whose effectiveness may change over time."""
    if fit.effects.effectiveness is None:
        return []
    return [_drift(str(name), own) for name, own in fit.effectiveness().groupby("channel")]


def _drift(name: str, table: pd.DataFrame) -> Chart:
    def draw(axes: Axes) -> None:
        band(axes, table["date"], table["lower"] - 1, table["upper"] - 1)
        line(axes, table["date"], table["effectiveness"] - 1)
        zero_line(axes)

    return Chart(f"{name}: effectiveness against today's", draw, y=percent_tick, height=200)
