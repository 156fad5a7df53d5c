import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import measurement as ms
from measurement import simulation


@pytest.fixture(scope="module")
def world():
    return simulation.structural_world(500)


@pytest.fixture(scope="module")
def fit(world):
    return ms.fit_structural(world.data, world.experiments)


def test_four_go_darks_recover_a_confounded_channel(world, fit):
    assert fit.passed and list(fit.channels.index) == ["product_ads"]
    ads, truth = fit.channels.loc["product_ads"], world.roas["product_ads"]
    assert abs(ads["roas"] - truth) < 3 * ads["roas_sd"]
    assert ads["roas_upper"] - ads["roas_lower"] < 0.3 * truth
    assert float(fit.posterior["decay"].mean()) == pytest.approx(0.2, abs=0.12)


def test_the_draws_depend_neither_on_threads_nor_on_where_memory_lies(world):
    """One test alone has short arrays, whose loops are the ones that can take two paths."""
    brand, clutter = simulation.demo_brand(0), []
    for data, tests in ((brand.data, brand.experiments[:1]), (world.data, world.experiments)):
        found = set()
        for threads in (1, 2, 3):
            clutter += [np.ones(size) for size in range(1, 99, threads)][::3]
            with threadpool_limits(threads):
                fit = ms.fit_structural(data, tests, sampler={"draws": 50, "attempts": 1})
            found.add(fit.posterior["roas"].to_numpy().tobytes())
        assert len(found) == 1


def test_the_fitted_gap_follows_the_observed_one(fit):
    assert np.corrcoef(fit.gaps["observed"], fit.gaps["fitted"])[0, 1] > 0.9
    assert len(fit.readings) == 4 and (fit.readings["spend_change"] < 0).all()
    assert all(check.passed for check in fit.checks)


def test_go_darks_alone_ask_for_a_heavy_up_and_mark_their_range(fit):
    assert "heavy-up" in " ".join(fit.advice)
    seen = fit.response_curves()["seen"]
    assert seen.iloc[0] and not seen.iloc[-1]


def test_a_test_without_a_cooldown_asks_for_one(world):
    test = world.experiments[-1]
    short = test.override({"cooldown_end": None})
    fit = ms.fit_structural(world.data, [short], others=world.experiments)
    assert "cooldown of" in " ".join(fit.advice)


@pytest.mark.parametrize("kind", ["go_dark", "holdback", "heavy_up"])
def test_every_kind_of_test_on_unequal_groups(kind):
    brand = simulation.tested_geo_brand(500, kind=kind)
    search = ms.fit_structural(brand.data, brand.experiments).channels.loc["search"]
    assert abs(search["roas"] - brand.roas["search"]) < 3 * search["roas_sd"]
    assert search["roas_sd"] < 0.5 * brand.roas["search"]


def test_without_a_usable_test_the_reason_is_given(world):
    early = world.data.between(end=world.experiments[0].end)
    with pytest.raises(ms.InputError, match="has not finished"):
        ms.fit_structural(early, world.experiments[:1])
