"""What a test can detect: a new design, or the power check of a test on the calendar."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from measurement.experiment import Experiment
from measurement.names import counted
from measurement.report import blocks, experiments, palette, reads
from measurement.report.blocks import Cell, Column, Table, Tile
from measurement.report.canvas import Chart
from measurement.report.formats import (
    MISSING,
    amount,
    chance,
    days,
    fine_percent,
    listed,
    p_value,
    percent,
    percent_tick,
    ratio,
    sentence_case,
    signed,
    tick,
)
from measurement.report.intervals import Intervals, Mark
from measurement.report.marks import line, lines_chart
from measurement.report.measure import Span

if TYPE_CHECKING:
    from measurement.geo import Design, PowerCheck


def headline(power: "PowerCheck") -> str:
    if not power.passed:
        return "Not testable as it stands: the history fails a check."
    if not np.isfinite(power.mde):
        return "Not testable: no lift, however large, would be found."
    finds = f"it can find a lift of {fine_percent(power.mde)} or more"
    if power.expected_lift is None:
        return f"Testable: {finds}."
    verdict, joint = ("Testable", "and") if power.testable else ("Not testable", "but only")
    return f"{verdict}: {finds}, {joint} {fine_percent(power.expected_lift)} is expected."


def detail(power: "PowerCheck") -> str:
    if power.expected_lift is None and power.budget_needed is None:
        return "No expected effect was given to judge that against." * power.testable
    return " ".join(power.advice)


def tiles(power: "PowerCheck") -> list[Tile]:
    found = f"found {percent(power.target_power)} of the time"
    shown = [Tile("Detectable lift", fine_percent(power.mde), found)]
    if power.power is not None and power.expected_lift is not None:
        expected = f"at the expected lift of {fine_percent(power.expected_lift)}"
        shown.append(Tile("Chance to detect", chance(power.power), expected))
    if power.detectable_iroas and power.spend_change:
        change = f"iROAS, on spend of {amount(power.spend_change)}"
        shown.append(Tile("Detectable return", ratio(power.detectable_iroas), change))
    if power.budget_needed is not None:
        least = "the least change of spend that would show"
        shown.append(Tile("Budget needed", amount(power.budget_needed), least))
    usual = f"of the treated geos' usual {amount(power.baseline)}"
    return [*shown, Tile("KPI at risk", amount(power.revenue_at_risk), usual)]


def power_chart(power: "PowerCheck") -> Chart:
    curve = power.power_curve

    def draw(axes: Axes) -> None:
        line(axes, curve["lift"], curve["power"], lw=2)
        if np.isfinite(power.mde):
            corner = [0, power.mde, power.mde], [power.target_power, power.target_power, 0]
            words = f"Smallest detectable, {fine_percent(power.mde)}"
            line(axes, *corner, palette.MUTED, lw=1, ls=(0, (3, 2)), label=words)
        if power.expected_lift is not None and power.expected_lift <= curve["lift"].max():
            words = f"Expected, {fine_percent(power.expected_lift)}"
            line(
                axes, [power.expected_lift], [power.power], palette.ORANGE, ms=7, ls="", label=words
            )
        axes.set(xlim=(0, None), ylim=(0, 1.03))

    title = "Chance that the test detects a lift"
    return Chart(title, draw, percent_tick, percent_tick, "Size of the true lift")


def cells_table(power: "PowerCheck") -> Table:
    cells = power.cells.values()
    verdicts = [
        Cell("Testable", tone="good") if cell.testable else Cell("Not testable", tone="bad")
        for cell in cells
    ]
    powers = [Cell(MISSING if cell.power is None else chance(cell.power)) for cell in cells]
    columns = [
        Column("Verdict", verdicts, "word"),
        blocks.numbers("Smallest detectable lift", (cell.mde for cell in cells), fine_percent),
        Column("Chance to detect", powers),
        blocks.numbers("KPI at risk", (cell.revenue_at_risk for cell in cells), amount),
    ]
    return Table("Cell", blocks.names(power.cells), columns)


def _aa_intervals(power: "PowerCheck") -> Intervals:
    lifts = power.aa[["lift", "lower", "upper"]].to_numpy()
    rows = [[Mark(Span(*lift), "loose")] for lift in lifts]
    return Intervals(rows, {}, 0.0, percent_tick, reach=np.inf)


def _aa_windows(power: "PowerCheck") -> list[str]:
    return list(map(days, power.aa["start"], power.aa["end"]))


def aa_table(power: "PowerCheck") -> Table:
    intervals = _aa_intervals(power)
    columns = [
        blocks.plot("", intervals),
        blocks.estimates(
            "Lift found", (row[0].span for row in intervals.rows), signed(fine_percent)
        ),
        blocks.numbers("p-value", power.aa["p_value"], p_value),
    ]
    return Table("Past window", blocks.names(_aa_windows(power)), columns)


def aa_chart(power: "PowerCheck") -> Chart:
    title = "A/A: the lift found when nothing was changed"
    return _aa_intervals(power).chart(title, _aa_windows(power), signed(fine_percent))


def tradeoff_chart(design: "Design") -> Chart:
    table = design.mde_table[np.isfinite(design.mde_table["mde"])]
    lines = {
        counted(geos, "geo"): rows.set_index("periods")["mde"].sort_index()
        for geos, rows in table.groupby("geos")
    }
    title = "Smallest detectable lift, by length and geos treated"
    chart = lines_chart(title, lines, tick)
    return replace(chart, y=percent_tick, x_label=f"{sentence_case(design.period.name)}s")


def has_tradeoffs(design: "Design") -> bool:
    return bool(np.isfinite(design.mde_table["mde"].astype(float)).sum() > 1)


def tradeoff_table(design: "Design") -> Table:
    """Geos treated down the side, and lengths across."""
    table = design.mde_table
    grid = table.pivot_table("mde", "geos", "periods")
    shares = table.groupby("geos")["share"].mean()[grid.index]
    names = [
        Cell(counted(geos, "geo"), f"{percent(share)} of KPI") for geos, share in shares.items()
    ]
    columns = [
        blocks.numbers(counted(periods, design.period.name), grid[periods], fine_percent)
        for periods in grid
    ]
    return Table("Treated", names, columns)


def subject(design: "Design") -> str:
    settings = design.settings
    channels = f" of {listed(settings.channels)}" if settings.channels else ""
    size = (
        f"{counted(len(design.treated), 'geo')} for {counted(design.periods, design.period.name)}"
    )
    return f"{sentence_case(experiments.KINDS[settings.kind])}{channels} in {size}"


def facts(design: "Design", test: Experiment | None) -> dict[str, str]:
    return {
        "Dates": days(test.start, test.end) if test else "",
        "Length": counted(design.periods, design.period.name),
        "Cooldown": counted(design.cooldown, design.period.name) if design.cooldown else "None",
        "Assignment": sentence_case(design.scheme.replace("_", " "))
        + " randomisation" * (design.scheme != "matched_markets"),
        "Counterfactual": reads.method_name(design.settings.method),
        "Treated share": f"{percent(design.treated_share)} of the KPI",
        **experiments.groups(Control=design.control, Excluded=design.excluded),
    }


def targeting_table(design: "Design") -> Table:
    """Every geo in which spend must change."""
    table = design.targeting.query("group == 'treated'").sort_values("share", ascending=False)
    columns = [blocks.numbers("Share of the KPI", table["share"], fine_percent)]
    if design.cells:
        columns.insert(0, blocks.prose("Cell", table["cell"]))
    return Table("Treated geo", blocks.names(table["geo"], table["note"].fillna("")), columns)
