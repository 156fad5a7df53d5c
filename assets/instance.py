"""The Dagster instance that lives inside a project folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from measurement.storage.atomic import locked, staged
from measurement.storage.sqlite import logged_ahead
from measurement.workflow.project import Project

SETTINGS = Path(__file__).with_name("dagster.yaml")


def dagster_home(project: Project) -> Path:
    """Made whole before it gets its name: Dagster cannot mend half-made databases."""
    home = project.state / "dagster"
    with locked(project.state / "dagster.lock"):
        if not home.exists():
            with staged(home) as draft:
                draft.mkdir()
                (draft / SETTINGS.name).write_bytes(SETTINGS.read_bytes())
                with open_instance(draft) as instance:
                    # Each store is created on first use.
                    instance.get_runs(limit=1)
                    instance.all_asset_keys()
                    instance.all_instigator_state()
    return home


@contextmanager
def open_instance(home: Path) -> Iterator[dg.DagsterInstance]:
    with logged_ahead(home), dg.DagsterInstance.from_config(str(home)) as instance:
        yield instance
