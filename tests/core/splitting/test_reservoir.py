import numpy as np
import pyarrow as pa
import pytest

from rocfront.core.ground.keys import row_keys
from rocfront.core.splitting.reservoir import Reservoir
from rocfront.dataset.drawn import Drawn


@pytest.mark.parametrize("by_unit", [False, True])
@pytest.mark.parametrize("batch", [7, 300, 5000])
def test_a_reservoir_keeps_the_lowest_keys_however_the_rows_arrive(batch, by_unit):
    places = np.arange(5000)
    keys, units = row_keys(places, 0), row_keys(places % 900, 1)
    rows, reservoir = (
        Drawn(places, keys, units, {"x": pa.array(places)}),
        Reservoir(50, by="units" if by_unit else "keys"),
    )
    for start in range(0, 5000, batch):
        part = Reservoir(50, by="units" if by_unit else "keys")
        part.add(rows, places[start : start + batch])
        reservoir.merge(part)
    if by_unit:
        expected = [min(places[units == unit], key=keys.__getitem__) for unit in np.unique(units)[:50]]
    else:
        expected = np.argsort(keys)[:50]
    assert reservoir.rows().columns["x"].to_pylist() == sorted(expected)
