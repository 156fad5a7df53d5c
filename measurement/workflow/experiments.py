"""Designs, power checks, reads and structural fits of a project's experiments."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from measurement import geo
from measurement.config.geo import PowerSettings
from measurement.dataset import Dataset
from measurement.errors import InputError, find_names, name_key
from measurement.experiment import Experiment
from measurement.findings import ExperimentFindings
from measurement.progress import log
from measurement.storage import release
from measurement.storage.saved import fingerprint
from measurement.storage.store import Stored
from measurement.workflow.calendar import Entry, geo_tests
from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.structural import StructuralFit

# What the same inputs would raise again. Anything else, a full disk say, is worth another try.
COMPUTATION_ERRORS = (ArithmeticError, LookupError, ValueError)


@dataclass(frozen=True)
class Examined:
    """An experiment's findings, and the store keys behind them by role."""

    findings: ExperimentFindings
    keys: dict[str, str]

    def including(self, **results: Stored[Any]) -> "Examined":
        values = {role: result.value for role, result in results.items()}
        keys = {role: result.key for role, result in results.items()}
        return Examined(replace(self.findings, **values), self.keys | keys)


def find_entry(project: Project, name: str) -> Entry:
    """The entry of an experiment given by its id or by its file's name."""
    known = {entry.evidence.id: entry for entry in project.calendar.values() if entry.evidence}
    known |= project.calendar
    plain = name.removeprefix("experiments/").removesuffix(".yaml").removesuffix(".yml")
    [position] = find_names([name if name in known else plain], known, "experiment")
    return list(known.values())[position]


def inputs_key(project: Project, entry: Entry) -> str:
    """Changes when anything that the entry's results rest on does."""
    test, settings = entry.evidence, project.settings
    if not isinstance(test, Experiment):
        return fingerprint((test, entry.status))
    if entry.status == "finished":
        inputs = [_data_for(project, test), _earlier(project, test), settings.read, settings.model]
    else:
        inputs = [project.data, geo_tests(project.calendar), settings.design]
    return fingerprint((test, inputs, settings.seed, release()))


def design(project: Project, changes: Mapping[str, Any]) -> "Stored[geo.Design]":
    return project.store.compute(
        geo.design_experiment,
        data=project.stored_data,
        others=geo_tests(project.calendar),
        seed=project.settings.seed,
        settings=project.settings.design.override(changes),
    )


def power(project: Project, test: Experiment) -> "Stored[geo.PowerCheck]":
    return project.store.compute(
        geo.check_power,
        data=project.stored_data,
        test=test,
        others=geo_tests(project.calendar),
        seed=project.settings.seed,
        settings=PowerSettings(
            **project.settings.design.model_dump(include=set(PowerSettings.model_fields))
        ),
    )


def monitor(project: Project, test: Experiment) -> "Stored[geo.Monitor]":
    data, others = project.stored_data, geo_tests(project.calendar)
    return project.store.compute(geo.monitor_experiment, data=data, test=test, others=others)


def read(
    project: Project, test: Experiment, method: str = "auto", **changes: Any
) -> "Stored[geo.Reading]":
    return project.store.compute(
        geo.read_experiment,
        data=_stored_data_for(project, test),
        test=test,
        method=method,
        others=_earlier(project, test),
        seed=project.settings.seed,
        settings=project.settings.read.override(changes),
    )


def structural(project: Project, test: Experiment) -> "Stored[StructuralFit]":
    """Of this test together with the sound, earlier tests of its channels."""
    from measurement.structural import fit_structural

    if not test.channels:
        raise InputError("The experiment names no channel.")
    channels, earlier = set(map(name_key, test.channels)), _earlier(project, test)
    tests = [
        other
        for other in earlier
        if other.last_day <= test.last_day and channels & set(map(name_key, other.channels))
        if other == test or _is_readable(project, other)
    ]
    return project.store.compute(
        fit_structural,
        data=_stored_data_for(project, test),
        tests=tuple(tests),
        others=earlier,
        seed=project.settings.seed,
        settings=project.settings.model,
    )


def assess(project: Project, entry: Entry, method: str = "auto", **changes: Any) -> Examined:
    """What can be said now: the read, or the power and the delivery so far."""
    test = entry.evidence
    found = ExperimentFindings(entry.name, test, entry.status or "broken", entry.fault)
    if not isinstance(test, Experiment):
        return Examined(found, {})
    if entry.status == "finished":
        return Examined(found, {}).including(reading=read(project, test, method, **changes))
    examined = Examined(found, {}).including(power=power(project, test))
    if entry.status == "running":
        return examined.including(monitor=monitor(project, test))
    return examined


def examine(project: Project, entry: Entry, fit_structure: bool = True) -> Examined:
    """All that is known of one experiment. Its failure is a finding, and stops nothing else."""
    test = entry.evidence
    try:
        examined = assess(project, entry)
    except COMPUTATION_ERRORS as error:
        fault = f"Experiment {entry.name!r}: {_reason(error)}"
        return Examined(ExperimentFindings(entry.name, test, "broken", fault), {})
    if not (fit_structure and isinstance(test, Experiment) and examined.findings.reading):
        return examined
    try:
        return examined.including(structural=structural(project, test))
    except COMPUTATION_ERRORS as error:
        return replace(examined, findings=replace(examined.findings, note=_reason(error)))


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    log.debug("An experiment's computation failed", exc_info=error)
    return f"its computation failed ({type(error).__name__}: {error})."


def _is_readable(project: Project, test: Experiment) -> bool:
    return examine(project, Entry(test.id, test, "finished"), False).findings.status == "finished"


def _stored_data_for(project: Project, test: Experiment) -> Stored[Dataset]:
    """Cut and hashed once, though each step and each later test of its channels asks again."""
    if (window := (test.last_day, test.channels)) not in project.test_data:
        project.test_data[window] = project.store.put(_data_for(project, test))
    return project.test_data[window]


def _data_for(project: Project, test: Experiment) -> Dataset:
    """The data up to the test's last day, so that later weeks do not have it read again."""
    data = project.data.between(None, pd.Timestamp(test.last_day))
    events = tuple(event for event in data.events if event.start <= data.last_day.date())
    running = np.abs(data.total_spend).sum(axis=(0, 1)) > 0
    tested = set(map(name_key, test.channels))
    keep = [m for m, name in enumerate(data.channels) if running[m] or name_key(name) in tested]
    return replace(
        data,
        events=events,
        channels=tuple(data.channels[m] for m in keep),
        spend=data.spend[..., keep],
        national_spend=data.national_spend[:, keep],
    )


def _earlier(project: Project, test: Experiment) -> tuple[Experiment, ...]:
    """The tests that began by its last day, itself included."""
    return tuple(other for other in geo_tests(project.calendar) if other.start <= test.last_day)
