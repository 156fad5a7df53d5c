import numpy as np
import pandas as pd
import pytest

from measurement import Dataset, InputError

WEEKS = pd.date_range("2024-01-01", periods=10, freq="7D")


def long(dates=WEEKS, geos=("leeds", "york"), **columns):
    frame = pd.MultiIndex.from_product([dates, geos], names=["date", "geo"]).to_frame(index=False)
    return frame.assign(**columns)


KPI = long(kpi=np.arange(20.0) + 1)
SPEND = long(channel="search", spend=5.0)


def test_rows_land_in_their_cells_whatever_their_order_case_and_spacing():
    spend = SPEND.assign(geo=[" Leeds", "YORK"] * 10, spend=np.arange(20.0))
    data = Dataset.from_frames(KPI[::-1].rename(columns=str.upper), spend.sample(20))
    assert data.geos == ("leeds", "york")
    assert data.dates.equals(WEEKS)
    np.testing.assert_array_equal(data.kpi, (np.arange(20.0) + 1).reshape(10, 2).T)
    np.testing.assert_array_equal(data.spend[..., 0], data.kpi - 1)


def test_the_callers_frames_are_not_changed():
    kpi = KPI.assign(date=KPI["date"].astype(str), kpi=1)
    before = kpi.copy()
    Dataset.from_frames(kpi)
    pd.testing.assert_frame_equal(kpi, before)


@pytest.mark.parametrize(
    ("frequency", "name"),
    [
        ("D", "day"),
        ("W-SUN", "week"),
        ("W-MON", "week"),
        ("W-FRI", "week"),
        ("MS", "month"),
        ("ME", "month"),
        ("QS", "quarter"),
        ("YS", "year"),
    ],
)
def test_any_regular_calendar(frequency, name):
    dates = pd.date_range("2001-01-01", periods=14, freq=frequency)
    data = Dataset.from_frames(long(dates, kpi=1.0), long(dates, channel="tv", spend=1.0))
    assert (data.period.name, list(data.dates)) == (name, list(dates))


@pytest.mark.parametrize(
    "spell",
    [
        lambda dates: dates.dt.date,
        lambda dates: dates.dt.strftime("%Y-%m-%dT23:30:00-05:00"),
        lambda dates: dates.dt.tz_localize("Asia/Tokyo"),
        lambda dates: dates.dt.to_period("D"),
    ],
)
def test_dates_keep_their_own_day(spell):
    assert Dataset.from_frames(KPI.assign(date=spell(KPI["date"]))).dates.equals(WEEKS)


def test_years_and_numbered_geos():
    spend = long([1970, 1971], [1.0, np.nan], channel="tv", spend=2.0)
    data = Dataset.from_frames(long([1970, 1971], [1, 2], kpi=1.0), spend)
    assert (data.period.name, data.geos, data.dates[0].year) == ("year", ("1", "2"), 1970)
    assert data.spend[0].sum() == data.national_spend.sum() == 4


def test_national_spend_is_kept_apart_and_spread_by_population():
    tv = long(geos=[""], channel="tv", spend=100.0, impressions=1000.0)
    geos = pd.DataFrame({"geo": ["York", "Leeds", "hull"], "population": [1, 3, 9]})
    data = Dataset.from_frames(KPI, pd.concat([SPEND, tv]), geos=geos)
    assert data.national_spend.sum(axis=0).tolist() == [0, 1000]
    assert data.total_spend[:, 0, 1].tolist() == [75, 25]
    assert list(data.impressions) == ["tv"]
    assert data.impressions["tv"][:, 0].tolist() == [750, 250]


def test_a_national_kpi_takes_all_spend():
    data = Dataset.from_frames(KPI.groupby("date")[["kpi"]].sum(), SPEND)
    assert (data.geos, data.spend.sum(), data.national_spend.sum()) == (("national",), 100, 0)


def test_campaigns_add_up_and_frequency_is_weighted_by_reach():
    small = SPEND.assign(campaign="a", reach=100, frequency=1)
    data = Dataset.from_frames(
        KPI, pd.concat([small, small.assign(campaign="b", reach=300, frequency=5)])
    )
    assert (data.spend == 10).all()
    assert (data.reach["search"] == 400).all()
    assert (data.frequency["search"] == 4).all()


def test_absent_spend_is_zero_and_refunds_and_negative_revenue_are_accepted():
    data = Dataset.from_frames(KPI.assign(kpi=[-5, 0] * 10), SPEND[3:6].assign(spend=[5, -2, 1]))
    assert (data.spend.sum(), data.kpi.sum()) == (4, -50)


