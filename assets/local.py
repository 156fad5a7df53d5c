"""`measurement run`: the sensor's jobs, one after another in this process."""

from pathlib import Path

import dagster as dg
from measurement.assets.automation import JOB_OF, partition_changes
from measurement.assets.deployment import build_definitions
from measurement.assets.instance import dagster_home, open_instance
from measurement.assets.site import INPUT_FAULT, Site

from measurement.errors import InputError, OperationError
from measurement.workflow import agenda
from measurement.workflow.project import Project

# The command shows progress itself.
SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_stale(folder: Path) -> list[OperationError]:
    """Do all that is stale. Returns the failures of experiments, which stop nothing else."""
    site, definitions = Site(folder), build_definitions([folder])
    with open_instance(dagster_home(Project(folder))) as instance:

        def execute(task: agenda.Task) -> Exception | None:
            job = definitions.resolve_job_def(site.named(JOB_OF[task.kind]))
            result = job.execute_in_process(SILENT, instance, task.experiment, raise_on_error=False)
            return _failure(result)

        if (loading := agenda.data_task(Project(folder))) and (error := execute(loading)):
            raise error
        project = Project(folder)
        new, gone = partition_changes(site, project, instance)
        instance.add_dynamic_partitions(site.named("experiments"), new)
        for name in gone:
            instance.delete_dynamic_partition(site.named("experiments"), name)
        failures = [execute(task) for task in agenda.experiment_tasks(project)]
        if agenda.refresh_is_stale(project) and (error := execute(agenda.refresh_task(project))):
            raise error
    return [failure for failure in failures if isinstance(failure, OperationError)]


def _failure(result: dg.ExecuteInProcessResult) -> Exception | None:
    """A blocking check that fails is no error here: the history tells what the gate decided."""
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        # Dagster ends only this run on Ctrl-C, and the next job would start.
        if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            raise KeyboardInterrupt
        if not (error and (event.is_step_failure or event.is_resource_init_failure)):
            continue
        stated = getattr(event.event_specific_data, "user_failure_data", None)
        if stated and INPUT_FAULT in stated.metadata:
            return InputError(stated.description)
        if error.cls_name != "DagsterAssetCheckFailedError":
            cause = error.cause or error
            # A defect of ours needs its traceback. A full disk or a server that is down does not.
            is_plain = cause.cls_name in ("OSError", "PermissionError", "OperationError")
            detail = cause.message if is_plain else cause.to_string()
            return OperationError(f"The step {event.step_key} failed. {detail.strip()}")
    if result.success or result.get_step_failure_events():
        return None
    return OperationError(f"The run {result.run_id} failed. `measurement up` shows its log.")
