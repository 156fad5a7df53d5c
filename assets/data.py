"""From the source files through dbt to the validated dataset."""

from collections.abc import Iterator
from graphlib import TopologicalSorter

import dagster as dg
from measurement.assets import dbt_graph, display
from measurement.assets.site import Event, Site

from measurement.check import Check
from measurement.errors import InputError
from measurement.workflow.freshness import report_staleness
from measurement.workflow.project import Project


def sources(site: Site) -> dg.AssetSpec:
    about = "Your KPI, spend and control exports, as `measurement.yaml` maps them."
    return site.spec("source_files", "inputs", about, kinds={"csv"})


def assets(site: Site) -> list[dg.AssetsDefinition]:
    return [_warehouse(site), _dataset(site)]


def _warehouse(site: Site) -> dg.AssetsDefinition:
    about = "The files' cells, typed and otherwise unchanged."
    specs = [site.spec("dbt/raw", "staging", about, ["source_files"], kinds={"duckdb"})]
    specs += [
        site.spec(
            f"dbt/{model.name}",
            model.layer,
            f"{model.description}\n\n```sql\n{model.sql}```",
            [f"dbt/{name}" for name in model.refs + ["raw"] * model.reads_raw],
            kinds={"dbt", "duckdb"},
        )
        for model in dbt_graph.models()
    ]
    # None needs to block: a test of severity error fails the whole step.
    checks = {
        test.name: site.check(f"dbt/{test.model}", test.name, test.description)
        for test in dbt_graph.data_tests()
    }

    def warehouse(project: Project, _: dg.AssetExecutionContext) -> Iterator[Event]:
        tested: list[Check] = []
        fault = None
        try:
            project.warehouse.refresh(tested.extend)
        except InputError as error:
            fault = error
        # Tables that failed their tests were never published, so they are not materialised.
        if not fault:
            yield from (dg.MaterializeResult(asset_key=key) for key in _in_order(specs))
        yield from (display.outcome(checks[check.name].asset_key, check) for check in tested)
        if fault:
            raise fault

    return site.step(warehouse, specs, list(checks.values()))


def _in_order(specs: list[dg.AssetSpec]) -> list[dg.AssetKey]:
    graph = {spec.key: [dep.asset_key for dep in spec.deps] for spec in specs}
    return [key for key in TopologicalSorter(graph).static_order() if key in graph]


def _dataset(site: Site) -> dg.AssetsDefinition:
    marts = [f"dbt/{model.name}" for model in dbt_graph.models() if model.layer == "marts"]
    about = "The panel that every statistic reads, validated by pandera."
    spec = site.spec("dataset", "marts", about, marts, kinds={"pandera"})
    fresh = site.check("dataset", "data_is_fresh", "The data's last day is recent.")

    def dataset(project: Project, _: dg.AssetExecutionContext) -> Iterator[Event]:
        summary = project.warehouse.summary()
        facts = summary.as_json()
        metadata = {
            "dates": f"{facts['first_date']} to {facts['last_date']}",
            "geos": len(facts["geos"]),
            **display.numbers(
                {"KPI": facts["kpi_total"], "spend": sum(facts["spend_total"].values())}
            ),
            "sources": display.table(summary.sources),
        }
        yield dg.MaterializeResult(asset_key=spec.key, metadata=metadata)
        yield display.outcome(spec.key, report_staleness(project))

    return site.step(dataset, [spec], [fresh])
