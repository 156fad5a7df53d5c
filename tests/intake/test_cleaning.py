"""What the dbt models make of the rows."""

import numpy as np
import pandas as pd
import pytest

from measurement import Dataset, InputError


def warnings(warehouse):
    return "\n".join(check.message for check in warehouse.summary().checks if not check.passed)


def spent(warehouse, grain="data"):
    data = warehouse.load_dataset(grain)
    return pytest.approx(dict(zip(data.channels, data.total_spend.sum(axis=(0, 1)), strict=True)))


@pytest.fixture
def kpi(table):
    return table(kpi=100.0)


@pytest.fixture
def spend(table):
    return table(channel="search", spend=10.0)


def test_default_files_give_what_from_frames_gives(load, table, kpi):
    random = np.random.default_rng(0)
    tables = {
        "kpi": kpi.assign(kpi=random.normal(100, 5, 56)),
        "spend": pd.concat(
            [
                table(channel="search", spend=random.random(56), reach=50, frequency=2.5),
                table(geos=[None], channel="tv", spend=3.0, impressions=40),
            ]
        ),
        "controls": table(price=random.random(56), promo=["none"] * 50 + ["sale"] * 6),
        "organic": table(geos=[None], email=5.0),
        "geos": pd.DataFrame({"geo": ["leeds", "york"], "population": [3, 1]}),
        "events": pd.DataFrame(
            {"name": ["a", "b"], "start": "2024-01-02", "end": "2024-01-03", "geo": [None, "york"]}
        ),
    }
    warehouse = load(tables)
    loaded, direct = warehouse.load_dataset("data"), Dataset.from_frames(**tables)
    for name, expected in vars(direct).items():
        np.testing.assert_equal(
            np.asarray(getattr(loaded, name)).tolist(), np.asarray(expected).tolist(), name
        )
    assert not warnings(warehouse)


def test_days_roll_up_to_whole_weeks(load, table):
    days = {"start": "2024-01-05", "periods": 26}  # Friday to Tuesday
    files = {
        "kpi": table(**days, kpi=[1, 3] * 26, value_per_outcome=np.repeat(np.arange(26), 2)),
        "spend": table(**days, channel="tv", spend=2.0, reach=10, frequency=3),
        "controls": table(**days, geos=[None], promo=[True] * 5 + [False] * 21),
    }
    warehouse = load(files)
    weeks, summary = warehouse.load_dataset("model"), warehouse.summary()
    assert list(weeks.dates.day) == [8, 15, 22]
    assert weeks.kpi.tolist() == [[7] * 3, [21] * 3]
    assert (weeks.kpi_kind, weeks.value_per_outcome[0].tolist()) == ("count", [6, 13, 20])
    assert (weeks.spend.max(), weeks.frequency["tv"].max()) == (14, 3)
    assert weeks.controls["promo=True"][0].tolist() == pytest.approx([2 / 7, 0, 0])
    assert (summary.kpi_total, summary.spend_total) == (104, {"tv": 104})
    assert (str(summary.first_date), str(summary.last_date)) == ("2024-01-05", "2024-01-30")
    assert "week of 2024-01-01 has only 3 days" in warnings(warehouse)
    assert "week of 2024-01-29 has only 2 days" in warnings(warehouse)
    assert load(files, week_start="Friday").load_dataset().dates[0].day == 5
    assert load(files, period="day").load_dataset().period.name == "day"


@pytest.mark.parametrize("freq", ["W-SUN", "W-MON", "W-FRI", "MS", "QS"])
def test_weeks_and_months_keep_their_labels(load, table, freq):
    kpi = table(freq=freq, kpi=1.0)
    warehouse = load({"kpi": kpi, "spend": table(freq=freq, channel="tv", spend=1.0)})
    assert list(warehouse.load_dataset().dates) == list(kpi["date"].unique())
    assert (warehouse.load_dataset().spend == 1).all()
    assert not warnings(warehouse)


