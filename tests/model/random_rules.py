"""Seeded tables with every kind of column, rules of every form, and new rows that try their edges."""

import numpy as np
import pandas as pd
import pytest

from rocfront.tables.names import level_key
from tests.helpers import fitted
from tests.model import engines

WORDS = [
    "o'clock",
    "back\\slash",
    "ends\\",
    'say "no"',
    "Café",
    "cafe",
    "50%_",
    "`tick`",
    "[x]; --",
    "a\\'b",
    "${HOME}",
]
ODD_NAME = "the \"debt\" `[of]` 'it'"
OBJECTIVES = [{"max_fpr": 0.1}, {"max_fpr": 0.1, "min_tpr": 0.9}, {"max_flagged": 0.2}, {"cost_fn": 3}]
BASES = ["linear", "spline", "scorecard", "trees"]
OTHERS = [
    {},
    {"amount": "amount"},
    {"per": "site", "own_thresholds": True},
    {"log": "amount", "na": "-1"},
    {"keep_case": "word"},
]
ZONES = ["America/Chicago", "UTC", "Asia/Kolkata", "Australia/Lord_Howe", "+02:00", "Europe/Berlin"]
ODD_TIMES = [
    "2024-02-29T23:59:59",
    "2023-02-31 10:00:00",
    "2024-13-01 10:00:00",
    "2024-01-06 25:00:00",
    "2024-01-06 24:00:00",
    "2024-01-06 03:00:75",
    "2024-01-07 01:30+02:00",
    "2024-01-07",
    "20240107",
    "9999-12-31 00:00:00",
    "0001-01-01 00:00:00",
    "1970-01-01 00:00:00",
    "1901-01-01 00:00:00",
    "2098-12-31 23:59:59.5",
    "soon",
]


def random_table(seed, n=1500):
    rng = np.random.default_rng(seed)
    word, shop, card = rng.integers(len(WORDS), size=n), rng.integers(70, size=n), rng.integers(65, size=n)
    when, paid = (pd.Timestamp("2023-12-01") + pd.to_timedelta(rng.integers(170 * 1440, size=n), "min") for _ in "ab")
    paid = paid.tz_localize("UTC").tz_convert(ZONES[seed % len(ZONES)])
    table = pd.DataFrame(
        {
            ODD_NAME: rng.normal(size=n),
            "score": np.where(rng.random(n) < 0.05, -999, rng.integers(300, 850, n)),
            "amount": rng.lognormal(3, 1, n).round(2),
            "share": rng.random(n).round(1).astype(np.float32),
            "waited": pd.to_timedelta(rng.integers(3 * 1440, size=n), "min"),
            "flag": rng.random(n) < 0.3,
            "grade": pd.Categorical.from_codes(rng.integers(3, size=n), ["low", "mid", "high"], ordered=True),
            "word": np.take(WORDS, word).astype(object),
            "shop": [f"S{each}" for each in shop],
            "card": [f"c-{each}" for each in card],
            "when": when.astype(str),
            "paid": paid,
            "site": rng.choice(["north", "South's"], n),
        }
    )
    risk = table[ODD_NAME] + (table.score < 500) + table.flag + word % 3 + shop % 2 + card % 2 + table.grade.cat.codes
    risk += (table.share >= 0.7) + table.waited.dt.days + 3 * (when.hour < 6) + 2 * (when.day_of_week == 6)
    risk += 3 * (paid.hour >= 18) + 2 * (paid.day_of_week == 0)
    table["label"] = np.where(rng.logistic(size=n) + 8.5 < risk, "won't\\pay", "ok")

    variants = {"word": 'say  "no".', "shop": "\N{FULLWIDTH LATIN CAPITAL LETTER S}7", "site": "north."}
    for name, variant in variants.items():
        table.loc[table.index[table[name].map(level_key) == level_key(variant)][::3], name] = variant
    for name in rng.choice([ODD_NAME, "amount", "word", "shop", "when", "paid"], 2, replace=False):
        table.loc[rng.random(n) < 0.05, name] = None
    table.loc[0, ODD_NAME] = 1e6
    return table


def with_surprises(table):
    """New rows with new levels, far and missing values, impossible dates, and times as the clocks change."""
    new = table[:160].copy()
    new.loc[1::9, "word"], new.loc[2::9, "word"], new.loc[3::9, "shop"] = "astronaut", " O'CLOCK ", "never seen"
    new.loc[4::9, "site"], new.loc[5::9, "amount"], new.loc[6::19, ODD_NAME] = "east", 0.0, -1e7
    for place, name in enumerate([ODD_NAME, "amount", "word", "shop", "when", "site", "paid", "waited", "grade"]):
        new.loc[7 + place :: 37, name] = None

    plain = new.index[new.notna().all(axis=1) & new.word.isin(WORDS) & (new[ODD_NAME].abs() < 5)]
    new.loc[plain[: len(ODD_TIMES)], "when"] = ODD_TIMES
    changes = pd.to_datetime(["2024-03-10 08:00", "2024-10-27 01:00", "2024-04-06 15:00", "1970-01-01 00:00"], utc=True)
    around = changes.append(changes - pd.Timedelta(1, "s")).tz_convert(table.paid.dt.tz)
    new.loc[plain[-len(around) :], "paid"] = around
    return new.drop(columns="label")


def random_rule(seed):
    """The seeds go through every basis and every other option in turn."""
    options = {"basis": BASES[seed % 4], **OTHERS[seed % 5]}
    options |= OBJECTIVES[0 if "per" in options else np.random.default_rng(seed).integers(4)]
    if options["basis"] == "scorecard":
        options = {name: value for name, value in options.items() if name not in ("amount", "log")}
    table = random_table(seed)
    return fitted(table, positive="won't\\pay", **options), with_surprises(table)


def as_stored(table, zone):
    """The rows as a database or a service has them: durations in seconds, and times as text in some other zone."""
    paid = table.paid.dt.tz_convert(zone)
    return table.assign(
        share=table.share.astype(str).astype(float),
        waited=table.waited.dt.total_seconds(),
        grade=table.grade.astype(object),
        paid=paid.astype(str).astype(object).where(paid.notna(), None),
    )


def assert_agrees(found, expected, name):
    scores, labels, *probabilities = found
    assert list(labels) == [str(label) for label in expected[1]], name
    for own, wanted in zip([scores, *probabilities], [expected[0], *expected[2:]], strict=True):
        assert np.array(own, float) == pytest.approx(wanted, rel=1e-9, abs=1e-6, nan_ok=True), name


def in_database(connect, table, sql):
    with connect() as connection:
        return list(zip(*engines.query(connection, table, sql), strict=True))
