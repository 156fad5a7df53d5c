"""The assets of one experiment. Each file in `experiments/` is a partition."""

from collections.abc import Iterator

import dagster as dg
from measurement.assets import display
from measurement.assets.site import Event, Site

from measurement.errors import InputError
from measurement.progress import log
from measurement.workflow.project import Project

ASSETS = {
    "power": ("power_check", "Can a planned test find its effect? Is a running one delivering?"),
    "reading": ("experiment_read", "What a finished test did: lift, iROAS, interval and p-value."),
    "structural": ("structural_fit", "Carry-over, saturation and ROAS from the tests' gap series."),
}


def files(site: Site) -> dg.AssetSpec:
    about = "One geo test or outside lift study in each file of `experiments/`."
    return site.spec("experiment_files", "inputs", about, kinds={"yaml"})


def assets(site: Site) -> list[dg.AssetsDefinition]:
    specs = [
        site.spec(
            name,
            "experiments",
            about,
            ["experiment_read"] if role == "structural" else ["dataset", "experiment_files"],
            partitions_def=site.partitions,
        )
        for role, (name, about) in ASSETS.items()
    ]

    def experiment(project: Project, context: dg.AssetExecutionContext) -> Iterator[Event]:
        from measurement.workflow import experiments, tables, trials

        entry = experiments.find_entry(project, context.partition_key)
        log.info("Examining the experiment %s", entry.name)
        examined = experiments.examine(project, entry)
        runs, found = trials.track(project, examined), examined.findings
        folder = trials.conclude(project, examined)
        if found.fault:
            raise InputError(found.fault)
        shown: dict[str, display.Metadata] = {}
        if found.power:
            shown["power"] = {"verdict": found.power.verdict}
            shown["power"] |= display.numbers(tables.power_figures(found.power))
        if found.monitor:
            shown["power"] |= {
                "delivery": found.monitor.verdict,
                "days left": found.monitor.days_left,
            }
        if found.reading:
            shown["reading"] = {"verdict": found.reading.verdict, "method": found.reading.method}
            shown["reading"] |= display.numbers(tables.reading_figures(found.reading))
        if found.structural:
            shown["structural"] = {
                "channels": display.table(tables.headline(found.structural.channels)),
                "advice": " ".join(found.structural.advice),
            }
        if found.note:
            context.log.warning(f"No structural fit: {found.note}")
        for role, metadata in shown.items():
            result = project.store[examined.keys[role]]
            metadata |= display.warnings(result.value.checks) | display.charts(project, result)
            metadata |= {"MLflow run": display.link(project, runs[role]), "files": folder}
            yield dg.MaterializeResult(asset_key=site.key(ASSETS[role][0]), metadata=metadata)

    return [site.step(experiment, specs)]
