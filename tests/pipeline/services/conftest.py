import os
import shutil
import time

import pytest
import requests


@pytest.fixture(scope="session")
def require():
    """Gives a program or a setting back. Without it a test is skipped or, in CI, fails."""

    def found(value, what):
        if not value:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return value

    return found


@pytest.fixture
def until():
    def wait(condition, what, seconds=600):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.5)
        return result

    return wait


@pytest.fixture
def dagster_runs():
    """Oldest first, from a Dagster webserver."""

    def runs(url):
        query = "{ runsOrError { ... on Runs { results { runId jobName status } } } }"
        answer = requests.post(f"{url}/graphql", json={"query": query}, timeout=60).json()
        return answer["data"]["runsOrError"]["results"][::-1]

    return runs


@pytest.fixture
def page(require):
    """A Chromium tab. Its `outside` lists the requests for anything but loopback, all refused."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require(shutil.which("chromium"), "chromium")
        )
        tab = browser.new_page(viewport={"width": 1400, "height": 900})
        tab.set_default_timeout(120_000)
        tab.outside = []

        def refuse(route):
            tab.outside.append(route.request.url)
            route.abort()

        tab.route(
            lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), refuse
        )
        yield tab
        browser.close()
