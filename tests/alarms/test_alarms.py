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


def counted_by_loop(model, table):
    """The false alarms, and each incident's delay in seconds, from what ``predict`` gives for each row."""
    rows = table.assign(alarm=model.alarms(table), flag=model.predict(table) == model.positive)
    rows = rows.assign(time=pd.to_datetime(rows.taken), machine=rows.get("machine", ""))
    false_alarms, delays = 0, []
    for _, own in rows.sort_values("time").groupby("machine"):
        raised_at, is_false, was_fault = None, False, False
        for row in own.itertuples():
            if row.alarm:
                raised_at, is_false, false_alarms = row.time, True, false_alarms + 1
            if not row.flag:
                raised_at, is_false = None, False
            if row.fault and not was_fault:
                began = row.time
                delays.append(np.nan)
            if row.fault and raised_at is not None:
                false_alarms, is_false = false_alarms - is_false, False
                delays[-1] = np.fmin(delays[-1], (raised_at - began).total_seconds())
            was_fault = row.fault
    return false_alarms, pd.Series(delays)


def false_alarms_a_day(model, table):
    """By the day of normal running, for readings every ten minutes."""
    return counted_by_loop(model, table)[0] / (np.sum(~table.fault) / 144)


def test_the_limit_holds_later_and_much_of_it_is_used(plant):
    assert 1 < false_alarms_a_day(plant, sensors(200, seed=1, machines=3)) < 2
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
    assert found.passed and found.days_watched == pytest.approx(np.sum(~table.fault) / 144)
    assert found.false_alarms_per_day.value == pytest.approx(false_alarms_a_day(plant, table))

    delays = counted_by_loop(plant, table)[1]
    assert found.incidents == len(delays) and found.incidents_caught.value == pytest.approx(delays.notna().mean())
    assert found.delay.value == delays.median()


def test_a_machine_that_has_drifted_fails_by_name_and_certify_mends_it(plant):
    def drifted(seed):
        table = sensors(40, seed=seed, machines=3)
        return table.assign(heat=table.heat + 1.5 * (table.machine == "M1"))

    failures = plant.evaluate(drifted(1)).failures
    assert any("machine 'M1' is broken" in failure for failure in failures) and "M0" not in str(failures)
    later = drifted(2).query("machine == 'M1'")
    assert false_alarms_a_day(plant.certify(drifted(1)), later) < 2.3 < false_alarms_a_day(plant, later)


@pytest.mark.parametrize(("days_reviewed", "error"), [(40, 0.01), (15, 0.2)])
def test_alarms_that_alone_were_reviewed_are_still_counted(days_reviewed, error, plant):
    """The unflagged readings of incidents, under 1% of all, pass for normal running."""
    table = sensors(40, seed=1, machines=3)
    is_reviewed = plant.predict(table) & (table.index < 3 * 144 * days_reviewed)
    found = plant.evaluate(table.assign(fault=table.fault.astype(object).where(is_reviewed)))
    assert found.passed and found.incidents_caught is None
    assert found.false_alarms_per_day.value == pytest.approx(false_alarms_a_day(plant, table), rel=error)


@pytest.mark.parametrize(("name", "rows"), [(None, 500), ("M9", 4)])
def test_blank_and_misspelt_machines_add_no_time(name, rows, plant):
    table = sensors(20, seed=1, machines=3)
    table.loc[table.sample(rows, random_state=0).index, "machine"] = name
    assert plant.evaluate(table).days_watched == pytest.approx(np.sum(~table.fault) / 144, abs=0.2)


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
    assert model.alarm_rates.days_watched > 20 and 0.7 < false_alarms_a_day(model, sensors(200, seed=1)) < 2


@pytest.mark.slow
@pytest.mark.parametrize(("name", "lag"), [("tag", "0s"), ("tag", "7s"), ("pump_id", "1000D")])
def test_machines_are_found_by_their_times_or_their_name(name, lag):
    table = sensors(machines=3).rename(columns={"machine": name})
    table["taken"] = pd.to_datetime(table.taken) + pd.Timedelta(lag) * table[name].str[1].astype(int)
    assert f"{name!r} tells the machines apart" in notes_of(rf.fit(table, **FIT))
    if lag != "0s":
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
    assert 0.8 < false_alarms_a_day(model, new) < (2.6 if "guarantee" in options else 2)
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
        ("--max-fpr 1% --on-delay 30min", "--max-alarms"),
        ("--max-alarms 2/day --on-delay 5 --time taken", "--on-delay takes a time with its unit"),
        ("--max-alarms 2/day --on-delay 30days --time taken", "Shorten --on-delay"),
        ("--cut-off 61 --hold-off 1h --time taken", "--score"),
        ("--max-alarms 2/day", "--time"),
        ("--max-alarms 2/day --time heat", "no times"),
        ("--max-alarms 2/day --time note", "no date"),
        ("--max-alarms 2/day --time either", "the time between them"),
        ("--max-alarms 1/week --time taken", "<= 1 a week (0.143 a day)"),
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


def test_the_limit_is_by_the_day_of_normal_running_when_a_third_of_the_record_is_in_fault():
    model = fitted(sensors(90, incidents_a_day=10), **FIT | {"max_alarms": "4/day"})
    later = sensors(300, seed=1, incidents_a_day=10)
    assert later.fault.mean() > 0.33
    assert 2 < false_alarms_a_day(model, later) < 4