def test_month_ends_mean_calendar_months(load, table):
    spend = table(periods=91, channel="tv", spend=1.0)
    data = load({"kpi": table(periods=3, freq="ME", kpi=1), "spend": spend}).load_dataset()
    assert data.spend[0, :, 0].tolist() == [31, 29, 31]


def test_sources_whose_weeks_differ_are_caught(load, table):
    files = {
        "kpi": table(periods=10, freq="W-MON", kpi=1),
        "spend": table("2024-01-07", 10, "W-SUN", channel="tv", spend=np.arange(20.0)),
    }
    with pytest.raises(InputError, match=r"start on Sunday, but the model's on Monday.*date_label"):
        load(files)
    assert load(files, spend={"date_label": "end"}).load_dataset().spend[0, 1, 0] == 2
    assert load(files, spend={"spread": True}).load_dataset().spend[0, 1, 0] == pytest.approx(2 / 7)
    search = table(periods=10, freq="W-MON", channel="search", spend=1)
    with pytest.raises(InputError, match="weeks for 'tv' start on Sunday"):
        load(files | {"spend": pd.concat([files["spend"], search])})


def test_sources_at_different_grains(load, table):
    files = {
        "kpi": table(periods=60, kpi=1),
        "ads": table(periods=60, spend=1.0),
        "tv": table("2023-12-31", 9, "W-SUN", [None], spend=70.0).drop(columns="geo"),
        "print": "date,spend\nJan 2024,310\nFeb 2024,580\n",
    }
    sources = [{"path": f"data/{name}.csv", "channel": name} for name in ("ads", "tv", "print")]
    warehouse = load(files, spend=sources)
    assert warehouse.load_dataset("data").national_spend[[0, -1]].tolist() == [
        [0, 10, 10],
        [0, 20, 10],
    ]
    assert warehouse.load_dataset().dates[0].day_name() == "Sunday"
    assert "data/print.csv: each month is shared evenly" in warnings(warehouse)
    assert "data/tv.csv: spend of 30.00 is left out" in warnings(warehouse)


def test_campaigns_are_summed_into_channels_by_rules(load, table, kpi):
    names = ["UK_Brand_exact", "uk_generic", "YT (promo)", "test 1"]
    files = {"kpi": kpi, "spend": pd.concat(table(Campaign=name, spend=1) for name in names)}
    rules = {"brand": "*_brand_*", "search": ["uk_*"], "video": "yt (*"}
    with pytest.raises(InputError, match=r"row 170, .*no rule gives the campaign 'test 1'"):
        load(files, spend={"channels": rules})
    warehouse = load(files, spend={"channels": rules}, exclude_channels="test*")
    assert spent(warehouse) == {"brand": 56, "search": 56, "video": 56}
    assert "worth 56.00, are left out" in warnings(warehouse)
    rest = load(files, spend={"channels": {"video": "yt*"}, "channel": "search"})
    assert spent(rest) == {"search": 168, "video": 56}


def test_a_duplicate_row_needs_a_stated_rule(load, kpi, spend):
    again = spend[:1].assign(geo=" LEEDS", channel="Search", spend=4)
    files = {"kpi": kpi, "spend": pd.concat([spend, again])}
    with pytest.raises(InputError, match=r"^data/spend.csv, row 58: duplicate of row 2 .*last.$"):
        load(files)
    assert spent(load(files, spend={"duplicates": "sum"})) == {"search": 564}
    assert spent(load(files, spend={"duplicates": "last"})) == {"search": 554}


def test_an_unmapped_geo_column_is_not_summed_away(load, kpi, spend):
    with pytest.raises(InputError, match=r"columns: \{geo"):
        load({"kpi": kpi, "spend": spend.rename(columns={"geo": "region"})})


