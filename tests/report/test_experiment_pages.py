import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import measurement as ms
from measurement import geo, report
from measurement.check import Check
from measurement.estimate import Estimate
from measurement.findings import ExperimentFindings
from measurement.report.formats import MISSING, fine_percent


def without_spend(data, geos):
    return replace(data, spend=data.spend * ~np.isin(data.geos, geos)[:, None, None])


@pytest.fixture
def read(page, brand):
    """The page of the brand's first test, read with some of its fields changed."""

    def shown(data=brand.data, **changes):
        test = brand.experiments[0].override(changes)
        reading = ms.read_experiment(data, test)
        return page(ExperimentFindings("test", test, "finished", reading=reading)), reading

    return shown


def test_a_read_gives_its_figures_method_and_checks(page, finished):
    shown, reading = page(finished), finished.reading
    iroas = reading.iroas
    assert shown.text("h1") == f"In this test, search returned {iroas.value:.2f} for every 1 spent."
    tile = f"Incremental ROAS {iroas.value:.2f} {iroas.lower:.2f} to {iroas.upper:.2f}"
    assert tile in shown.text(".figures")
    assert f"Lift {fine_percent(reading.lift.value)}" in shown.text(".figures")
    assert all(name in shown.text("#set-up") for name in reading.test.treated)
    assert all(check.message in shown.text() for check in reading.checks)


def test_a_read_shows_its_structural_fit(page, finished):
    shown, fit = page(finished), finished.structural
    assert shown.row("#structure", "search")["ROAS"].startswith(
        f"{fit.channels['roas'].item():.2f}"
    )
    captions = shown.text("#structure figcaption")
    for name, row in fit.readings.iterrows():
        assert shown.row("#structure", name)["As one number"].startswith(f"{row['iroas']:.2f}")
        assert f"Gap in {name}" in captions
    assert "ROAS against saturation" in captions
    assert fit.advice and all(advice in shown.text("#structure") for advice in fit.advice)


def test_a_failed_or_missing_structural_fit_shows_why_and_no_figures(page, finished):
    failed = replace(finished.structural, checks=(Check("ess", False, "Too few.", True),))
    for changes in ({"structural": failed}, {"structural": None, "note": "Too few."}):
        shown = page(replace(finished, **changes))
        assert "Too few." in shown.text("#structure")
        assert not shown.soup.select("#structure table, #structure img")


@pytest.mark.parametrize(
    ("threshold", "words"),
    [
        (0.1, "beats its threshold"),
        (5, "falls short"),
        (None, "inconclusive against its threshold"),
    ],
)
def test_the_verdict_against_a_threshold(read, threshold, words):
    threshold = threshold or round(read()[1].iroas.value, 1)
    shown, _ = read(threshold=threshold)
    assert words in shown.text("h1")
    assert f"The threshold is an iROAS of {threshold:g}." in shown.text(".lede")


def test_inconclusive_is_not_no_effect_even_without_bounds(page, finished):
    open_ended = Estimate(-5.0, -np.inf, np.inf, 9.0)
    path = finished.reading.path.assign(cumulative_lower=-np.inf, effect_upper=np.inf)
    figures = dict.fromkeys(("incremental", "lift", "iroas"), open_ended)
    reading = replace(finished.reading, path=path, **figures)
    shown = page(replace(finished, reading=reading, structural=None))
    assert shown.text("h1") == "The test is inconclusive, which is not the same as no effect."
    assert "no limit" in shown.text(".figures")


def test_a_test_that_was_never_carried_out_shows_no_effect(read, brand):
    shown, reading = read(without_spend(brand.data, brand.experiments[0].treated))
    assert not reading.passed
    assert "cannot be used" in shown.text("h1")
    assert "Failed: Change of spend." in shown.text("header")
    assert not shown.soup.select(".figures") and "Running total" not in shown.text()


def test_a_count_gives_a_cost_per_outcome(read, brand):
    shown, reading = read(replace(brand.data, kpi=brand.data.kpi / 50, kpi_kind="count"))
    cost = reading.cost_per_outcome.value
    assert shown.text("h1") == f"Each extra outcome from search cost {cost:.2f}."
    assert "ROAS" not in shown.text()


