"""Design a test: choose its geos, and say what it can detect."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from measurement.config.geo import TEST_WEEKS, DesignSettings, ReadSettings
from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.estimate import Array
from measurement.experiment import CELL_MARKS, CONTROL_MARK, Cell, Randomisation
from measurement.geo import gates
from measurement.geo.blueprint import CONTROL, EXCLUDED, TREATED, Design
from measurement.geo.constraints import Constraints, Labels, constraints_of
from measurement.geo.estimators import Estimator
from measurement.geo.layout import Others, geo_names, open_to_design, timeline_of
from measurement.geo.noise import Positions
from measurement.geo.placebos import distinct
from measurement.geo.power import PowerCheck, Stakes, assess, usual, weakest
from measurement.geo.quality import count
from measurement.geo.rehearsal import Rehearsal
from measurement.geo.ridge import Mask
from measurement.geo.search import Search
from measurement.geo.spend import tested_channels
from measurement.progress import log

OTHER_LENGTHS = (0.5, 1, 1.5, 2)
OTHER_SIZES = (1 / 3, 2 / 3, 1.5)
SMALLER_SIZES = (2 / 3, 1 / 3, 1 / 6, 1 / 15)
SLOW_PANEL = 150_000  # geo-periods, from which a design takes seconds


@dataclass(frozen=True, eq=False)
class _Brief:
    """The question and the history that it may use."""

    data: Dataset
    settings: DesignSettings
    used: Mask
    past: Positions
    periods: int

    @cached_property
    def cells(self) -> list[Cell]:
        shared = {"kind": self.settings.kind, "channels": self.settings.channels}
        return [
            cell.override({name: getattr(cell, name) or value for name, value in shared.items()})
            for cell in self.settings.cells or [Cell(name=TREATED)]
        ]

    @cached_property
    def withheld(self) -> Array:
        """(cell, geo): the spend per period that stops, in the cells that go dark."""
        spend = self.data.total_spend
        return np.array(
            [
                usual(
                    self.data,
                    spend[..., tested_channels(self.data, cell.channels)].sum(axis=2),
                    self.past,
                )
                * (cell.kind == "go_dark")
                for cell in self.cells
            ]
        )

    def stakes(self, labels: Labels, cell: int, periods: int) -> Stakes:
        kind, own = self.cells[cell].kind, labels == cell + 1
        kpi = periods * np.abs(usual(self.data, self.data.kpi, self.past))[self.used] + 1e-300
        withheld = float(periods * self.withheld[cell, self.used] @ own) or None
        change = withheld if kind == "go_dark" else self.settings.budget
        expected = self.settings.expected or self.settings.threshold
        return Stakes(kind, expected, float(kpi @ own), float(kpi @ (labels == 0)), change)


def design_experiment(
    data: Dataset,
    periods: int | None = None,
    *,
    others: Others = (),
    seed: int = 0,
    settings: DesignSettings | None = None,
    **overrides: Any,
) -> Design:
    """A test of `periods` periods that follows the data.

    The geos of `others` that are not over yet are left alone, and earlier ones' dates ignored.
    """
    given = overrides if periods is None else {"periods": periods, **overrides}
    settings = (settings or DesignSettings()).override(given)
    periods = settings.periods or max(1, data.period.in_weeks(TEST_WEEKS))
    carryover = data.period.in_weeks(settings.carryover_weeks or 0)
    cooldown = carryover if settings.cooldown is None else settings.cooldown
    brief = _Brief(data, settings, *open_to_design(data, others, settings), periods)
    rules = constraints_of(data, brief.used, periods * brief.withheld, settings)
    if data.kpi.size > SLOW_PANEL:
        log.info("Searching assignments of %d geos", brief.used.sum())
    future = len(data.dates) + np.arange(periods + cooldown)
    rehearsal = Rehearsal.of(data.kpi[brief.used], timeline_of(data, brief.past, future), cooldown)
    search = _within_budget(brief, Search.run(rehearsal, rules, settings, seed))
    power, table = _power(brief, search), _mde_table(brief, search)
    power = replace(power, advice=power.advice + _advice(brief, power, table))
    return Design(
        **{field.name: getattr(power, field.name) for field in fields(power)},
        settings=settings,
        period=data.period,
        periods=periods,
        cooldown=cooldown,
        scheme=search.scheme,
        targeting=_targeting(brief, search),
        mde_table=table,
        randomisation=_randomisation(brief, search, power.mde),
        pairs=_pairs(brief, search),
    )


def _resized(search: Search, factors: tuple[float, ...]) -> Iterator[Search]:
    """The same search for smaller or larger groups, where there are any."""
    rules, settings = search.rules, search.settings
    share = float(np.mean((search.candidates > 0) @ rules.share)) / rules.cells
    forced = np.bincount(rules.forced, rules.share)[1:].max(initial=0)
    for factor in factors:
        most = factor * (share if rules.count else rules.most_share)
        if forced <= most <= 0.6 / rules.cells:
            resized: Constraints = replace(rules, most_share=most, count=None)
            try:
                yield Search.run(search.rehearsal, resized, settings, search.seed)
            except InputError:
                continue


def _within_budget(brief: _Brief, search: Search) -> Search:
    """Added spend shows more clearly in fewer geos, so shrink the cells until the budget does."""
    budget, expected = brief.settings.budget, brief.settings.expected
    adding = [number for number, cell in enumerate(brief.cells) if cell.kind != "go_dark"]
    if not (budget and expected and expected.per_spend and adding):
        return search
    least = np.inf
    for option in chain([search], _resized(search, () if search.rules.count else SMALLER_SIZES)):
        needed = max(
            brief.stakes(option.kept[0], cell, brief.periods).budget_for(
                option.trials(cell, brief.periods).mde(brief.settings.power)
            )
            or 0
            for cell in adding
        )
        if needed <= budget:
            return option
        least = min(least, needed)
    raise InputError(
        f"No design is possible: budget is the binding constraint. It is {budget:,.0f}, but at the "
        f"expected return the cheapest test of this length needs {least:,.0f}."
    )


def _power(brief: _Brief, search: Search) -> PowerCheck:
    data, settings, whole = brief.data, brief.settings, search.rehearsal.whole
    treated = search.kept > 0
    reading = ReadSettings(level=settings.level)
    sets = distinct(treated[0], treated)
    aa = gates.aa_tests(data, whole, sets, Estimator(settings.method), reading)
    lengths = brief.periods, search.rehearsal.cooldown
    checks = [
        *gates.history_gates(data, len(brief.past), lengths, settings.carryover_weeks),
        gates.break_gate(data, whole, brief.used, treated[0]),
        gates.geo_count_check(int(brief.used.sum())),
        *gates.aa_check(aa, settings.alpha),
    ]
    cells = {}
    for number, cell in enumerate(brief.cells):
        trials = search.trials(number, brief.periods)
        stakes = brief.stakes(search.kept[0], number, brief.periods)
        own = [gates.fit_gate(trials.r_squared), *checks]
        cells[cell.name] = assess(trials, stakes, own, aa, settings)
    return replace(weakest(cells), cells=cells if settings.cells else {})


def _mde_table(brief: _Brief, chosen: Search) -> pd.DataFrame:
    """Geos and share are those of all cells; the rest is the weakest cell's."""
    settings, rows = brief.settings, []
    factors = OTHER_LENGTHS if settings.tradeoffs else (1,)
    step = 7 if brief.data.period.days == 1 and brief.periods >= 14 else 1
    lengths = {brief.periods, *(step * round(f * brief.periods / step) for f in factors if f != 1)}
    for search in chain([chosen], _resized(chosen, OTHER_SIZES if settings.tradeoffs else ())):
        labels = search.kept[0]
        geos, share = int((labels > 0).sum()), float((labels > 0) @ search.rules.share)
        if brief.data.kpi.size > SLOW_PANEL:
            log.info("Rehearsing tests of %d geos", geos)
        for periods in filter(search.rehearsal.fits, lengths - {0}):
            mdes = [
                search.trials(cell, periods).mde(settings.power) for cell in range(len(brief.cells))
            ]
            mde, stakes = max(mdes), brief.stakes(labels, int(np.argmax(mdes)), periods)
            rows.append((periods, geos, share, mde, stakes.expected_lift, stakes.budget_for(mde)))
    table = pd.DataFrame(
        rows, columns=["periods", "geos", "share", "mde", "expected_lift", "budget_needed"]
    )
    table = table.astype({"expected_lift": float, "budget_needed": float})
    return table.drop_duplicates(["periods", "geos"]).sort_values(
        ["periods", "geos"], ignore_index=True
    )


