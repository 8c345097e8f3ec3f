"""Reports, in a real browser."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import rocfront as rf
from tests.helpers import fitted, installed, loans, run, sensors, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SECTIONS = [
    "The limit and the rates",
    "The trade-off",
    "Decisions",
    "Prevalence, net benefit",
    "What matters",
    "Each column's shape",
    "The formula",
    "The candidates",
    "Rows, columns",
    "Methods",
]
ABBREVIATION = re.compile(r"\b(fpr|tpr|tnr|npv|ppv|auc|gini|psi|ks)\b|\bp [=<]|<=|>=", re.IGNORECASE)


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
    found = run("fit --max-fpr 5% --basis linear --report r.html --json", write(loans())).json
    page = show(java_script_enabled=False)
    assert page.inner_text("#promise") == found["promise"]
    assert page.is_visible("#stops") and not page.is_visible("#explore")
    headings = page.locator("h2[id]").all_inner_texts()
    assert page.locator("nav a").all_inner_texts() == headings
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
    assert found["reading"]["files"][0]["sha256"] in text
    assert page.pdf().startswith(b"%PDF")


def counts_in(sentence):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", sentence)][:4]


@pytest.mark.slow
def test_the_chooser_works_by_keyboard_and_by_touch_and_its_command_gives_that_rule(show):
    own = run("fit --max-fpr 5% --out m.json --report r.html --json", write(loans(6000))).json["outcome"]
    page = show(viewport={"width": 390, "height": 844}, has_touch=True)
    words, marker = page.locator("[data-shows=words]"), page.locator(".marker")
    assert counts_in(words.inner_text()) == [own["rows"], own["flagged"], own["tp"], own["fn"]]

    page.focus("#stop")
    before = marker.evaluate("each => [parseFloat(each.style.left), parseFloat(each.style.bottom)]")
    page.keyboard.press("ArrowRight")
    assert (
        np.array(marker.evaluate("each => [parseFloat(each.style.left), parseFloat(each.style.bottom)]")) > before
    ).all()
    command = page.inner_text("[data-shows=command]")
    assert command == "rocfront choose m.json --max-fpr 10% --out chosen.json"
    (on_menu,) = [point for point in run("choose m.json --json").json["points"] if point["max_fpr"] == 0.1]
    assert page.inner_text("[data-shows=precision]") == f"{on_menu['precision']['value']:.1%}"
    chosen = run(command.removeprefix("rocfront "), "--json").json["outcome"]
    assert counts_in(words.inner_text())[1:] == pytest.approx([chosen["flagged"], chosen["tp"], chosen["fn"]], rel=0.15)

    chart = page.locator(".marked")
    chart.tap(position={"x": chart.bounding_box()["width"] - 20, "y": 20})
    assert "--max-fpr 50%" in page.inner_text("[data-shows=command]")


def written(estimate, style=".1%"):
    return "{} ({} to {})".format(*(format(estimate[end], style) for end in ("value", "low", "high")))


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["--max-fpr 10%", "--max-flagged 30% --amount income", "--cost-fn 3 --basis scorecard"]
)
def test_a_figure_has_one_value_and_one_interval_everywhere(flags, show):
    data, later = write(loans(2500)), write(loans(1500, seed=1), "later.csv")
    for command in (f"fit {data} {flags} --out m.json", f"evaluate m.json {later}"):
        found, terminal = run(command, "--json").json, " ".join(run(command, "--report", "r.html").out.split())
        page, known, outcome = show(), found["assessment"], found["outcome"]
        text, counts = page.inner_text("main"), page.inner_text("#counts")
        assert counts in terminal
        assert counts_in(counts) == [outcome["rows"], outcome["flagged"], outcome["tp"], outcome["fn"]]
        assert not ABBREVIATION.search(page.inner_text("header"))

        precision = known["here"]["positive"][0]
        assert outcome["tp"] / outcome["flagged"] == pytest.approx(precision, abs=0.005)
        for figure in (written(known["tpr"]), written(known["fpr"]), written(known["auc"], ".3f")):
            assert figure in terminal
            assert set(re.findall(rf"{re.escape(figure.split()[0])} \(\S+ to \S+\)", text)) == {figure}
        assert len(set(re.findall(rf"{precision:.1%} \(\S+ to \S+\)", text))) == 1
        on_curve = np.interp(known["fpr"]["value"], known["curve"]["fpr"], known["curve"]["tpr"])
        assert on_curve == pytest.approx(known["tpr"]["value"], abs=1e-4)


def pages_of(page):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))


@pytest.mark.slow
def test_an_evaluation_prints_on_three_pages_and_a_card_on_one_of_its_own(show):
    run("fit --max-fpr 10% --basis scorecard --points 600 --out m.json --report r.html", write(loans(2500)))
    page = show()
    page.emulate_media(media="print")
    assert page.locator("#card").evaluate("each => getComputedStyle(each).breakBefore") == "page"
    assert "left undecided" in page.inner_text("#card")

    run("evaluate m.json --by job --report r.html", write(loans(1500, seed=1)))
    assert 1 < pages_of(show()) <= 3


@pytest.mark.slow
def test_the_tables_of_a_marker_study_are_those_of_the_terminal(show):
    terminal = " ".join(run("markers --report r.html", write(loans())).out.split())
    rows = [" ".join(row.split()) for row in show().locator("tbody tr").all_inner_texts()]
    assert len(rows) == 11
    assert [row for row in rows if row not in terminal] == []
    assert_nothing_is_cut_off(show)


@pytest.mark.slow
def test_a_long_name_of_segments_stays_on_a_phones_screen(show):
    name = "the_regional_office_that_handled_the_original_application"
    run(
        f"fit --max-fpr 10% --per {name} --own-thresholds --basis linear --report r.html",
        write(loans(2500).rename(columns={"owner": name})),
    )
    assert_nothing_is_cut_off(show)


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


CUT_OFF = """() => [...document.querySelectorAll("main *:not(svg *)")].filter(each => {
    const box = each.getBoundingClientRect(), is_clipped = each.clientWidth && each.scrollWidth > each.clientWidth + 1;
    const is_split = each.matches(".flag") && each.getClientRects().length > 1;
    return !each.closest(".plot") && (box.right > innerWidth + 0.5 || is_clipped || is_split);
}).map(each => each.outerHTML.slice(0, 80))"""
OBJECTIVES = [
    "--max-fpr 5% --basis trees",
    "--max-fpr 10% --per owner --own-thresholds --basis spline",
    "--max-fpr 10% --min-tpr 90% --method logistic",
    "--min-precision 70% --method pareto",
    "--min-npv 85% --basis linear",
    "--max-flagged 20% --amount income --basis linear",
    "--cost-fn 5 --basis scorecard --points 600",
    "--score debt --youden",
    "--score debt --cut-off 0.4",
    "--normal-only --ignore status",
]


def assert_nothing_is_cut_off(show):
    for width, media in ((390, "screen"), (718, "print")):  # A4, less its margins.
        page = show(viewport={"width": width, "height": 844})
        page.emulate_media(media=media)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(CUT_OFF) == [] and page.locator("h1").bounding_box()["height"] < 600


@pytest.mark.slow
@pytest.mark.parametrize("flags", OBJECTIVES)
def test_nothing_is_cut_off_on_a_phone_or_on_paper(flags, show):
    run(f"fit {flags} --out m.json --report r.html", write(loans(1500)))
    assert_nothing_is_cut_off(show)
    rf.load("m.json").evaluate(loans(600, seed=1), target="status", by="job", against="age").report("r.html")
    assert_nothing_is_cut_off(show)


@pytest.mark.slow
def test_nor_in_the_reports_of_alarms_and_comparisons(show):
    fitted(sensors(machines=2), max_alarms="2/day", time="taken", basis="linear").report("r.html")
    assert_nothing_is_cut_off(show)
    run("compare --method lda --method logistic:spline --splits 3 --report r.html", write(loans()))
    assert_nothing_is_cut_off(show)
    assert re.search(r"[+-]\d.\d points \(.* to .*\)", show().inner_text("table"))


def holds(condition, row):
    """One line of a formula or a card, as a reader takes it."""
    if condition == "to begin with":
        return 1
    if condition.startswith("\N{MULTIPLICATION SIGN}"):
        return row[condition[2:]]
    if condition.startswith("for any other"):
        return 0

    name, levels = re.fullmatch(r"if (\w+) (?:=|is) (.*?)(?: \(its threshold\)|, or .*)?", condition).groups()
    band = re.fullmatch(r"(?:above ([\d.]+))?(?:, )?(?:up to ([\d.]+))?", levels)
    if band is None:
        return row[name] in levels.split("; ")
    return float(band[1] or "-inf") < row[name] <= float(band[2] or "inf")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--max-fpr 10% --per owner --own-thresholds --basis linear",
        "--max-fpr 5% --min-tpr 95% --basis linear",
        "--max-fpr 10% --per owner --own-thresholds --basis scorecard",
        "--max-fpr 5% --min-tpr 95% --basis scorecard --points 600",
    ],
)
def test_the_rule_as_worded_gives_predicts_labels(flags, show):
    run(f"fit {flags} --out m.json --report r.html", write(loans(2500, gaps=False)))
    page, new = show(), loans(500, seed=1, gaps=False)
    lines = [line.split("\t") for line in page.locator("#formula tbody tr").all_inner_texts()]
    totals = np.array([sum(float(add) * holds(when, row) for add, when in lines) for row in new.to_dict("records")])

    rule = page.inner_text("#rule")
    assert page.inner_text("#promise").partition(": this")[0] in rule
    side, upper = re.search(r"is (above|below) (-?[\d.]*\d)", rule).groups()
    lower = re.search(r"that is at \w+ (-?[\d.]*\d)", rule)
    sign = 1 if side == "above" else -1
    unflagged = np.where(sign * totals <= sign * float(lower[1] if lower else upper), "good", "undecided")
    assert (
        np.where(sign * totals > sign * float(upper), "bad", unflagged).tolist()
        == rf.load("m.json").predict(new).tolist()
    )
    assert page.locator("figcaption", has_text="owner: ").count() == (2 if "--per" in flags else 0)


@pytest.mark.slow
def test_an_evaluations_first_screen_says_what_was_promised_whether_it_held_and_which_is_better(capped, show):
    new = loans(3000, seed=1)
    new.loc[new.owner == "no", "debt"] += 0.12
    run("evaluate --by owner --against age --report r.html", capped, write(new), status=1)
    page = show(viewport={"width": 1000, "height": 700})
    answer = page.locator(".answer")
    assert answer.bounding_box()["y"] + answer.bounding_box()["height"] < 700 and "is broken" in page.inner_text(
        "#verdict"
    )
    assert page.inner_text(".badge") == "FAILED"
    assert not ABBREVIATION.search(page.inner_text("header"))
    for words in ("at most 5%", "better than age", "clearly over the limit in 'no'."):
        assert words in answer.inner_text()
    assert page.locator("tr.over").all_inner_texts()[0].startswith("no")
