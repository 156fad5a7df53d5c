"""Rank the tests that could be run by what the better plan would gain, net of the test's cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from measurement.config.plan import NextTestSettings, PlanSettings
from measurement.dataset import Dataset
from measurement.errors import InputError, name_key
from measurement.experiment import Experiment
from measurement.planning.assess import LAST_SHARE
from measurement.planning.basis import Basis, Fit, check_margin
from measurement.planning.budget import search_of
from measurement.planning.candidates import (
    Calendar,
    Candidate,
    candidates,
    designs,
    first_free_start,
    regional_spend,
)
from measurement.planning.cells import Cells
from measurement.planning.doubt import doubt_factors, excess_return
from measurement.planning.horizon import steady_horizon
from measurement.planning.information import Prospect
from measurement.planning.plan import amount
from measurement.progress import log
from measurement.threads import on_one_thread

COLUMNS = ["testable", "kind", "weeks", "power", "benefit", "cost", "net", "value_if_known"]
COLUMNS += ["spend_change", "roas_se", "evidence", "note"]
KINDS = {"go_dark": "go-dark", "heavy_up": "heavy-up"}
# Below this power a test would mostly report nothing, however well the channel works.
MIN_POWER = 0.25


@dataclass(frozen=True, eq=False)
class NextTest:
    ranking: pd.DataFrame  # by channel, best first; benefit, cost and net are in `unit`
    channel: str | None  # None when no test is feasible and worth its cost
    drafts: dict[str, Experiment]  # each testable channel's best test; adopt only one of them
    unit: str  # "revenue", "profit" or "outcomes"
    summary: str

    @property
    def draft(self) -> Experiment | None:
        return None if self.channel is None else self.drafts[self.channel]


@dataclass(frozen=True)
class _Appraiser:
    """Puts tests in money: KPI times `worth`, with a unit of spend worth `spend_worth`."""

    worth: float
    spend_worth: float
    periods: float  # over which a better plan pays
    fixed_cost: float
    kpi_value: float  # units of the curves per unit of the KPI
    level: float

    def benefit(self, prospect: Prospect, signal: np.ndarray, se: float) -> float:
        return self.worth * self.periods * prospect.value(signal, se)

    def power(self, prospect: Prospect, test: Candidate, channel: int) -> float:
        se, critical = self._se(test), ndtri((1 + self.level) / 2)
        z = np.abs(prospect.doubted(test.kpi_change[:, channel])) / se if se else np.inf
        return float(np.mean(ndtr(z - critical) + ndtr(-z - critical)))

    def _se(self, test: Candidate) -> float:
        return test.design.incremental_se * self.kpi_value

    def cost(self, prospect: Prospect, test: Candidate, channel: int) -> float:
        fitted = test.kpi_change[:, channel].mean() + test.later_change[channel]
        effect = fitted * prospect.doubt.mean()
        # A test that pays for itself only does what the plan would do anyway.
        running = max(self.spend_worth * test.spend_change[channel] - self.worth * effect, 0)
        return running + self.spend_worth * self.fixed_cost

    def best(self, prospect: Prospect, tests: list[Candidate], channel: int) -> dict[str, Any]:
        """The ranking's entries for the channel's most profitable test that can be read."""
        powers = {t: self.power(prospect, t, channel) for t in tests if t.spend_change[channel]}
        if not powers:
            return {"note": "It has no spend in the geos that the best designs would treat."}
        benefits = {
            test: self.benefit(prospect, test.kpi_change[:, channel], self._se(test))
            for test, power in powers.items()
            if power >= MIN_POWER
        }
        if not benefits:
            power = max(powers.values())
            return {
                "power": power,
                "note": f"Its effect is too small for the noise: the strongest design has "
                f"{power:.0%} power. Try more weeks, a larger max_treated_share or heavy_up.",
            }
        test = max(benefits, key=lambda test: benefits[test] - self.cost(prospect, test, channel))
        benefit, cost = benefits[test], self.cost(prospect, test, channel)
        return {
            "testable": True,
            "kind": test.kind,
            "weeks": test.weeks,
            "power": powers[test],
            "benefit": benefit,
            "cost": cost,
            "net": benefit - cost,
            "spend_change": test.spend_change[channel],
            "roas_se": self._se(test) / abs(test.spend_change[channel]),
            "note": "" if benefit > cost else "A test would cost more than the plan would gain.",
            "test": test,
        }


def _lost(basis: Basis, share: float) -> np.ndarray:
    """(draw, channel): KPI per period lost without this share of current spend."""
    curves = basis.fit.curves
    return (curves.steady(basis.current) - curves.steady((1 - share) * basis.current)).sum(axis=1)


def _appraiser(basis: Basis, settings: NextTestSettings) -> _Appraiser:
    margin, last = settings.margin, _lost(basis, LAST_SHARE).sum(axis=1).mean()
    return _Appraiser(
        worth=margin or 1.0,
        # Without a margin, money is worth what it would bring if spent on the current mix.
        spend_worth=1.0 if margin else last / (LAST_SHARE * basis.current.sum()),
        periods=settings.benefit_weeks * 7 / basis.fit.data.period.days,
        fixed_cost=settings.fixed_cost,
        kpi_value=basis.fit.outcome_value or 1.0,
        level=basis.settings.level,
    )


def _obstacle(basis: Basis, data: Dataset, calendar: Calendar, channel: int) -> str | None:
    """Why this channel, unlike others, should get no geo test."""
    name, today = name_key(basis.channels[channel]), data.last_day.date()
    for test in calendar:
        if test.status(today) in ("planned", "running") and name in map(name_key, test.channels):
            return f"{test.id} will already measure it, by {test.last_day}."
    if not basis.current[:, channel].any():
        return "It has no recent spend to switch off or raise. Launch it as a holdback test."
    if not regional_spend(basis, data)[:, channel].any():
        return "It is bought nationally, so its spend cannot differ between geos."
    return None


def _rank(
    basis: Basis, data: Dataset, calendar: Calendar, settings: NextTestSettings, seed: int
) -> pd.DataFrame:
    search = search_of(Cells.of(basis), steady_horizon(basis))
    planned, rng = search.best(), np.random.default_rng(seed)
    appraiser = _appraiser(basis, settings)
    returns = _lost(basis, 1), _lost(basis, LAST_SHARE)
    try:
        tests, fault = (
            candidates(basis, data, designs(data, calendar, settings, seed), settings),
            "",
        )
    except InputError as error:
        tests, fault = [], str(error)
    spend = basis.current.sum(axis=0)
    rows, roas = [], returns[0].mean(axis=0) / np.where(spend > 0, spend, np.inf)
    for channel, is_tested in enumerate(basis.is_tested):
        doubt = 0 if is_tested else settings.doubt
        factors = doubt_factors(excess_return(roas, channel), doubt, len(search.chances), rng)
        prospect = Prospect.of(search, planned, channel, factors, rng)
        row = {
            "testable": False,
            "value_if_known": max(appraiser.benefit(prospect, r[:, channel], 0) for r in returns),
            "evidence": "experiment" if is_tested else "observational",
        }
        note = fault or _obstacle(basis, data, calendar, channel)
        rows.append(row | ({"note": note} if note else appraiser.best(prospect, tests, channel)))
    ranking = pd.DataFrame(rows, basis.channels, [*COLUMNS, "test"])
    return ranking.sort_values(["testable", "net", "value_if_known"], ascending=False)


def _no_test(ranking: pd.DataFrame, unit: str) -> str:
    if ranking["testable"].any():
        return "No test is worth its cost now: none would change the plan enough."
    notes = ranking["note"].unique()
    reason = notes[0] if len(notes) == 1 else "No channel can be tested by geo now."
    if not (values := ranking["value_if_known"]).any():
        return reason
    return (
        f"{reason} Knowing {values.idxmax()}'s return would help the plan most, by about "
        f"{amount(values.max())} in {unit}."
    )


def _draft(
    row: pd.Series, data: Dataset, calendar: Calendar, settings: NextTestSettings, unit: str
) -> Experiment:
    test: Candidate = row["test"]
    start = first_free_start(data, calendar, test.weeks, settings)
    return test.design.to_experiment(
        id=f"{row.name}-{KINDS[test.kind]}-{start}",
        start=start,
        channels=(row.name,),
        kind=test.kind,
        planned_spend_change=float(f"{row['spend_change']:.4g}"),
        draft=True,
        notes=f"Test {row.name}: a {KINDS[test.kind]} of {test.weeks} weeks in "
        f"{len(test.design.treated)} geos from {start}, changing spend by "
        f"{amount(row['spend_change'], '+')}. The better plan is expected to gain "
        f"{amount(row['benefit'])} in {unit} over {settings.benefit_weeks} weeks, and the test "
        f"to cost {amount(row['cost'])}.",
    )


@on_one_thread
def next_test(
    fit: Fit,
    data: Dataset | None = None,
    calendar: Calendar = (),
    *,
    seed: int = 0,
    settings: NextTestSettings | None = None,
    plan_settings: PlanSettings | None = None,
    **overrides: Any,
) -> NextTest:
    """The test most worth running, as a draft that clashes with nothing in `calendar`.

    `data` is the history to design on, by default the fit's; it may be finer in geos or dates.
    """
    settings = (settings or NextTestSettings()).override(overrides)
    basis = Basis.of(fit, (plan_settings or PlanSettings()).by_channel_only())
    settings = settings.override({"margin": settings.margin or basis.settings.margin})
    check_margin(fit, settings.margin)
    data = data or fit.data
    log.info("Weighing the next test")
    ranking = _rank(basis, data, calendar, settings, seed)
    unit = "profit" if settings.margin else "revenue" if fit.unit == "revenue" else "outcomes"
    drafts = {
        str(channel): _draft(row, data, calendar, settings, unit)
        for channel, row in ranking[ranking["testable"]].iterrows()
    }
    if not drafts or ranking["net"].iloc[0] <= 0:
        return NextTest(ranking[COLUMNS], None, drafts, unit, _no_test(ranking, unit))
    channel = next(iter(drafts))
    return NextTest(ranking[COLUMNS], channel, drafts, unit, str(drafts[channel].notes))
