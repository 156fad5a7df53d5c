"""Results as HTML pages that need no other file, no script and no network."""

from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from measurement.experiment import Experiment
from measurement.findings import ExperimentFindings, Findings
from measurement.names import counted
from measurement.report import (
    budget,
    canvas,
    checks,
    contributions,
    designs,
    experiments,
    formats,
    palette,
    prospects,
    reads,
    record,
    response,
    returns,
    standing,
    structure,
    summary,
)
from measurement.report.measure import Measure

if TYPE_CHECKING:
    from measurement.geo import Design

# Templates call these by their short names.
_MODULES = (
    *(budget, canvas, checks, contributions, designs, experiments, formats, palette),
    *(prospects, reads, record, response, returns, standing, structure, summary),
)


def refresh_page(findings: Findings) -> str:
    """A refresh's report. A fit that failed its checks shows them, and none of its figures."""
    fit, values = findings.fit, vars(findings).copy()
    values["tests"] = values.pop("experiments")  # templates know a module by that name
    if fit is None or not fit.passed:
        return _render("without_model.html", **values)
    return _render("refresh.html", **values, findings=findings, measure=Measure.of_model(fit))


def experiment_page(found: ExperimentFindings) -> str:
    """A test as it stands: its power, its delivery, or its read with the structural fit."""
    return _render("experiment.html", **vars(found), found=found)


def design_page(design: "Design", test: Experiment | None = None) -> str:
    """`test`, the experiment made from the design, gives the page its name and dates."""
    return _render("design.html", design=design, power=design, test=test)


def _render(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in _MODULES}
    environment.globals["counted"] = counted
    return environment
