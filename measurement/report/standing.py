"""Where an experiment stands, in a headline and a few sentences. Only a read gives an effect."""

from collections.abc import Sequence
from dataclasses import replace

from measurement.check import Check
from measurement.experiment import LiftStudy
from measurement.findings import ExperimentFindings
from measurement.names import counted
from measurement.report import checks, designs, experiments, reads
from measurement.report.blocks import Cell, Column, Table
from measurement.report.formats import amount, days, ratio, sentence_case, signed


def account(found: ExperimentFindings) -> tuple[str, str]:
    """The headline, and the detail beneath it."""
    if found.status == "broken":
        return "This experiment could not be read.", found.fault or ""
    if found.reading:
        return reads.headline(found.reading), reads.detail(found.reading)
    if found.monitor:
        left, change = counted(found.monitor.days_left, "day"), found.monitor.spend_change
        so_far = f"Spend has changed by {signed(amount)(change)} so far."
        return f"The test is running, with {left} left.", so_far
    if found.power:
        return designs.headline(found.power), designs.detail(found.power)
    if isinstance(study := found.evidence, LiftStudy):
        what, form = ("a ROAS", ratio) if study.measure == "roas" else ("an effect", amount)
        error = f"Its standard error is {form(study.se)}."
        return f"An outside study reported {what} of {form(study.estimate)}.", error
    return f"The test is {'a draft' if found.status == 'draft' else found.status}.", ""


def checks_of(found: ExperimentFindings) -> list[Check]:
    results = (found.reading, found.monitor, found.power)
    run = [check for result in results if result for check in result.checks]
    if found.fault and found.status != "broken":
        run.append(Check("its_file", False, f"Its last good version is in use. {found.fault}"))
    return list(dict.fromkeys(run))


def read_checks(tests: Sequence[ExperimentFindings]) -> list[Check]:
    """The checks of the finished tests, each naming its test."""
    return [
        replace(check, message=f"{found.reading.id}: {check.message}")
        for found in tests
        if found.reading
        for check in found.reading.checks
    ]


def table(tests: Sequence[ExperimentFindings]) -> Table:
    """The latest first."""
    order = sorted(tests, key=lambda one: -one.evidence.start.toordinal() if one.evidence else 0)
    columns = [
        Column("Status", [_status(found) for found in order], "word"),
        Column("Finding", [_finding(found) for found in order], "prose"),
    ]
    return Table("Test", [_name(found) for found in order], columns)


def _name(found: ExperimentFindings) -> Cell:
    if (test := found.evidence) is None:
        return Cell(found.name)
    return Cell(test.id, f"{experiments.subject(test)}, {days(test.start, test.end)}")


def _status(found: ExperimentFindings) -> Cell:
    if found.reading and not found.reading.cells:
        return reads.outcome(found.reading)
    return Cell(sentence_case(found.status), tone="bad" if found.status == "broken" else "loose")


def _finding(found: ExperimentFindings) -> Cell:
    doubts = checks.doubts(checks_of(found))
    notes = " ".join(f"{checks.badge(check).text}: {check.message}" for check in doubts)
    return Cell(" ".join(account(found)), notes)
