"""What a project still has to do. When the answer is nothing, finding it out reads no data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from measurement.errors import InputError
from measurement.storage.atomic import locked, read_json, write_json
from measurement.storage.history import Refresh
from measurement.storage.text import digest, safe_name
from measurement.workflow import journal
from measurement.workflow.project import Project

DECISIVE_SETTINGS = {"seed", "sources", "model", "plan", "scenarios", "next_test", "refresh"}


@dataclass(frozen=True)
class Task:
    """One run's worth of work. `key` changes when the work has to be done again."""

    kind: Literal["data", "experiment", "refresh"]
    key: str
    experiment: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}-{safe_name(self.experiment)}" if self.experiment else self.kind


REFRESH = Task("refresh", "")


def data_task(project: Project) -> Task | None:
    if project.warehouse.is_current():
        return None
    return Task("data", project.warehouse.fingerprint())


def experiment_names(project: Project) -> list[str]:
    return list(_survey(project)["experiments"])


def experiment_task(project: Project, name: str) -> Task:
    return Task("experiment", _survey(project)["experiments"].get(name, ""), name)


def experiment_tasks(project: Project) -> list[Task]:
    tasks = [experiment_task(project, name) for name in experiment_names(project)]
    return [task for task in tasks if _marker(project, task).get("key") != task.key]


def refresh_task(project: Project) -> Task:
    """Its key leaves out what can wait for the schedule: new periods and unfinished tests."""
    return Task("refresh", _survey(project)["evidence"])


def refresh_is_urgent(project: Project) -> bool:
    """Whether the finished experiments or the settings changed, or a run was cut short."""
    task = refresh_task(project)
    return _marker(project, task).get("key") != task.key or not _is_published(project)


def refresh_is_stale(project: Project) -> bool:
    is_done = _marker(project, REFRESH).get("stamp") == project.stamp and current_refresh(project)
    return not (is_done and _is_published(project))


def is_stale(project: Project) -> bool:
    return bool(data_task(project) or experiment_tasks(project) or refresh_is_stale(project))


def current_refresh(project: Project) -> Refresh | None:
    """What the last finished refresh came to."""
    return project.history.find(_marker(project, REFRESH).get("refresh", ""))


def experiment_faults(project: Project) -> list[str]:
    tasks = [experiment_task(project, name) for name in experiment_names(project)]
    return [fault for task in tasks if (fault := _marker(project, task).get("fault"))]


def begin_refresh(project: Project) -> None:
    """Until it finishes, the refresh is owed: if this run dies, the sensor starts another."""
    _marker_path(project, REFRESH).unlink(missing_ok=True)


def finish(project: Project, task: Task, **outcome: str) -> None:
    """Note that the task needs no other try until its inputs change."""
    with locked(project.state / "done" / ".lock"):
        write_json(_marker_path(project, task), {"key": task.key, "stamp": project.stamp} | outcome)


def report_failure(project: Project, step: str, error: BaseException | str) -> None:
    """Tell `up`, and tell the webhook once for each distinct failure since the last refresh."""
    text = str(error) if isinstance(error, InputError | str) else f"{type(error).__name__}: {error}"
    occasion = digest(step, text, len(project.history.refreshes()))
    message = f"The step {step} failed. {text}"
    journal.note(project, message)
    project.outbox.send("failure", occasion, message)


def _is_published(project: Project) -> bool:
    accepted = project.history.accepted()
    fit = accepted and accepted.results.get("fit")
    is_crowned = not fit or project.tracker.champion() == fit
    return project.history.is_published() and is_crowned


def _marker_path(project: Project, task: Task) -> Path:
    return project.state / "done" / f"{task.name}.json"


def _marker(project: Project, task: Task) -> dict[str, str]:
    return read_json(_marker_path(project, task), {})


def _survey(project: Project) -> dict[str, Any]:
    """The key of every task, worked out once for each state of the inputs."""
    path = project.state / "done" / "survey.json"
    survey = read_json(path, {})
    if survey.get("stamp") == project.stamp:
        return survey
    from measurement.workflow.experiments import inputs_key

    entries = [entry for entry in project.calendar.values() if entry.status != "draft"]
    keys = {entry.name: inputs_key(project, entry) for entry in entries}
    finished = sorted(keys[entry.name] for entry in entries if entry.status == "finished")
    settings = project.settings.model_dump(mode="json", include=DECISIVE_SETTINGS)
    survey = {
        "stamp": project.stamp,
        "experiments": {entry.name: digest(keys[entry.name], entry.fault) for entry in entries},
        "evidence": digest(finished, settings),
    }
    with locked(path.with_name(".lock")):
        write_json(path, survey)
    return survey
