"""The dbt project that ships with the package: running it, and hearing what its tests found."""

import gc
import hashlib
import os
import subprocess
import sys
import threading
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from measurement.check import Check

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PROJECT_DIR = Path(str(files("measurement.dbt_project")))
_SHOWN = 20


@cache
def project_hash() -> str:
    """Changes with the models, the tests and the code that reads the files."""
    reader = Path(str(files("measurement.intake")))
    paths = [*PROJECT_DIR.rglob("*.sql"), *PROJECT_DIR.rglob("*.yml"), *reader.glob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def run_dbt(database: Path, target: Path) -> str:
    """Build and test every model, and return dbt's errors. A failed test does not raise."""
    # The user may have a dbt project of their own, with its settings in the environment.
    env = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    places = {"project-dir": PROJECT_DIR, "profiles-dir": PROJECT_DIR}
    places |= {"target-path": target, "log-path": target}
    command = [sys.executable, "-P", "-m", __name__, "build", "--quiet", "--no-write-json"]
    command += ["--log-level-file=info", *(f"--{name}={path}" for name, path in places.items())]
    lifeline, held = os.pipe()
    with os.fdopen(lifeline) as stdin, os.fdopen(held, "w"):
        done = subprocess.run(
            command,
            env=env | {"MEASUREMENT_DBT_DATABASE": str(database)},
            stdin=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    return done.stdout + done.stderr


def checks_in(database: "DuckDBPyConnection") -> tuple[Check, ...]:
    """One check per dbt test. Raises `LookupError` if one did not run."""
    tests = yaml.safe_load((PROJECT_DIR / "tests" / "tests.yml").read_bytes())["data_tests"]
    ran = database.execute("select table_name from duckdb_tables() where schema_name = 'audit'")
    if missing := {test["name"] for test in tests} - {name for (name,) in ran.fetchall()}:
        raise LookupError(f"dbt did not run {', '.join(sorted(missing))}")
    checks = []
    for test in tests:
        found = database.execute(
            f"select message, count(*) over () from audit.{test['name']} order by 1 limit {_SHOWN}"
        ).fetchall()
        lines = [message for message, _ in found] or [test["description"]]
        if found and found[0][1] > _SHOWN:
            lines.append(f"And {found[0][1] - _SHOWN:,} more like these.")
        blocking = test["config"]["severity"] == "error"
        checks.append(Check(test["name"], not found, "\n".join(lines), blocking))
    return tuple(checks)


def _end_with_parent() -> None:
    """Left alone by a killed run, dbt would go on writing into the next run's candidate."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # dbt is short-lived and makes many objects: collecting them is only a cost
    from dbt.cli.main import cli

    cli()
