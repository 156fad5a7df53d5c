"""Results as flat rows and tables, shared by the CSV files, MLflow, Dagster and the terminal."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from measurement.check import Check
from measurement.estimate import Estimate
from measurement.experiment import Experiment, LiftStudy
from measurement.findings import ExperimentFindings

if TYPE_CHECKING:
    from measurement.geo import Design, PowerCheck, Reading
    from measurement.planning import Plan

BOUNDS = ("", "_lower", "_upper", "_se")
EXPERIMENT_COLUMNS = [
    *("id", "status", "kind", "channels", "start", "end", "method"),
    *(name + bound for name in ("incremental", "lift", "iroas") for bound in BOUNDS),
    *("p_value", "spend_change", "mde", "outcome", "verdict", "fault"),
]


def spread(**estimates: Estimate | None) -> dict[str, float]:
    """`lift=Estimate(...)` as lift, lift_lower, lift_upper and lift_se."""
    return {
        name + bound: value
        for name, estimate in estimates.items()
        if estimate
        for bound, value in zip(BOUNDS, asdict(estimate).values(), strict=True)
    }


def reading_figures(reading: "Reading") -> dict[str, float]:
    figures = spread(
        incremental=reading.incremental,
        lift=reading.lift,
        iroas=reading.iroas,
        cost_per_outcome=reading.cost_per_outcome,
    )
    spend = {} if reading.spend_change is None else {"spend_change": reading.spend_change}
    return figures | {"p_value": reading.p_value} | spend


def power_figures(power: "Design | PowerCheck") -> dict[str, float]:
    figures = {name: getattr(power, name) for name in ("mde", "budget_needed", "revenue_at_risk")}
    return {name: value for name, value in figures.items() if value is not None}


def plan_figures(plan: "Plan") -> dict[str, float]:
    names = ("budget", "current_budget", "cautious_gain", "chance_better", "untested_share")
    return spread(gain=plan.gain, profit=plan.profit) | {
        name: getattr(plan, name) for name in names
    }


def checks_table(checks: Iterable[Check]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, checks), columns=["name", "passed", "blocking", "message"])


def experiments_table(experiments: Iterable[ExperimentFindings]) -> pd.DataFrame:
    """A row for each experiment, and one more for each cell of a test that has several."""
    table = pd.DataFrame([row for found in experiments for row in _rows(found)])
    more = [name for name in table.columns if name not in EXPERIMENT_COLUMNS]
    return table.reindex(columns=EXPERIMENT_COLUMNS + more).set_index("id")


def _rows(found: ExperimentFindings) -> list[dict[str, Any]]:
    test = found.evidence
    row: dict[str, Any] = {"id": found.name, "status": found.status, "fault": found.fault}
    if test:
        row |= _described(test)
    if isinstance(test, LiftStudy):
        name = "iroas" if test.measure == "roas" else "incremental"
        return [row | {name: test.estimate, f"{name}_se": test.se}]
    if found.reading:
        readings = [found.reading, *found.reading.cells.values()]
        return [row | _described(read.test) | _read(read) for read in readings]
    if found.power:
        row |= {"mde": found.power.mde, "verdict": (found.monitor or found.power).verdict}
    return [row]


def _described(test: Experiment | LiftStudy) -> dict[str, Any]:
    kind = test.kind if isinstance(test, Experiment) else "lift_study"
    return {"kind": kind, **test.model_dump(include={"id", "channels", "start", "end"})}


def _read(reading: "Reading") -> dict[str, Any]:
    words = {"method": reading.method, "outcome": reading.outcome, "verdict": reading.verdict}
    return reading_figures(reading) | words


def headline(channels: pd.DataFrame) -> pd.DataFrame:
    """The columns of a fit's table that fit on a screen."""
    wanted = ["roas", "roas_lower", "roas_upper", "mroas", "cost_per_outcome", "spend", "evidence"]
    return channels.filter(wanted)
