"""One experiment file from start to finish: examined, tracked, written out and announced."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from measurement.storage.store import Stored
from measurement.storage.tracking import Run
from measurement.workflow import agenda, experiments, files, journal, records
from measurement.workflow.project import Project

_TRACKERS: dict[str, Callable[[Project, Stored[Any]], Run]] = {
    "power": records.track_power,
    "reading": records.track_read,
    "structural": records.track_structural,
}


def track(project: Project, examined: experiments.Examined) -> dict[str, Run]:
    """The MLflow run of each result, by role. The webhook hears of a read once."""
    runs = {
        role: _TRACKERS[role](project, project.store[key])
        for role, key in examined.keys.items()
        if role in _TRACKERS
    }
    if reading := examined.findings.reading:
        message = f"The experiment {reading.id} has been read. {reading.verdict}"
        journal.note(project, message)
        project.outbox.send("read", examined.keys["reading"], message)
    return runs


def conclude(project: Project, examined: experiments.Examined) -> Path | None:
    """Write its folder under `results/`, which needs no accepted model, and note it as done."""
    found, folder = examined.findings, write(project, "experiments", examined)
    task = agenda.experiment_task(project, found.name)
    agenda.finish(project, task, **({"fault": found.fault} if found.fault else {}))
    return folder


def write(project: Project, group: str, examined: experiments.Examined) -> Path | None:
    if not examined.keys:
        return None
    content = files.experiment_files(project, examined.findings, list(examined.keys.values()))
    return files.write(project, group, examined.findings.name, content)
