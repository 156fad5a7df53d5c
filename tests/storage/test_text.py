import csv
import io
import re

import numpy as np
import pandas as pd

from measurement.storage.text import csv_bytes, safe_name


def test_names_that_a_spreadsheet_would_compute_stay_text_and_numbers_stay_numbers():
    frame = pd.DataFrame(
        {"=sum": [-1.5, np.nan], "note": ["\t@home", 'a,"b"\nc'], "both": [("-x", "y"), ()]},
        pd.Index(["=1+1", "+44"], name="channel"),
    )
    assert list(csv.reader(io.StringIO(csv_bytes(frame).decode("ascii")))) == [
        ["channel", "'=sum", "note", "both"],
        ["'=1+1", "-1.5", "'\t@home", "'-x, y"],
        ["'+44", "", 'a,"b"\nc', ""],
    ]


def test_dates_are_days_and_other_alphabets_get_the_mark_that_excel_needs():
    frame = pd.DataFrame(
        {"geo": ["Zürich", "Genève"], "date": pd.to_datetime(["2025-01-06", None])}
    )
    assert csv_bytes(frame) == "\ufeffgeo,date\nZürich,2025-01-06\nGenève,\n".encode()


def test_safe_names_are_plain_and_distinct():
    names = ["tv", "TV (UK)", "TV [UK]", "../tv", "..", "", "日本", "中国", "x" * 300, "x" * 301]
    safe = [safe_name(name) for name in names]
    assert safe[0] == "tv"
    assert len(set(safe)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9][\w-]{0,70}", name, re.ASCII) for name in safe)
