"""Each estimator against the figure that its source publishes, or that its own package gives."""

import json

import pandas as pd
import pytest

import measurement as ms


def dataset(table, kpi, spend=None, geo="geo"):
    table = table.rename(columns={geo: "geo"}).astype({"geo": str})
    frames = {"kpi": table[["date", "geo"]].assign(kpi=table[kpi])}
    if spend:
        frames["spend"] = table[["date", "geo"]].assign(channel="ads", spend=table[spend])
    return ms.Dataset.from_frames(**frames)


@pytest.fixture(scope="module")
def geolift(reference):
    data = dataset(pd.read_csv(reference / "geolift/GeoLift_Test.csv"), "Y", geo="location")
    dates = {"start": "2021-04-01", "end": "2021-04-15"}
    return data, ms.Experiment(id="g", treated=["chicago", "portland"], **dates)


@pytest.fixture(scope="module")
def matched_markets(reference):
    sales = pd.read_csv(reference / "tbr/salesandcost.csv").set_index(["date", "geo"])
    sales = sales.unstack(fill_value=0).stack().reset_index()
    groups = pd.read_csv(reference / "tbr/geoassignment.csv")
    treated = groups["geo"][groups["geo.group"] == 2]
    test = ms.Experiment(id="m", treated=treated, start="2015-02-16", end="2015-03-15")
    return dataset(sales, "sales", "cost"), test


@pytest.fixture(scope="module")
def paired(reference):
    table = pd.read_csv(reference / "trimmed_match/example_data_for_post_analysis.csv")
    table["date"] = table["date"].str[:10]
    geos = table.drop_duplicates("geo")
    test = ms.Experiment(
        id="p",
        treated=geos["geo"][geos["assignment"] == 1],
        pairs=geos.groupby("pair")["geo"].agg(list).tolist(),
        start="2020-11-04",
        end="2020-12-01",
    )
    return dataset(table, "response", "cost"), test


def test_synthetic_control(geolift):
    read = ms.read_experiment(*geolift, method="sc")
    assert read.incremental.value / 30 == pytest.approx(155.556, abs=0.01)
    assert read.lift.value == pytest.approx(0.054, abs=0.0005)
    top = {"cincinnati": 0.2272, "miami": 0.2028, "baton rouge": 0.1335}
    assert (read.weights[:3] / 2).to_dict() == pytest.approx(top, abs=1e-4)
    assert read.lift.lower < 0.05 < read.lift.upper


def test_conformal_p_value(geolift):
    read = ms.read_experiment(*geolift, method="sc", inference="conformal")
    assert read.details["shuffled_p_value"] == pytest.approx(0.012, abs=0.007)  # 3 Monte Carlo SDs
    assert read.lift.lower < 0.05 < read.lift.upper
    assert (read.p_value < 0.1) == (read.lift.lower > 0)


def test_augmented_synthetic_control(geolift):
    read = ms.read_experiment(*geolift, method="ascm", placebos=20)
    assert read.incremental.value / 30 == pytest.approx(156.805, abs=0.01)
    assert read.details["penalty"] == pytest.approx(1.673e9, rel=1e-3)


def test_cells_leave_each_other_out(reference):
    table = pd.read_csv(reference / "geolift/GeoLift_Test_MultiCell.csv")
    cells = [
        {"name": "one", "treated": ["chicago", "cincinnati"]},
        {"name": "two", "treated": ["honolulu", "indianapolis"]},
    ]
    test = ms.Experiment(id="c", cells=cells, start="2021-04-01", end="2021-04-15")
    read = ms.read_experiment(dataset(table, "Y", geo="location"), test, "ascm", placebos=20)
    per_geo_day = [cell.incremental.value / 30 for cell in read.cells.values()]
    assert per_geo_day == pytest.approx([673.819, 216.423], abs=0.02)


def test_time_based_regression(matched_markets):
    data, test = matched_markets
    read = ms.read_experiment(data, test, "tbr", inference="classical", level=0.95)
    assert read.incremental.value == pytest.approx(147_337.1, abs=0.1)
    assert read.incremental.se == pytest.approx(4_625.514, abs=0.001)
    bounds = (read.iroas.value, read.iroas.lower, read.iroas.upper)
    assert bounds == pytest.approx((2.946742, 2.759772, 3.133713), abs=1e-6)
    cooled = ms.read_experiment(data, test.override({"cooldown_end": "2015-04-07"}), "tbr")
    assert cooled.iroas.value == pytest.approx(2.860572, abs=1e-6)


def test_geo_based_regression(matched_markets):
    read = ms.read_experiment(*matched_markets, "gbr", inference="classical", level=0.95)
    bounds = (read.iroas.value, read.iroas.lower, read.iroas.upper)
    assert bounds == pytest.approx((3.233443, 2.694844, 3.772041), abs=1e-6)


def test_trimmed_match(paired):
    data, test = paired
    read = ms.read_experiment(data, test, "trimmed_match", inference="classical", level=0.8)
    bounds = (read.iroas.value, read.iroas.lower, read.iroas.upper)
    assert bounds == pytest.approx((0.180412, 0.052732, 0.312420), abs=1e-4)
    assert read.details["trim_rate"] == 12 / 57
    untrimmed = ms.read_experiment(data, test, "trimmed_match", max_trim_rate=0)
    assert untrimmed.iroas.value == pytest.approx(0.222877, abs=1e-6)
    cooled = test.override({"cooldown_end": "2020-12-16"})
    assert ms.read_experiment(data, cooled, "trimmed_match").iroas.value == pytest.approx(
        0.083117, abs=1e-6
    )


def test_trimmed_match_finds_the_pairs_from_history(paired):
    data, test = paired
    read = ms.read_experiment(data, test.override({"pairs": ()}), "trimmed_match")
    assert read.iroas.value == pytest.approx(0.180412, abs=1e-6)


def test_geox_examples(reference):
    groups = json.loads((reference / "geox/assignment.json").read_text())

    def read(file, spend, design, cell):
        table = pd.read_csv(reference / f"geox/example_analysis_data_{file}.csv")
        test = ms.Experiment(
            id="x",
            treated=groups[design]["treated"][cell],
            control=groups[design]["control"],
            start="2020-04-01",
            end="2020-04-30",
        )
        return ms.read_experiment(dataset(table, "conversions", spend, "location"), test, "tbr")

    holdback = read("single_cell_holdback", "spend", "single_cell", "cell_1")
    dark = read("multi_cell_go_dark_heavy_up", "spend_cell_1", "multi_cell", "cell_1")
    heavy = read("multi_cell_go_dark_heavy_up", "spend_cell_2", "multi_cell", "cell_2")
    totals = [result.incremental.value for result in (holdback, dark, heavy)]
    assert totals == pytest.approx([31_560, -170_814, 181_676], abs=1)
    assert [holdback.iroas.value, dark.iroas.value] == pytest.approx([2.2993, 1.6392], abs=1e-4)


def test_proposition_99(reference):
    table = pd.read_csv(reference / "prop99/california_prop99.csv", sep=None, engine="python")
    table["date"] = table["Year"].astype(str) + "-01-01"
    data = dataset(table, "PacksPerCapita", geo="State")
    test = ms.Experiment(id="p", treated=["California"], start="1989-01-01", end="2000-01-01")
    sdid = ms.read_experiment(data, test, "sdid")
    assert sdid.incremental.value / 12 == pytest.approx(-15.604, abs=0.01)
    plain = ms.read_experiment(data, test, "sc", fixed_effects=False)
    assert plain.incremental.value / 12 == pytest.approx(-19.620, abs=0.15)
