"""`measurement up` as people use it: in a browser, with a file dropped in and Ctrl-C at the end."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from measurement.cli.processes import any_free_port

pytestmark = pytest.mark.services


def processes_of(mark):
    """Every process that inherited the mark in its environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark.encode() in (folder / "environ").read_bytes():
                found.append(int(folder.name))
    return found


@contextmanager
def up(folder, *more):
    mark = f"up-of-{folder.path}"
    ports = ("--port", any_free_port(), "--mlflow-port", any_free_port())
    with subprocess.Popen(
        folder.command("up", *more, *ports),
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TEST_MARK": mark},
        # As for a job that a shell script started in the background.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    ) as launcher:
        launcher.left = lambda: processes_of(mark)
        try:
            yield launcher
        finally:
            launcher.kill()


def test_a_finished_experiment_shows_in_both_uis(brand, page, until, dagster_runs, cli):
    with up(brand) as launcher:
        dagster, mlflow = (
            re.search(r"http://\S+", launcher.stdout.readline())[0] for _ in range(2)
        )
        assert "already serving" in cli("up", brand).err
        earlier, test = len(dagster_runs(dagster)), brand.tests[1]
        brand.write_experiment(test)

        def new_runs():
            return [(run["jobName"], run["status"]) for run in dagster_runs(dagster)[earlier:]]

        until(lambda: ("brand_refit", "SUCCESS") in new_runs(), "the re-fit")

        page.goto(f"{dagster}/assets/brand/experiment_read?view=partitions&partition={test.id}")
        page.get_by_text("iROAS is").first.wait_for()
        page.goto(f"{dagster}/assets/brand/mmm?view=checks")
        page.get_by_text("divergences").first.wait_for()
        page.goto(f"{dagster}/assets/brand/accepted_results")
        page.get_by_text("2, with data to").first.wait_for()
        page.get_by_text("ROAS of search").first.wait_for()
        report = page.locator("a[href$='report.html']").first.get_attribute("href")

        assert report.startswith(mlflow)
        page.goto(report)
        page.frame_locator("iframe").get_by_text(test.id).first.wait_for()
        page.goto(f"{mlflow}/#/experiments/1/runs")
        page.get_by_text(f"Read of {test.id}").first.wait_for()
        page.goto(f"{mlflow}/#/models/brand")
        page.get_by_role("row").filter(has_text="Version 2").get_by_text("champion").wait_for()

        assert page.outside == []
        assert new_runs() == [("brand_experiment", "SUCCESS"), ("brand_refit", "SUCCESS")]
        assert len(launcher.left()) > 5
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait(60) == 0
        until(lambda: not launcher.left(), "every process to end", seconds=2)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind_by_an_end_while_starting(brand, until, ending):
    with up(brand) as launcher:
        until(lambda: len(launcher.left()) > 4, "the servers to be starting")
        launcher.send_signal(ending)
        launcher.wait(60)
        until(lambda: not launcher.left(), "every process to end", seconds=5)
