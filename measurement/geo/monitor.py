"""A running test's delivery. It shows no effect: stopping on an early look inflates errors."""

from dataclasses import dataclass, field

import pandas as pd

from measurement.check import Check
from measurement.dataset import Dataset
from measurement.experiment import Experiment, Status
from measurement.geo.delivery import delivery_checks
from measurement.geo.layout import Others, lay_out, require_periods
from measurement.geo.national import national_spend, national_spend_change
from measurement.geo.spend import spend_of
from measurement.threads import on_one_thread


@dataclass(frozen=True, eq=False)
class Monitor:
    id: str
    status: Status
    days_left: int  # until the data will reach the end of the cooldown
    spend_change: float  # so far
    # By date, the tested channels in the treated geos: actual, counterfactual, change.
    delivery: pd.DataFrame = field(repr=False)
    checks: tuple[Check, ...]
    verdict: str


@on_one_thread
def monitor_experiment(data: Dataset, test: Experiment, *, others: Others = ()) -> Monitor:
    """Whether spend is moving as planned so far, and how long there is to go."""
    others, today = tuple(others), data.last_day.date()
    status, days_left = test.status(today), max(0, (test.last_day - today).days)
    delivery = pd.DataFrame(0.0, data.dates[:0], ["actual", "counterfactual", "change"])
    checks: tuple[Check, ...] = ()
    for cell in test.split():
        if lay_out(data, cell, others).active.any():
            own, own_checks = _delivery(data, cell, others)
            delivery, checks = delivery.add(own, fill_value=0), checks + own_checks
    timing = {
        "draft": "The test is a draft.",
        "planned": f"The test starts on {test.start}.",
        "running": f"The test has {days_left} days left; its effect is read once they are in.",
        "finished": "The test has finished and can be read.",
    }[status]
    faults = [check.message for check in checks if not check.passed]
    change = float(delivery["change"].sum())
    news = faults or [f"Spend has changed by {change:+,.0f} so far."] * bool(change)
    verdict = " ".join([timing, *news])
    return Monitor(
        test.id, status, days_left, change, delivery.rename_axis("date"), checks, verdict
    )


def _delivery(
    data: Dataset, test: Experiment, others: Others
) -> tuple[pd.DataFrame, tuple[Check, ...]]:
    layout = lay_out(data, test, others)
    require_periods(data, test, layout)
    future = layout.timeline.future
    if test.national:
        actual = national_spend(data, test)[future]
        change, checks = national_spend_change(data, test, layout), layout.checks
    else:
        spend = spend_of(data, test, layout)
        actual, change = spend.actual[..., spend.tested].sum(axis=(0, 2)), spend.change
        periods = ((test.end - test.start).days + 1) / data.period.days
        elapsed = min(layout.active.sum() / periods, 1)
        checks = delivery_checks(data, test, layout, spend, elapsed)
    columns = {"actual": actual, "counterfactual": actual - change, "change": change}
    return pd.DataFrame(columns, data.dates[future]), checks
