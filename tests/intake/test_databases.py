import os
import uuid

import duckdb
import pytest

from measurement import InputError

VARIABLE = "MEASUREMENT_TEST_POSTGRES"
SALES = """
    select timestamp '2024-01-01 12:00' + days * interval '1 day' as "Order Day", geo,
        1.125::numeric(10, 3) as revenue
    from generate_series(0, 13) as series(days), (values ('NA'), ('01234')) as geos(geo)
"""
COLUMNS = {"date": "order day", "kpi": "revenue"}


def test_a_view_in_a_duckdb_file(project, build):
    source = {"path": "data/o'ur.duckdb", "table": 'shop.net "sales"', "columns": COLUMNS}
    warehouse = project({}, kpi=source)
    with duckdb.connect(warehouse.folder / source["path"]) as database:
        database.execute(f'create schema shop; create view shop."net ""sales""" as {SALES}')
    summary = build(warehouse).summary()
    assert (summary.kpi_total, summary.geos) == (31.5, ("01234", "NA"))
    wrong = type(warehouse)(
        warehouse.folder, warehouse.settings.override({"kpi": source | {"table": "x; drop"}})
    )
    with pytest.raises(InputError, match=r"x; drop.*does not exist"):
        build(wrong)


@pytest.fixture
def postgres():
    """A cursor on the test server, and a schema of this test's own."""
    if not os.environ.get(VARIABLE):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"set {VARIABLE} to a server's URL")
    import psycopg2

    connection, schema = psycopg2.connect(os.environ[VARIABLE]), f"test_{uuid.uuid4().hex}"
    connection.autocommit = True
    cursor = connection.cursor()
    cursor.execute(f"create schema {schema}; create table {schema}.sales as {SALES}")
    yield cursor, schema
    cursor.execute(f"drop schema {schema} cascade")
    connection.close()


def test_a_postgres_table_is_loaded_and_watched(project, build, postgres):
    cursor, schema = postgres
    source = {"postgres_env": VARIABLE, "table": f"{schema}.sales", "columns": COLUMNS}
    warehouse = build(project({}, kpi=source))
    assert (warehouse.summary().kpi_total, warehouse.summary().geos) == (31.5, ("01234", "NA"))
    assert warehouse.is_current()
    assert os.environ[VARIABLE].encode() not in warehouse.path.read_bytes()
    cursor.execute(f"update {schema}.sales set revenue = 2 where geo = 'NA'")
    assert not warehouse.is_current()
    assert build(warehouse).summary().kpi_total == 43.75


def test_a_table_name_stays_a_name(load, postgres):
    cursor, schema = postgres
    with pytest.raises(InputError, match="does not exist"):
        load({}, kpi={"postgres_env": VARIABLE, "table": f'{schema}.sales"; drop table "sales'})
    cursor.execute(f"select count(*) from {schema}.sales")
    assert cursor.fetchone() == (28,)


def test_a_refused_login_does_not_show_the_password(load, postgres, monkeypatch, caplog):
    from psycopg2.extensions import make_dsn

    monkeypatch.setenv("WRONG", make_dsn(os.environ[VARIABLE], user="nobody", password="hunter2"))
    with pytest.raises(InputError, match=r"cannot connect .*Check the URL in WRONG") as error:
        load({}, kpi={"postgres_env": "WRONG", "table": "sales"})
    assert "hunter2" not in str(error.value) + caplog.text


@pytest.mark.parametrize(("url", "message"), [("", "set the environment"), ("hunter2", "cannot")])
def test_a_missing_or_malformed_url(load, monkeypatch, url, message):
    monkeypatch.setenv("SHOP", url)
    with pytest.raises(InputError, match=message) as error:
        load({}, kpi={"postgres_env": "SHOP", "table": "sales"})
    assert "hunter2" not in str(error.value)
