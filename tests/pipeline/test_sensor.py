"""The real sensor, with this test in the place of Dagster's daemon."""

import time
from datetime import timedelta

import dagster as dg
import pytest
from measurement.assets import automation, site
from measurement.assets.deployment import build_definitions, folders_from_environment
from measurement.assets.local import SILENT

from measurement.errors import InputError
from measurement.storage.atomic import locked
from measurement.workflow import agenda, journal


class Daemon:
    def __init__(self, folder, instance):
        self.definitions, self.instance, self.cursor = (
            build_definitions([folder.path]),
            instance,
            None,
        )

    def tick(self):
        """The runs that the sensor asks for."""
        context = dg.build_sensor_context(
            self.instance,
            self.cursor,
            definitions=self.definitions,
            instance_ref=self.instance.get_ref(),
        )
        self.last = self.definitions.resolve_sensor_def("brand_sensor").evaluate_tick(context)
        self.cursor = self.last.cursor
        for request in self.last.dynamic_partitions_requests or []:
            if isinstance(request, dg.AddDynamicPartitionsRequest):
                self.instance.add_dynamic_partitions(
                    request.partitions_def_name, request.partition_keys
                )
            else:
                self.instance.delete_dynamic_partition(
                    request.partitions_def_name, *request.partition_keys
                )
        return self.last.run_requests or []

    def run(self, job, partition=None, config=None):
        """Without `config` the job's own is used, as when the UI launches it."""
        job = self.definitions.resolve_job_def(job)
        ops = {"ops": {config[0]: {"config": config[1]}}} if config else job.run_config or {}
        return job.execute_in_process(SILENT | ops, self.instance, partition, raise_on_error=False)

    def settle(self):
        """Tick until two ticks in a row ask for nothing. Gives the jobs that ran."""
        ran, quiet = [], 0
        while quiet < 2 and len(ran) < 10:
            requests = self.tick()
            quiet = 0 if requests else quiet + 1
            for request in requests:
                self.run(request.job_name, request.partition_key)
                ran.append(request.job_name.removeprefix("brand_"))
        return ran


@pytest.fixture
def daemon(brand):
    with brand.dagster() as instance:
        yield Daemon(brand, instance)


def test_experiments_that_finish_together_are_read_once_and_cause_one_refresh(
    brand, daemon, webhook
):
    assert daemon.settle() == []
    last_day = brand.project.data.last_day.date()
    # Both wait for the two weeks of data that are still to come.
    brand.write_experiment(brand.tests[3], cooldown_end=last_day + timedelta(days=14))
    study = {"channels": ["video"], "start": "2025-01-06", "end": last_day + timedelta(days=7)}
    (brand.path / "experiments" / "vendor.yaml").write_text(
        "".join(
            f"{key}: {value}\n" for key, value in (study | {"roas": 1.4, "roas_se": 0.3}).items()
        )
    )
    assert daemon.settle() == ["experiment", "experiment"]
    assert not webhook.received

    brand.write_data()
    assert daemon.settle() == ["load_data", "experiment", "experiment", "refit"]
    assert daemon.settle() == []
    assert [past.status for past in brand.project.history.refreshes()] == ["accepted"] * 2
    assert len(brand.table("calibration")) == 3
    assert [len(brand.mlflow_runs(kind)) for kind in ("read", "structural", "mmm")] == [2, 2, 2]
    assert webhook.events() == ["read"]
    for asset in ("experiment_read", "structural_fit"):
        done = daemon.instance.get_materialized_partitions(dg.AssetKey(["brand", asset]))
        assert done == {brand.tests[0].id, brand.tests[3].id}


def test_a_broken_file_fails_once_and_its_partition_goes_with_it(brand, daemon):
    path = brand.write_experiment(brand.tests[1], treated=["nowhere"])
    assert daemon.settle() == ["experiment"]
    assert daemon.instance.get_runs(limit=1)[0].is_failure
    path.unlink()
    assert daemon.settle() == []
    assert daemon.instance.get_dynamic_partitions("brand_experiments") == [brand.tests[0].id]


def test_a_run_that_did_not_finish_is_asked_for_again_after_a_wait(brand, daemon, monkeypatch):
    agenda.begin_refresh(brand.project)
    [first] = daemon.tick()
    assert daemon.tick() == []
    later = time.time() + automation.FIRST_RETRY_SECONDS
    monkeypatch.setattr(automation.time, "time", lambda: later)
    [second] = daemon.tick()
    assert (second.job_name, second.run_key != first.run_key) == ("brand_refit", True)
    assert daemon.tick() == []


