"""`measurement up`: Dagster's UI and daemon and MLflow's UI, on loopback, until Ctrl-C."""

import json
import os
import signal
import sys
import sysconfig
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from measurement.cli.processes import LOOPBACK, Processes, any_free_port, is_free
from measurement.errors import InputError
from measurement.progress import log, ticking
from measurement.storage.atomic import is_locked, locked
from measurement.storage.tracking import DEFAULT_UI_PORT, QUIET, Tracker
from measurement.workflow import journal
from measurement.workflow.project import PROJECTS_VARIABLE, Project, check_names

DEFAULT_PORT = 3000
SCRIPTS = Path(sysconfig.get_path("scripts"))


def up(args: Namespace) -> int:
    projects = check_names(args.folders)
    for project in projects:
        _ = project.settings
        if os.pathsep in str(project.folder):
            raise InputError(f"The path {project.folder} holds {os.pathsep!r}. Rename that folder.")
        if is_locked(project.state / "up.lock"):
            raise InputError(f"`measurement up` is already serving {project.folder}.")
    port = next(_ports(args.port, DEFAULT_PORT, set()))
    trackers = [project.tracker for project in projects if project.tracker.is_embedded]
    mlflow_ports = _ports(args.mlflow_port, DEFAULT_UI_PORT, {port})
    mlflows = list(zip(trackers, mlflow_ports, strict=False))
    # SIGINT too: a shell script's background job starts with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        _serve(projects, port, mlflows)
    except KeyboardInterrupt:
        log.info("Stopped")
    return 0


def _serve(projects: list[Project], port: int, mlflows: list[tuple[Tracker, int]]) -> None:
    from measurement.assets.instance import dagster_home

    with ExitStack() as stack:
        for project in projects:
            stack.enter_context(locked(project.state / "up.lock"))
        log.info("Starting Dagster and MLflow")
        home = dagster_home(projects[0])
        listener = journal.Listener(projects[0].state / "logs" / "journal.log")
        environment = QUIET | {
            journal.VARIABLE: str(listener.path),
            "DAGSTER_HOME": str(home),
            "MLFLOW_LOGGING_LEVEL": "WARNING",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            PROJECTS_VARIABLE: os.pathsep.join(str(project.folder) for project in projects),
        }
        servers = stack.enter_context(Processes(projects[0].state / "logs", environment))
        with ticking("Starting"):
            addresses = _start(servers, home / "workspace.yaml", port, mlflows)
        print("\n".join(addresses), flush=True)
        log.info("Watching for finished experiments. Ctrl-C stops everything")
        while True:
            servers.check()
            for line in listener.news():
                log.info("%s", line)
            time.sleep(1)


def _start(
    servers: Processes, workspace: Path, port: int, mlflows: list[tuple[Tracker, int]]
) -> list[str]:
    """Gives the UIs' addresses, once all of them answer."""
    code_port = _start_code(servers, workspace)
    for tracker, mlflow_port in mlflows:
        _start_mlflow(servers, tracker, mlflow_port)
    servers.wait_for("code", code_port)
    location = ["--workspace", str(workspace)]
    servers.start("daemon", [SCRIPTS / "dagster-daemon", "run", *location])
    servers.start("dagster", [SCRIPTS / "dagster-webserver", *location, *_address(port)])
    servers.wait_for("dagster", port)
    lines = [f"Dagster: http://{LOOPBACK}:{port}"]
    for tracker, mlflow_port in mlflows:
        servers.wait_for(f"mlflow-{tracker.project}", mlflow_port)
        lines.append(f"MLflow:  http://{LOOPBACK}:{mlflow_port} ({tracker.project})")
    return lines


def _start_code(servers: Processes, workspace: Path) -> int:
    """One code server for the UI and the daemon, which would otherwise each start their own."""
    port = any_free_port()
    location = {"host": LOOPBACK, "port": port, "location_name": "measurement"}
    workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}), encoding="utf-8")
    module = ["--module-name", "measurement.assets.definitions", "--location-name", "measurement"]
    interpreter = "--use-python-environment-entry-point"
    command = [sys.executable, "-m", "dagster", "code-server", "start", *module, interpreter]
    servers.start("code", [*command, *_address(port)])
    return port


def _start_mlflow(servers: Processes, tracker: Tracker, port: int) -> None:
    tracker.serve_at(f"http://{LOOPBACK}:{port}")
    store = ["--backend-store-uri", tracker.uri, "--workers", "1", "--no-serve-artifacts"]
    store += ["--default-artifact-root", (tracker.folder / "artifacts").as_uri()]
    command = [sys.executable, "-m", "mlflow", "server", *store, *_address(port)]
    servers.start(f"mlflow-{tracker.project}", command)


def _address(port: int) -> list[str]:
    return ["--host", LOOPBACK, "--port", str(port)]


def _ports(chosen: int | None, default: int, taken: set[int]) -> Iterator[int]:
    """The chosen port, or the default if it is free, and then the free ones above it."""
    if chosen is not None and (chosen in taken or not 0 < chosen < 2**16 or not is_free(chosen)):
        raise InputError(f"Port {chosen} is not free. Choose another.")
    return (port for port in range(chosen or default, 2**16) if port not in taken and is_free(port))
