"""Projects on disk, loaded through the real SQL.

dbt takes seconds to start, so `load` renders the same models and tests itself and runs them in
order. test_warehouse.py runs dbt, and holds the two ways to the same result.
"""

import itertools
import re
from functools import cache
from graphlib import TopologicalSorter

import jinja2
import pandas as pd
import pytest

from measurement.config.sources import SourcesSettings
from measurement.intake.databases import connect_duckdb
from measurement.storage.warehouse import Warehouse
from measurement.storage.warehouse_dbt import PROJECT_DIR


@cache
def statements():
    macros = "".join(path.read_text() for path in PROJECT_DIR.glob("macros/*.sql"))
    names = {"ref": str, "source": "{}.{}".format, "config": lambda **_: ""}
    models = {path.stem: path.read_text() for path in PROJECT_DIR.glob("models/*/*.sql")}
    order = TopologicalSorter({name: re.findall(r"ref\('(\w+)'", models[name]) for name in models})
    nodes = [(name, models[name]) for name in order.static_order()]
    nodes += [(f"audit.{path.stem}", path.read_text()) for path in PROJECT_DIR.glob("tests/*.sql")]
    return ["create schema audit"] + [
        f"create {'view' if 'materialized' in sql else 'table'} {name} as "
        + jinja2.Template(macros + sql).render(names)
        for name, sql in nodes
    ]


def load_without_dbt(warehouse, edit=str):
    with warehouse.staged() as build:
        with connect_duckdb(build.path, "warehouse", read_only=False) as database:
            database.execute("set threads = 1; begin")
            for statement in statements():
                database.execute(edit(statement))
            database.execute("commit")
        build.publish()
    return warehouse


@pytest.fixture
def project(tmp_path):
    """Write files (frames, text or bytes) into a new project's data/ and give its warehouse."""
    numbers = itertools.count()

    def make(files, **settings):
        folder = tmp_path / f"project {next(numbers)}"
        (folder / "data").mkdir(parents=True)
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                content = content.to_csv(index=False)
            path = folder / "data" / (name if "." in name else f"{name}.csv")
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Warehouse(folder, SourcesSettings(**settings))

    return make


@pytest.fixture
def build():
    return load_without_dbt


@pytest.fixture
def load(project):
    return lambda files, **settings: load_without_dbt(project(files, **settings))


@pytest.fixture
def table():
    """A long table with a row for each date and geo."""

    def make(start="2024-01-01", periods=28, freq="D", geos=("leeds", "york"), **columns):
        dates = pd.date_range(start, periods=periods, freq=freq)
        rows = pd.MultiIndex.from_product([dates, geos], names=["date", "geo"])
        return rows.to_frame(index=False).assign(**columns)

    return make
