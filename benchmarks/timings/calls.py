"""Each feature through the Python API. A function loads the inputs, and gives the call to time."""

from collections.abc import Callable
from functools import partial

import pandas as pd

import measurement as ms
from benchmarks.timings.jobs import TEST
from measurement import planning, report, simulation
from measurement.findings import Findings
from measurement.workflow import experiments, model
from measurement.workflow.calendar import geo_tests
from measurement.workflow.project import Project

Call = Callable[[], object]


def _frames(project: Project) -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_csv(path) for path in project.folder.glob("data/*.csv")}


def _fitting(project: Project, function: Callable, **more: object) -> Call:
    data, tests, settings = project.model_data.value, geo_tests(project.calendar), project.settings
    return partial(function, data, tests, seed=settings.seed, settings=settings.model, **more)


def _findings(project: Project) -> Findings:
    accepted = project.history.accepted()
    assert accepted
    roles = [role for role in accepted.results if role in Findings.__annotations__]
    tests = [experiments.examine(project, entry).findings for entry in project.calendar.values()]
    results = {role: project.store[accepted.results[role]].value for role in roles}
    return Findings(project.title, experiments=tuple(tests), **results)


def load(project: Project) -> Call:
    return lambda: ms.Dataset.from_frames(**_frames(project))


def check(project: Project) -> Call:
    return partial(ms.Dataset.from_frames, **_frames(project))


def design(project: Project) -> Call:
    question = {"channels": ["social"], "kind": "go_dark", "others": geo_tests(project.calendar)}
    return partial(ms.design_experiment, project.data, **question)


def read(project: Project, method: str) -> Call:
    test, others = project.calendar[TEST].evidence, geo_tests(project.calendar)
    return partial(ms.read_experiment, project.data, test, method, others=others)


def structural(project: Project) -> Call:
    tests, settings = geo_tests(project.calendar), project.settings.model
    return partial(ms.fit_structural, project.data, tests, settings=settings)


def calibration(project: Project, mode: str) -> Call:
    return _fitting(project, ms.fit_mmm, calibration=mode)


def backtest(project: Project) -> Call:
    return _fitting(project, ms.backtest, folds=1)


def grade(project: Project) -> Call:
    return _fitting(project, simulation.grade, brands=1)


def plan(project: Project) -> Call:
    return partial(ms.plan_budget, model.accepted_fit(project).value, budget_change=0.1)


def next_test(project: Project) -> Call:
    fit = model.accepted_fit(project).value
    return partial(planning.next_test, fit, project.data, geo_tests(project.calendar))


def refresh_page(project: Project) -> Call:
    return partial(report.refresh_page, _findings(project))


def charts(project: Project) -> Call:
    found = _findings(project)
    test = found.experiments[-1]
    results = (found.fit, found.plan, found.scenarios, test.reading, test.structural)
    return lambda: [report.charts(result) for result in results]


def reload(project: Project) -> Call:
    return partial(ms.load, model.accepted_fit(project).folder)


CALLS: dict[str, Callable[..., Call]] = {
    function.__name__: function
    for function in (
        *(load, check, design, read, structural, calibration),
        *(backtest, grade, plan, next_test, charts, reload),
    )
} | {"report": refresh_page}
