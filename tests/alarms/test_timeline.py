import numpy as np
import pytest
from scipy import stats

import rocfront as rf
from rocfront.alarms.counting import AlarmCounting
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Exact
from rocfront.core.measuring.cases import Cases
from rocfront.core.measuring.intervals import count_rate, median_interval, share, share_of_sum

HOUR, DAY = 3600.0, 86_400.0


def timeline(times, scores=None, codes=None, series=None, hold_off=0.0, on_delay=0.0):
    codes = np.zeros(len(times), int) if codes is None else np.array(codes, int)
    cases = Cases(codes, times=np.array(times, float), series=None if series is None else np.array(series, np.uint64))
    rows = cases.scored(np.zeros(len(times)) if scores is None else np.array(scores, float))
    return Timeline.of(rows, AlarmTiming(hold_off, on_delay))


def certified(rows, per_day=2):
    return AlarmCounting().objective(rf.MaxAlarms(per_day)).certify(Evidence(rows, rows, rows.scores), Exact())[1]


@pytest.mark.parametrize(("hold_off", "on_delay"), [(0, 0), (3, 0), (40, 0), (0, 2), (10, 4)])
def test_the_count_at_every_threshold_is_that_of_a_plain_loop(hold_off, on_delay):
    rng = np.random.default_rng(hold_off)
    times, series = rng.integers(0, 400, 300), rng.integers(0, 2, 300)
    scores, codes = rng.normal(size=300).round(1), (rng.random(300) < 0.1).astype(int)

    def by_loop(threshold):
        count = 0
        for machine in (0, 1):
            since, last_active, is_counted_false = None, -np.inf, False
            for row in [row for row in np.argsort(times, kind="stable") if series[row] == machine]:
                since = None if scores[row] <= threshold else times[row] if since is None else since
                if since is None or times[row] - since < on_delay:
                    is_counted_false = False
                    continue
                if times[row] - last_active > hold_off:
                    is_counted_false = not codes[row]
                    count += is_counted_false
                elif codes[row] and is_counted_false:  # It has stood until an incident.
                    count, is_counted_false = count - 1, False
                last_active = times[row]
        return count

    rows = timeline(times, scores, codes, series, hold_off, on_delay)
    thresholds, counts = rows.false_alarm_curve()
    assert counts.tolist() == list(map(by_loop, thresholds)) == [rows.false_alarms(t).sum() for t in thresholds]


