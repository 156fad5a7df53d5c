import json
import shutil
import threading

import pytest

from measurement.errors import InputError
from measurement.storage.history import History, Refresh


def add(history, key, status="accepted"):
    files = {"a.csv": key.encode(), "pages/b.html": key.encode()}
    refresh = history.add(Refresh(0, key, status, "", "2025-01-05", {}), files)
    history.publish(history.accepted())
    return refresh


def shown(history):
    return (history.latest / "a.csv").read_text()


@pytest.fixture
def history(tmp_path):
    history = History(tmp_path / "results")
    add(history, "first")
    return history


@pytest.mark.parametrize("status", ["refused", "waiting"])
def test_only_an_accepted_refresh_becomes_the_latest(history, status):
    assert add(history, "second", status).number == 2
    assert shown(history) == "first"
    add(history, "third")
    assert shown(history) == "third"


def test_inputs_that_were_rolled_back_from_are_not_proposed_again(history):
    add(history, "second")
    history.publish(history.accept(1, ""))
    assert shown(history) == "first"
    assert history.find("second").status == "rolled back"
    assert history.find("first").status == "accepted"


def test_a_return_to_older_inputs_is_a_new_refresh(history):
    add(history, "second")
    assert history.find("first") is None


def test_readers_always_find_results_while_they_are_replaced(history):
    refreshes, done, seen = [history.get(1), add(history, "second")], threading.Event(), set()

    def read():
        while not done.is_set():
            try:
                seen.add(shown(history))
            except OSError as error:
                seen.add(repr(error))

    reader = threading.Thread(target=read)
    reader.start()
    for refresh in refreshes * 200:
        history.publish(refresh)
    done.set()
    reader.join()
    assert seen and seen <= {"first", "second"}


@pytest.mark.parametrize("symlinks", [True, False])
def test_a_copy_of_the_results_carries_on_by_itself(history, tmp_path, symlinks):
    copy = History(shutil.copytree(tmp_path / "results", tmp_path / "copy", symlinks=symlinks))
    add(copy, "second")
    assert (shown(history), shown(copy)) == ("first", "second")
    assert sorted(path.name for path in (tmp_path / "copy").iterdir()) == ["history", "latest"]


def test_lost_files_are_noticed(history):
    assert history.is_published()
    (history.latest / "pages" / "b.html").unlink()
    assert not history.is_published()


def test_a_ledger_from_a_later_release_is_refused(history):
    (history.latest.parent / "history" / "ledger.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        history.refreshes()
