"""The process of a job that is more than a plain command. Its last line is its spans, as JSON."""

import json
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple
from functools import wraps
from pathlib import Path
from typing import Any

import yaml

from benchmarks.meter import Span, Stopwatch
from benchmarks.timings.jobs import TEST, TICKS
from measurement.workflow.project import PROJECTS_VARIABLE, SETTINGS_FILE, Project

ORCHESTRATION = "Dagster, imports and the rest"
OVERHEAD = (ORCHESTRATION, "dbt", "MLflow")
FORMS = {
    "design": ("test_design", {"channels": ["social"], "kind": "go_dark"}),
    "plan": ("custom_plan", {"budget_change": 0.1}),
}

spans: dict[str, Span] = {}
parts: dict[str, dict[str, float]] = defaultdict(lambda: {"elapsed": 0.0, "cpu": 0.0})


def call(folder: Path, feature: str, *choice: str) -> None:
    from benchmarks.timings.calls import CALLS

    logging.basicConfig(format="%(message)s")
    logging.getLogger("measurement").setLevel(logging.INFO)
    timed, watch = CALLS[feature](Project(folder), *choice), Stopwatch()
    timed()
    spans["call"] = watch.span()


def launch(folder: Path, feature: str, method: str = "") -> None:
    """One of the project's Dagster jobs, on the project's own instance."""
    import dagster as dg
    from measurement.assets.deployment import build_definitions
    from measurement.assets.instance import dagster_home

    project, config, partition = Project(folder), {}, None
    with dg.DagsterInstance.from_config(str(dagster_home(project))) as instance:
        if feature == "read":
            # A test that names no channel gets no structural fit, so its step is the read alone.
            _edit(folder / "experiments" / f"{TEST}.yaml", method=method, channels=[])
            instance.add_dynamic_partitions(f"{project.name}_experiments", [TEST])
            feature, partition = "experiment", TEST
        else:
            step, form = FORMS[feature]
            config = {"ops": {f"{project.name}__{step}": {"config": form}}}
        _watch_steps()
        job = build_definitions([folder]).resolve_job_def(f"{project.name}_{feature}")
        job.execute_in_process(config, instance, partition)


def run(folder: Path, mode: str = "") -> None:
    """`measurement run`, split both by Dagster's steps and by the part that is at work."""
    if mode:
        model = Project(folder).settings.model.model_dump(mode="json", exclude_unset=True)
        _edit(folder / SETTINGS_FILE, model=model | {"calibration": mode})
    switch = _watch_parts()
    _watch_steps()
    from measurement.cli import main

    if status := main(["run", str(folder)]):
        sys.exit(status)
    switch(ORCHESTRATION)


def ticks(folder: Path) -> None:
    """With the definitions loaded as Dagster's code server loads them."""
    import dagster as dg

    os.environ[PROJECTS_VARIABLE] = str(folder)
    from measurement.assets.definitions import defs

    [sensor] = list(defs.sensors or ())
    defs.get_repository_def().load_all_definitions()
    with dg.DagsterInstance.from_config(str(Project(folder).state / "dagster")) as instance:
        for name in TICKS:
            if name == "edited_test":
                _edit(folder / "experiments" / f"{TEST}.yaml", method="tbr")
            watch = Stopwatch()
            context = dg.build_sensor_context(definitions=defs, instance_ref=instance.get_ref())
            asked = sensor.evaluate_tick(context).run_requests
            spans[name] = watch.span()
            assert bool(asked) == (name == "edited_test"), f"The {name} tick asked for {asked}."


def _edit(path: Path, **changes: object) -> None:
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))


def _watch_steps() -> None:
    """A span for each step, the last if it runs again, and "steps" from the first to the last."""
    import dagster as dg

    handle, watches = dg.DagsterInstance.handle_new_event, dict[str, Stopwatch]()

    def hear(instance: dg.DagsterInstance, event: Any, **more: Any) -> None:
        step = str(event.step_key).rpartition("__")[2]
        if event.dagster_event_type == dg.DagsterEventType.STEP_START:
            watches[step] = Stopwatch()
            watches.setdefault("steps", watches[step])
        handle(instance, event, **more)
        if event.dagster_event_type == dg.DagsterEventType.STEP_SUCCESS:
            spans.update({name: watches[name].span() for name in (step, "steps")})

    dg.DagsterInstance.handle_new_event = hear  # type: ignore[method-assign, assignment]


def _watch_parts() -> Callable[[str], str]:
    """Books all time to the innermost part at work. Gives the function that changes parts."""
    at_work, watch = ORCHESTRATION, Stopwatch()

    def switch(part: str) -> str:
        nonlocal at_work, watch
        before, span = at_work, watch.span()
        parts[before]["elapsed"] += span.ended - span.began
        parts[before]["cpu"] += span.cpu
        at_work, watch = part, Stopwatch()
        return before

    def book(function: Callable, part: str) -> Callable:
        @wraps(function)
        def booked(*arguments: Any, **keywords: Any) -> Any:
            before = switch(part)
            try:
                return function(*arguments, **keywords)
            finally:
                switch(before)

        return booked

    from measurement.intake import staging
    from measurement.storage import store, tracking, warehouse
    from measurement.workflow import files

    for part, owner, names in [
        ("Statistics, with storing them", store.Store, ["compute"]),
        ("Reading and validating the data", staging, ["stage"]),
        ("Reading and validating the data", warehouse.Build, ["publish"]),
        ("Reading and validating the data", warehouse.Warehouse, ["load_dataset"]),
        ("Pages, charts and tables", files, ["charts", "page", "refresh_files", "fit_files"]),
        ("dbt", warehouse.Build, ["run_dbt"]),
        ("MLflow", tracking.Tracker, ["log", "crown"]),
    ]:
        for name in names:
            setattr(owner, name, book(getattr(owner, name), part))
    return switch


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
    print(json.dumps({"spans": {name: astuple(x) for name, x in spans.items()}, "parts": parts}))
