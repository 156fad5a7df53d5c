"""The report's first screen: what we found, how far to trust it, and what to do."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from measurement.estimate import Estimate
from measurement.findings import Findings
from measurement.names import counted
from measurement.report import budget, checks, experiments, returns, standing
from measurement.report.blocks import Tile
from measurement.report.formats import (
    amount,
    chance,
    day,
    listed,
    named,
    percent,
    ratio,
    signed,
)
from measurement.report.measure import Measure, Span, spans

if TYPE_CHECKING:
    from measurement.mmm import MMMFit
    from measurement.planning import NextTest, Plan


@dataclass(frozen=True)
class Summary:
    headline: str
    tiles: tuple[Tile, Tile, Tile]


def summarise(findings: Findings, fit: "MMMFit") -> Summary:
    measure, overall = Measure.of_model(fit), _overall(fit, "roas")
    figure = ratio(measure.number(overall.value))
    found = (
        f"Each outcome that paid media brought cost about {figure}."
        if measure.is_cost
        else f"Paid media returned about {figure} in revenue for every 1 spent."
    )
    tiles = (_found(findings, fit, overall), _trust(findings, fit), _action(findings, fit))
    return Summary(f"{found} {_promise(findings.plan)}".strip(), tiles)


def break_even(plan: "Plan | None") -> float | None:
    """The ROAS at which a channel pays for itself, if the margin is known."""
    return 1 / plan.settings.margin if plan and plan.settings.margin else None


def _overall(fit: "MMMFit", name: str) -> Span:
    """A return over all channels, from joint draws: their errors partly cancel."""
    draws = np.average(fit.posterior[name].to_numpy(), axis=-1, weights=fit.channels["spend"])
    return Span.of(Estimate.from_draws(draws.ravel(), fit.settings.level))


def _promise(plan: "Plan | None") -> str:
    if plan is None:
        return ""
    if plan.change_nothing:
        return "Keep the current mix."
    extra, gain = plan.extra_spend, plan.profit or plan.gain
    change = f"Spending {amount(abs(extra))} {'more' if extra > 0 else 'less'}"
    verb = "may" if gain.lower < 0 < gain.upper else "should"
    kpi = "in profit" if plan.profit else "outcomes" if plan.unit == "count" else "in revenue"
    effect = f"{'add' if gain.value >= 0 else 'give up'} {amount(abs(gain.value))} {kpi}"
    return f"{change if extra else 'A new mix'} {verb} {effect} a {plan.period}."


def _found(findings: Findings, fit: "MMMFit", overall: Span) -> Tile:
    measure, channels = Measure.of_model(fit), returns.ranked(fit)
    brought, whole = channels["contribution"].sum(), (fit.value @ fit.data.kpi).sum()
    share = f", {percent(brought / whole)} of the total" if whole > 0 else ""
    what = f"{amount(brought)} {'outcomes' if measure.is_cost else 'in revenue'}"
    points = [f"Spend of {amount(channels['spend'].sum())} brought {what}{share}."]
    if len(channels) > 1:
        points.append(_extremes(channels, measure))
    last = measure.text(_overall(fit, "mroas"))
    points.append(
        f"One more outcome would have cost {last}."
        if measure.is_cost
        else f"Spending 1 more would have returned {last}."
    )
    points += _losers(channels, measure, break_even(findings.plan))
    shown = measure.shown(overall)
    note = (
        f"{measure.name} of all paid media\n{fit.settings.level:.0%} interval {shown.range(ratio)}"
    )
    return Tile("What we found", ratio(shown.value), note, points)


def _extremes(channels: pd.DataFrame, measure: Measure) -> str:
    order = spans(channels, "roas")
    first, last = map(named, channels.index[[0, -1]])
    best, weakest = measure.text(order[0]), measure.text(order[-1])
    text = f"Best is {first}, at {best}; weakest {last}, at {weakest}."
    is_clear = all(better.lower > worse.upper for better, worse in pairwise(order))
    return text if is_clear else f"{text} Where intervals overlap, the order is unsure."


def _losers(channels: pd.DataFrame, measure: Measure, bar: float | None) -> list[str]:
    if measure.is_cost and bar is None:
        return []
    losers = listed(map(named, channels.index[channels["roas_upper"] < (bar or 1)]), 2)
    if bar is None:
        loss = [f"Revenue fell short of spend on {losers}."] if losers else []
        return [*loss, "These are returns in revenue, before the cost of goods."]
    point = f"a {measure.name} of {ratio(measure.number(bar))}"
    verdict = f"Clearly short of it: {losers}." if losers else "No channel clearly misses it."
    return [f"At your margin, media breaks even at {point}. {verdict}"]


def _trust(findings: Findings, fit: "MMMFit") -> Tile:
    channels = fit.channels
    tested = channels["spend"][channels["evidence"] == "experiment"]
    points = [*_evidence_points(fit), *_unused_points(findings, fit), _checks_point(findings, fit)]
    if findings.changes and findings.changes.jumps:
        jumps = listed(map(named, findings.changes.jumps), 2)
        points.append(f"Since last time, {jumps} moved more than ordinary data explains.")
    share = percent(tested.sum() / channels["spend"].sum())
    count = f"{len(tested)} of {counted(len(channels), 'channel')}"
    return Tile("How far to trust it", share, f"of spend is backed by experiment\n{count}", points)


def _evidence_points(fit: "MMMFit") -> list[str]:
    tested, measure = returns.tested(fit), Measure.of_model(fit)
    risk = "history alone, which can flatter a channel whose spend follows demand."
    if tested.empty:
        return [f"No experiment backs these figures. They rest on {risk}"]
    row = tested.iloc[0]
    alone, final = (ratio(measure.number(row[name])) for name in ("uncalibrated", "calibrated"))
    points = [
        f"For {named(tested.index[0])}, history alone said {alone} and experiment "
        f"{measure.text(Span.at(row, 'experiment'))}. This report uses {final}."
    ]
    if rest := len(fit.channels) - len(tested):
        points.append(f"The other {'channel rests' if rest == 1 else f'{rest} rest'} on {risk}")
    return points


def _unused_points(findings: Findings, fit: "MMMFit") -> list[str]:
    """Tests that disagree with the model, or that do not inform it."""
    table, points = fit.calibration, []
    if apart := int(table["verdict"].isin(["warning", "conflict"]).sum()):
        points.append(
            f"The history disagrees with {counted(apart, 'test')}, so the data may lack "
            "something that moves results."
        )
    unused = list(table.index[table["status"] == "left out"])
    unused += [found.name for found in findings.experiments if found.status == "broken"]
    if unused:
        points.append(f"Evidence left out: {listed(map(named, dict.fromkeys(unused)), 2)}.")
    return points


def _checks_point(findings: Findings, fit: "MMMFit") -> str:
    run = [*fit.checks, *standing.read_checks(findings.experiments), *findings.own_checks]
    if not (doubts := checks.doubts(run)):
        return f"All {len(run)} checks passed."
    subjects = listed(dict.fromkeys(f"“{checks.title(check)}”" for check in doubts), 2)
    return f"{len(doubts)} of {len(run)} checks raised a doubt: {subjects}."


def _action(findings: Findings, fit: "MMMFit") -> Tile:
    plan, title, test = findings.plan, "What to do", _test_point(findings.next_test)
    if plan is None:
        reasons = [check.message for check in findings.plans_left_out]
        return Tile(title, "No plan", "No budget plan was made from this model.", reasons + test)
    if plan.change_nothing:
        why = "Within the plan's limits, no other mix is better once its risk is counted."
        note = f"Keep spending {amount(plan.budget)} a {plan.period} as now"
        return Tile(title, "Change nothing", note, [why, *test])
    gain = Span.of(plan.gain)
    points = [
        _moves(plan),
        f"Chance that this {plan.chance_words}: {chance(plan.chance_better)}. "
        f"Untested channels carry {percent(plan.untested_share)} of the change.",
    ]
    if plan.profit:
        points.append(f"Profit changes by {Span.of(plan.profit).text(signed(amount))}.")
    if (steps := len(plan.ramp) - 1) > 1:
        points[0] += f" Get there in {steps} steps, {step_length(plan, fit)} apart."
    level = f"{plan.settings.level:.0%} interval {gain.range(signed(amount))}"
    note = f"{plan.kpi_name} a {plan.period}\n{level}"
    return Tile(title, signed(amount)(gain.value), note, [*points, *test])


def step_length(plan: "Plan", fit: "MMMFit") -> str:
    period = fit.data.period
    return counted(max(period.in_weeks(plan.settings.step_weeks), 1), period.name)


def _moves(plan: "Plan") -> str:
    table = budget.by_move(plan)
    table = table[table["move"].abs() > 1e-4 * plan.current_budget]
    sides = {"Raise": table.query("move > 0"), "Cut": table.query("move < 0").iloc[::-1]}
    sentences = [
        f"{verb} {listed(map(_move, map(named, side.index), side['change']), 2)}."
        for verb, side in sides.items()
        if len(side)
    ]
    if plan.settings.moves_geos:
        sentences.append("Move money between geos.")
    if plan.extra_spend:
        sentences.append(
            f"The budget goes from {amount(plan.current_budget)} to {amount(plan.budget)}."
        )
    return " ".join(sentences) or "The moves are slight."


def _move(channel: str, change: float) -> str:
    return f"{channel} from nothing" if pd.isna(change) else f"{channel} by {percent(abs(change))}"


def _test_point(next_test: "NextTest | None") -> list[str]:
    if next_test is None or (draft := next_test.draft) is None:
        return []
    kind = experiments.KINDS[draft.kind]
    where = f"{counted(len(draft.treated), 'geo')} from {day(draft.start)}"
    return [f"Test {named(draft.channels[0])} next: a {kind} in {where}."]
