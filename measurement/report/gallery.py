"""The PNG charts that Dagster and MLflow show beside a result."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from measurement.report import (
    budget,
    contributions,
    designs,
    prospects,
    reads,
    response,
    returns,
    structure,
)
from measurement.report.canvas import Chart, png

if TYPE_CHECKING:
    from measurement.geo import Design, Monitor, PowerCheck, Reading
    from measurement.mmm import MMMFit
    from measurement.planning import Plan, Playback, Scenarios
    from measurement.structural import StructuralFit

Panels = dict[str, list[Chart]]


def charts(result: object) -> dict[str, bytes]:
    """PNG files by name, for a fit, plan, playback, scenarios, design, power check or read.

    A result that failed its checks shows only what helps to find the fault.
    """
    # By name, so that drawing a read does not import the model.
    if (kind := type(result).__name__) not in _KINDS:
        raise TypeError(f"There are no charts for a {kind}, only for {', '.join(_KINDS)}.")
    return {name: png(*panels) for name, panels in _KINDS[kind](result).items() if panels}


def _model(fit: "MMMFit") -> Panels:
    parts = fit.decomposition()
    history = {"model_fit": [contributions.fit_chart(fit, parts)]}
    if not fit.passed:
        return history
    is_tested = fit.comparison["tested"].any()
    return {
        "roas": [returns.returns_chart(fit)],
        "calibration": [returns.comparison_chart(fit)] if is_tested else [],
        "contributions": [contributions.media_chart(fit, parts)],
        "response_curves": response.labelled_curves(fit, "seen"),
        **history,
    }


def _plan(plan: "Plan") -> Panels:
    return {
        "allocation": [budget.allocation_chart(plan)],
        "gain": [] if plan.change_nothing else [budget.gain_chart(plan)],
        "schedule": budget.schedule_charts(plan),
        "ramp": [budget.ramp_chart(plan)] if len(plan.ramp) > 2 else [],
    }


def _playback(playback: "Playback") -> Panels:
    paths = {str(name): path for name, path in playback.path.groupby("plan", sort=False)}
    return {"forward": [prospects.forward_chart(paths)]}


def _scenarios(scenarios: "Scenarios") -> Panels:
    return {"frontier": [] if scenarios.frontier.empty else [prospects.frontier_chart(scenarios)]}


def _power(power: "PowerCheck") -> Panels:
    aa = [] if power.aa.empty else [designs.aa_chart(power)]
    return {"power_curve": [designs.power_chart(power)], "aa_tests": aa}


def _design(design: "Design") -> Panels:
    tradeoffs = [designs.tradeoff_chart(design)] if designs.has_tradeoffs(design) else []
    return _power(design) | {"tradeoffs": tradeoffs}


def _reading(reading: "Reading") -> Panels:
    return {
        "counterfactual": [reads.path_chart(reading)],
        "effect": [reads.effect_chart(reading)],
        "cumulative": reads.cumulative_charts(reading),
    }


def _monitor(monitor: "Monitor") -> Panels:
    return {"delivery": [] if monitor.delivery.empty else [reads.delivery_chart(monitor)]}


def _structure(fit: "StructuralFit") -> Panels:
    gaps = {"gaps": structure.gap_charts(fit)}
    if not fit.passed:
        return gaps
    joint = [
        replace(chart, title=f"{name}: {chart.title}")
        for name in fit.channels.index
        for chart in structure.joint_charts(fit, name)
    ]
    return gaps | {"response_curves": response.labelled_curves(fit, "tested"), "parameters": joint}


_KINDS: dict[str, Callable[[Any], Panels]] = {
    "MMMFit": _model,
    "Plan": _plan,
    "Playback": _playback,
    "Scenarios": _scenarios,
    "PowerCheck": _power,
    "Design": _design,
    "Reading": _reading,
    "Monitor": _monitor,
    "StructuralFit": _structure,
}
