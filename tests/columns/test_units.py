"""A column's unit is saved, and another is refused."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from rocfront.columns.numeric import NumericColumn
from tests.helpers import exported_answers, refusal, run, write

RNG = np.random.default_rng(0)
Y = RNG.random(300) < 0.4
VALUES = RNG.normal(30 + 8 * Y, 5).round(1)


def written(form, rows=300):
    return pd.DataFrame({"x": [form.format(value) for value in VALUES], "y": Y})[:rows]


@pytest.mark.parametrize(
    ("trained", "given", "named"),
    [
        ("${}", "¥{}", ["'$'", "'¥'"]),
        ("{} kg", "{} g", ["'kg'", "'g'"]),
        ("{}%", "{}", ["'%'", "bare numbers"]),
        ("{}", "{}%", ["'%'", "bare numbers"]),
        ("{} €", "{} kg", ["'€'", "'kg'"]),
        ("{}", "{} lb", ["'lb'", "as bare numbers"]),
        ("{}", "¥{}", ["'¥'", "as bare numbers"]),
    ],
)
@pytest.mark.parametrize("command", ["predict m.json", "evaluate m.json", "certify m.json --out c.json"])
def test_another_unit_is_refused_by_name(trained, given, named, command):
    run("fit --max-fpr 10% --method lda --out m.json", write(written(trained)))
    message = refusal(command, write(written(given, 100), "new.csv"))
    assert all(word in message for word in ["'x'", *named])


@pytest.mark.parametrize(
    ("trained", "given"), [("${}", "{}"), ("${}", "USD {}"), ("{} kg", "{}"), ("{} day", "{} Days")]
)
def test_a_bare_number_and_another_spelling_are_in_the_saved_unit(trained, given):
    model = rf.fit(written(trained), method="lda")
    assert model.decision_function(written(given)).tolist() == model.decision_function(written(trained)).tolist()


@pytest.mark.parametrize("forms", [("${}", "€{}"), ("{} kg", "{} lb"), ("{}%", "{}")])
def test_two_units_in_training_are_refused_wherever_they_stand(forms, small_batches):
    table = pd.concat([written(forms[0])] * 5 + [written(forms[1])] * 5)
    assert "'x' mixes units" in refusal("fit", write(table))
    with pytest.raises(rf.InputError, match="mixes units"):
        rf.TableEncoder().fit(table)


def test_a_bare_zero_may_stand_among_percents():
    table = written("{}%")
    table.loc[:20, "x"] = "0"
    assert rf.inspect(table).columns[0].unit == "%"


@pytest.mark.filterwarnings("ignore:In training")
def test_exports_refuse_another_unit_and_a_percent_that_is_no_fraction():
    module = {}
    exec(rf.fit(written("{} kg"), method="lda").export("python"), module)
    assert module["score"]({"x": "30 KG"}) == module["score"]({"x": 30})
    with pytest.raises(ValueError, match="must be in kg"):
        module["score"]({"x": "30 g"})

    model = rf.fit(written("{}%"), method="lda")
    for scores, _ in exported_answers(model, pd.DataFrame({"x": VALUES / 100})):
        assert scores == pytest.approx(model.decision_function(written("{}%")))
    exec(model.export("python"), module)
    with pytest.raises(ValueError, match="must be a fraction"):
        module["score"]({"x": 34})
    with pytest.raises(sqlite3.OperationalError):
        exported_answers(model, pd.DataFrame({"x": VALUES}))


@pytest.mark.parametrize(
    ("name", "spelt", "scale"),
    [
        ("views", lambda v: f"{v / 1000:.3f}M" if v >= 1000 else f"{v:.1f}K", 1000),
        ("value", lambda v: f"${v / 1000:.3f}M" if v >= 1000 else f"${v:.1f}K", 1000),
        ("wait", lambda v: f"{v // 3600:02}:{v // 60 % 60:02}:{v % 60:02}", 1),
        ("spend_to_date", lambda v: str(100 * v + 10_000), None),
        ("revenue", lambda v: str(10**8 + 99_991 * v), None),
    ],
)
def test_abbreviations_durations_and_large_amounts_are_numbers(name, spelt, scale):
    rng = np.random.default_rng(0)
    values = rng.permutation(np.arange(100, 5000))[:400]
    labels = rng.random(400) < values / 5000
    table = pd.DataFrame({name: list(map(spelt, values.tolist())), "label": labels})
    model = rf.fit(write(table), method="lda")
    plain = pd.DataFrame({name: values, "label": labels})
    assert model.decision_function("data.csv") == pytest.approx(rf.fit(plain, method="lda").decision_function(plain))
    if scale:
        assert model.decision_function(plain * [scale, 1]) == pytest.approx(model.decision_function(table))


def test_a_unit_where_training_had_none_is_refused_in_one_record_and_in_the_python_export():
    model, module = rf.fit(written("{}"), method="lda"), {}
    with pytest.raises(rf.InputError, match="as bare numbers"):
        model.predict({"x": "165 lb"})
    exec(model.export("python"), module)
    with pytest.raises(ValueError, match="must be a bare number"):
        module["score"]({"x": "165 lb"})


def test_a_column_that_was_saved_before_units_were_refused_takes_any_one_unit():
    NumericColumn("x", unit="").check_units({"lb"})
