from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from measurement import Dataset, simulation

POPULATIONS = {
    "standard": partial(simulation.standard_brand, fake_channel=True),
    "hard": simulation.hard_brand,
    "misspecified": simulation.misspecified_brand,
    "geo": partial(simulation.geo_brand, geos=4, channels=6, national_channel=True, launches=True),
    "daily": partial(simulation.geo_brand, geos=3, weeks=20, daily=True),
    "tested": partial(simulation.tested_geo_brand, geos=8),
    "demo": simulation.demo_brand,
    "confounded": simulation.confounded_world,
    "structural": simulation.structural_world,
}


@pytest.mark.parametrize("make", POPULATIONS.values(), ids=POPULATIONS)
def test_a_brand_is_a_function_of_its_seed_and_its_tables_hold_its_data(make):
    brand = make(3)
    assert np.array_equal(brand.data.kpi, make(3).data.kpi)
    assert not brand.roas.equals(make(4).roas) or make is simulation.confounded_world
    loaded = Dataset.from_frames(**brand.tables())
    assert (loaded.geos, loaded.channels) == (brand.data.geos, brand.data.channels)
    assert loaded.events == brand.data.events
    np.testing.assert_allclose(loaded.kpi, brand.data.kpi)
    np.testing.assert_allclose(loaded.total_spend, brand.data.total_spend)


def test_true_kpi_matches_a_plain_loop():
    brand = simulation.hard_brand(0)
    effect, spend = brand.effects[1], brand.data.spend[0, :, 1]
    whole = [*effect.earlier[0], *spend]
    for week in (0, 5, 155):
        now = len(effect.earlier[0]) + week
        level = sum(weight * whole[now - lag] for lag, weight in enumerate(effect.weights))
        expected = effect.beta[0] * effect.strength[week] * level / (level + effect.half[0])
        assert brand.media(brand.data.spend)[0, week, 1] == pytest.approx(expected)
    assert 0.6 <= effect.strength[-1] <= 0.8


@pytest.mark.parametrize("persistent", [False, True])
def test_standard_brands_have_the_described_scale(persistent):
    brands = [simulation.standard_brand(seed, persistent=persistent) for seed in range(30)]
    assert np.mean([brand.data.kpi for brand in brands]) == pytest.approx(870, rel=0.05)
    assert np.mean([b.data.spend.sum(axis=2) for b in brands]) == pytest.approx(150, rel=0.1)
    for brand in brands:
        assert brand.roas.between(0.5, 2.2).all()
        assert (brand.mroas < brand.roas).all()
        assert np.quantile(brand.data.spend[0, :, 2], 0.3) < 0.2 * brand.data.spend[0, :, 2].mean()


def test_a_fake_channel_and_a_calendar_change_nothing_else():
    plain, faked = (simulation.standard_brand(1, fake_channel=flag) for flag in (False, True))
    assert np.array_equal(plain.data.kpi, faked.data.kpi)
    assert faked.roas["fake"] == 0
    shown, hidden = (simulation.hard_brand(1, calendar=flag) for flag in (True, False))
    assert np.array_equal(shown.data.kpi, hidden.data.kpi)
    assert 2 <= len(shown.data.events) <= 4
    assert not hidden.data.events


def regression_roas(brand):
    """What least squares makes of the first geo, given the true curves."""
    media = brand.media(brand.data.spend)[0]
    terms = np.column_stack([media, np.ones(len(media))])
    return np.linalg.lstsq(terms, brand.data.kpi[0])[0][:-1] * brand.roas


def test_history_misleads_in_the_confounded_worlds():
    worlds = [simulation.confounded_world(seed) for seed in range(40)]
    assert list(worlds[0].roas) == pytest.approx([3, 1.5, 2])
    assert np.mean([regression_roas(w)["video"] for w in worlds]) == pytest.approx(7.1, abs=0.5)
    studies = [world.experiments[0].roas for world in worlds]
    assert (np.mean(studies), np.std(studies)) == pytest.approx((2, 0.3), abs=0.1)
    world = simulation.structural_world(0)
    assert regression_roas(world)["product_ads"] > 2 * world.roas["product_ads"] > 7.5


@pytest.mark.parametrize(("kind", "sign"), [("go_dark", -1), ("heavy_up", 1), ("holdback", 1)])
def test_tests_change_spend_only_where_and_when_they_say(kind, sign):
    brand = simulation.tested_geo_brand(0, kind=kind)
    changed = (brand.data.spend != brand.usual_spend).any(axis=2)
    for test in brand.experiments:
        assert list(np.sign(brand.outcome(test))) == [sign, sign]
        geos = brand.data.geo_positions(test.treated)
        changed[np.ix_(geos, brand.data.window(test.start, test.end))] ^= True
    assert not changed.any()


def test_the_demo_has_two_finished_tests_and_a_planned_one():
    brand = simulation.demo_brand(0)
    statuses = [test.status(brand.data.last_day) for test in brand.experiments]
    assert statuses == ["finished", "finished", "planned"]
    before = replace(brand, data=brand.data.between(None, "2025-09-01"))
    assert regression_roas(before)["search"] > 1.5 * brand.roas["search"]
