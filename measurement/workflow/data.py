"""From the user's files to the published warehouse."""

from collections.abc import Callable, Sequence
from datetime import date

from measurement.check import Check
from measurement.workflow.project import Project


def load_data(project: Project, tested: Callable[[Sequence[Check]], None] | None = None) -> None:
    """Build the warehouse if its sources changed. `tested` hears dbt's tests, passed or not."""
    if project.warehouse.is_current():
        return
    with project.warehouse.staged() as build:
        build.run_dbt()
        if tested:
            tested(build.checks())
        build.publish()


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
