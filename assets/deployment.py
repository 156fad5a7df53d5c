"""The definitions of any number of project folders."""

import os
from collections.abc import Iterable
from pathlib import Path

import dagster as dg
from measurement.assets import data, experiments, model, questions, results
from measurement.assets.automation import JOB_OF, build_sensor
from measurement.assets.site import JOB_TAG, PROJECT_TAG, Site

from measurement.workflow.project import PROJECTS_VARIABLE, SETTINGS_FILE, check_names


def folders_from_environment() -> list[Path]:
    """Each path is a project folder, or a folder of them."""
    paths = map(Path, os.environ.get(PROJECTS_VARIABLE, ".").split(os.pathsep))
    folders = []
    for path in paths:
        inside = sorted(file.parent for file in path.glob(f"*/{SETTINGS_FILE}"))
        folders += [path] if (path / SETTINGS_FILE).exists() or not inside else inside
    return folders


def build_definitions(folders: Iterable[Path]) -> dg.Definitions:
    sites = [Site(project.folder) for project in check_names(folders)]
    executor = dg.Definitions(executor=dg.in_process_executor)
    return dg.Definitions.merge(executor, *map(_definitions, sites))


def _definitions(site: Site) -> dg.Definitions:
    loading, testing = data.assets(site), experiments.assets(site)
    fitting, accepted = [*model.assets(site), results.report(site)], results.accepted(site)
    design, plan = questions.design(site), questions.plan(site)
    jobs = {}

    def job(name: str, about: str, assets: list, config: dict | None = None) -> None:
        jobs[name] = dg.define_asset_job(
            site.named(name),
            dg.AssetSelection.assets(*assets),
            description=about,
            config=config and {"ops": {assets[0].op.name: {"config": config}}},
            tags={PROJECT_TAG: site.name, JOB_TAG: name},
        )

    everything = [*loading, *fitting, accepted]
    job("load_data", "Clean and test the source files.", loading)
    job("experiment", "Check, monitor or read one experiment.", testing)
    job("refit", "Fit, plan and publish from the loaded data.", [*fitting, accepted])
    job("refresh", "Load the data, then fit, plan and publish.", everything)
    job("design", "Design a geo test.", [design])
    job("plan", "Plan a budget with your own limits.", [plan])
    job("approve", "Accept the refresh that waits.", [accepted], {"action": "approve"})
    job("roll_back", "Return to an earlier refresh.", [accepted], {"action": "roll_back"})
    schedule = dg.ScheduleDefinition(
        name=site.named("schedule"),
        description="Refreshes the model with whatever data has arrived.",
        job=jobs["refresh"],
        cron_schedule=site.schedule.cron,
        execution_timezone=site.schedule.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return dg.Definitions(
        assets=[data.sources(site), experiments.files(site), *everything, *testing, design, plan],
        jobs=list(jobs.values()),
        schedules=[schedule],
        sensors=[build_sensor(site, [jobs[name] for name in JOB_OF.values()])],
        resources={site.named("project"): site.resource()},
    )
