"""One-dimensional root finding and minimisation, for vectorised functions."""

from collections.abc import Callable

import numpy as np

from rocfront.core.ground.arrays import Bools, Floats

_SECTIONS = np.linspace(0, 1, 33)


def boundary(holds: Callable[[Floats], Bools], low: float, high: float) -> tuple[float, float]:
    """Narrow ``[low, high]`` by multisection to where ``holds`` turns false. It must hold at ``low`` only."""
    while high - low > 4e-16 * max(abs(low), abs(high), 1e-3):
        points = low + (high - low) * _SECTIONS
        points[-1] = high
        last = int(np.argmin(np.append(holds(points[1:-1]), False)))
        low, high = float(points[last]), float(points[last + 1])
    return low, high


def local_minima(function: Callable[[Floats], Floats], grid: Floats, most: int = 4) -> Floats:
    """The best few local minima that show on a rising ``grid``, refined.

    Values alone would place a minimum to the square root of rounding; the sign of a central difference
    places it to about 1e-10.
    """
    values = function(grid)
    inner = values[1:-1]
    dips = np.flatnonzero((inner < values[:-2]) & (inner <= values[2:])) + 1
    found = []
    for dip in dips[np.argsort(values[dips], kind="stable")[:most]]:
        low, high = float(grid[dip - 1]), float(grid[dip + 1])
        step = 1e-3 * (high - low)

        def falling(points: Floats, step: float = step) -> Bools:
            return function(points + step) < function(points - step)

        refined = np.array([boundary(falling, low, high)[0]])
        found.append(refined[0] if function(refined)[0] <= values[dip] * (1 + 1e-9) else grid[dip])
    return np.sort(found)


def least_on(function: Callable[[Floats], Floats], grid: Floats) -> float:
    """Minimise a function by repeatedly refining a sorted ``grid``. The function may jump, even to infinity."""
    for _ in range(10):
        best = int(np.argmin(function(grid)))
        point = float(grid[best])
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        grid = np.union1d(low + (high - low) * _SECTIONS, [point])
    return point
