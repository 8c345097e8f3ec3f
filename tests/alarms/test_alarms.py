import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from tests.helpers import fitted, notes_of, refusal, run, rung, sensors, write
from tests.model import engines

FIT = {"max_alarms": "2/day", "time": "taken", "basis": "linear"}


@pytest.fixture(scope="module")
def plant():
    return rf.fit(sensors(machines=3), group="machine", hold_off="1h", **FIT)


def false_alarms_a_day(model, table, days):
    return model.alarms(table)[~table.fault].sum() / days


def test_the_limit_holds_later_and_much_of_it_is_used(plant):
    assert 1 < false_alarms_a_day(plant, sensors(200, seed=1, machines=3), 600) < 2
    assert plant.certificate.guarantee == "estimated" and not plant.certificate.guaranteed
    stated = plant.to_dict()["assessment"]
    assert stated["false_alarms_per_day"]["value"] < 2 and stated["incidents_caught"]["value"] > 0.8
    assert "2 a day for each machine (estimated" in " ".join(plant.summary().split()) and "Incidents" in plant.report()


def test_predict_rings_as_a_plain_loop_does_in_any_order_and_in_batches(plant, small_batches):
    plant.save("model.json")
    table = sensors(5, seed=1, machines=3).sample(frac=1, random_state=0)
    found = run("predict model.json", write(table)).table
    assert list(found) == ["score", "prediction", "alarm"] and found.alarm.dtype == int
    assert found.alarm.tolist() == rung(table, found.prediction.to_numpy(), "1h", "machine").tolist()
    assert 10 < found.alarm.sum() < found.prediction.sum()


def test_evaluate_counts_alarms_and_incidents_and_leaves_weekends_out(plant):
    table = sensors(28, seed=1, machines=3)
    table = table[pd.to_datetime(table.taken).dt.day_of_week < 5].assign(flag=plant.predict)
    found = plant.evaluate(table.drop(columns="flag"), require="incidents_caught>=50%")
    assert found.passed and found.days_watched == pytest.approx(60)
    assert found.false_alarms_per_day.value == pytest.approx(false_alarms_a_day(plant, table, 60))

    table = table.sort_values(["machine", "taken"]).assign(time=lambda rows: pd.to_datetime(rows.taken))
    runs = ((table.fault != table.fault.shift()) | (table.machine != table.machine.shift())).cumsum()
    incidents = table[table.fault].groupby(runs)
    delays = table[table.fault & table.flag].groupby(runs).time.min() - incidents.time.min()
    assert found.incidents == len(delays) and found.incidents_caught.value == pytest.approx(delays.notna().mean())
    assert found.delay.value == delays.median().total_seconds()


def test_a_machine_that_has_drifted_fails_by_name_and_certify_mends_it(plant):
    def drifted(seed):
        table = sensors(40, seed=seed, machines=3)
        return table.assign(heat=table.heat + 1.5 * (table.machine == "M1"))

    failures = plant.evaluate(drifted(1)).failures
    assert any("machine 'M1' is broken" in failure for failure in failures) and "M0" not in str(failures)
    later = drifted(2).query("machine == 'M1'")
    assert false_alarms_a_day(plant.certify(drifted(1)), later, 40) < 2.3 < false_alarms_a_day(plant, later, 40)


@pytest.mark.parametrize(("days_reviewed", "error"), [(40, 1e-6), (15, 0.2)])
def test_alarms_that_alone_were_reviewed_are_still_counted(days_reviewed, error, plant):
    table = sensors(40, seed=1, machines=3)
    is_reviewed = plant.predict(table) & (table.index < 3 * 144 * days_reviewed)
    found = plant.evaluate(table.assign(fault=table.fault.astype(object).where(is_reviewed)))
    assert found.passed and found.incidents_caught is None
    assert found.false_alarms_per_day.value == pytest.approx(false_alarms_a_day(plant, table, 120), rel=error)


