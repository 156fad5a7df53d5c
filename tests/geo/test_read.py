from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import measurement as ms
from measurement import geo
from measurement.dataset import Event


@pytest.fixture(scope="module")
def dark(panel, last, plant):
    """Search, with an iROAS of 2, goes dark for four weeks; two weeks of cooldown follow."""
    data = panel(channels=["search", "video"], drift=0.002)
    fields = {"end": data.dates[-3], "cooldown_end": data.last_day}
    test = last(data, channels=["search"], kind="go_dark", **fields)
    return plant(data, test, spend_factor=0, iroas=2), test


def test_a_sound_go_dark(dark, failed):
    read = ms.read_experiment(*dark)
    assert read.iroas.lower < 2 < read.iroas.upper < read.iroas.lower + 1
    assert read.lift.value == pytest.approx(read.incremental.value / read.baseline)
    assert (read.outcome, failed(read)) == ("effect", set())
    path = read.path
    assert list(path["phase"][-7:]) == ["pre", *["test"] * 4, *["cooldown"] * 2]
    assert path["cumulative_lower"].iloc[-1] == pytest.approx(read.incremental.lower)
    assert path["effect"][-6:-2].sum() == pytest.approx(read.during_test.value)


@pytest.mark.parametrize("method", ["auto", "tbr", "sc", "sdid"])
def test_falling_spend_and_revenue_give_a_positive_return(panel, last, method):
    data = panel(geos=2, channels=["search"])
    data.kpi[0], data.spend[:] = data.kpi[1], 250
    data.kpi[0, -4:] -= 500
    data.spend[0, -4:] = 0
    read = ms.read_experiment(data, last(data, 4, treated=["g00"]), method)
    figures = (read.spend_change, read.incremental.value, read.iroas.value)
    assert figures == pytest.approx((-1000, -2000, 2), rel=1e-4)
    assert "-2,000" in read.verdict
    assert "-1,000" in read.verdict


def test_a_count_kpi_gives_a_cost_per_outcome(dark):
    data, test = dark
    test = test.override({"threshold": {"cost_per_outcome": 1}})
    read = ms.read_experiment(replace(data, kpi_kind="count"), test)
    assert read.cost_per_outcome.upper == pytest.approx(1 / read.iroas.lower)
    assert read.outcome == "above_threshold"


@pytest.mark.parametrize(
    ("threshold", "outcome"),
    [
        (1, "above_threshold"),
        (2, "inconclusive"),
        (3, "below_threshold"),
        ({"lift": 0.05}, "above_threshold"),
    ],
)
def test_verdict_against_the_threshold(dark, threshold, outcome):
    data, test = dark
    assert ms.read_experiment(data, test.override({"threshold": threshold})).outcome == outcome


def test_inconclusive_is_not_called_no_effect(panel, last):
    read = ms.read_experiment(panel(), last(panel()))
    assert read.iroas is None
    assert read.verdict.startswith("Inconclusive, which is not the same as no effect")


def test_names_match_whatever_their_case_and_typos_get_a_hint(panel, last):
    data = replace(panel(geos=3), geos=("leeds", "york", "hull"))
    reads = [ms.read_experiment(data, last(data, treated=[name])) for name in ("leeds", " Leeds")]
    assert reads[0].incremental == reads[1].incremental
    with pytest.raises(ms.InputError, match="Did you mean 'leeds'"):
        ms.read_experiment(data, last(data, treated=["leds"]))
    with pytest.raises(ms.InputError, match="Did you mean 'sdid'"):
        ms.read_experiment(data, last(data, treated=["leeds"]), "sdd")


def test_an_earlier_test_does_not_leak_in(panel, last, plant):
    data = panel()
    test = last(data)
    earlier = last(data, 20, ["g01", "g07"], id="earlier", end=data.dates[-14])
    dirty = plant(data, earlier.override({"end": data.dates[-11]}), lift=2)  # with carry-over
    clean, kept_out = (ms.read_experiment(d, test, others=[earlier, test]) for d in (data, dirty))
    assert kept_out.incremental == clean.incremental
    assert ms.read_experiment(dirty, test).incremental != clean.incremental


def test_an_overlapping_test_leaves_the_controls_and_a_clash_is_refused(panel, last, plant):
    data = panel()
    test, beside = last(data), last(data, 8, ["g07", "g08"], id="beside")
    read = ms.read_experiment(plant(data, beside, lift=2), test, others=[beside])
    alone = ms.read_experiment(data, test.override({"excluded": beside.treated}))
    assert read.incremental == alone.incremental
    clash = beside.override({"treated": ["G02"]})
    with pytest.raises(ms.InputError, match="both treat g02"):
        ms.read_experiment(data, test, others=[clash])
    assert ms.read_experiment(data, test, others=[clash.override({"draft": True})]).passed


def test_negative_zero_and_empty_series_are_read(panel, last):
    data = panel()
    data.kpi[4, 10], data.kpi[:, 20], data.kpi[9], data.kpi[2, -2] = -5000, 0, 0, -100
    for method in ("auto", "tbr", "sc", "sdid"):
        read = ms.read_experiment(data, last(data), method, placebos=40)
        assert np.isfinite([read.lift.lower, read.lift.upper, read.p_value]).all()


