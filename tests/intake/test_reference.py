"""Public data sets load by mapping alone, with the totals that pandas finds in them."""

import pandas as pd
import pytest

MERIDIAN = {
    "kpi": {"date": "time", "kpi": "conversions", "value_per_outcome": "revenue_per_conversion"},
    "spend": {"date": "time", "spend": "*_spend", "impressions": "*_impression"},
    "controls": {"date": "time", "values": "*_control"},
}
ORGANIC = {"organic": {"date": "time", "values": "Organic_*"}}
REACH = {"spend": MERIDIAN["spend"] | {"reach": "*_reach", "frequency": "*_frequency"}}
RETAILER = {
    "kpi": {"date": "wk_strt_dt", "kpi": "sales"},
    "spend": {"date": "wk_strt_dt", "spend": "mdsp_*", "impressions": "mdip_*"},
    "controls": {"date": "wk_strt_dt", "values": ["me_*", "st_ct", "mrkdn_*", "hldy_*"]},
    "organic": {"date": "wk_strt_dt", "values": ["mdip_em", "mdip_sms", "mdip_aff"]},
}
GEOLIFT = {"kpi": {"geo": "location", "kpi": "Y"}}
GEOX = {"kpi": {"geo": "location", "kpi": "conversions"}}
RECOVERY = {"kpi": {"kpi": "y"}, "spend": {"spend": "x*"}, "controls": {"values": ["c1", "c2"]}}
COST = {"spend": {"spend": {"paid": "cost"}}}

# File: its columns by table, a pattern for its spend columns, and (geos, periods, channels).
CASES = {
    "meridian/geo_all_channels": (MERIDIAN | ORGANIC | {"geos": {}}, "_spend", (40, 156, 5)),
    "meridian/geo_media_rf": (MERIDIAN | REACH | {"geos": {}}, "_spend", (20, 156, 4)),
    "meridian/national_all_channels": (MERIDIAN | ORGANIC, "_spend", (1, 156, 5)),
    "retailer/data": (RETAILER, "mdsp_", (1, 209, 10)),
    "geolift/GeoLift_PreTest": (GEOLIFT, "^$", (40, 90, 0)),
    "geolift/GeoLift_Test": (GEOLIFT, "^$", (40, 105, 0)),
    "geolift/GeoLift_Test_MultiCell": (GEOLIFT, "^$", (40, 105, 0)),
    "geox/example_analysis_data_single_cell_holdback": (
        GEOX | {"spend": {"geo": "location", "spend": {"paid": "spend"}}},
        "spend",
        (114, 121, 1),
    ),
    "geox/example_analysis_data_multi_cell_go_dark_heavy_up": (
        GEOX | {"spend": {"geo": "location", "spend": "spend_*"}},
        "spend",
        (114, 121, 2),
    ),
    "param_recovery/small_business": (RECOVERY, "^x", (1, 104, 4)),
    "param_recovery/medium_business": (RECOVERY, "^x", (8, 156, 8)),
    "prop99/california_prop99": (
        {"kpi": {"date": "Year", "geo": "State", "kpi": "PacksPerCapita"}},
        "^$",
        (39, 31, 0),
    ),
    "tbr/salesandcost": ({"kpi": {"kpi": "sales"}} | COST, "cost", (100, 93, 1)),
    "trimmed_match/example_data_for_post_analysis": (
        {"kpi": {"kpi": "response"}} | COST,
        "cost",
        (114, 364, 1),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_loads_by_mapping_alone(load, reference, name):
    mapping, spend_columns, shape = CASES[name]
    path = reference / f"{name}.csv"
    sources = {kind: {"path": str(path), "columns": mapping[kind]} for kind in mapping}
    policy = "zero" if name.startswith("tbr") else "error"
    data, frame = load({}, **sources, missing_kpi=policy).load_dataset("data"), pd.read_csv(path)
    assert data.spend.shape == shape
    assert data.kpi.sum() == pytest.approx(frame[mapping["kpi"]["kpi"]].sum(), rel=1e-12)
    assert data.spend.sum() == pytest.approx(frame.filter(regex=spend_columns).sum().sum())
    assert len(data.reach) == len(frame.filter(like="_reach").columns)


def test_avocados_warts_each_need_a_stated_policy(load, reference):
    path, units = reference / "avocado/hass_market_conventional.csv", "total_bulk_and_bags_units"
    columns = {"date": "week_ending", "geo": "market", "kpi": units}
    source = {"path": str(path), "columns": columns, "date_label": "end"}
    with pytest.raises(ValueError, match="snap_dates"):
        load({}, kpi=source)
    source["snap_dates"] = True
    with pytest.raises(ValueError, match="missing_kpi"):
        load({}, kpi=source)
    data = load({}, kpi=source, start="2021-01-01", missing_kpi="zero").load_dataset()
    recent = pd.read_csv(path).query("week_ending >= '2021'")
    assert (len(data.geos), data.dates[0].day_name()) == (50, "Monday")
    assert data.kpi.sum() == pytest.approx(recent[units].sum())