def test_the_later_export_replaces_the_earlier(load, kpi, spend):
    later = spend[30:].assign(spend=11.0, campaign="renamed")
    files = {"kpi": kpi, "ads_b": spend[:40].assign(campaign="first"), "ads_a": later}
    warehouse = load(files, spend="data/ads_*.csv")
    assert spent(warehouse) == {"search": 30 * 10 + 26 * 11}
    assert "ads_b.csv: 10 values from row 32 on, worth 100.00, are replaced" in warnings(warehouse)
    row = warehouse.summary().sources.set_index("file").loc["data/ads_b.csv"]
    assert (row["rows"], row["read"], row["replaced"], row["in_marts"]) == (40, 400, 100, 300)


def test_exports_that_cannot_be_ordered_need_a_rule(load, kpi, spend):
    files = {"kpi": kpi, "ads_1": spend, "ads_2": spend.assign(spend=9)}
    with pytest.raises(InputError, match="neither is plainly the later export"):
        load(files, spend="data/ads_*.csv")
    for rule, total in (("last_file", 504), ("sum", 1064)):
        assert spent(load(files, spend={"path": "data/ads_*", "overlap": rule})) == {
            "search": total
        }
    assert spent(load(files | {"ads_2": spend}, spend="data/ads_*.csv")) == {"search": 560}
    with pytest.raises(InputError, match="too far apart to be a restatement"):
        load(files | {"ads_1": spend[:-2].assign(spend=90)}, spend="data/ads_*.csv")


def test_separate_sources_add_up_unless_they_are_the_same(load, kpi, spend):
    files, sources = {"kpi": kpi, "a": spend}, ["data/a.csv", "data/b.csv"]
    assert spent(load(files | {"b": spend.assign(spend=1)}, spend=sources)) == {"search": 616}
    varied = spend.assign(spend=range(56))
    with pytest.raises(InputError, match=r"data/a.csv and data/b.csv both give 'search'"):
        load({"kpi": kpi, "a": varied, "b": varied[20:]}, spend=sources)


def test_totals_among_the_rows_are_caught(load, table):
    level = np.arange(28) + 1.0
    kpi = table(geos=["a", "b", "c", "UK"], kpi=np.outer(level, [1, 2, 4, 7]).ravel())
    spend = table(geos=["a", "b", ""], channel="tv", spend=np.outer(level, [1, 2, 3]).ravel())
    with pytest.raises(InputError) as error:
        load({"kpi": kpi, "spend": pd.concat([spend, spend[:1].assign(channel="Total")])})
    assert "KPI of 'UK' equals the sum of the other geos" in str(error.value)
    assert "national spend of 'tv' equals the sum of its regions" in str(error.value)
    assert "'Total' looks like a total" in str(error.value)


def test_totals_are_caught_where_places_are_added_up(load, table):
    amounts = np.outer(np.arange(28) + 1.0, [1, 2, 3]).ravel()
    national = table(geos=[None], kpi=1).drop(columns="geo")
    spend = {
        last: table(geos=["a", "b", last], channel=name, spend=amounts)
        for last, name in (("Total", "tv"), ("", "radio"), ("london", "print"))
    }
    with pytest.raises(InputError) as error:
        load({"kpi": national, "spend": pd.concat(spend.values())})
    assert "spend.csv, from row 4: the amounts of 'Total' look like totals" in str(error.value)
    assert "the amounts without a geo look like totals" in str(error.value)
    assert "london" not in str(error.value)
    kpi = table(geos=["leeds", "york", "North"], kpi=amounts)
    with pytest.raises(InputError, match="the amounts of 'North' look like totals"):
        load({"kpi": kpi}, geo_groups={"North": ["leeds", "york"]})


def test_blanks_of_a_kpi_with_dates_across_may_be_zero(load):
    kpi = "geo,2024-01-01,2024-01-08,2024-01-15\nleeds,1,,3\nyork,4,5,6\n"
    warehouse = load({"kpi": kpi}, kpi={"columns": {"date": "*"}, "blank_is_zero": True})
    assert warehouse.load_dataset().kpi.tolist() == [[1, 0, 3], [4, 5, 6]]