def test_cells_are_compared_and_a_failed_one_is_blank(read, brand):
    dark, others = brand.experiments[0].treated, brand.experiments[1].treated
    groups = {"north": dark[:5], "south": dark[5:], "idle": others[:3]}
    cells = [{"name": name, "treated": geos} for name, geos in groups.items()]
    shown, reading = read(without_spend(brand.data, groups["idle"]), treated=(), cells=cells)
    north = shown.row("header", "north")["Incremental ROAS"]
    assert north.startswith(f"{reading.cells['north'].iroas.value:.2f}")
    assert set(shown.row("header", "idle").values()) == {"Cannot be used", MISSING}
    assert "north less south" in shown.text("#cells") and "idle" not in shown.text("#cells")


def test_a_national_test_says_that_it_is_weaker(read, brand):
    window = brand.data.window("2025-10-06", "2025-11-16")
    spend = brand.data.spend * ~(window[:, None] & (np.arange(4) == 0))
    shown, _ = read(replace(brand.data, spend=spend), national=True, treated=(), control=None)
    assert "weaker evidence" in shown.text("header")


def test_yearly_data_without_spend(page):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [list("abcdefgh"), pd.date_range("1970", periods=31, freq="YS")], names=["geo", "date"]
    )
    kpi = pd.Series(rng.normal(100, 1, len(index)), index, name="kpi")
    kpi.iloc[20:31] -= 20
    test = ms.Experiment(id="law", treated=["a"], start="1990-01-01", end="2000-12-31")
    reading = ms.read_experiment(ms.Dataset.from_frames(kpi.reset_index()), test)
    shown = page(ExperimentFindings("law", test, "finished", reading=reading))
    assert shown.text("h1") == f"The test lowered the KPI by {-reading.lift.value:.1%}."
    assert {"1980", "1990"} <= set(shown.drawn_words())
    assert "ROAS" not in shown.text()


def test_a_running_test_shows_delivery_and_no_effect(page, running):
    shown = page(running)
    assert shown.text("h1") == f"The test is running, with {running.monitor.days_left} days left."
    assert shown.soup.select("#delivery img")
    assert not shown.soup.select(".figures, #effect")


def test_a_planned_test_shows_its_power(page, planned):
    shown = page(replace(planned, fault="Line 3 is wrong."))
    assert f"a lift of {planned.power.mde:.1%}" in shown.text("h1")
    assert "No expected effect was given" in shown.text(".lede")
    assert "Its last good version is in use. Line 3 is wrong." in shown.text("header")
    assert len(shown.soup.select("#power tbody tr")) == len(planned.power.aa)


def test_a_broken_file_shows_its_fault(page):
    shown = page(ExperimentFindings("<q1>", None, "broken", "Unknown geo <leds>."))
    assert "Experiment <q1>" in shown.text() and "Unknown geo <leds>." in shown.text()


def test_a_design_lists_its_geos_and_the_alternatives(page, design):
    shown = page(design)
    assert shown.text("h1").startswith("Testable") == design.testable
    for name in design.treated:
        assert shown.row("#set-up", name)["Share of the KPI"].endswith("%")
    for row in design.mde_table.itertuples():
        assert shown.row("#power", f"{row.geos} geos")[f"{row.periods} weeks"] == f"{row.mde:.1%}"


def test_a_design_that_is_too_weak_says_what_would_help(page, brand):
    wanted = {"expected": {"lift": 0.001}, "cells": 2, "tradeoffs": False}
    design = ms.design_experiment(brand.data, periods=2, others=brand.experiments[:2], **wanted)
    shown = page(design)
    assert re.match("Not testable: .* but only 0.1% is expected", shown.text("h1"))
    assert design.advice[0] in shown.text(".lede")
    assert shown.row("#power", "cell_2")["Verdict"] == "Not testable"
    assert "tradeoffs" not in report.charts(design)


def test_a_failed_gate_is_not_testable_whatever_the_power(page, brand):
    test = brand.experiments[2].override({"carryover_weeks": 12})
    shown = page(ExperimentFindings("t", test, "planned", power=geo.check_power(brand.data, test)))
    assert shown.text("h1").startswith("Not testable")
    assert "Failed: Carry-over." in shown.text("header")
