"""Random brands, exported in random ways: every amount must arrive where it belongs."""

import numpy as np
import pandas as pd
import pytest

GEOS = ["NA", "NO", "01234", "São Paulo", "o'hare", "New York"]
RATE = 1.25


def written(frame, random):
    """The frame as some person or program might save it."""
    frame = frame.sample(frac=1, random_state=random)
    amount, european = frame.columns[-1], random.random() < 0.5
    forms = ["{:.2f}", "{:,.2f}", "€{:,.2f}", "{:,.2f} EUR"]
    form, minus = random.choice(forms), random.choice(["-{}", "({})"])
    text = frame[amount].map(lambda x: minus.format(form.format(-x)) if x < 0 else form.format(x))
    layout = random.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%dT08:00:00Z"])
    frame = frame.assign(
        date=frame["date"].dt.strftime(str(layout)),
        geo=[geo if random.random() < 0.8 else f" {geo.upper()} " for geo in frame["geo"]],
        **{amount: text.str.translate(str.maketrans(".,", ",.")) if european else text},
    )
    separator = ";" if european else random.choice([",", "\t"])
    body = frame.to_csv(index=False, sep=separator, lineterminator=random.choice(["\n", "\r\n"]))
    total = "Total" + separator * (frame.shape[1] - 1) + "1\n"
    whole = random.choice(["", "Export\n\n"]) + body + random.choice(["", "\n", total])
    return whole.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(20))
def test_totals_are_conserved(load, table, seed):
    random = np.random.default_rng(seed)
    geos = sorted(random.choice(GEOS, random.integers(2, 7), replace=False).tolist())
    start = pd.Timestamp("2023-12-01") + pd.Timedelta(days=random.integers(400))
    days = int(random.integers(60, 100))
    shape = (days, len(geos))

    def amounts():
        return random.normal(900, 700, shape).round(2)

    kpi, campaigns = amounts(), {name: amounts() for name in ("s_brand", "s_other", "v_1")}
    for values in campaigns.values():
        values[1:-1][random.random(shape)[1:-1] < 0.2] = 0
    rows = pd.concat(
        table(start, days, "D", geos, campaign=name, spend=values.ravel())
        for name, values in campaigns.items()
    ).query("spend != 0")
    cut, overlap = start + pd.Timedelta(days=30), pd.Timedelta(days=random.integers(10))
    early = rows[rows["date"] < cut + overlap]
    early = early.assign(spend=early["spend"] + (early["date"] >= cut))  # restated later
    weeks = pd.date_range(start - pd.Timedelta(days=random.integers(7)), periods=16, freq="7D")
    tv = pd.DataFrame({"date": weeks, "geo": "", "spend": random.uniform(1, 9e4, 16).round(2)})
    files = {
        "kpi.csv": written(table(start, days, "D", geos, kpi=kpi.ravel()), random),
        "ads_z.csv": written(early, random),
        "ads_a.csv": written(rows[rows["date"] >= cut], random),
        "tv.csv": written(tv, random),
        "rates.csv": f"currency,rate\nEUR,{RATE}\n",
    }
    sources = [
        {"path": "data/ads_*.csv", "channels": {"search": "s_*", "video": "v_*"}},
        {"path": "data/tv.csv", "channel": "tv", "currency": "EUR"},
    ]
    warehouse = load(files, spend=sources, currency="USD")

    daily, weekly = warehouse.load_dataset("data"), warehouse.load_dataset("model")
    order = daily.geo_positions(geos)
    search = campaigns["s_brand"] + campaigns["s_other"]
    tv_by_day = np.repeat(tv["spend"].to_numpy() * RATE / 7, 7)[(start - weeks[0]).days :][:days]
    np.testing.assert_allclose(daily.kpi[order], kpi.T)
    np.testing.assert_allclose(daily.spend[order, :, 0], search.T, atol=1e-9)
    np.testing.assert_allclose(daily.spend[order, :, 2], campaigns["v_1"].T)
    np.testing.assert_allclose(daily.national_spend[:, 1], tv_by_day)

    whole = daily.between(weekly.dates[0], weekly.last_day)
    assert days - 12 <= len(whole.dates) == 7 * len(weekly.dates)
    np.testing.assert_allclose(weekly.kpi, whole.kpi.reshape(len(geos), -1, 7).sum(axis=2))
    np.testing.assert_allclose(weekly.total_spend.sum((0, 1)), whole.total_spend.sum((0, 1)))

    summary = warehouse.summary()
    expected = {
        "search": search.sum(),
        "tv": tv["spend"].sum() * RATE,
        "video": campaigns["v_1"].sum(),
    }
    assert summary.kpi_total == pytest.approx(kpi.sum())
    assert summary.spend_total == pytest.approx(expected)
    ledger = summary.sources.eval("read + exchange - replaced - left_out - in_marts")
    np.testing.assert_allclose(ledger, 0, atol=1e-6)
