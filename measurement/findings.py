"""All that one refresh found: what its report and its tables show."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

from measurement.check import Check
from measurement.dataset import Dataset
from measurement.experiment import Experiment, LiftStudy, Status

if TYPE_CHECKING:
    from measurement.changes import Changes
    from measurement.geo import Monitor, PowerCheck, Reading
    from measurement.mmm import MMMFit
    from measurement.planning import NextTest, Plan, Playback, Scenarios, Tracking
    from measurement.structural import StructuralFit


@dataclass(frozen=True, eq=False)
class ExperimentFindings:
    """One experiment file. A lift study has no results of its own beside `evidence`."""

    name: str  # the file's name, without .yaml
    evidence: Experiment | LiftStudy | None  # None when the file could never be read
    status: Status | Literal["broken"]
    fault: str | None = None  # with another status than "broken", its last good version is in use
    power: "PowerCheck | None" = None  # while planned or running
    monitor: "Monitor | None" = None  # while running
    reading: "Reading | None" = None  # once finished
    structural: "StructuralFit | None" = None  # of this test and earlier ones of its channels
    note: str | None = None  # why a finished test has no structural fit


@dataclass(frozen=True, eq=False)
class Findings:
    """Without a `fit`, `no_model` says why, and everything that follows from a fit is None."""

    project: str
    data: Dataset  # at the model's period
    data_checks: tuple[Check, ...] = ()
    experiments: tuple[ExperimentFindings, ...] = ()
    fit: "MMMFit | None" = None  # nothing follows from one that failed its diagnostics
    no_model: str | None = None
    plan: "Plan | None" = None
    playback: "Playback | None" = None  # the plan, made at once
    gradual_playback: "Playback | None" = None  # the plan, reached by its ramp
    scenarios: "Scenarios | None" = None
    next_test: "NextTest | None" = None
    tracking: "Tracking | None" = None  # earlier plans against what happened
    changes: "Changes | None" = None  # since the last accepted fit; None for the first
    # Earlier accepted refreshes, oldest first: refresh, data_end, channel, roas, roas_lower/_upper
    past_roas: pd.DataFrame | None = None
    plans_left_out: tuple[Check, ...] = ()  # why the plan or a scenario is missing

    @property
    def own_checks(self) -> tuple[Check, ...]:
        """Those that belong to no fit or read."""
        return (*self.plans_left_out, *self.data_checks)
