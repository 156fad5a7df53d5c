"""Time and memory from CSV files to validated marts, through `measurement check`.

python -m benchmarks.intake --rows 1000000 10000000 --shape campaigns cells
"""

import argparse
import json
import math
import tempfile
from pathlib import Path

import duckdb

from benchmarks.meter import meter

DAYS = 1000
# Rows per geo and day. `campaigns` sums 50 into 10 channels; in `cells` every row stays a row,
# and every amount is distinct and written to 16 digits.
LINES = {"campaigns": 50, "cells": 10}


def write_project(folder: Path, rows: int, shape: str) -> float:
    """Write the files, and return their total spend."""
    (folder / "data").mkdir()
    grid = f"range({DAYS}) days(day), range({rows // DAYS // LINES[shape]}) geos(geo)"
    keys = "date '2022-01-03' + day::int as date, 'region ' || geo as geo"
    draw = "hash(day, geos.geo, line)"
    amounts = {
        "campaigns": f"""'UK_prospecting_campaign_' || line as campaign,
            {draw} % 500000 / 100 as spend, {draw} % 900001 as impressions""",
        "cells": f"{draw} / 2 ** 52 as spend",
    }[shape]
    spend = f"""
        select {keys}, 'channel ' || line % 10 as channel, {amounts}
        from {grid}, range({LINES[shape]}) lines(line)"""
    kpi = f"select {keys}, 50000 + hash(day, geos.geo) % 1000000 / 100 as kpi from {grid}"
    with duckdb.connect(config={"threads": 1}) as database:
        database.sql(kpi).to_csv(str(folder / "data" / "kpi.csv"))
        database.sql(spend).to_csv(str(folder / "data" / "spend.csv"))
        return database.sql(f"select sum(spend) from ({spend})").fetchall()[0][0]


def measure(folder: Path, total: float) -> str:
    done = meter(["-m", "measurement", "check", folder, "--json"])
    loaded = sum(json.loads(done.out)["spend_total"].values())
    if not math.isclose(loaded, total, rel_tol=1e-10):
        raise SystemExit(f"The files hold {total} but {loaded} was loaded.")
    return "{cpu:.1f} CPU s, {elapsed:.1f} s elapsed, {gb:.2f} GB".format(
        **done.figures(done.whole)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 5_000_000, 10_000_000])
    parser.add_argument("--shape", choices=LINES, nargs="+", default=list(LINES))
    options = parser.parse_args()
    for shape in options.shape:
        for rows in options.rows:
            with tempfile.TemporaryDirectory() as name:
                total = write_project(Path(name), rows, shape)
                print(f"{shape}, {rows:,} rows: {measure(Path(name), total)}", flush=True)


if __name__ == "__main__":
    main()