@pytest.mark.parametrize(("name", "rows"), [(None, 500), ("M9", 4)])
def test_blank_and_misspelt_machines_add_no_time(name, rows, plant):
    table = sensors(20, seed=1, machines=3)
    table.loc[table.sample(rows, random_state=0).index, "machine"] = name
    assert plant.evaluate(table).days_watched == pytest.approx(60, abs=0.1)


def test_certify_keeps_the_hold_off_and_a_quiet_month_misses_no_incident(plant):
    quiet = sensors(20, seed=1, machines=3, incidents_a_day=0)
    stricter = plant.certify(quiet, max_alarms="1/day")
    assert stricter.objective == rf.MaxAlarms(1, 3600) and "no incident" in " ".join(stricter.summary().split())
    assert plant.certify(quiet, hold_off="2h").objective == rf.MaxAlarms(2, 7200)
    assert plant.evaluate(quiet, require=["incidents_caught>=80%", "false_alarms_per_day<=3"]).passed
    assert not plant.evaluate(quiet, require="false_alarms_per_day<=0.1").passed


@pytest.mark.slow
def test_a_table_larger_than_its_sample_gives_every_alarm(small_batches):
    model = rf.fit(write(sensors(60)), **FIT)
    assert model.alarm_rates.days_watched > 20 and 0.7 < false_alarms_a_day(model, sensors(200, seed=1), 200) < 2


@pytest.mark.slow
@pytest.mark.parametrize(("name", "lag"), [("tag", "0s"), ("tag", "7s"), ("pump_id", "1000D")])
def test_machines_are_found_by_their_times_or_their_name(name, lag):
    table = sensors(machines=3).rename(columns={"machine": name})
    table["taken"] = pd.to_datetime(table.taken) + pd.Timedelta(lag) * table[name].str[1].astype(int)
    assert f"{name!r} tells the machines apart" in notes_of(rf.fit(table, **FIT))
    assert "machines" not in notes_of(fitted(table, group="none", **FIT))


def test_a_state_of_one_machine_is_no_machine():
    table = sensors().assign(shift=lambda rows: np.where(rows.index // 48 % 3, "day", "night"))
    table["grade"] = np.random.default_rng(0).choice(list("abc"), len(table))
    assert "machines" not in notes_of(rf.fit(table, target="fault", **FIT))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"per": "machine", "own_thresholds": True},
        {"per": "machine", "group": "machine"},
        {"group": "machine", "score": "heat", "basis": None},
        {"group": "machine", "normal_only": True, "basis": None},
        {"group": "machine", "guarantee": "average"},
        {"group": "machine", "guarantee": "none"},
        {"group": "machine", "basis": None},
    ],
    ids=str,
)
def test_other_options_keep_the_limit_and_export_it(options):
    table = sensors(40, machines=2, incidents_a_day=0 if "normal_only" in options else 0.5)
    fitted(table, **FIT | options).save("model.json")
    model, new = rf.load("model.json"), sensors(150, seed=1, machines=2)
    assert 0.8 < false_alarms_a_day(model, new, 300) < (2.6 if "guarantee" in options else 2)
    assert model.to_dict()["assessment"]["false_alarms_per_day"]["value"] <= 2 and "Alarms" in model.report()

    module, new = {}, new[:1500]
    exec(model.export("python"), module)
    alarm = module["Alarm"]()
    assert [alarm.feed(row) for row in new.to_dict("records")] == model.alarms(new).tolist()


def in_zones(times):
    """The same instants as people in several places write them, over the end of a leap February."""
    zones = np.resize(["UTC", "Asia/Kolkata", "America/St_Johns"], len(times))
    instants = pd.to_datetime(times, utc=True) + pd.Timedelta("250ms")
    return [instant.tz_convert(zone).isoformat() for instant, zone in zip(instants, zones, strict=True)]


