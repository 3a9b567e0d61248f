"""The page's controls, with a real browser's mouse, keys and touch."""

import shutil
from types import SimpleNamespace

import pytest

import saliency_bench as sb
from tests.report.support import NASTY, write_nasty_report

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    scores = write_nasty_report(folder).read_text("utf-8"), sb.Result.load(folder / "result")
    return SimpleNamespace(html=scores[0], result=scores[1])


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=SCREENS)
def page(request, browser, report):
    with browser.new_page(offline=True, **SCREENS[request.param]) as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: faults.append(asked.url))
        page.set_content(report.html)
        page.screen = SCREENS[request.param]
        yield page
        assert not faults, "a script failed, or the page is not self-contained"


def test_everything_fits_the_screen_and_names_stay_text(page):
    for summary in page.locator("details:not([open]) > summary").all()[::-1]:
        summary.click()
    assert page.locator("details:not([open])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == page.screen["viewport"]["width"]
    widths = page.evaluate("[...document.images].map(one => one.naturalWidth && one.width)")
    assert len(widths) > 50
    assert min(widths) > 140
    assert page.title() == "Saliency report"
    assert page.locator("select[name=y] option", has_text=NASTY[0]).count() == 1


def test_a_heading_sorts_its_table(page, report):
    means, table = (
        report.result.summary().rename({"gaussian": "Gaussian"}),
        page.locator("table").first,
    )
    names = table.locator("tbody td:first-child")
    assert names.all_text_contents() == list(means.nss.sort_values(ascending=False).index)
    for ascending in (True, False):
        table.get_by_role("button", name="KL").click()
        assert names.all_text_contents() == list(means.kl.sort_values(ascending=ascending).index)


def test_a_point_shows_its_image_and_scores(page, report):
    page.select_option("select[name=y]", label=NASTY[0])
    page.select_option("select[name=x]", label="Gaussian")
    page.select_option("select[name=metric]", "kl")
    kl = report.result.scores.pivot(index="image", columns="model", values="kl")
    texts = kl.apply(
        lambda r: f"Image {r.name}: {NASTY[0]} {r[NASTY[0]]:.3f}, Gaussian {r.gaussian:.3f}", axis=1
    )
    plot, said = page.locator(".scatter svg"), page.locator(".scatter output")
    plot.scroll_into_view_if_needed()
    boxes = [point.bounding_box() for point in plot.locator("circle:not(.chosen)").all()]
    shown = []
    for box in sorted(boxes, key=lambda box: box["x"]):
        point_at = page.touchscreen.tap if page.screen.get("has_touch") else page.mouse.move
        point_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        shown.append(said.text_content())
    assert shown == list(texts[kl.gaussian.sort_values().index])

    page.select_option("select[name=metric]", "kl")
    by_gap = list(texts[(kl[NASTY[0]] - kl.gaussian).abs().sort_values(ascending=False).index])
    assert said.text_content() == by_gap[0]
    plot.press("ArrowRight")
    assert said.text_content() == by_gap[1]