def _advice(brief: _Brief, power: PowerCheck, table: pd.DataFrame) -> tuple[str, ...]:
    if power.expected_lift is None or power.expected_lift >= power.mde or len(table) == 1:
        return ()
    enough = table[table["expected_lift"] >= table["mde"]]
    if enough.empty:
        return (
            f"No length or size that was tried is enough: the best finds {table['mde'].min():.1%}.",
        )
    row = enough.loc[(enough["periods"] * enough["share"]).idxmin()]
    return (
        f"A test of {count(brief.data, row['periods'])} in {row['geos']:g} geos "
        f"({row['share']:.0%} of the volume) would find it.",
    )


def _targeting(brief: _Brief, search: Search) -> pd.DataFrame:
    labels, rules = search.kept[0], search.rules
    in_play = pd.DataFrame(
        {
            "group": np.where(labels > 0, TREATED, CONTROL),
            "cell": np.array(["", *(cell.name for cell in brief.cells)])[labels],
            "stratum": search.groups + 1,
            "note": np.select([rules.outsized, ~rules.free], ["too large to treat", "fixed"], ""),
        },
        geo_names(brief.data, brief.used),
    )
    blank = {"group": EXCLUDED, "cell": "", "stratum": 0, "note": ""}
    table = in_play.reindex(brief.data.geos).fillna(blank).astype({"stratum": int})
    volume = np.maximum(brief.data.kpi.sum(axis=1), 0)
    table.insert(2, "share", volume / volume.sum())
    return table.rename_axis("geo").reset_index()


def _randomisation(brief: _Brief, search: Search, mde: float) -> Randomisation:
    marks = np.array([CONTROL_MARK, *CELL_MARKS])[search.kept]
    return Randomisation(
        scheme=search.scheme,
        seed=search.seed,
        geos=geo_names(brief.data, brief.used),
        mde=mde if 0 < mde < np.inf else None,
        assignments=sorted(map("".join, marks.tolist())),
    )


def _pairs(brief: _Brief, search: Search) -> tuple[tuple[str, ...], ...]:
    if search.scheme != "paired":
        return ()
    names = np.array(geo_names(brief.data, brief.used))
    chosen = search.groups[(search.kept[0] > 0) & (search.groups >= 0)]
    return tuple(tuple(names[search.groups == pair].tolist()) for pair in chosen)
