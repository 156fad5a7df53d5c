"""The commands on a project's history: history, approve, rollback and reproduce."""

from argparse import Namespace
from dataclasses import asdict

from measurement.cli import show
from measurement.errors import InputError
from measurement.storage.history import Refresh
from measurement.workflow import acceptance
from measurement.workflow.project import Project


def history(args: Namespace) -> int:
    ledger = Project(args.folder).history
    refreshes, accepted = ledger.refreshes(), ledger.accepted()
    if args.json:
        show.as_json([asdict(refresh) | {"latest": refresh == accepted} for refresh in refreshes])
        return 0
    print("  refresh  made (UTC)        data to     status" if refreshes else "No refreshes yet.")
    for refresh in refreshes:
        mark, made = "*" if refresh == accepted else " ", refresh.created[:16].replace("T", " ")
        line = f"{mark} {refresh.number:7}  {made}  {refresh.data_end}  {refresh.status:11}"
        print(f"{line}  {refresh.reason}".rstrip())
    if accepted:
        print(f"* is {ledger.latest}")
    return 0


def approve(args: Namespace) -> int:
    project = Project(args.folder)
    return _now_showing(project, acceptance.approve(project, args.number))


def rollback(args: Namespace) -> int:
    project = Project(args.folder)
    return _now_showing(project, acceptance.roll_back(project, args.number))


def reproduce(args: Namespace) -> int:
    from measurement.workflow.reproduce import reproduce as outcomes

    project = Project(args.folder)
    ledger = project.history
    refresh = ledger.accepted() if args.number is None else ledger.get(args.number)
    if refresh is None:
        raise InputError("The project has no accepted refresh yet. `measurement run` makes one.")
    identical = dict(outcomes(project, refresh))
    for role, is_identical in identical.items():
        print(f"{role}: {'identical' if is_identical else 'DIFFERENT'}")
    if not all(identical.values()):
        show.say("Another release, library version or processor changes the sampler's draws.")
        print(f"The versions are in {ledger.folder(refresh) / 'provenance.json'}")
    return int(not all(identical.values()))


def _now_showing(project: Project, refresh: Refresh) -> int:
    print(f"{project.history.latest} now shows refresh {refresh.number}.")
    return 0
