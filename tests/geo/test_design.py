from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import yaml

import measurement as ms
from measurement import geo


def design(data, periods=6, **options):
    return ms.design_experiment(data, periods, **{"tradeoffs": False, "candidates": 1000} | options)


@pytest.fixture(scope="module")
def data(panel):
    return panel(geos=24, length=52, channels=["search", "video"])


@pytest.fixture(scope="module")
def weak(data):
    return design(data, expected={"lift": 0.02}, tradeoffs=True)


def test_the_whole_procedure_has_the_power_it_reports(panel, plant):
    found, held = [], []
    for seed in range(80):
        data = panel(seed)
        made = design(data.between(end=data.dates[-7]), seed=seed, keep=100, candidates=600)
        test = made.to_experiment("t", data.dates[-6])
        for lift in (made.mde, -made.mde):
            read = ms.read_experiment(plant(data, test, lift), test)
            found.append(read.p_value < 0.1)
            held.append(read.lift.lower <= lift <= read.lift.upper)
    assert 0.68 <= np.mean(found) <= 0.92
    assert np.mean(held) >= 0.8


def test_power_rises_from_alpha_through_its_target_at_the_mde(weak):
    curve = weak.power_curve
    assert curve["power"][0] == pytest.approx(0.1, abs=0.015)
    assert np.interp(weak.mde, curve["lift"], curve["power"]) == pytest.approx(0.8, abs=0.01)
    assert curve["power"].iloc[-1] > 0.98


def test_an_effect_too_small_is_not_testable_and_the_verdict_says_what_would_do(weak):
    assert weak.passed
    assert not weak.testable
    assert weak.power < 0.8
    assert weak.verdict.startswith("Not testable")
    table = weak.mde_table.set_index(["periods", "geos"])["mde"]
    assert table[6, len(weak.treated)] == weak.mde
    assert table[6].iloc[0] > weak.mde
    assert ("would find it" in weak.verdict) == (table.min() <= 0.02)
    assert len(weak.aa) == 4


def test_the_experiment_file_remembers_the_randomisation(data, weak):
    test = weak.to_experiment("q1", "2025-03-03")
    assert (test.end, test.treated) == (date(2025, 4, 13), weak.treated)
    assert len(set(test.randomisation.assignments)) == 200
    assert ms.Experiment.from_dict(yaml.safe_load(yaml.safe_dump(test.to_dict()))) == test
    assert geo.check_power(data, test).mde == pytest.approx(weak.mde, rel=0.25)


def test_groups_changed_after_the_draw_are_read_as_hand_picked(data, failed):
    test = design(data.between(end=data.dates[-7])).to_experiment("t", data.dates[-6])
    swapped = {"treated": [*test.treated[1:], test.control[0]], "control": None}
    read = ms.read_experiment(data, test.override(swapped))
    assert read.inference == "placebo"
    assert "randomisation" in failed(read)


def test_the_seed_decides_the_draw(data):
    assert design(data).treated == design(data).treated != design(data, seed=1).treated


@pytest.mark.parametrize("scheme", ["complete", "stratified", "paired", "matched_markets"])
def test_every_stored_assignment_meets_the_constraints(data, scheme):
    rules = {"include": ["G03"], "force_control": ["g04"], "exclude": ["g05"]}
    made = design(data, scheme=scheme, n_treated=5, max_treated_share=0.2, **rules)
    assert (made.scheme, made.excluded) == (scheme, ("g05",))
    share = made.targeting.set_index("geo")["share"][list(made.randomisation.geos)]
    for marks in made.randomisation.assignments:
        treated = share[np.array(list(marks)) == "A"]
        assert len(treated) == 5
        assert treated.sum() <= 0.2
        assert {"g03", "g04"} & set(treated.index) == {"g03"}


def test_a_paired_design_can_be_read_with_trimmed_match(panel, plant):
    data = panel(geos=40, channels=["search"])
    made = design(data.between(end=data.dates[-7]), scheme="paired", max_treated_share=0.6)
    test = made.to_experiment("t", data.dates[-6])
    read = ms.read_experiment(plant(data, test, spend_factor=21, iroas=2), test, "trimmed_match")
    assert read.details["pairs"] == len(test.treated) == 20
    assert read.iroas.value == pytest.approx(2, abs=0.15)


def test_two_geos_forced_into_a_cell_of_two_are_scored(data):
    made = design(data, include=["g01", "g02"], n_treated=2)
    assert (made.treated, made.scheme) == (("g01", "g02"), "matched_markets")
    assert design(data).mde < made.mde < 0.2


@pytest.mark.parametrize("geos", [2, 4, 8])
def test_few_geos_get_matched_markets_and_a_warning(panel, failed, geos):
    made = design(panel(geos=geos))
    assert made.scheme == "matched_markets"
    assert "geos" in failed(made)
    assert 0.02 < made.mde < 0.3


