import math

import pytest

from measurement.report import formats
from measurement.report.formats import MINUS, MISSING, amount, ratio, signed
from measurement.report.intervals import Intervals, Mark
from measurement.report.measure import Measure, Span


@pytest.mark.parametrize(
    ("form", "value", "text"),
    [
        (amount, 0, "0"),
        (amount, 7.514, "7.51"),
        (amount, 12_345, "12,300"),
        (amount, 999_999, "1.00M"),
        (amount, -4.567e10, f"{MINUS}45.7bn"),
        (amount, math.nan, MISSING),
        (signed(amount), 1e-9, "0"),
        (signed(amount), -1e-9, "0"),
        (formats.exact, 12_345.6, "12,346"),
        (ratio, 1.2, "1.20"),
        (ratio, 0.00456, "0.0046"),
        (ratio, math.inf, "no limit"),
        (formats.tick, 1_250_000, "1.25M"),
        (formats.tick, 0.1 + 0.2, "0.3"),
        (formats.percent, -0.001, "0%"),
        (signed(formats.fine_percent), 0.0004, "+0.04%"),
        (formats.chance, 1, "over 99%"),
        (formats.chance, 0, "under 1%"),
        (formats.p_value, 0, "under 0.001"),
    ],
)
def test_numbers(form, value, text):
    assert form(value) == text


def test_lists_count_what_they_leave_out():
    assert [formats.listed("abcde"[:n]) for n in (0, 1, 2, 4, 5)] == [
        "",
        "a",
        "a and b",
        "a, b, c and d",
        "a, b, c and 2 more",
    ]


def test_long_names_keep_the_end_that_tells_them_apart():
    first, second = (formats.label(f"{'Paid social ' * 8}{year}", 20) for year in (2025, 2026))
    assert (len(first), first[:6], first[-4:], second[-4:]) == (20, "Paid s", "2025", "2026")


def test_a_cost_swaps_the_bounds_and_has_no_limit_where_the_return_may_be_nothing():
    assert Measure(1.0).text(Span(0.05, 0.04, 0.1)) == "20.00 (10.00 to 25.00)"
    assert Measure(1.0).text(Span(0.05, -0.01, 0.1)) == "20.00 (10.00 or more)"
    assert Measure(1.0).text(Span(-0.05, -0.1, -0.01)) == "no limit"


def test_one_huge_interval_does_not_flatten_the_others():
    spans = [Span(2, 1, 3), Span(1, 0.1, 500), Span(math.inf, 4, math.inf)]
    plot = Intervals([[Mark(span)] for span in spans], {})
    assert plot.position(3) - plot.position(1) > 40
    assert (plot.position(500), plot.shows(500), plot.shows(3)) == (100, False, True)
