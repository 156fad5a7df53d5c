import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import measurement as ms
from measurement import simulation


def check(fit, name):
    return next(check for check in fit.checks if check.name == name)


def near(table, truth):
    """Within three posterior SDs: a miss by that much is a fault, not bad luck."""
    return ((table["roas"] - truth).abs() < 3 * table["roas_sd"]).all()


def spend_of(seed, periods=120):
    return np.random.default_rng(seed).gamma(3, 20, periods)


def test_a_standard_brand_is_recovered(brand, fit):
    assert fit.passed
    assert near(fit.channels, brand.roas)
    assert fit.posterior["roas"].dims == ("chain", "draw", "channel")
    assert (fit.channels["mroas"] < fit.channels["roas"]).all()
    assert fit.channels.loc["video", "carryover"] in ("delayed", "weibull")
    assert (fit.channels["evidence"] == "observational").all()


def test_the_same_seed_gives_the_same_draws_and_another_seed_others(brand, fit):
    assert ms.fit_mmm(brand.data).posterior.identical(fit.posterior)
    assert not ms.fit_mmm(brand.data, seed=1).posterior.equals(fit.posterior)


def test_a_saved_fit_answers_alike_in_a_new_process_without_the_sampler(fit, tmp_path):
    ms.save(fit, tmp_path / "fit")
    script = (
        "import sys, measurement as ms; fit = ms.load(sys.argv[1]);"
        "print(fit.returns(start='2025-01-01').to_csv(), 'nutpie' in sys.modules, end='')"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "fit"], text=True)
    assert printed == fit.returns(start="2025-01-01").to_csv() + " False"


def test_units_do_not_matter(brand, fit):
    data = replace(brand.data, kpi=brand.data.kpi * 1e5, spend=brand.data.spend * 100)
    scaled = ms.fit_mmm(data).channels["roas"] / 1000
    assert ((scaled - fit.channels["roas"]).abs() < 6 * fit.channels["roas_mcse"]).all()


def test_windows_and_parts_add_up(fit):
    assert fit.returns()["roas"].to_numpy() == pytest.approx(fit.channels["roas"].to_numpy())
    halves = fit.returns(end="2025-06-29"), fit.returns(start="2025-06-30")
    for column in ("spend", "contribution"):
        assert sum(half[column] for half in halves).to_numpy() == pytest.approx(
            fit.channels[column].to_numpy(), rel=0.02
        )
    parts = fit.decomposition()
    media = parts.filter(like="media:").sum(axis=1)
    assert (parts["baseline"] + media).to_numpy() == pytest.approx(parts["fitted"].to_numpy())
    assert parts["fitted"].sum() == pytest.approx(parts["kpi"].sum(), rel=0.005)
    with pytest.raises(ms.InputError, match="No period lies between"):
        fit.returns(start="2040-01-01")


def test_curves_start_at_zero_and_mark_what_was_seen(fit):
    search = fit.response_curves().query("channel == 'search'")
    assert search["kpi"].iloc[0] == 0 and search["kpi"].is_monotonic_increasing
    assert search["seen"].any() and not search["seen"].iloc[-1]
    assert fit.carryover_curves().groupby("channel")["weight"].sum().to_numpy() == pytest.approx(1)


def test_forecasts_beat_a_naive_one_and_agree_with_the_backtest(brand):
    result = ms.backtest(brand.data, folds=2, horizon=10)
    assert result.error < 0.7 * result.naive_error
    assert result.coverage >= 0.7
    origin = result.forecasts["origin"].iloc[-1]
    tables = {name: table[table["date"] >= origin] for name, table in brand.tables().items()}
    fit = ms.fit_mmm(brand.data.between(end=origin - pd.Timedelta(days=1)))
    forecast = fit.forecast(tables["spend"], tables["controls"])
    assert forecast["kpi"].to_numpy() == pytest.approx(result.forecasts["kpi"].tail(10).to_numpy())
    with pytest.raises(ms.InputError, match="must start a week"):
        fit.forecast(brand.tables()["spend"])


def test_a_geo_model_takes_national_tv_absent_geos_and_a_late_launch():
    brand = simulation.geo_brand(500, geos=6, weeks=80, channels=3, national_channel=True)
    spend = np.concatenate([brand.data.spend, np.zeros((6, 80, 2))], axis=2)
    spend[:3, -13:, -2] = spend[:3, -13:, 0][::-1, ::-1]
    data = replace(
        brand.data,
        channels=(*brand.data.channels, "new", "never"),
        spend=spend,
        national_spend=np.pad(brand.data.national_spend, [(0, 0), (0, 2)]),
    )
    fit = ms.fit_mmm(data)
    assert fit.passed
    assert near(fit.channels.drop("new"), brand.roas)
    assert "never" in check(fit, "spend_present").message
    new = fit.by_geo().xs("new", level="channel")["contribution"]
    assert (new.iloc[3:] == 0).all() and (new.iloc[:3] > 0).all()
    assert (fit.decomposition()["media:new"].iloc[:-13] == 0).all()


def test_a_count_kpi_gives_a_cost_per_outcome(plain):
    data = plain({"a": 170 * spend_of(0)}, {"a": 0.02}, base=300, kpi_kind="count")
    fit = ms.fit_mmm(data, saturation="none")
    assert fit.unit == "count"
    assert fit.channels.loc["a", "cost_per_outcome"] == pytest.approx(50, rel=0.05)
    valued = ms.fit_mmm(data, saturation="none", value_per_outcome=80)
    assert valued.channels.loc["a", "roas"] == pytest.approx(1.6, rel=0.05)
    assert valued.channels.loc["a", "cost_per_outcome"] == pytest.approx(50, rel=0.05)
    assert valued.decomposition()["fitted"].mean() == pytest.approx(data.kpi.mean(), rel=0.01)


