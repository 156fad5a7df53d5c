"""What MLflow keeps of each result. Metric names stay the same from run to run."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from measurement.storage.history import Refresh
from measurement.storage.store import Stored
from measurement.storage.text import csv_bytes, safe_name
from measurement.storage.tracking import Record, Run
from measurement.workflow import files, tables
from measurement.workflow.project import Project

if TYPE_CHECKING:
    from measurement.geo import PowerCheck, Reading
    from measurement.mmm import MMMFit
    from measurement.planning import Plan
    from measurement.structural import StructuralFit

CHANNEL_METRICS = ("roas", "roas_lower", "roas_upper", "roas_sd", "mroas", "contribution", "spend")


def track_fit(project: Project, fit: "Stored[MMMFit]") -> Run:
    """A candidate. If it converged, it also becomes a version of the registered model."""

    def describe() -> Record:
        value = fit.value
        record = _sampled(fit, "mmm", f"MMM to {value.data.last_day:%Y-%m-%d}", value.evidence)
        if not value.passed:
            return record
        scores = _by_name(value.calibration, ("z",))
        return replace(
            record,
            metrics={**record.metrics, **scores},
            files={**record.files, **files.fit_files(value), **files.charts(project, fit)},
            model=fit.folder,
        )

    return _track(project, fit, describe)


def track_explanation(project: Project, fit: "Stored[MMMFit]") -> Run:
    """A fit between two refreshes' inputs. It has its own key, as it may later be a candidate."""
    record = _sampled(fit, "explanation", "Step of a change's explanation", fit.value.evidence)
    return project.tracker.log(f"step-{fit.key}", lambda: _with_provenance(record, fit))


def track_structural(project: Project, fit: "Stored[StructuralFit]") -> Run:
    def describe() -> Record:
        tests = fit.call.arguments["tests"]
        record = _sampled(fit, "structural", f"Structural fit to {tests[-1].id}", tests)
        gaps = {
            "gaps.csv": csv_bytes(fit.value.gaps),
            "channels.csv": csv_bytes(fit.value.channels),
        }
        return replace(record, files={**record.files, **gaps, **files.charts(project, fit)})

    return _track(project, fit, describe)


def track_read(project: Project, read: "Stored[Reading]") -> Run:
    def describe() -> Record:
        reading = read.value
        test = reading.test.model_dump(mode="json", exclude={"randomisation"}, exclude_none=True)
        return Record(
            f"Read of {reading.id}",
            "read",
            params={**dict(_flat(test, "test.")), "method": reading.method},
            metrics=tables.reading_figures(reading) | {"passed": reading.passed},
            tags={"experiment": reading.id, "verdict": reading.verdict[:5000]},
            files={"path.csv": csv_bytes(reading.path), **files.charts(project, read)},
        )

    return _track(project, read, describe)


def track_power(project: Project, power: "Stored[PowerCheck]") -> Run:
    def describe() -> Record:
        test = power.call.arguments["test"]
        return Record(
            f"Power of {test.id}",
            "power",
            metrics=tables.power_figures(power.value),
            tags={"experiment": test.id, "verdict": power.value.verdict[:5000]},
            files=files.charts(project, power),
        )

    return _track(project, power, describe)


def track_refresh(project: Project, refresh: Refresh) -> Run:
    """Its plan, its tables and its report."""

    def describe() -> Record:
        folder = project.history.folder(refresh)
        record = Record(
            f"Refresh {refresh.number}",
            "refresh",
            params={"refresh": refresh.number, "data_end": refresh.data_end},
            inputs={role: key for role, key in refresh.results.items() if role in ("data", "fit")},
            files={name: (folder / name).read_bytes() for name in refresh.files},
        )
        if "plan" not in refresh.results:
            return record
        plan: Stored[Plan] = project.store[refresh.results["plan"]]
        return replace(
            record,
            params={**record.params, **dict(_flat(plan.provenance["settings"], "plan."))},
            metrics=tables.plan_figures(plan.value) | _by_name(plan.value.allocation, ("planned",)),
            files={**record.files, **files.charts(project, plan)},
        )

    return project.tracker.log(refresh_key(refresh), describe)


def refresh_key(refresh: Refresh) -> str:
    return f"refresh-{refresh.number}-{refresh.key}"


def _track(project: Project, result: Stored[Any], describe: Callable[[], Record]) -> Run:
    def complete() -> Record:
        record = _with_provenance(describe(), result)
        checks = csv_bytes(tables.checks_table(result.value.checks))
        return replace(record, files={**record.files, "checks.csv": checks})

    return project.tracker.log(result.key, complete)


def _with_provenance(record: Record, result: Stored[Any]) -> Record:
    provenance = result.provenance
    settings = dict(_flat(provenance["settings"] or {}))
    return replace(
        record,
        params={**settings, "seed": provenance["seed"], **record.params},
        inputs=provenance["inputs"],
        files={**record.files, "provenance.json": json.dumps(provenance, indent=1).encode()},
    )


def _sampled(
    fit: "Stored[MMMFit] | Stored[StructuralFit]", kind: str, name: str, evidence: Any
) -> Record:
    value, diagnostics = fit.value, fit.value.diagnostics
    names = ("max_rhat", "min_ess", "divergences", "draws")
    return Record(
        name,
        kind,
        params={"evidence": [test.id for test in evidence], "channels": list(value.channels.index)},
        metrics={name: getattr(diagnostics, name) for name in names}
        | {"passed": value.passed}
        | _by_name(value.channels, CHANNEL_METRICS),
        files={"posterior.nc": (fit.folder / "posterior.nc").read_bytes()},
    )


def _by_name(table: pd.DataFrame, columns: tuple[str, ...]) -> dict[str, float]:
    """Metrics such as `roas/search`."""
    return {
        f"{column}/{safe_name(str(name))}": value
        for column in columns
        if column in table
        for name, value in table[column].astype(float).items()
    }


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{safe_name(name)}.")
        else:
            yield prefix + safe_name(name), value
