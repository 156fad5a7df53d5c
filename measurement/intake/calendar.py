"""The periods of the KPI, of the model and of every source, worked out from the staged dates."""

from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from measurement.config.limits import require_panel_fits
from measurement.config.sources import SourcesSettings
from measurement.errors import InputError
from measurement.intake import grains
from measurement.intake.databases import insert
from measurement.intake.findings import Findings
from measurement.intake.locate import Located
from measurement.period import Period

# Each source's dates, with the first row that has each. Only a channel whose dates all fall on
# one weekday or one day of the month can keep a calendar of its own, so the rest lose their names.
_DATES = """
    with named as (
        select source_id, lower(name) as name, date,
            min({'file_id': file_id, 'row': "row"}) as first
        from raw.observations join raw.series using (series_id) join raw.files using (file_id)
        group by all
    ),
    slow as (
        select source_id, name as slow_name from named group by all
        having count(distinct dayofweek(date)) = 1
            or count(distinct if(date = last_day(date), 31, day(date))) = 1
    ),
    pooled as (
        select named.source_id, coalesce(slow_name, '') as name, date, min(first) as first
        from named left join slow on slow.source_id = named.source_id and slow_name = name
        group by all
    )
    select source_id, name, date::timestamp as date, file, first."row"
    from pooled join (select file_id, file from raw.files) on file_id = first.file_id
    order by all
"""
_SIZES = """
    select count(distinct lower(geo)) filter (kind = 'kpi'),
        count(distinct lower(name)) filter (
            kind = 'spend' and source_id not in (select source_id from raw.channel_rules)
        ),
        count(distinct (lower(name), lower(level))) filter (kind = 'controls')
    from raw.series join raw.files using (file_id)
"""


def stage_calendar(
    database: DuckDBPyConnection,
    sources: list[Located],
    settings: SourcesSettings,
    findings: Findings,
) -> dict[str, Any]:
    """Fill `raw.grains` and `raw.spans`, and return the calendar's part of `raw.settings`."""
    seen = database.sql(_DATES).df()
    if 0 not in seen["source_id"].to_numpy():
        raise InputError("The KPI has no rows.")
    faults = len(findings.faults)
    calendar, kpi_is_readable = _Calendar(database, findings), True
    for source_id, rows in seen.groupby("source_id"):
        calendar.add_source(source_id, sources[source_id], rows)
        if sources[source_id].kind == "kpi":
            kpi_is_readable = len(findings.faults) == faults
    data, kpi = calendar.period, pd.concat(calendar.kpi_spans)
    periods = round(((kpi["last_day"].max() - kpi["first_day"].min()).days + 1) / data.days)
    geos, channels, controls = database.execute(_SIZES).fetchall()[0]
    require_panel_fits(geos, periods, channels, controls)
    model, origin = grains.model_period(data, settings), kpi["first_day"].iloc[0]
    if model == data:
        model_origin = origin
    elif model == grains.WEEK:
        model_origin = grains.model_origin(settings, calendar.weekly_starts)
    else:
        model_origin = pd.Timestamp("2000-01-01")
    return {
        "data_step": f"{data.count} {data.unit}",
        "data_origin": origin,
        "model_step": f"{model.count} {model.unit}",
        "model_origin": model_origin,
        "model_period": model.name,
        "kpi_is_readable": kpi_is_readable,
    }


class _Calendar:
    """The first source is the KPI's, and sets the period that the others are read against."""

    period: Period
    kpi_date: pd.Timestamp

    def __init__(self, database: DuckDBPyConnection, findings: Findings) -> None:
        self.database, self.findings = database, findings
        self.grains = 0
        self.kpi_spans: list[pd.DataFrame] = []
        self.weekly_starts: list[pd.Timestamp] = []

    def add_source(self, source_id: int, located: Located, rows: pd.DataFrame) -> None:
        stated = grains.PERIODS.get(located.source.period or "")
        dates = _dates(rows)
        if source_id == 0:
            if len(dates) < 2:
                raise InputError(f"{rows['file'].iloc[0]}: the KPI needs at least two dates.")
            self.period = stated or Period.of(dates)
            self.kpi_date = dates[self.period.on_beat(dates)][0]
        beside = grains.period_beside(dates, self.period, self.kpi_date)
        shared = self.period if source_id == 0 else stated or beside
        if located.kind == "kpi" and shared != self.period:
            self.findings.add(
                "fault",
                f"{rows['file'].iloc[0]} has one row a {shared.name}, but the first KPI source "
                f"one a {self.period.name}. Export both for the same periods.",
            )
        groups: dict[tuple, list[pd.DataFrame]] = {}
        for _, own in rows.groupby("name"):
            period = shared
            if not stated and located.kind == "spend":
                period = grains.own_period(_dates(own), shared, self.period)
            beat = own["date"].iloc[0].weekday() if shared != period == grains.WEEK else None
            groups.setdefault((period, beat), []).append(own)
        for (period, _), members in groups.items():
            self._add_grain(source_id, located, pd.concat(members), period)

    def _add_grain(
        self, source_id: int, located: Located, rows: pd.DataFrame, period: Period
    ) -> None:
        source, dates = located.source, _dates(rows)
        strays = period.strays(dates)
        self._report(rows, strays, "lies years from the other dates. Is its year mistyped?")
        dates = dates.difference(strays)
        off = dates[~period.on_beat(dates)]
        if source.snap_dates:
            self._report(rows, off, f"was moved to the nearest {period.name}.", fault=False)
        else:
            self._report(
                rows,
                off,
                f"is out of step with the other dates, which are whole {period.name}s apart. "
                f"Correct it, or set `snap_dates: true` or `period: day` under {located.setting}.",
            )
            dates = dates.difference(off)
        spans = grains.spans(grains.snapped(dates, period), period, source.date_label)
        self.grains += 1
        names = rows[["name"]].drop_duplicates()
        insert(self.database, "raw.grains", names.assign(source_id=source_id, grain_id=self.grains))
        labelled = spans.assign(date=dates, grain_id=self.grains, period=period.name)
        insert(self.database, "raw.spans", labelled)
        if located.kind == "kpi":
            self.kpi_spans.append(spans)
        elif period == grains.WEEK and not source.spread:
            self.weekly_starts.append(spans["first_day"].iloc[0])

    def _report(
        self, rows: pd.DataFrame, dates: pd.DatetimeIndex, problem: str, *, fault: bool = True
    ) -> None:
        for file, found in rows[rows["date"].isin(dates)].groupby("file"):
            days = found.set_index("row")["date"].dt.strftime("%Y-%m-%d")
            self.findings.cells("fault" if fault else "note", str(file), days, f", which {problem}")


def _dates(rows: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(rows["date"].unique()).sort_values()
