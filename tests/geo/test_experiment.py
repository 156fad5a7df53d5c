from datetime import date

import pandas as pd
import pytest
import yaml

import measurement as ms
from measurement.config.sources import SourcesSettings
from measurement.experiment import Effect, evidence_from_dict

TEST = {"id": "q1", "treated": ["leeds"], "start": "2025-03-03", "end": "2025-03-30"}
STUDY = {"id": "v", "channels": ["video"], "start": "2024-05-06", "end": "2024-06-30"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"end": "2025-03-01"}, "before start"),
        ({"cooldown_end": "2025-03-29"}, "before end"),
        ({"start": "03/04/2025"}, "day or its month first.*year-month-day"),
        ({"start": "soon"}, "not a date"),
        ({"end": "9999-12-31"}, "outside the years"),
        ({"treated": []}, "at least one geo"),
        ({"treated": ["leeds", "Leeds "]}, "listed twice"),
        ({"treated": [False]}, "quotes"),
        ({"control": ["LEEDS", "york"]}, "more than one of"),
        ({"national": True}, "no treated or control"),
        ({"threshold": {"iroas": 1, "lift": 0.1}}, "one of iroas"),
        ({"pairs": [["york", "hull"]]}, "one treated and one control"),
        ({"cells": [{"name": "a", "treated": ["york"]}]}, "differs from the cells"),
        ({"excluded_dates": [["2025-02-02", "2025-02-01"]]}, "first day, last day"),
        ({"treatd": ["york"]}, "Did you mean 'treated'"),
    ],
)
def test_a_faulty_experiment_names_its_fault(fields, message):
    with pytest.raises(ms.InputError, match=message):
        ms.Experiment(**TEST | fields)


def test_fields_are_taken_as_people_type_them():
    typed = {"treated": "leeds", "kind": "Go-dark", "start": 20250303, "threshold": "1.5"}
    test = ms.Experiment(**TEST | typed | {"end": pd.Timestamp("2025-03-30 18:00")})
    assert test == ms.Experiment(**TEST, kind="go_dark", threshold=Effect(iroas=1.5))


@pytest.mark.parametrize(
    "day", ["2025/3/30", "30.03.2025", "3/30/2025", "30 March 2025", "Mar 30, 2025"]
)
def test_a_date_may_have_any_spelling_that_means_one_day(day):
    test = ms.Experiment(**TEST | {"end": day}, excluded_dates=day)
    assert test.end == SourcesSettings(end=day).end == date(2025, 3, 30)
    assert test.excluded_dates == ((test.end, test.end),)


def test_a_test_with_cells_survives_a_yaml_file_and_splits():
    cells = [{"name": "dark", "treated": ["01234"]}, {"name": "up", "treated": ["NO"]}]
    cells[1] |= {"kind": "heavy_up", "channels": ["video"]}
    test = ms.Experiment(
        **TEST | {"treated": []}, cells=cells, kind="go_dark", channels=["search"], draft=True
    )
    assert evidence_from_dict(yaml.safe_load(yaml.safe_dump(test.to_dict()))) == test
    dark, up = test.split()
    assert (dark.treated, dark.excluded, dark.channels) == (("01234",), ("NO",), ("search",))
    assert (up.id, up.kind, up.channels) == ("q1.up", "heavy_up", ("video",))


def test_status_follows_the_last_day_of_data():
    test = ms.Experiment(**TEST, cooldown_end="2025-04-06")
    days = [date(2025, 3, 2), date(2025, 3, 3), date(2025, 4, 5), date(2025, 4, 6)]
    assert list(map(test.status, days)) == ["planned", "running", "running", "finished"]
    assert test.override({"draft": True}).status(days[-1]) == "draft"


@pytest.mark.parametrize(
    ("result", "measure"),
    [
        ({"roas": 2, "roas_se": 0.5}, "roas"),
        ({"roas_interval": [1.02, 2.98], "level": 0.95}, "roas"),
        ({"incremental": 2, "incremental_interval": [1.1776, 2.8224]}, "incremental"),
    ],
)
def test_a_study_gives_its_estimate_however_it_was_stated(result, measure):
    study = evidence_from_dict(STUDY | result)
    assert study.measure == measure
    assert (study.estimate, study.se) == pytest.approx((2, 0.5), abs=1e-3)


@pytest.mark.parametrize(
    "result",
    [
        {},
        {"roas": 2},
        {"roas_se": 1},
        {"roas": 2, "roas_se": 0},
        {"roas": float("nan"), "roas_se": 1},
        {"roas": 4, "roas_interval": [1, 3]},
        {"roas": 2, "roas_se": 1, "incremental": 5},
        {"roas": 2, "roas_se": 1, "spend_change": 0},
    ],
)
def test_a_study_needs_one_sound_result(result):
    with pytest.raises(ms.InputError):
        ms.LiftStudy(**STUDY, **result)
