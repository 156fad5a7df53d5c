import json
import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import measurement as ms
from measurement.check import Check
from measurement.config.model import ModelSettings
from measurement.storage.saved import fingerprint

AWKWARD = ["=TV (UK) & [more]", "a/b", "NA", "01234", "Zürich"]


def round_trip(value, tmp_path):
    ms.save(value, tmp_path / "result")
    loaded = ms.load(tmp_path / "result")
    assert fingerprint(loaded) == fingerprint(value)
    return loaded


@pytest.fixture
def posterior():
    rng = np.random.default_rng(0)
    return xr.Dataset(
        {
            "roas": (("chain", "draw", "channel"), rng.normal(size=(2, 50, 5))),
            "level": (("chain", "draw", "date"), rng.normal(size=(2, 50, 2)).astype("float32")),
            "diverging": (("chain", "draw"), rng.random((2, 50)) < 0.1),
        },
        coords={"channel": AWKWARD, "date": np.array(["2024-01-01", "2024-01-08"], "M8[s]")},
        attrs={"sampler": {"tune": 3}},
    )


@pytest.mark.parametrize(
    "value",
    [
        0.1 + 0.2,
        float("-inf"),
        np.float32(0.1),
        np.bool_(True),
        np.datetime64("2024-01-01"),
        date(2024, 2, 29),
        datetime(2024, 2, 29, 1, 2, tzinfo=UTC),
        pd.Timestamp("2024-01-01").as_unit("s"),
        (1, [2, (3,)], {"$": "tuple", "file": None, "items": {"fields": 1}}),
        Check("r_hat", False, "<b>", blocking=True),
        ms.Estimate(1.0, 0.5, float("inf"), 0.2),
        ModelSettings(channels={"a/b": {"roas": {"lower": 1, "upper": 2}}}),
    ],
    ids=repr,
)
def test_plain_values_come_back_equal_and_of_the_same_type(value, tmp_path):
    loaded = round_trip(value, tmp_path)
    assert loaded == value
    assert type(loaded) is type(value)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(
            {
                "roas": [0.1, np.nan, np.inf, -0.0, 1e-300],
                "tested": [True, False, True, True, False],
                "channels": [("a", "b"), (), None, "text", 3],
                "day": [date(2024, 1, 1)] * 5,
                "moment": np.array(["2024-01-01"] * 4 + ["NaT"], "M8[s]"),
                "kind": pd.Categorical(list("babab"), categories=["b", "a"]),
                "note": ["", None, "NA", "x", "y"],
            },
            index=pd.Index(AWKWARD, name="channel"),
        ),
        pd.DataFrame(np.eye(2), index=pd.date_range("2024-01-01", periods=2, freq="7D")),
        pd.DataFrame(
            {"x": [1, 2]}, pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["geo", "lag"])
        ),
        pd.DataFrame([[1, 2]], columns=["same", "same"], index=pd.Index(["a"], name="same")),
        pd.DataFrame(columns=["a", "b"]),
        pd.DataFrame(index=["a", "b"]),
        pd.DataFrame(),
    ],
)
def test_tables_come_back_exactly(frame, tmp_path):
    pd.testing.assert_frame_equal(round_trip(frame, tmp_path), frame, check_exact=True)


def test_series_and_arrays_come_back_exactly(tmp_path):
    value = {
        "Series": pd.Series([1.5, 2.5], index=["a", "b"], name="spend"),
        "series": np.arange(6, dtype="int32").reshape(2, 3).T,
        "SERIES": np.array([("a", 1), None], dtype=object),
    }
    loaded = round_trip(value, tmp_path)
    pd.testing.assert_series_equal(loaded["Series"], value["Series"])
    np.testing.assert_array_equal(loaded["series"], value["series"], strict=True)
    assert loaded["SERIES"].tolist() == [("a", 1), None]


def test_a_posterior_comes_back_exactly_and_arviz_reads_its_file(posterior, tmp_path):
    xr.testing.assert_identical(
        round_trip({"posterior": posterior}, tmp_path)["posterior"], posterior
    )
    import arviz

    opened = arviz.from_netcdf(str(tmp_path / "result" / "posterior.nc"))
    np.testing.assert_array_equal(opened.posterior["roas"], posterior["roas"])


def test_the_fingerprint_is_the_same_in_a_new_process_and_sees_one_changed_cell(tmp_path):
    frame = pd.DataFrame({"geo": ["a", "b"], "kpi": [1.0, 2.0]})
    ms.save(frame, tmp_path / "frame")
    code = "from measurement.storage.saved import *; print(fingerprint(load('frame')))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == fingerprint(frame)
    assert fingerprint(frame.assign(kpi=[1.0, 2.0 + 1e-15])) != fingerprint(frame)


def test_saving_replaces_a_result_but_never_other_files(tmp_path):
    ms.save({"old": np.ones(2)}, tmp_path / "result")
    ms.save(2, tmp_path / "result")
    assert ms.load(tmp_path / "result") == 2
    (tmp_path / "result" / "notes.txt").write_text("mine")
    for path in (tmp_path / "result", tmp_path / "result" / "notes.txt", tmp_path):
        with pytest.raises(ms.InputError, match="Choose another path"):
            ms.save(3, path)
    assert (tmp_path / "result" / "notes.txt").read_text() == "mine"


def test_a_failed_save_keeps_the_earlier_result(tmp_path):
    ms.save(1, tmp_path / "result")
    with pytest.raises(TypeError, match="Cannot store"):
        ms.save({"function": print}, tmp_path / "result")
    assert ms.load(tmp_path / "result") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["result"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pathlib:Path", "no part of this package"),
        ("measurement.storage.saved:Path", "no part of this package"),
        ("measurement.storage.saved:save", "no result class"),
        ("measurement.check:Gone", "this release lacks"),
    ],
)
def test_only_this_packages_result_classes_load(name, message, tmp_path):
    tree = {"$": "record", "class": name, "fields": {}}
    (tmp_path / "result.json").write_text(json.dumps({"format": 1, "result": tree}))
    with pytest.raises(ms.InputError, match=message):
        ms.load(tmp_path)


def test_missing_damaged_and_newer_results_say_what_to_do(tmp_path):
    with pytest.raises(ms.InputError, match="no saved result"):
        ms.load(tmp_path)
    ms.save(np.ones(3), tmp_path / "result")
    (tmp_path / "result" / "value.npy").write_bytes(b"")
    with pytest.raises(ms.InputError, match="cannot be read"):
        ms.load(tmp_path / "result")
    (tmp_path / "result.json").write_text('{"format": 99, "result": 1}')
    with pytest.raises(ms.InputError, match="Upgrade"):
        ms.load(tmp_path)
