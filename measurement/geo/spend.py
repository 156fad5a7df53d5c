"""What the treated geos would have spent without the test."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from measurement.dataset import Dataset
from measurement.estimate import Array, Mask
from measurement.experiment import Experiment
from measurement.geo.layout import Layout
from measurement.geo.ridge import levels

HALF_LIFE = 0.25  # as a share of the history: budgets are moved between geos from time to time
UNUSUAL = 4  # times the usual error
MATERIAL = 0.1  # share of a channel's spend
# A planned change is believed on less evidence: this many usual errors, or this share of spend.
PLANNED_ERRORS = 3
PLANNED_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Spend:
    """Regional spend in the treated geos over the test and its cooldown: (geo, period, channel)."""

    actual: Array
    counterfactual: Array  # equal to actual where the test changed nothing
    tested: Mask  # (channel,)
    moved: Array  # (channel,): the change from start to end, where history cannot explain it
    has_changed: bool  # by more than the tested channels' spend wobbles anyway

    @property
    def change(self) -> Array:
        """(period,), signed."""
        return (self.actual - self.counterfactual).sum(axis=(0, 2))


def window_means(series: Array, window: int) -> Array:
    """Means over every run of `window` periods, or shorter runs where history (time, ...) is."""
    return sliding_window_view(series, max(1, min(window, len(series) // 4)), axis=0).mean(axis=-1)


def tested_channels(data: Dataset, names: tuple[str, ...]) -> Mask:
    """The named channels or, if none is named and the data has just one, that one."""
    named = data.channel_positions(names) if data.channels else []
    return np.isin(np.arange(len(data.channels)), named) | (len(data.channels) == 1)


def spend_of(data: Dataset, test: Experiment, layout: Layout) -> Spend:
    """Without named channels, those whose spend clearly moved count as tested."""
    past, future, active = layout.timeline.past, layout.timeline.future, layout.active
    own, usual = data.spend[layout.treated], _following_control(data, layout)
    gap = (own - usual).sum(axis=0)
    rounding = 1e-9 * np.abs(own).sum(axis=0).max(axis=0)
    noise = np.sqrt((window_means(gap[past], active.sum()) ** 2).mean(axis=0))
    change = gap[future[active]].sum(axis=0)
    moved = change * (np.abs(change) > active.sum() * (UNUSUAL * noise + rounding))
    tested = tested_channels(data, test.channels)
    scale = np.maximum(*(values[:, future[active]].sum(axis=(0, 1)) for values in (own, usual)))
    if not test.channels:
        tested |= np.abs(moved) > MATERIAL * scale
    # Outside the test's own dates only a clear change counts: the rest would be noise.
    inside = data.window(test.start, test.end)[future, None]
    clear = np.abs(gap[future]) > UNUSUAL * np.sqrt((gap[past] ** 2).mean(axis=0))
    differs = np.abs(own - usual)[:, future] > rounding
    changed = tested & (inside | clear) & differs
    wobble = PLANNED_ERRORS * active.sum() * np.linalg.norm(noise[tested])
    least = np.clip(wobble, 0.01 * scale[tested].sum(), PLANNED_SHARE * scale[tested].sum())
    counterfactual = np.where(changed, usual[:, future], own[:, future])
    return Spend(own[:, future], counterfactual, tested, moved, bool(abs(change @ tested) > least))


def _following_control(data: Dataset, layout: Layout) -> Array:
    """(treated, time, channel): each geo at its usual multiple of the control geos' spend."""
    past, recency = layout.timeline.past, layout.timeline.recency(HALF_LIFE)
    control = data.spend[layout.control].sum(axis=0)
    own_before = recency @ data.spend[layout.treated][:, past]
    control_before = recency @ control[past]
    # A channel that is new, or all but, would have been bought in proportion to size.
    is_known = control_before > 0.01 * control[layout.timeline.future].mean(axis=0)
    size = levels(data.kpi[:, past], recency)
    by_size = size[layout.treated, None] / size[layout.control].sum()
    ratio = np.where(is_known, own_before / np.where(is_known, control_before, 1), by_size)
    never_in_control = control[: layout.timeline.future[-1] + 1].sum(axis=0) == 0
    return ratio[:, None] * control + (own_before * never_in_control)[:, None]
