"""The files under `results/`: tables, pages and ready experiment files."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml

from measurement import report
from measurement.experiment import Experiment
from measurement.findings import ExperimentFindings, Findings
from measurement.storage import FORMAT_VERSION
from measurement.storage.atomic import locked, remove, write_folder
from measurement.storage.store import Stored
from measurement.storage.text import csv_bytes, digest, safe_name
from measurement.workflow import tables
from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.geo import Design
    from measurement.mmm import MMMFit
    from measurement.planning import Plan, Playback

Files = dict[str, bytes]
PAGE = "page.html"
HOW_TO_ADOPT = b"# To run this test, copy the file into experiments/ and delete its `draft` line.\n"
CHANNEL_COLUMNS = ["channel", "spend", "contribution", "roas", "roas_lower", "roas_upper", "mroas"]


def refresh_files(project: Project, findings: Findings, keys: Mapping[str, str]) -> Files:
    provenance = {role: {"key": key, **project.store[key].provenance} for role, key in keys.items()}
    files = {
        "report.html": report.refresh_page(findings).encode(),
        "provenance.json": json.dumps({"format": FORMAT_VERSION, **provenance}, indent=1).encode(),
        **_csv(
            experiments=tables.experiments_table(findings.experiments),
            channels=pd.DataFrame(columns=CHANNEL_COLUMNS),
            plan=pd.DataFrame(columns=["channel", "current", "planned"]),
            changes=findings.changes and findings.changes.table,
            scenarios=findings.scenarios and findings.scenarios.table,
            frontier=findings.scenarios and findings.scenarios.frontier,
            past_plans=findings.tracking and findings.tracking.summary,
            next_test=findings.next_test and findings.next_test.ranking,
        ),
    }
    if findings.fit:
        files |= fit_files(findings.fit)
    checks = (*(findings.fit.checks if findings.fit else ()), *findings.own_checks)
    files |= _csv(checks=tables.checks_table(checks))
    if findings.plan:
        files |= plan_files(findings.plan, findings.playback)
    if findings.next_test and findings.next_test.draft:
        files["next_test.yaml"] = HOW_TO_ADOPT + experiment_yaml(findings.next_test.draft)
    for found in findings.experiments:
        if found.reading or found.power:
            own = [key for role, key in keys.items() if role.partition(":")[2] == found.name]
            files[f"experiments/{safe_name(found.name)}.html"] = page(project, found, own)
    return files


def fit_files(fit: "MMMFit") -> Files:
    return _csv(
        channels=fit.channels,
        calibration=fit.calibration,
        comparison=fit.comparison,
        contributions=fit.decomposition(),
        response_curves=fit.response_curves(),
    )


def refusal_files(project: Project, fit: "MMMFit") -> Files:
    """Its returns stay out: nobody should act on them."""
    refusal = report.refresh_page(Findings(project.title, project.model_data.value, fit=fit))
    return {"report.html": refusal.encode()} | _csv(checks=tables.checks_table(fit.checks))


def plan_files(plan: "Plan", playback: "Playback | None" = None) -> Files:
    return _csv(
        plan=plan.allocation,
        plan_ramp=plan.ramp,
        plan_by_geo=plan.by_geo if plan.settings.moves_geos else None,
        plan_by_date=plan.schedule,
        plan_forward=playback and playback.path,
    )


def design_files(design: "Design", test: Experiment) -> Files:
    return {
        f"{safe_name(test.id)}.yaml": experiment_yaml(test),
        PAGE: report.design_page(design, test).encode(),
        **_csv(targeting=design.targeting, power_curve=design.power_curve, mde=design.mde_table),
    }


def experiment_files(project: Project, found: ExperimentFindings, keys: list[str]) -> Files:
    results = [found.reading, found.power, found.monitor, found.structural]
    checks = [check for result in results if result for check in result.checks]
    return {PAGE: page(project, found, keys)} | _csv(
        summary=tables.experiments_table([found]),
        checks=tables.checks_table(checks),
        path=found.reading and found.reading.path,
        delivery=found.monitor and found.monitor.delivery,
        structural=found.structural and found.structural.channels,
    )


def experiment_yaml(test: Experiment) -> bytes:
    return yaml.safe_dump(test.to_dict(), sort_keys=False, allow_unicode=True).encode()


def page(project: Project, found: ExperimentFindings, keys: list[str]) -> bytes:
    """An experiment's page, drawn once for the stored results behind it."""
    key = f"page-{digest(found.name, found.fault, found.note, keys)}"
    return _drawn(project, key, lambda: {PAGE: report.experiment_page(found).encode()})[PAGE]


def charts(project: Project, result: Stored[Any]) -> Files:
    """PNG files of a stored result, drawn once for both Dagster and MLflow."""

    def draw() -> Files:
        return {f"{name}.png": image for name, image in report.charts(result.value).items()}

    return _drawn(project, result.key, draw)


def write(project: Project, group: str, name: str, files: Files) -> Path:
    """Replace `results/<group>/<name>/`."""
    folder = project.results / group / safe_name(name)
    with locked(project.state / "files.lock"):
        write_folder(folder, files)
    return folder


def forget_deleted_experiments(project: Project) -> None:
    present = {safe_name(name) for name in project.calendar}
    with locked(project.state / "files.lock"):
        for folder in (project.results / "experiments").glob("*"):
            if folder.name not in present and (folder / PAGE).exists():
                remove(folder)


def _drawn(project: Project, key: str, draw: Callable[[], Files]) -> Files:
    folder = project.state / "drawings" / key
    with locked(folder.parent / ".locks" / key):
        if not folder.exists():
            write_folder(folder, draw())
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def _csv(**frames: pd.DataFrame | None) -> Files:
    return {f"{name}.csv": csv_bytes(frame) for name, frame in frames.items() if frame is not None}
