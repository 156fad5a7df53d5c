"""Read a finished test."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from measurement.config.geo import ReadSettings
from measurement.dataset import Dataset
from measurement.errors import InputError, name_key, suggestion
from measurement.estimate import Array
from measurement.experiment import Experiment, Method
from measurement.geo import national, quality
from measurement.geo.analysis import DURING, Analysis, sums_of
from measurement.geo.cells import compare_cells
from measurement.geo.delivery import delivery_checks
from measurement.geo.inference import Inferred, t_test
from measurement.geo.layout import Layout, Others, geo_names, lay_out, require_periods
from measurement.geo.reading import Reading, as_cost, as_lift, scaled
from measurement.geo.spend import spend_of
from measurement.threads import on_one_thread


@dataclass(frozen=True, eq=False)
class _Series:
    """What any method yields."""

    gaps_before: Array  # (past,)
    inferred: Inferred
    spend_change: Array | None  # (future,)


@on_one_thread
def read_experiment(
    data: Dataset,
    test: Experiment,
    method: str = "auto",
    *,
    others: Others = (),
    seed: int = 0,
    settings: ReadSettings | None = None,
    **overrides: Any,
) -> Reading:
    """What `test` did to the KPI. `others` are kept out of its history and its controls."""
    settings = (settings or ReadSettings()).override(overrides)
    _require_finished(data, test)
    chosen, others = _method(test, method), tuple(others)
    layout = lay_out(data, test, others, settings.washout_weeks)
    require_periods(data, test, layout)
    if not data.kpi[np.ix_(layout.treated, layout.timeline.past)].any():
        raise InputError(
            f"Test {test.id!r}: the treated geos had no KPI before it, so nothing shows what they "
            "would have had without it. Check the geos and the KPI."
        )
    if test.national:
        return _read_national(data, test, layout, settings)
    analysis = Analysis(data, test, layout, spend_of(data, test, layout), settings, seed)
    if not test.cells:
        return _read_geos(analysis, chosen)
    cells = {
        cell.name: read_experiment(data, alone, chosen, others=others, seed=seed, settings=settings)
        for cell, alone in zip(test.cells, test.split(), strict=True)
    }
    checks = tuple(
        replace(check, name=f"{name}.{check.name}", message=f"{name}: {check.message}")
        for name, cell in cells.items()
        for check in cell.checks
    )
    # The cells' changes of spend may cancel, which only the ridge and its like can bear.
    pooled = _read_geos(analysis, "ridge" if chosen in ("gbr", "trimmed_match") else chosen)
    return replace(pooled, checks=checks, cells=cells, contrasts=compare_cells(analysis, cells))


def _method(test: Experiment, method: str) -> Method:
    known = {name: name for name in get_args(Method)}
    if name_key(method) not in known:
        raise InputError(f"Unknown method {method!r}. {suggestion(str(method), known)}")
    chosen = test.method if name_key(method) == "auto" else known[name_key(method)]
    if test.national and chosen != "auto":
        raise InputError(f"Test {test.id!r} is national, and {chosen} needs control geos.")
    return chosen


def _require_finished(data: Dataset, test: Experiment) -> None:
    if not isinstance(test, Experiment):
        raise InputError("Only an Experiment can be read. A lift study already states its result.")
    if data.last_day < pd.Timestamp(test.last_day):
        raise InputError(
            f"Test {test.id!r} runs to {test.last_day}, but the data ends on "
            f"{data.last_day:%Y-%m-%d}. Reading early would overstate the evidence: monitor the "
            "test until its data is in."
        )


def _read_geos(analysis: Analysis, method: Method) -> Reading:
    data, test, layout = analysis.data, analysis.test, analysis.layout
    result, history = analysis.run(method), analysis.panel.history
    contrast = result.fit.contrasts[0]
    gaps = contrast @ history - result.fit.offsets.mean()
    change = result.spend_change if analysis.spend.has_changed else None
    reading = _reading(
        data, test, layout, _Series(gaps, result.inferred, change), analysis.settings
    )
    checks = (
        quality.fit_check(analysis.treated @ history, gaps),
        *reading.checks,
        *quality.randomisation_check(analysis),
        *quality.single_geo_check(analysis, reading.incremental.se),
        *delivery_checks(data, test, layout, analysis.spend),
    )
    controls = pd.Index(geo_names(data, layout.control), name="geo")
    weights = pd.Series(0.0 - contrast[~analysis.treated], controls, name="weight")
    return replace(
        reading,
        method=result.method,
        inference=result.inference,
        checks=checks,
        weights=weights.sort_values(ascending=False),
        details=result.details,
    )


def _read_national(
    data: Dataset, test: Experiment, layout: Layout, settings: ReadSettings
) -> Reading:
    expected, errors = national.national_forecast(data, test, layout)
    sums = sums_of(layout.active)
    effect = data.kpi[:, layout.timeline.future].sum(axis=0) - expected
    inferred = t_test(sums @ effect, errors.scale(sums), errors.freedom, settings.alpha)
    change = national.national_spend_change(data, test, layout)
    checks = national.national_checks(data, test, layout, change)
    unknown = np.full(len(layout.timeline.past), np.nan)
    series = _Series(unknown, inferred, change if change.any() else None)
    reading = _reading(data, test, layout, series, settings)
    return replace(reading, checks=(*checks, *reading.checks))


def _reading(
    data: Dataset, test: Experiment, layout: Layout, series: _Series, settings: ReadSettings
) -> Reading:
    inferred, path = series.inferred, _path(data, layout, series)
    incremental = inferred.estimate()
    counterfactual = path["counterfactual"].to_numpy()[-len(layout.active) :]
    baseline = float(counterfactual[layout.active].sum())
    change = None if series.spend_change is None else float(series.spend_change.sum())
    iroas = scaled(incremental, 1 / change) if change else None
    return Reading(
        test=test,
        method="forecast",
        inference="model",
        level=settings.level,
        incremental=incremental,
        during_test=inferred.estimate(DURING),
        lift=as_lift(incremental, baseline, float(layout.active.mean())),
        baseline=baseline,
        spend_change=change,
        iroas=iroas,
        cost_per_outcome=as_cost(iroas) if iroas and data.kpi_kind == "count" else None,
        p_value=float(inferred.p_value[0]),
        placebos=inferred.placebos,
        checks=tuple(quality.timing_checks(data, test, layout, inferred, settings.alpha)),
        path=path,
        weights=pd.Series(name="weight", dtype=float),
    )


def _path(data: Dataset, layout: Layout, series: _Series) -> pd.DataFrame:
    past, future, inferred = layout.timeline.past, layout.timeline.future, series.inferred
    periods = len(future)
    during = pd.DataFrame(
        {"phase": np.where(layout.active, "test", "cooldown")}, data.dates[future]
    )
    sums = {"effect": slice(-2 * periods, -periods), "cumulative": slice(-periods, None)}
    for name, rows in sums.items():
        during[name] = inferred.value[rows]
        during[f"{name}_lower"] = inferred.lower[rows]
        during[f"{name}_upper"] = inferred.upper[rows]
    during["spend_change"] = np.nan if series.spend_change is None else series.spend_change
    before = pd.DataFrame({"phase": "pre", "effect": series.gaps_before}, data.dates[past])
    path = pd.concat([before, during]).rename_axis("date")
    path.insert(1, "actual", data.kpi[layout.treated].sum(axis=0)[[*past, *future]])
    path.insert(2, "counterfactual", path["actual"] - path["effect"])
    return path
