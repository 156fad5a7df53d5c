"""Files as people save them, read as far as typed rows."""

import gzip
import io
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pytest
from openpyxl import Workbook

from measurement import InputError
from measurement.intake import readers, table
from measurement.intake.findings import Findings
from measurement.intake.layout import wanted_names
from measurement.intake.locate import locate
from measurement.intake.observations import observations_in

CLEAN = """date,geo,channel,spend
2024-01-13,Köln,tv,1234.5
2024-01-14,NA,tv,-20
2024-01-14,01234,tv,7
"""
ROWS = [
    ("2024-01-13", "Köln", "tv", 1234.5),
    ("2024-01-14", "NA", "tv", -20),
    ("2024-01-14", "01234", "tv", 7),
]
HEADER, *LINES = CLEAN.splitlines(keepends=True)
GERMAN = (
    "Date ;GEO; Channel;Spend\n13.01.2024; Köln ;tv;1.234,50 €\n"
    "14.01.2024;NA;tv;(20,00 €)\n14.01.2024;01234;tv;7 €\n"
)


@pytest.fixture
def read(project):
    def run(content, name="spend.csv", **source):
        warehouse = project({name: content}, spend=source)
        located, findings, found = locate(warehouse.folder, warehouse.settings)[1], Findings(), []
        wanted = wanted_names("spend", located.source)
        for one in readers.read_file(located.paths()[0], name, located.source, wanted):
            for series, rows in observations_in(one, located, findings):
                rows = rows.join(series, on="series_id").astype({"date": str})
                found += rows[["date", "geo", "name", "value"]].itertuples(index=False, name=None)
        if findings.faults:
            raise InputError("\n".join(findings.faults))
        return found

    return run


def workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "separator hint": "sep=;\n" + GERMAN,
    "title rows": 'Spend report\nDate,"Jan 13, 2024",to,today,by,region\n\n' + CLEAN,
    "units row": HEADER + ",,,EUR\n" + "".join(LINES),
    "blank rows": HEADER + "\n,,,\n".join(LINES) + "  \n\n",
    "total row": CLEAN + "Total,,,1221.5\n",
    "total under another column": CLEAN + ",,Grand total:,1221.5\n",
    "total without a label": CLEAN + ",,,1221.5\n",
    "footnote": CLEAN + "Exported on 2024-02-01\n",
    "joined exports": HEADER + LINES[0] + HEADER + LINES[1] + LINES[2],
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "quotes": CLEAN.replace("1234.5", '"$1,234.50"').replace(",tv", ', "tv"'),
}


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(read, form):
    assert read(SAVED[form]) == ROWS


def test_other_formats(read):
    assert read(gzip.compress(GERMAN.encode()), "spend.csv.gz") == ROWS
    assert read(CLEAN.replace(",", "\t"), "Spend.TSV") == ROWS
    frame = pd.DataFrame(ROWS, columns=["date", "geo", "channel", "spend"])
    frame["date"] = pd.to_datetime(frame["date"]).dt.tz_localize("Asia/Tokyo")
    assert read(frame.to_parquet(), "spend.parquet") == ROWS
    exact = frame.assign(spend=[Decimal("1234.5"), Decimal("-20.0"), Decimal("7.0")])
    assert read(exact.astype({"geo": "category"}).to_parquet(), "spend.parquet") == ROWS


def test_another_encoding_is_a_setting(read):
    data = CLEAN.replace("Köln", "Москва").encode("cp1251")
    assert read(data, encoding="cp1251")[0][1] == "Москва"


def test_a_workbook_with_notes_titles_and_numbers_as_text(read):
    rows = [
        ["TV plan"],
        [],
        [None, "Date", "Geo", "Channel", "Spend"],
        [None, datetime(2024, 1, 13, 18), "NO", "tv", 1.234],
        [None, "14/01/2024", 501, "tv", "1.234,5"],
        [None, "Total", None, None, 1235.734],
    ]
    found = read(workbook(Notes=[["Read me", "first"]], Plan=rows), "spend.xlsx")
    assert found == [("2024-01-13", "NO", "tv", 1.234), ("2024-01-14", "501", "tv", 1234.5)]


