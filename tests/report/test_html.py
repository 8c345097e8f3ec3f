"""Reports, in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import rocfront as rf
from tests.helpers import installed, loans, run, write

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SECTIONS = [
    "The trade-off",
    "Decisions",
    "Precision",
    "Net benefit",
    "The two classes",
    "The formula",
    "The candidates",
    "Rows, columns",
    "Methods",
]


@pytest.fixture(scope="module")
def browser():
    program = installed(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def show(browser):
    """Open r.html offline. It may raise no error, and ask for nothing but itself."""
    requests, errors, pages = [], [], []

    def open_page(**settings):
        pages.append(page := browser.new_page(offline=True, **settings))
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("r.html").absolute().as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors and set(requests) - {"about:blank"} == {Path("r.html").absolute().as_uri()}


@pytest.mark.slow
def test_the_report_reads_in_order_without_scripts_and_prints(show):
    found = run("fit --max-fpr 5% --report r.html --json", write(loans())).json
    page = show(java_script_enabled=False)
    assert page.inner_text("h1") == found["promise"] and not page.is_visible("#explore")
    headings = page.locator("h2").all_inner_texts()
    assert all(heading.startswith(section) for heading, section in zip(headings, SECTIONS, strict=True))
    text = page.inner_text("main")
    for words in (
        "Fisher, cross-validated",
        "Logistic, cross-validated",
        "seed 0",
        rf.__version__,
        "Calibration slope",
    ):
        assert words in text
    assert found["reading"]["files"][0]["sha256"] in text and page.locator("svg").count() == 7
    assert page.pdf().startswith(b"%PDF")


@pytest.mark.slow
def test_the_slider_moves_along_the_scores_own_curve(show):
    curve = run("fit --max-fpr 5% --report r.html --json", write(loans())).json["assessment"]["curve"]
    page = show()
    marker, slider = page.locator(".marker").first, page.locator("#explore input")
    slider.scroll_into_view_if_needed()
    before = marker.bounding_box()
    place = curve["fpr"].index(0.2)
    slider.fill(str(place - 1))  # It has no stop at an fpr of 0.
    assert page.inner_text("#explore .tpr") == f"{curve['tpr'][place]:.1%}"
    assert marker.bounding_box()["x"] > before["x"] and marker.bounding_box()["y"] < before["y"]

    page.goto("about:blank")
    page.go_back()
    assert page.inner_text("#explore .tpr") == f"{curve['tpr'][int(slider.input_value()) + 1]:.1%}"


@pytest.mark.parametrize("command", ["fit --out m.json", "evaluate m.json", "compare --splits 2 --method lda"])
@pytest.mark.slow
def test_users_text_is_escaped_and_fits_a_narrow_screen(command, show):
    markup = '</script><b id="mine">$x^{$\'&amp;'
    table = (
        loans(300).replace({"bad": markup, "nurse": markup}).rename(columns={"income": markup, "status": markup * 2})
    )
    run("fit --out m.json", write(table, "<i>.csv"))
    run(f"{command} <i>.csv --report r.html")
    page = show(viewport={"width": 375, "height": 700})
    assert markup in page.inner_text("main") and not page.locator("#mine").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("basis", ["linear", "spline"])
@pytest.mark.slow
def test_a_report_on_a_wide_table_is_under_a_megabyte(basis):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2000))).add_prefix("a rather long name, number ")
    run("fit --method pareto --out m.json --report r.html --basis", basis, write(table.assign(y=[0, 1] * 15)))
    run("evaluate m.json --report e.html", write(table * 100), status=1)
    assert max(Path(name).stat().st_size for name in ("r.html", "e.html")) < 1_000_000
