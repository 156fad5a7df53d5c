"""Where the KPI came from, date by date."""

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.axes import Axes

from measurement.report import palette
from measurement.report.canvas import Chart
from measurement.report.formats import percent_tick, sentence_case
from measurement.report.marks import band, line, stack_chart, zero_line

if TYPE_CHECKING:
    from measurement.mmm import MMMFit

MEDIA = "media:"


def _own_kpi(fit: "MMMFit") -> str:
    """A KPI that was given a value counts outcomes, whatever its file calls it."""
    return "revenue" if fit.outcome_value is None else "outcomes"


def media_chart(fit: "MMMFit", parts: pd.DataFrame) -> Chart:
    media = {name.removeprefix(MEDIA): parts[name] for name in parts if name.startswith(MEDIA)}
    title = f"{sentence_case(_own_kpi(fit))} that each channel brought, per {fit.data.period.name}"
    return stack_chart(title, pd.DataFrame(media))


def fit_chart(fit: "MMMFit", parts: pd.DataFrame) -> Chart:
    def draw(axes: Axes) -> None:
        dates = parts.index
        line(axes, dates, parts["kpi"], palette.INK, lw=1, label="Actual", zorder=3)
        line(axes, dates, parts["fitted"], palette.SKY, lw=2.4, label="Model")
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
