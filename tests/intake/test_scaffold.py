import re

import pandas as pd
import pytest

from measurement import Experiment, InputError
from measurement.config.project import ProjectSettings
from measurement.intake.scaffold import init_project
from measurement.intake.yaml_file import read_yaml
from measurement.storage.warehouse import Warehouse


def settings_of(folder):
    return ProjectSettings(**read_yaml(folder / "measurement.yaml"))


def test_the_template_is_valid_as_written_and_with_its_examples_switched_on(tmp_path):
    init_project(tmp_path)
    assert settings_of(tmp_path) == ProjectSettings()
    path = tmp_path / "measurement.yaml"
    head, examples = path.read_text().split("\nsources:")
    path.write_text(head + "\nsources:" + re.sub(r"(?m)^( *)# ", r"\1", examples))
    assert len(settings_of(tmp_path).sources.spend) == 2
    assert Experiment(**read_yaml(tmp_path / "experiments/drafts/example.yaml")).kind == "go_dark"
    with pytest.raises(InputError, match="already exists"):
        init_project(tmp_path)


def test_a_teams_exports_load_from_the_guess(tmp_path, table, build):
    orders = pd.concat([table(shop=name, net_revenue=50.0) for name in ("web", "app")])
    orders.set_axis(["order_date", "city", "shop", "net_revenue"], axis=1).to_csv(
        tmp_path / "backend.csv", index=False, sep=";", decimal=","
    )
    ads = table(**{"Campaign name": "a", "Cost per result": 9, "Amount spent (GBP)": 2.0})
    ads = ads.assign(Conversions=1).rename(columns={"date": "Day", "geo": "Region"})
    for name, part in (("meta_2024-01-20.csv", ads[:40]), ("meta_2024-01-28.csv", ads[30:])):
        (tmp_path / name).write_text("Ads report\n\n" + part.to_csv(index=False))
    weeks = pd.date_range("2024-01-07", periods=4, freq="7D")
    offline = pd.DataFrame({"Week ending": weeks, "TV": 70, "Radio": 7, "Total": 77})
    offline.to_excel(tmp_path / "offline media.xlsx", index=False)

    said = init_project(tmp_path / "brand", sorted(tmp_path.glob("*.*")))
    summary = build(
        Warehouse(tmp_path / "brand", settings_of(tmp_path / "brand").sources)
    ).summary()
    assert (summary.kpi_total, summary.geos) == (5600, ("leeds", "york"))
    assert summary.spend_total == {"Radio": 28, "TV": 280, "meta": 112}
    assert "not used: 'Cost per result', 'Conversions'" in said
    assert "each column is a channel" in said


@pytest.mark.parametrize(
    ("name", "kpi", "channels"),
    [("meridian/geo_all_channels", "conversions", 5), ("retailer/data", "sales", 10)],
)
def test_wide_public_files_load_from_the_guess(tmp_path, reference, build, name, kpi, channels):
    init_project(tmp_path, [reference / f"{name}.csv"])
    data = build(Warehouse(tmp_path, settings_of(tmp_path).sources)).load_dataset()
    assert data.kpi.sum() == pytest.approx(pd.read_csv(reference / f"{name}.csv")[kpi].sum())
    assert len(data.channels) == len(data.impressions) == channels


def test_a_file_that_cannot_be_read_leaves_no_project(tmp_path):
    with pytest.raises(InputError, match="is not a file"):
        init_project(tmp_path / "brand", [tmp_path / "absent.csv"])
    assert not (tmp_path / "brand").exists()


def test_a_geo_column_of_any_name_is_known_by_the_other_files_places(tmp_path, table, build):
    sales = table(geos=("Bayern", "Berlin", "Bremen"), Umsatz=5).rename(columns={"geo": "Gebiet"})
    sales.to_csv(tmp_path / "shop.csv", index=False)
    table(geos=("berlin", "bremen"), cost=1).to_csv(tmp_path / "search.csv", index=False)
    init_project(tmp_path, sorted(tmp_path.glob("*.csv")))
    sources = settings_of(tmp_path).sources
    assert build(Warehouse(tmp_path, sources)).summary().geos == ("Bayern", "Berlin", "Bremen")
    assert "duplicates" not in (tmp_path / "measurement.yaml").read_text()


def test_rows_that_are_added_up_for_want_of_a_geo_are_pointed_out(tmp_path, table):
    sales = table(geos=("web", "app"), revenue=5).rename(columns={"geo": "shop"})
    sales.to_csv(tmp_path / "shop.csv", index=False)
    table(cost=1).to_csv(tmp_path / "search.csv", index=False)
    said = init_project(tmp_path, sorted(tmp_path.glob("*.csv")))
    assert "NO GEO COLUMN WAS FOUND" in said
    assert "geo: shop" not in said
