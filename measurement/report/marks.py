"""The strokes that charts share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from measurement.report import palette
from measurement.report.canvas import LINE_HEIGHT, Chart, shortened, text_width
from measurement.report.formats import Format

WIDEST_NAME = 220


def band(axes: Axes, x: Any, lower: Any, upper: Any, colour: str = palette.BLUE) -> None:
    axes.fill_between(x, lower, upper, color=colour, alpha=0.16, lw=0)


def line(axes: Axes, x: Any, y: Any, colour: str = palette.BLUE, **look: Any) -> None:
    """A line that still shows when it has a single point."""
    axes.plot(x, y, color=colour, **{"marker": "o" if len(x) == 1 else "", "ms": 4} | look)


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=palette.MUTED, lw=0.8, zorder=1.5)


def name_ends(axes: Axes, ends: Sequence[tuple[float, str, str]]) -> None:
    """Write each (height, name, colour) beside the right edge, nudged clear of its neighbours."""
    low, high = axes.get_ylim()
    step = 0.9 * LINE_HEIGHT / axes.bbox.height
    ends = sorted(ends)
    ladder = step * np.arange(len(ends))
    wanted = (np.array([height for height, _, _ in ends]) - low) / (high - low)
    places = np.maximum.accumulate(wanted - ladder).clip(0.02, 1 - ladder[-1]) + ladder
    room = axes.figure.bbox.x1 - axes.bbox.x1 - 0.012 * axes.bbox.width - 4
    for place, (_, name, colour) in zip(places, ends, strict=True):
        text = shortened(name, room)
        axes.text(1.012, place, text, transform=axes.transAxes, color=colour, va="center")


def room_for(names: Iterable[str]) -> int:
    return round(24 + max(text_width(shortened(name, WIDEST_NAME)) for name in names))


def lines_chart(title: str, lines: Mapping[str, pd.Series], x: Format) -> Chart:
    """A few lines over whole numbers, up from zero, each named at its end."""

    def draw(axes: Axes) -> None:
        ends = []
        for (name, series), colour in zip(lines.items(), palette.LINES, strict=False):
            line(axes, series.index, series, colour, marker="o", ms=3)
            ends.append((series.iloc[-1], name, colour))
        axes.set_ylim(bottom=0)
        name_ends(axes, ends)

    return Chart(title, draw, x, whole_x=True, right=room_for(lines))


def stack_chart(title: str, series: pd.DataFrame) -> Chart:
    """The largest columns by date, and the rest as one: more fills cannot be told apart."""
    order, most = series.sum().sort_values(ascending=False).index, len(palette.LAYERS)
    own = series[order if len(order) <= most else order[: most - 1]]
    # The steadiest go at the bottom, since a layer's bursts shake all those above it.
    layers = [(name, own[name]) for name in own.std().sort_values().index]
    if len(rest := order[own.shape[1] :]):
        layers.append((f"{len(rest)} others", series[rest].sum(axis=1)))
    names, heights = [name for name, _ in layers], np.array([layer for _, layer in layers])
    fills, inks = zip(*palette.LAYERS[: len(layers)], strict=True)

    def draw(axes: Axes) -> None:
        axes.stackplot(series.index, heights, colors=fills, lw=0)
        recent = heights[:, -max(len(series) // 50, 1) :].mean(axis=1)
        name_ends(axes, list(zip(recent.cumsum() - recent / 2, names, inks, strict=True)))

    return Chart(title, draw, right=room_for(names), height=290)


def rows_chart(chart: Chart, heights: Iterable[float], names: Iterable[str]) -> Chart:
    """The chart with names down its left side, and numbers along the bottom."""
    labels = [shortened(name, WIDEST_NAME) for name in names]

    def draw(axes: Axes) -> None:
        chart.draw(axes)
        axes.set_yticks(list(heights), labels, color=palette.INK)
        axes.grid(False, axis="y")
        axes.grid(True, axis="x")

    return replace(chart, draw=draw, y=None, left=room_for(labels))
