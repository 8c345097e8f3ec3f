"""Free text."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import rocfront as rf
from rocfront.tables import limits
from rocfront.tables.words import words_in
from tests.columns.tables import WORDS, auc, labelled, messages
from tests.helpers import fitted, notes_of, refusal, run, write

QUICK = {"target": "label", "basis": "linear", "text": "message"}


def test_text_is_used_only_when_named_and_the_summary_names_the_flag():
    table = messages().assign(x=lambda t: np.arange(len(t)) % 7 + t.label)
    assert "--text message" in notes_of(rf.fit(table, basis="linear", target="label")).replace(
        "text=", "--text "
    ).replace("'", "")
    assert "--text" in refusal("fit", write(messages()))


def test_the_score_is_a_product_with_scikit_learns_tf_idf():
    table, new = messages(), messages(50, seed=1)
    encoder = rf.TableEncoder(text="message", min_level_rows=5).fit(table[["message"]], table.label)
    column = encoder._encoding.columns[0]
    peer = TfidfVectorizer(tokenizer=words_in, token_pattern=None, ngram_range=(1, 2), min_df=5, sublinear_tf=True)
    peer.fit(table.message)
    weights = dict(zip(column._terms, column.weights, strict=True))
    assert set(weights) == set(peer.get_feature_names_out())
    expected = peer.transform(new.message) @ [weights[term] for term in peer.get_feature_names_out()]
    assert encoder.transform(new[["message"]])[:, 0] == pytest.approx(expected, abs=1e-3)


def test_a_pair_of_words_can_say_what_neither_does():
    def table(seed):
        rng = np.random.default_rng(seed)
        is_good = rng.random(600) < 0.5
        text = [f"{rng.choice(WORDS)} " + ("not bad but good" if good else "not good but bad") for good in is_good]
        return labelled({"message": text}, 6.0 * is_good - 3, rng)

    assert auc(fitted(table(0), **QUICK), table(1)) > 0.9


def test_no_rare_word_or_long_number_is_kept():
    table = messages()
    table.loc[:3, "message"] += " zyzzyva"
    table.loc[10:60, "message"] += " ring 07700900123"
    model = rf.fit(table, **QUICK)
    model.save("m.json")
    said = Path("m.json").read_text("utf-8") + model.export("python")
    assert '"ring"' in said and "zyzzyva" not in said and "07700900123" not in said


def test_past_the_limits_the_rarest_words_are_passed_over(monkeypatch):
    monkeypatch.setattr(limits, "MOST_WORDS", 30)
    monkeypatch.setattr(limits, "MOST_PAIRS_OF_WORDS", 4)
    table = messages()
    column = rf.TableEncoder(text="message").fit(table[["message"]], table.label)._encoding.columns[0]
    assert (len(column.words), len(column.pairs)) == (30, 4) and WORDS[0] in column.words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café  WIN £1000!", ["café", "win", "£", "0000", "!"]),
        ("免费a b", ["免", "费", "a", "b"]),
        ("मुफ़्त है", ["मुफ़्त", "है"]),
    ],
)
def test_words_in_several_scripts(text, words):
    assert words_in(text) == words


def test_python_gets_the_rule_and_sql_and_scorecards_refuse_by_name():
    model, module = rf.fit(messages(), **QUICK), {}
    new = pd.DataFrame({"message": [*messages(40, seed=1).message, "unheard of", "12345", f"{WORDS[3]} " * 2000]})
    exec(model.export("python"), module)
    assert [module["score"](row) for row in new.to_dict("records")] == pytest.approx(model.decision_function(new))
    with pytest.raises(rf.InputError, match="'message' cannot be weighed in SQL"):
        model.export("sql")
    assert "'message'" in refusal("fit --text message --basis scorecard", write(messages()))


def test_a_reason_quotes_the_telling_word():
    run("fit --text message --basis linear --out m.json", write(messages()))
    answer = run("predict m.json - --reasons 1", stdin=f"message\n{WORDS[50]} {WORDS[8]} {WORDS[60]}\n").table
    assert answer.adverse_reason_1[0].startswith(f'message is worded with "{WORDS[8]}"')


def test_a_word_that_gives_the_label_away_is_a_leak():
    table = messages()
    with pytest.warns(rf.RocfrontWarning, match="'message' all but gives the label away"):
        rf.fit(table.assign(message=table.message + np.where(table.label, " confirmed", "")), **QUICK)
