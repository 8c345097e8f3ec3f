"""The scorecard that a user asks for: its bands, and its scale of points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rocfront.core.ground.errors import InputError, above, rate_of, real
from rocfront.core.ground.wording import percent
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.scores.points import PointsScale
from rocfront.options.spelling import as_items, flag

_MOST_POINTS = 1e6


@dataclass(frozen=True, kw_only=True)
class CardOptions:
    """The options of ``--basis scorecard``, as the user gave them."""

    min_band: str | float | None = None
    points: float | None = None
    odds: float | None = None
    pdo: float | None = None

    def card(self, prevalence: float | None) -> Scorecard:
        """The recipe. Any one option of the lender's scale brings in the usual values of the others."""
        recipe = Scorecard(prevalence=prevalence)
        if self.min_band is not None:
            share = 0.0 if self.min_band in (0, "0", "0%") else rate_of("--min-band", self.min_band)
            if share >= 0.5:
                raise InputError(f"--min-band {percent(share)} leaves no room for two bands. Give less than 50%.")
            recipe = replace(recipe, min_band=share)

        checks = {"points": real, "odds": above, "pdo": above}
        given = {
            name: check(flag(name), vars(self)[name]) for name, check in checks.items() if vars(self)[name] is not None
        }
        scale = PointsScale(**given)
        if not 2 <= scale.pdo <= _MOST_POINTS or abs(scale.points) > _MOST_POINTS:
            raise InputError(
                f"Points are whole: --pdo must be at least 2, and it and --points at most {_MOST_POINTS:,.0f}."
            )
        return replace(recipe, scale=scale) if given else recipe


def edges_of_columns(bands: Mapping[Any, Iterable[float]] | Iterable[str]) -> dict[Any, tuple[float, ...]]:
    """Each column's edges, from a mapping or from words such as "age=25,40,60"."""
    if isinstance(bands, Mapping):
        pairs = [(name, as_items(edges)) for name, edges in bands.items()]
    else:
        pairs = [
            (name, tuple(edges.split(",")))
            for name, _, edges in (str(word).rpartition("=") for word in as_items(bands))
        ]

    found: dict[Any, tuple[float, ...]] = {}
    for name, written in pairs:
        try:
            edges = tuple(map(float, written))
        except (TypeError, ValueError):
            edges = ()
        if name == "" or name in found or not edges or not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
            given = f"{name}={','.join(map(str, written))}".lstrip("=")
            raise InputError(f"--bands takes each column once, with rising edges, as in age=25,40,60; got {given!r}.")
        found[name] = edges
    return found
