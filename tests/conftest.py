import os
from pathlib import Path
from threading import Thread

import numpy as np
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


@pytest.fixture(scope="session")
def assert_true_gradient():
    """Compares a compiled model's gradient with finite differences of its density."""

    def check(program):
        position = program.start + 0.3 * np.random.default_rng(0).normal(size=len(program.start))
        steps = 1e-6 * np.eye(len(position))
        slopes = [
            program.evaluate(position + s)[0] - program.evaluate(position - s)[0] for s in steps
        ]
        assert program.evaluate(position)[1] == pytest.approx(
            np.array(slopes) / 2e-6, rel=1e-4, abs=1e-4
        )

    return check
