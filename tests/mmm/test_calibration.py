from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import measurement as ms
from measurement import simulation
from measurement.config.model import ModelSettings
from measurement.mmm.history import History
from measurement.model.scope import Scope


def study(data, channels, first=0, last=-1, **fields):
    end = data.dates[last].date() + timedelta(days=6)
    fields = {"id": "study", "start": data.dates[first].date(), "end": end, **fields}
    return ms.LiftStudy(channels=channels, **fields)


def failed(fit):
    return {check.name for check in fit.checks if not check.passed}


@pytest.fixture(scope="module")
def confounded(plain):
    """Video follows demand week by week, which no history can show. Its true ROAS is 2."""
    rng = np.random.default_rng(0)
    demand, budget = rng.normal(size=(2, 140))
    spend = {
        "search": 60 + 10 * budget + 8 * rng.normal(size=140),
        "video": 40 + 6 * budget + 6 * demand + 3 * rng.normal(size=140),
    }
    data = plain(spend, {"search": 3.0, "video": 2.0}, noise=10)
    return replace(data, kpi=data.kpi + 35 * demand)


def calibrated(data, evidence, **options):
    return ms.fit_mmm(data, evidence, saturation="none", carryover="none", **options)


def test_the_experiment_wins_a_conflict_and_the_untested_channel_is_mended(confounded):
    fit = calibrated(confounded, [study(confounded, ["Video"], roas=2.0, roas_se=0.3)])
    video, search = fit.comparison.loc["video"], fit.comparison.loc["search"]
    assert fit.passed
    assert video["uncalibrated_lower"] > 4
    assert video["calibrated"] == pytest.approx(2, abs=0.15)
    assert fit.channels.loc["video", "roas_sd"] == pytest.approx(0.3, rel=0.2)
    assert (
        search["uncalibrated_upper"] < 3
        and search["calibrated_lower"] < 3 < search["calibrated_upper"]
    )
    assert fit.calibration.loc["study", "verdict"] == "conflict"
    assert fit.channels["evidence"].to_dict() == {"search": "observational", "video": "experiment"}
    assert fit.decomposition().eval("fitted / kpi").mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("mode", ["joint", "prior"])
def test_the_other_modes_let_the_history_pull(confounded, mode):
    evidence = [study(confounded, ["video"], roas=2.0, roas_se=0.3)]
    video = calibrated(confounded, evidence, calibration=mode).comparison.loc["video"]
    assert 2.3 < video["calibrated"] < video["uncalibrated_lower"]


@pytest.fixture(scope="module")
def sound(plain):
    rng = np.random.default_rng(0)
    spend = {name: rng.gamma(3, 20, 120) for name in "ab"}
    return plain(spend, {"a": 2.0, "b": 1.0}, decay=0.8, noise=4)


def test_a_vague_result_of_the_wrong_sign_leaves_a_good_history_alone(sound):
    fit = ms.fit_mmm(sound, [study(sound, ["a"], roas=-0.5, roas_se=2)], saturation="none")
    a = fit.comparison.loc["a"]
    assert a["calibrated"] == pytest.approx(a["uncalibrated"], abs=0.05)
    widths = [a[f"{name}_upper"] - a[f"{name}_lower"] for name in ("calibrated", "uncalibrated")]
    assert widths[0] < 1.3 * widths[1]


def test_a_short_test_is_compared_over_its_own_window(sound):
    short = study(sound, ["a"], 60, 61, roas=0.56, roas_se=0.1, use="validation")
    short = short.override({"cooldown_end": short.end})
    fit = ms.fit_mmm(sound, [short], saturation="none")
    first, second = sound.spend[0, 60:62, 0]
    caught = 2.0 * (0.36 * first + 0.2 * second) / (first + second)
    assert fit.calibration.loc["study", "model"] == pytest.approx(caught, rel=0.1)
    assert fit.calibration.loc["study", "status"] == "validation"
    assert (fit.channels["evidence"] == "observational").all()


def test_two_channels_paused_together_constrain_only_their_sum(plain):
    spend = np.random.default_rng(0).uniform(49, 51, (2, 100))
    data = plain({"a": spend[0], "b": spend[1]}, {"a": 3.0, "b": 1.0}, noise=30)
    roas = calibrated(data, [study(data, ["a", "b"], roas=2.0, roas_se=0.15)]).posterior["roas"]
    assert float(roas.mean("channel").mean()) == pytest.approx(2, abs=0.05)
    assert roas.mean("channel").std() < 0.18 < 0.5 < roas.sel(channel="a").std()


def test_an_old_test_counts_less(plain):
    data = plain({"a": np.full(260, 50.0)}, {"a": 2.0})
    spreads = [
        calibrated(data, [study(data, ["a"], *weeks, roas=2, roas_se=0.1)]).channels["roas_sd"]["a"]
        for weeks in ((0, 7), (-8, -1))
    ]
    assert spreads[0] > 2 * spreads[1]


def test_tests_that_contradict_each_other_are_flagged_and_not_averaged_into_certainty(plain):
    data = plain({"a": np.full(100, 50.0)}, {"a": 2.0})
    pair = [study(data, ["a"], -9, id=f"at {roas}", roas=roas, roas_se=0.05) for roas in (1, 3)]
    fit = calibrated(data, pair)
    assert "tests_agree" in failed(fit)
    assert fit.channels.loc["a", "roas_sd"] > 0.5


