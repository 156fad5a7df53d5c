"""The structural fit: the curves that the tests' gaps imply."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from measurement.estimate import Array
from measurement.report import blocks, palette
from measurement.report.blocks import Table
from measurement.report.canvas import Chart
from measurement.report.formats import amount, percent_tick, ratio, sentence_case, signed, tick
from measurement.report.marks import band, line, zero_line
from measurement.report.measure import Measure

if TYPE_CHECKING:
    from measurement.structural import StructuralFit

MOST_POINTS = 400
MOST_TESTS = 6


def channels_table(fit: "StructuralFit") -> Table:
    table, measure = fit.channels, Measure.of_structure(fit)
    columns = [
        blocks.estimates(sentence_case(measure.name), measure.column(table, "roas"), ratio),
        blocks.estimates(measure.marginal, measure.column(table, "mroas"), ratio),
        blocks.numbers("Half-life, weeks", table["half_life_weeks"], "{:.1f}".format),
    ]
    return Table("Over the whole history", blocks.names(table.index), columns)


def readings_table(fit: "StructuralFit") -> Table:
    table, measure = fit.readings, Measure.of_structure(fit)
    columns = [
        blocks.estimates("As one number", measure.column(table, "iroas"), ratio),
        blocks.estimates("From the curves", measure.column(table, "fitted"), ratio),
        blocks.numbers("Change in spend", table["spend_change"], signed(amount)),
    ]
    return Table(f"{sentence_case(measure.name)} in each test", blocks.names(table.index), columns)


def gap_charts(fit: "StructuralFit") -> list[Chart]:
    """For the latest tests, newest first."""
    tests = sorted(fit.gaps.groupby("experiment"), key=lambda pair: pair[1]["date"].max())
    return [_gap_chart(str(name), gaps) for name, gaps in tests[::-1][:MOST_TESTS]]


def _gap_chart(name: str, gaps: pd.DataFrame) -> Chart:
    def draw(axes: Axes) -> None:
        dates, observed = gaps["date"], gaps["observed"]
        band(axes, dates, gaps["lower"], gaps["upper"])
        line(axes, dates, gaps["fitted"], label="Fitted")
        axes.vlines(dates, observed - gaps["se"], observed + gaps["se"], palette.GREY, lw=1)
        look = {"ls": "", "marker": "o", "ms": 3.5, "label": "Observed, ± one standard error"}
        line(axes, dates, observed, palette.INK, **look)
        zero_line(axes)

    return Chart(f"Gap in {name}", draw, height=230)


def joint_charts(fit: "StructuralFit", channel: str) -> list[Chart]:
    """Each two of a channel's parameters. One that the settings fix is left out."""
    posterior, measure = fit.posterior.sel(channel=channel), Measure.of_structure(fit)
    step = -(-posterior["roas"].size // MOST_POINTS)
    roas, saturation, half_life = (
        posterior[name].to_numpy().ravel()[::step]
        for name in ("roas", "saturation", "half_life_weeks")
    )
    draws = {
        measure.name: np.array([measure.number(value) for value in roas]),
        "saturation": saturation,
        "half-life in weeks": half_life,
    }
    free = [name for name, values in draws.items() if np.ptp(values) > 1e-6 * values.max()]
    return [_joint_chart(draws, up, across) for up, across in combinations(free, 2)]


def _joint_chart(draws: dict[str, Array], up: str, across: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(draws[across], draws[up], "o", color=palette.BLUE, ms=3, mew=0, alpha=0.35)

    x, y = (percent_tick if name == "saturation" else tick for name in (across, up))
    title = sentence_case(f"{up} against {across}")
    return Chart(title, draw, x, y, sentence_case(across), left=44, right=16, height=230)