def test_outsized_geos_stay_in_the_control(data):
    kpi = data.kpi.copy()
    kpi[:2] *= kpi[2:].sum() / 3 / kpi[:2].sum(axis=1, keepdims=True)  # a fifth each
    made = design(replace(data, kpi=kpi))
    assert {marks[:2] for marks in made.randomisation.assignments} == {".."}
    assert list(made.targeting["note"][:2]) == ["too large to treat"] * 2


@pytest.mark.parametrize(
    ("options", "binding"),
    [
        ({"kind": "go_dark", "channels": "search", "budget": 10}, "budget is the binding"),
        ({"kind": "heavy_up", "expected": 2, "budget": 10}, "budget is the binding"),
        ({"max_treated_share": 0.001}, "max_treated_share is the binding"),
        ({"n_treated": 20, "max_treated_share": 0.3}, "max_treated_share is the binding"),
        ({"n_treated": 24}, "n_treated is the binding"),
        ({"n_treated": 1, "include": ["g01", "g02"]}, "more than n_treated"),
        ({"include": ["g01"], "exclude": ["g01"]}, "conflict for g01"),
        ({"scheme": "complete", "n_treated": 1, "include": ["g01"]}, "scheme is the binding"),
        ({"cooldown": 46}, "shorten the test"),
        ({"excluded_dates": [["2020-01-01", "2030-01-01"]]}, "leave no history"),
        ({"cells": [{"name": "a"}, {"name": "A"}]}, "listed twice"),
    ],
)
def test_an_impossible_request_names_its_constraint(data, options, binding):
    with pytest.raises(ms.InputError, match=binding):
        design(data, **options)


def test_budgets_and_risk(data):
    dark = design(data, kind="go_dark", channels="search", expected="2", budget=25_000)
    assert 15_000 < dark.spend_change <= 25_000
    assert dark.revenue_at_risk == pytest.approx(2 * dark.spend_change)
    assert dark.budget_needed == pytest.approx(dark.mde * dark.baseline / 2)
    free = design(data, kind="heavy_up", expected=2)
    tight = design(data, kind="heavy_up", expected=2, budget=0.8 * free.budget_needed)
    assert tight.testable
    assert tight.treated_share < free.treated_share
    assert tight.to_experiment("t", "2025-01-06").planned_spend_change == tight.spend_change


def test_gates(data, failed):
    assert failed(design(data)) == set()
    assert "history" in failed(design(data, 18))
    assert "carryover" in failed(design(data, carryover_weeks=3, cooldown=1))
    assert design(data, carryover_weeks=3).cooldown == 3
    shuffled = replace(data, kpi=np.random.default_rng(0).permuted(data.kpi, axis=1))
    assert "out_of_sample_fit" in failed(design(shuffled))
    assert not design(shuffled).testable


def test_a_channel_without_spend_cannot_go_dark(data, last, failed):
    idle = replace(data, spend=data.spend * [0, 1])
    asked = {"kind": "go_dark", "channels": "search", "expected": 2}
    for power in (design(idle, **asked), geo.check_power(idle, last(idle, **asked))):
        assert "spend_to_withhold" in failed(power)
        assert not power.testable


def test_a_structural_break_is_dated_and_can_be_left_out(panel, failed):
    data = panel(geos=24, length=80)
    data.kpi[:6, 30:] *= 1.6
    made = design(data)
    assert not made.testable
    assert f"g00 on {data.dates[30]:%Y-%m-%d}" in made.verdict
    assert design(data, excluded_dates=[(data.dates[0], data.dates[29])]).testable


def test_other_tests_keep_their_geos_and_stay_out_of_history(data, last, plant):
    earlier = last(data, 30, id="earlier", end=data.dates[-26])
    running = last(data, 2, ["g07"], id="running", end=data.last_day + timedelta(days=14))
    dirty = plant(plant(data, running, 0.3), earlier, 0.3)
    made = design(dirty, others=[earlier, running])
    assert made.excluded == ("g07",)
    assert made.mde == pytest.approx(design(data, others=[earlier, running]).mde, rel=0.15)


def test_cells_share_the_volume_and_the_control(panel):
    cells = [{"name": "dark", "kind": "go_dark"}, {"name": "up", "kind": "heavy_up"}]
    made = design(panel(geos=40), cells=cells)
    shares = made.targeting.groupby("cell")["share"].sum()
    assert shares[["dark", "up"]].between(0.08, 0.15).all()
    assert made.mde == max(cell.mde for cell in made.cells.values())


def test_daily_data(panel):
    made = design(panel(length=120, days=1), 28, cooldown=7)
    test = made.to_experiment("t", "2024-04-30")
    assert (test.end, test.cooldown_end) == (date(2024, 5, 27), date(2024, 6, 3))
    assert made.testable


def test_a_power_check_never_sees_the_test_itself(data, last, plant):
    test = last(data, kind="go_dark", channels=["search"], expected=2)
    checked = geo.check_power(plant(data, test, spend_factor=0, iroas=2), test)
    assert checked.mde == geo.check_power(data.between(end=data.dates[-7]), test).mde
    assert checked.expected_lift == pytest.approx(0.2, abs=0.03)
    assert checked.testable
