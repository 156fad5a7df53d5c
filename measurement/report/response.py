"""A card for each channel: what more spend would bring, and how soon."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from measurement.names import counted
from measurement.report import palette
from measurement.report.canvas import Chart
from measurement.report.formats import tick
from measurement.report.marks import band, line

if TYPE_CHECKING:
    from measurement.mmm import MMMFit
    from measurement.planning import Plan
    from measurement.structural import StructuralFit

MOST_BARS = 30


@dataclass(frozen=True)
class Card:
    curve: Chart
    carryover: list[tuple[float, float]]  # by lag: the share of the effect, and its upper bound
    notes: list[str]


def _curve_charts(fit: "MMMFit | StructuralFit", plan: "Plan | None" = None) -> dict[str, Chart]:
    """By channel, largest spend first."""
    curves = fit.response_curves().set_index("channel")
    order = fit.channels["spend"].sort_values(ascending=False).index
    return {
        name: _curve_chart(name, curves.loc[name], plan and plan.allocation.loc[name])
        for name in order
    }


def labelled_curves(fit: "MMMFit | StructuralFit", seen: str) -> list[Chart]:
    """Curves that explain themselves, for a PNG with no page around it."""
    key = f"Effect by spend per period; solid where {seen}"
    return [replace(chart, x_label=key, height=220) for chart in _curve_charts(fit).values()]


def cards(fit: "MMMFit | StructuralFit", plan: "Plan | None" = None) -> list[Card]:
    carryover = dict(iter(fit.carryover_curves().groupby("channel")))
    return [
        Card(chart, _bars(carryover[name]), _notes(fit.channels.loc[name]))
        for name, chart in _curve_charts(fit, plan).items()
    ]


def _curve_chart(name: str, curve: pd.DataFrame, planned: pd.Series | None) -> Chart:
    spend, kpi = curve["spend"].to_numpy(), curve["kpi"].to_numpy()
    seen = curve["seen"].to_numpy()

    def draw(axes: Axes) -> None:
        band(axes, spend, curve["lower"], curve["upper"], palette.GREY)
        line(axes, spend, kpi, palette.MUTED, lw=1, ls=(0, (3, 2)))
        band(axes, spend[seen], curve["lower"][seen], curve["upper"][seen])
        line(axes, spend[seen], kpi[seen], lw=2.2)
        for column, face in (("planned", palette.ORANGE), ("current", "white")):
            if planned is not None and planned[column] <= spend[-1]:
                point = planned[column], np.interp(planned[column], spend, kpi)
                axes.plot(*point, "o", ms=6, mfc=face, mec=palette.INK, mew=1)
        axes.set(xlim=(0, spend[-1]), ylim=(0, None))

    return Chart(name, draw, x=tick, left=44, right=16, height=200)


def _bars(weights: pd.DataFrame) -> list[tuple[float, float]]:
    """Heights from 0 to 100. Daily lags are summed into weeks, or they would be hairlines."""
    width = 1 if len(weights) <= MOST_BARS else 7 * -(-len(weights) // (7 * MOST_BARS))
    bars = weights.groupby(weights["lag"] // width)[["weight", "upper"]].sum()
    heights = (100 * bars / bars.max(axis=None)).round(1)
    return list(heights.itertuples(index=False, name=None))


def _notes(channel: pd.Series) -> list[str]:
    weeks = channel["half_life_weeks"]
    time = counted(max(round(7 * weeks), 1), "day") if weeks < 2 else f"{weeks:.1f} weeks"
    notes = [f"Carry-over: half the effect comes within {time}."]
    if channel["carryover"] == "none":
        notes = ["Carry-over: none, by the settings."]
    if pd.notna(frequency := channel.get("best_frequency")):
        notes.append(f"Impressions work best at a frequency of {frequency:.1f}.")
    return notes
