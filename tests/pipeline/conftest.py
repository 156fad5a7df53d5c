"""One small project is built by `measurement run`, once, and each test changes a copy of it."""

import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml
from filelock import FileLock

from measurement import report, simulation
from measurement.cli import main
from measurement.storage.atomic import write_files
from measurement.storage.tracking import QUIET
from measurement.workflow import agenda, experiments, trials
from measurement.workflow.demo import brand_files
from measurement.workflow.project import Project
from measurement.workflow.refresh import refresh

os.environ.update(QUIET)
BRAND = simulation.tested_geo_brand(0, geos=12)
AWKWARD = "TV (UK) & <b>[more]/é"
BRAND = replace(BRAND, data=replace(BRAND.data, channels=(*BRAND.data.channels[:3], AWKWARD)))
# Short chains and a wide gate: these tests are of what happens to a fit, whichever draws it got.
SAMPLER = {"tune": 90, "draws": 100, "min_ess": 25, "max_rhat": 1.5, "max_divergent_share": 0.5}
SETTINGS = {
    "model": {"geo_level": False, "hidden_demand": False, "slope": 1, "sampler": SAMPLER},
    "scenarios": {"lean": {"budget_change": -0.1}},
    "next_test": {"weeks": [4], "kinds": ["go_dark"]},
    "refresh": {"max_data_age_days": 36500},
    "schedule": {"sensor_seconds": 2},
}
HELD_BACK_WEEKS = 2


def blank_charts(_):
    """Drawing would be a third of each refresh. `built` draws real charts, as does tests/report."""
    return {"blank": b""}


class Folder:
    """A project folder, and the things that people do to one."""

    tests = BRAND.experiments

    def __init__(self, path):
        self.path = path

    def create(self):
        """With all but the last weeks of data, and the first experiment."""
        files = brand_files(BRAND, SETTINGS)
        write_files(self.path, {k: v for k, v in files.items() if not k.startswith("experiments")})
        self.write_data(held_back=HELD_BACK_WEEKS)
        self.write_experiment(self.tests[0])
        return self

    @property
    def project(self):
        return Project(self.path)

    def write_data(self, held_back=0, **edits):
        """`edits` are functions of a table, by its name."""
        data = self.path / "data"
        if data.is_symlink():
            data.unlink()
            data.mkdir()
        for name, table in BRAND.tables().items():
            if "date" in table:
                table = table[table["date"] <= BRAND.data.dates[-1 - held_back]]
            edits.get(name, pd.DataFrame)(table).to_csv(data / f"{name}.csv", index=False)

    def write_experiment(self, test, **changes):
        values = test.to_dict() | changes
        path = self.path / "experiments" / f"{values['id']}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(values))
        return path

    def configure(self, **sections):
        merged = {
            name: SETTINGS.get(name, {}) | values if isinstance(values, dict) else values
            for name, values in sections.items()
        }
        (self.path / "measurement.yaml").write_text(yaml.safe_dump(SETTINGS | merged))

    def refresh(self):
        """The steps of `measurement run`, without the cost of Dagster."""
        self.project.warehouse.refresh()
        project = self.project
        for task in agenda.experiment_tasks(project):
            examined = experiments.examine(project, project.calendar[task.experiment])
            trials.track(project, examined)
            trials.conclude(project, examined)
        return refresh(project)

    def command(self, name, *arguments):
        return [sys.executable, "-m", "measurement", name, str(self.path), *map(str, arguments)]

    def latest(self):
        root = self.path / "results" / "latest"
        return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    def dagster(self):
        from measurement.assets.instance import open_instance

        return open_instance(self.path / ".measurement" / "dagster")

    def table(self, name):
        return pd.read_csv(self.path / "results" / "latest" / f"{name}.csv", index_col=0)

    def stored(self, function=""):
        return {path.name for path in (self.path / ".measurement" / "store").glob(f"{function}*-*")}

    def last_check(self, asset, name):
        import dagster as dg

        key = dg.AssetCheckKey(dg.AssetKey(["brand", *asset.split("/")]), name)
        with self.dagster() as instance:
            latest = instance.event_log_storage.get_latest_asset_check_execution_by_key([key])
        return latest[key].evaluation

    def mlflow(self):
        from mlflow import MlflowClient

        return MlflowClient(self.project.tracker.uri, self.project.tracker.uri)

    def mlflow_runs(self, kind):
        client = self.mlflow()
        experiment = client.get_experiment_by_name(self.project.name).experiment_id
        return client.search_runs([experiment], f"tags.kind = '{kind}'", order_by=["start_time"])

    def champion(self):
        return self.mlflow().get_model_version_by_alias(self.project.name, "champion").tags["key"]


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """Never changed, and shared by all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    root = (base if worker_id == "master" else base.parent) / "Zoë's 50% (new)"
    folder, log = Folder(root / "brand"), root / "run.json"
    with FileLock(root / "lock"):
        if not log.exists():
            done = subprocess.run(folder.create().command("run"), capture_output=True, text=True)
            log.write_text(
                json.dumps({"status": done.returncode, "out": done.stdout, "err": done.stderr})
            )
    folder.run = SimpleNamespace(**json.loads(log.read_text()))
    assert folder.run.status == 0, folder.run.err
    return folder


@pytest.fixture
def brand(built, tmp_path, monkeypatch):
    """A copy. Its data is a link, since copied files would have to go through dbt again."""
    monkeypatch.setattr(report, "charts", blank_charts)
    path = tmp_path / "brand"
    shutil.copytree(built.path, path, symlinks=True)
    shutil.rmtree(path / "data")
    (path / "data").symlink_to(built.path / "data")
    return Folder(path)


@pytest.fixture
def folder_at():
    return Folder


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main([str(getattr(argument, "path", argument)) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=status, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def webhook(monkeypatch):
    """A loopback server that the projects of this test report to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.received.append(body)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/secret-token"
        server.events = lambda: [body["event"] for body in server.received]
        monkeypatch.setenv("MEASUREMENT_WEBHOOK_URL", server.url)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
