"""Long tables become the arrays of a `Dataset`."""

from typing import Any

import numpy as np
import pandas as pd

from measurement.config.limits import MAX_LEVELS, require_at_most, require_panel_fits
from measurement.errors import InputError, name_key
from measurement.estimate import Array, Positions
from measurement.grid import Grid
from measurement.names import LINE_ITEM, NATIONAL, column_key, listed
from measurement.period import Period
from measurement.progress import log
from measurement.schemas import names_of, validated


def kpi_fields(kpi: pd.DataFrame) -> tuple[Grid, dict[str, Any]]:
    kpi = validated(kpi, "kpi")
    grid = Grid.of(kpi)
    cells = grid.cells(kpi, "kpi")
    _require_distinct(kpi, cells, "kpi", [])
    grid.require_complete(grid.totals(cells)[:-1] > 0, "kpi")
    columns = kpi.columns.intersection(["kpi", "value_per_outcome"])
    return grid, {name: grid.totals(cells, kpi[name].to_numpy())[:-1] for name in columns}


def population_of(geos: pd.DataFrame, grid: Grid) -> Array | None:
    """Geos that the KPI lacks are ignored, so that one list can serve many data sets."""
    geos = validated(geos, "geos")
    if grid.geos == (NATIONAL,):
        return None
    geos = geos[["geo", "population"]].drop_duplicates()
    _require_distinct(geos, geos["geo"].cat.codes.to_numpy(np.int64), "geos", [])
    people = dict(zip(map(name_key, geos["geo"]), geos["population"], strict=True))
    if missing := [geo for geo in grid.geos if name_key(geo) not in people]:
        raise InputError(f"geos: no population for {listed(missing, len(missing))}. Add each.")
    return np.array([people[name_key(geo)] for geo in grid.geos])


def spend_fields(spend: pd.DataFrame | None, grid: Grid, size: Array) -> dict[str, Any]:
    if spend is None or not len(spend):
        return {
            "channels": (),
            "spend": np.zeros((*grid.shape, 0)),
            "national_spend": np.zeros((len(grid.dates), 0)),
        }
    spend = grid.within(validated(spend, "spend"), "spend")
    _require_coverage(spend, grid)
    names = spend["channel"].cat.remove_unused_categories().cat
    channels, codes = tuple(names.categories), names.codes.to_numpy(np.int64)
    require_panel_fits(*grid.shape, len(channels), 0)
    cells = grid.cells(spend, "spend")
    slots = cells * len(channels) + codes
    parts = [name for name in spend if name == "geo" or LINE_ITEM.fullmatch(column_key(name))]
    _require_distinct(spend, slots, "spend", parts)
    shape = (len(grid.geos) + 1, len(grid.dates), len(channels))
    amounts = np.bincount(slots, spend["spend"].to_numpy(), np.prod(shape)).reshape(shape)
    fields: dict[str, Any] = {"impressions": {}, "reach": {}, "frequency": {}}
    if fields.keys() & spend.columns:
        for code, rows in pd.Series(codes).groupby(codes).indices.items():
            for measure, values in _exposures(spend.iloc[rows], cells[rows], grid, size).items():
                fields[measure][channels[code]] = values
    return {"channels": channels, "spend": amounts[:-1], "national_spend": amounts[-1], **fields}


def control_fields(controls: pd.DataFrame, grid: Grid) -> dict[str, Array]:
    """A national value applies in every geo that has none of its own."""
    controls, cells, names = _placed(controls, grid, "controls")
    if grid.geos == (NATIONAL,) and "geo" in controls and controls["geo"].nunique() > 1:
        raise InputError("controls are by geo but the KPI is national. Give one value per date.")
    fields = {}
    for name in names:
        given = controls[name].notna().to_numpy()
        present = grid.totals(cells[given]) > 0
        grid.require_complete(present[:-1] | present[-1], f"The control {name!r}")
        for label, values in _as_numbers(controls[name][given], "controls").items():
            totals = grid.totals(cells[given], values)
            fields[label] = np.where(present[:-1], totals[:-1], totals[-1])
    return fields


def organic_fields(organic: pd.DataFrame, grid: Grid, size: Array) -> dict[str, Array]:
    """Like spend, absent activity is none."""
    organic, cells, names = _placed(organic, grid, "organic")
    fields = {}
    for name in names:
        values = _as_numbers(organic[name].fillna(0), "organic").get(name)
        if values is None or (values < 0).any():
            raise InputError(f"organic: {name!r} must hold amounts of zero or more.")
        fields[name] = _spread(grid.totals(cells, values), size)
    return fields


