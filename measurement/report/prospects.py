"""Looking ahead: the plan week by week, other budgets, and the next test."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from measurement.report import blocks, palette
from measurement.report.blocks import Cell, Column, Table
from measurement.report.canvas import Chart, shortened
from measurement.report.experiments import KINDS
from measurement.report.formats import (
    amount,
    chance,
    day,
    listed,
    named,
    percent,
    signed,
    tick,
)
from measurement.report.marks import band, line, name_ends, room_for, zero_line
from measurement.report.measure import spans

if TYPE_CHECKING:
    from measurement.planning import NextTest, Playback, Scenarios


def paces(at_once: "Playback | None", gradual: "Playback | None") -> dict[str, "Playback"]:
    """A plan of a single step has only one pace."""
    if at_once and gradual and np.allclose(at_once.path["cumulative"], gradual.path["cumulative"]):
        gradual = None
    return {name: play for name, play in (("At once", at_once), ("In steps", gradual)) if play}


def paces_chart(plays: Mapping[str, "Playback"]) -> Chart:
    return forward_chart({name: play.path for name, play in plays.items()})


def forward_chart(paths: Mapping[str, pd.DataFrame]) -> Chart:
    def draw(axes: Axes) -> None:
        ends: list[tuple[float, str, str]] = []
        for (name, path), colour in zip(paths.items(), palette.LINES, strict=False):
            line(axes, path["date"], path["cumulative"], colour, lw=2)
            bounds = path["cumulative_lower"], path["cumulative_upper"]
            if ends:  # bands on top of one another turn to mud
                line(axes, path["date"], np.transpose(bounds), colour, lw=0.8, ls=":")
            else:
                band(axes, path["date"], *bounds, colour)
            ends.append((path["cumulative"].iloc[-1], name, colour))
        zero_line(axes)
        name_ends(axes, ends)

    return Chart("Running total of the gain over the current mix", draw, right=room_for(paths))


def paces_table(plays: Mapping[str, "Playback"]) -> Table:
    table = pd.concat([play.summary.iloc[:1] for play in plays.values()])
    last = max(play.path["date"].max() for play in plays.values())
    dips = [
        Cell(amount(dip), day(when)) if dip < 0 else Cell("none")
        for dip, when in zip(table["dip"], table["dip_date"], strict=True)
    ]
    even = [
        Cell("not by then") if pd.isna(when) else Cell(f"week {week:.0f}", day(when))
        for week, when in zip(table["break_even_week"], table["break_even_date"], strict=True)
    ]
    columns = [
        blocks.estimates(f"Gain to {day(last)}", spans(table, "gain"), signed(amount)),
        blocks.numbers("Chance ahead", table["chance_ahead"], chance),
        Column("Deepest dip", dips),
        Column("Ahead from", even),
    ]
    return Table("Pace", blocks.names(plays), columns)


def scenario_table(scenarios: "Scenarios") -> Table:
    table = scenarios.table
    notes = [
        f"Past sustained spend on {listed(map(named, plan.beyond_history), 1)}"
        if plan.beyond_history
        else ""
        for plan in scenarios.plans.values()
    ]
    extra = [plan.extra_spend for plan in scenarios.plans.values()]
    chances = [
        Cell("no change")
        if plan.change_nothing
        else Cell(chance(plan.chance_better), "net of spend" * bool(plan.settings.hurdle))
        for plan in scenarios.plans.values()
    ]
    columns = [
        blocks.numbers("Budget", table["budget"], amount),
        blocks.numbers("Change in spend", extra, signed(amount)),
        blocks.estimates("Gain", spans(table, "gain"), signed(amount)),
        Column("Chance of a gain", chances),
        blocks.numbers("On untested channels", table["untested_share"], percent),
    ]
    if "profit" in table:
        columns.insert(3, blocks.numbers("Change in profit", table["profit"], signed(amount)))
    return Table("Scenario", blocks.names(table.index, notes), columns)


def frontier_chart(scenarios: "Scenarios") -> Chart:
    frontier = scenarios.frontier

    def draw(axes: Axes) -> None:
        budget = frontier["budget"]
        band(axes, budget, frontier["gain_lower"], frontier["gain_upper"])
        line(axes, budget, frontier["gain"], label="Planned mix")
        scaled = frontier["gain_at_current_mix"]
        line(axes, budget, scaled, palette.MUTED, lw=1.1, ls=(0, (3, 2)), label="Current mix")
        zero_line(axes)
        if not scenarios.table.empty:
            _name_points(axes, scenarios.table[["budget", "gain"]])

    return Chart("What each budget can gain over today's", draw, x=tick, x_label="Budget")


def _name_points(axes: Axes, points: pd.DataFrame) -> None:
    """A name that would print over another, or off the edge, is left to the table."""
    axes.plot(*points.to_numpy().T, "o", color=palette.ORANGE, ms=6, mec="white", mew=0.8)
    axes.autoscale_view()
    taken: list[Bbox] = []
    for name, point in zip(points.index, points.to_numpy(), strict=True):
        text = axes.annotate(
            shortened(name, 120), tuple(point), (-3, 6), textcoords="offset points", ha="right"
        )
        box = text.get_window_extent()
        if box.x0 < axes.bbox.x0 or box.count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)


def ranking_table(next_test: "NextTest") -> Table:
    """The channels that a test could read."""
    table = next_test.ranking[next_test.ranking["testable"].astype(bool)]
    designs = [
        Cell(KINDS[kind], f"{weeks:g} weeks")
        for kind, weeks in zip(table["kind"], table["weeks"], strict=True)
    ]
    columns = [
        blocks.evidence(table["evidence"]),
        Column("Best test", designs),
        blocks.numbers("Chance to detect", table["power"], chance),
        blocks.numbers("Better plan gains", table["benefit"], amount),
        blocks.numbers("Test costs", table["cost"], amount),
        blocks.numbers("Net", table["net"], signed(amount)),
    ]
    return Table("Channel", blocks.names(table.index), columns)


def obstacles_table(next_test: "NextTest") -> Table:
    """Why a channel cannot be tested, unless the summary gives the one reason for them all."""
    reasons = next_test.ranking["note"][~next_test.ranking["testable"].astype(bool)]
    reasons = reasons[[reason not in next_test.summary for reason in reasons]]
    return Table(
        "Cannot be tested now", blocks.names(reasons.index), [blocks.prose("Why", reasons)]
    )
