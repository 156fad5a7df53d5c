"""Rows of intervals on one scale. A page sets them in a table, and a PNG on axes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from measurement.report import palette
from measurement.report.canvas import Chart
from measurement.report.formats import Format, ratio, tick
from measurement.report.marks import room_for, rows_chart
from measurement.report.measure import Span

Style = Literal["firm", "loose", "test"]
_LOOKS = {
    "firm": (palette.BLUE, palette.BLUE, "o"),
    "loose": (palette.GREY, "white", "o"),
    "test": (palette.ORANGE, palette.ORANGE, "D"),
}


@dataclass(frozen=True)
class Mark:
    span: Span
    style: Style = "firm"


@dataclass(frozen=True)
class Intervals:
    rows: list[list[Mark]]
    key: dict[Style, str]
    reference: float | None = None
    scale: Format = tick
    # One huge interval must not flatten the others: the scale ends this far past the estimates.
    reach: float = 2.0

    @classmethod
    def by_evidence(
        cls, spans: Iterable[Span], evidence: Iterable[str], reference: float | None
    ) -> "Intervals":
        pairs = zip(spans, evidence, strict=True)
        rows = [[Mark(span, "firm" if kind == "experiment" else "loose")] for span, kind in pairs]
        return cls(rows, {"firm": "Backed by experiment", "loose": "Observational only"}, reference)

    @cached_property
    def limits(self) -> tuple[float, float]:
        points = np.array(
            [(m.span.value, m.span.lower, m.span.upper) for row in self.rows for m in row], float
        ).reshape(-1, 3)
        points[~np.isfinite(points)] = 0
        reach = self.reach * (np.abs(points[:, 0]).max(initial=0) or np.inf)
        shown = np.append(points.clip(-reach, reach), [0, self.reference or 0])
        low, high = shown.min(), shown.max()
        return 1.04 * low, 1.04 * high if high > low else 1.0

    @property
    def legend(self) -> dict[Style, str]:
        """The part of the key that the rows use."""
        used = {mark.style for row in self.rows for mark in row}
        return {style: meaning for style, meaning in self.key.items() if style in used}

    @property
    def ticks(self) -> list[float]:
        low, high = self.limits
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [value for value in values if low <= value <= high]

    def position(self, value: float) -> float:
        """From 0 to 100 along the scale."""
        return round(float(np.interp(value, self.limits, (0, 100))), 1)

    def shows(self, value: float) -> bool:
        return bool(self.limits[0] <= value <= self.limits[1])

    def chart(self, title: str, names: Iterable[str], form: Format = ratio) -> Chart:
        sizes = np.array([len(row) for row in self.rows])
        starts = np.cumsum(sizes + 0.8) - (sizes + 0.8)
        last = starts[-1] + sizes[-1] - 1

        def draw(axes: Axes) -> None:
            key = dict(self.key)
            for start, row in zip(starts, self.rows, strict=True):
                for line, mark in enumerate(row):
                    self._draw(axes, mark, start + line, key.pop(mark.style, None))
                    beside = axes.get_yaxis_transform()
                    text = mark.span.text(form)
                    axes.text(1.02, start + line, text, transform=beside, va="center")
            if self.reference is not None:
                axes.axvline(self.reference, color=palette.MUTED, lw=0.8, ls=(0, (3, 3)), zorder=1)
            axes.set(xlim=self.limits, ylim=(last + 0.9, -0.9))

        right = room_for(mark.span.text(form) for row in self.rows for mark in row)
        chart = Chart(title, draw, self.scale, right=right, height=round(90 + 18 * last))
        return rows_chart(chart, starts + (sizes - 1) / 2, names)

    def _draw(self, axes: Axes, mark: Mark, height: float, meaning: str | None) -> None:
        span, (colour, face, marker) = mark.span, _LOOKS[mark.style]
        axes.plot(np.clip([span.lower, span.upper], *self.limits), [height] * 2, color=colour, lw=2)
        axes.plot(span.value, height, marker, color=colour, mfc=face, ms=6, mew=1.4, label=meaning)