@pytest.mark.parametrize(
    ("hours", "days"),
    [
        ([hour for hour in range(24 * 28) if hour // 24 % 7 < 5], 20),
        ([hour for hour in range(24 * 28) if hour % 24 < 16], 28 * 2 / 3),
        ([24 * day for day in range(28) if day % 7 < 5], 20),
        ([hour for hour in range(24 * 28) if hour % 50 != 7], 28),
        ([hour + second / 3600 for hour in range(24 * 28) for second in range(6)], 28 - 1 / 24),
    ],
)
def test_weekends_and_nights_are_not_watched_and_a_lost_reading_is(hours, days):
    assert timeline(HOUR * np.array(hours)).days == pytest.approx(days, abs=1e-3)


def test_readings_at_random_times_watch_nearly_all_the_time():
    times = np.random.default_rng(0).uniform(0, 10 * DAY, 5000)
    assert 9.7 < timeline(times).days <= 10


def test_an_incident_is_a_run_in_one_series():
    rows = timeline(
        times=[0, 10, 20, 30, 40, 50, 0, 10],
        scores=[1, -1, -1, 1, -1, -1, -1, 1],
        codes=[0, 1, 1, 1, 0, 1, 1, 1],
        series=[1, 1, 1, 1, 1, 1, 2, 2],
    )
    assert rows.delays().tolist() == [20, np.inf, 10]


@pytest.mark.parametrize(
    ("flags", "false_alarms", "delay"),
    [
        ("..xxxxxx..", 0, -3 * HOUR),  # It stands until the incident, as an early warning.
        ("..x..xxx..", 1, np.inf),  # It has cleared, and holds off the alarm that the incident would raise.
        ("x.....xx..", 1, HOUR),
        ("......xxxx", 0, HOUR),
    ],
)
def test_an_alarm_is_false_or_catches_an_incident_and_never_both(flags, false_alarms, delay):
    scores = [1 if flag == "x" else -1 for flag in flags]
    rows = timeline(HOUR * np.arange(10), scores, [0, 0, 0, 0, 0, 1, 1, 1, 0, 0], hold_off=4 * HOUR)
    assert rows.false_alarms(0.0).sum() == false_alarms
    assert rows.delays().tolist() == [delay]


def test_the_time_in_incidents_is_no_normal_running():
    assert timeline(HOUR * np.arange(240), codes=np.arange(240) % 24 < 8).days == pytest.approx(10 * 2 / 3)


def test_a_burst_of_the_highest_scores_counts_for_fewer_alarms():
    scores = np.random.default_rng(0).random(30 * 144)
    scores[::36] += 10 + np.arange(120) * 47 % 120
    scores[1005:1245:12] += 200
    rows = timeline(600.0 * np.arange(len(scores)), scores, hold_off=1800)
    certificate = certified(rows)
    counts = (scores > certificate.threshold).reshape(12, -1).sum(axis=1)
    assert certificate.tau + 1e-9 >= counts.var(ddof=1) / counts.mean() > 2


def test_a_weekend_ends_an_incident():
    times = np.append(np.arange(50), 100 + np.arange(50)) * HOUR
    assert timeline(times, times - 99 * HOUR, (np.arange(100) - 49.5) ** 2 < 4).delays().tolist() == [np.inf, 0]


def test_evenly_spread_alarms_get_poissons_bound():
    scores = np.random.default_rng(0).random(30 * 144)
    scores[::36] += 10 + np.arange(120) * 47 % 120
    certificate = certified(timeline(600.0 * np.arange(len(scores)), scores, hold_off=1800))
    assert certificate.tau == 1 and certificate.guarantee == "estimated"
    assert certificate.allowed_errors == stats.poisson.ppf(0.05, 60) - 1 == np.sum(scores > certificate.threshold)


def test_a_limit_that_cannot_bind_does_not_flag_everything():
    scores = np.random.default_rng(0).normal(size=10 * 1440)
    rows = timeline(60.0 * np.arange(len(scores)), scores, hold_off=1800)
    assert np.mean(scores > certified(rows, per_day=100).threshold) < 0.08


def test_a_noisy_machine_keeps_the_limit_by_itself():
    rng, n = np.random.default_rng(0), 30 * 144
    series = np.repeat(np.arange(8), n)
    scores = rng.normal(size=8 * n) + 1.0 * (series == 3)
    threshold = certified(timeline(np.tile(600.0 * np.arange(n), 8), scores, series=series, hold_off=1800)).threshold
    assert 1 < 144 * stats.norm.sf(threshold - 1) < 2


def test_the_intervals_are_the_textbook_ones():
    assert share_of_sum(np.full(7, 3.0), np.full(13, 3.0)).low == pytest.approx(share(7, 20).low)
    assert share_of_sum(np.full(7, 3.0), np.empty(0)).high == 1
    assert share_of_sum(np.empty(0), np.full(9, 2.0)).high == pytest.approx(share(0, 9).high)
    rate = count_rate(10, 5)
    assert (rate.low, rate.high) == pytest.approx((4.7954 / 5, 18.3904 / 5), rel=1e-4)
    median = median_interval(np.arange(1.0, 21))
    assert (median.value, median.low, median.high) == (10.5, 6, 15)


@pytest.mark.parametrize("spread", [1, 2])
def test_the_share_of_log_normal_money_is_covered(spread):
    rng, covered = np.random.default_rng(0), []
    # A row is flagged if z + e > 1, and weighing by exp(spread z) moves z by spread.
    truth = stats.norm.cdf((spread - 1) / np.sqrt(2))
    for _ in range(1000):
        z, e = rng.normal(size=(2, 200))
        amounts, is_flagged = np.exp(spread * z), z + e > 1
        interval = share_of_sum(amounts[is_flagged], amounts[~is_flagged])
        covered.append(interval.low <= truth <= interval.high)
    assert np.mean(covered) > 0.92


@pytest.mark.slow
def test_a_budget_at_another_prevalence_is_seldom_broken():
    rng, budget, shares = np.random.default_rng(0), rf.MaxFlagged(0.04, prevalence=0.02), []
    y = np.repeat([0, 1], [1500, 200])
    for _ in range(300):
        threshold = rf.certify(rng.normal(2.0 * y), y, budget).threshold
        shares.append(0.98 * stats.norm.sf(threshold) + 0.02 * stats.norm.sf(threshold - 2))
    assert np.mean(np.array(shares) > 0.04) <= 0.05 and np.mean(shares) > 0.028
