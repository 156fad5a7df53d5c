"""From a fit to decisions: where the budget should go, and what to test next."""

from measurement.planning.budget import plan_budget
from measurement.planning.forward import Playback, play_forward
from measurement.planning.next_experiment import NextTest, next_test
from measurement.planning.plan import Plan
from measurement.planning.scenarios import Scenarios, compare_scenarios
from measurement.planning.score import score_plan
from measurement.planning.tracking import Outlook, Tracking, outlook, track_plans

__all__ = [
    "NextTest",
    "Outlook",
    "Plan",
    "Playback",
    "Scenarios",
    "Tracking",
    "compare_scenarios",
    "next_test",
    "outlook",
    "plan_budget",
    "play_forward",
    "score_plan",
    "track_plans",
]
