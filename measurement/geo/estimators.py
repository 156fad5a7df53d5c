"""Every estimator but Trimmed Match, in one form and for many assignments at once.

The effect in each period is `contrast @ kpi - offset`, with both learnt before the test.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from measurement.errors import InputError
from measurement.estimate import Array, Mask
from measurement.experiment import Method
from measurement.geo import synthetic
from measurement.geo.noise import Noise, Timeline
from measurement.geo.ridge import Ridge, fit_noise, levels, recent
from measurement.geo.synthetic import demeaned
from measurement.progress import log

SYNTHETIC = ("sc", "ascm", "sdid")
MOST_SYNTHETIC_GEOS = 500
LABELS = {
    "ridge": "ridge regression on the control geos",
    "tbr": "time-based regression",
    "gbr": "geo-based regression",
    "trimmed_match": "Trimmed Match",
    "sc": "synthetic control",
    "ascm": "ridge-augmented synthetic control",
    "sdid": "synthetic difference in differences",
    "forecast": "a national forecast",
}


@dataclass(frozen=True, eq=False)
class Panel:
    """The KPI of the geos in play, before a window (geo, past) and in it (geo, future)."""

    history: Array
    future: Array
    timeline: Timeline
    noise: Noise

    @classmethod
    def of(cls, kpi: Array, timeline: Timeline) -> "Panel":
        """`kpi` is (geo, time), over the positions that `timeline` refers to."""
        latest = recent(timeline)
        noise = fit_noise(kpi[:, latest.past], latest)
        return cls(kpi[:, timeline.past], kpi[:, timeline.future], timeline, noise)

    @cached_property
    def ridge(self) -> Ridge:
        latest = recent(self.timeline)
        return Ridge(self.history[:, -len(latest.past) :], latest, self.noise)

    def earlier(self, origin: int, length: int) -> "Panel":
        """A window inside the history, with only what came before it to learn from."""
        past, window = self.timeline.past, slice(origin, origin + length)
        timeline = replace(self.timeline, past=past[:origin], future=past[window])
        return Panel(self.history[:, :origin], self.history[:, window], timeline, self.noise)

    def backtests(self, most: int) -> Iterator["Panel"]:
        """Windows as long as the future that do not overlap, from the latest back to half way."""
        past, length = self.history.shape[1], self.future.shape[1]
        for origin in range(past - length, max(past // 3, 7), -length)[:most]:
            yield self.earlier(origin, length)

    def shares(self, treated: Mask) -> Array:
        """(assignment, geo): how a proportional effect is spread over the treated geos."""
        volume = self.future.sum(axis=1)
        if (volume < 0).any() or not (treated @ volume).all():
            volume = levels(self.history, self.timeline.recency(1))
        return treated * volume / (treated @ volume)[..., None]


@dataclass(frozen=True, eq=False)
class Fit:
    contrasts: Array  # (assignment, geo)
    offsets: Array  # (assignment, future)

    def effects(self, panel: Panel) -> Array:
        return self.contrasts @ panel.future - self.offsets


@dataclass(frozen=True, eq=False)
class Estimator:
    method: Method
    fixed_effects: bool = True
    penalty: float = 0.0  # of ascm
    dose: Array | None = None  # (geo,): the spend change of the first assignment, for gbr

    def tuned(self, panel: Panel, treated: Mask) -> "Estimator":
        """With the penalty that suits one assignment, which its placebos then share."""
        if self.method in SYNTHETIC and len(treated) > MOST_SYNTHETIC_GEOS:
            raise InputError(
                f"{self.method} takes at most {MOST_SYNTHETIC_GEOS} geos, not {len(treated)}. "
                "Use method auto, or name fewer control geos."
            )
        if self.method != "ascm":
            return self
        history = self._centred(panel)
        target = history[treated].mean(axis=0)
        return replace(self, penalty=synthetic.augmentation_penalty(history[~treated], target))

    def fit(self, panel: Panel, treated: Mask, control: Mask | None = None) -> Fit:
        """`treated` and `control` are (assignment, geo). By default the rest are controls."""
        control = ~treated if control is None else control
        if self.method == "ridge":
            contrasts = panel.ridge.covariance.contrasts(treated, control)
            return Fit(contrasts, contrasts @ panel.ridge.expected)
        if self.method == "tbr":
            contrasts = tbr_contrasts(panel.history, treated, control)
            offsets = contrasts @ panel.history.mean(axis=1)
        elif self.method == "gbr":
            contrasts, offsets = self._gbr(panel, treated, control), np.zeros(len(treated))
        else:
            if treated.size * panel.history.size > 2e8:
                log.info("Fitting %s for %d assignments", LABELS[self.method], len(treated))
            rows = [self._synthetic(panel, *pair) for pair in zip(treated, control, strict=True)]
            contrasts, offsets = map(np.array, zip(*rows, strict=True))
        return Fit(contrasts, np.repeat(offsets[:, None], panel.future.shape[1], axis=1))

    def _centred(self, panel: Panel) -> Array:
        return demeaned(panel.history) if self.fixed_effects else panel.history

    def _synthetic(self, panel: Panel, treated: Mask, control: Mask) -> tuple[Array, float]:
        history = self._centred(panel)
        donors, target = history[control], history[treated].mean(axis=0)
        times = np.full(len(target), self.fixed_effects / len(target))
        if self.method == "sdid":
            later = panel.future[control]
            donors = panel.history[control]
            weights, times = synthetic.sdid_weights(donors, target, later, int(treated.sum()))
        elif self.method == "ascm":
            weights = synthetic.augmented_weights(donors, target, self.penalty)
        else:
            weights = synthetic.simplex_weights(donors, target)
        contrast = treated.astype(float)
        contrast[control] = -weights * treated.sum()
        return contrast, contrast @ panel.history @ times

    def _gbr(self, panel: Panel, treated: Mask, control: Mask) -> Array:
        before = panel.history.sum(axis=1)
        if len(before) < 4 or (before <= 0).any():
            raise InputError(
                "gbr needs at least 4 geos, each with a positive KPI before the test. Exclude the "
                "others, or use method auto."
            )
        doses = treated * before
        if self.dose is not None:
            doses[0] = self.dose
        return np.array(
            [gbr_contrast(before, *row) for row in zip(doses, treated | control, strict=True)]
        )


def tbr_contrasts(history: Array, treated: Mask, control: Mask) -> Array:
    y, x = demeaned(treated @ history), demeaned(control @ history)
    energy, level = (x**2).sum(axis=1), control @ history.mean(axis=1)
    # A control that never moved has no slope: fall back on the ratio of the levels.
    ratio = treated @ history.mean(axis=1) / np.where(level == 0, np.inf, level)
    moved = energy > 1e-18 * level**2
    slope = np.where(moved, (x * y).sum(axis=1) / np.where(moved, energy, 1), ratio)
    return treated - slope[:, None] * control


def gbr_design(before: Array, dose: Array) -> Array:
    """(geo, 3): intercept, pre-test KPI and dose, each weighted by 1 / pre-test KPI."""
    return np.column_stack([before.mean() / before, before / before, dose / before])


def gbr_contrast(before: Array, dose: Array, used: Mask) -> Array:
    """The weights that give the dose's coefficient times the total dose."""
    design = gbr_design(before, dose / dose.sum() * before.sum()) * used[:, None]
    return np.linalg.pinv(design)[2] / before * before.sum()
