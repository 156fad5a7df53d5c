"""One step at a time, for an analyst: each answer is stored, and written under `results/`."""

from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from measurement.errors import InputError
from measurement.experiment import Experiment
from measurement.findings import ExperimentFindings
from measurement.progress import log
from measurement.storage.store import Stored
from measurement.storage.text import safe_name
from measurement.workflow import experiments, files, model, plans, trials
from measurement.workflow.calendar import geo_tests
from measurement.workflow.freshness import freshness
from measurement.workflow.project import Project

if TYPE_CHECKING:
    import pandas as pd

    from measurement.geo import Design
    from measurement.mmm import Backtest
    from measurement.planning import Plan, Playback
    from measurement.simulation import Grade


def design_test(
    project: Project, name: str | None, start: str | None, changes: Mapping[str, Any]
) -> tuple["Stored[Design]", Experiment, Path]:
    """A design and its experiment file. Nothing acts on the file until it is adopted."""
    first_day = start or str(_next_start(project))
    design = experiments.design(project, changes)
    test = design.value.to_experiment(id=name or f"test-{first_day}", start=first_day)
    return (
        design,
        test,
        files.write(project, "designs", test.id, files.design_files(design.value, test)),
    )


def adopt(project: Project, test: Experiment) -> Path:
    """Put a designed test on the project's calendar."""
    path = project.folder / "experiments" / f"{safe_name(test.id)}.yaml"
    if path.exists() or test.id in [other.id for other in geo_tests(project.calendar)]:
        raise InputError(f"There is already an experiment {test.id!r}. Choose another --id.")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(files.experiment_yaml(test))
    return path


def read_test(
    project: Project, name: str, method: str, changes: Mapping[str, Any]
) -> tuple[ExperimentFindings, Path | None]:
    entry = experiments.find_entry(project, name)
    if entry.fault:
        raise InputError(entry.fault)
    log.info("Reading %s", entry.name)
    examined = experiments.assess(project, entry, method, **changes)
    return examined.findings, trials.write(project, "reads", examined)


def plan_budget(
    project: Project, name: str, changes: Mapping[str, Any], spend: "pd.DataFrame | None" = None
) -> tuple["Stored[Plan]", "Playback", Path]:
    """The best plan under the accepted model or, given `spend`, the score of the user's own."""
    fit = model.accepted_fit(project)
    log.info("Planning with the accepted model")
    plan = (
        plans.plan(project, fit, changes)
        if spend is None
        else plans.score(project, fit, spend, changes)
    )
    playback = plans.playback(project, fit, plan).value
    return (
        plan,
        playback,
        files.write(project, "plans", name, files.plan_files(plan.value, playback)),
    )


def grade(project: Project, brands: int) -> "Grade":
    """The project's model and tests, on brands simulated on its own spend."""
    from measurement import simulation

    settings = project.settings
    return project.store.compute(
        simulation.grade,
        data=project.model_data,
        evidence=model.fit_inputs(project).evidence,
        brands=brands,
        seed=settings.seed,
        settings=settings.model,
        plan_settings=settings.plan,
    ).value


def backtest(project: Project, folds: int) -> "Backtest":
    from measurement import mmm

    return project.store.compute(
        mmm.backtest,
        data=project.model_data,
        evidence=model.fit_inputs(project).evidence,
        folds=folds,
        seed=project.settings.seed,
        settings=project.settings.model,
    ).value


def _next_start(project: Project) -> date:
    """The first period that begins after the data, the calendar's tests and, if live, today."""
    data = project.data
    ends = [data.last_day.date(), *(test.last_day for test in geo_tests(project.calendar))]
    if freshness(project).passed:
        ends.append(date.today())
    ahead = int((max(ends) - ends[0] + timedelta(days=1)).days / data.period.days) + 2
    days = (day.date() for day in data.period.dates_after(data.dates[-1], ahead))
    return next(day for day in days if day > max(ends))
