"""Reports, in a real browser."""

import shlex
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


@pytest.mark.parametrize(
    ("flag", "stated", "looser", "way"), [("--max-fpr", "5%", "20%", 1), ("--min-tpr", "90%", "70%", -1)]
)
def test_the_slider_shows_another_point_and_a_command_that_fits_it(show, flag, stated, looser, way):
    others = run(f"fit {flag} {stated} --report r.html --json", write(loans(), "my data.csv")).json["alternatives"]
    page = show()
    marker = page.locator(".marker").first
    page.locator("#explore input").scroll_into_view_if_needed()
    before = marker.bounding_box()
    assert page.inner_text("#explore strong.cap").endswith(f"= {stated}")
    place = [other["flags"] for other in others].index([flag, looser])
    page.locator("#explore input").fill(str(place))
    assert page.inner_text("#explore .tpr") == f"{others[place]['tpr']:.1%}"
    assert way * (marker.bounding_box()["x"] - before["x"]) > 0 > way * (marker.bounding_box()["y"] - before["y"])
    program, *words = shlex.split(page.inner_text("#explore code"))
    assert program == "rocfront" and run(*words).status == 0
    assert rf.load("model.json").objective.flags() == [flag, looser]

    page.goto("about:blank")
    page.go_back()
    shown = others[int(page.input_value("#explore input"))]
    assert page.inner_text("#explore strong.cap") == shown["words"]


@pytest.mark.parametrize("command", ["fit --out m.json", "evaluate m.json", "compare --splits 2 --method lda"])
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
def test_a_report_on_a_wide_table_is_under_a_megabyte(basis):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2000))).add_prefix("a rather long name, number ")
    run("fit --method pareto --out m.json --report r.html --basis", basis, write(table.assign(y=[0, 1] * 15)))
    run("evaluate m.json --report e.html", write(table * 100), status=1)
    assert max(Path(name).stat().st_size for name in ("r.html", "e.html")) < 1_000_000
