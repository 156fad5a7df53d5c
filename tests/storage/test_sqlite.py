import sqlite3
from contextlib import closing

import sqlalchemy as sa

from measurement.storage.sqlite import logged_ahead, synced_once

OFF, NORMAL, FULL = range(3)


def level(engine):
    with engine.connect() as connection:
        return connection.exec_driver_sql("pragma synchronous").scalar()


def test_a_database_is_unsynced_only_while_it_is_made(tmp_path):
    new, other = (sa.create_engine(f"sqlite:///{tmp_path / name}") for name in ("new", "other"))
    with synced_once(tmp_path / "new"):
        assert (level(new), level(other)) == (OFF, FULL)
    assert level(new) == FULL


def test_what_was_logged_ahead_is_seen_at_once_and_ends_in_the_database(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path / 'events'}", poolclass=sa.NullPool)
    with logged_ahead(tmp_path):
        with engine.begin() as connection:
            connection.exec_driver_sql("create table events as select 7")
        assert (level(engine), (tmp_path / "events-wal").exists()) == (NORMAL, True)
        with closing(sqlite3.connect(tmp_path / "events")) as reader:
            assert reader.execute("select * from events").fetchall() == [(7,)]
    assert [path.name for path in tmp_path.iterdir()] == ["events"]
    assert level(engine) == FULL
