"""Design a test: choose its geos, and say what it can detect."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from measurement.config.geo import TEST_WEEKS, DesignSettings, ReadSettings
from measurement.dataset import Dataset
from measurement.experiment import CELL_MARKS, CONTROL_MARK, Randomisation
from measurement.geo import gates
from measurement.geo.blueprint import CONTROL, EXCLUDED, TREATED, Design
from measurement.geo.brief import Brief
from measurement.geo.constraints import constraints_of
from measurement.geo.estimators import Estimator
from measurement.geo.layout import Others, geo_names, open_to_design, timeline_of
from measurement.geo.placebos import distinct
from measurement.geo.power import PowerCheck, assess, weakest
from measurement.geo.rehearsal import Rehearsal
from measurement.geo.search import Search
from measurement.geo.tradeoffs import advice, mde_table, within_budget
from measurement.progress import log
from measurement.threads import on_one_thread


@on_one_thread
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
    brief = Brief(data, settings, *open_to_design(data, others, settings), periods)
    rules = constraints_of(data, brief.used, periods * brief.withheld, settings)
    if brief.is_slow:
        log.info("Searching assignments of %d geos", brief.used.sum())
    future = len(data.dates) + np.arange(periods + cooldown)
    rehearsal = Rehearsal.of(data.kpi[brief.used], timeline_of(data, brief.past, future), cooldown)
    search = within_budget(brief, Search.run(rehearsal, rules, settings, seed))
    power, table = _power(brief, search), mde_table(brief, search)
    power = replace(power, advice=power.advice + advice(brief, power, table))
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


def _power(brief: Brief, search: Search) -> PowerCheck:
    data, settings, whole = brief.data, brief.settings, search.rehearsal.whole
    treated = search.kept > 0
    reading = ReadSettings(level=settings.level)
    sets = distinct(treated[0], treated)
    aa = gates.aa_tests(data, whole, sets, Estimator(settings.method), reading)
    lengths = brief.periods, search.rehearsal.cooldown
    checks = [
        *gates.history_gates(data, len(brief.past), lengths, settings.carryover_weeks),
        *gates.panel_checks(data, whole, brief.used, treated[0], aa, settings.alpha),
    ]
    cells = {}
    for number, cell in enumerate(brief.cells):
        trials = search.trials(number, brief.periods)
        stakes = brief.stakes(search.kept[0], number, brief.periods)
        own = [gates.fit_gate(trials.r_squared), *checks]
        own += gates.spend_gate(data, cell.channels, stakes)
        cells[cell.name] = assess(trials, stakes, own, aa, settings)
    return replace(weakest(cells), cells=cells if settings.cells else {})


def _targeting(brief: Brief, search: Search) -> pd.DataFrame:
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


def _randomisation(brief: Brief, search: Search, mde: float) -> Randomisation:
    marks = np.array([CONTROL_MARK, *CELL_MARKS])[search.kept]
    return Randomisation(
        scheme=search.scheme,
        seed=search.seed,
        geos=geo_names(brief.data, brief.used),
        mde=mde if 0 < mde < np.inf else None,
        assignments=tuple(sorted(map("".join, marks.tolist()))),
    )


def _pairs(brief: Brief, search: Search) -> tuple[tuple[str, ...], ...]:
    if search.scheme != "paired":
        return ()
    names = np.array(geo_names(brief.data, brief.used))
    chosen = search.groups[(search.kept[0] > 0) & (search.groups >= 0)]
    return tuple(tuple(names[search.groups == pair].tolist()) for pair in chosen)
