"""The candidate model and the decisions that follow from it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import dagster as dg
from measurement.assets import display
from measurement.assets.site import Event, Site

from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.mmm import MMMFit
    from measurement.storage.store import Stored

DIAGNOSTICS = {
    "r_hat": "Separate runs of the sampler agree.",
    "ess": "Each channel's return rests on enough effective draws.",
    "divergences": "The sampler hardly ever stumbled.",
}


def assets(site: Site) -> list[dg.AssetsDefinition]:
    return [
        _mmm(site),
        _from_fit(site, changes, "model", "Why each ROAS moved since the last accepted fit."),
        _budget_plan(site),
        _from_fit(site, next_test, "decisions", "The test whose answer is worth the most."),
    ]


def _mmm(site: Site) -> dg.AssetsDefinition:
    about = "The candidate marketing mix model, calibrated by the finished experiments."
    spec = site.spec("mmm", "model", about, ["dataset", "structural_fit"], kinds={"python"})
    checks = [site.check("mmm", name, text, blocking=True) for name, text in DIAGNOSTICS.items()]
    about = "The model describes the data, agrees with the experiments, and is not mostly prior."
    checks.append(site.check("mmm", "model_health", about))

    def mmm(project: Project, _: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow import model, records, refresh, tables

        fit = model.candidate(project)
        if isinstance(fit, str):
            yield dg.MaterializeResult(asset_key=spec.key, metadata={"no model": fit})
            return
        value = fit.value
        metadata: display.Metadata = {}
        if value.passed:
            metadata["channels"] = display.table(tables.headline(value.channels))
            if len(value.calibration):
                metadata["model against experiments"] = display.table(value.calibration)
            metadata |= display.charts(project, fit)
        else:
            # The blocking checks end the run here, so the refusal is entered now.
            metadata["refused"] = refresh.refresh(project).reason
        metadata["MLflow run"] = display.link(project, records.track_fit(project, fit))
        yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)
        others = [check for check in value.checks if check.name not in DIAGNOSTICS]
        health = display.together("model_health", others, f"All {len(others)} checks passed.")
        for check in (*value.checks, health):
            yield display.outcome(spec.key, check)

    return site.step(mmm, [spec], checks)


def _budget_plan(site: Site) -> dg.AssetsDefinition:
    spec = site.spec("budget_plan", "decisions", "The spend with the best cautious gain.", ["mmm"])
    dates = site.check("budget_plan", "plan_dates", "No dated plan or scenario lies in the past.")

    def budget_plan(project: Project, _: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow import model, plans

        fit = model.candidate(project)
        if isinstance(fit, str):
            yield dg.MaterializeResult(asset_key=spec.key, metadata={"no model": fit})
            return
        planned, check = plans.standing(project, fit)
        shown = display.warnings([check])
        if planned:
            shown |= display.plan(project, planned["plan"])
        if "scenarios" in planned:
            shown["scenarios"] = display.table(planned["scenarios"].value.table)
        if len(past := plans.past_plans(project).value.summary):
            shown["past plans against what happened"] = display.table(past)
        yield dg.MaterializeResult(asset_key=spec.key, metadata=shown)
        yield display.outcome(spec.key, check)

    return site.step(budget_plan, [spec], [dates])


def _from_fit(
    site: Site,
    describe: Callable[[Project, "Stored[MMMFit]"], display.Metadata],
    group: str,
    about: str,
) -> dg.AssetsDefinition:
    spec = site.spec(describe.__name__, group, about, ["mmm"])

    def body(project: Project, _: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow import model

        fit = model.candidate(project)
        metadata = {"no model": fit} if isinstance(fit, str) else describe(project, fit)
        yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)

    body.__name__ = describe.__name__
    return site.step(body, [spec])


def changes(project: Project, fit: "Stored[MMMFit]") -> display.Metadata:
    from measurement.workflow import model

    moved = model.changes(project, fit)
    if moved is None:
        return {"what changed": "There is no earlier fit to compare with."}
    return {"what changed": " ".join(moved.notes), "ROAS by cause": display.table(moved.table)}


def next_test(project: Project, fit: "Stored[MMMFit]") -> display.Metadata:
    from measurement.workflow import plans

    advice = plans.next_test(project, fit).value
    return {"advice": advice.summary, "ranking": display.table(advice.ranking)}