def test_faults_of_delivery_are_named(dark, panel, plant, failed):
    data, test = dark
    untouched = panel(channels=["search", "video"])
    assert ms.read_experiment(untouched, test).outcome == "invalid"
    half_dark = plant(untouched, test, spend_factor=0.5, iroas=2)
    assert "spend_as_planned" in failed(ms.read_experiment(half_dark, test))
    control = test.override({"treated": data.geos[4:]})
    assert "no_leak" in failed(ms.read_experiment(plant(data, control, spend_factor=1.3), test))
    confounded = ms.read_experiment(plant(data, test, spend_factor=2, channel=1), test)
    assert "other_channels" in failed(confounded)
    assert not confounded.passed
    fair = Event("fair", test.start, test.end, "g02")
    assert failed(ms.read_experiment(replace(data, events=(fair,)), test)) == {"events"}


def test_faults_of_the_estimate_are_named(dark, panel, last, plant, failed):
    data, test = dark
    lasting = plant(data, last(data, 2), lift=-0.15)
    assert "effect_ended" in failed(ms.read_experiment(lasting, test))
    slow = test.override({"carryover_weeks": 5})
    assert "carryover" in failed(ms.read_experiment(data, slow))
    assert "history" in failed(ms.read_experiment(data.between(data.dates[40]), test))
    quiet = panel()
    local = ms.read_experiment(plant(quiet, last(quiet, treated=["g02"]), 0.5), last(quiet))
    assert any(check.message.startswith("g02 drives") for check in local.checks)
    quiet.kpi[1:4] = np.random.default_rng(0).permuted(quiet.kpi[1:4], axis=1)
    assert "pre_fit" in failed(ms.read_experiment(quiet, last(quiet)))


def test_cells_are_read_apart_and_against_each_other(panel, plant):
    data = panel(geos=40, drift=0.002)
    design = ms.design_experiment(data.between(end=data.dates[-7]), 6, cells=2, tradeoffs=False)
    test = design.to_experiment("t", data.dates[-6])
    first, second = test.split()
    read = ms.read_experiment(plant(plant(data, first, -0.2), second, 0.1), test, level=0.98)
    for cell, truth in zip(read.cells.values(), (-0.2, 0.1), strict=True):
        assert cell.inference == "randomisation"
        assert truth - 0.1 < cell.lift.lower < truth < cell.lift.upper < truth + 0.1
    [row] = read.contrasts.itertuples()
    assert row.lower < -0.3 < row.upper < 0
    assert row.p_value < 0.02


def test_a_running_test_shows_delivery_and_no_effect(dark, failed):
    data, test = dark
    so_far = data.between(end=data.dates[-5])
    with pytest.raises(ms.InputError, match="monitor"):
        ms.read_experiment(so_far, test)
    monitor = geo.monitor_experiment(so_far, test)
    assert (monitor.status, monitor.days_left, failed(monitor)) == ("running", 28, set())
    assert list(monitor.delivery["actual"]) == [0, 0]
    assert monitor.spend_change == pytest.approx(-2 * data.spend[1:4, 0, 0].sum(), rel=0.05)
    assert geo.monitor_experiment(data.between(end=data.dates[-9]), test).status == "planned"


def test_a_national_pause_is_read_against_control_series(panel, last, failed):
    rng = np.random.default_rng(0)
    data = panel(geos=1, length=110, channels=["tv"])
    demand = rng.normal(size=(1, 110))
    demand[:, -6:] += 3  # would hide the loss from a forecast that ignored it
    data.spend[:, -6:] = 0
    kpi = 20_000 + 800 * demand + 2 * data.spend[..., 0] + rng.normal(0, 100, 110)
    data = replace(data, kpi=kpi, controls={"demand": demand})
    test = last(data, treated=[], national=True, kind="go_dark")
    read = ms.read_experiment(data, test)
    assert read.iroas.value == pytest.approx(2, abs=0.25)
    assert "Weaker evidence" in read.verdict
    assert failed(read) == {"control_geos"}
    assert geo.check_power(data, test).detectable_iroas < 1
    assert any(check.blocking and not check.passed for check in geo.gap_series(data, test).checks)


def test_dates_that_cut_through_weeks_are_flagged(dark, failed):
    data, test = dark
    early = test.override({"start": test.start - timedelta(days=3)})
    late = test.override({"end": test.end + timedelta(days=2)})
    assert "whole_periods" in failed(ms.read_experiment(data, early))
    assert "whole_periods" in failed(ms.read_experiment(data, late))
    to_sunday = test.override({"end": test.end + timedelta(days=6)})
    assert not failed(ms.read_experiment(data, to_sunday))


def test_what_cannot_be_read_is_refused(panel, last):
    data = panel()
    dates = {"start": data.dates[0], "end": data.dates[9]}
    study = ms.LiftStudy(id="s", channels="tv", roas=1, roas_se=1, **dates)
    with pytest.raises(ms.InputError, match="already states its result"):
        ms.read_experiment(data, study)
    data.kpi[1:4, :-6] = 0
    with pytest.raises(ms.InputError, match="no KPI before"):
        ms.read_experiment(data, last(data), "tbr")
