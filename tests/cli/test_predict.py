import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import rocfront as rf
from tests.helpers import loans, refusal, run, write


def test_scores_follow_the_printed_formula_at_full_precision():
    table = loans(gaps=False)[["income", "debt", "age", "status"]]
    rule = run("fit --basis linear --json --out m.json", write(table)).json["rule"]
    expected = table[list(rule["coef"])].to_numpy() @ list(rule["coef"].values()) + rule["intercept"]
    outcome = run("predict m.json data.csv")
    assert outcome.out.startswith("score,prediction\n")
    assert outcome.table.score.to_numpy() == pytest.approx(expected, abs=1e-13)


def test_columns_are_matched_by_name_and_levels_without_regard_to_case(capped):
    table = loans(200, seed=1)
    expected = run("predict", capped, write(table)).out
    changed = table[table.columns[-2:0:-1]].assign(job=table.job.str.upper(), owner=table.owner == "yes", extra=1)
    changed.to_csv("other.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    outcome = run("predict", capped, "other.csv")
    assert (outcome.out, outcome.err) == (expected, "")


@pytest.mark.parametrize(("name", "flags"), [("income", "--fill"), ("job", "")])
def test_an_empty_column_that_may_be_filled_is_scored_with_a_warning(name, flags, capped):
    outcome = run(f"predict {flags}", capped, write(loans(50).assign(**{name: None})))
    assert outcome.table.score.count() == 50 and f"'{name}' is empty in every row" in outcome.err


def test_an_empty_column_that_had_no_gaps_leaves_its_rows_undecided(capped):
    outcome = run("predict", capped, write(loans(50).assign(income=None)))
    assert outcome.table.prediction.tolist() == ["undecided"] * 50 and outcome.table.score.isna().all()
    assert "'income' (50)" in outcome.err and "--fill" in outcome.err


def test_one_row_comes_out_for_each_that_goes_in_and_in_order(capped, small_batches):
    table = loans(3000, seed=1)
    table.loc[5, table.columns[1:]] = None
    names = write(table[:1000], "a.csv"), write(table[1000:], "b.csv.gz")
    run("predict --keep id --out out.csv", capped, *names)
    assert [line.split(",")[2] for line in Path("out.csv").read_text().split()[1:]] == table.id.tolist()


def test_a_single_row_is_scored_as_it_is_among_others(capped):
    table = loans(20, seed=1)
    together = run("predict", capped, write(table)).table.score
    alone = [run("predict", capped, write(table[i : i + 1])).table.score[0] for i in range(20)]
    assert alone == pytest.approx(together.tolist())


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(capped):
    kept = ["=1+1", "@SUM(A1)", "+49 30", "-1", "007", 'a,"b"\nc', "NA"]
    outcome = run("predict --keep id", capped, write(loans(7).assign(id=kept)))
    cells = [row["id"] for row in csv.DictReader(io.StringIO(outcome.out))]
    assert cells == ["'=1+1", "'@SUM(A1)", "'+49 30", *kept[3:]]


def test_the_effects_of_all_columns_add_up_to_the_score_less_a_constant():
    run("fit --max-fpr 5% --basis linear --out m.json", write(loans(3000)))
    table = loans(100, seed=1)
    table.loc[0, "income"] = 5e6
    found = run("predict m.json --explain 9", write(table)).table
    effects = found.filter(like="effect_").to_numpy()
    assert effects.shape[1] == 5 and np.ptp(found.score - effects.sum(axis=1)) < 1e-9
    assert (np.diff(np.abs(effects)) <= 0).all() and found.reason_1[0] == "income"


@pytest.mark.parametrize("prevalence", [0.3, 0.05])
def test_probabilities_are_calibrated_at_the_stated_prevalence(prevalence, capped):
    table = loans(30_000, seed=1, prevalence=prevalence)
    flags = [] if prevalence == 0.3 else ["--prevalence", prevalence]
    found = run("predict --probability", capped, write(table), *flags).table
    order = np.argsort(found.score.to_numpy())
    stated, happened = (
        values.to_numpy()[order].reshape(10, -1) for values in (found.probability, table.status == "bad")
    )
    assert (np.diff(stated.ravel()) >= 0).all()
    assert stated.mean(axis=1) == pytest.approx(happened.mean(axis=1), abs=0.04)


def test_a_model_fitted_for_a_prevalence_gives_probabilities_at_it():
    model = rf.fit(loans(3000), cost_fn=5, prevalence=0.03)
    assert model.probability(loans(20_000, seed=1, prevalence=0.03)).mean() == pytest.approx(0.03, abs=0.006)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace('"version": ', '"version": 9', 1), "newer release"),
        (lambda text: text.replace('"coef": [', '"coef": [1.0,', 1), "damaged"),
        (lambda text: text.replace('"form": "linear"', '"form": "pickle"', 1), "damaged"),
        (lambda text: json.dumps({"a": 1}), "not a rocfront model"),
        (lambda text: "", "not a rocfront model"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_and_earlier_output_kept(damage, said, capped):
    Path("m.json").write_text(damage(capped.read_text(encoding="utf-8")), encoding="utf-8")
    run("predict --out out.csv", capped, write(loans(3)))
    earlier = Path("out.csv").read_bytes()
    assert said in refusal("predict m.json --out out.csv", write(loans(5)))
    assert Path("out.csv").read_bytes() == earlier


def test_an_output_never_replaces_an_input_even_through_a_link(capped):
    Path("link.csv").symlink_to(write(loans(5)))
    for out in ("data.csv", "link.csv", capped):
        assert "would be overwritten" in refusal("predict", capped, "data.csv", "--out", out)


def test_no_row_of_a_single_column_goes_missing_in_silence():
    run("fit --method lda --out m.json", write(loans()[["debt", "status"]]))
    assert len(run("predict m.json -", stdin='debt\n""\n0.1\n""\n0.2\n').table) == 4
    assert len(run("predict m.json -", stdin="debt\n0.1\n\n0.2\n").table) == 3


def test_a_line_of_delimiters_is_answered_wherever_it_stands(capped):
    header, *rows = Path(write(loans(4))).read_text("utf-8").splitlines()
    answers = run("predict", capped, "-", stdin="\n".join([header, ",,,,,,", *rows, ",,,,,,"])).table.prediction
    assert (answers == "undecided").tolist() == [True, False, False, False, False, True]


def test_an_index_in_front_of_columns_without_names_is_refused():
    table = loans(gaps=False)[["income", "debt", "status"]]
    run("fit - --method lda --out m.json", stdin=table.to_csv(header=False, index=False))
    indexed = run("predict m.json -", stdin=table.iloc[:, :2].to_csv(header=False), status=2)
    assert "row numbers" in indexed.err and not indexed.out
    table.to_csv("t.csv", header=False)
    assert "4 columns without names" in refusal("predict m.json t.csv")


def test_csv_is_not_written_under_the_name_of_another_format(capped):
    assert "writes CSV" in refusal("predict --out scores.xlsx", capped, write(loans(5)))


@pytest.mark.parametrize("flags", ["--method qda", "--method lda --basis spline", "--method lda --basis kernel"])
def test_a_batch_of_blank_lines_alone_is_undecided(flags):
    run(f"fit {flags} --out m.json", write(loans(100)))
    header = Path("data.csv").read_text("utf-8").split()[0]
    outcome = run("predict m.json - --explain 1 --probability --keep id", stdin=f"{header}\n,,,,,,\n")
    assert outcome.table.prediction.tolist() == ["undecided"]
