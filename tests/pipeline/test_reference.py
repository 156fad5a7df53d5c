"""`measurement run` on data that others made, by column mapping alone."""

import pandas as pd
import pytest
import yaml


def write(path, values):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(values))


def test_the_retailer_gets_a_converged_fit_and_a_plan(reference, tmp_path, cli):
    path, date = str(reference / "retailer" / "data.csv"), {"date": "wk_strt_dt"}
    sources = {
        "kpi": {"path": path, "columns": date | {"kpi": "sales"}},
        "spend": {"path": path, "columns": date | {"spend": "mdsp_*"}},
    }
    write(tmp_path / "measurement.yaml", {"sources": sources})
    done = cli("run", tmp_path)
    assert done.status == 0, done.out + done.err
    plan = pd.read_csv(tmp_path / "results" / "latest" / "plan.csv")
    assert len(plan) == 10
    assert plan["planned"].sum() == pytest.approx(plan["current"].sum())


def test_a_test_on_too_few_weeks_for_a_model_gives_the_published_estimate(reference, tmp_path, cli):
    path = str(reference / "tbr" / "salesandcost.csv")
    sources = {
        "kpi": {"path": path, "columns": {"kpi": "sales"}},
        "spend": {"path": path, "columns": {"spend": {"paid": "cost"}}},
        "missing_kpi": "zero",
    }
    groups = pd.read_csv(reference / "tbr" / "geoassignment.csv")
    test = {"start": "2015-02-16", "end": "2015-03-15", "method": "tbr"}
    test["treated"] = groups["geo"][groups["geo.group"] == 2].tolist()
    write(tmp_path / "measurement.yaml", {"sources": sources})
    write(tmp_path / "experiments" / "published.yaml", test)
    done = cli("run", tmp_path)
    assert done.status == 0, done.out + done.err
    read = pd.read_csv(tmp_path / "results" / "latest" / "experiments.csv").iloc[0]
    assert read["incremental"] == pytest.approx(147_337.1, abs=0.1)
    assert read["iroas"] == pytest.approx(2.946742, abs=1e-6)
    assert pd.read_csv(tmp_path / "results" / "latest" / "plan.csv").empty
