import os
from pathlib import Path
from threading import Thread

import pytest


def pytest_sessionstart(session):
    """Compile while the first tests run, or each worker would later wait for the other's."""
    if session.config.pluginmanager.has_plugin("dsession"):  # the process that hands out tests
        from measurement.mmm.warmup import warm_up

        Thread(
            target=lambda: [warm_up(regional) for regional in (False, True)], daemon=True
        ).start()


@pytest.fixture(scope="session")
def reference():
    """The folder of public data sets with outside answers."""
    folder = os.environ.get("MEASUREMENT_REFERENCE_DATA")
    if not folder:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set MEASUREMENT_REFERENCE_DATA to the folder of reference data")
    return Path(folder).resolve()
