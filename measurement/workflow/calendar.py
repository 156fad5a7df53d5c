"""The experiment files of a project, each checked by itself so that none can block another."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from measurement.dataset import Dataset
from measurement.errors import InputError, name_key
from measurement.experiment import Experiment, LiftStudy, Status, evidence_from_dict
from measurement.intake.yaml_file import read_yaml
from measurement.storage.atomic import locked, read_json, write_json

Evidence = Experiment | LiftStudy


@dataclass(frozen=True)
class Entry:
    """While a file has a `fault`, `evidence` is its last good version, if it ever had one.

    So a typo in an old experiment does not quietly uncalibrate the model.
    """

    name: str
    evidence: Evidence | None
    status: Status | None
    fault: str | None = None


def read_calendar(files: list[Path], data: Dataset, state: Path) -> dict[str, Entry]:
    """Entries by file name, without its ending. `state` keeps the last good versions."""
    with locked(state / ".lock"):
        remembered = read_json(state / "good.json", {})
        entries: dict[str, Entry] = {}
        # Of two files with one id, the one that was there first keeps it.
        for path in sorted(files, key=lambda path: path.stem not in remembered):
            name = path.name if path.stem in entries else path.stem
            entries[name] = _entry(name, path, data, remembered.get(name), entries.values())
        good = {name: entry.evidence.to_dict() for name, entry in entries.items() if entry.evidence}
        if good != remembered:
            write_json(state / "good.json", good)
    return dict(sorted(entries.items()))


def _entry(
    name: str, path: Path, data: Dataset, last_good: dict | None, earlier: Iterable[Entry]
) -> Entry:
    adopted = [entry for entry in earlier if entry.status != "draft"]
    taken = {name_key(entry.evidence.id): entry.name for entry in adopted if entry.evidence}
    fault, evidence = None, None
    try:
        evidence = _checked({"id": path.stem, **read_yaml(path)}, data, taken)
    except InputError as error:
        fault = str(error) if path.name in str(error) else f"experiments/{path.name}: {error}"
    if fault and last_good:
        try:
            evidence = _checked(last_good, data, taken)
            fault += " Until it is mended, its last good version stays in use."
        except InputError:
            pass
    return Entry(name, evidence, evidence.status(data.last_day.date()) if evidence else None, fault)


def _checked(values: dict, data: Dataset, taken: dict[str, str]) -> Evidence:
    evidence = evidence_from_dict(values)
    if evidence.draft:
        return evidence
    if other := taken.get(name_key(evidence.id)):
        raise InputError(f"the id {evidence.id!r} is used by {other!r} too. Give each its own.")
    if isinstance(evidence, LiftStudy):
        data.geo_positions(evidence.geos or ())
    else:
        data.geo_positions((*evidence.treated, *(evidence.control or ()), *evidence.excluded))
    # A channel that is yet to be tested may also be yet to launch.
    if data.channels and evidence.status(data.last_day.date()) == "finished":
        data.channel_positions(evidence.channels)
    return evidence


def geo_tests(calendar: dict[str, Entry]) -> tuple[Experiment, ...]:
    """Every geo test but the drafts, by date, so that renaming a file changes nothing."""
    tests = [entry.evidence for entry in calendar.values() if entry.status != "draft"]
    tests_only = [test for test in tests if isinstance(test, Experiment)]
    return tuple(sorted(tests_only, key=lambda test: (test.start, test.id)))
