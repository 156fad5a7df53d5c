import numpy as np
import pandas as pd
import pytest

from measurement import InputError
from measurement.intake.numbers import Amounts, decimal_mark


def read(texts, delimiter=","):
    amounts = Amounts.of(pd.Series(texts, dtype=str))
    return amounts.values(decimal_mark([amounts], delimiter)).tolist()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("1 234,5", 1234.5),
        ("1\u202f234\xa0567,5", 1234567.5),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        (" $ 1,234.50 ", 1234.5),
        ("1.234,50 €", 1234.5),
        ("R$ 12,5", 12.5),
        ("12.5 usd", 12.5),
        ("kr. 12,5", 12.5),
        ("(12.5)", -12.5),
        ("$(12.5)", -12.5),
        ("(£12.5)", -12.5),
        ("-$12.5", -12.5),
        ("12.5-", -12.5),
        ("\u221212.5", -12.5),
        ("+12.5", 12.5),
        (".5", 0.5),
        ("1.25E+03", 1250),
        ("1,25E+03", 1250),
        ("\uff11\uff12", 12),
        ("12.5%", 0.125),
    ],
)
def test_spellings(text, value):
    assert read([text, "7"], ";") == [value, 7]


@pytest.mark.parametrize(
    "text", ["5K", "1.2M", "5k€", "12 approx", "1,2,3", "1 2", "(5", "--5", "inf", "1e999", "#REF!"]
)
def test_what_is_no_number_is_not_guessed(text):
    assert np.isnan(read([text, "1.5"])[0])


@pytest.mark.parametrize(
    ("texts", "delimiter", "values"),
    [
        (["12.500", "3,5"], ";", [12500, 3.5]),
        (["12.500", "3.5"], ";", [12.5, 3.5]),
        (["1,234", "950"], ",", [1234, 950]),
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1"] * 30_000 + ["1.6"], ",", [1] * 30_000 + [1.6]),
        ([*map(str, range(30_000)), "€ 1,6"], ";", [*range(30_000), 1.6]),
    ],
)
def test_the_whole_column_settles_the_mark(texts, delimiter, values):
    assert read(texts, delimiter) == values


@pytest.mark.parametrize(
    ("texts", "delimiter"),
    [(["12.500"], ";"), (["1,234"], "\t"), (["12.500", "950"], ","), (["1.5", "1,5"], ",")],
)
def test_a_truly_ambiguous_column_names_the_setting(texts, delimiter):
    with pytest.raises(InputError, match="decimal:"):
        read(texts, delimiter)
