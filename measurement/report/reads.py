"""A finished test's result, and a running test's delivery."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from measurement.geo.estimators import LABELS
from measurement.geo.reading import describe
from measurement.report import blocks, experiments, palette
from measurement.report.blocks import Cell, Column, Table, Tile
from measurement.report.canvas import Chart
from measurement.report.formats import (
    MISSING,
    amount,
    fine_percent,
    listed,
    p_value,
    ratio,
    sentence_case,
    signed,
)
from measurement.report.marks import band, line, zero_line
from measurement.report.measure import Span

if TYPE_CHECKING:
    from measurement.geo import Monitor, Reading

LEAST_HISTORY = 26
MOST_WEIGHTS = 8
_OUTCOMES = {
    "above_threshold": Cell("Beats threshold", tone="good"),
    "below_threshold": Cell("Below threshold", tone="warn"),
    "effect": Cell("Effect found", tone="firm"),
    "inconclusive": Cell("Inconclusive", tone="loose"),
    "invalid": Cell("Cannot be used", tone="bad"),
}


def method_name(method: str) -> str:
    return sentence_case(LABELS[method])


def outcome(reading: "Reading") -> Cell:
    return _OUTCOMES[reading.outcome]


def headline(reading: "Reading") -> str:
    if reading.cells:
        return f"{len(reading.cells)} treatments were tested against one control."
    channel = listed(reading.test.channels) or "the spend"
    if reading.outcome != "effect":
        holds_zero = reading.incremental.lower <= 0 <= reading.incremental.upper
        doubt = ", which is not the same as no effect" if holds_zero else " against its threshold"
        return {
            "invalid": "This test's result cannot be used.",
            "inconclusive": f"The test is inconclusive{doubt}.",
            "above_threshold": f"The test shows that {channel} beats its threshold.",
            "below_threshold": f"The test shows that {channel} falls short of its threshold.",
        }[reading.outcome]
    if reading.iroas is None or reading.iroas.value <= 0:
        verb = "raised" if reading.incremental.value > 0 else "lowered"
        return f"The test {verb} the KPI by {fine_percent(abs(reading.lift.value))}."
    if reading.cost_per_outcome:
        return f"Each extra outcome from {channel} cost {ratio(reading.cost_per_outcome.value)}."
    return f"In this test, {channel} returned {ratio(reading.iroas.value)} for every 1 spent."


def detail(reading: "Reading") -> str:
    if reading.cells:
        return " ".join(_in_brief(name, cell) for name, cell in reading.cells.items())
    if not reading.passed:
        return "It failed a check, so no effect is shown."
    lift = Span.of(reading.lift).text(signed(fine_percent))
    sentences = [f"With {reading.level:.0%} intervals, the KPI changed by {lift}."]
    if reading.iroas:
        name, span = _return(reading)
        sentences.append(f"{name} was {span.text(ratio)}.")
    if threshold := reading.test.threshold:
        needs_spend = reading.iroas is None and threshold.lift is None
        unjudged = ", which needs a change of spend" * needs_spend
        sentences.append(f"The threshold is {describe(threshold)}{unjudged}.")
    return " ".join(sentences)


def _in_brief(name: str, cell: "Reading") -> str:
    lift = f", with a lift of {Span.of(cell.lift).text(signed(fine_percent))}" * cell.passed
    return f"{name}: {outcome(cell).text.lower()}{lift}."


def _return(reading: "Reading") -> tuple[str, Span]:
    if reading.cost_per_outcome:
        return "Cost per outcome", Span.of(reading.cost_per_outcome)
    return "Incremental ROAS", Span.of(reading.iroas) if reading.iroas else Span(*[np.nan] * 3)


def tiles(reading: "Reading") -> list[Tile]:
    shown = [
        blocks.estimate_tile("Change in the KPI", Span.of(reading.incremental), signed(amount)),
        blocks.estimate_tile("Lift", Span.of(reading.lift), signed(fine_percent)),
    ]
    if reading.spend_change:
        spend = Tile("Change in spend", signed(amount)(reading.spend_change), "as delivered")
        shown = [blocks.estimate_tile(*_return(reading), ratio), *shown, spend]
    placebos = f"the least possible is {p_value(reading.smallest_p)}" * bool(reading.placebos)
    return [*shown, Tile("p-value", p_value(reading.p_value), placebos)]


def method_facts(reading: "Reading") -> dict[str, str]:
    placebos = f", from {reading.placebos:,} placebos" * bool(reading.placebos)
    return {
        "Counterfactual": method_name(reading.method),
        "Intervals": f"{reading.level:.0%}, by {reading.inference} inference{placebos}",
    }


def cells_table(reading: "Reading") -> Table:
    """A cell that failed its checks shows no figures."""
    cells = list(reading.cells.values())
    title = _return(max(cells, key=lambda cell: cell.iroas is not None))[0]
    figures = [
        blocks.estimates(title, (_return(cell)[1] for cell in cells), ratio),
        blocks.estimates("Lift", (Span.of(cell.lift) for cell in cells), signed(fine_percent)),
        blocks.numbers("Change in spend", (c.spend_change or 0 for c in cells), signed(amount)),
        blocks.numbers("p-value", (cell.p_value for cell in cells), p_value),
    ]
    shown = []
    for column in figures:
        pairs = zip(column.cells, cells, strict=True)
        shown.append(Column(column.title, [own if c.passed else Cell(MISSING) for own, c in pairs]))
    names = blocks.names(reading.cells, (experiments.subject(cell.test) for cell in cells))
    outcomes = Column("Outcome", [outcome(cell) for cell in cells], "word")
    return Table("Cell", names, [outcomes, *shown])


def contrasts_table(reading: "Reading", contrasts: pd.DataFrame) -> Table:
    sound = [name for name, cell in reading.cells.items() if cell.passed]
    table = contrasts[contrasts["cell"].isin(sound) & contrasts["against"].isin(sound)]
    measures = {"lift": ("Lift", fine_percent), "iroas": ("KPI per unit of spend", ratio)}
    names, differences = [], []
    for row in table.itertuples():
        what, form = measures[row.measure]
        span = Span(row.difference, row.lower, row.upper)
        names.append(Cell(f"{row.cell} less {row.against}", what))
        differences.append(Cell(signed(form)(span.value), span.range(signed(form))))
    p_values = blocks.numbers("p-value", table["p_value"], p_value)
    return Table("Comparison", names, [Column("Difference", differences), p_values])


def weights_table(reading: "Reading") -> Table:
    weights = reading.weights.sort_values(key=abs, ascending=False).head(MOST_WEIGHTS)
    return Table(
        "Control geo", blocks.names(weights.index), [blocks.numbers("Weight", weights, ratio)]
    )


def _recent(reading: "Reading") -> pd.DataFrame:
    """The test with some history. Lines break over dates that an earlier test took out."""
    path = reading.path.replace([np.inf, -np.inf], np.nan)
    during = int((path["phase"] != "pre").sum())
    path = path.tail(during + max(LEAST_HISTORY, 3 * during))
    steps = np.diff(path.index)
    gaps = path.index[:-1][steps > 1.5 * steps.min()] + steps.min()
    return path.reindex(path.index.union(gaps))


def _shade(axes: Axes, path: pd.DataFrame) -> None:
    half = np.diff(path.index).min() / 2
    for phase, colour in (("test", palette.SAND), ("cooldown", palette.CREAM)):
        if len(dates := path.index[path["phase"] == phase]):
            ends = dates[0] - half, dates[-1] + half
            axes.axvspan(*ends, color=colour, lw=0, zorder=0, label=sentence_case(phase))


def path_chart(reading: "Reading") -> Chart:
    path = _recent(reading)

    def draw(axes: Axes) -> None:
        line(axes, path.index, path["actual"], palette.INK, label="Actual")
        line(axes, path.index, path["counterfactual"], ls="--", label="Without the test")
        _shade(axes, path)

    return Chart(f"KPI {'in all' if reading.test.national else 'in the treated'} geos", draw)


def effect_chart(reading: "Reading") -> Chart:
    path = _recent(reading)

    def draw(axes: Axes) -> None:
        band(axes, path.index, path["effect_lower"], path["effect_upper"])
        line(axes, path.index, path["effect"], marker="o", ms=2.5)
        zero_line(axes)
        _shade(axes, path)

    return Chart("The gap: actual, less without the test", draw)


def cumulative_charts(reading: "Reading") -> list[Chart]:
    """For the test, or for each of its cells, unless it failed its checks."""
    parts = {f" in {name}": cell for name, cell in reading.cells.items()} or {"": reading}
    return [
        _cumulative_chart(part, f"Running total of the effect{where}")
        for where, part in parts.items()
        if part.passed
    ]


def _cumulative_chart(reading: "Reading", title: str) -> Chart:
    path = _recent(reading).dropna(subset="cumulative")

    def draw(axes: Axes) -> None:
        band(axes, path.index, path["cumulative_lower"], path["cumulative_upper"])
        line(axes, path.index, path["cumulative"])
        zero_line(axes)

    return Chart(title, draw)


def delivery_chart(monitor: "Monitor") -> Chart:
    table = monitor.delivery

    def draw(axes: Axes) -> None:
        line(axes, table.index, table["actual"], palette.INK, marker="o", label="Actual")
        line(axes, table.index, table["counterfactual"], ls="--", label="Without the test")
        zero_line(axes)

    return Chart("Spend on the tested channels in the treated geos", draw)
