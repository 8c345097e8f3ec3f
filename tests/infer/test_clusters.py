"""Repeated people and copies are found, and kept together, with no option."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import refusal, run, write

QUICK = {"target": "label", "max_fpr": 0.1, "method": "lda"}


def notes(model):
    return " ".join(model.to_dict()["notes"])


@pytest.mark.slow
def test_the_cap_holds_on_new_patients_where_trees_would_learn_the_old_ones():
    table, fresh = draw("patients", 2000, 0), draw("patients", 20_000, 1)
    table[list("abcx")] = table.groupby("patient_id")[list("abcx")].transform("first").assign(x=table.x)
    options = {"target": "label", "max_fpr": 0.05, "basis": "trees"}
    grouped, ungrouped = rf.fit(table, **options), rf.fit(table, **options, group="none")
    negatives = fresh[fresh.label == 0]
    assert grouped.predict(negatives).mean() < 0.05 < 0.08 < ungrouped.predict(negatives).mean()
    assert "the rows come in groups" in grouped.to_dict()["promise"] and "--group none" in notes(grouped)


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "subject", "Customer No.", "account_number", "MRN", "ref"])
@pytest.mark.parametrize("spelt", [int, "p{}".format])
def test_the_group_that_is_found_gives_the_rule_of_the_group_that_is_named(name, spelt):
    table = draw("patients", 1200, 0).rename(columns={"patient_id": name})
    table[name] = table[name].map(spelt)
    found, named = rf.fit(table, **QUICK), rf.fit(table, **QUICK, group=name)
    assert name not in found.columns and found.certificate == named.certificate


@pytest.mark.parametrize("options", [{"ignore": "patient_id"}, {"columns": ["a", "b"]}, {"score": "a", "method": None}])
def test_people_are_found_in_a_column_that_is_not_read_as_a_feature(options):
    assert "same patient_id" in notes(rf.fit(draw("patients", 1200, 0), **QUICK | options))


def test_people_are_found_in_a_large_table(small_batches):
    assert "same patient_id" in notes(rf.fit(write(draw("patients", 4000, 0)), **QUICK))


@pytest.mark.parametrize("name", ["merchant_id", "product code", "zip"])
def test_merchants_products_and_places_are_levels(name):
    table = draw("unnamed people", 600, 0).rename(columns={"ref": name})
    assert "stay together" not in notes(rf.fit(table, **QUICK, independent=True))


def test_a_measure_that_decides_the_label_and_a_kind_of_customer_are_features():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 90, 2000)
    table = pd.DataFrame({"age": age, "customer": rng.choice(["new", "old", "lapsed"], 2000)})
    table["label"] = (age + rng.normal(0, 4, 2000) > 60) * 1
    assert rf.fit(table, **QUICK).columns == ["age", "customer"]


def test_categorical_overrules_the_group():
    table = draw("patients", 1200, 0)
    assert "patient_id" in rf.fit(table, **QUICK, categorical="patient_id").columns


def test_too_few_people_are_refused_with_the_way_out():
    table = draw("clean", 1000, 0).assign(subject_id=np.arange(1000) % 10)
    assert "--group none" in refusal("fit --target label --max-fpr 5%", write(table))


def test_certify_finds_people_and_asks_for_a_column_of_them_that_is_gone():
    new = draw("patients", 1200, 1)
    rf.fit(draw("patients", 1200, 0).drop(columns="patient_id"), **QUICK).save("m.json")
    found = run("certify m.json --out c.json --json", write(new)).json
    assert found["certificate"]["dependence"] == "clusters"
    assert found["certificate"]["rows"] == (new.label == 0).sum()

    write(draw("patients", 1200, 2).drop(columns="patient_id"))
    assert "--group none" in refusal("certify c.json data.csv --out d.json")
    assert "patient_id" not in run("certify c.json data.csv --out d.json --group none --json").json["promise"]


def test_an_estimator_finds_people_in_a_data_frame():
    table = draw("patients", 1200, 0)
    y = table.pop("label")
    sure = rf.CertifiedClassifier(RandomForestClassifier(20, min_samples_leaf=5, random_state=0), rf.MaxFPR(0.1))
    found = sure.fit(table, y).certificate_
    assert found == sure.fit(table, y, groups=table.patient_id).certificate_
    assert found.tau > 2
    assert sure.fit(table, y, groups="none").certificate_.tau is None


@pytest.mark.parametrize("kind", ["clean", "counts", "yes no"])
@pytest.mark.parametrize("times", [2, 4])
def test_copies_certify_as_their_originals_would(kind, times):
    table = draw(kind, 800, 0)
    copied = pd.concat([table] * times).sample(frac=1, random_state=0)
    if kind == "yes no" and times == 2:  # Eight even counts could be chance.
        times, copied = 6, pd.concat([table] * 6)
    model = rf.fit(copied, **QUICK)
    assert "copies" in notes(model)
    assert model.certificate.tau == pytest.approx(times, rel=0.15)
    assert rf.fit(copied, **QUICK, group="none", independent=True).certificate.guaranteed


def test_an_oversampled_class_does_not_flatter_the_stated_rate():
    table, fresh = draw("rare positives", 1000, 0), draw("rare positives", 30_000, 1)
    more = table[table.label == 1].sample(800, replace=True, random_state=0)
    model = rf.fit(pd.concat([table, more]), target="label", max_fpr=0.05, basis="trees")
    assert model.assessment.tpr.low < model.predict(fresh[fresh.label == 1]).mean() < model.assessment.tpr.high


def test_copies_under_different_names_are_one_group():
    table = pd.concat([draw("clean", 600, 0)] * 3).assign(visit=np.arange(1800).astype(str))
    assert rf.fit(table, **QUICK, group="visit").certificate.tau == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("name", ["id", "pid", "ref"])
def test_people_whose_labels_vary_a_little_are_found(name):
    table = draw("unnamed people", 2000, 0).rename(columns={"ref": name})
    table["label"] ^= np.random.default_rng(0).random(2000) < 0.1
    assert f"same {name}" in notes(rf.fit(table, **QUICK))


def test_a_household_holds_its_patients_and_a_clerk_does_not():
    table = draw("patients", 2000, 0).assign(employee_id=np.arange(2000) % 6, device_id="web")
    assert "same patient_id" in notes(rf.fit(table, **QUICK))
    table["household_id"] = table.patient_id // 2
    assert "same household_id" in rf.fit(table, **QUICK).summary()


def test_a_few_repeated_people_do_not_hide_a_series():
    table = draw("quick sensor", 3000, 0).assign(customer_id=np.arange(3000) % 2940)
    assert rf.fit(table, **QUICK).certificate.guarantee == "estimated"


def test_the_automatic_classifier_does_not_learn_from_the_column_of_people():
    table = draw("patients", 1200, 0)
    table["patient_id"] += 10_000 * table.label
    y = table.pop("label")
    assert rf.AutoClassifier(basis="linear").fit(table, y).coef_[0, 0] == 0


def test_a_loose_name_makes_no_group_of_rows_that_are_unalike():
    def times_grouped(name):
        tables = [draw("clean", 1000, seed).assign(**{name: np.arange(1000) // 2}) for seed in range(4)]
        return sum("stay together" in notes(rf.fit(table, **QUICK)) for table in tables)

    assert times_grouped("patient") <= 1 and times_grouped("patient_id") == 4
