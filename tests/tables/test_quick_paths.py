"""Where a column is read by a quicker way, it gives what the general way does."""

import numpy as np
import pyarrow as pa
import pytest

from rocfront.tables.levels import group_keys
from rocfront.tables.names import level_key
from rocfront.tables.times import Clock


def test_names_share_a_group_key_exactly_when_they_are_one_level():
    letters, generator = [*"aAbB01 .-_\té\u200b\uff21"], np.random.default_rng(0)
    names = ["".join(generator.choice(letters, generator.integers(0, 5))) for _ in range(5000)]
    keys = group_keys(pa.array(["ignored", *names])[1:], seed=3).tolist()

    levels = list(map(level_key, names))
    assert len(set(keys)) == len(set(levels)) == len(set(zip(keys, levels, strict=True))) > 500


def test_a_groups_key_does_not_depend_on_its_type_or_on_the_other_names():
    keys = group_keys(pa.array([7, 12, 7]), 0)
    assert keys.tolist() == group_keys(pa.array(["x", "7.0", " 12", "7"]), 0)[1:].tolist()
    assert group_keys(pa.array([None], pa.string()), 0) == group_keys(pa.array([""]), 0)
    assert not set(keys) & set(group_keys(pa.array([7, 12]), 1))


def test_serial_ids_get_evenly_spread_keys():
    keys = group_keys(pa.array(np.arange(100_000)), 0)
    assert len(set(keys.tolist())) == len(keys)
    assert np.histogram(keys / 2.0**64, 10, (0, 1))[0] == pytest.approx(10_000, abs=400)


@pytest.mark.parametrize("spelling", ["iso", "dmy", "ymd"])
def test_standard_times_are_read_alike_beside_a_cell_in_another_form(spelling):
    standard = ["2024-02-29", "2024-03-31 14", "1969-12-31T23:59:59.25", "2031-01-05 00:00", "0001-01-01", None]
    alone, mixed = (Clock.read(pa.array(cells), spelling) for cells in (standard, [*standard, "3 April 2005"]))

    true_seconds = np.array(standard, "datetime64[ms]")[:-1].astype(float) / 1000
    np.testing.assert_array_equal(alone.seconds, [*true_seconds, np.nan])
    np.testing.assert_array_equal(alone.seconds, mixed.seconds[:-1])
    np.testing.assert_array_equal(alone.is_timed, mixed.is_timed[:-1])