def test_a_run_whose_process_died_is_failed_and_a_live_one_is_waited_for(brand, daemon, webhook):
    job = daemon.definitions.resolve_job_def("brand_refit")
    run = daemon.instance.create_run_for_job(
        job, status=dg.DagsterRunStatus.STARTED, tags={site.PROJECT_TAG: "brand"}
    )
    agenda.begin_refresh(brand.project)
    with locked(site.Site(brand.path).heartbeat(run.run_id)):
        assert daemon.tick() == daemon.tick() == daemon.tick() == []
    assert [len(daemon.tick()), len(daemon.tick())] == [0, 1]
    assert daemon.instance.get_run_by_id(run.run_id).is_failure
    assert webhook.events() == ["failure"]


def test_a_mistyped_setting_is_the_sensors_reason_to_skip(brand, daemon, webhook):
    brand.configure(modle={})
    assert daemon.settle() == []
    assert "Did you mean 'model'" in daemon.last.skip_message
    assert webhook.events() == ["failure"]


def test_the_terminal_of_up_hears_of_a_fault_once_and_then_of_the_work(brand, daemon, monkeypatch):
    listener = journal.Listener(brand.path / "journal.log")
    monkeypatch.setenv(journal.VARIABLE, str(listener.path))
    brand.configure(modle={})
    assert daemon.tick() == daemon.tick() == []
    [fault] = listener.news()
    assert "Did you mean 'model'" in fault

    brand.configure(plan={"max_change": 0.1})
    daemon.settle()
    news = "\n".join(listener.news())
    assert "brand: Writing the report\nbrand: Refresh 2 is accepted." in news
    assert not list(listener.news())


def test_the_schedule_is_on_and_with_nothing_new_its_job_computes_nothing(brand, daemon):
    schedule = daemon.definitions.resolve_schedule_def("brand_schedule")
    sensor = daemon.definitions.resolve_sensor_def("brand_sensor")
    assert (schedule.default_status.value, sensor.default_status.value) == ("RUNNING", "RUNNING")
    stored, result = brand.stored(), daemon.run(schedule.job_name)
    assert result.success
    assert "brand__accepted_results" in {
        event.step_key for event in result.get_step_success_events()
    }
    assert (brand.stored(), len(brand.project.history.refreshes())) == (stored, 1)


def test_designs_and_plans_launch_with_a_typed_config(brand, daemon):
    limits = {"name": "q1", "budget_change": 0.1, "channels": {"video": {"lock": True}}}
    assert daemon.run("brand_plan", config=("brand__custom_plan", limits)).success
    assert (brand.path / "results" / "plans" / "q1" / "plan.csv").exists()
    design = {"id": "q2", "periods": 4, "channels": ["video"], "tradeoffs": False}
    assert daemon.run("brand_design", config=("brand__test_design", design)).success
    assert (brand.path / "results" / "designs" / "q2" / "q2.yaml").exists()
    with pytest.raises(dg.DagsterInvalidConfigError):
        daemon.run("brand_plan", config=("brand__custom_plan", {"budget": "plenty"}))


def test_the_jobs_approve_and_roll_back_move_the_results_and_the_champion(brand, daemon):
    before, first = brand.latest(), brand.champion()
    assert not daemon.run("brand_approve").success
    # With these limits the sampler's noise alone is a jump, whatever its size.
    brand.configure(seed=1, refresh={"jump_sd": 1e-9, "jump_share": 0})
    waiting = brand.refresh()
    assert (waiting.status, brand.latest()) == ("waiting", before)

    approved = daemon.run("brand_approve")
    [shown] = approved.asset_materializations_for_node("brand__accepted_results")
    assert shown.metadata["refresh"].value.startswith("2,")
    assert brand.champion() == waiting.results["fit"] != first
    assert brand.latest() != before

    assert daemon.run("brand_roll_back").success
    assert (brand.latest(), brand.champion()) == (before, first)
    assert daemon.settle() == []
    assert not daemon.run("brand_roll_back").success
    restore = ("brand__accepted_results", {"action": "roll_back", "refresh": 2})
    assert daemon.run("brand_roll_back", config=restore).success
    assert brand.champion() == waiting.results["fit"]


def test_one_deployment_serves_many_folders_whose_names_differ(tmp_path, monkeypatch):
    for name in ("uk brand", "日本", "old/uk-brand"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "measurement.yaml").write_text("modle: a typo" * (name == "日本"))
    monkeypatch.setenv("MEASUREMENT_PROJECTS", str(tmp_path))
    definitions = build_definitions(folders_from_environment())
    dg.Definitions.validate_loadable(definitions)
    assert len({sensor.name for sensor in definitions.sensors}) == 2
    with pytest.raises(InputError, match="both called 'uk_brand'"):
        build_definitions([tmp_path / "uk brand", tmp_path / "old/uk-brand"])
