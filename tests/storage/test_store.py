from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from measurement.config.geo import ReadSettings
from measurement.estimate import interval
from measurement.geo import read_experiment
from measurement.simulation import tested_geo_brand as brand_with_tests
from measurement.storage import store as store_module
from measurement.storage.saved import fingerprint
from measurement.storage.store import Store


@pytest.fixture
def calls(monkeypatch):
    """The calls that were really computed."""
    made, arguments = [], Store.arguments
    monkeypatch.setattr(Store, "arguments", lambda s, call: made.append(call) or arguments(s, call))
    return made


def test_a_call_is_computed_once_until_its_inputs_or_the_release_change(
    tmp_path, calls, monkeypatch
):
    def compute(draws, level=0.9):
        store = Store(tmp_path)
        return store.compute(interval, draws=store.put(draws), level=level)

    first = compute(np.arange(101.0))
    assert compute(np.arange(101.0)).value == first.value == pytest.approx((5, 95))
    assert len(calls) == 1
    keys = {first.key, compute(np.arange(102.0)).key, compute(np.arange(101.0), 0.8).key}
    monkeypatch.setattr(store_module, "release", lambda: "99.0")
    assert len(keys | {compute(np.arange(101.0)).key}) == len(calls) == 4


def test_callers_at_the_same_time_share_one_computation(tmp_path, calls):
    def compute(_):
        return Store(tmp_path).compute(interval, draws=np.arange(1e5), level=0.5).value

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(compute, range(4)))) == 1
    assert len(calls) == 1


def test_a_failed_computation_stores_nothing(tmp_path):
    with pytest.raises(ValueError, match="Quantiles"):
        Store(tmp_path).compute(interval, draws=np.arange(3.0), level=7)
    assert [path.name for path in tmp_path.iterdir()] == [".locks"]


def test_a_result_records_all_that_is_needed_to_make_it_again(tmp_path):
    brand, store = brand_with_tests(0, geos=8), Store(tmp_path)
    data, settings = store.put(brand.data), ReadSettings(level=0.8)
    read = store.compute(
        read_experiment, data=data, test=brand.experiments[0], seed=7, settings=settings
    )

    provenance = read.provenance
    assert (provenance["format"], provenance["seed"]) == (1, 7)
    assert provenance["inputs"] == {"data": data.key}
    assert provenance["settings"]["level"] == 0.8
    assert provenance["versions"]["numpy"] == np.__version__
    assert fingerprint(Store(tmp_path).recompute(read.key)) == fingerprint(read.value)
