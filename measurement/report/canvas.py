"""A chart is drawn by one function, whether it becomes an SVG in a page or a panel of a PNG."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import date2num, num2date
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from measurement.report import palette
from measurement.report.formats import Format, label, tick

# Lengths are CSS pixels. Margins are set by hand, since a layout engine would draw all twice.
PIXELS_PER_INCH = 96
WIDTHS = {"third": 310, "half": 440, "wide": 920}
PNG_WIDTH = 760
PNG_SHARPNESS = 1.5
TITLE_HEIGHT = 34
LINE_HEIGHT = 17
SHORTEST_LABEL, LONGEST_LABEL = 5, 120  # characters
_EAST_ASIAN_FONTS = {"Noto Sans CJK JP", "Hiragino Sans", "PingFang SC", "Microsoft YaHei"}


@dataclass(frozen=True)
class Chart:
    """Labelled artists make the legend, so labels are our words. Names go through `name_ends`."""

    title: str
    draw: Callable[[Axes], None]
    x: Format | None = None  # None for dates
    y: Format | None = tick  # None if `draw` sets the ticks
    x_label: str = ""
    whole_x: bool = False
    left: int = 48
    right: int = 22
    height: int = 260


def svg_uri(chart: Chart, size: str) -> str:
    width, buffer = WIDTHS[size], io.BytesIO()
    with _figure(width, chart.height) as figure:
        _place(figure, chart, (0, 0, width, chart.height))
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=blank)
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def png(*panels: Chart) -> bytes:
    """The charts in a grid, each under its title."""
    columns = 1 if len(panels) == 1 else 2 if len(panels) in (2, 4) else 3
    rows = math.ceil(len(panels) / columns)
    width = (PNG_WIDTH, WIDTHS["half"], WIDTHS["third"] + 30)[columns - 1]
    height = max(panel.height for panel in panels) + TITLE_HEIGHT
    buffer = io.BytesIO()
    with _figure(columns * width, rows * height) as figure:
        for position, panel in enumerate(panels):
            left, bottom = position % columns * width, (rows - 1 - position // columns) * height
            _place(figure, panel, (left, bottom, width, height - TITLE_HEIGHT))
            corner = (left + 8) / (columns * width), (bottom + height - 24) / (rows * height)
            title = shortened(panel.title, 0.8 * (width - 16))  # bold type is wider
            figure.text(*corner, title, size=10, weight="bold", color=palette.INK)
        dpi = PNG_SHARPNESS * PIXELS_PER_INCH
        figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None})
    return buffer.getvalue()


def text_width(text: str) -> float:
    with _styled():
        points = text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0]
    return points * PIXELS_PER_INCH / 72


def shortened(name: str, width: float) -> str:
    """As much of the name as fits in `width`."""
    text = label(name, LONGEST_LABEL)
    while (own := text_width(text)) > width and len(text) > SHORTEST_LABEL:
        text = label(name, max(int(len(text) * width / own), SHORTEST_LABEL))
    return text


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": ["sans-serif", "DejaVu Sans", *sorted(_EAST_ASIAN_FONTS & installed)],
        "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "measurement",
        **dict.fromkeys(("figure.facecolor", "axes.facecolor"), "white"),
        **dict.fromkeys(("text.color", "axes.labelcolor", "ytick.color"), palette.MUTED),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
        **dict.fromkeys(("axes.edgecolor", "xtick.color"), palette.GREY),
        "xtick.labelcolor": palette.MUTED,
        "ytick.left": False,
        "ytick.major.size": 0,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.axisbelow": True,
        "grid.color": palette.RULE,
        "grid.linewidth": 0.6,
        "lines.linewidth": 1.6,
        "legend.frameon": False,
        "legend.handlelength": 1.5,
        "legend.handletextpad": 0.5,
        "legend.columnspacing": 1.3,
        "savefig.bbox": "standard",
    }


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_style()), warnings.catch_warnings():
        # A browser draws an SVG's text with its own fonts, whatever this machine lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


@contextmanager
def _figure(width: int, height: int) -> Iterator[Figure]:
    with _styled():
        inches = (width / PIXELS_PER_INCH, height / PIXELS_PER_INCH)
        yield Figure(inches, dpi=PIXELS_PER_INCH)


def _place(figure: Figure, chart: Chart, box: tuple[int, int, int, int]) -> None:
    """Draw in `box`: left, bottom, width and height."""
    left, bottom, width, height = box
    below, above = 26 + LINE_HEIGHT * bool(chart.x_label), 8 + LINE_HEIGHT
    inner = width - chart.left - min(chart.right, 0.3 * width)
    frame = np.array([left + chart.left, bottom + below, inner, height - below - above])
    axes = figure.add_axes(tuple(frame / np.tile(figure.bbox.size, 2)))
    chart.draw(axes)
    if chart.x:
        _number_ticks(axes.xaxis, chart.x, int(inner // 56), chart.whole_x)
    else:
        _date_ticks(axes, int(inner // 70))
    if chart.y:
        _number_ticks(axes.yaxis, chart.y, chart.height // 38)
    axes.set_xlabel(chart.x_label)
    handles, words = axes.get_legend_handles_labels()
    if handles:
        corner = ((4 - chart.left) / inner, 1.01)
        axes.legend(handles, words, loc=corner, ncols=len(handles))


def _number_ticks(axis: Axis, form: Format, most: int, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=whole, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: form(value)))


def _date_ticks(axes: Axes, most: int) -> None:
    """Evenly spaced: whole weeks from the first date, or round numbers of months."""
    first, last = axes.dataLim.intervalx
    margin = 0.015 * (last - first) or 1
    axes.set_xlim(first - margin, last + margin)
    if last - first < 200:
        step = math.ceil((last - first + 1) / most)
        is_daily = step < 3 and (last - first) % 7
        ticks = num2date(np.arange(first, last + 0.5, step if is_daily else 7 * -(-step // 7)))
        words = [f"{when.day} {when:%b}" for when in ticks]
    else:
        months = pd.date_range(num2date(first), num2date(last), freq="MS")
        step = next((n for n in (1, 2, 3, 6, 12, 24, 60, 120) if len(months) <= n * most), 600)
        ticks = months[(12 * months.year + months.month - 1) % step == 0]
        words = [f"{when:%b %Y}" if step < 12 else f"{when:%Y}" for when in ticks]
    axes.set_xticks(date2num(ticks), words)
