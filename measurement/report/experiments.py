"""What was tested, where and when."""

from collections.abc import Sequence

from measurement.experiment import Experiment, LiftStudy
from measurement.names import counted
from measurement.report.formats import day, days, listed, sentence_case

KINDS = {"go_dark": "go-dark", "heavy_up": "heavy-up", "holdback": "holdback", None: "geo test"}
MOST_GEOS = 60


def _kind(evidence: Experiment | LiftStudy) -> str:
    if isinstance(evidence, LiftStudy):
        return "outside lift study"
    return "national on-off test" if evidence.national else KINDS[evidence.kind]


def subject(evidence: Experiment | LiftStudy) -> str:
    """Such as "Go-dark of search in 9 geos"."""
    channels = f" of {listed(evidence.channels)}" if evidence.channels else ""
    geos = evidence.geos if isinstance(evidence, LiftStudy) else evidence.treated
    where = f" in {counted(len(geos), 'geo')}" if geos else ""
    return sentence_case(_kind(evidence)) + channels + where


def facts(test: Experiment | LiftStudy) -> dict[str, str]:
    known = {
        "Channels": ", ".join(test.channels),
        "Dates": days(test.start, test.end),
        "Cooldown": f"to {day(test.last_day)}" * (test.last_day > test.end),
        "Use": "Held back, to validate the model" * (test.use == "validation"),
    }
    if isinstance(test, Experiment):
        known |= groups(Treated=test.treated, Control=test.control or (), Excluded=test.excluded)
    return known | {"Notes": test.notes or ""}


def groups(**geos: Sequence[str]) -> dict[str, str]:
    return {f"{name} ({len(own)})": listed(own, MOST_GEOS) for name, own in geos.items()}
