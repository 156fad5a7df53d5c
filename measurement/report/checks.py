"""Quality checks under titles that a stakeholder can read."""

from collections.abc import Iterable

from measurement.check import Check
from measurement.report.blocks import Cell
from measurement.report.formats import sentence_case

# Titles name the subject, since they head a failure as well as a pass.
_TITLES = {
    "r_hat": "Convergence",
    "ess": "Precision of the sampling",
    "divergences": "Stability of the sampling",
    "uncalibrated_converged": "Convergence before calibration",
    "spend_present": "Channels without spend",
    "spend_varies": "Variation in spend",
    "spend_distinct": "Channels that move together",
    "spend_long_enough": "Length of each channel's history",
    "enough_periods": "Amount of data",
    "geos_open": "Geos without a KPI",
    "tests_clean": "How the tests ran",
    "tests_agree": "Tests against each other",
    "evidence_used": "Use of the evidence",
    "tests_used": "Use of the tests",
    "model_agrees_with_tests": "History against the tests",
    "validation": "Tests held back",
    "hidden_demand": "Spend that follows demand",
    "learned_from_data": "Reliance on assumptions",
    "negative_baseline": "Credit given to media",
    "posterior_predictive": "Fit to the history",
    "residual_pattern": "Unexplained patterns",
    "residual_outliers": "Unexplained spikes",
    "within_history": "Spend beyond experience",
    "backed_by_experiments": "Experiments behind the gain",
    "gap_fit": "Fit to the tests",
    "pre_fit": "Match before the test",
    "history": "Length of the history",
    "carryover": "Carry-over",
    "effect_ended": "End of the effect",
    "single_geo": "Influence of single geos",
    "spend_changed": "Change of spend",
    "spend_as_planned": "Spend against the plan",
    "out_of_sample_fit": "Match on unseen dates",
    "structural_break": "Breaks in the history",
    "geos": "Number of geos",
    "whole_periods": "The test's dates",
    "aa": "A/A tests",
    "no_leak": "Leaks between the groups",
    "data_is_used_as_given": "Adjustments to the data",
    "plan_dates": "The plan's dates",
}


def title(check: Check) -> str:
    """A cell's check is named "cell.check", and its message names the cell."""
    name = check.name.rpartition(".")[2]
    return _TITLES.get(name) or sentence_case(name.replace("_", " ").replace("kpi", "KPI"))


def badge(check: Check) -> Cell:
    if check.passed:
        return Cell("Passed", tone="good")
    return Cell("Failed", tone="bad") if check.blocking else Cell("Warning", tone="warn")


def doubts(checks: Iterable[Check]) -> list[Check]:
    """Those that did not pass, the gravest first."""
    return sorted((check for check in checks if not check.passed), key=lambda c: not c.blocking)
