"""Checks that the test was run as planned, and that nothing else set the groups apart."""

import numpy as np

from measurement.check import Check
from measurement.dataset import Dataset
from measurement.experiment import Experiment
from measurement.geo.layout import Layout, geo_mask, overlapping
from measurement.geo.spend import MATERIAL, Spend, window_means

PLAN_TOLERANCE = 0.25
# Other channels' uneven spend, as a share of the test's own, beyond which the result is void.
CONFOUNDING = 0.5


def delivery_checks(
    data: Dataset, test: Experiment, layout: Layout, spend: Spend, elapsed: float = 1.0
) -> tuple[Check, ...]:
    """`elapsed` is the share of the test that has run."""
    checks = [*layout.checks, _events(data, layout)]
    if data.channels and (spend.tested.any() or test.kind):
        checks.append(_changed(data, spend))
    if spend.has_changed:
        checks += [_as_planned(test, layout, spend, elapsed), _leak(data, layout, spend)]
        checks.append(_other_channels(data, spend))
    return tuple(checks)


def _changed(data: Dataset, spend: Spend) -> Check:
    if spend.has_changed:
        message = f"Spend in the treated geos changed by {spend.change.sum():+,.0f}."
    elif data.national_spend[:, spend.tested].any() and not data.spend[..., spend.tested].any():
        message = "The channel's spend is only known nationally. Add its spend by geo."
    else:
        message = (
            "Spend in the treated geos did not change beyond its usual swings. Check the test's "
            "dates, geos and channels, and that it was carried out."
        )
    return Check("spend_changed", spend.has_changed, message, blocking=True)


def _as_planned(test: Experiment, layout: Layout, spend: Spend, elapsed: float) -> Check:
    actual, usual = (
        values[:, layout.active][..., spend.tested].sum()
        for values in (spend.actual, spend.counterfactual)
    )
    change, planned = actual - usual, (test.planned_spend_change or 0) * elapsed
    fault = None
    if test.kind == "go_dark" and actual > MATERIAL * usual and not planned:
        fault = f"The treated geos were to go dark, but spent {actual:,.0f} (usual: {usual:,.0f})."
    elif test.kind == "heavy_up" and change < 0:
        fault = f"Spend was to rise in the treated geos, but fell by {-change:,.0f}."
    elif planned and abs(change - planned) > PLAN_TOLERANCE * abs(planned):
        fault = f"Spend changed by {change:+,.0f}, against a plan of {planned:+,.0f}."
    message = f"{fault} Returns use actual spend." if fault else "Spend changed as planned."
    return Check("spend_as_planned", not fault, message)


def _leak(data: Dataset, layout: Layout, spend: Spend) -> Check:
    control = data.spend[layout.control][..., spend.tested].sum(axis=(0, 2))
    during = control[layout.timeline.future[layout.active]]
    before = window_means(control[layout.timeline.past], len(during))
    if before.any():
        margin = MATERIAL * before.mean() + before.std()
        leaked = not before.min() - margin <= during.mean() <= before.max() + margin
        message = (
            f"The control geos spent {during.mean():,.0f} a {data.period.name}, outside their "
            f"usual {before.min():,.0f} to {before.max():,.0f}. Budget may have leaked."
        )
    else:
        groups = (spend.actual, spend.counterfactual)
        low, high = sorted(group[:, layout.active][..., spend.tested].sum() for group in groups)
        leaked = low > MATERIAL * high
        message = f"The held-back geos got {low / (high or 1):.0%} of the others' rate of spend."
    return Check("no_leak", not leaked, message if leaked else "No spend leaked between groups.")


def _other_channels(data: Dataset, spend: Spend) -> Check:
    relative = np.abs(spend.moved * ~spend.tested / spend.change.sum())
    uneven = np.flatnonzero(relative > MATERIAL)
    if not len(uneven):
        return Check("other_channels", True, "Other channels moved alike in both groups.")
    listed = ", ".join(f"{data.channels[i]} ({spend.moved[i]:+,.0f})" for i in uneven)
    message = (
        f"Other channels moved in the treated geos but not in the control: {listed}. Their effect "
        "is mixed in. If that was meant, add them to the test's channels."
    )
    return Check("other_channels", False, message, blocking=bool(relative.max() > CONFOUNDING))


def _events(data: Dataset, layout: Layout) -> Check:
    reached: dict[str, list[str]] = {}
    for event in data.events:
        if event.geo and overlapping(data, event.start, event.end)[layout.timeline.future].any():
            reached.setdefault(event.name, []).append(event.geo)
    uneven = []
    for name, geos in reached.items():
        hit, size = geo_mask(data, geos), data.size
        treated, control = (
            size[g] @ hit[g] / size[g].sum() for g in (layout.treated, layout.control)
        )
        if abs(treated - control) > 0.05:
            uneven.append(f"{name} ({treated:.0%} of treated, {control:.0%} of control volume)")
    if uneven:
        return Check("events", False, f"Events fell unevenly on the groups: {', '.join(uneven)}.")
    return Check("events", True, "No logged event fell unevenly on the groups.")
