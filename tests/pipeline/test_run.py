"""`measurement run`, through the real Dagster, dbt, DuckDB and MLflow."""

import json
import shutil
import signal
import subprocess
import sys
from datetime import timedelta

import dagster as dg
import pandas as pd
import pytest
from measurement.assets import dbt_graph
from measurement.assets.deployment import build_definitions

from measurement.workflow import agenda, model


def test_a_run_publishes_tables_and_a_report(built):
    channels, plan = built.table("channels"), built.table("plan")
    assert channels["evidence"].to_dict()["search"] == "experiment"
    assert (channels["roas_lower"] < channels["roas_upper"]).all()
    assert plan["planned"].sum() == pytest.approx(plan["current"].sum())
    read = built.table("experiments").loc[built.tests[0].id]
    assert read["iroas_lower"] < read["iroas"] < read["iroas_upper"]
    assert built.table("scenarios").index.tolist() == ["lean"]
    assert b"search" in built.latest()["report.html"]


def test_a_run_prints_the_warnings_of_its_checks_and_no_passes(brand, cli):
    with (brand.path / "results/latest/checks.csv").open("a") as checks:
        checks.write("hidden_demand,False,False,Video follows demand.\n")
    said = cli("run", brand).out
    assert "Warning: Video follows demand." in said
    assert "R-hat" not in said


def test_results_go_to_standard_output_and_progress_to_standard_error(built):
    assert "Refresh 1 is accepted" in built.run.out
    assert "dbt" not in built.run.out
    assert all(line.startswith("[") for line in built.run.err.splitlines()), built.run.err


def test_dagster_shows_the_lineage_the_checks_and_the_numbers(brand):
    graph = build_definitions([brand.path]).resolve_asset_graph()
    upstream = dg.AssetSelection.assets(["brand", "budget_plan"]).upstream(include_self=False)
    names = {key.path[-1] for key in upstream.resolve(graph, allow_missing=True)}
    assert {"stg_kpi", "model_spend", "dataset", "experiment_read", "mmm"} <= names
    assert all(node.description for node in graph.asset_nodes)
    for test in dbt_graph.data_tests():
        check = brand.last_check(f"dbt/{test.model}", test.name)
        assert check.passed or check.severity == dg.AssetCheckSeverity.WARN
    assert all(brand.last_check("mmm", name).passed for name in ("r_hat", "ess", "divergences"))
    assert brand.last_check("budget_plan", "plan_dates").passed
    with brand.dagster() as instance:
        event = instance.get_latest_materialization_event(
            dg.AssetKey(["brand", "accepted_results"])
        )
    metadata = event.asset_materialization.metadata
    roas = brand.table("channels").loc["search", "roas"]
    assert metadata["ROAS of search"].value == pytest.approx(roas, rel=1e-3)
    assert metadata["report"].value.endswith("/artifacts/report.html")


def test_mlflow_holds_each_read_and_fit(brand):
    [fit], [read] = brand.mlflow_runs("mmm"), brand.mlflow_runs("read")
    assert fit.data.metrics["roas/search"] == pytest.approx(
        brand.table("channels").loc["search", "roas"]
    )
    assert {"max_rhat", "min_ess", "divergences"} <= fit.data.metrics.keys()
    assert (fit.data.params["geo_level"], fit.data.params["seed"]) == ("false", "0")
    assert [entry.dataset.name for entry in fit.inputs.dataset_inputs] == ["data"]
    assert read.data.metrics["iroas"] == pytest.approx(brand.table("experiments")["iroas"].iloc[0])
    for run in (fit, *brand.mlflow_runs("structural")):
        artifacts = [file.path for file in brand.mlflow().list_artifacts(run.info.run_id)]
        assert "posterior.nc" in artifacts
        assert any(name.endswith(".png") for name in artifacts)


def test_the_champion_loads_in_a_new_process_and_predicts(built, tmp_path):
    fit = model.accepted_fit(built.project).value
    dates = fit.data.period.dates_after(fit.data.dates[-1], 3)
    spend = pd.DataFrame({"date": dates, "channel": "search", "spend": 50.0})
    spend.to_csv(tmp_path / "spend.csv", index=False)
    code = (
        "import sys, mlflow, pandas as pd; mlflow.set_tracking_uri(sys.argv[1]);"
        "model = mlflow.pyfunc.load_model('models:/brand@champion');"
        "print(model.predict(pd.read_csv('spend.csv'))['kpi'].tolist())"
    )
    command = [sys.executable, "-c", code, built.project.tracker.uri]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert json.loads(printed) == fit.forecast(spend)["kpi"].tolist()