def test_controls_organic_events_and_counts():
    controls = pd.DataFrame({"date": WEEKS, "price": 2.0, "promo": ["none"] * 8 + ["Sale", "sale"]})
    events = pd.DataFrame(
        {
            "name": ["strike", "fire"],
            "start": "2024-01-08",
            "end": "2024-01-09",
            "geo": ["", "YORK"],
        }
    )
    data = Dataset.from_frames(
        KPI.assign(value_per_outcome=30), None, controls, None, events, organic=long(email=7)[:3]
    )
    assert list(data.controls) == ["price", "promo=Sale"]
    assert data.controls["promo=Sale"].tolist() == [[0] * 8 + [1, 1]] * 2
    assert data.organic["email"].sum() == 21
    assert [event.geo for event in data.events] == [None, "york"]
    assert data.kpi_kind == "count"
    assert (data.value_per_outcome == 30).all()


def test_every_gap_is_listed():
    geos = [f"g{number:02}" for number in range(20)]
    kpi = long(pd.date_range("2024-01-01", periods=30), geos, kpi=1.0)
    with pytest.raises(InputError) as error:
        Dataset.from_frames(kpi.drop([20 * (number + 1) + number for number in range(18)]))
    assert all(f"g{n:02} 2024-01-{n + 2:02}" in str(error.value) for n in range(18))


def changed(frame, column, value, row=3):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"kpi": KPI.rename(columns={"kpi": "kpis"})}, "no column 'kpi'. Did you mean 'kpis'"),
        ({"kpi": KPI.rename(columns={"geo": "region"})}, "name their column 'geo'"),
        ({"kpi": KPI.iloc[[*range(20), 4]]}, r"row 4: duplicate .*2024-01-15, geo leeds"),
        ({"kpi": KPI[:0]}, "at least two dates"),
        ({"kpi": KPI["kpi"]}, "must be a pandas DataFrame"),
        ({"kpi": changed(KPI, "kpi", None)}, "row 3: kpi is missing"),
        ({"kpi": changed(KPI, "kpi", "many")}, "row 3: kpi must be a number, not 'many'"),
        ({"kpi": changed(KPI, "kpi", np.inf)}, "row 3: kpi must be a finite number"),
        ({"kpi": changed(KPI, "geo", " ")}, "row 3: geo is missing"),
        ({"kpi": changed(KPI, "date", "01/02/2024")}, "row 3: date is '01/02/2024'"),
        ({"kpi": changed(KPI, "date", "2205-01-08")}, "row 3: date must be a date from 1900"),
        ({"kpi": changed(KPI, "date", "2042-01-06")}, "2042-01-06 lies years from"),
        ({"kpi": changed(KPI, "date", "2024-01-09")}, "one week apart, but not 2024-01-09"),
        ({"spend": changed(SPEND, "geo", "yrok")}, "Unknown geo 'yrok'. Did you mean 'york'"),
        ({"spend": SPEND.iloc[[*range(20), 0]]}, "spend, row 0: duplicate"),
        ({"spend": SPEND[:-4]}, "stale: it stops at 2024-02-19"),
        ({"spend": long(WEEKS - pd.Timedelta(days=1), channel="tv", spend=1)}, "Sunday.*Monday"),
        ({"spend": SPEND.assign(reach=-1)}, "reach must be zero or more"),
        (
            {"spend": long(WEEKS[-1:], range(501), spend=1).rename(columns={"geo": "channel"})},
            "500",
        ),
        ({"kpi": long(pd.date_range(*WEEKS[[0, -1]]), kpi=1), "spend": SPEND}, "a row each week"),
        ({"controls": long(price=1.0)[1:]}, "'price' is missing for leeds 2024-01-01"),
        ({"controls": changed(long(price=1.0), "price", "1.o")}, "row 3: price must be a finite"),
        ({"geos": pd.DataFrame({"geo": ["york"], "population": 1})}, "no population for leeds"),
        ({"kpi_kind": "orders"}, "must be 'revenue' or 'count'"),
    ],
)
def test_a_fault_is_named(tables, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_frames(**{"kpi": KPI, **tables})


def test_a_part_of_the_geos_keeps_its_share_of_what_is_national():
    rows = pd.MultiIndex.from_product(
        [pd.date_range("2024-01-01", periods=3), ["a", "b"]], names=["date", "geo"]
    ).to_frame(index=False)
    events = pd.DataFrame({"name": list("xyz"), "geo": ["a", "b", None]})
    data = Dataset.from_frames(
        rows.assign(kpi=range(6)),
        rows[::2].assign(geo=None, channel="tv", spend=8.0),
        rows.assign(price=range(6)),
        pd.DataFrame({"geo": ["a", "b"], "population": [1, 3]}),
        events.assign(start="2024-01-02", end="2024-01-02"),
    )
    part = data.in_geos(np.array([False, True]))
    assert (part.geos, [event.name for event in part.events]) == (("b",), ["y", "z"])
    assert part.kpi.tolist() == part.controls["price"].tolist() == [[1, 3, 5]]
    np.testing.assert_allclose(part.total_spend, data.total_spend[1:])