@pytest.fixture(scope="module")
def tested():
    return simulation.tested_geo_brand(500, geos=20, kind="heavy_up")


def test_regional_heavy_ups_calibrate_a_national_model_without_rescaling(tested):
    running = tested.experiments[0].override(
        {"id": "later", "start": "2030-01-07", "end": "2030-02-03", "cooldown_end": None}
    )
    fit = ms.fit_mmm(tested.data, [*tested.experiments, running], geo_level=False)
    assert fit.passed and fit.data.geos == ("national",)
    search = fit.channels.loc["search"]
    assert abs(search["roas"] - tested.roas["search"]) < 3 * search["roas_sd"]
    used = fit.calibration.query("status == 'used'")
    assert len(used) == 4 and (used["calibrated"] < 0.8 * search["roas"]).all()
    assert "not finished" in fit.calibration.loc["later", "reason"]
    assert "evidence_used" in failed(fit)


def test_a_tests_geo_weeks_do_not_count_twice():
    """Spend varies only in the tests, so the model alone may learn nothing about the channel."""
    world = simulation.structural_world(500)
    ran = world.data.spend[..., 0] > 0
    spend = world.data.spend.copy()
    spend[..., 0] = 100 * ran
    kpi = world.data.kpi + (world.media(spend) - world.media(world.data.spend)).sum(axis=-1)
    fit = ms.fit_mmm(replace(world.data, spend=spend, kpi=kpi), world.experiments, geo_level=False)
    ads = fit.comparison.loc["product_ads"]
    widths = {
        n: ads[f"{n}_upper"] - ads[f"{n}_lower"]
        for n in ("uncalibrated", "experiment", "calibrated")
    }
    assert widths["uncalibrated"] > 3 * widths["experiment"]
    assert widths["calibrated"] == pytest.approx(widths["experiment"], rel=0.25)


def test_mistakes_in_evidence_are_named(sound):
    typo = study(sound, ["c"], roas=1, roas_se=1)
    with pytest.raises(ms.InputError, match="study: Unknown channel 'c'"):
        ms.fit_mmm(sound, [typo])
    with pytest.raises(ms.InputError, match="given twice"):
        ms.fit_mmm(sound, [typo, typo])


def test_a_precise_result_of_the_wrong_sign_means_no_return(plain):
    data = plain({"a": np.full(156, 50.0)}, {"a": 2.0})
    fit = calibrated(data, study(data, ["a"], 4, 11, roas=-1, roas_se=0.08))
    assert fit.channels.loc["a", "roas_upper"] < 0.2


def test_a_regional_pause_calibrates_national_data_and_a_cooldown_may_outlast_it(sound):
    late = study(
        sound, ["a"], -4, geos=["leeds"], incremental=-40, incremental_se=4, spend_change=-20
    )
    late = late.override({"cooldown_end": late.end + timedelta(weeks=12)})
    row = ms.fit_mmm(sound, iter([late]), saturation="none").calibration.loc["study"]
    assert row["experiment"] == pytest.approx(2) and row["model"] == pytest.approx(2, rel=0.15)


def test_a_channel_that_ran_only_in_its_tests_is_measured_by_them():
    world = simulation.structural_world(500)
    spend = world.data.spend.copy()
    spend[..., 0] = 150 * (spend[..., 0] == 0)
    kpi = world.data.kpi + (world.media(spend) - world.media(world.data.spend)).sum(axis=-1)
    unnamed = [test.override({"channels": (), "kind": None}) for test in world.experiments]
    fit = ms.fit_mmm(replace(world.data, spend=spend, kpi=kpi), unnamed)
    ads, truth = (
        fit.channels.loc["product_ads"],
        world.media(spend)[..., 0].sum() / spend[..., 0].sum(),
    )
    assert fit.passed and ads["evidence"] == "experiment"
    assert ads["roas"] == pytest.approx(truth, rel=0.2)


def test_an_outside_study_is_undone_in_the_history_only_if_the_data_shows_its_change():
    steady = simulation.geo_brand(500, geos=8, weeks=80, channels=1).data
    spend = np.broadcast_to(100 * steady.size[:, None, None], steady.spend.shape).copy()
    steady = replace(steady, spend=spend.copy())
    spend[:4, 40:48] = 0
    saved = steady.spend - spend
    paused = replace(steady, spend=spend, kpi=steady.kpi - 2 * saved[..., 0])
    fields = {"geos": steady.geos[:4], "roas": 2, "roas_se": 0.1}
    for data, change in ((paused, -saved.sum()), (steady, saved.sum())):
        scope = Scope.of(data, ModelSettings())
        piece = study(data, data.channels, 40, 47, spend_change=change, **fields)
        panel = History.of(scope, ModelSettings(), [scope.contrasts([piece])[0][1]]).panel
        assert panel.media.spend[0] == pytest.approx(steady.spend[..., 0])
        assert panel.kpi == pytest.approx(steady.kpi)


def test_as_priors_a_geo_test_of_two_channels_keeps_their_sum():
    world = simulation.structural_world(500)
    halves = np.repeat(world.data.spend[..., :1] / 2, 2, axis=-1)
    data = replace(world.data, channels=("a", "b"), spend=halves, national_spend=0 * halves[0])
    tests = [test.override({"channels": ("a", "b")}) for test in world.experiments]
    roas = ms.fit_mmm(data, tests, geo_level=False, calibration="prior").posterior["roas"]
    assert roas.mean("channel").std() < 0.4 * roas.sel(channel="a").std()
