"""Dated plans and scenarios that the data has overtaken. A refresh goes on without them."""

from dataclasses import dataclass
from datetime import date

from measurement.check import Check
from measurement.config.plan import ChannelPlan, PlanSettings
from measurement.config.project import ProjectSettings
from measurement.dataset import Dataset

CHECK = "plan_dates"
REMEDY = "Move the dates in measurement.yaml, or delete them."
ALL_AHEAD = "The plan and its scenarios have periods left to plan."


@dataclass(frozen=True)
class Ahead:
    """What is still to plan, and the check that says what is not."""

    has_plan: bool
    scenarios: dict[str, PlanSettings] | None
    check: Check


def still_ahead(settings: ProjectSettings, data: Dataset) -> Ahead:
    plan = settings.plan
    first_free = data.period.dates_after(data.dates[-1], 1)[0].date()

    def warning(reasons: list[str]) -> Check:
        limit = f"The first {data.period.name} after the data starts on {first_free}."
        return Check(CHECK, False, " ".join([*reasons, limit, REMEDY]))

    if reason := _passed(plan.end, plan.channels, first_free):
        # Scenarios are stated as differences from the plan, and shown beside it.
        return Ahead(
            False, None, warning([f"The plan and its scenarios are left out, since {reason}."])
        )
    kept, reasons = {}, []
    for name, changes in (settings.scenarios or {}).items():
        end = changes.end if "end" in changes.model_fields_set else plan.end
        if reason := _passed(end, plan.channels | changes.channels, first_free):
            reasons.append(f"The scenario {name!r} is left out, since {reason}.")
        else:
            kept[name] = changes
    if reasons:
        return Ahead(True, kept, warning(reasons))
    return Ahead(True, settings.scenarios, Check(CHECK, True, ALL_AHEAD))


def _passed(end: date | None, channels: dict[str, ChannelPlan], first_free: date) -> str | None:
    if end is None:
        return None
    if end < first_free:
        return f"it ended on {end}"
    for name, channel in channels.items():
        if channel.flights and (last := max(one.end for one in channel.flights)) < first_free:
            return f"its last flight of {name} ended on {last}"
    return None
