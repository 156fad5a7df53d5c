"""The project's marketing mix model: the candidate fit, and how it differs from the last."""

from typing import TYPE_CHECKING

from measurement.changes import Changes, FitInputs, explain_changes
from measurement.errors import InputError, NotEnoughData
from measurement.experiment import Experiment
from measurement.storage import release
from measurement.storage.store import Stored
from measurement.workflow import experiments, records
from measurement.workflow.calendar import geo_tests
from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.mmm import MMMFit


def candidate(project: Project) -> "Stored[MMMFit] | str":
    """The fit of today's inputs, or the reason why this project has no model."""
    if not project.settings.refresh.model:
        return "The settings ask for experiments only (refresh.model is false)."
    try:
        return _fit(project, fit_inputs(project))
    except NotEnoughData as error:
        # Data that used to carry a model and no longer does is a fault, not a kind of project.
        if _accepted_key(project):
            raise
        return str(error)


def accepted_fit(project: Project) -> "Stored[MMMFit]":
    key = _accepted_key(project)
    if not key or not project.store[key].exists:
        raise InputError("The project has no accepted model yet. `measurement run` fits one.")
    return project.store[key]


def refusal(fit: "MMMFit") -> str | None:
    failed = [check.message for check in fit.checks if check.blocking and not check.passed]
    return None if fit.passed else " ".join(["The fit failed its diagnostics.", *failed])


def changes(project: Project, fit: "Stored[MMMFit]") -> Changes | None:
    """What moved since the accepted fit, and why. None if there is none to compare with."""
    key = _accepted_key(project)
    if not key or not (before := project.store[key]).exists:
        return None
    inputs = old, new = _recorded(project, before), _recorded(project, fit)
    dropped = {test.id for test in old.evidence} - {test.id for test in new.evidence}
    lost = tuple(sorted(dropped & _ids_on_file(project)))

    def refit(step: FitInputs) -> "MMMFit":
        stored = _fit(project, step)
        records.track_explanation(project, stored)
        return stored.value

    return explain_changes((before.value, fit.value), inputs, refit, project.settings.refresh, lost)


def _accepted_key(project: Project) -> str | None:
    accepted = project.history.accepted()
    return accepted.results.get("fit") if accepted else None


def _ids_on_file(project: Project) -> set[str]:
    entries = [entry for entry in project.calendar.values() if entry.status != "draft"]
    return {entry.evidence.id if entry.evidence else entry.name for entry in entries}


def fit_inputs(project: Project) -> FitInputs:
    examined = [
        experiments.examine(project, entry, fit_structure=False).findings
        for entry in project.calendar.values()
        if entry.status == "finished"
    ]
    sound = [found.evidence for found in examined if found.evidence and found.status == "finished"]
    evidence = tuple(sorted(sound, key=lambda test: (test.start, test.id)))
    ends = [test.last_day for test in evidence if isinstance(test, Experiment)]
    others = tuple(
        test
        for test in geo_tests(project.calendar)
        if test not in evidence and ends and test.start <= max(ends)
    )
    settings = project.settings
    data = project.model_data.value
    return FitInputs(data, evidence, others, settings.model, settings.seed, release())


def _recorded(project: Project, fit: "Stored[MMMFit]") -> FitInputs:
    return FitInputs(**project.store.arguments(fit.call), release=fit.call.release)


def _fit(project: Project, inputs: FitInputs) -> "Stored[MMMFit]":
    from measurement.mmm import fit_mmm

    return project.store.compute(
        fit_mmm,
        data=project.store.put(inputs.data),
        evidence=inputs.evidence,
        others=inputs.others,
        seed=inputs.seed,
        settings=inputs.settings,
    )
