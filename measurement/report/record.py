"""Looking back: how the answers changed, and how earlier plans turned out."""

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.axes import Axes

from measurement.changes import CAUSES, Changes
from measurement.report import blocks, palette
from measurement.report.blocks import Cell, Column, Table
from measurement.report.canvas import Chart
from measurement.report.formats import (
    amount,
    day,
    exact,
    fine_percent,
    percent,
    ratio,
    sentence_case,
    signed,
)
from measurement.report.marks import band, line, lines_chart
from measurement.report.measure import Measure

if TYPE_CHECKING:
    from measurement.mmm import MMMFit
    from measurement.planning import Tracking

MOST_PLANS = 6
MOST_REFRESHES = 26


def changes_table(changes: Changes, measure: Measure) -> Table:
    """Causes are shares of the earlier return, so that they add up whatever the measure."""
    table = changes.table.sort_values("in_sd", key=abs, ascending=False, na_position="first")
    shares = table[["change", *CAUSES]].div(table["before"], axis=0)
    causes = [
        blocks.numbers(_words(cause), shares[cause], signed(fine_percent))
        for cause in CAUSES
        if shares[cause].abs().max() > 0
    ]
    main = [
        Cell("Unexplained jump", _words(cause), "warn") if jump else Cell(_words(cause))
        for cause, jump in zip(table["main_cause"], table["unexplained_jump"], strict=True)
    ]
    columns = [
        blocks.numbers("Before", table["before"].map(measure.number), ratio),
        blocks.numbers("Now", table["after"].map(measure.number), ratio),
        blocks.numbers("Change in return", shares["change"], signed(fine_percent)),
        *causes,
        Column("Main cause", main, "word"),
    ]
    return Table("Channel", blocks.names(table.index), columns)


def _words(cause: str) -> str:
    return sentence_case(cause.replace("_", " "))


def refreshes_chart(past: pd.DataFrame, fit: "MMMFit") -> Chart:
    """The largest channels over the last refreshes, this one included."""
    measure = Measure.of_model(fit)
    earlier = past.pivot(index=["refresh", "data_end"], columns="channel", values="roas")
    earlier = earlier.iloc[1 - MOST_REFRESHES :]
    ends = [*earlier.index.get_level_values("data_end"), fit.data.last_day]
    largest = fit.channels["spend"].nlargest(len(palette.LINES)).index
    table = pd.concat([earlier, fit.channels[["roas"]].T], ignore_index=True)[largest]
    labels = {number: f"{end.day} {end:%b}" for number, end in enumerate(ends)}
    title = f"{sentence_case(measure.name)} at each refresh, by the last day of its data"
    lines = dict(table.map(measure.number).items())
    return lines_chart(title, lines, x=lambda number: labels.get(round(number), ""))


def plans_table(tracking: "Tracking", period: str) -> Table:
    table = tracking.summary.iloc[::-1].head(MOST_PLANS)
    columns = [
        blocks.numbers(f"{sentence_case(period)}s since", table["periods"], "{:.0f}".format),
        blocks.numbers("Move carried out", table["followed"], percent),
        blocks.numbers("Forecast", table["forecast"], amount),
        blocks.numbers("At actual spend", table["at_actual_spend"], amount),
        blocks.numbers("Actual", table["actual"], amount),
        blocks.numbers("Average miss", table["error"], fine_percent),
        blocks.numbers("Within the interval", table["coverage"], percent),
    ]
    return Table("Plan of", blocks.names(map(day, table.index)), columns)


def longest_followed(tracking: "Tracking") -> pd.Timestamp:
    """The newest of the plans with the longest record."""
    return tracking.summary["periods"].iloc[::-1].idxmax()


def spend_table(tracking: "Tracking") -> Table:
    own = tracking.spend[tracking.spend["made_on"] == longest_followed(tracking)]
    totals = own.groupby("channel", sort=False)[["planned", "actual"]].sum()
    totals = totals.sort_values("planned", ascending=False)
    off = totals["actual"] / totals["planned"].where(totals["planned"] > 0) - 1
    columns = [
        blocks.numbers("Planned", totals["planned"], exact),
        blocks.numbers("Spent", totals["actual"], exact),
        blocks.numbers("Off by", off, signed(percent)),
    ]
    title = f"Spend since the plan of {day(longest_followed(tracking))}"
    return Table(title, blocks.names(totals.index), columns)


def forecast_chart(tracking: "Tracking") -> Chart:
    made_on = longest_followed(tracking)
    path = tracking.kpi[tracking.kpi["made_on"] == made_on]

    def draw(axes: Axes) -> None:
        dates = path["date"]
        band(axes, dates, path["lower"], path["upper"])
        line(axes, dates, path["actual"], palette.INK, marker="o", lw=1, label="Actual", zorder=3)
        line(axes, dates, path["forecast"], label="Forecast")
        restated = path["at_actual_spend"]
        line(axes, dates, restated, palette.ORANGE, ls=(0, (3, 2)), label="At actual spend")

    return Chart(f"The forecast of {day(made_on)} against what happened", draw)