@pytest.mark.slow
@pytest.mark.parametrize("engine", [engines.sqlite, engines.duck, engines.postgresql])
def test_sql_rings_as_predict_does(engine, plant):
    table = sensors(4, seed=1, machines=3, start="2024-02-27").sample(frac=1, random_state=0, ignore_index=True)
    table["heat"] += 1
    zoned = table.assign(taken=in_zones(table.taken))
    expected = plant.alarms(table).tolist()
    assert plant.alarms(zoned).tolist() == expected and sum(expected) > 30

    with engine() as connect:
        for rows in (table, zoned):
            with connect() as connection:
                assert [row[2] for row in engines.query(connection, rows, plant.export("sql"))] == expected
        if engine is not engines.sqlite:
            with connect() as connection:
                typed = "SELECT machine, heat, shake, CAST(taken AS TIMESTAMPTZ) AS taken FROM raw"
                sql = f"WITH data AS ({typed}), {plant.export('sql').partition('WITH ')[2]}"
                assert [row[2] for row in engines.query(connection, zoned, sql, "raw")] == expected

    module = {}
    exec(plant.export("python"), module)
    alarm, order = module["Alarm"](), np.argsort(table.taken.to_numpy(), kind="stable")
    assert [alarm.feed(row) for row in zoned.iloc[order].to_dict("records")] == [expected[row] for row in order]
    with pytest.raises(ValueError, match="back in time"):
        alarm.feed(table.assign(heat=99.0).iloc[order[0]].to_dict())


def test_times_may_be_typed_written_day_first_or_numbers_with_a_unit():
    table = sensors()
    times, expected = pd.to_datetime(table.taken), rf.fit(table, **FIT).alarms(table).tolist()
    ways = [(times, None), (times.dt.strftime("%d/%m/%Y %H:%M"), None), (np.arange(len(table)) * 10, "minutes")]
    for written, time_format in ways:
        rows = table.assign(taken=written)
        model = rf.fit(rows, time_format=time_format, **FIT)
        assert model.alarms(rows).tolist() == expected
    with engines.sqlite() as connect, connect() as connection:
        assert [row[2] for row in engines.query(connection, rows, model.export("sql"))] == expected


@pytest.mark.parametrize(("written", "per_day"), [("2/day", 2), ("0.5/hour", 12), ("7/week", 1), ("1 per 8h", 3)])
def test_plan_gives_the_days_that_a_rate_takes(written, per_day):
    (part,) = run("plan --json --max-alarms", written).json["parts"]
    assert part["rows"] == pytest.approx(-np.log(0.05) / per_day, abs=0.011) and part["counted"] == "days"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--max-alarms 2 --time taken", "with its unit"),
        ("--max-alarms 2/fortnight --time taken", "with its unit"),
        ("--max-alarms 2/day --hold-off 30 --time taken", "with its unit"),
        ("--max-fpr 1% --hold-off 30min", "--max-alarms"),
        ("--max-alarms 2/day", "--time"),
        ("--max-alarms 2/day --time heat", "no times"),
        ("--max-alarms 2/day --time note", "no date"),
        ("--max-alarms 2/day --time either", "the time between them"),
        ("--max-alarms 1/week --time taken", "a record of 41.95 days; 10 were watched"),
        ("--max-alarms 2/day --time taken --guarantee cross-validated", "latest stretch"),
    ],
)
def test_bad_input_is_refused(flags, words):
    table = sensors(10, incidents_a_day=2).assign(note="fine")
    table["either"] = pd.to_datetime(table.taken).dt.strftime("%d/%m/%Y %H:%M")
    assert words in " ".join(refusal(f"fit --target fault {flags}", write(table)).split())


def test_rows_without_times_cannot_take_a_limit_on_alarms():
    with pytest.raises(rf.InputError, match="column of times"):
        rf.CertifiedClassifier(rf.LinearDiscriminant(), rf.MaxAlarms(2)).fit(np.eye(4), [0, 1, 0, 1])
