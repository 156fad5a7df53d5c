"""What `measurement check` tells of the loaded data."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from measurement.check import Check
from measurement.names import listed
from measurement.storage.warehouse_dbt import checks_in

_FILES = """
    select
        kind, file, files."rows", starts::text as first_day,
        ends::text as last_day, totals.* exclude (file_id)
    from raw.files as files
    left join (select file_id, starts, ends from stg_coverage) using (file_id)
    left join (
        select
            file_id,
            sum(as_read) as read,
            sum(converted - as_read) as exchange,
            sum(if(fate = 'replaced', converted, 0)) as replaced,
            sum(case when fate = 'replaced' then 0 when is_kept then converted - in_marts
                else converted end) as left_out,
            sum(if(is_kept, in_marts, 0)) as in_marts,
            sum(if(is_kept, in_model, 0)) as in_model
        from reconciliation where kind != 'controls' group by all
    ) as totals using (file_id)
    order by file_id
"""


@dataclass(frozen=True, eq=False)
class DataSummary:
    """Totals and dates are of the data as loaded: before partial periods are left out.

    In `sources`, one row per file: read + exchange - replaced - left_out = in_marts.
    """

    kpi_total: float
    spend_total: dict[str, float]
    geos: tuple[str, ...]
    first_date: date
    last_date: date
    last_day: date  # the last that every source covers
    period: str
    model_period: str
    model_periods: int
    controls: tuple[str, ...]
    organic: tuple[str, ...]
    sources: pd.DataFrame
    checks: tuple[Check, ...]

    @property
    def age_days(self) -> int:
        return (date.today() - self.last_day).days

    def as_json(self) -> dict[str, Any]:
        sources = self.sources.astype(object).where(self.sources.notna(), None)
        plain = asdict(self) | {"sources": sources.to_dict("records"), "age_days": self.age_days}
        return {
            key: str(value) if isinstance(value, date) else value for key, value in plain.items()
        }

    def as_text(self) -> str:
        age = f"{self.age_days:,} days ago" if self.age_days >= 0 else "in the future"
        facts = {
            "Dates": f"{self.first_date} to {self.last_date}, by {self.period}",
            "Covered to": f"{self.last_day}, {age}",
            "Model": f"{self.model_periods:,} whole {self.model_period}s",
            "Geos": f"{len(self.geos):,}: {listed(self.geos, len(self.geos))}",
            "Controls": listed(self.controls, len(self.controls)),
            "Organic": listed(self.organic, len(self.organic)),
            "KPI": f"{self.kpi_total:,.2f}",
            "Spend": f"{sum(self.spend_total.values()):,.2f}",
        }
        lines = [f"{name:<11} {fact}" for name, fact in facts.items() if fact]
        width = max(map(len, self.spend_total), default=0)
        lines += [f"  {name:<{width}} {total:>18,.2f}" for name, total in self.spend_total.items()]
        table = self.sources.loc[:, (self.sources.fillna(0).round(2) != 0).any()]
        lines += ["", table.to_string(index=False, na_rep="", float_format="{:,.2f}".format), ""]
        for check in self.checks:
            mark = "ok     " if check.passed else "warning"
            lines += [f"{mark} {line}" for line in check.message.split("\n")]
        return "\n".join(lines)


def summarise(database: DuckDBPyConnection) -> DataSummary:
    def rows(query: str) -> list[tuple]:
        return database.execute(query).fetchall()

    def names(query: str) -> tuple[str, ...]:
        return tuple(name for (name,) in rows(f"{query} order by 1"))

    kept = "from reconciliation where is_kept and kind ="
    kpi, first, last = rows(f"select sum(loaded), min(first_date), max(last_date) {kept} 'kpi'")[0]
    [(model_periods,)] = rows("select count(distinct model_date) from calendar where is_modelled")
    return DataSummary(
        kpi_total=kpi,
        spend_total=dict(rows(f"select name, sum(loaded) {kept} 'spend' group by 1 order by 1")),
        geos=names("select geo from geos"),
        first_date=first,
        last_date=last,
        last_day=rows("select last_day from published")[0][0],
        period=rows("select period from raw.spans order by grain_id limit 1")[0][0],
        model_period=rows("select model_period from raw.settings")[0][0],
        model_periods=model_periods,
        controls=names("select distinct name from controls"),
        organic=names("select distinct name from organic"),
        sources=database.execute(_FILES).df(),
        checks=checks_in(database),
    )
