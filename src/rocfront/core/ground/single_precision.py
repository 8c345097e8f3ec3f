"""Decimals that may have passed through single precision, as 0.7 comes out of it as 0.699999988."""

import numpy as np


def as_if_single(value: float) -> float:
    """What a fraction of a few digits becomes in single precision. Any other number is returned as it is."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    survives = float(str(single)) == value and not float(value).is_integer()
    return float(single) if survives else value
