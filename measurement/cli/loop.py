"""The commands that set a project up and refresh it: init, check, run and demo."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from measurement.cli import show
from measurement.cli.processes import Processes
from measurement.errors import InputError, OperationError
from measurement.progress import log
from measurement.storage.atomic import locked
from measurement.storage.history import Refresh
from measurement.workflow import acceptance, agenda
from measurement.workflow.freshness import freshness, report_staleness
from measurement.workflow.project import Project

if TYPE_CHECKING:
    import pandas as pd

WARM_UP = "from measurement.mmm.warmup import warm_up; warm_up(regional=True)"


def init(args: Namespace) -> int:
    from measurement.intake.scaffold import init_project

    print(init_project(args.folder, args.files))
    return 0


def check(args: Namespace) -> int:
    project = Project(args.folder)
    project.warehouse.refresh()
    if faults := [entry.fault for entry in project.calendar.values() if entry.fault]:
        raise InputError("\n".join(faults))
    summary, fresh = project.warehouse.summary(), freshness(project)
    statuses = {name: entry.status for name, entry in project.calendar.items()}
    if args.json:
        show.as_json(summary.as_json() | {"fresh": fresh.passed, "experiments": statuses})
        return 0
    print(summary.as_text())
    show.warnings([fresh])
    show.say(*(f"Experiment {name}: {status}." for name, status in statuses.items()))
    return 0


def run(args: Namespace) -> int:
    project, refresh, failures = _refresh(args.folder)
    if refresh.status == "accepted":
        _show_results(project, refresh)
    return _conclude(project, refresh, failures)


def demo(args: Namespace) -> int:
    from measurement.workflow.demo import write_demo

    if args.seed < 0:
        raise InputError("--seed cannot be negative.")
    log.info("Simulating a brand in %s", args.folder)
    truth = write_demo(args.folder, args.seed)
    # The model compiles on another core while the data loads and the experiments are read.
    with Processes(Project(args.folder).state / "logs", {}) as helpers:
        helpers.start("compiler", [sys.executable, "-P", "-c", WARM_UP])
        project, refresh, failures = _refresh(args.folder)
    if refresh.status == "accepted":
        _show_results(project, refresh, truth)
    status = _conclude(project, refresh, failures)
    print(f"To see it all in Dagster and MLflow: measurement up {args.folder}")
    return status


def _refresh(folder: Path) -> tuple[Project, Refresh, list[OperationError]]:
    failures: list[OperationError] = []
    with locked(Project(folder).run_lock):
        project = Project(folder)
        try:
            is_stale = agenda.is_stale(project)
        except InputError as error:
            agenda.report_failure(project, "run", error)
            raise
        if is_stale:
            log.info("Starting Dagster")
            from measurement.assets.local import run_stale

            failures, project = run_stale(folder), Project(folder)
        else:
            log.info("Nothing has changed since the last run")
            project.outbox.flush()
        refresh = agenda.current_refresh(project)
    if refresh is None:
        raise OperationError("The refresh did not finish. Run it again.")
    return project, refresh, failures


def _show_results(project: Project, refresh: Refresh, truth: "pd.Series | None" = None) -> None:
    """From the published tables, which cost less to read than the fit."""
    import pandas as pd

    def published(name: str) -> pd.DataFrame:
        path = project.history.folder(refresh) / f"{name}.csv"
        return pd.read_csv(path, index_col=0, dtype={0: str}, keep_default_na=False, na_values="")

    tests = published("experiments")
    show.say(*(f"{name}: {verdict}" for name, verdict in tests["verdict"].dropna().items()))
    if "fit" not in refresh.results:
        return
    comparison, plan = published("comparison"), published("plan")
    columns = ["uncalibrated", "calibrated"] if comparison["tested"].any() else ["calibrated"]
    roas = pd.DataFrame(
        {name: show.with_interval(comparison, name) for name in columns}, comparison.index
    )
    roas = roas if len(columns) > 1 else roas.rename(columns={"calibrated": "roas"})
    if truth is not None:
        roas["truth"] = truth
    roas["evidence"] = published("channels")["evidence"]
    show.table(roas, f"ROAS, with {project.settings.model.level:.0%} intervals")
    if len(plan):
        show.table(plan[["current", "planned"]], "Budget plan, in spend per period")
    show.say(*refresh.advice)
    if "next_test.yaml" in refresh.files:
        print(f"That test, as a draft: {project.history.latest / 'next_test.yaml'}")
    doubts = published("checks").query("not passed")["message"]
    show.say(*(f"Warning: {text}" for text in doubts if text not in refresh.advice))


def _conclude(project: Project, refresh: Refresh, failures: list[OperationError]) -> int:
    show.warnings([report_staleness(project)])
    show.say(acceptance.verdict(project, refresh))
    if project.history.accepted():
        print(f"Report: {project.history.latest / 'report.html'}")
    if failures:
        raise OperationError("\n".join(map(str, failures)))
    if faults := agenda.experiment_faults(project):
        raise InputError("\n".join(faults))
    return int(refresh.status in ("refused", "waiting"))
