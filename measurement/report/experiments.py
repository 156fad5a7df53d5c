"""What was tested, and where each test stands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from measurement.experiment import Experiment, LiftStudy
from measurement.findings import ExperimentFindings
from measurement.report import blocks
from measurement.report.blocks import Cell, Column, Table
from measurement.report.formats import amount, counted, day, days, listed, ratio, sentence_case

if TYPE_CHECKING:
    from measurement.geo import Reading

KINDS = {"go_dark": "go-dark", "heavy_up": "heavy-up", "holdback": "holdback", None: "geo test"}
MOST_GEOS = 60
_OUTCOMES = {
    "above_threshold": Cell("Beats threshold", tone="good"),
    "below_threshold": Cell("Below threshold", tone="warn"),
    "effect": Cell("Effect found", tone="firm"),
    "inconclusive": Cell("Inconclusive", tone="loose"),
    "invalid": Cell("Cannot be used", tone="bad"),
}


def kind(evidence: Experiment | LiftStudy) -> str:
    if isinstance(evidence, LiftStudy):
        return "outside lift study"
    return "national on-off test" if evidence.national else KINDS[evidence.kind]


def subject(evidence: Experiment | LiftStudy) -> str:
    """Such as "Go-dark of search in 9 geos"."""
    channels = f" of {listed(evidence.channels)}" if evidence.channels else ""
    geos = evidence.geos if isinstance(evidence, LiftStudy) else evidence.treated
    where = f" in {counted(len(geos), 'geo')}" if geos else ""
    return sentence_case(kind(evidence)) + channels + where


def outcome(reading: "Reading") -> Cell:
    return _OUTCOMES[reading.outcome]


def status(found: ExperimentFindings) -> Cell:
    if found.reading and not found.reading.cells:
        return outcome(found.reading)
    return Cell(sentence_case(found.status), tone="bad" if found.status == "broken" else "loose")


def finding(found: ExperimentFindings) -> str:
    """In a few sentences. A test that has not finished shows no effect."""
    if found.status == "broken":
        return found.fault or "It could not be read."
    if isinstance(study := found.evidence, LiftStudy):
        what, form = ("a ROAS", ratio) if study.measure == "roas" else ("an effect", amount)
        return f"It reported {what} of {form(study.estimate)} (standard error {form(study.se)})."
    result = found.reading or found.monitor or found.power
    return result.verdict if result else "It has not been examined."


def stale_note(found: ExperimentFindings) -> str:
    if not found.fault or found.status == "broken":
        return ""
    return f"Its file has a fault, so its last good version is in use. {found.fault}"


def calendar_table(experiments: Sequence[ExperimentFindings]) -> Table:
    """The latest first."""
    order = sorted(
        experiments, key=lambda found: -found.evidence.start.toordinal() if found.evidence else 0
    )
    tests = [found.evidence for found in order]
    names = [
        Cell(test.id, f"{subject(test)}, {days(test.start, test.end)}")
        if test
        else Cell(found.name)
        for found, test in zip(order, tests, strict=True)
    ]
    columns = [
        Column("Status", [status(found) for found in order], "word"),
        Column("Finding", blocks.names(map(finding, order), map(stale_note, order)), "prose"),
    ]
    return Table("Test", names, columns)


def facts(test: Experiment | LiftStudy) -> dict[str, str]:
    cooldown = (
        f"to {day(test.cooldown_end)}" if test.last_day > test.end and test.cooldown_end else ""
    )
    known = {
        "Channels": ", ".join(test.channels),
        "Dates": days(test.start, test.end),
        "Cooldown": cooldown,
        "Use": "Held back, to validate the model" * (test.use == "validation"),
    }
    if isinstance(test, Experiment):
        known |= groups(Treated=test.treated, Control=test.control or (), Excluded=test.excluded)
    return known | {"Notes": test.notes or ""}


def groups(**geos: Sequence[str]) -> dict[str, str]:
    return {f"{name} ({len(own)})": listed(own, MOST_GEOS) for name, own in geos.items()}
