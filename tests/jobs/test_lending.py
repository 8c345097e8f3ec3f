"""The lender's tables: the committee's card, its scale, its evidence, edited points, and stability."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rocfront as rf
from tests.helpers import assert_exports_agree, fitted, notes_of, onnx_answers, refusal, run, write
from tests.model import engines

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def applicants(n=5000, seed=0, shift=0.0):
    """Risk falls with income, is least in middle age, and has its own level for a gap and for the code -999."""
    rng = np.random.default_rng(seed)
    income, age, bureau = (
        rng.lognormal(10 + shift, 0.5, n).round(),
        rng.integers(18, 80, n),
        rng.normal(size=n).round(2),
    )
    job = rng.choice(["clerk", "nurse", "=driver", "pilot"], n, p=[0.5, 0.3, 0.18, 0.02])
    has_gap, has_code = rng.random(n) < 0.03, rng.random(n) < 0.02
    log_odds = 10 - 1.25 * np.log(income) + ((age - 48) / 22) ** 2 + 0.7 * (job == "=driver") + 2 * has_gap
    bad = rng.random(n) < special.expit(log_odds + np.where(has_code, 1.5, 0.6 * bureau))
    columns = {"income": np.where(has_gap, np.nan, income), "age": age, "bureau": np.where(has_code, -999, bureau)}
    return pd.DataFrame(columns | {"job": job, "bad": bad.astype(int)})


def card_of(model):
    return pd.read_csv(io.StringIO(model.export("scorecard")), keep_default_na=False, na_values=[""])


def on_line(line, table):
    """As a reader of the card would find them."""
    cells = table[line.column]
    if line.band == "missing":
        return cells.isna()
    if line.band.startswith("the code"):
        return cells == -999
    if line.column == "job":
        return cells.isin(line.band.removeprefix("'").split("; "))
    return (cells != -999) & cells.notna() & ~(cells <= line.above) & ~(cells > line.up_to)


def totals(card, table):
    return sum(line.points * on_line(line, table) for line in card.itertuples()).to_numpy()


@pytest.fixture(scope="module")
def model():
    return fitted(applicants(), basis="scorecard", max_fpr=0.1, points=700, odds=20, pdo=40)


def test_points_move_one_way_unless_the_rows_turn_and_each_band_is_large(model):
    card = card_of(model)
    bands = card[card.above.notna() | card.up_to.notna()]
    steps = {name: np.sign(np.diff(own.points)) for name, own in bands.groupby("column")}
    assert set(steps["income"]) == {1} and set(steps["bureau"]) == {-1}
    assert steps["age"][0] == 1 and np.count_nonzero(np.diff(steps["age"])) == 1

    is_apart = card.band.isin(["missing", "the code -999"])
    assert is_apart.sum() == 2 and card.rows[~is_apart].min() >= 0.05 * 5000 > card.rows[is_apart].max()


def test_counts_woe_and_iv_are_those_of_the_whole_table(model):
    table = applicants()
    for line in card_of(model).itertuples():
        bad = table.bad[on_line(line, table)]
        goods, bads = (1 - bad).sum() / (1 - table.bad).sum(), bad.sum() / table.bad.sum()
        woe = np.log(goods / bads)
        assert (line.rows, line.positives, line.woe, line.iv) == pytest.approx(
            (len(bad), bad.sum(), woe, (goods - bads) * woe)
        )


def test_the_scale_is_true_on_new_rows_and_every_export_adds_up_to_the_card(model):
    new, card = applicants(40_000, seed=1), card_of(model)
    points = model.points(new)
    assert points.tolist() == totals(card, new).tolist()
    assert (
        model.predict(new).tolist() == (points < card.flag_below[0]).tolist() and model.threshold == card.flag_below[0]
    )

    line = LogisticRegression(C=1e9, tol=1e-8).fit((points[:, None] - 700) / 40, 1 - new.bad)
    assert line.coef_[0, 0] == pytest.approx(np.log(2), rel=0.1)
    assert np.exp(line.intercept_[0]) == pytest.approx(20, rel=0.2)

    some, module = new[:200], {}
    exec(model.export("python"), module)
    assert [module["points"](row) for row in some.to_dict("records")] == points[:200].tolist()
    assert onnx_answers(model.export("onnx"), some)["points"].tolist() == points[:200].tolist()
    with engines.sqlite() as connect, connect() as connection:
        assert [row[2] for row in engines.query(connection, some, model.export("sql"))] == points[:200].tolist()


def test_the_scale_holds_at_a_stated_prevalence():
    table = applicants()
    own, rare = (fitted(table, basis="scorecard", pdo=20, prevalence=each) for each in (None, 0.01))
    shift = 20 * (special.logit(table.bad.mean()) - special.logit(0.01)) / np.log(2)
    assert rare.points(table) - own.points(table) == pytest.approx(shift, abs=1)


def test_given_edges_and_a_wider_least_band():
    run("fit --basis scorecard --bands age=19,30,31,60 --min-band 20% --out card.json", write(applicants()))
    card = card_of(rf.load("card.json"))
    assert card[card.column == "age"].up_to.dropna().tolist() == [19, 30, 31, 60]
    assert card[(card.column == "income") & (card.band != "missing")].rows.min() >= 1000
    assert "flag_above" in card
    assert_exports_agree(rf.load("card.json"), applicants(200))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--pdo 20", "--basis scorecard"),
        ("--bands age=30", "--basis scorecard"),
        ("--basis scorecard --bands age=40,30", "rising edges"),
        ("--basis scorecard --bands job=1", "numeric column"),
        ("--basis scorecard --min-band 60%", "two bands"),
        ("--basis scorecard --odds 0", "above 0"),
    ],
)
def test_options_that_make_no_card_are_refused(flags, words):
    assert words in refusal(f"fit {flags}", write(applicants(300)))


def test_a_card_with_every_point_edited_is_certified_as_it_stands(model):
    model.save("card.json")
    card, new = card_of(model), applicants(3000, seed=2)
    card["points"] += np.random.default_rng(0).integers(-9, 10, len(card))
    card[::-1].to_csv("edited.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    assert "Warning" not in run("certify card.json --card edited.csv --out signed.json", write(new)).err

    signed = rf.load("signed.json")
    assert signed.points(new).tolist() == totals(card, new).tolist()
    assert signed.certificate.guaranteed and 0.08 < signed.predict(new)[new.bad == 0].mean() < 0.1
    assert card_of(signed).groupby("column").rows.sum().tolist() == [3000] * 4
    assert "edited by hand" in signed.report() and "edited by hand" not in model.report()
    assert "scale" in model.to_dict()["rule"] and "scale" not in signed.to_dict()["rule"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda card: card[1:], "once"),
        (lambda card: card.assign(points=card.points + 0.5), "whole number"),
        (lambda card: card.replace({"band": {"missing": "unknown"}}), "Only points can be edited"),
        (lambda card: card.assign(up_to=card.up_to + 1), "Only points can be edited"),
    ],
)
def test_any_other_edit_is_refused(model, edit, words):
    with pytest.raises(rf.InputError, match=words):
        model.certify(applicants(3000, seed=2), card=edit(card_of(model)))


def stability(training, new):
    if not pd.api.types.is_numeric_dtype(training):
        expected, actual = (cells.value_counts(normalize=True).sort_index() for cells in (training, new))
    else:
        edges = np.unique([-np.inf, *training.quantile(np.arange(1, 10) / 10, interpolation="lower"), np.inf])
        expected, actual = (
            pd.cut(cells, edges).value_counts(normalize=True, dropna=False) for cells in (training, new)
        )
    return float(((actual - expected) * np.log(actual / expected)).sum())


def test_gini_ks_stability_and_deciles(model):
    training, new = applicants(), applicants(4000, seed=3, shift=-0.3)
    new.loc[::5, "job"] = "nurse"
    found, scores = model.evaluate(new).to_dict(), model.decision_function(new)

    assert found["gini"] == pytest.approx(2 * roc_auc_score(new.bad, scores) - 1)
    assert found["ks"] == pytest.approx(stats.ks_2samp(scores[new.bad == 1], scores[new.bad == 0]).statistic)
    expected = {name: stability(training[name], new[name]) for name in model.columns}
    assert found["psi"]["columns"] == pytest.approx(expected, abs=2e-3) and expected["income"] > 0.25
    assert found["psi"]["score"] == pytest.approx(
        stability(pd.Series(model.decision_function(training)), pd.Series(scores))
    )

    deciles = pd.DataFrame(found["deciles"])
    riskiest = new.bad.to_numpy()[np.argsort(-scores)]
    assert deciles.positives.cumsum().tolist() == [riskiest[:rows].sum() for rows in deciles.rows.cumsum()]
    assert deciles.rows.sum() == 4000 and deciles.rows.between(350, 450).all()
    assert model.evaluate(new.drop(columns="bad")).psi.score == pytest.approx(found["psi"]["score"])


def test_points_that_run_against_their_own_evidence_are_noted(model):
    rng = np.random.default_rng(0)
    debt, noise = rng.normal(size=(2, 4000))
    table = pd.DataFrame(
        {"debt": debt, "assets": debt + 0.7 * noise, "bad": rng.logistic(size=4000) < 2 * debt - noise - 1}
    )
    assert "points of 'assets' run against" in notes_of(fitted(table, basis="scorecard")) and "against" not in notes_of(
        model
    )
