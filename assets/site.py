"""One project folder's place in a Dagster deployment, and what all its steps have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dagster as dg

from measurement.errors import InputError
from measurement.storage.atomic import locked
from measurement.workflow import agenda, journal
from measurement.workflow.project import Project

PROJECT_TAG = "measurement/project"
JOB_TAG = "measurement/job"
INPUT_FAULT = "fault in the input"
RETRIES = 2

Event = dg.MaterializeResult | dg.AssetCheckResult
Body = Callable[[Project, dg.AssetExecutionContext], Iterable[Event]]


class Site:
    def __init__(self, folder: Path) -> None:
        project = Project(folder)
        self.folder, self.name = project.folder, project.name
        self.schedule = project.operations.schedule
        self.partitions = dg.DynamicPartitionsDefinition(name=self.named("experiments"))

    def named(self, name: str) -> str:
        return f"{self.name}_{name}"

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, *name.split("/")])

    def spec(
        self, name: str, group: str, description: str, deps: Iterable[str] = (), **more: Any
    ) -> dg.AssetSpec:
        return dg.AssetSpec(
            self.key(name),
            group_name=self.named(group),
            description=description,
            deps=[self.key(dep) for dep in deps],
            **more,
        )

    def check(self, asset: str, name: str, about: str, blocking: bool = False) -> dg.AssetCheckSpec:
        return dg.AssetCheckSpec(name, asset=self.key(asset), description=about, blocking=blocking)

    def heartbeat(self, run_id: str) -> Path:
        """Locked for as long as the run's process lives, on whichever machine."""
        return self.folder / ".measurement" / "runs" / f"{run_id}.lock"

    def resource(self) -> dg.ResourceDefinition:
        @dg.resource(description="The project folder, as this run found it.")
        def project_folder(context: dg.InitResourceContext) -> Iterator[Project]:
            assert context.run
            project, heartbeat = Project(self.folder), self.heartbeat(context.run.run_id)
            with ExitStack() as held:
                held.callback(heartbeat.unlink, missing_ok=True)
                held.enter_context(locked(heartbeat))
                job = context.run.tags.get(JOB_TAG)
                # Refreshes take turns, so that older inputs are never published over newer ones.
                if job not in ("experiment", "design", "plan"):
                    held.enter_context(locked(project.refresh_lock, "another refresh"))
                if job in ("refresh", "refit"):
                    agenda.begin_refresh(project)
                yield project

        return project_folder

    def step(
        self,
        body: Body,
        specs: Sequence[dg.AssetSpec],
        checks: Sequence[dg.AssetCheckSpec] = (),
        config: dict[str, dg.Field] | None = None,
    ) -> dg.AssetsDefinition:
        """Assets made by `body`. A fault in the input fails at once; others are tried again."""

        @dg.multi_asset(
            name=f"{self.name}__{body.__name__}",
            specs=[spec.replace_attributes(skippable=True) for spec in specs],
            check_specs=checks,
            can_subset=True,
            config_schema=config,
            required_resource_keys={self.named("project")},
        )
        def assets(context: dg.AssetExecutionContext) -> Iterator[Event]:
            project = getattr(context.resources, self.named("project"))
            events: list[Event] = []
            try:
                with journal.noting_progress(project):
                    for event in body(project, context):
                        events.append(event)
            except InputError as error:
                yield from _selected(context, events)
                agenda.report_failure(project, body.__name__, error)
                raise dg.Failure(str(error), {INPUT_FAULT: True}, allow_retries=False) from None
            except Exception as error:
                if context.retry_number < RETRIES:
                    raise dg.RetryRequested(RETRIES, 1 + 2 * context.retry_number) from error
                agenda.report_failure(project, body.__name__, error)
                raise
            yield from _selected(context, events)

        return assets


def _selected(context: dg.AssetExecutionContext, events: list[Event]) -> Iterator[Event]:
    for event in events:
        if isinstance(event, dg.AssetCheckResult):
            key = dg.AssetCheckKey(event.asset_key, event.check_name)  # type: ignore[arg-type]
            if key in context.selected_asset_check_keys:
                yield event
        elif event.asset_key in context.selected_asset_keys:
            yield event
