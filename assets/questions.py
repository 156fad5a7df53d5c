"""Designs and plans that anyone can launch from the UI, with a form made from the settings."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from measurement.assets import display
from measurement.assets.site import Event, Site

from measurement.config.base import Settings
from measurement.config.geo import DesignSettings
from measurement.config.options import Option, options
from measurement.config.plan import PlanSettings
from measurement.workflow.project import Project


def design(site: Site) -> dg.AssetsDefinition:
    about = "A geo test designed on request. What you leave out follows `measurement.yaml`."
    spec = site.spec("test_design", "on_request", about, ["dataset", "experiment_files"])
    config = _form(DesignSettings) | {
        "id": dg.Field(str, is_required=False, description="The test's name."),
        "start": dg.Field(str, is_required=False, description="Its first day, as 2025-03-03."),
        "adopt": dg.Field(bool, False, description="Also put its file in experiments/."),
    }

    def test_design(project: Project, context: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow import questions, tables

        chosen = dict(context.op_execution_context.op_config)
        name, start, adopt = chosen.pop("id", None), chosen.pop("start", None), chosen.pop("adopt")
        stored, test, folder = questions.design_test(project, name, start, chosen)
        metadata = {
            "verdict": stored.value.verdict,
            "treated": ", ".join(test.treated),
            **display.numbers(tables.power_figures(stored.value)),
            **display.warnings(stored.value.checks),
            **display.charts(project, stored),
            "files": folder,
            **({"adopted as": questions.adopt(project, test)} if adopt else {}),
        }
        yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)

    return site.step(test_design, [spec], config=config)


def plan(site: Site) -> dg.AssetsDefinition:
    about = "A budget planned on request, with the accepted model and your own limits."
    spec = site.spec("custom_plan", "on_request", about, ["accepted_results"])
    config = _form(PlanSettings) | {
        "name": dg.Field(str, "plan", description="Its folder under results/plans.")
    }

    def custom_plan(project: Project, context: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow import questions

        chosen = dict(context.op_execution_context.op_config)
        stored, playback, folder = questions.plan_budget(project, chosen.pop("name"), chosen)
        more = {"played forward": display.table(playback.summary), "files": folder}
        yield dg.MaterializeResult(
            asset_key=spec.key, metadata=display.plan(project, stored) | more
        )

    return site.step(custom_plan, [spec], config=config)


def _form(settings: type[Settings]) -> dict[str, dg.Field]:
    return {option.name: _field(option) for option in options(settings)}


def _field(option: Option) -> dg.Field:
    kind: Any = option.kind or dg.Any
    one_of = f" One of: {', '.join(option.choices)}." if option.choices else ""
    description = (option.help + one_of).strip() or None
    return dg.Field([kind] if option.many else kind, is_required=False, description=description)
