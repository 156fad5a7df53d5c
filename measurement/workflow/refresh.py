"""The gate between a candidate and `results/latest`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from measurement.check import Check
from measurement.config.operations import Event
from measurement.findings import Findings
from measurement.progress import log
from measurement.storage.history import Refresh
from measurement.storage.store import Stored
from measurement.storage.text import digest
from measurement.workflow import (
    acceptance,
    agenda,
    experiments,
    files,
    journal,
    model,
    plans,
    records,
)
from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.mmm import MMMFit

Results = dict[str, Stored[Any]]


def refresh(project: Project) -> Refresh:
    """Enter today's candidate in the history, and publish it if the gate lets it through."""
    fit = model.candidate(project)
    if isinstance(fit, Stored):
        records.track_fit(project, fit)
    with project.history.lock():
        if isinstance(fit, Stored) and (reason := model.refusal(fit.value)):
            entry = _refuse(project, fit, reason)
        else:
            entry = _propose(project, fit)
        acceptance.publish(project)
    _announce(project, entry)
    if project.history.is_whole(entry):
        records.track_refresh(project, entry)
    files.forget_deleted_experiments(project)
    agenda.finish(project, agenda.refresh_task(project), refresh=entry.key)
    return entry


def _refuse(project: Project, fit: "Stored[MMMFit]", reason: str) -> Refresh:
    if found := project.history.find(fit.key):
        return found
    entry = Refresh(0, fit.key, "refused", reason, _data_end(project), {"fit": fit.key})
    return project.history.add(entry, files.refusal_files(project, fit.value))


def _propose(project: Project, fit: "Stored[MMMFit] | str") -> Refresh:
    entries = [entry for entry in project.calendar.values() if entry.status != "draft"]
    examined = [experiments.examine(project, entry) for entry in entries]
    results: Results = {"data": project.model_data}
    left_out: list[Check] = []
    if isinstance(fit, Stored):
        planned, dates = plans.standing(project, fit)
        results |= {"fit": fit, **planned, "next_test": plans.next_test(project, fit)}
        left_out = [] if dates.passed else [dates]
    keys = {role: result.key for role, result in results.items()}
    keys |= {f"{role}:{e.findings.name}": key for e in examined for role, key in e.keys.items()}
    # Broken files are no part of the key: a typo alone must not replace the results.
    sound = [e.findings.evidence for e in examined if e.findings.status != "broken"]
    limits = project.settings.refresh.model_dump(exclude={"max_data_age_days"})
    key = digest(keys, [test.to_dict() for test in sound if test], limits, *left_out)
    if (found := project.history.find(key)) and project.history.is_whole(found):
        return found
    findings = Findings(
        project.title,
        project.model_data.value,
        project.warehouse.summary().checks,
        tuple(e.findings for e in examined),
        no_model=fit if isinstance(fit, str) else None,
        plans_left_out=tuple(left_out),
    )
    if isinstance(fit, Stored):
        findings = _with_model(project, findings, results)
    log.info("Writing the report")
    advice = [check.message for check in left_out]
    advice += [result.summary for result in (findings.plan, findings.next_test) if result]
    reason = findings.no_model or ""
    entry = Refresh(0, key, "accepted", reason, _data_end(project), keys, advice=advice)
    return project.history.add(
        _judge(project, entry, findings), files.refresh_files(project, findings, keys)
    )


def _with_model(project: Project, findings: Findings, results: Results) -> Findings:
    return replace(
        findings,
        **{role: result.value for role, result in results.items() if hasattr(findings, role)},
        tracking=plans.past_plans(project).value,
        changes=model.changes(project, results["fit"]),
        past_roas=_past_roas(project),
    )


def _judge(project: Project, entry: Refresh, findings: Findings) -> Refresh:
    if findings.fit:
        roas = findings.fit.channels[["roas", "roas_lower", "roas_upper"]]
        entry = replace(entry, roas={str(name): row.tolist() for name, row in roas.iterrows()})
    changes = findings.changes
    if changes and changes.jumps and project.settings.refresh.approval:
        jumps = "; ".join(map(changes.describe, changes.jumps))
        reason = f"ROAS jumped further than ordinary data explains: {jumps}."
        return replace(entry, status="waiting", reason=" ".join([reason, *changes.notes]))
    return replace(entry, reason=" ".join(changes.notes)) if changes else entry


def _past_roas(project: Project) -> pd.DataFrame:
    """Each accepted refresh's ROAS by channel, oldest first."""
    columns = ["refresh", "data_end", "channel", "roas", "roas_lower", "roas_upper"]
    rows = [
        (past.number, pd.Timestamp(past.data_end), channel, *values)
        for past in project.history.refreshes()
        if past.status == "accepted"
        for channel, values in past.roas.items()
    ]
    return pd.DataFrame(rows, columns=columns)


def _announce(project: Project, entry: Refresh) -> None:
    verdict = acceptance.verdict(project, entry)
    journal.note(project, f"{verdict} Report: {project.history.folder(entry) / 'report.html'}")
    if entry.status in ("refused", "waiting"):
        event: Event = "refusal" if entry.status == "refused" else "approval"
        project.outbox.send(event, f"{entry.number} {entry.key}", verdict)
    project.outbox.flush()


def _data_end(project: Project) -> str:
    return str(project.model_data.value.last_day.date())
