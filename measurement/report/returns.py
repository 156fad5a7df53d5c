"""What each channel returns, and what the experiments did to that answer."""

from typing import TYPE_CHECKING

import pandas as pd

from measurement.report import blocks
from measurement.report.blocks import Cell, Column, Table
from measurement.report.canvas import Chart
from measurement.report.formats import amount, percent, ratio, sentence_case, signed
from measurement.report.intervals import Intervals, Mark, Style
from measurement.report.measure import Measure, Span, spans

if TYPE_CHECKING:
    from measurement.mmm import MMMFit

_SOURCES: dict[str, tuple[Style, str]] = {
    "uncalibrated": ("loose", "Model alone"),
    "experiment": ("test", "Experiment alone"),
    "calibrated": ("firm", "Calibrated"),
}
_VERDICTS = {
    "compatible": Cell("Compatible", tone="good"),
    "warning": Cell("Warning", tone="warn"),
    "conflict": Cell("Conflict", tone="bad"),
}


def ranked(fit: "MMMFit") -> pd.DataFrame:
    return fit.channels.sort_values("roas", ascending=False, kind="stable")


def return_intervals(fit: "MMMFit", break_even: float | None = None) -> Intervals:
    channels, measure = ranked(fit), Measure.of_model(fit)
    reference = measure.number(break_even) if break_even else None if measure.is_cost else 1.0
    return Intervals.by_evidence(measure.column(channels, "roas"), channels["evidence"], reference)


def returns_chart(fit: "MMMFit") -> Chart:
    what = sentence_case(Measure.of_model(fit).name)
    title = f"{what} by channel, with {fit.settings.level:.0%} intervals"
    return return_intervals(fit).chart(title, ranked(fit).index)


def returns_table(fit: "MMMFit", break_even: float | None) -> Table:
    channels, measure = ranked(fit), Measure.of_model(fit)
    columns = [
        blocks.evidence(channels["evidence"]),
        blocks.plot("", return_intervals(fit, break_even)),
        blocks.estimates(sentence_case(measure.name), measure.column(channels, "roas"), ratio),
        blocks.estimates(measure.marginal, measure.column(channels, "mroas"), ratio),
        blocks.numbers("Spend", channels["spend"], amount),
        blocks.estimates(sentence_case(measure.kpi), spans(channels, "contribution"), amount),
    ]
    if "cost_per_outcome" in channels and not measure.is_cost:
        costs = spans(channels, "cost_per_outcome")
        columns.insert(3, blocks.estimates("Cost per outcome", costs, ratio))
    return Table("Channel", blocks.names(channels.index, _cautions(channels)), columns)


def _cautions(channels: pd.DataFrame) -> list[str]:
    # Imported here, so that an experiment's page does not load the model.
    from measurement.mmm.health import HIDDEN_DEMAND_SHARE, MOSTLY_PRIOR

    flags = {
        "Mostly assumed: the data says little.": channels["prior_share"] > MOSTLY_PRIOR,
        "Its spend may follow demand.": channels["hidden_demand"] > HIDDEN_DEMAND_SHARE,
    }
    return [" ".join(row.index[row]) for _, row in pd.DataFrame(flags).iterrows()]


def organic_table(fit: "MMMFit") -> Table:
    organic, title = fit.organic(), sentence_case(Measure.of_model(fit).kpi)
    column = blocks.estimates(title, spans(organic, "contribution"), amount)
    return Table("Unpaid channel", blocks.names(organic.index), [column])


def tested(fit: "MMMFit") -> pd.DataFrame:
    """The comparison's rows for tested channels, largest spend first."""
    by_spend = fit.channels["spend"].sort_values(ascending=False).index
    return fit.comparison.loc[by_spend].query("tested")


def comparison_intervals(fit: "MMMFit", table: pd.DataFrame) -> Intervals:
    measure = Measure.of_model(fit)
    rows = [
        [
            Mark(measure.shown(Span.at(row, source)), style)
            for source, (style, _) in _SOURCES.items()
            if pd.notna(row[source])
        ]
        for row in table.to_dict("records")
    ]
    return Intervals(rows, dict(_SOURCES.values()))


def comparison_chart(fit: "MMMFit") -> Chart:
    table, what = tested(fit), sentence_case(Measure.of_model(fit).name)
    return comparison_intervals(fit, table).chart(f"{what}: model against experiments", table.index)


def comparison_table(fit: "MMMFit") -> Table:
    table = tested(fit)
    return Table("Tested channel", blocks.names(table.index), _compared(fit, table))


def untested_table(fit: "MMMFit") -> Table:
    """Credit that a tested channel loses or wins has to come from somewhere."""
    table, measure = fit.comparison.query("not tested"), Measure.of_model(fit)
    moved = table["calibrated"].map(measure.number) / table["uncalibrated"].map(measure.number) - 1
    order = moved.abs().sort_values(ascending=False).index
    columns = _compared(fit, table.loc[order])
    columns.append(blocks.numbers("Moved by", moved[order], signed(percent)))
    return Table("Untested channel", blocks.names(order), columns)


def _compared(fit: "MMMFit", table: pd.DataFrame) -> list[Column]:
    measure = Measure.of_model(fit)
    figures = [
        blocks.estimates(title, measure.column(table, source), ratio)
        for source, (_, title) in _SOURCES.items()
        if table[source].notna().any()
    ]
    return [blocks.plot("", comparison_intervals(fit, table)), *figures]


def evidence_table(fit: "MMMFit") -> Table:
    """Each test beside the model's answer for the same geos, dates and change of spend."""
    table, measure = fit.calibration.query("status != 'left out'"), Measure.of_model(fit)
    notes = table["channels"].where(table["status"] == "used", table["channels"] + "; held back")
    titles = {"model": "Model alone", "experiment": "Experiment", "calibrated": "Calibrated"}
    figures = [
        blocks.estimates(title, measure.normal(table, source, fit.settings.level), ratio)
        for source, title in titles.items()
    ]
    verdicts = Column("Verdict", [_VERDICTS[verdict] for verdict in table["verdict"]], "word")
    distance = blocks.numbers("Distance (z)", table["z"].abs(), "{:.1f}".format)
    return Table("Test", blocks.names(table.index, notes), [*figures, distance, verdicts])


def advice(fit: "MMMFit") -> list[tuple[str, str]]:
    """What to look for, with the channels that it concerns."""
    apart = fit.calibration[fit.calibration["advice"] != ""]
    return [
        (", ".join(rows["channels"].unique()), str(text)) for text, rows in apart.groupby("advice")
    ]
