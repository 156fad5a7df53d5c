"""Writes format-N.tar.xz, a small project as this release stores it: `python make.py`.

Run it when the format version goes up, and keep the older archives: every release must open all.
"""

import runpy
import tarfile
import tempfile
from pathlib import Path

from measurement.storage import FORMAT_VERSION

HERE = Path(__file__).parent
Folder = runpy.run_path(str(HERE.parent / "conftest.py"))["Folder"]
# The warehouse and the state of Dagster and MLflow are made again when they are missing.
KEPT = ("measurement.yaml", "data", "experiments", "results/history", "results/latest")


def anonymous(member):
    if "/.lock" in member.name:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


with tempfile.TemporaryDirectory() as scratch:
    folder = Folder(Path(scratch, "brand")).create()
    for plan in ({}, {"max_change": 0.1}):
        folder.configure(plan=plan)
        assert folder.refresh().status == "accepted"
    with tarfile.open(HERE / f"format-{FORMAT_VERSION}.tar.xz", "w:xz") as archive:
        for name in (*KEPT, ".measurement/store"):
            archive.add(folder.path / name, f"brand/{name}", filter=anonymous)
