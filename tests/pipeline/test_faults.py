"""Whatever happens to a run, `results/latest` is whole, and the next run recovers unaided."""

import hashlib
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from measurement.workflow import agenda

STAGES = ("read_experiment", "fit_structural", "fit_mmm", "plan_budget", "history/.#", "ledger")
STAGES += ("results/.latest", "receipts", "champion", "done")


def hashes(folder):
    return {name: hashlib.sha256(data).hexdigest() for name, data in folder.latest().items()}


def assert_recovered(folder):
    project = folder.project
    assert not agenda.is_stale(project)
    assert [past.status for past in project.history.refreshes()] == ["accepted"] * 2
    assert folder.champion() == project.history.accepted().results["fit"]
    assert [run.info.status for run in folder.mlflow_runs("mmm")] == ["FINISHED"] * 2
    assert len(folder.mlflow().search_model_versions()) == 2
    assert not list(folder.path.rglob("*.draft"))


@pytest.mark.parametrize(("fault", "status"), [("kill", -9), ("disk", 1)])
def test_a_fault_at_each_stage(brand, fault, status):
    old = hashes(brand)
    brand.write_experiment(brand.tests[1])
    command = [sys.executable, Path(__file__).with_name("faults.py"), brand.path, fault]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *broken, last = map(json.loads, done.stdout.splitlines())

    assert last["status"] == 0, done.stderr
    assert last["latest"] != old
    assert [attempt for attempt in broken if attempt["status"] != status] == [], done.stderr
    assert all(attempt["latest"] in (old, last["latest"]) for attempt in broken)
    stages = " ".join(attempt["stage"] for attempt in broken)
    assert [stage for stage in STAGES if stage not in stages] == []
    assert_recovered(brand)


def until_dbt_has_started(run):
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    while run.poll() is None and children.exists() and not children.read_text():
        time.sleep(0.01)


def test_a_run_killed_in_dbt_then_two_at_once_while_an_analyst_holds_the_warehouse(brand):
    import duckdb

    old, pipes = (
        brand.latest(),
        {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True},
    )
    brand.write_data()
    with duckdb.connect(str(brand.path / ".measurement" / "warehouse.duckdb")) as analyst:
        rows = analyst.execute("select count(*) from kpi").fetchall()
        with subprocess.Popen(brand.command("run"), **pipes) as killed:
            assert any("with dbt" in line for line in killed.stderr)
            until_dbt_has_started(killed)
            killed.kill()
        assert brand.latest() == old

        runs = [subprocess.Popen(brand.command("run"), **pipes) for _ in range(2)]
        progress = [run.communicate()[1] for run in runs]
        assert [run.returncode for run in runs] == [0, 0], progress
        assert sorted("Nothing has changed" in text for text in progress) == [False, True]
        assert analyst.execute("select count(*) from kpi").fetchall() == rows
    assert_recovered(brand)
