"""The sensor: it compares what a project's inputs call for with what has been done.

Each tick starts one wave: the data, then the experiments, then a single refresh for them all.
"""

import json
import time
from dataclasses import asdict, dataclass, field

import dagster as dg
from measurement.assets.site import PROJECT_TAG, Site

from measurement.errors import InputError
from measurement.storage.atomic import is_locked
from measurement.workflow import agenda
from measurement.workflow.agenda import Task
from measurement.workflow.project import Project

JOB_OF = {"data": "load_data", "experiment": "experiment", "refresh": "refit"}
FIRST_RETRY_SECONDS = 30
LONGEST_WAIT_SECONDS = 6 * 3600
_STARTED = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_WAITING = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]


@dataclass
class Memory:
    """The sensor's cursor."""

    launched: int = 0
    tries: dict[str, list] = field(default_factory=dict)  # by task: key, count, time of the last
    silent: list[str] = field(default_factory=list)  # runs without a heartbeat at the last tick

    def is_due(self, task: Task) -> bool:
        """A task that is still undone after its run is tried again, at growing intervals."""
        key, count, last = self.tries.get(task.name, (None, 0, 0.0))
        if key != task.key:
            self.tries[task.name] = [task.key, 0, 0.0]
            # Files that are still being written look different at the next tick.
            return task.kind != "data"
        wait = min(FIRST_RETRY_SECONDS * 2 ** min(count - 1, 20), LONGEST_WAIT_SECONDS)
        return time.time() - last >= wait

    def request(self, site: Site, task: Task) -> dg.RunRequest:
        self.launched += 1
        self.tries[task.name] = [task.key, self.tries[task.name][1] + 1, time.time()]
        return dg.RunRequest(
            run_key=f"{task.name}:{task.key}:{self.launched}",
            job_name=site.named(JOB_OF[task.kind]),
            partition_key=task.experiment,
        )


def build_sensor(site: Site, jobs: list) -> dg.SensorDefinition:
    @dg.sensor(
        name=site.named("sensor"),
        description="Loads changed data, reads finished experiments, and re-fits once for them.",
        jobs=jobs,
        minimum_interval_seconds=site.schedule.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        memory, project = Memory(**json.loads(context.cursor or "{}")), Project(site.folder)
        try:
            result = _tick(site, project, context.instance, memory)
        except InputError as error:
            agenda.report_failure(project, "sensor", error)
            result = {"skip_reason": str(error)}
        return dg.SensorResult(**result, cursor=json.dumps(asdict(memory)))

    return sensor


def partition_changes(
    site: Site, project: Project, instance: dg.DagsterInstance
) -> tuple[list[str], list[str]]:
    """The experiment files that are no partition yet, and the partitions without a file."""
    known = set(instance.get_dynamic_partitions(site.named("experiments")))
    names = set(agenda.experiment_names(project))
    return sorted(names - known), sorted(known - names)


def _tick(site: Site, project: Project, instance: dg.DagsterInstance, memory: Memory) -> dict:
    if _is_busy(site, project, instance, memory):
        return {"skip_reason": "A run of this project is under way."}
    if loading := agenda.data_task(project):
        return _wave(site, memory, [loading], [loading])
    owed = agenda.experiment_tasks(project)
    refresh = [agenda.refresh_task(project)] if agenda.refresh_is_urgent(project) else []
    result = _wave(site, memory, owed, owed + refresh)
    if "run_requests" not in result:
        result = _wave(site, memory, refresh, owed + refresh)
    new, gone = partition_changes(site, project, instance)
    result["dynamic_partitions_requests"] = [
        *([site.partitions.build_add_request(new)] if new else []),
        *([site.partitions.build_delete_request(gone)] if gone else []),
    ]
    return result


def _wave(site: Site, memory: Memory, tasks: list[Task], undone: list[Task]) -> dict:
    names = {task.name for task in undone}
    memory.tries = {name: tries for name, tries in memory.tries.items() if name in names}
    if requests := [memory.request(site, task) for task in tasks if memory.is_due(task)]:
        return {"run_requests": requests}
    waiting = f"Waiting before the next try of: {', '.join(sorted(names))}."
    return {"skip_reason": waiting if names else "Nothing has changed."}


def _is_busy(site: Site, project: Project, instance: dg.DagsterInstance, memory: Memory) -> bool:
    """Also fails the runs whose process died, which Dagster would show as running for ever."""
    mine = dg.RunsFilter(statuses=_STARTED + _WAITING, tags={PROJECT_TAG: site.name})
    runs = instance.get_runs(mine)
    silent = [
        run for run in runs if run.status in _STARTED and not is_locked(site.heartbeat(run.run_id))
    ]
    dead = [run for run in silent if run.run_id in memory.silent]
    for run in dead:
        instance.report_run_failed(run, "The run's process died. The sensor starts it again.")
        site.heartbeat(run.run_id).unlink(missing_ok=True)
        agenda.report_failure(project, run.job_name, f"The process of run {run.run_id} died.")
    memory.silent = [run.run_id for run in silent]
    return len(runs) > len(dead) or is_locked(project.run_lock) or is_locked(project.refresh_lock)