def test_aliases_and_roll_ups(load, table):
    kpi = table(geos=["Leeds", "York", "NYC"], kpi=1.0)
    kpi.loc[(kpi["geo"] == "NYC") & (kpi["date"] > "2024-01-10"), "geo"] = "new york"
    files = {
        "kpi": kpi,
        "spend": table(geos=["hull", "north", "New York", "All"], channel="tv", spend=1),
        "geos": "geo,population\nleeds,5\nyork,2\nNYC,80\n",
        "map": "city,region\nleeds,North\nyork,North\n",
    }
    settings = {
        "geo_aliases": {"nyc": "New York", "all": "national"},
        "geo_groups": {"North": "Hull"},
        "regions": {"path": "data/map.csv", "columns": {"geo": "city"}},
    }
    data = load(files, **settings).load_dataset("data")
    assert (data.geos, data.population.tolist()) == (("New York", "North"), [80, 7])
    assert data.kpi[:, 0].tolist() == data.spend[:, 0, 0].tolist() == [1, 2]
    assert data.national_spend.sum() == 28
    with pytest.raises(InputError, match="missing for York on 2024-01-02"):
        load(files | {"kpi": kpi.drop(4)}, **settings)


def test_spend_with_an_unknown_geo_is_never_dropped_unseen(load, kpi, spend):
    files = {"kpi": kpi, "spend": pd.concat([spend, spend[:1].assign(geo="Leds", spend=1234)])}
    with pytest.raises(
        InputError, match=r"row 58: unknown geo 'Leds' .*1,234.00. Did you mean 'leeds'"
    ):
        load(files)
    assert load(files, unknown_geos="national").load_dataset().national_spend.sum() == 1234
    dropped = load(files, unknown_geos="drop")
    assert spent(dropped) == {"search": 560}
    assert "1,234.00, have an unknown geo and are left out" in warnings(dropped)


def test_a_translated_geo_is_shown_beside_the_geos_that_its_file_lacks(load, kpi, spend):
    with pytest.raises(InputError, match=r"'Eboracum' .* this file lacks york\. "):
        load({"kpi": kpi, "spend": spend.replace("york", "Eboracum")})


def test_columns_that_were_meant_as_one_channel_get_a_remedy_that_works(load, table, kpi):
    files = {"kpi": kpi, "tv": table(geos=[None], ITV=2, Sky=1).drop(columns="geo")}
    source = {"path": "data/tv.csv", "columns": {"spend": ["ITV", "Sky"]}}
    with pytest.raises(InputError, match=r'write `channels: {NAME: "\*"}` in place of `channel`'):
        load(files, spend=source | {"channel": "tv"})
    assert spent(load(files, spend=source | {"channels": {"tv": "*"}})) == {"tv": 84}


def test_a_national_kpi_takes_regional_spend(load, table, spend):
    warehouse = load({"kpi": table(geos=[None], kpi=1).drop(columns="geo"), "spend": spend})
    assert (warehouse.load_dataset().geos, spent(warehouse)) == (("national",), {"search": 560})
    assert "2 geos of data/spend.csv are added up" in warnings(warehouse)


def test_currencies(load, kpi, spend):
    files = {"kpi": kpi, "spend": spend.assign(currency=["usd", "EUR"] * 28)}
    with pytest.raises(InputError, match=r"in EUR and USD. Set sources.currency"):
        load(files)
    late = "date,currency,rate\n2024-01-15,USD,0.5\n"
    with pytest.raises(InputError, match="no rate for USD on 2024-01-01"):
        load(files | {"rates": late}, currency="EUR")
    files["rates"] = late + "2023-12-01,USD,0.9\n"
    warehouse = load(files, currency="eur", kpi={"currency": "USD"})
    assert spent(warehouse) == {"search": 280 + 140 * 0.9 + 140 * 0.5}
    assert warehouse.summary().kpi_total == pytest.approx(2800 * 0.9 + 2800 * 0.5)
    fixed = {"rates": "currency,rate\nUSD,2\n"}
    counts = load(files | fixed, currency="EUR", kpi={"currency": "USD"}, kpi_kind="count")
    assert (counts.summary().kpi_total, spent(counts)) == (5600, {"search": 840})


