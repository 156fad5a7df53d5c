"""What a second refresh does with each kind of change."""

import shutil
from datetime import timedelta

import pytest
import yaml

from measurement.changes import CAUSES
from measurement.workflow import agenda
from measurement.workflow.freshness import freshness


def test_new_weeks_refit_the_model_but_do_not_read_old_tests_again(brand, cli):
    reads, first = (
        brand.stored("read_experiment") | brand.stored("fit_structural"),
        brand.champion(),
    )
    before = brand.latest()
    brand.write_data()
    entry = brand.refresh()
    assert (entry.number, entry.status) == (2, "accepted")
    assert "2 new weeks" in entry.reason
    assert brand.stored("read_experiment") | brand.stored("fit_structural") == reads
    changes = brand.table("changes")
    assert changes[list(CAUSES)].sum(axis=1).tolist() == pytest.approx(changes["change"].tolist())
    assert (changes[["restated_data", "experiments", "settings"]] == 0).all(axis=None)
    assert brand.table("past_plans")["periods"].tolist() == [2]
    assert brand.champion() == entry.results["fit"] != first

    assert cli("rollback", brand).status == 0
    assert (brand.latest(), brand.champion()) == (before, first)
    done = cli("run", brand)
    assert (done.status, brand.latest()) == (0, before)
    assert "rolled back" in done.out
    assert cli("rollback", brand).status == 2
    assert cli("rollback", brand, 2).status == 0
    assert brand.champion() == entry.results["fit"]


def test_a_jump_from_restated_data_waits_for_approval(brand, cli, webhook):
    before, first, reads = brand.latest(), brand.champion(), brand.stored("read_experiment")
    brand.write_data(2, kpi=lambda kpi: kpi.assign(kpi=kpi["kpi"] * 100))
    done = cli("run", brand)
    assert (done.status, brand.latest(), brand.champion()) == (1, before, first)
    assert "waits for approval" in done.out
    assert len(brand.stored("read_experiment") - reads) == 1
    assert webhook.events() == ["read", "approval"]
    assert "waiting" in cli("history", brand).out

    assert cli("approve", brand).status == cli("run", brand).status == 0
    search = brand.table("changes").loc["search"]
    assert search["main_cause"] == "restated_data"
    assert brand.table("channels").loc["search", "roas"] > 10 * search["before"]
    assert brand.champion() != first
    assert cli("approve", brand).status == 2


def test_edited_and_deleted_experiments_are_picked_up(brand):
    path = brand.write_experiment(brand.tests[0], use="validation")
    assert "edited: search" in brand.refresh().reason
    assert set(brand.table("channels")["evidence"]) == {"observational"}
    path.unlink()
    assert "removed: search" in brand.refresh().reason
    assert brand.table("experiments").empty
    assert not list((brand.path / "results" / "experiments").iterdir())


def test_a_typo_in_an_old_experiment_does_not_uncalibrate_the_model(brand, cli):
    before = brand.latest()
    brand.write_experiment(brand.tests[0], channels=["serch"])
    done = cli("run", brand)
    assert (done.status, brand.latest()) == (2, before)
    assert "last good version" in done.err
    assert cli("check", brand).status == 2


def test_a_copied_experiment_file_does_not_count_twice(brand):
    [path] = (brand.path / "experiments").iterdir()
    shutil.copy(path, path.with_name("a copy.yaml"))
    calendar = brand.project.calendar
    assert calendar[path.stem].fault is None
    assert calendar["a copy"].evidence is None
    assert "Give each its own" in calendar["a copy"].fault


def test_a_draft_triggers_nothing_and_once_adopted_only_its_power_check(brand):
    test, path = brand.tests[1], brand.path / "experiments" / "next.yaml"
    start = brand.project.data.last_day.date() + timedelta(days=8)
    values = test.to_dict() | {
        "start": start,
        "end": start + timedelta(days=27),
        "cooldown_end": None,
    }
    path.write_text(yaml.safe_dump(values | {"draft": True}))
    assert not agenda.experiment_tasks(brand.project)
    assert not agenda.refresh_is_urgent(brand.project)

    path.write_text(yaml.safe_dump(values))
    assert [task.experiment for task in agenda.experiment_tasks(brand.project)] == ["next"]
    assert not agenda.refresh_is_urgent(brand.project)
    fits = brand.stored("fit_mmm")
    brand.refresh()
    assert brand.stored("fit_mmm") == fits
    assert brand.table("experiments").loc[test.id, "mde"] > 0


def test_harmless_edits_make_no_new_refresh(brand):
    stored = brand.stored()
    brand.configure(schedule={"cron": "0 7 * * 2"})
    with next((brand.path / "experiments").iterdir()).open("a") as file:
        file.write("# a comment\n")
    assert not agenda.refresh_is_urgent(brand.project)
    assert (brand.refresh().number, brand.stored()) == (1, stored)


@pytest.mark.parametrize("lost", ["results/latest", "results/latest/plan.csv", "results"])
def test_deleted_results_come_back_without_a_new_fit(brand, lost):
    before, fits = brand.latest(), brand.stored("fit_mmm")
    shutil.rmtree(brand.path / lost) if lost == "results" else (brand.path / lost).unlink()
    assert agenda.is_stale(brand.project)
    brand.refresh()
    assert not agenda.is_stale(brand.project)
    assert (brand.latest()["plan.csv"], brand.stored("fit_mmm")) == (before["plan.csv"], fits)


def test_a_copied_project_logs_to_its_own_mlflow_store(brand, built):
    originals = set(built.path.rglob("artifacts/**/*"))
    brand.configure(plan={"max_change": 0.1})
    brand.refresh()
    assert set(built.path.rglob("artifacts/**/*")) == originals
    runs = brand.mlflow_runs("refresh")
    assert [run.info.artifact_uri.startswith(brand.path.as_uri()) for run in runs] == [True, True]


def test_only_the_scenarios_with_nothing_left_to_plan_are_left_out(brand):
    day = brand.project.data.last_day.date()
    past = {"start": day - timedelta(weeks=4), "end": day}
    running = past | {"end": day + timedelta(days=1)}
    flown = running | {"channels": {"video": {"flights": [past]}}}
    brand.configure(scenarios={"lean": past, "flown": flown, "running": running})
    assert brand.refresh().status == "accepted"
    assert (brand.table("scenarios").index.tolist(), len(brand.table("plan"))) == (["running"], 4)
    message = brand.table("checks").loc["plan_dates", "message"]
    assert "'lean' is left out, since it ended" in message
    assert "'flown' is left out, since its last flight of video" in message

    brand.configure(scenarios={"lean": past})
    assert brand.refresh().number == 3
    assert "scenarios.csv" not in brand.latest()


def test_old_data_is_called_stale(brand):
    brand.configure(refresh={"max_data_age_days": 10})
    last = brand.project.warehouse.last_day()
    assert freshness(brand.project, last + timedelta(days=10)).passed
    assert "11 days ago" in freshness(brand.project, last + timedelta(days=11)).message
