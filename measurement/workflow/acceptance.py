"""Which refresh is the accepted one: publishing it, approving a jump and rolling back."""

from measurement.errors import InputError
from measurement.storage.history import Refresh
from measurement.workflow.project import Project


def publish(project: Project) -> None:
    """Bring `results/latest` and MLflow's champion in line with the history. Needs its lock."""
    accepted = project.history.accepted()
    if accepted is None:
        return
    if not project.history.is_published():
        project.history.publish(accepted)
    key = accepted.results.get("fit")
    if key and key != project.tracker.champion() and project.store[key].exists:
        from measurement.workflow.records import track_fit

        project.tracker.crown(key, track_fit(project, project.store[key]))


def approve(project: Project, number: int | None = None) -> Refresh:
    """Accept a refresh that waits for approval: the newest, unless `number` names another."""
    with project.history.lock():
        candidates = (
            project.history.refreshes()[-1:] if number is None else [project.history.get(number)]
        )
        if not candidates or candidates[0].status != "waiting":
            raise InputError(
                "No refresh waits for approval."
                if number is None
                else f"Refresh {number} does not wait for approval: it is {candidates[0].status}."
            )
        return _accept(project, candidates[0], f"Approved. {candidates[0].reason}")


def roll_back(project: Project, number: int | None = None) -> Refresh:
    """Return to the refresh accepted before the present one, or to refresh `number`."""
    history = project.history
    with history.lock():
        if number is None:
            present = history.accepted()
            earlier = history.refreshes()[: present.number - 1] if present else []
            if not (accepted := [past for past in earlier if past.status == "accepted"]):
                raise InputError("There is no earlier accepted refresh to roll back to.")
            number = accepted[-1].number
        target = history.get(number)
        if target.status not in ("accepted", "rolled back"):
            raise InputError(f"Refresh {number} was never accepted: it is {target.status}.")
        return _accept(
            project, target, target.reason if target.status == "accepted" else "Restored."
        )


def verdict(project: Project, refresh: Refresh) -> str:
    """What became of a refresh, and what `results/latest` shows now."""
    accepted = project.history.accepted()
    if accepted and accepted.number == refresh.number:
        return f"Refresh {refresh.number} is accepted. {refresh.reason}".strip()
    kept = f"The results stay those of refresh {accepted.number}." if accepted else ""
    fates = {
        "refused": f"was refused. {refresh.reason} {kept or 'There are no results yet.'}",
        "waiting": f"waits for approval. {refresh.reason} {kept} Check the data, then mend it "
        "or run `measurement approve`.",
    }
    return f"Refresh {refresh.number} {fates.get(refresh.status, f'was rolled back. {kept}')}"


def _accept(project: Project, refresh: Refresh, reason: str) -> Refresh:
    if not project.history.is_whole(refresh):
        folder = project.history.folder(refresh)
        raise InputError(f"Refresh {refresh.number} cannot be published: {folder} has lost files.")
    accepted = project.history.accept(refresh.number, reason)
    publish(project)
    return accepted
