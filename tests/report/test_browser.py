"""The pages in Chromium: on a desktop, a tablet, a phone and paper."""

import re
import shutil

import pytest

pytestmark = pytest.mark.services

A4_TEXT_WIDTH = 688
LAYOUT_FAULTS = """() => {
    const faults = [], edge = document.documentElement.clientWidth + 1;
    const fault = (what, node) => faults.push(`${what}: ${node.outerHTML.slice(0, 120)}`);
    for (const node of document.body.querySelectorAll("*")) {
        const box = node.getBoundingClientRect();
        if (box.width && (box.right > edge || box.left < -1)) fault("off the page", node);
    }
    for (const node of document.querySelectorAll("th:not(.plot), td:not(.plot), p, li, dd")) {
        if (node.scrollWidth > node.clientWidth + 1) fault("spills", node);
    }
    for (const scale of document.querySelectorAll(".scale")) {
        const boxes = [...scale.children].map(tick => tick.getBoundingClientRect());
        if (boxes.some((box, n) => n && box.left < boxes[n - 1].right)) fault("collides", scale);
    }
    for (const image of document.images) {
        if (!image.naturalWidth) fault("does not load", image);
        else if (image.width < 0.68 * image.naturalWidth) fault("is too small to read", image);
    }
    return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(browser, page, tmp_path):
    """Opens a result's page from a file, and fails if it asks for anything else."""
    tab, path, requests = browser.new_page(offline=True), tmp_path / "page.html", []
    tab.on("request", lambda request: requests.append(request.url))

    def show(result, width, media="screen"):
        path.write_text(page(result).html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}


@pytest.mark.parametrize(
    ("width", "media"),
    [(1280, "screen"), (768, "screen"), (360, "screen"), (A4_TEXT_WIDTH, "print")],
)
@pytest.mark.parametrize("result", ["crowded", "finished", "running", "design"])
def test_nothing_overflows_or_shrinks_away(opened, request, result, width, media):
    tab = opened(request.getfixturevalue(result), width, media)
    assert tab.evaluate(LAYOUT_FAULTS) == []


def test_the_three_answers_are_on_the_first_screen_even_with_thirty_long_names(opened, crowded):
    box = opened(crowded, 1280).locator(".verdict").bounding_box()
    assert box["y"] + box["height"] <= 800


def test_a_small_report_prints_on_a_few_pages(opened, counts):
    pdf = opened(counts, A4_TEXT_WIDTH, "print").pdf(format="A4")
    assert 3 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 7
