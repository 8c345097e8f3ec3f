"""Ordered and regrouped levels on a scorecard, its one probability, and its reasons in the exports."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import special

import rocfront as rf
from tests.helpers import assert_exports_agree, fitted, refusal, run, write
from tests.model import engines

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")

YEARS = ["<=1 year", "2 years", "4 years", "7 years", "10+ years"]
PURPOSES = [["car", "house"], ["debt"], ["holiday, abroad", "o'clock"]]
CARD = {"basis": "scorecard", "max_fpr": 0.1, "points": 600}


def loans(n=6000, seed=0):
    """The risk falls with the years employed, but for a chance bump. Among the purposes it is highest for debt."""
    rng = np.random.default_rng(seed)
    years, purpose = rng.integers(0, 5, n), rng.choice([level for band in PURPOSES for level in band], n)
    income = rng.lognormal(10, 0.5, n).round()
    log_odds = 9 - np.log(income) + np.array([1, 0.5, -0.5, -0.2, -0.6])[years] + 0.9 * (purpose == "debt")
    table = pd.DataFrame({"employed": np.array(YEARS)[years], "purpose": purpose, "income": income})
    table.loc[::23, "income"] = np.nan
    table.loc[::31, "employed"] = None
    return table.assign(
        used=[f"{share}%" for share in rng.integers(0, 99, n)], bad=rng.random(n) < special.expit(log_odds)
    )


def lines(model, column):
    card = pd.read_csv(io.StringIO(model.export("scorecard"))).query("column == @column")
    return dict(zip(card.band, card.points, strict=True))


@pytest.fixture(scope="module")
def card():
    return fitted(
        loans(), order={"employed": YEARS}, monotone={"employed": "down"}, bands={"purpose": PURPOSES}, **CARD
    )


def test_bands_of_ordered_levels_join_only_neighbours_and_keep_their_direction(card):
    *bands, missing = lines(card, "employed").items()
    assert "; ".join(band for band, _ in bands) == "; ".join(YEARS)
    assert missing[0] == "missing"
    assert (np.diff([points for _, points in bands]) > 0).all()


def test_given_groups_are_the_cards_lines_and_need_no_direction(card):
    points = lines(card, "purpose")
    assert list(points) == ["car; house", "debt", "holiday, abroad; o'clock"]
    # 0.9 in the log-odds is 26 points, at 20 to double the odds.
    assert points["car; house"] - points["debt"] == pytest.approx(26, abs=5)
    assert points["holiday, abroad; o'clock"] - points["debt"] == pytest.approx(26, abs=5)


def test_the_flags_give_what_the_keywords_do(card):
    flags = ["--order", f"employed={','.join(YEARS)}", "--bands", 'purpose=car|house,debt,"holiday, abroad|o\'clock"']
    run(
        "fit --basis scorecard --max-fpr 10% --points 600 --monotone employed=down --out m.json", write(loans()), *flags
    )
    assert rf.load("m.json").export("scorecard") == card.export("scorecard")


def test_an_order_may_be_banded_by_hand():
    model = fitted(
        loans().drop(columns="used"),
        order={"employed": YEARS},
        bands={"employed": [YEARS[:1], YEARS[1:4], YEARS[4:]]},
        basis="scorecard",
    )
    assert list(lines(model, "employed")) == ["<=1 year", "2 years; 4 years; 7 years", "10+ years", "missing"]
    assert_exports_agree(model, loans(300, seed=1))


def test_where_compares_ordered_levels_in_the_fit_and_later(card):
    table = loans(seed=1)
    expected = table.employed.isin(YEARS[2:]).sum()
    assert card.evaluate(table, where="employed>=4 years").rows == expected
    model = fitted(table, order={"employed": YEARS}, where="employed>2 years", basis="linear")
    assert model.to_dict()["reading"]["rows"] == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"order": {"employed": YEARS[1:]}}, "Add '<=1 year'"),
        ({"order": {"employed": [*YEARS, "2 Years"]}}, "each of its levels once"),
        ({"bands": {"purpose": PURPOSES[:2]}}, "must list every level"),
        ({"bands": {"purpose": [1, 2]}}, "takes its levels"),
        ({"bands": {"purpose": PURPOSES}, "monotone": {"purpose": "up"}}, "has an order"),
        ({"order": {"employed": YEARS}, "bands": {"employed": [YEARS[::2], YEARS[1::2]]}}, "only neighbours"),
        ({"order": {"employed": YEARS}, "where": "employed>3 years"}, "none of its ordered levels"),
    ],
)
def test_lists_that_do_not_fit_the_column_are_refused(options, words):
    with pytest.raises(rf.InputError, match=words):
        rf.fit(loans(1000), **CARD, **options)


def test_a_level_that_the_lists_lack_is_not_scored_as_a_missing_value():
    card = fitted(loans(2000).drop(columns="used"), order={"employed": YEARS}, basis="scorecard")
    rows = loans(4, seed=1).assign(employed=["forever", None, "2 years", "2 YEARS"], income=20_000, purpose="car")
    assert np.isnan(card.decision_function(rows)).tolist() == [True, False, False, False]
    assert card.decision_function(rows, fill=True)[0] == card.decision_function(rows)[1]
    assert_exports_agree(card, rows)


@pytest.mark.parametrize("later", [None, {"cost_fn": 5, "prevalence": 0.03}])
def test_the_one_probability_is_that_of_the_scale(card, later):
    model, rows = card.choose(**later) if later else card, loans(500, seed=1)
    odds_of_good = 50 * 2 ** ((model.points(rows) - 600) / 20)
    assert model.probability(rows) == pytest.approx(1 / (1 + odds_of_good), rel=1e-9)


@pytest.mark.parametrize(
    "options", [{"basis": "scorecard", "points": 600}, {"basis": "spline"}, {"method": "logistic"}]
)
def test_a_cut_off_on_the_risk_flags_just_the_rows_above_it(options):
    model, rows = fitted(loans(), cut_off="20%", **options), loans(2000, seed=1)
    assert (model.predict(rows) == (model.probability(rows) > 0.2)).all()
    assert "when its risk is above 20%" in model.summary()


@pytest.mark.parametrize(("cut_off", "words"), [("20", "name that column with --score"), ("99.99%", "risks run from")])
def test_a_cut_off_that_is_no_useful_risk_is_refused(cut_off, words):
    assert words in " ".join(refusal("fit --basis spline --cut-off", cut_off, write(loans(1000))).split())


@pytest.mark.parametrize(
    "engine", [engines.sqlite, engines.duck, pytest.param(engines.postgresql, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("basis", ["scorecard", "linear", "spline"])
def test_the_exports_give_the_reasons_that_predict_does(engine, basis, card):
    model = card if basis == "scorecard" else fitted(loans(2000), basis=basis)
    rows = loans(300, seed=1).drop(columns="bad")
    rows.loc[5, "purpose"] = "new"
    expected = pd.DataFrame(model.reasons(rows, 3)).filter(like="adverse").astype(object)
    expected = expected.where(expected.notna(), None).to_numpy().tolist()
    assert len({reason for row in expected for reason in row}) > 50

    typed = rows.assign(used=rows.used.str[:-1].astype(int) / 100)
    with engine() as connect, connect() as connection:
        found = engines.query(connection, typed, model.export("sql", reasons=3, probability=True))
    assert [list(row[-3:]) for row in found] == expected

    module = {}
    exec(model.export("python", reasons=3), module)
    assert [list(module["reasons"](row).values()) for row in typed.to_dict("records")] == expected


def test_reasons_are_refused_for_a_rule_or_a_format_that_has_none(card):
    with pytest.raises(rf.InputError, match="does not apply"):
        card.export("onnx", reasons=2)
    with pytest.raises(rf.InputError, match="Only a scorecard, linear or spline"):
        fitted(loans(1000), basis="trees").export("sql", reasons=2)


@pytest.mark.parametrize("engine", [engines.sqlite, engines.duck])
def test_a_date_is_the_same_reason_in_the_exports(engine):
    rng = np.random.default_rng(0)
    paid = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90 * 24, 4000), "h")
    log_odds = 2.5 * (paid.hour > 19) + 2 * (paid.day_of_week == 6) - 2
    table = pd.DataFrame({"paid": paid.astype(str), "bad": rng.random(4000) < special.expit(log_odds)})
    model, rows = fitted(table, basis="linear"), table[:200]
    expected = model.reasons(rows, 1)["adverse_reason_1"].tolist()
    assert any(reason and reason.endswith(", Sunday") for reason in expected)
    with engine() as connect, connect() as connection:
        assert [row[-1] for row in engines.query(connection, rows, model.export("sql", reasons=1))] == expected
    module = {}
    exec(model.export("python", reasons=1), module)
    assert [module["reasons"](row)["adverse_reason_1"] for row in rows.to_dict("records")] == expected


def test_a_percentage_is_no_cut_off_of_a_column_that_holds_no_shares():
    assert "holds no shares" in " ".join(refusal("fit --score income --cut-off 20%", write(loans(500))).split())


def test_grouped_levels_have_no_direction_in_a_report(card):
    assert "highest for debt" in card.report()
