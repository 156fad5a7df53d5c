"""From the marts to a validated `Dataset`."""

import pandas as pd
from duckdb import DuckDBPyConnection

from measurement.dataset import Dataset
from measurement.errors import InputError
from measurement.storage.text import digest

# Amounts are compared in single precision, which the order of a sum does not move.
_CONTENT = {
    "kpi": "date, geo, kpi::float, value_per_outcome::float",
    "spend": "date, geo, channel, spend::float, impressions::float, reach::float, frequency::float",
    "controls": "date, geo, name, value::float",
    "organic": "date, geo, name, value::float",
    "geos": "geo, population::float",
    "events": 'name, start, "end", geo',
    "calendar": "day, date, model_date, is_covered, is_modelled",
    "raw.settings": "kpi_kind = 'count'",
}


def load_dataset(database: DuckDBPyConnection, grain: str) -> Dataset:
    prefix = {"data": "", "model": "model_"}[grain]
    kpi = _fetch(database, f"from {prefix}kpi")
    if kpi.empty or kpi["date"].nunique() < 2:
        raise InputError(
            "The data holds fewer than two whole periods to model. Add data, or set "
            "sources.period to day."
        )
    geos = _fetch(database, "from geos")
    events = _fetch(database, 'from events order by start, "end", name, geo')
    return Dataset.from_frames(
        kpi,
        _spend(database, prefix),
        _wide(_fetch(database, f"select date, geo, name, value from {prefix}controls")),
        geos if "population" in geos else None,
        events if len(events) else None,
        organic=_wide(_fetch(database, f"from {prefix}organic")),
        kpi_kind=database.execute("select kpi_kind from raw.settings").fetchall()[0][0],
    )


def stamp(database: DuckDBPyConnection, fingerprint: str) -> None:
    """Record what the warehouse was built from and what it holds, for cheap look-ups."""
    sums = [
        database.execute(f"select count(*), sum(hash(({columns}))) from {table}").fetchall()
        for table, columns in _CONTENT.items()
    ]
    database.execute(
        """create table published as
        select ? as fingerprint, ? as content_hash, max(day) as last_day
        from calendar where is_covered""",
        [fingerprint, digest(sums)],
    )


def _spend(database: DuckDBPyConnection, prefix: str) -> pd.DataFrame:
    # dbt has tested that no source is stale, so a period without rows is one without spend.
    return _fetch(
        database,
        f"""from {prefix}spend
        union all by name
        select distinct date, channel, 0 as spend
        from {prefix}kpi, (select min(channel) as channel from {prefix}spend)
        where channel is not null and date not in (select date from {prefix}spend)""",
    )


def _fetch(database: DuckDBPyConnection, query: str) -> pd.DataFrame:
    """Without the columns that are empty throughout, and with names as sorted categories."""
    table = database.sql(query).to_arrow_table()
    table = table.select(
        [name for name in table.schema.names if table[name].null_count < len(table)]
    )
    frame = table.to_pandas(
        strings_to_categorical=True, date_as_object=False, split_blocks=True, self_destruct=True
    )
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.reorder_categories(sorted(frame[name].cat.categories))
    return frame


def _wide(long: pd.DataFrame) -> pd.DataFrame | None:
    if long.empty:
        return None
    keys = list(long.columns.intersection(["date", "geo"]))
    long = long.astype({name: str for name in [*keys, "name"] if name != "date"})
    return long.pivot(index=keys, columns="name", values="value").reset_index()
