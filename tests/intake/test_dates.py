import numpy as np
import pandas as pd
import pytest

from measurement import InputError
from measurement.config.sources import Source
from measurement.intake.dates import read_dates


def read(texts, **settings):
    days = read_dates(pd.Series(list(texts), dtype=str), Source(**settings))
    return np.datetime_as_string(days, "D").tolist()


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-15", " 2024/1/15 ", "2024.01.15", "20240115", "15/01/2024", "1/15/2024"),
        *("15.01.24", "1/15/24", "15 Jan 2024", "15-JAN-24", "January 15th, 2024", "15Jan2024"),
        *("Mon, 15 Jan 2024", "2024-W03", "2024年1月15日", "45306", "45306.75", "1705320000"),
        *("2024-01-15T23:30:00-05:00", "2024-01-15 00:00:00.000 UTC", "1/15/2024 11:59 PM"),
        *("2024-01-15 - 2024-01-21", "Jan 15, 2024 \u2013 Jan 21, 2024", "1705320000000"),
    ],
)
def test_spellings(text):
    assert read([text, "2024-02-20"]) == ["2024-01-15", "2024-02-20"]


@pytest.mark.parametrize("text", ["2024-03", "03/2024", "March 2024", "Mar-24", "2024-03-01"])
def test_months(text):
    assert read([text]) == ["2024-03-01"]


@pytest.mark.parametrize("text", ["", "Total", "2024-02-30", "31/31/2024", "15 Jan", "123"])
def test_what_is_no_date(text):
    assert read([text, "2024-01-15"]) == ["NaT", "2024-01-15"]


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d"])
@pytest.mark.parametrize("frequency", ["D", "W", "MS"])
def test_the_whole_column_settles_the_order(layout, frequency):
    dates = pd.date_range("2023-01-01", periods=40, freq=frequency)
    assert read(dates.strftime(layout)) == list(dates.strftime("%Y-%m-%d"))


def test_an_order_that_cannot_be_settled_names_the_setting():
    texts = [f"{month:02}/01/2024" for month in range(1, 13)]
    with pytest.raises(InputError, match=r"'02/01/2024'.*date_order"):
        read(texts)
    assert read(texts, date_order="month_first")[1] == "2024-02-01"
    assert read(texts, date_order="day_first")[1] == "2024-01-02"


def test_a_time_zone_moves_stamped_times_to_the_local_day():
    texts = ["2024-01-14T23:00:00Z", "2024-07-14 22:00:00+00", "2024-01-14 23:30:00"]
    assert read(texts, timezone="Europe/Berlin") == ["2024-01-15", "2024-07-15", "2024-01-14"]
