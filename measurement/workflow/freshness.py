"""Whether the exports still arrive."""

from datetime import date

from measurement.check import Check
from measurement.workflow.project import Project


def freshness(project: Project, today: date | None = None) -> Check:
    last, limit = project.warehouse.last_day(), project.settings.refresh.max_data_age_days
    if last is None:
        return Check("data_is_fresh", False, "No data is loaded.")
    age = ((today or date.today()) - last).days
    if age <= limit:
        return Check("data_is_fresh", True, f"The data runs to {last}.")
    message = f"The data ends on {last}, {age} days ago. Is the export still arriving?"
    return Check("data_is_fresh", False, message)


def report_staleness(project: Project) -> Check:
    check = freshness(project)
    if not check.passed:
        project.outbox.send("stale", str(project.warehouse.last_day()), check.message)
    return check
