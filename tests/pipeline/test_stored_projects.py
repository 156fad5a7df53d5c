"""Projects that earlier releases stored. If one fails here, mend the code, not the archive."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

import measurement as ms
from measurement.storage import FORMAT_VERSION
from measurement.workflow import model


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_project_opens_rolls_back_and_refreshes(version, tmp_path, cli, folder_at):
    with tarfile.open(Path(__file__).parent / "stored" / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = folder_at(tmp_path / "brand")
    store = folder.path / ".measurement" / "store"
    kinds = {type(ms.load(store / key)).__name__ for key in folder.stored()}
    assert {"Dataset", "Reading", "StructuralFit", "MMMFit", "Plan", "Outlook"} <= kinds

    fit = model.accepted_fit(folder.project).value
    pd.testing.assert_series_equal(fit.returns()["roas"], folder.table("channels")["roas"])
    assert cli("plan", folder, "--budget-change", 0.1).status == 0
    assert cli("rollback", folder).status == 0
    assert folder.champion() == folder.project.history.get(1).results["fit"]

    folder.write_data()
    refresh = folder.refresh()
    assert (refresh.number, "2 new weeks" in refresh.reason) == (3, True)
