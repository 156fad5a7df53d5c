"""Named plans side by side, on the frontier of what each budget can gain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from measurement.config.plan import DEFAULT_SCENARIOS, PlanSettings
from measurement.errors import InputError
from measurement.planning.basis import Basis, Fit
from measurement.planning.budget import plan_budget
from measurement.planning.plan import Plan
from measurement.planning.region import ImpossibleLimits
from measurement.planning.score import score_plan
from measurement.progress import log

FRONTIER = (-0.5, -0.35, -0.2, -0.1, 0.0, 0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True, eq=False)
class Scenarios:
    plans: dict[str, Plan]
    table: pd.DataFrame  # by scenario
    frontier: pd.DataFrame  # by budget change; budgets that the limits rule out are missing


def _row(plan: Plan) -> dict[str, Any]:
    return {
        "budget": plan.budget,
        "gain": plan.gain.value,
        "gain_lower": plan.gain.lower,
        "gain_upper": plan.gain.upper,
        **({"profit": plan.profit.value} if plan.profit else {}),
        "chance_better": plan.chance_better,
        "kpi": plan.kpi.value,
        "roas": plan.roas,
        "untested_share": plan.untested_share,
        "beyond_history": ", ".join(plan.beyond_history),
    }


def _frontier(fit: Fit, settings: PlanSettings, known: list[Plan]) -> pd.DataFrame:
    rows = {}
    for change in FRONTIER:
        wanted = settings.override({"budget_change": change})
        try:
            plan = next((p for p in known if p.settings == wanted), None) or plan_budget(
                fit, wanted
            )
        except ImpossibleLimits:
            continue
        scaled = score_plan(fit, plan.allocation["current"] * (1 + change), wanted)
        rows[change] = _row(plan) | {"gain_at_current_mix": scaled.gain.value}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("budget_change")


def compare_scenarios(
    fit: Fit,
    scenarios: Mapping[str, PlanSettings | Mapping[str, Any]] | None = None,
    settings: PlanSettings | None = None,
    **overrides: Any,
) -> Scenarios:
    """Plan each scenario, which states only how it differs from `settings`."""
    settings = Basis.of(fit, (settings or PlanSettings()).override(overrides)).settings
    log.info("Planning the scenarios and the budget frontier")
    plans = {}
    for name, changes in (DEFAULT_SCENARIOS if scenarios is None else scenarios).items():
        if isinstance(changes, PlanSettings):
            changes = {field: getattr(changes, field) for field in changes.model_fields_set}
        try:
            plans[name] = plan_budget(fit, settings.override(changes))
        except InputError as error:
            if scenarios is not None or not isinstance(error, ImpossibleLimits):
                raise InputError(f"Scenario {name!r}: {error}") from None
    table = pd.DataFrame(map(_row, plans.values()), pd.Index(list(plans), name="scenario"))
    return Scenarios(plans, table, _frontier(fit, settings, list(plans.values())))
