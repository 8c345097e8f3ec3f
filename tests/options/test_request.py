"""Each option is declared once, and so reaches the command, ``rf.fit`` and the model file alike."""

import inspect
import json

import pytest
import typer.main

import rocfront as rf
from rocfront.cli.app import app
from tests.helpers import fitted, loans


def test_every_flag_that_shapes_the_rule_is_a_documented_keyword():
    flags = {parameter.name for parameter in typer.main.get_command(app).commands["fit"].params}
    keywords = set(inspect.signature(rf.fit).parameters)
    assert flags - keywords == {"out", "report", "force", "verbose", "json"}
    assert [name for name in keywords - {"keywords"} if f"\n{name}\n" not in rf.fit.__doc__] == []


def test_the_model_records_what_was_said_and_not_what_was_guessed():
    model = fitted(loans(), max_fpr=0.1, basis="linear", columns="income,debt", monotone={"debt": "up"})
    options = json.loads(json.dumps(model.to_dict()["options"]))
    assert options == {"columns": ["income,debt"], "monotone": [["debt", 1]], "basis": "linear"}
    assert model.columns == ["income", "debt"]


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="'max_frp'"):
        rf.fit(loans(), max_frp=0.1)


def test_a_column_may_be_called_none():
    table = loans().rename(columns={"status": "none"})
    model = fitted(table, max_fpr=0.1, method="lda")
    swapped = loans(seed=1).assign(none=lambda new: new.pop("status").map({"good": "bad", "bad": "good"}))
    assert not model.evaluate(swapped).passed


def test_two_spellings_of_a_column_keep_both_its_special_values():
    table = loans().assign(age=lambda table: table.age.mask(table.age < 25, -1).mask(table.age > 65, -2))
    spelt_twice, spelt_once = (fitted(table, method="lda", special=[f"{name}=-1", "age=-2"]) for name in ("Age", "age"))
    assert spelt_twice.decision_function(table) == pytest.approx(spelt_once.decision_function(table), nan_ok=True)
