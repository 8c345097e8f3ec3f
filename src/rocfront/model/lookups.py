"""The tables behind the features that a formula only names, such as "risk of merchant"."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rocfront.columns.encoding import Encoding


@dataclass(frozen=True)
class Lookup:
    """The value of some features for each level of a column, or for each pair of levels of two."""

    key: str
    features: list[str]
    values: dict[str, list[float]]


def lookups_of(encoding: Encoding) -> Iterator[Lookup]:
    """A table for each column of many levels, and for each pair of them. Their parts add up to the joint score."""
    joint, names = encoding.joint, {}
    part = [] if joint is None else [f"part of {joint.features[0]}"]
    for name, column in encoding.many_levelled.items():
        names[name] = [*column.levels, "(any other)", "(missing)"]
        table = [column.risks, np.log1p(column.rows).tolist(), *([joint.weights[name]] if joint else [])]
        yield Lookup(
            name, [*column.features, *part], dict(zip(names[name], map(list, zip(*table, strict=True)), strict=False))
        )

    for pairs, feature in zip(joint.pairs if joint else (), encoding.joint_features[1:], strict=True):
        first, second = names[pairs.first], names[pairs.second]
        keys = [f"{first[code // len(second)]} with {second[code % len(second)]}" for code in pairs.codes]
        values = zip([*keys, "(any other pair)"], pairs.risks, pairs.weights, strict=True)
        yield Lookup(f"{pairs.first} with {pairs.second}", [feature, *part], {key: own for key, *own in values})
