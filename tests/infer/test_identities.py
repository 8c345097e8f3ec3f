"""Clusters and record numbers are found from the cells, under any name and in any order of the rows."""

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from rocfront.infer.identities import Likeness
from tests.helpers import run, write

QUICK = {"target": "label", "max_fpr": 0.2, "method": "lda"}
SPELLINGS = {
    "consecutive": lambda person: person + 1,
    "scattered": lambda person: person * 7919 % 100_003,
    "long": lambda person: 4_000_000_000_000 + person * 7_654_321 % 99_999_989,
    "too long for a float": lambda person: 1_234_567_890_123_456_000 + person,
    "text": lambda person: np.char.add("Smith-", person.astype(str)),
}


def panel(seed=0, people=200, visits=8, correlation=0.5, spelling="consecutive"):
    """Visits whose two measurements, and so whose labels, are partly the person's own. ``c7`` is the person."""
    rng = np.random.default_rng(seed)
    person = rng.permutation(np.repeat(np.arange(people), visits))
    own, noise = rng.normal(size=(2, people))[:, person], rng.normal(size=(2, len(person)))
    a, b = np.sqrt(correlation) * own + np.sqrt(1 - correlation) * noise
    label = (a + rng.normal(size=len(person)) > 0.5) * 1
    age = rng.integers(18, 80, len(person))
    return pd.DataFrame({"c7": SPELLINGS[spelling](person), "a": a, "b": b, "age": age, "label": label})


def reasons(table, **options):
    columns = rf.inspect(table, target="label", **options).to_dict()["columns"]
    return {column["name"]: column["why"] for column in columns if column["kind"] == "ignored"}


def group_of(table):
    return next((name for name, why in reasons(table).items() if why == "the groups"), None)


def test_the_correlation_is_the_planted_one_and_z_is_standard_normal_without_one():
    rng = np.random.default_rng(0)
    values = np.repeat(np.arange(500), rng.integers(2, 7, 500))
    noise = rng.normal(size=(len(values), 400))
    planted = Likeness.of(values, noise + rng.normal(size=(500, 400))[values])
    assert planted.correlation.mean() == pytest.approx(6 / np.pi * np.arcsin(0.5 / 2), abs=0.01)  # Spearman's rho.

    standard_error = np.median(planted.correlation / planted.z)
    assert Likeness.of(values, noise).correlation.std() == pytest.approx(standard_error, rel=0.1)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("people", "visits"), [(200, 8), (600, 2), (50, 40)])
def test_people_are_found_however_their_ids_are_written(spelling, people, visits):
    assert group_of(panel(people=people, visits=visits, spelling=spelling)) == "c7"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_people_who_mostly_come_once_are_found_by_a_trait_that_never_changes(spelling):
    rng = np.random.default_rng(0)
    table = panel(people=800, visits=rng.geometric(0.6, 800), correlation=0, spelling=spelling)
    table["sex"] = table.groupby("c7").b.transform("first") > 0
    assert group_of(table) == "c7"


def test_the_id_is_the_group_and_a_trait_of_each_person_stays_a_feature():
    table = panel()
    table.insert(0, "income", (table.groupby("c7").b.transform("first") * 9000 + 50_000).round())
    assert reasons(table) == {"c7": "the groups"}


