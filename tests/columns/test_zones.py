"""The same instants get the same decisions in any time zone, and exports know which dates they can read."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import rocfront as rf
from rocfront.core.ground.whole_numbers import day_number, month_of, weekday_of
from rocfront.tables.zones import zone_named
from tests.helpers import assert_exports_agree, fitted, onnx_answers, refusal, run, write


def payments(zone, n=1500, start="2023-01-01", seed=0):
    """Fraud comes at night, by the local clock."""
    rng = np.random.default_rng(seed)
    paid = (pd.Timestamp(start, tz="UTC") + pd.to_timedelta(rng.integers(365 * 1440, size=n), "min")).tz_convert(zone)
    return pd.DataFrame(
        {"paid": paid, "x": rng.normal(size=n), "fraud": rng.logistic(size=n) + 2 < 5 * (paid.hour < 5)}
    )


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("zone", ["America/Chicago", "Europe/Berlin", "+02:00", "-03:30", "UTC"])
def test_the_same_instants_get_the_same_scores_in_any_zone(zone, as_text):
    train, new = payments(zone), payments(zone, 300, "2031-01-01", seed=1)
    fitted(write(train) if as_text else train, max_fpr=0.1, basis="linear").save("model.json")
    model = rf.load("model.json")

    on_local_clocks = model.decision_function(new.assign(paid=new.paid.dt.tz_localize(None)))
    assert roc_auc_score(new.paid.dt.hour < 5, on_local_clocks) == 1
    for other in (zone, "UTC", "Asia/Tokyo"):
        moved = new.assign(paid=new.paid.dt.tz_convert(other))
        assert model.decision_function(moved) == pytest.approx(on_local_clocks)
        assert model.decision_function(write(moved)) == pytest.approx(on_local_clocks)


def test_times_on_the_clocks_of_many_places_stay_on_them():
    parts = [payments(zone, 600, seed=seed) for seed, zone in enumerate(["America/Chicago", "Asia/Tokyo"])]
    table = pd.concat([part.assign(paid=part.paid.astype(str)) for part in parts], ignore_index=True)
    model = fitted(table, max_fpr=0.1, basis="linear")
    assert model.decision_function(table) == pytest.approx(
        model.decision_function(table.assign(paid=table.paid.str[:19]))
    )
    assert_exports_agree(model, table[::10])


def test_a_few_cells_without_an_offset_do_not_lose_the_zone():
    table = payments("America/Chicago")
    as_text = table.assign(paid=["9999-12-31 00:00:00", "2023-05-05", *table.paid[2:].astype(str)])
    model, in_utc = fitted(as_text, basis="linear"), table.assign(paid=table.paid.dt.tz_convert("UTC"))
    assert model.decision_function(in_utc) == pytest.approx(model.decision_function(table))


def test_a_zone_that_cannot_be_found_is_named():
    table = pa.table({"paid": pa.array([0, 1], pa.timestamp("s", "Mars/Olympus")), "x": [1, 2]})
    with pytest.raises(rf.InputError, match="'paid' is in the time zone 'Mars/Olympus'"):
        rf.read_table(table)


@pytest.mark.parametrize("name", ["America/Chicago", "Australia/Lord_Howe", "Asia/Kathmandu", "-09:30"])
def test_a_zones_table_agrees_with_pandas(name):
    seconds = np.random.default_rng(0).integers(10**8, 2 * 10**9, 20_000)
    local = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(name).tz_localize(None)
    assert zone_named(name).local(seconds).tolist() == local.as_unit("s").astype("int64").tolist()


def test_the_calendar_of_the_exports_is_right_on_every_day():
    days = pd.date_range("1901-01-01", "2099-12-31")
    numbers = day_number(*(part.to_numpy() for part in (days.year, days.month, days.day)))
    assert (np.diff(numbers) == 1).all()
    assert (month_of(numbers) == days.month - 1).all() and (weekday_of(numbers) == days.day_of_week).all()


@pytest.mark.parametrize("language", ["sql", "onnx"])
def test_day_first_dates_are_exported_only_once_they_are_said_to_be_converted(language):
    table = payments("UTC").assign(paid=lambda rows: rows.paid.dt.tz_localize(None))
    run(
        "fit --max-fpr 10% --basis linear --out m.json",
        write(table.assign(paid=table.paid.dt.strftime("%d/%m/%Y %H:%M"))),
    )
    assert "'paid'" in refusal(f"export m.json --format {language} --out rule")
    run(f"export m.json --format {language} --iso-dates --out rule")

    model = rf.load("m.json")
    found = onnx_answers(model.export("onnx", iso_dates=True), table)
    assert found["score"] == pytest.approx(model.decision_function("data.csv"))


def test_an_engine_that_hides_a_times_offset_is_told_the_zone():
    model = fitted(payments("America/Chicago"), max_fpr=0.1, basis="linear")
    with pytest.warns(rf.RocfrontWarning, match="Set that to America/Chicago"):
        model.export("sql", dialect="spark")
