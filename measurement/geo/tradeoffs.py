"""What other lengths and sizes of a test could detect, and which of them a budget allows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from measurement.errors import InputError
from measurement.geo.brief import Brief
from measurement.geo.constraints import Constraints
from measurement.geo.power import PowerCheck
from measurement.geo.search import Search
from measurement.names import counted
from measurement.progress import log

OTHER_LENGTHS = (0.5, 1, 1.5, 2)
OTHER_SIZES = (1 / 3, 2 / 3, 1.5)
SMALLER_SIZES = (2 / 3, 1 / 3, 1 / 6, 1 / 15)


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


def within_budget(brief: Brief, search: Search) -> Search:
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


def mde_table(brief: Brief, chosen: Search) -> pd.DataFrame:
    """Geos and share are those of all cells; the rest is the weakest cell's."""
    settings, rows = brief.settings, []
    factors = OTHER_LENGTHS if settings.tradeoffs else (1,)
    step = 7 if brief.data.period.days == 1 and brief.periods >= 14 else 1
    lengths = {brief.periods, *(step * round(f * brief.periods / step) for f in factors if f != 1)}
    for search in chain([chosen], _resized(chosen, OTHER_SIZES if settings.tradeoffs else ())):
        labels = search.kept[0]
        geos, share = int((labels > 0).sum()), float((labels > 0) @ search.rules.share)
        if brief.is_slow:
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


def advice(brief: Brief, power: PowerCheck, table: pd.DataFrame) -> tuple[str, ...]:
    if power.expected_lift is None or power.expected_lift >= power.mde or len(table) == 1:
        return ()
    enough = table[table["expected_lift"] >= table["mde"]]
    if enough.empty:
        return (
            f"No length or size that was tried is enough: the best finds {table['mde'].min():.1%}.",
        )
    row = enough.loc[(enough["periods"] * enough["share"]).idxmin()]
    return (
        f"A test of {counted(row['periods'], brief.data.period.name)} in {row['geos']:g} geos "
        f"({row['share']:.0%} of the volume) would find it.",
    )
