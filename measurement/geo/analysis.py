"""One test's estimate: choose the method, and pair it with the change of spend."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from measurement.config.geo import ReadSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array, Mask, Positions
from measurement.experiment import Experiment, Method
from measurement.geo import classical, placebos
from measurement.geo.comparison import Comparison
from measurement.geo.estimators import Estimator, Fit, Panel
from measurement.geo.inference import Inferred, with_total
from measurement.geo.layout import Layout
from measurement.geo.spend import Spend
from measurement.geo.trimmed_match import TrimmedMatch, nearest_pairs

RIVALS: tuple[Method, ...] = ("tbr", "sc", "sdid")
# A handful of backtests often favours a worse method by chance, so a rival must win clearly.
CLEAR_WIN = 0.4
LEAST_BACKTESTS = 4
MOST_RIVAL_GEOS = 300
DURING, TAIL = 1, 2  # rows of `sums_of`


@dataclass(frozen=True, eq=False)
class Result:
    method: str
    inference: str
    fit: Fit  # of the test's own assignment
    inferred: Inferred
    spend_change: Array  # (future,)
    details: dict[str, float]


def sums_of(active: Mask) -> Array:
    """Rows: the total, the test's own dates, the cooldown's tail, each period, each running sum."""
    periods, cooldown = len(active), int((~active).sum())
    tail = np.arange(periods) >= periods - max(1, round(cooldown / 3))
    return np.vstack([np.ones(periods), active, tail, np.eye(periods), np.tri(periods)])


def best_method(panel: Panel, treated: Mask) -> Method:
    """The method that would have erred least in the windows before the test."""
    windows = list(panel.backtests(6))
    if len(windows) < LEAST_BACKTESTS or len(treated) > MOST_RIVAL_GEOS:
        return "ridge"

    def error(method: Method) -> float:
        fits = [Estimator(method).fit(window, treated[None]).effects(window) for window in windows]
        return float(np.linalg.norm(np.sum(fits, axis=(1, 2))))

    errors = {method: error(method) for method in RIVALS}
    rival = min(errors, key=errors.__getitem__)
    return rival if errors[rival] < CLEAR_WIN * error("ridge") else "ridge"


@dataclass(frozen=True, eq=False)
class Analysis:
    data: Dataset
    test: Experiment
    layout: Layout
    spend: Spend
    settings: ReadSettings
    seed: int

    @cached_property
    def panel(self) -> Panel:
        return Panel.of(self.data.kpi[self.layout.used], self.layout.timeline)

    @cached_property
    def treated(self) -> Mask:
        return self.layout.treated[self.layout.used]

    @cached_property
    def drawn(self) -> Mask | None:
        return placebos.drawn_from(self.data, self.test, self.layout)

    @cached_property
    def comparison(self) -> Comparison:
        sums = sums_of(self.layout.active)
        return Comparison(self.panel, self.treated, self.drawn, sums, self.settings, self.seed)

    @cached_property
    def costs(self) -> tuple[Array, Array]:
        """The tested channels' spend (geo, past) and (geo, future)."""
        return self.layout.cut(self.data.spend[..., self.spend.tested].sum(axis=2))

    def run(self, method: Method) -> Result:
        if method == "trimmed_match":
            return self._trimmed_match()
        if method == "auto":
            # A choice made for the drawn assignment alone would void the randomisation test.
            method = best_method(self.panel, self.treated) if self.drawn is None else "ridge"
        dose = self._gbr_dose() if method == "gbr" and self.spend.has_changed else None
        fixed_effects = self.settings.fixed_effects or method not in ("sc", "ascm")
        estimator = Estimator(
            method, fixed_effects, dose=None if dose is None else dose.sum(axis=1)
        )
        estimator = estimator.tuned(self.panel, self.treated)
        fit = estimator.fit(self.panel, self.treated[None])
        inference, inferred = self.comparison.infer(estimator)
        change = self._tbr_spend() if method == "tbr" else self.spend.change
        details = {"penalty": estimator.penalty} if method == "ascm" else {}
        if inference == "conformal":
            test = classical.Conformal(estimator, self.panel, self.treated)
            details["shuffled_p_value"] = test.shuffled_p_value(self.seed)
        change = change if dose is None else dose.sum(axis=0)
        return Result(method, inference, fit, inferred, change, details)

    def _tbr_spend(self) -> Array:
        """TBR treats spend as it does the KPI, wherever the test changed it."""
        before, during = self.costs
        if not before[~self.treated].any():
            return self.spend.change
        costs = replace(self.panel, history=before, future=during)
        change = Estimator("tbr").fit(costs, self.treated[None]).effects(costs)[0]
        return change * (self.spend.change != 0)

    def _gbr_dose(self) -> Array:
        """(geo, future): the change of spend, which is zero in the controls."""
        dose = np.zeros_like(self.panel.future)
        dose[self.treated] = (self.spend.actual - self.spend.counterfactual).sum(axis=2)
        return dose

    def _pairs(self) -> Positions:
        if not self.test.pairs:
            return nearest_pairs(self.panel.history, self.treated)
        used = self.layout.used
        pairs = np.array([self.data.geo_positions(pair) for pair in self.test.pairs])
        pairs = (np.cumsum(used) - 1)[pairs[used[pairs].all(axis=1)]]
        if len(pairs) != self.treated.sum():
            raise InputError(f"Test {self.test.id!r}: pair every treated geo with a control geo.")
        return np.where(self.treated[pairs[:, :1]], pairs, pairs[:, ::-1])

    def _trimmed_match(self) -> Result:
        if self.settings.inference not in ("auto", "classical"):
            raise InputError(
                "trimmed_match has its own inference across pairs. Use inference auto."
            )
        own, other = self._pairs().T
        kpi, cost = (values[own] - values[other] for values in (self.panel.future, self.costs[1]))
        match = TrimmedMatch.fit(kpi.sum(axis=1), cost.sum(axis=1), self.settings.max_trim_rate)
        kept = match.kept(match.iroas())
        contrast = np.zeros((1, len(self.treated)))
        weight = cost.sum() / cost[kept].sum()
        contrast[0, own[kept]], contrast[0, other[kept]] = weight, -weight
        fit = Fit(contrast, np.zeros((1, kpi.shape[1])))
        total = match.incremental(self.settings.alpha, self.settings.inference == "classical")
        bands = self.comparison.model(Estimator("trimmed_match"), fit)
        inferred = with_total(bands, self.comparison.sums, *total)
        details = {"trim_rate": match.trim / len(own), "pairs": len(own)}
        return Result("trimmed_match", "pairs", fit, inferred, cost.sum(axis=0), details)
