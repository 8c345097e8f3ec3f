"""Dates as features, and as the order of the rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rocfront as rf
from rocfront.columns.dates.plain import seconds_of
from rocfront.tables.times import Clock, patterns_of
from tests.columns.tables import auc, labelled, payments
from tests.helpers import assert_exports_agree, exported_answers, fitted, notes_of, refusal, run, write

QUICK = {"target": "label", "basis": "linear", "max_fpr": 0.1}


def features(model):
    return [name for name in model.to_dict()["rule"]["coef"] if not name.startswith("risk")]


@pytest.mark.parametrize(
    ("days", "expected"), [(1, ["x"]), (10, ["hour of paid", "x"]), (60, ["hour of paid", "weekday of paid", "x"])]
)
def test_a_part_takes_two_of_its_cycles(days, expected):
    assert features(fitted(payments(days=days), **QUICK)) == expected


def test_a_season_is_learnt_and_every_engine_knows_every_day():
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 1500, 3000), unit="D")
    table = labelled({"day": day.astype(str)}, 2.0 * (day.month == 12) + 1.5 * (day.day_of_week == 2) - 2, rng)
    model = rf.fit(table, **QUICK)
    assert features(model) == ["weekday of day", "month of day"]
    assert_exports_agree(
        model, pd.DataFrame({"day": pd.date_range("1901-01-01", "2098-12-31", freq="131D").astype(str)})
    )


@pytest.mark.parametrize("leak", ["later", "only positives", "mostly positives"])
def test_neither_the_date_nor_its_absence_is_used(leak):
    table = payments(days=900).sample(frac=1, random_state=0)
    table["label"] = np.random.default_rng(0).permutation(table.label)
    if leak == "later":
        table["label"] = (table.paid > "2025-11").astype(int)
    else:
        table.loc[(table.label == 0) & (table.x < (9 if leak == "only positives" else 1)), "paid"] = None
    model = fitted(table, **QUICK)
    assert features(model) == ["x"] and len(model.predict(table[["x"]])) == len(table)


def test_gaps_teach_nothing_even_where_the_hour_helps():
    def table(seed):
        drawn = payments(6000, seed)
        drawn.loc[(drawn.label == 1) & (np.arange(len(drawn)) % 2 == 0), "paid"] = None
        return drawn

    model, new = rf.fit(table(0), target="label", basis="trees"), table(1)
    scores = model.decision_function(new)
    assert scores[new.paid.isna()].mean() < scores[new.paid.notna() & (new.label == 1)].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y%m%dT%H%M%S", "%Y-%m-%dT%H:%M:%S+09:00"]
)
def test_any_spelling_gives_the_same_rule_by_its_own_clock(spelling):
    table = payments()
    respelt = table.assign(paid=pd.to_datetime(table.paid).dt.strftime(spelling))
    model = rf.fit(write(respelt), **QUICK)
    assert model.decision_function(respelt) == pytest.approx(rf.fit(table, **QUICK).decision_function(table))


def test_sql_leaves_a_date_that_it_cannot_read_undecided():
    _, (scores, labels) = exported_answers(
        rf.fit(payments(), **QUICK), pd.DataFrame({"paid": ["01/02/2024"], "x": 0.0})
    )
    assert (scores, labels) == ([None], ["undecided"])


def test_the_times_are_a_feature_too_unless_ignored():
    model = rf.fit(payments(), time="paid", **QUICK)
    assert "hour and weekday of paid" in notes_of(model) and auc(model, payments(seed=1, start="2024-06-01")) > 0.76
    assert features(rf.fit(payments(), time="paid", ignore="paid", **QUICK)) == ["x"]


@pytest.mark.parametrize(
    ("cell", "spelling", "expected"),
    [
        ("27-APR-21 01.16.08.000000 AM", "dmy", "2021-04-27 01:16:08"),
        ("20210427T011608", "dmy", "2021-04-27 01:16:08"),
        ("21-04-27", "ymd", "2021-04-27"),
        ("Tue, 27 Apr 2021 12:05 am", "mdy", "2021-04-27 00:05"),
        ("10421", "%d%m%y", "2021-04-01"),
        ("04.2021", "%m.%Y", "2021-04-01"),
        ("2021-Q3", "mdy", "2021-07-01"),
        ("2021-04-27T25:61", "mdy", None),
        ("2021-02-30", "mdy", None),
    ],
)
def test_arrow_and_the_python_export_read_a_time_alike(cell, spelling, expected):
    seconds = Clock.read(pa.array([cell]), spelling).seconds[0]
    assert seconds_of(cell, patterns_of(spelling), zone=None) == (expected and pd.Timestamp(expected).timestamp())
    assert np.isnan(seconds) if expected is None else seconds == pd.Timestamp(expected).timestamp()


def dated(spelling, days):
    table = payments(600, days=days, start="2020-11-20")
    return write(table.assign(paid=pd.to_datetime(table.paid).dt.strftime(spelling))), table.paid.max()[:7]


@pytest.mark.parametrize(
    ("spelling", "days", "option"),
    [("%y-%m-%d", 20, "ymd"), ("%d%m%y", 90, "%d%m%y"), ("%m.%Y", 400, "%m.%Y"), ("%m%Y", 400, "%m%Y")],
)
def test_times_of_doubtful_order_are_refused_until_their_format_is_named(spelling, days, option):
    data, last_month = dated(spelling, days)
    message = refusal("fit --method lda --time paid", data)
    assert "--time-format" in message and option in message
    periods = run(f"fit --method lda --json --time paid --time-format {option}", data).json["by"]["paid"]
    starts = [period.split()[1] for period in periods if period.startswith("from")]
    assert all("2020-11" < start[:7] <= last_month for start in starts) and starts


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%d/%m/%y"])
def test_days_that_fill_a_month_show_where_the_year_is(spelling):
    data, last_month = dated(spelling, 90)
    assert last_month in list(run("fit --method lda --json --time paid", data).json["by"]["paid"])[-1]


@pytest.mark.parametrize(
    "flags", ["--time paid --time-format %Q", "--time paid --time-format %d%m", "--time-format dmy"]
)
def test_a_format_that_cannot_be_used_is_refused(flags):
    assert "--time-format" in refusal(f"fit {flags}", write(payments(200)))


@pytest.mark.parametrize("never", ["9999-12-31 23:59:59", "1900-01-01 00:00:00", "1970-01-01 00:00:00"])
def test_a_date_that_stands_for_never_is_a_gap(never):
    table = payments().assign(label=lambda t: (t.x > 0.5).astype(int), x=lambda t: np.sin(np.arange(len(t))))
    assert features(fitted(table.assign(paid=table.paid.where(table.label == 0, never)), **QUICK)) == ["x"]


def test_a_date_without_its_time_is_not_taken_for_midnight():
    model = rf.fit(payments(), **QUICK)
    rows = pd.DataFrame({"paid": ["2024-05-01", "9999-12-31 10:00:00", "2024-05-01 00:00:00"], "x": 0.0})
    with pytest.warns(rf.RocfrontWarning, match="2 rows had no score"):
        assert (model.predict(rows) == "undecided").tolist() == [True, True, False]
    assert_exports_agree(model, rows)
