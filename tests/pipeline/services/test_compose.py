"""The compose files: valid and safe, and their services' own commands run here without Docker."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sysconfig
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from measurement.cli.processes import Processes, any_free_port

pytestmark = pytest.mark.services
DOCKER = Path(__file__).parents[3] / "docker"
SINGLE, CELERY = ["compose.yaml"], ["compose.yaml", "compose.celery.yaml"]


def compose(files, **variables):
    program = (
        [os.environ["MEASUREMENT_TEST_COMPOSE"]]
        if "MEASUREMENT_TEST_COMPOSE" in os.environ
        else ["docker", "compose"]
    )
    command = [*program, "--env-file", os.devnull, *(f"--file={name}" for name in files)]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(
        [*command, "config", "--format=json"],
        cwd=DOCKER,
        env=environment,
        capture_output=True,
        text=True,
    )


def services(files, password="one"):
    done = compose(
        files, POSTGRES_PASSWORD=password, REDIS_PASSWORD=secrets.token_hex(16), PROJECTS="/srv"
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", ["POSTGRES_PASSWORD", "REDIS_PASSWORD"])
def test_no_password_has_a_default(missing):
    variables = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two", "PROJECTS": "/srv"}
    done = compose(CELERY, **variables | {missing: ""})
    assert done.returncode
    assert missing in done.stderr


def test_only_the_two_uis_have_ports_all_on_loopback_and_every_service_has_a_health_check():
    found = services(CELERY)
    ports = {name: port["host_ip"] for name in found for port in found[name].get("ports", [])}
    assert ports == {"webserver": "127.0.0.1", "mlflow": "127.0.0.1"}
    assert all(service["healthcheck"]["test"] for service in found.values())
    assert re.findall(r"^USER (\w+)", (DOCKER / "Dockerfile").read_text(), re.M) == ["measurement"]


class Deployment(ExitStack):
    """The services as processes. Only addresses and folders differ from the compose files'."""

    def __init__(self, files, root, postgres, until):
        super().__init__()
        self.services, self.root, self.until = services(files, postgres.password), root, until
        self.ports = {str(port): str(any_free_port()) for port in (3000, 4000, 5000, 6379)}
        self.ports["5432"] = str(postgres.port)
        shutil.copytree(DOCKER, root / "opt" / "measurement")

    def native(self, text):
        text = re.sub(r"^(postgres|code)$|0\.0\.0\.0|\b(mlflow|redis)(?=:\d)", "127.0.0.1", text)
        text = re.sub(r"(?<![^:])(\d{4})\b", lambda port: self.ports.get(port[1], port[1]), text)
        return re.sub(r"^/(?=opt/|projects|artifacts)", f"{self.root}/", text).replace("$$", "$")

    def start(self, name, label=None, more=()):
        service, label = self.services[name], label or name
        environment = {key: self.native(value) for key, value in service["environment"].items()}
        environment["PATH"] = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
        group = self.enter_context(Processes(self.root / "logs", environment))
        program, *arguments = service["command"]
        group.start(label, [program, *map(self.native, arguments), *more])
        health = [self.native(part) for part in service["healthcheck"]["test"][1:]]

        def is_healthy():
            group.check()
            return not subprocess.run(
                health, env=os.environ | environment, capture_output=True
            ).returncode

        self.until(is_healthy, f"{label} to be healthy")
        return group

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[str(port)]}"


@pytest.fixture
def postgres(require):
    """The test server, with the empty databases that the postgres service starts with."""
    import psycopg2

    url = require(os.environ.get("MEASUREMENT_TEST_POSTGRES"), "PostgreSQL: use .ci/with-postgres")
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        statements = [
            f"drop database if exists {name} with (force)" for name in ("dagster", "mlflow")
        ]
        for statement in (
            *statements,
            "create database dagster",
            (DOCKER / "databases.sql").read_text(),
        ):
            connection.cursor().execute(statement)
    return urlsplit(url)


def champion(deployment, name):
    url = f"{deployment.url(5000)}/api/2.0/mlflow/registered-models/alias"
    return (
        requests.get(url, {"name": name, "alias": "champion"}, timeout=60)
        .json()
        .get("model_version")
    )


def assert_published(deployment, brands, until, dagster_runs):
    def finished():
        runs = dagster_runs(deployment.url(3000))
        return {run["jobName"] for run in runs if run["status"] == "SUCCESS"}

    until(lambda: {f"{name}_refit" for name in brands} <= finished(), "the refreshes")
    for name, folder in brands.items():
        [refresh] = folder.project.history.refreshes()
        tags = {tag["key"]: tag["value"] for tag in champion(deployment, name)["tags"]}
        assert tags["key"] == refresh.results["fit"]
        assert folder.table("channels").loc["search", "evidence"] == "experiment"
        assert not (folder.path / ".measurement" / "mlflow" / "mlflow.db").exists()


def test_one_machine(postgres, folder_at, tmp_path, until, dagster_runs):
    brands = {"uk": folder_at(tmp_path / "projects" / "uk").create()}
    with Deployment(SINGLE, tmp_path, postgres, until) as deployment:
        for name in ("mlflow", "code", "webserver", "daemon"):
            deployment.start(name)
        assert_published(deployment, brands, until, dagster_runs)


def test_two_brands_on_two_workers_one_of_which_is_killed(
    postgres, folder_at, tmp_path, until, dagster_runs
):
    brands = {name: folder_at(tmp_path / "projects" / name).create() for name in ("uk", "fr")}
    with Deployment(CELERY, tmp_path, postgres, until) as deployment:
        for name in ("redis", "mlflow", "code", "webserver"):
            deployment.start(name)
        # Each container has a host name of its own. Here the second worker needs to be given one.
        workers = {"worker": deployment.start("worker")}
        workers["second"] = deployment.start("worker", "second", ["--hostname", "second"])
        deployment.start("daemon")

        def running():
            runs = dagster_runs(deployment.url(3000))
            assert "FAILURE" not in [run["status"] for run in runs]
            return [run["runId"] for run in runs if run["status"] == "STARTED"]

        # Each worker takes one run at a time, so with two under way both are at work.
        at_the_kill = until(lambda: len(runs := running()) == 2 and runs, "both workers to be busy")
        os.killpg(workers["second"].group, signal.SIGKILL)
        assert_published(deployment, brands, until, dagster_runs)
        failed = [
            run["runId"] for run in dagster_runs(deployment.url(3000)) if run["status"] == "FAILURE"
        ]
        assert len(failed) == 1
        assert failed[0] in at_the_kill