def test_a_source_that_stops_early_is_stale_not_zero(load, kpi, spend):
    files = {"kpi": kpi, "spend": spend[:20]}
    with pytest.raises(
        InputError, match=r"^data/spend.csv is stale: it stops at 2024-01-10.*spend.$"
    ):
        load(files)
    assert load(files, spend={"complete": True}).load_dataset().spend[0, :, 0].tolist() == [
        70,
        30,
        0,
        0,
    ]
    lagging = load({"kpi": kpi, "spend": spend[:-4]})
    assert (str(lagging.last_day()), len(lagging.load_dataset().dates)) == ("2024-01-26", 3)
    assert "is stale, so 2024-01-27 to 2024-01-28 is left out" in warnings(lagging)
    platforms = {"kpi": kpi, "ads_google": spend, "ads_meta": spend[:20].assign(channel="social")}
    with pytest.raises(InputError, match=r"ads_meta.csv is stale"):
        load(platforms, spend="data/ads_*.csv")


def test_a_channel_that_stops_is_zero_and_reported(load, kpi, spend):
    social = spend[:20].assign(channel="social", spend=[-1] + [1] * 19)
    warehouse = load({"kpi": kpi, "spend": pd.concat([spend, social])})
    assert spent(warehouse) == {"search": 560, "social": 18}
    assert "'social' has refunds" in warnings(warehouse)
    stopped = load({"kpi": kpi, "spend": pd.concat([spend, social.assign(spend=1)])})
    assert "'social' ran without a break until 2024-01-10" in warnings(stopped)


def test_missing_kpi_is_listed_and_needs_a_policy(load, table):
    geos = [f"g{number:02}" for number in range(20)]
    kpi = table(geos=geos, kpi=np.repeat(np.arange(28.0), 20))
    files = {
        "kpi": kpi.drop([20 * (number + 1) + number for number in range(18)]),
        "spend": table(geos=geos, channel="tv", spend=1),
    }
    with pytest.raises(InputError, match="missing_kpi") as error:
        load(files)
    assert all(f"g{n:02} on 2024-01-{n + 2:02}" in str(error.value) for n in range(18))
    filled = load(files, missing_kpi="interpolate")
    np.testing.assert_allclose(filled.load_dataset("data").kpi, [np.arange(28)] * 20)
    assert "g17 2024-01-19. It is interpolated" in warnings(filled)
    assert load(files, missing_kpi="zero").load_dataset("data").kpi[5, 6] == 0
    fewer = load(files, missing_kpi="drop_geos")
    assert (fewer.summary().geos, spent(fewer)) == (("g18", "g19"), {"tv": 56})
    assert "504.00, are left out with their geo" in warnings(fewer)
    with pytest.raises(InputError, match="nothing is interpolated past"):
        load({"kpi": kpi[1:]}, missing_kpi="interpolate")


def test_controls_need_every_value(load, table, kpi):
    files = {"kpi": kpi, "controls": table(price=np.repeat(np.arange(28.0), 2)).drop(5)}
    with pytest.raises(InputError, match="control 'price' is missing for york 2024-01-03"):
        load(files)
    data = load(files, missing_controls="interpolate").load_dataset("data")
    assert data.controls["price"][1, 2] == 2


