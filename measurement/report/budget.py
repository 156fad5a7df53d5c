"""The plan: where the money goes, by which steps, and what that should bring."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from measurement.report import blocks, palette
from measurement.report.blocks import Cell, Column, Table, Tile
from measurement.report.canvas import Chart
from measurement.report.formats import amount, chance, exact, percent, signed, tick
from measurement.report.intervals import Intervals
from measurement.report.marks import lines_chart, rows_chart, stack_chart
from measurement.report.measure import Span, spans

if TYPE_CHECKING:
    from measurement.planning import Plan

MOST_STEPS = 6
MOST_GEO_MOVES = 12
_LIMITS = {"fixed": "fixed", "lower": "at its lower limit", "upper": "at its upper limit"}


def by_move(plan: "Plan") -> pd.DataFrame:
    """The allocation, from the largest rise to the largest cut."""
    table = plan.allocation.assign(move=plan.allocation["planned"] - plan.allocation["current"])
    return table.sort_values("move", ascending=False, kind="stable")


def aim(plan: "Plan") -> str:
    """What the plan maximises, and how much of it there is."""
    settings = plan.settings
    best = f"{signed(amount)(plan.cautious_gain)} a {plan.period}"
    best += ", net of the change in spend" * bool(settings.hurdle)
    return {
        "mean": f"It has the best expected gain: {best}.",
        "quantile": f"It allows for risk: with a {1 - settings.quantile:.0%} chance, the change "
        f"is at least {best}.",
        "cvar": f"It allows for risk: the worst {settings.quantile:.0%} of cases average {best}.",
    }[settings.objective]


def tiles(plan: "Plan") -> list[Tile]:
    per = f"a {plan.period}"
    now = f"now {amount(plan.current_budget)}" if plan.extra_spend else "unchanged"
    shown = [
        blocks.estimate_tile(
            f"Change in {plan.kpi_name} {per}", Span.of(plan.gain), signed(amount)
        ),
        Tile("Chance of a gain", chance(plan.chance_better), f"that it {plan.chance_words}"),
        Tile(f"Budget {per}", amount(plan.budget), now),
        Tile("Rests on untested channels", percent(plan.untested_share), "of the change"),
    ]
    if plan.profit:
        profit = Span.of(plan.profit)
        shown.insert(1, blocks.estimate_tile(f"Change in profit {per}", profit, signed(amount)))
    return shown


def gain_intervals(plan: "Plan") -> Intervals:
    table = by_move(plan)
    return Intervals.by_evidence(spans(table, "gain"), table["evidence"], 0.0)


def allocation_table(plan: "Plan") -> Table:
    table = by_move(plan)
    beyond = np.where(table["beyond_history"], "Past the highest spend it has sustained", "")
    limits = table.get("limit", pd.Series("", table.index))
    changes = [
        Cell(_change(share, move), _LIMITS.get(limit, ""))
        for share, move, limit in zip(table["change"], table["move"], limits, strict=True)
    ]
    columns = [
        blocks.evidence(table["evidence"]),
        blocks.numbers(f"Now, a {plan.period}", table["current"], exact),
    ]
    if not plan.change_nothing:
        columns += [
            blocks.numbers("Planned", table["planned"], exact),
            Column("Change", changes),
            blocks.plot("", gain_intervals(plan)),
            blocks.estimates(f"Change in {plan.kpi_name}", spans(table, "gain"), signed(amount)),
        ]
    if "planned_total" in table:
        columns.append(blocks.numbers("Spend, all dates", table["planned_total"], exact))
    return Table("Channel", blocks.names(table.index, beyond), columns)


def _change(share: float, move: float) -> str:
    return "new" if np.isnan(share) and move else signed(percent)(share)


def ramp_table(plan: "Plan") -> Table:
    """The channels that move, at evenly spread steps if there are too many to show."""
    table = by_move(plan).query("move != 0")
    last = len(plan.ramp) - 1
    steps = np.unique(np.linspace(1, last, MOST_STEPS).round().astype(int))
    columns = [
        blocks.numbers(f"Step {step}" if step else "Now", plan.ramp.loc[step, table.index], exact)
        for step in (0, *steps)
    ]
    return Table("Channel", blocks.names(table.index), columns)


def geo_table(plan: "Plan") -> Table:
    """The largest moves of a plan that shifts money between geos."""
    moves = (plan.by_geo["planned"] - plan.by_geo["current"]).abs()
    table = plan.by_geo.loc[moves[moves > 0].nlargest(MOST_GEO_MOVES).index]
    geos, channels = (table.index.get_level_values(level) for level in ("geo", "channel"))
    columns = [
        blocks.numbers(f"Now, a {plan.period}", table["current"], exact),
        blocks.numbers("Planned", table["planned"], exact),
        blocks.numbers("Change", table["change"], signed(percent)),
        blocks.numbers(f"Change in {plan.kpi_name}", table["gain"], signed(amount)),
    ]
    return Table("Geo and channel", blocks.names(geos, channels), columns)


def gain_chart(plan: "Plan") -> Chart:
    title = f"Change in {plan.kpi_name} a {plan.period}, with {plan.settings.level:.0%} intervals"
    return gain_intervals(plan).chart(title, by_move(plan).index, signed(amount))


def allocation_chart(plan: "Plan") -> Chart:
    table = by_move(plan)
    rows = np.arange(len(table))

    def draw(axes: Axes) -> None:
        axes.barh(rows - 0.18, table["current"], 0.34, color=palette.LAYERS[-1][0], label="Now")
        bars = axes.barh(rows + 0.18, table["planned"], 0.34, color=palette.BLUE, label="Planned")
        changes = map(_change, table["change"], table["move"])
        texts = map("{}  ({})".format, table["planned"].map(amount), changes)
        axes.bar_label(bars, list(texts), padding=4)
        axes.set_ylim(len(table) - 0.4, -0.6)

    title = f"Spend a {plan.period}{': change nothing' * plan.change_nothing}"
    chart = Chart(title, draw, tick, right=110, height=70 + 36 * len(table))
    return rows_chart(chart, rows, table.index)


def schedule_charts(plan: "Plan") -> list[Chart]:
    """For a plan with dates."""
    if (schedule := plan.schedule) is None or len(schedule) < 2:
        return []
    return [stack_chart(f"Planned spend, per {plan.period}", schedule)]


def ramp_chart(plan: "Plan") -> Chart:
    table = by_move(plan)
    largest = table["move"].abs().nlargest(len(palette.LINES)).index
    lines = {name: plan.ramp[name] for name in largest}
    title = f"Spend a {plan.period} on the way to the plan"
    return lines_chart(title, lines, x=_step)


def _step(step: float) -> str:
    return f"Step {step:.0f}" if step else "Now"
