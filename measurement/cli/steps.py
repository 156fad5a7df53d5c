"""The commands that answer one question: design, read, plan, grade and backtest."""

from argparse import Namespace
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from measurement.cli import show
from measurement.cli.parser import SETTING
from measurement.errors import InputError
from measurement.findings import ExperimentFindings
from measurement.names import counted
from measurement.report.formats import Format, chance, fine_percent, percent
from measurement.workflow import model, plans, questions, tables
from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.geo import Design
    from measurement.planning import Plan


def design(args: Namespace) -> int:
    project = _loaded(args.folder)
    stored, test, folder = questions.design_test(project, args.id, args.start, _changes(args))
    found, adopted = stored.value, args.adopt and questions.adopt(project, test)
    if args.json:
        groups = {"treated": found.treated, "control": found.control, "testable": found.testable}
        words = {"id": test.id, "start": test.start, "end": test.end, "verdict": found.verdict}
        show.as_json(words | groups | tables.power_figures(found) | {"files": folder})
        return 0
    length, cooldown = (counted(n, found.period.name) for n in (found.periods, found.cooldown))
    after = f"then a cooldown of {cooldown}" if found.cooldown else "with no cooldown"
    show.say(f"{test.id}: {length}, {test.start} to {test.end}, {after}.", found.verdict)
    show.say(f"Treated: {', '.join(found.treated)}", f"Control: {len(found.control)} geos")
    show.table(_tradeoffs(found), "Smallest detectable lift")
    show.warnings(found.checks)
    if test.start < date.today():
        show.say(f"Warning: Its first day, {test.start}, has passed. --start sets another.")
    print(f"Experiment file, targeting list and page: {folder}")
    print(f"Adopted as {adopted}" if adopted else "To run it, repeat this with --adopt.")
    return 0


def read(args: Namespace) -> int:
    project, changes = _loaded(args.folder), _changes(args)
    names = args.experiments or [
        name for name, entry in project.calendar.items() if entry.status != "draft"
    ]
    if not names:
        raise InputError(f"There is no experiment file in {project.folder / 'experiments'}.")
    answers, faults = [], []
    for name in names:
        try:
            answers.append(questions.read_test(project, name, args.method, changes))
        except InputError as error:
            faults.append(str(error))
    if args.json:
        show.as_json(tables.experiments_table(found for found, _ in answers))
    else:
        for found, folder in answers:
            _show_experiment(found, folder)
    if faults:
        raise InputError("\n".join(dict.fromkeys(faults)))
    return 0


def plan(args: Namespace) -> int:
    project, changes = Project(args.folder), _changes(args)
    for channel in args.lock:
        _set(changes, ["channels", channel, "lock"], True)
    if args.scenarios:
        fit, named = model.accepted_fit(project), project.settings.scenarios
        compared = plans.scenarios(project, fit, named, changes).value.table
        show.as_json(compared) if args.json else show.table(compared, "Scenarios, per period")
        return 0
    spend = None
    if args.score:
        from measurement.workflow.own_plan import read_plan

        spend = read_plan(args.score)
    stored, playback, folder = questions.plan_budget(project, args.name, changes, spend)
    found = stored.value
    if args.json:
        tabled = {"allocation": found.allocation, "ramp": found.ramp, "forward": playback.summary}
        show.as_json({"summary": found.summary, **tables.plan_figures(found), **tabled})
        return 0
    _show_allocation(found)
    show.say(found.summary)
    if len(found.ramp) > 2:
        show.table(found.ramp, f"The way there, a step every {found.settings.step_weeks} weeks")
    if not found.change_nothing:
        forward = playback.summary.reset_index(drop=True)
        show.table(
            _written(forward, chance_ahead=chance, break_even_week="{:g}".format),
            "Played forward, if made at once",
        )
    print(f"Tables: {folder}")
    return 0


def grade(args: Namespace) -> int:
    found = questions.grade(_loaded(args.folder), args.brands)
    if args.json:
        show.as_json(asdict(found) | {"summary": found.summary})
        return 0
    show.table(found.channels, "ROAS against the truth of simulated brands")
    show.say(found.summary)
    return 0


def backtest(args: Namespace) -> int:
    found = questions.backtest(_loaded(args.folder), args.folds)
    if args.json:
        show.as_json(asdict(found))
        return 0
    show.table(found.roas, "ROAS as data arrived")
    show.say(
        f"Forecasts missed by {found.error:.1%}, a naive one by {found.naive_error:.1%}. "
        f"Their intervals held {found.coverage:.0%} of periods.",
        "" if found.converged else "Warning: not every fit converged.",
    )
    return 0


def _loaded(folder: Path) -> Project:
    project = Project(folder)
    project.warehouse.refresh()
    return project


def _changes(args: Namespace) -> dict[str, Any]:
    given = vars(args).items()
    changes = {
        name.removeprefix(SETTING): value for name, value in given if name.startswith(SETTING)
    }
    for path, value in args.set:
        _set(changes, path, value)
    return changes


def _set(changes: dict[str, Any], path: list[str], value: Any) -> None:
    for name in path[:-1]:
        if not isinstance(changes.setdefault(name, {}), dict):
            raise InputError(f"{name} is set twice, as a value and as a section.")
        changes = changes[name]
    changes[path[-1]] = value


def _written(table: pd.DataFrame, **formats: Format) -> pd.DataFrame:
    return table.assign(
        **{name: table[name].map(form, "ignore") for name, form in formats.items() if name in table}
    )


def _tradeoffs(found: "Design") -> pd.DataFrame:
    table = _written(found.mde_table, share=percent, mde=fine_percent, expected_lift=fine_percent)
    return table.rename(columns={"periods": f"{found.period.name}s"})


def _show_allocation(found: "Plan") -> None:
    columns = [
        "current",
        "planned",
        "change",
        "planned_total",
        "gain",
        "mroas",
        "evidence",
        "limit",
    ]
    title = f"Spend per {found.period}"
    if found.dates is not None:
        periods = counted(len(found.dates), found.period)
        title += f", on average over {periods} from {found.dates[0]:%Y-%m-%d}"
    show.table(_written(found.allocation.filter(columns), change="{:+z.0%}".format), title)


def _show_experiment(found: ExperimentFindings, folder: Path | None) -> None:
    if reading := found.reading:
        show.say(
            f"{reading.id} ({reading.method}, {reading.inference} inference): {reading.verdict}"
        )
        names = ("incremental", "lift", "iroas", "cost_per_outcome")
        rows = {name: asdict(value) for name in names if (value := getattr(reading, name))}
        show.table(pd.DataFrame.from_dict(rows, "index").rename_axis("measure"))
    elif found.power:
        show.say(f"{found.name} is {found.status}. {found.power.verdict}")
        show.say(found.monitor.verdict if found.monitor else "")
    else:
        show.say(f"{found.name} is a lift study, whose result is in its file.")
    for result in (found.reading, found.power):
        show.warnings(result.checks if result else ())
    print(f"Page and tables: {folder}\n" if folder else "")
