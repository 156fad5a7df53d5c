"""Estimates with their ranges, and the unit in which a reader thinks of a return."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from measurement.estimate import Estimate
from measurement.report.formats import NO_LIMIT, Format, ratio

if TYPE_CHECKING:
    from measurement.mmm import MMMFit
    from measurement.structural import StructuralFit


@dataclass(frozen=True)
class Span:
    value: float
    lower: float
    upper: float

    @classmethod
    def of(cls, estimate: Estimate) -> "Span":
        return cls(estimate.value, estimate.lower, estimate.upper)

    @classmethod
    def at(cls, row: Mapping[str, Any] | pd.Series, column: str) -> "Span":
        return cls(row[column], row[f"{column}_lower"], row[f"{column}_upper"])

    def range(self, form: Format) -> str:
        if np.isnan(self.value) or self.lower == np.inf:
            return ""
        if np.isinf(self.lower) or np.isinf(self.upper):
            if np.isfinite(self.lower):
                return f"{form(self.lower)} or more"
            return f"{form(self.upper)} or less" if np.isfinite(self.upper) else NO_LIMIT
        return f"{form(self.lower)} to {form(self.upper)}"

    def text(self, form: Format) -> str:
        bounds = self.range(form)
        return f"{form(self.value)} ({bounds})" if bounds else form(self.value)


def spans(frame: pd.DataFrame, column: str) -> list[Span]:
    return [Span.at(row, column) for row in frame.to_dict("records")]


@dataclass(frozen=True)
class Measure:
    """ROAS or, where the KPI counts outcomes, what one of them costs."""

    outcome_value: float | None = None  # what one outcome adds to ROAS's numerator

    @classmethod
    def of_model(cls, fit: "MMMFit") -> "Measure":
        return cls(1.0 if fit.unit == "count" else None)

    @classmethod
    def of_structure(cls, fit: "StructuralFit") -> "Measure":
        if "cost_per_outcome" not in fit.channels:
            return cls()
        return cls(float((fit.channels["cost_per_outcome"] * fit.channels["roas"]).iloc[0]))

    @property
    def is_cost(self) -> bool:
        return self.outcome_value is not None

    @property
    def name(self) -> str:
        return "cost per outcome" if self.is_cost else "ROAS"

    @property
    def marginal(self) -> str:
        return "Cost of the next" if self.is_cost else "Marginal ROAS"

    @property
    def kpi(self) -> str:
        """What ROAS's numerator counts."""
        return "outcomes" if self.outcome_value and np.isclose(self.outcome_value, 1) else "revenue"

    def number(self, roas: float) -> float:
        """A cost has no limit where the channel may bring nothing."""
        if self.outcome_value is None or np.isnan(roas):
            return roas
        return self.outcome_value / roas if roas > 0 else np.inf

    def shown(self, roas: Span) -> Span:
        return Span(self.number(roas.value), *sorted(map(self.number, (roas.lower, roas.upper))))

    def column(self, frame: pd.DataFrame, name: str) -> list[Span]:
        return [self.shown(span) for span in spans(frame, name)]

    def normal(self, frame: pd.DataFrame, name: str, level: float) -> list[Span]:
        """As `column`, for returns that come with a standard error."""
        halves = NormalDist().inv_cdf((1 + level) / 2) * frame[f"{name}_se"]
        pairs = zip(frame[name], halves, strict=True)
        return [self.shown(Span(value, value - half, value + half)) for value, half in pairs]

    def text(self, roas: Span) -> str:
        return self.shown(roas).text(ratio)