@pytest.mark.parametrize("seed", range(5))
def test_measurements_their_twins_and_copies_make_no_group(seed):
    table = panel(seed, correlation=0).drop(columns="c7")
    table = table.assign(squared=table.age**2, decade=table.age // 10, price=(table.a * 60 + 500).round())
    assert reasons(table) == {}
    assert reasons(pd.concat([table] * 3)) == {}


def test_a_place_with_many_rows_is_a_feature_though_it_fixes_other_columns():
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(10, 110)
    place = rng.choice(100, 4000, p=shares / shares.sum())
    table = panel(people=500, correlation=0).assign(c7=np.char.add("x", place.astype(str)))
    assert reasons(table.assign(miles=rng.integers(100, 3000, 100)[place], coast=place % 2)) == {}


@pytest.mark.parametrize("name", ["name", "worker", "c7"])
@pytest.mark.parametrize("correlation", [0, 0.1, 0.5])
@pytest.mark.parametrize("has_an_id", [False, True])
def test_no_name_of_a_person_reaches_the_model(name, correlation, has_an_id):
    table = panel(visits=16 if has_an_id else 8, correlation=correlation, spelling="text")
    if has_an_id:
        table["patient_id"] = pd.factorize(table.c7)[0]
    assert name not in rf.fit(table.rename(columns={"c7": name}), **QUICK).columns


@pytest.mark.parametrize("options", [{"score": "a", "method": None}, {"ignore": "c7"}, {"columns": ["a", "b"]}])
def test_people_are_found_in_an_unfamiliar_column_that_is_no_feature(options):
    assert "same c7" in rf.fit(panel(), **QUICK | options).summary()


def test_people_are_found_among_normal_rows():
    assert "same c7" in rf.fit(panel().drop(columns="label"), normal_only=True, max_fpr=0.2).summary()


@pytest.mark.parametrize("command", ["evaluate m.json", "certify m.json --out c.json"])
def test_people_are_found_among_new_rows(command):
    rf.fit(panel(correlation=0).drop(columns="c7"), **QUICK | {"max_fpr": 0.5}).save("m.json")
    assert "same c7" in run(f"{command} --json", write(panel(1))).out


def test_estimators_learn_nothing_from_an_unfamiliar_column_of_people():
    table = panel()
    y = table.pop("label")
    assert rf.AutoClassifier(basis="linear").fit(table, y).coef_[0, 0] == 0
    assert rf.TableEncoder().fit(table, y).get_feature_names_out().tolist() == ["a", "b", "age"]


@pytest.mark.parametrize("step", [1, 10])
@pytest.mark.parametrize("kept", [1.0, 0.2])
def test_record_numbers_are_left_out_in_any_order(step, kept):
    table = panel(correlation=0)
    table["c7"] = 5000 + step * np.random.default_rng(0).permutation(int(len(table) / kept))[: len(table)]
    assert "record numbers" in reasons(table)["c7"]
    assert "c7" in rf.fit(table, **QUICK, columns=["c7", "a"]).columns


def test_scattered_numbers_are_an_identifier_only_by_their_name():
    table = panel(people=20, correlation=0)
    table["c7"] = np.random.default_rng(0).choice(10**7, len(table), replace=False)
    assert reasons(table) == {}
    assert "policy_number" in reasons(table.rename(columns={"c7": "policy_number"}))


@pytest.mark.parametrize("rows", [20, 60, 300, 2000])
def test_whole_measurements_are_not_taken_for_record_numbers(rows):
    rng = np.random.default_rng(rows)
    spreads = rows * np.geomspace(0.5, 500, 300)
    table = pd.DataFrame((rng.lognormal(size=(rows, 300)) * spreads).round()).add_prefix("x")
    assert reasons(table.assign(label=np.arange(rows) % 2)) == {}


@pytest.mark.parametrize("seed", range(12))
def test_renaming_and_reordering_change_neither_the_group_nor_the_columns_used(seed):
    rng = np.random.default_rng(seed)
    table = panel(seed, visits=int(rng.choice([1, 4, 8])), spelling=["consecutive", "text"][seed % 2])
    table["shade"] = rng.choice(["red", "green", "blue"], len(table))
    table["record_no"] = rng.permutation(len(table)) + 1000
    table = table.rename(columns={"c7": str(rng.choice(["patient_id", "paciente", "mouse", "famID", "MRD No."]))})
    plain = {name: f"c{place}" for place, name in enumerate(table.columns.drop("label"))}

    def uses(table):
        return {name: why == "the groups" for name, why in reasons(table).items()}

    expected = {plain[name]: is_group for name, is_group in uses(table).items()}
    renamed = table.rename(columns=plain)
    assert uses(renamed) == expected
    assert uses(renamed.sort_values(str(rng.choice(renamed.columns)))) == expected
