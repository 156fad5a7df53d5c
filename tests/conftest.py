import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public data sets with outside answers."""
    folder = os.environ.get("MEASUREMENT_REFERENCE_DATA")
    if not folder:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set MEASUREMENT_REFERENCE_DATA to the folder of reference data")
    return Path(folder).resolve()