def event_rows(events: pd.DataFrame, grid: Grid) -> list[tuple]:
    """(name, start, end, geo), where no geo means all."""
    events = validated(events, "events")
    if (backwards := events["end"] < events["start"]).any():
        raise InputError(f"events, row {backwards.idxmax()}: it ends before it starts.")
    places = (*grid.geos, None) if len(grid.geos) > 1 else (None,)
    geos = [places[position] for position in grid.geo_positions(events, "events")]
    days = (events[column].dt.date for column in ("start", "end"))
    return list(dict.fromkeys(zip(events["name"], *days, geos, strict=True)))


def _placed(frame: pd.DataFrame, grid: Grid, table: str) -> tuple[pd.DataFrame, Positions, list]:
    frame = grid.within(validated(frame, table), table)
    names = [name for name in frame if name not in ("date", "geo")]
    require_panel_fits(*grid.shape, 0, len(names))
    cells = grid.cells(frame, table)
    _require_distinct(frame, cells, table, ["geo"] if "geo" in frame else [])
    return frame, cells, names


def _require_distinct(frame: pd.DataFrame, slots: Positions, table: str, parts: list) -> None:
    """Rows may share a slot only if they differ in one of the columns `parts`."""
    if np.bincount(slots).max(initial=0) < 2:
        return
    repeated = frame[parts].assign(slot=slots).duplicated().to_numpy()
    if repeated.any():
        row = frame[repeated].iloc[0]
        key = ", ".join(
            f"{name} {row[name].date() if name == 'date' else row[name]}"
            for name in ("date", "geo", "channel")
            if name in frame and pd.notna(row[name])
        )
        hint = "" if "geo" in frame else " If the rows are regions, name their column 'geo'."
        raise InputError(
            f"{table}, row {listed(frame.index[repeated], repeated.sum())}: duplicate of an "
            f"earlier row ({key}). Remove duplicates, or sum them first.{hint}"
        )


def _require_coverage(spend: pd.DataFrame, grid: Grid) -> None:
    """Absent rows are zero spend, unless the table is plainly coarser or cut short."""
    seen = pd.DatetimeIndex(spend["date"].unique()).sort_values()
    if len(seen) >= 8 and (own := Period.of(seen)) != grid.period and own.on_beat(seen).all():
        raise InputError(
            f"spend has a row each {own.name} but kpi each {grid.period.name}. Give both for "
            "the same periods, or add rows of zero spend if nothing was spent in between."
        )
    if seen[-1] < grid.dates[-1] and seen.equals(grid.dates[: len(seen)]):
        raise InputError(
            f"spend is stale: it stops at {seen[-1].date()} and kpi runs to "
            f"{grid.dates[-1].date()}. Cut kpi there, or add rows of zero spend if all stopped."
        )


def _exposures(rows: pd.DataFrame, cells: Positions, grid: Grid, size: Array) -> dict[str, Array]:
    """One channel's measures, each kept only if every row with spend has it."""
    complete = {}
    for name in rows.columns.intersection(["impressions", "reach", "frequency"]):
        if not (absent := rows[name].isna()).all():
            if (absent & (rows["spend"] > 0)).any():
                log.warning(f"{rows['channel'].iloc[0]}: {name} is left out, as some rows lack it.")
            else:
                complete[name] = rows[name].fillna(0).to_numpy()

    def total(values: Array) -> Array:
        return _spread(grid.totals(cells, values), size)

    found = {name: total(complete[name]) for name in ("impressions", "reach") if name in complete}
    if "reach" in found and complete.keys() & {"frequency", "impressions"}:
        given = "frequency" in complete
        views = total(complete["reach"] * complete["frequency"]) if given else found["impressions"]
        reach = found["reach"]
        found["frequency"] = np.divide(views, reach, out=np.zeros_like(views), where=reach > 0)
    return found


def _spread(totals: Array, size: Array) -> Array:
    return totals[:-1] + size[:, None] * totals[-1]


def _as_numbers(column: pd.Series, table: str) -> dict[str, Array]:
    """Numbers as they are; categories as one 0-or-1 series per level but the commonest."""
    name = str(column.name)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        numbers = pd.to_numeric(column, errors="coerce").astype(float)
        if (finite := np.isfinite(numbers)).all():
            return {name: numbers.to_numpy()}
        if finite.mean() > 0.5 or pd.api.types.is_numeric_dtype(column):
            row = int(finite.argmin())
            raise InputError(
                f"{table}, row {column.index[row]}: {name} must be a finite number, "
                f"not {str(column.iloc[row])!r}."
            )
    levels = names_of(column)
    require_at_most(
        len(levels.categories), MAX_LEVELS, f"Levels of {name!r}", "Group them, or drop it."
    )
    others = levels.value_counts().sort_values(ascending=False, kind="stable").index[1:]
    return {f"{name}={level}": (levels == level).astype(float) for level in sorted(others)}