def test_like_sheets_must_be_chosen(read):
    sheets = {f"Q{n}": [["date", "channel", "spend"], [date(2024, n, 1), "tv", n]] for n in (1, 2)}
    with pytest.raises(InputError, match="Q1, Q2 all look like the data"):
        read(workbook(**sheets), "spend.xlsx")
    assert len(read(workbook(**sheets), "spend.xlsx", sheet="*")) == 2
    assert read(workbook(**sheets), "spend.xlsx", sheet="q2") == [("2024-02-01", "", "tv", 2)]


def test_a_spreadsheets_error_is_not_a_blank(read):
    data = workbook(Plan=[["date", "tv", "radio"], [date(2024, 1, 1), "#DIV/0!", None]])
    with pytest.raises(InputError, match=r"\[Plan\], row 2: tv is '#DIV/0!', not a number"):
        read(data, "spend.xlsx", columns={"spend": "*"})


def test_wide_by_geo(read):
    text = "date,leeds,york\n2024-01-01,5,\n"
    found = read(text, channel="tv", columns={"spend": "*"})
    assert found == [("2024-01-01", "leeds", "tv", 5), ("2024-01-01", "york", "tv", 0)]


def test_dates_across_the_top(read):
    rows = [["Channel", date(2024, 1, 1), date(2024, 1, 8), "Total"], ["tv", 5, None, 5]]
    found = read(workbook(Plan=[*rows, ["Total", 5, 0, 5]]), "spend.xlsx", columns={"date": "*"})
    assert found == [("2024-01-01", "", "tv", 5), ("2024-01-08", "", "tv", 0)]


def test_where_keeps_some_rows(read):
    assert read(CLEAN, where={"Geo": ["na", "01234"]}) == ROWS[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "spend.csv is empty"),
        (HEADER, "a header but no data"),
        (CLEAN.replace("spend", "spent"), r"no column 'spend'. Did you mean 'spent'.*columns:"),
        (CLEAN.replace("channel", "spend"), "no column 'channel'"),
        (CLEAN.replace("geo", "Spend"), "two columns named 'spend'"),
        ("Title\n\n" + CLEAN.replace("-20", "twenty"), "row 5: spend is 'twenty', not a number"),
        (CLEAN.replace("-20", ""), "row 3: spend is empty.*blank_is_zero"),
        (CLEAN.replace("-20", "n/a"), "row 3: spend is 'n/a'"),
        (CLEAN.replace("1234.5", "1,234.5"), "row 2: more cells than the header"),
        (CLEAN + LINES[0] * 200 + "2024-01-15,a,tv,1,2,3\n", "line 205"),
        (CLEAN.replace("NA", '"NA'), "stray quote"),
        (CLEAN.replace("NA", '"NA').replace("234,", '234",'), "row 3: a stray quote runs on"),
        (CLEAN.replace("2024-01-13", ""), "row 2: date is empty, not a date"),
        (CLEAN + ",,,999\n", "row 5: date is empty"),
        (CLEAN.replace("2024-01-13", "2205-01-13"), "row 2: .*year mistyped"),
        (CLEAN.replace("-20", "$20").replace(",7", ",€7"), r"amounts are in \$ and €"),
        (GERMAN.replace(",50", "").replace(",00", ""), r"'1.234'.*decimal.*sources.spend"),
    ],
)
def test_a_fault_names_its_place_and_remedy(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["spend.xlsx", "spend.parquet", "spend.csv.gz"])
def test_a_damaged_file(read, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read(gzip.compress(CLEAN.encode())[:-20], name)


def test_limits_count_unpacked_bytes_and_rows(read, monkeypatch):
    monkeypatch.setattr(readers, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match=r"bytes: .* above the limit of 10,000"):
        read(gzip.compress(CLEAN.encode() * 1000), "spend.csv.gz")
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="rows: 4 is above the limit of 2"):
        read(CLEAN)