@pytest.mark.parametrize(("minutes", "hours"), [(10, 0.5), (60, 2), (240, 8)])
def test_the_default_hold_off_suits_the_readings(minutes, hours):
    model = fitted(sensors(3 * minutes, minutes=minutes, incidents_a_day=0.1), **FIT | {"max_alarms": "3/week"})
    assert model.objective.hold_off_seconds == 3600 * hours


def test_the_limit_is_worded_in_the_users_unit():
    assert (
        "no more than 0.25 an hour (6 a day)"
        in fitted(sensors(), **FIT | {"max_alarms": "0.25/hour"}).to_dict()["promise"]
    )


@pytest.fixture(scope="module")
def delayed():
    return rf.fit(sensors(machines=2), group="machine", on_delay="20min", **FIT)


def test_an_on_delay_lowers_the_threshold_and_keeps_the_limit(delayed, plant):
    later = sensors(150, seed=1, machines=2)
    assert np.mean(delayed.predict(later)) > np.mean(plant.predict(later))
    assert 1 < false_alarms_a_day(delayed, later) < 2
    assert delayed.evaluate(later).false_alarms == counted_by_loop(delayed, later)[0]


@pytest.mark.parametrize(
    "engine", [engines.sqlite, engines.duck, pytest.param(engines.postgresql, marks=pytest.mark.slow)]
)
def test_an_on_delay_is_the_same_in_predict_and_the_exports(engine, delayed):
    table = sensors(6, seed=1, machines=2).sample(frac=0.9, random_state=0, ignore_index=True)
    table["heat"] += 1 + 9 * table.taken.str.contains("02 23:50|04 00:00")
    table = table[~table.taken.str.contains("-03 ")].reset_index(drop=True)  # A spike on each side of a break.
    expected = rung(table, delayed.predict(table), "30min", "machine", "20min").tolist()
    assert sum(expected) > 20
    assert delayed.alarms(table).tolist() == expected
    with engine() as connect, connect() as connection:
        assert [row[2] for row in engines.query(connection, table, delayed.export("sql"))] == expected

    module, order = {}, np.argsort(table.taken.to_numpy(), kind="stable")
    exec(delayed.export("python"), module)
    alarm = module["Alarm"]()
    assert [alarm.feed(row) for row in table.iloc[order].to_dict("records")] == [expected[row] for row in order]


def test_a_set_point_is_audited_on_the_whole_record():
    table = sensors(machines=2)
    flags = (
        "--target fault --score heat --cut-off 61.5 --hold-off 1h --time taken --group machine --out old.json --json"
    )
    stated = run(f"fit {flags}", write(table)).json["assessment"]
    model = rf.load("old.json")
    assert model.alarms(table).tolist() == rung(table, table.heat >= 61.5, "1h", "machine").tolist()

    false_alarms, delays = counted_by_loop(model, table)
    assert stated["false_alarms"] == false_alarms == model.evaluate(table).false_alarms
    assert stated["incidents_caught"]["value"] == pytest.approx(delays.notna().mean())
    assert not model.evaluate(table, require="false_alarms_per_day<=1").passed
    assert model.evaluate(table, require="false_alarms_per_day<=24").requirements_met == ["false_alarms_per_day <= 24"]
    assert model.certify(sensors(seed=1, machines=2), max_alarms="1/day").objective == rf.MaxAlarms(1, 3600)


def two_runs(lag):
    first, second = sensors(10, incidents_a_day=0), sensors(10, seed=1, incidents_a_day=0)
    second["taken"] = (pd.to_datetime(second.taken) + pd.Timedelta(lag)).astype(str)
    for run_of_readings, start in ((first, 400), (second, 1100)):
        run_of_readings.loc[start : start + 90, "fault"] = True
        run_of_readings["heat"] += 3 * run_of_readings.fault
    return first, second


@pytest.mark.parametrize("lag", ["0s", "7s"])
def test_two_runs_at_overlapping_times_are_refused(lag):
    files = [write(table, f"run{number}.csv") for number, table in enumerate(two_runs(lag))]
    assert "name it with --group" in refusal("fit --score heat --max-alarms 2/day --time taken", *files)
    assert "name it with --group" in refusal(
        "fit --score heat --max-alarms 2/day --time taken", write(pd.concat(two_runs(lag)))
    )


@pytest.mark.parametrize("shared_by", ["chance", "fault"])
def test_one_record_may_be_shared_among_files(shared_by):
    table, options = two_runs("0s")[0], FIT | {"basis": None, "score": "heat"}
    shares = table.fault if shared_by == "fault" else np.random.default_rng(0).integers(0, 3, len(table))
    files = [write(part, f"part{key}.csv") for key, part in table.groupby(shares)]
    assert fitted(files, **options).alarm_rates.incidents == 1


def test_the_weekdays_of_a_few_long_incidents_are_not_learnt():
    used = []
    for seed in range(8):
        table = sensors(28, seed=seed, minutes=5, incidents_a_day=0)
        starts = np.random.default_rng(seed).random(len(table)) < 1 / 288
        table["fault"] = np.convolve(starts, np.ones(36))[: len(table)] > 0
        used.append(
            "taken" in fitted(table.assign(heat=table.heat + 2 * table.fault), **FIT).to_dict()["rule"]["weights"]
        )
    assert sum(used) <= 1
