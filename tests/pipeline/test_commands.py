"""The commands other than `run` and `up`."""

import json
import re
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

import measurement as ms
from measurement.cli.parser import COMMANDS


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from measurement.cli.parser import *\n"
        "for name in COMMANDS:\n"
        "    try: parse([name, '--help'])\n"
        "    except SystemExit as stop: assert stop.code == 0\n"
        "sys.exit(sorted({'numpy', 'pandas', 'dagster'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("usage:")) == (0, len(COMMANDS)), done.stderr


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"demo", "init"}))
def test_a_folder_that_is_no_project_exits_2_and_is_not_made(cli, tmp_path, command):
    done = cli(command, tmp_path / "missing")
    assert (done.status, done.out) == (2, "")
    assert "no project folder" in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["why?", "no #1", "my%20brand"])
def test_a_path_that_the_tools_would_misread_is_refused(cli, tmp_path, name):
    (tmp_path / name / "data").mkdir(parents=True)
    assert "Rename that folder" in cli("run", tmp_path / name).err


def test_the_demo_never_writes_over_other_files(cli, tmp_path):
    (tmp_path / "measurement.yaml").write_text("seed: 1")
    assert cli("demo", tmp_path).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["measurement.yaml"]


def test_a_new_project_has_valid_settings_and_no_history(cli, tmp_path):
    assert cli("init", tmp_path / "new").status == 0
    assert "No refreshes" in cli("history", tmp_path / "new").out
    assert "measurement run" in cli("plan", tmp_path / "new").err


def test_check_prints_the_totals_as_json(brand, cli):
    facts = json.loads(cli("check", brand, "--json").out)
    kpi, spend = (pd.read_csv(brand.path / "data" / f"{name}.csv") for name in ("kpi", "spend"))
    assert facts["kpi_total"] == pytest.approx(kpi["kpi"].sum())
    assert facts["spend_total"] == pytest.approx(spend.groupby("channel")["spend"].sum().to_dict())
    assert (facts["first_date"], facts["last_date"]) == (kpi["date"].min(), kpi["date"].max())
    assert facts["geos"] == sorted(set(kpi["geo"]))


def test_read_gives_what_the_python_api_gives_for_the_chosen_method(brand, cli):
    test = brand.tests[0]
    [row] = json.loads(cli("read", brand, test.id, "--method", "tbr", "--level", 0.8, "--json").out)
    expected = ms.read_experiment(brand.project.data, test, "tbr", level=0.8).iroas
    assert (row["iroas"], row["iroas_lower"]) == pytest.approx((expected.value, expected.lower))
    assert "iROAS" in cli("read", brand).out
    assert f"Did you mean {test.id!r}" in cli("read", brand, test.id[:-1]).err


def test_a_design_acts_only_once_it_is_adopted(brand, cli):
    arguments = ("--id", "q1", "--channels", "video", "--kind", "go_dark", "--expected", 1.5)
    arguments += ("--include", "GEO_03", "--no-tradeoffs")
    design = json.loads(cli("design", brand, *arguments, "--json").out)
    assert "geo_03" in design["treated"]
    assert "q1" not in brand.project.calendar
    assert cli("design", brand, *arguments, "--adopt").status == 0
    entry = brand.project.calendar["q1"]
    assert (entry.status, list(entry.evidence.treated)) == ("planned", design["treated"])
    assert entry.evidence.randomisation
    assert "q1 is planned" in cli("read", brand, "q1").out


def test_a_design_states_its_length_in_words_and_a_start_that_has_passed(brand, cli):
    start = brand.project.data.last_day + pd.Timedelta(days=1)
    said = cli("design", brand, "--id", "q1", "--periods", 6, "--no-tradeoffs").out
    assert re.match(r"q1: 6 weeks, .* with no cooldown\.\n", said)
    assert re.search(r"weeks +geos +share +mde.*\n +6 +\d+ +\d+% +[\d.]+%", said)
    assert "has passed" not in said
    page = (brand.path / "results/designs/q1/page.html").read_text()
    assert "Test design q1" in page and "<dt>Dates</dt>" in page
    late = cli("design", brand, "--start", start.date(), "--cooldown", 1, "--no-tradeoffs").out
    assert "then a cooldown of 1 week." in late
    assert f"{start.date()}, has passed" in late


def test_a_dated_plan_shows_its_weeks_and_no_change_in_a_locked_channel(brand, cli):
    start = brand.project.data.last_day.date() + timedelta(days=1)
    dates = ("--start", start, "--end", start + timedelta(days=90))
    said = cli("plan", brand, *dates, "--lock", "video").out
    assert f"over 13 weeks from {start}" in said
    assert re.search(r"video +\S+ +\S+ +\+0% .* fixed", said)


def test_plan_takes_limits_and_leaves_the_published_plan_alone(brand, cli):
    before = brand.latest()
    done = cli(
        "plan",
        brand,
        "--budget",
        200,
        "--lock",
        "Search",
        "--set",
        "channels.video.spend=45",
        "--json",
    )
    allocation = pd.DataFrame(json.loads(done.out)["allocation"]).set_index("channel")
    assert allocation["planned"].sum() == pytest.approx(200)
    assert allocation.loc["search", "planned"] == pytest.approx(allocation.loc["search", "current"])
    assert allocation.loc["video", "planned"] == pytest.approx(45)
    assert brand.latest() == before
    assert "lean" in cli("plan", brand, "--scenarios").out
    assert cli("plan", brand, "--budget", "plenty").status == 2


def test_plan_scores_a_spreadsheet_that_the_user_saved(brand, cli, tmp_path):
    (tmp_path / "mine.csv").write_text("Channel;Spend\nsearch;80,5\n;\nvideo;30\n", "utf-8-sig")
    done = cli("plan", brand, "--score", tmp_path / "mine.csv", "--json")
    planned = {row["channel"]: row["planned"] for row in json.loads(done.out)["allocation"]}
    assert (planned["search"], planned["video"]) == (80.5, 30)


def test_grade_and_backtest_report_on_the_projects_own_set_up(brand, cli):
    (brand.path / "experiments" / f"{brand.tests[0].id}.yaml").unlink()
    graded = json.loads(cli("grade", brand, "--brands", 1, "--json").out)
    assert {row["channel"] for row in graded["channels"]} == set(brand.table("channels").index)
    printed = cli("backtest", brand, "--folds", 1).out
    assert "Forecasts missed by" in printed
    assert "search" in printed
