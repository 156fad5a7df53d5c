"""The outcome of one quality check, in words that a stakeholder can read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """A failed check that is `blocking` stops its result from being used; others only warn."""

    name: str
    passed: bool
    message: str
    blocking: bool = False
