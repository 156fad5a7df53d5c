"""Results as Dagster shows them: numbers, tables, charts, links and checks in plain words."""

import base64
import re
from collections.abc import Iterable, Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any

import dagster as dg

from measurement.check import Check
from measurement.storage.tracking import Run
from measurement.workflow.project import Project

if TYPE_CHECKING:
    import pandas as pd

    from measurement.planning import Plan
    from measurement.storage.store import Stored

MOST_ROWS = 100
Metadata = dict[str, Any]


def numbers(figures: Mapping[str, float]) -> Metadata:
    """Dagster plots each number across materialisations."""
    return {name: _cell(float(value)) for name, value in figures.items() if isfinite(value)}


def table(frame: "pd.DataFrame") -> dg.TableMetadataValue:
    rows = frame.head(MOST_ROWS).reset_index(drop=not any(frame.index.names))
    records = [
        dg.TableRecord({str(name): _cell(value) for name, value in row.items()})
        for row in rows.to_dict("records")
    ]
    schema = dg.TableSchema([dg.TableColumn(str(name)) for name in rows.columns])
    return dg.MetadataValue.table(records, schema)


def charts(project: Project, result: "Stored[Any]") -> Metadata:
    from measurement.workflow import files

    return {
        f"{name.removesuffix('.png')} chart": dg.MetadataValue.md(
            f"![{name}](data:image/png;base64,{base64.b64encode(image).decode()})"
        )
        for name, image in files.charts(project, result).items()
    }


def plan(project: Project, stored: "Stored[Plan]") -> Metadata:
    from measurement.workflow.tables import plan_figures

    allocation = stored.value.allocation.filter(
        ["current", "planned", "change", "mroas", "evidence"]
    )
    shown = {"summary": stored.value.summary, "spend per period": table(allocation)}
    return shown | numbers(plan_figures(stored.value)) | charts(project, stored)


def link(project: Project, run: Run, artifact: str = "") -> dg.UrlMetadataValue:
    return dg.MetadataValue.url(project.tracker.url(run, artifact))


def warnings(checks: Iterable[Check]) -> Metadata:
    failed = [check.message for check in checks if not check.passed]
    return {"warnings": " ".join(failed)} if failed else {}


def outcome(asset: dg.AssetKey, check: Check) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        passed=bool(check.passed),
        asset_key=asset,
        check_name=check.name,
        # Descriptions are Markdown, and the message holds users' names.
        description=re.sub(r"([\\`*_\[\]<>!#|~&])", r"\\\1", check.message),
        metadata={"finding": check.message},
        severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
    )


def together(name: str, checks: Iterable[Check], all_well: str) -> Check:
    """Several checks, whose names are not known beforehand, as one warning."""
    failed = [check.message for check in checks if not check.passed]
    return Check(name, not failed, " ".join(failed) or all_well)


def _cell(value: Any) -> str | float | bool | None:
    if isinstance(value, float):
        if not isfinite(value):
            return None if value != value else str(value)
        return float(round(value) if abs(value) >= 1000 else f"{value:.4g}")
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    if value is None or isinstance(value, bool | int):
        return value
    return str(value).removesuffix(" 00:00:00")
