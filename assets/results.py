"""The report, the gate behind it, and the results that people may act on."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, pairwise

import dagster as dg
from cronsim import CronSim
from measurement.assets import display
from measurement.assets.site import Event, Site

from measurement.check import Check
from measurement.errors import InputError
from measurement.storage.history import Refresh
from measurement.workflow import acceptance
from measurement.workflow.project import Project

ACTIONS = dg.Enum("AcceptedResultsAction", [*map(dg.EnumValue, ("show", "approve", "roll_back"))])


def report(site: Site) -> dg.AssetsDefinition:
    about = "The candidate's tables and report, kept in `results/history`."
    spec = site.spec("report", "results", about, ["changes", "budget_plan", "next_test"])
    about = "No ROAS moved further than ordinary data explains. Otherwise it waits for approval."
    gate = site.check("report", "no_unexplained_jump", about, blocking=True)

    def report(project: Project, _: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow.refresh import refresh

        entry = refresh(project)
        verdict, passed = (
            acceptance.verdict(project, entry),
            entry.status not in ("waiting", "refused"),
        )
        metadata = {"verdict": verdict, **_links(project, entry)}
        yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)
        yield display.outcome(spec.key, Check(gate.name, passed, verdict, blocking=True))

    return site.step(report, [spec], [gate])


def accepted(site: Site) -> dg.AssetsDefinition:
    about = (
        "What `results/latest` and MLflow's champion show. The plots follow ROAS over refreshes."
    )
    freshness = _freshness(site.schedule.cron)
    spec = site.spec("accepted_results", "results", about, ["report"], freshness_policy=freshness)
    config = {
        "action": dg.Field(ACTIONS, default_value="show"),
        "refresh": dg.Field(int, is_required=False, description="By default, the nearest."),
    }

    def accepted_results(project: Project, context: dg.AssetExecutionContext) -> Iterator[Event]:
        import pandas as pd

        chosen = context.op_execution_context.op_config
        if act := {"approve": acceptance.approve, "roll_back": acceptance.roll_back}.get(
            chosen["action"]
        ):
            act(project, chosen.get("refresh"))
        entry = project.history.accepted()
        if entry is None:
            raise InputError("No refresh has been accepted yet.")
        roas = pd.DataFrame.from_dict(entry.roas, "index", columns=["roas", "lower", "upper"])
        metadata = {
            "refresh": f"{entry.number}, with data to {entry.data_end}",
            "advice": " ".join(entry.advice) or entry.reason,
            "ROAS": display.table(roas.rename_axis("channel")),
            **_links(project, entry),
            **display.numbers({f"ROAS of {name}": row[0] for name, row in entry.roas.items()}),
        }
        yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)

    return site.step(accepted_results, [spec], config=config)


def _links(project: Project, entry: Refresh) -> display.Metadata:
    """A page served over HTTP may not link to a file, so the report opens in MLflow."""
    from measurement.workflow.records import refresh_key

    links: display.Metadata = {}
    if (run := project.tracker.find(refresh_key(entry))) and "report.html" in entry.files:
        links["report"] = display.link(project, run, "report.html")
    if run := project.tracker.find(entry.results.get("fit", "")):
        links["MLflow run"] = display.link(project, run)
    return links | {"files": project.history.folder(entry)}


def _freshness(cron: str) -> dg.FreshnessPolicy:
    """A warning after one missed refresh, and a failure after two."""
    ticks = islice(CronSim(cron, datetime(2024, 1, 1)), 30)
    longest = max(later - earlier for earlier, later in pairwise(ticks))
    grace = timedelta(hours=6)
    return dg.FreshnessPolicy.time_window(2 * longest + grace, warn_window=longest + grace)
