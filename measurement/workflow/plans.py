"""Decisions from a fit: the budget plan, its scenarios, past plans' record and the next test."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from measurement import planning
from measurement.check import Check
from measurement.config.plan import PlanSettings
from measurement.storage.store import Stored
from measurement.workflow.calendar import geo_tests
from measurement.workflow.plan_dates import still_ahead
from measurement.workflow.project import Project

if TYPE_CHECKING:
    import pandas as pd

    from measurement.mmm import MMMFit


def plan(
    project: Project, fit: "Stored[MMMFit]", changes: Mapping[str, Any] | None = None
) -> Stored[planning.Plan]:
    settings = project.settings.plan.override(changes or {})
    return project.store.compute(planning.plan_budget, fit=fit, settings=settings)


def score(
    project: Project, fit: "Stored[MMMFit]", spend: "pd.DataFrame", changes: Mapping[str, Any]
) -> Stored[planning.Plan]:
    settings = project.settings.plan.override(changes)
    return project.store.compute(planning.score_plan, fit=fit, spend=spend, settings=settings)


def playback(
    project: Project, fit: "Stored[MMMFit]", chosen: Stored[planning.Plan], gradual: bool = False
) -> Stored[planning.Playback]:
    return project.store.compute(planning.play_forward, fit=fit, plans=chosen, gradual=gradual)


def scenarios(
    project: Project,
    fit: "Stored[MMMFit]",
    named: dict[str, PlanSettings] | None,
    changes: Mapping[str, Any] | None = None,
) -> Stored[planning.Scenarios]:
    settings = project.settings.plan.override(changes or {})
    return project.store.compute(
        planning.compare_scenarios, fit=fit, scenarios=named, settings=settings
    )


def standing(project: Project, fit: "Stored[MMMFit]") -> tuple[dict[str, Stored[Any]], Check]:
    """The plan of the settings and all that follows from it, by role, as far as its dates allow."""
    ahead = still_ahead(project.settings, fit.value.data)
    if not ahead.has_plan:
        return {}, ahead.check
    chosen = plan(project, fit)
    planned: dict[str, Stored[Any]] = {
        "plan": chosen,
        "playback": playback(project, fit, chosen),
        "gradual_playback": playback(project, fit, chosen, gradual=True),
        "outlook": project.store.compute(planning.outlook, fit=fit, plan=chosen),
    }
    if ahead.scenarios != {}:  # None asks for the default ones
        planned["scenarios"] = scenarios(project, fit, ahead.scenarios)
    return planned, ahead.check


def past_plans(project: Project) -> Stored[planning.Tracking]:
    """The plans of all accepted refreshes, against the data that has arrived since."""
    last_day = str(project.model_data.value.last_day.date())
    accepted = [
        past
        for past in project.history.refreshes()
        if past.status == "accepted" and past.data_end < last_day
    ]
    kept = [
        project.store[past.results["outlook"]] for past in accepted if "outlook" in past.results
    ]
    outlooks = [stored for stored in kept if stored.exists]
    return project.store.compute(planning.track_plans, outlooks=outlooks, data=project.model_data)


def next_test(project: Project, fit: "Stored[MMMFit]") -> "Stored[planning.NextTest]":
    settings = project.settings
    return project.store.compute(
        planning.next_test,
        fit=fit,
        data=project.stored_data,
        calendar=geo_tests(project.calendar),
        seed=settings.seed,
        settings=settings.next_test,
        plan_settings=settings.plan,
    )