def test_a_run_with_nothing_to_do_does_not_even_start_dagster(brand):
    before, stored = brand.latest(), brand.stored()
    code = (
        "import sys; from measurement.cli import main; status = main(['run', sys.argv[1]]);"
        "sys.exit(status or sorted({'dagster', 'mlflow', 'pymc'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code, brand.path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Refresh 1 is accepted" in done.stdout
    assert (brand.latest(), brand.stored()) == (before, stored)


def test_a_refresh_can_be_reproduced_without_the_files_it_came_from(brand, cli):
    shutil.rmtree(brand.path / "experiments")
    (brand.path / "data").unlink()
    done = cli("reproduce", brand)
    assert done.status == 0, done.out
    assert {"fit: identical", "plan: identical"} <= set(done.out.splitlines())


def test_faults_in_the_data_exit_2_fail_their_checks_and_leave_the_results(brand, cli, webhook):
    before = brand.latest()
    brand.write_data(
        kpi=lambda kpi: pd.concat([kpi, kpi.iloc[[3]].assign(kpi=1)]),
        spend=lambda spend: spend.assign(geo=spend["geo"].mask(spend.index == 5, "atlantis")),
    )
    done = cli("run", brand)
    assert (done.status, done.err.count("error:"), brand.latest()) == (2, 1, before)
    assert "duplicate of row" in done.err
    assert "atlantis" in done.err
    assert "Traceback" not in done.err
    assert webhook.events() == ["failure"]
    assert not brand.last_check("dbt/stg_duplicates", "rows_are_unique").passed
    with brand.dagster() as instance:
        assert (
            len(instance.fetch_materializations(dg.AssetKey(["brand", "dbt", "kpi"]), 5).records)
            == 1
        )


def test_a_missing_column_exits_2(brand, cli):
    before = brand.latest()
    brand.write_data(spend=lambda spend: spend.drop(columns="spend"))
    done = cli("run", brand)
    assert (done.status, brand.latest()) == (2, before)
    assert "spend.csv" in done.err


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": {"saturaton": "none"}}, "Did you mean 'saturation'"),
        ({"schedule": {"cron": "weekly"}}, "no cron line"),
        ({"plan": {"channels": {"serch": {"lock": True}}}}, "Did you mean 'search'"),
    ],
)
def test_a_mistyped_setting_exits_2(brand, cli, settings, words):
    before = brand.latest()
    brand.configure(**settings)
    done = cli("run", brand)
    assert (done.status, done.err.count("error:"), brand.latest()) == (2, 1, before)
    assert words in done.err


def test_a_broken_experiment_exits_2_and_blocks_nothing(brand, cli):
    brand.write_experiment(brand.tests[1])
    brand.write_experiment(brand.tests[2], treated=["geo01"])
    (brand.path / "experiments" / "torn.yaml").write_text("treated: [geo_01")
    for _ in range(2):
        done = cli("run", brand)
        assert done.status == 2
        assert "Did you mean 'geo_01'" in done.err
        assert "torn.yaml" in done.err
    assert brand.table("experiments")["status"].tolist() == ["finished"] * 2 + ["broken"] * 2
    assert brand.table("calibration")["status"].tolist() == ["used", "used"]


def test_a_fit_that_fails_its_diagnostics_is_refused(brand, cli, webhook):
    before, champion = brand.latest(), brand.champion()
    brand.configure(model={"sampler": {"tune": 30, "draws": 20, "min_ess": 1e6, "attempts": 1}})
    for _ in range(2):
        done = cli("run", brand)
        assert done.status == 1
        assert "Refresh 2 was refused" in done.out
    assert (brand.latest(), brand.champion()) == (before, champion)
    assert webhook.events().count("refusal") == 1
    assert cli("rollback", brand, 2).status == cli("approve", brand, 2).status == 2
    assert not brand.last_check("mmm", "ess").passed
    with brand.dagster() as instance:
        plans = instance.fetch_materializations(dg.AssetKey(["brand", "budget_plan"]), 5)
    assert len(plans.records) == 1


def test_a_plan_whose_dates_have_passed_is_left_out_and_the_model_published(brand, cli):
    last_day = brand.project.data.last_day.date()
    brand.configure(plan={"start": last_day - timedelta(weeks=13), "end": last_day})
    done = cli("run", brand)
    assert (done.status, brand.project.history.accepted().number) == (0, 2), done.err
    assert (len(brand.table("channels")), len(brand.table("plan"))) == (4, 0)
    check, row = (
        brand.last_check("budget_plan", "plan_dates"),
        brand.table("checks").loc["plan_dates"],
    )
    assert (check.passed, check.severity) == (False, dg.AssetCheckSeverity.WARN)
    assert (row["passed"], row["blocking"]) == (False, False)
    for text in (row["message"], done.out, brand.latest()["report.html"].decode()):
        assert f"left out, since it ended on {last_day}" in text
    assert done.out.count("left out, since") == 1
    assert b'<section id="plan">' in brand.latest()["report.html"]
    assert cli("plan", brand).status == 2


def test_ctrl_c_during_an_experiment_stops_the_whole_run(brand, cli, monkeypatch):
    from measurement.workflow import experiments

    reads = []

    def interrupted(*_):
        reads.append(1)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(experiments, "read", interrupted)
    for test in brand.tests[1:3]:
        brand.write_experiment(test)
    assert (cli("run", brand).status, len(reads)) == (130, 1)
    assert len(brand.project.history.refreshes()) == 1


def test_a_passing_failure_is_tried_again_within_the_run(brand, cli, monkeypatch):
    from measurement.workflow import plans

    faults, next_test = [ConnectionError("for a moment")], plans.next_test

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return next_test(*arguments)

    monkeypatch.setattr(plans, "next_test", flaky)
    agenda.begin_refresh(brand.project)
    assert (cli("run", brand).status, faults) == (0, [])
