"""Every source of a project, read into the schema `raw` of a new database."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from measurement.config.limits import MAX_ROWS, require_at_most
from measurement.config.sources import SourcesSettings
from measurement.errors import InputError
from measurement.intake.calendar import stage_calendar
from measurement.intake.databases import insert, read_duckdb, read_postgres
from measurement.intake.findings import Findings
from measurement.intake.layout import wanted_names
from measurement.intake.locate import Located, locate
from measurement.intake.lookups import lookup_in
from measurement.intake.observations import observations_in
from measurement.intake.readers import read_file
from measurement.intake.table import Table
from measurement.names import clean_name
from measurement.progress import log

_TIME_SERIES = ("kpi", "spend", "controls", "organic")
_LARGE_BYTES = 20_000_000


def stage(database: DuckDBPyConnection, folder: Path, settings: SourcesSettings) -> None:
    """Faults in cells go to `raw.findings`, to be reported with dbt's.

    Raises if there is no KPI to go on with.
    """
    database.execute(Path(__file__).with_name("raw.sql").read_text("utf-8"))
    sources, stager = locate(folder, settings), _Stager(database)
    kpi_is_readable = True
    for source_id, located in enumerate(sources):
        stager.add_source(source_id, located)
        if located.kind == "kpi":
            kpi_is_readable = not stager.findings.faults
    pa.default_memory_pool().release_unused()  # or it stays taken while dbt runs
    findings = stager.findings
    try:
        calendar = stage_calendar(database, sources, settings, findings)
    except InputError as error:
        raise InputError("\n".join(findings.faults + [str(error)] * kpi_is_readable)) from None
    _stage_mappings(database, settings)
    chosen = settings.model_dump() | calendar
    chosen["kpi_is_readable"] &= kpi_is_readable
    chosen["kpi_kind"] = settings.kpi_kind or ("count" if stager.has_values else "revenue")
    row = {name: chosen[name] for name in database.table("raw.settings").columns}
    insert(database, "raw.settings", pd.DataFrame([row]))
    insert(database, "raw.findings", pd.DataFrame(findings.entries, None, ["severity", "message"]))


class _Stager:
    def __init__(self, database: DuckDBPyConnection) -> None:
        self.database, self.findings = database, Findings()
        self.files = self.series = self.rows = 0
        self.has_values = False

    def add_source(self, source_id: int, located: Located) -> None:
        rules = [
            (source_id, clean_name(channel), _regex(pattern))
            for channel, patterns in located.source.channels.items()
            for pattern in patterns
        ]
        frame = pd.DataFrame(rules, columns=["source_id", "channel", "pattern"])
        insert(self.database, "raw.channel_rules", frame.reset_index(names="position"))
        try:
            paths = [None] if located.source.postgres_env else located.paths()
        except InputError as error:
            self.findings.add("fault", str(error))
            return
        for path in paths:
            try:
                for table in _tables(path, located):
                    self._add_table(source_id, located, table)
            except InputError as error:
                self.findings.add("fault", str(error))
            require_at_most(self.rows, 2 * MAX_ROWS, "Amounts in all sources", "Sum them by day.")

    def _add_table(self, source_id: int, located: Located, table: Table) -> None:
        if located.kind not in _TIME_SERIES:
            found = lookup_in(table, located, self.findings)
            insert(self.database, f"raw.{located.kind}", found.assign(file=table.label))
            return
        self.files += 1
        count, total = 0, 0.0
        for series, rows in observations_in(table, located, self.findings):
            ids = {"file_id": self.files, "series_id": series.index + self.series}
            insert(self.database, "raw.series", series.assign(**ids))
            rows["series_id"] += self.series
            insert(self.database, "raw.observations", rows)
            self.series += len(series)
            self.rows += len(rows)
            self.has_values |= "value_per_outcome" in rows
            count, total = len(rows), total + rows["value"].sum()
        file = located.source.model_dump(include={"duplicates", "overlap", "spread", "complete"})
        file |= {"file_id": self.files, "source_id": source_id, "kind": located.kind}
        file |= {"file": table.label, "setting": located.setting, "rows": count, "total": total}
        insert(self.database, "raw.files", pd.DataFrame([file]))


def _tables(path: Path | None, located: Located) -> Iterator[Table]:
    source = located.source
    if path is None:
        yield read_postgres(source)
    elif source.table:
        yield read_duckdb(path, located.label(path), source)
    else:
        if path.stat().st_size > _LARGE_BYTES:
            log.info(f"Reading {located.label(path)}")
        yield from read_file(path, located.label(path), source, wanted_names(located.kind, source))


def _stage_mappings(database: DuckDBPyConnection, settings: SourcesSettings) -> None:
    groups = settings.geo_groups.items()
    excluded = {"geo": settings.exclude_geos, "channel": settings.exclude_channels}
    tables = {
        "geo_aliases": [
            {"alias": clean_name(alias), "geo": clean_name(geo)}
            for alias, geo in settings.geo_aliases.items()
        ],
        "regions": [
            {"file": "sources.geo_groups", "geo": clean_name(geo), "region": clean_name(region)}
            for region, geos in groups
            for geo in geos
        ],
        "exclusions": [
            {"what": what, "pattern": _regex(name)} for what in excluded for name in excluded[what]
        ],
    }
    for name, rows in tables.items():
        insert(database, f"raw.{name}", pd.DataFrame(rows))


def _regex(pattern: str) -> str:
    """For lower-case names. Only * is special."""
    return ".*".join(map(re.escape, clean_name(pattern).lower().split("*")))