@pytest.mark.parametrize(("freq", "periods", "weeks"), [("D", 200, 2), ("MS", 48, 12)])
def test_daily_and_monthly_data(plain, freq, periods, weeks):
    data = plain({"a": spend_of(0, periods)}, {"a": 2.0}, decay=0.2, freq=freq)
    fit = ms.fit_mmm(data, saturation="none", max_lag_weeks=weeks)
    assert fit.passed
    assert fit.channels.loc["a", "roas"] == pytest.approx(2, rel=0.1)


def test_weekdays_holidays_and_categories_go_to_the_baseline(plain):
    data = plain({"a": spend_of(0, 240)}, {"a": 2.0}, freq="D")
    is_sale = (np.arange(240) % 17 == 0).astype(float)[None]
    kpi = data.kpi + 150 * (data.dates.day_of_week == 5) + 400 * (data.dates == "2024-07-04")
    data = replace(data, kpi=kpi + 90 * is_sale, controls={"offer=sale": is_sale})
    parts = ms.fit_mmm(data, holidays="us", knots=2, max_lag_weeks=1).decomposition()
    assert parts.loc["2024-07-04", "events"] == pytest.approx(400, rel=0.1)
    assert parts.loc["2024-07-06", "seasonality"] - parts.loc["2024-07-05", "seasonality"] > 135
    assert parts["controls"].max() == pytest.approx(90, rel=0.1)


def test_record_spend_in_two_more_weeks_leaves_the_story_alone(brand):
    spend = brand.data.spend.copy()
    spend[:, -1, 1] = 3 * spend[..., 1].max()
    kpi = brand.data.kpi + (brand.media(spend) - brand.media(brand.data.spend)).sum(axis=-1)
    longer = replace(brand.data, spend=spend, kpi=kpi)
    before, after = (ms.fit_mmm(d).channels for d in (longer.between(end=longer.dates[-3]), longer))
    assert ((after["roas"] - before["roas"]).abs() < before["roas_sd"]).all()


def test_an_unlogged_launch_is_found_and_earns_media_nothing(plain):
    spend, launch = spend_of(0), np.isin(np.arange(120), range(50, 56))
    data = plain({"a": spend + 100 * launch}, {"a": 1.0}, noise=20)
    fit = ms.fit_mmm(replace(data, kpi=data.kpi + 300 * launch), saturation="none")
    assert [event.start for event in fit.data.events] == [data.dates[50].date()]
    assert not check(fit, "unlogged_events").passed
    assert fit.channels.loc["a", "roas"] == pytest.approx(1, abs=0.25)


def test_spend_that_follows_slow_demand_is_flagged(plain):
    demand = np.convolve(np.random.default_rng(2).normal(size=130), np.hanning(11), "valid")
    data = plain({"a": 100 + 12 * demand + 0.3 * spend_of(0)}, {"a": 1.0})
    fit = ms.fit_mmm(replace(data, kpi=data.kpi + 50 * demand), saturation="none")
    assert not check(fit, "hidden_demand").passed
    assert fit.channels.loc["a", "roas"] < 2


def test_channels_that_cannot_be_identified_are_named_before_fitting(plain):
    spend = {
        "flat": np.full(120, 50.0),
        "a": spend_of(0),
        "twin": 2 * spend_of(0),
        "b": spend_of(1),
    }
    checks = ms.check_identification(plain(spend, dict.fromkeys(spend, 1.0)))
    failed = {check.name: check.message.split(":")[0] for check in checks if not check.passed}
    assert failed == {"spend_varies": "flat", "spend_distinct": "a, twin"}


def test_priors_are_stated_in_users_terms(brand):
    beliefs = {"Search": {"roas": {"lower": 4, "upper": 6}}}
    prior = ms.prior_predictive(brand.data, channels=beliefs)
    bounds = prior.channels.loc["search", ["roas_lower", "roas_upper"]].to_numpy(float)
    assert bounds == pytest.approx([4, 6], rel=0.08)
    assert prior.media_share.lower < 0.3 < prior.media_share.upper


def test_a_fit_samples_further_by_itself_and_one_that_fails_plans_nothing(brand):
    further = ms.fit_mmm(brand.data, sampler={"draws": 100})
    assert further.passed and further.diagnostics.attempts > 1
    failed = ms.fit_mmm(brand.data, sampler={"draws": 30, "attempts": 1})
    assert not failed.passed and not check(failed, "ess").passed
    with pytest.raises(ms.InputError):
        ms.plan_budget(failed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"saturaton": "none"}, "Did you mean 'saturation'"),
        ({"channels": {"serch": {}}}, "Did you mean 'search'"),
        ({"channels": {"search": {"driver": "impressions"}}}, "has none"),
        ({"holidays": "Atlantis"}, "not a known country"),
        ({"knots": 999}, "only 156 periods"),
    ],
)
def test_bad_settings_are_named(brand, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.fit_mmm(brand.data, **options)


def test_a_geo_that_opened_late_is_left_out_and_not_credited_to_media():
    brand = simulation.geo_brand(500, geos=8, weeks=80, channels=2)
    smallest = brand.data.size.argmin()
    kpi, spend = brand.data.kpi.copy(), brand.data.spend.copy()
    kpi[smallest, :40] = spend[smallest, :40] = 0
    kpi[smallest - 1, 10] = 0  # one week of nothing is no closure
    fit = ms.fit_mmm(replace(brand.data, kpi=kpi, spend=spend), geo_level=False)
    assert check(fit, "geos_open").message.startswith(f"{brand.data.geos[smallest]}:")
    assert near(fit.channels, brand.roas)