def test_start_and_end_cut_the_data(load, kpi, spend):
    summary = load(
        {"kpi": kpi.drop(0), "spend": spend}, start="2024-01-08", end="2024-01-21"
    ).summary()
    assert (summary.kpi_total, summary.spend_total, summary.model_periods) == (
        2800,
        {"search": 280},
        2,
    )


def test_negative_and_zero_revenue_are_accepted(load, table):
    data = load({"kpi": table(freq="7D", kpi=[-5, 3, 0, 0] + [10] * 52)}).load_dataset()
    assert data.kpi[:, :2].tolist() == [[-5, 0], [3, 0]]


def test_outliers_and_level_breaks_are_reported(load, table):
    kpi = np.random.default_rng(0).normal(100, 3, (60, 3))
    kpi[20, 0] *= 100
    kpi[30:, 1] *= 2
    kpi[:, 2] *= 1.5 + np.sin(np.arange(60) * 2 * np.pi / 52)
    weeks = {"periods": 60, "freq": "7D", "geos": ["spike", "step", "season"]}
    spend = table(**weeks, channel="tv", spend=[1000.0] + [1.0] * 179)
    found = warnings(load({"kpi": table(**weeks, kpi=kpi.ravel()), "spend": spend}))
    assert "spike is far from its usual level on 2024-05-20" in found
    assert "on 2024-07-29 and stays there" in found
    assert "'tv' is over ten times its usual high on 2024-01-01" in found
    assert found.count("The KPI of") == 2


@pytest.mark.parametrize("year", [2205, 2042, 1924])
def test_a_mistyped_year_gives_one_message(load, kpi, year):
    text = kpi.to_csv(index=False).replace("2024-01-03,york", f"{year}-01-03,york")
    with pytest.raises(InputError, match=r"^data/kpi.csv, row 7: [^\n]*year mistyped\?$"):
        load({"kpi": text})


def test_all_faults_are_reported_together(load, kpi, spend):
    spend = spend.astype({"spend": object})
    spend.loc[3, "spend"], spend.loc[5, "geo"] = "ten", "hull"
    files = {"kpi": kpi.iloc[[0, *range(55)]], "spend": spend, "events": "title,start\n"}
    with pytest.raises(InputError) as error:
        load(files)
    for part in ("row 5: spend is 'ten'", "row 7: unknown geo 'hull'", "row 3: duplicate"):
        assert part in str(error.value)
    assert "missing for york on 2024-01-28" in str(error.value)
    assert "events.csv has no column 'name'" in str(error.value)


def test_robyns_layout(load, table):
    columns = {"revenue": 9, "tv_S": 1, "facebook_S": 2, "facebook_I": 30, "search_S": 3}
    wide = table(freq="7D", geos=[None], **columns, search_clicks_P=4, newsletter=5)
    wide = wide.drop(columns="geo").rename(columns={"date": "DATE"})
    wide["events"] = ["na"] * 26 + ["event1", "event2"]
    exposures = {"facebook": "facebook_I", "search": "search_clicks_P"}
    mapping = {
        "kpi": {"kpi": "revenue"},
        "spend": {"spend": "*_S", "impressions": exposures},
        "controls": {"values": "events"},
        "organic": {"values": "newsletter"},
    }
    sources = {kind: {"path": "data/robyn.csv", "columns": mapping[kind]} for kind in mapping}
    data = load({"robyn": wide}, **sources).load_dataset()
    assert (data.channels, data.spend[0, 0].tolist()) == (("facebook", "search", "tv"), [2, 3, 1])
    assert {name: values.max() for name, values in data.impressions.items()} == {
        "facebook": 30,
        "search": 4,
    }
    assert (list(data.controls), list(data.organic)) == (
        ["events=event1", "events=event2"],
        ["newsletter"],
    )


def test_a_kpi_dated_by_week_ends_is_caught_beside_daily_spend(load, table, spend):
    files = {"kpi": table("2024-01-07", 4, "7D", kpi=1), "spend": spend}
    with pytest.raises(InputError, match="dates seem to end their weeks"):
        load(files)
    assert (load(files, kpi={"date_label": "end"}).load_dataset().spend == 70).all()


