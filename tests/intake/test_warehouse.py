"""Building and publishing, with dbt itself."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
import yaml

from measurement import InputError
from measurement.intake.databases import connect_duckdb
from measurement.storage.warehouse import Warehouse
from measurement.storage.warehouse_dbt import PROJECT_DIR

NAMES = ["{{ 1/0 }}", "=1+1", "<b>a/b</b>", "o'; drop table kpi; --", '"%s" \\d']


@pytest.fixture
def files(table):
    spend = [table(geos=NAMES, channel=name, spend=2.0) for name in NAMES]
    return {"kpi": table(geos=NAMES, kpi=1.5), "spend": pd.concat(spend)}


def test_dbt_builds_once_and_a_bad_export_changes_nothing(project, load, files, monkeypatch):
    monkeypatch.setenv("DBT_TARGET", "the user's own")
    made = project(files)
    warehouse = Warehouse(
        made.folder.rename(made.folder.with_name("o'd {{ x }}, é")), made.settings
    )
    assert (warehouse.last_day(), warehouse.is_current()) == (None, False)
    assert warehouse.refresh()
    assert not warehouse.refresh()
    data, summary = warehouse.load_dataset(), json.loads(json.dumps(warehouse.summary().as_json()))
    assert data.geos == data.channels == tuple(sorted(NAMES))
    assert (summary["kpi_total"], summary["spend_total"]) == (210, dict.fromkeys(NAMES, 280))
    assert (summary["first_date"], summary["last_date"]) == ("2024-01-01", "2024-01-28")
    assert warehouse.content_hash() == load(files).content_hash()

    published = warehouse.path.read_bytes()
    with (warehouse.folder / "data" / "spend.csv").open("a") as file:
        file.write("2024-01-01,=1+1,=1+1,5\n2024-01-01,atlantis,tv,five\n")
    with warehouse.staged() as build:
        build.run_dbt()
        failed = {check.name for check in build.checks() if check.blocking and not check.passed}
        with pytest.raises(InputError, match=r"(?s)five.*duplicate.*atlantis"):
            build.publish()
    assert failed == {"cells_are_readable", "rows_are_unique", "geos_are_known"}
    assert warehouse.path.read_bytes() == published


def test_every_dbt_test_is_described_and_none_can_hide_another():
    tests = yaml.safe_load((PROJECT_DIR / "tests" / "tests.yml").read_text())["data_tests"]
    texts = {path.stem: path.read_text() for path in PROJECT_DIR.glob("tests/*.sql")}
    assert {test["name"] for test in tests if test["description"]} == set(texts)
    blocking = [test["name"] for test in tests if test["config"]["severity"] == "error"]
    assert all("ref('reconciliation')" in texts[name] for name in blocking)


@pytest.mark.parametrize(
    ("model", "sound", "broken"),
    [
        ("spend", "amount * share as spend", "amount * share * 1.0001 as spend"),
        ("model_kpi", "where is_modelled", "where is_modelled and kpi.date != '2024-01-09'"),
        ("stg_rows", "using (grain_id, date)", 'using (grain_id, date) where "row" != 9'),
    ],
)
def test_reconciliation_catches_a_model_that_loses_money(
    project, build, files, model, sound, broken
):
    with pytest.raises(InputError, match="fault in measurement"):
        build(
            project(files),
            lambda sql: sql.replace(sound, broken) if f" {model} as" in sql[:30] else sql,
        )


def test_the_content_hash_follows_the_data_and_the_fingerprint_the_files(load, build, files):
    warehouse = load(files)
    before, path = warehouse.content_hash(), warehouse.folder / "data" / "kpi.csv"
    files["kpi"][::-1].to_csv(path, index=False, sep=";", decimal=",")
    assert not warehouse.is_current()
    assert build(warehouse).content_hash() == before
    stat = path.stat()
    path.write_text(path.read_text().replace("1,5", "1,6", 1))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert not warehouse.is_current()
    assert build(warehouse).content_hash() != before
    assert not Warehouse(
        warehouse.folder, warehouse.settings.override({"period": "day"})
    ).is_current()


def test_an_open_reader_or_a_damaged_file_does_not_stop_a_build(load, build, files):
    warehouse = load(files)
    with connect_duckdb(warehouse.path, "warehouse"):
        files["kpi"].assign(kpi=3).to_csv(warehouse.folder / "data" / "kpi.csv", index=False)
        assert build(warehouse).summary().kpi_total == 420
    warehouse.path.write_bytes(b"not a database")
    assert not warehouse.is_current()
    assert build(warehouse).is_current()


def test_asking_whether_it_is_current_loads_neither_pandas_nor_dbt(load, files):
    code = (
        "import sys, pathlib; from measurement.storage.warehouse import SourcesSettings, Warehouse;"
        "assert Warehouse(pathlib.Path(sys.argv[1]), SourcesSettings()).is_current();"
        "assert not {'pandas', 'dbt'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, load(files).folder], check=True)