def test_a_monthly_channel_in_a_daily_file_is_spread(load, table):
    days = table(periods=244, channel="search", spend=1.0)
    months = table(periods=8, freq="MS", channel="tv", spend=31.0)
    files = {"kpi": table(periods=244, kpi=1), "spend": pd.concat([days, months])}
    assert load(files).load_dataset("data").spend[0, 10].tolist() == [1, 1]


def test_names_take_their_commonest_spelling(load, table):
    kpi = table(geos=["Leeds", "501"], kpi=1)
    kpi.loc[0, "geo"] = "leeds\u200b"
    spend = table(geos=["LEEDS", "501.0"], channel=["tv"] + ["TV"] * 55, spend=1)
    data = load({"kpi": kpi, "spend": spend}).load_dataset()
    assert (data.geos, data.channels) == (("501", "Leeds"), ("TV",))


def test_a_few_days_can_be_checked_but_not_modelled(load, kpi):
    warehouse = load({"kpi": kpi[:6]})
    assert "0 whole weeks" in warehouse.summary().as_text()
    with pytest.raises(InputError, match="fewer than two whole periods"):
        warehouse.load_dataset("model")


def test_too_many_channels_are_refused_before_dbt_starts(project, table, kpi):
    spend = table(periods=1, geos=range(501), spend=1).rename(columns={"geo": "channel"})
    with pytest.raises(InputError, match="Channels: 501 is above the limit of 500"):
        project({"kpi": kpi, "spend": spend}).refresh()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"geos": "geo,population\nleeds,5\n"}, "geos.csv: no population for york"),
        ({"geos": "geo,population\nleeds,5\nyork,0\n"}, "row 3: population is '0'"),
        ({"geos": "geo,population\nleeds,5\nyork,1\nYork,2\n"}, "row 4: .* another value"),
        ({"events": "name,start,end\nsale,2024-01-20,2024-01-19\n"}, "row 2: .*before its start"),
        ({"events": "name,start,geo\nsale,2024-01-20,hull\n"}, "row 2: unknown geo 'hull'"),
        ({"kpi.xlsx": ""}, "holds both kpi.csv and kpi.xlsx"),
    ],
)
def test_faults_in_the_small_tables(load, kpi, files, message):
    with pytest.raises(InputError, match=message):
        load({"kpi": kpi} | files)


def test_small_tables_as_people_type_them(load, kpi):
    events = (
        "Events\n\nName;Start;End;Geo\nsale;20.01.2024;;\n;;;\nfire;02.01.2024;03.01.2024;York\n"
    )
    geos = 'geo,population\nLeeds,"812,000"\nyork,"202,800"\nTotal,"1,014,800"\n'
    data = load(
        {"kpi": kpi, "events": events, "geos": geos, "rates": "currency,rate\n"}
    ).load_dataset()
    found = [(event.name, event.start.day, event.end.day, event.geo) for event in data.events]
    assert found == [("fire", 2, 3, "york"), ("sale", 20, 20, None)]
    assert data.population.tolist() == [812_000, 202_800]


def test_sources_with_different_currency_signs_are_not_mixed(load, kpi, spend):
    files = {"kpi": kpi.assign(kpi="£5"), "spend": spend.assign(spend="$2")}
    with pytest.raises(InputError, match=r"kpi.csv and data/spend.csv: amounts are in £ and \$"):
        load(files)
    assert spent(load(files | {"spend": spend.assign(spend="2 GBP")})) == {"search": 112}


def test_a_source_wholly_after_the_kpi_is_not_dropped(load, table, kpi):
    with pytest.raises(InputError, match=r"controls.csv starts on 2025-01-01, after the KPI ends"):
        load({"kpi": kpi, "controls": table("2025-01-01", price=1)})
