"""What columns of many levels say together: the risk of each pair of levels, and one sparse logistic score.

A merchant may be safe on the whole, and not with one kind of card. Field names are part of the model file's format.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from msgspec import Struct

from rocfront.columns.many_levels import DECIMALS, ManyLevelsColumn
from rocfront.columns.plain_cells import cell_of
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Floats, Ints, places_in
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.learning.sparse_logistic import Sparse, cross_fitted_logistic, sparse_rows
from rocfront.core.scores.scorer import SqlFeature
from rocfront.core.splitting.cross_fitting import CrossFitting, LevelRisks, holders, most_frequent
from rocfront.tables import limits

# A pair is worth its cost if it tells this many times as many rows apart as either column alone.
_LEAST_REFINEMENT = 1.05
_FEWEST_ROWS_A_PAIR = 2


@stored("level-pairs")
class Pairs(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The pairs of levels that two columns often have. Each list has one more entry, for any other pair."""

    first: str
    second: str
    codes: list[int]
    """In rising order. A code is the first column's slot times the second's number of slots, plus the second's slot."""
    risks: list[float]
    weights: list[float]
    """What each pair adds to the score."""

    def __post_init__(self) -> None:
        if not len(self.risks) == len(self.weights) == len(self.codes) + 1:
            raise ValueError("each pair of levels needs a risk and a weight")

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats]:
        return np.array(self.codes, np.int64), np.array([self.risks, self.weights])

    def looked_up(self, codes: Ints) -> Floats:
        """The risk and the weight of each code, shaped (2, rows)."""
        known, table = self._arrays
        return table[:, places_in(known, codes)]


@stored("joint-levels")
class JointLevels(Struct, frozen=True, forbid_unknown_fields=True):
    """The features after the columns' own: the score, and then the risk of each of ``pairs``."""

    weights: dict[str, list[float]]
    """For each column, what each of its slots adds to the score."""
    pairs: list[Pairs]
    means: dict[str, float]
    """For each column, its part in the score of an average training row."""

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "risk of merchant with card"."""
        return ["score of all levels", *(f"risk of {pairs.first} with {pairs.second}" for pairs in self.pairs)]

    def _codes(self, pairs: Pairs, slots: Mapping[str, Ints]) -> Ints:
        return slots[pairs.first] * len(self.weights[pairs.second]) + slots[pairs.second]

    def parts(self, slots: Mapping[str, Ints]) -> dict[str, Floats]:
        """Each column's part in the score: its own weight, and half that of each pair that it is in."""
        parts = {name: np.take(weights, slots[name]) for name, weights in self.weights.items()}
        for pairs in self.pairs:
            half = pairs.looked_up(self._codes(pairs, slots))[1] / 2
            parts[pairs.first] += half
            parts[pairs.second] += half
        return parts

    def encode(self, slots: Mapping[str, Ints], out: Floats) -> None:
        """Write the features of rows with these ``slots`` into ``out``, whose shape is (features, rows)."""
        out[0] = sum(np.take(weights, slots[name]) for name, weights in self.weights.items())
        for feature, pairs in enumerate(self.pairs, 1):
            out[feature], weights = pairs.looked_up(self._codes(pairs, slots))
            out[0] += weights

    def without(self, name: str, part: Floats, features: Floats, baseline: Floats) -> Floats:
        """The rows' ``features`` with one column's share taken out, which is its ``part`` and half of each pair."""
        is_in_pair = np.array([False, *(name in (pairs.first, pairs.second) for pairs in self.pairs)])
        changed = np.where(is_in_pair, (features + baseline) / 2, features)
        changed[:, 0] -= part - self.means[name]
        return changed

    def shared_out(self, parts: Floats, slots: Mapping[str, Ints]) -> dict[str, Floats]:
        """Attribute to the columns the ``parts`` that the joint features have in a rule's score.

        A pair's part is halved. The joint score's goes to the columns that push it the same way, in proportion.
        """
        pushes = np.array([own - self.means[name] for name, own in self.parts(slots).items()])
        pushes = np.maximum(pushes * np.sign(parts[:, 0]), 0) + 1e-12
        shared = dict(zip(self.weights, parts[:, 0] * pushes / pushes.sum(axis=0), strict=True))
        for pairs, part in zip(self.pairs, parts[:, 1:].T, strict=True):
            shared[pairs.first] += part / 2
            shared[pairs.second] += part / 2
        return shared

    def check(self, columns: Mapping[str, ManyLevelsColumn]) -> None:
        """Refuse lists that do not suit the ``columns``."""
        sizes = {name: len(weights) for name, weights in self.weights.items()}
        named = {name for pairs in self.pairs for name in (pairs.first, pairs.second)}
        is_whole = named <= sizes.keys() == self.means.keys()
        if not is_whole or sizes != {name: column.n_slots for name, column in columns.items()}:
            raise ValueError("the joint levels do not suit the columns")

    def sql_steps(self, columns: Mapping[str, ManyLevelsColumn]) -> tuple[list[sql.Step], list[SqlFeature]]:
        """The tables to join once the columns' own are, and the features."""
        steps: list[sql.Step] = []
        weights, risks = [], []
        for name, own in self.weights.items():
            field = f"rocfront: weight of {name}"
            lines: list[tuple[str, ...]] = [(str(slot), sql.double(weight)) for slot, weight in enumerate(own)]
            steps.append(sql.Lookup(columns[name].sql_slot(), [field], lines))
            weights.append(sql.field(field))

        for place, pairs in enumerate(self.pairs, 1):
            first, second = columns[pairs.first], columns[pairs.second]
            code = f"CAST({first.sql_slot()} AS BIGINT) * {second.n_slots} + {second.sql_slot()}"
            risk, weight = f"rocfront: risk of pair {place}", f"rocfront: weight of pair {place}"
            cells = zip(
                map(str, [*pairs.codes, -1]), map(sql.double, pairs.risks), map(sql.double, pairs.weights), strict=True
            )
            lines = list(cells)
            _, *other = lines[-1]
            steps.append(sql.Lookup(code, [risk, weight], lines))
            risks.append(f"COALESCE({sql.field(risk)}, {other[0]})")
            weights.append(f"COALESCE({sql.field(weight)}, {other[1]})")

        # One more step, so that the trees do not add the score up at every node.
        score = "rocfront: score of all levels"
        steps.append(sql.Computed({score: sql.added(weights)}))
        return steps, [SqlFeature(value) for value in (sql.field(score), *risks)]

    def onnx(self, graph: Graph, slots: Mapping[str, Tensor]) -> Tensor:
        """The features, from each column's slots."""
        weights = [graph.lines(np.array(own, float)[:, None], slots[name]) for name, own in self.weights.items()]
        risks = []
        for pairs in self.pairs:
            codes = graph("Add", graph("Mul", slots[pairs.first], len(self.weights[pairs.second])), slots[pairs.second])
            places = graph.looked_up(codes, {code: place for place, code in enumerate(pairs.codes)}, len(pairs.codes))
            risks.append(graph.lines(np.array(pairs.risks, float)[:, None], places))
            weights.append(graph.lines(np.array(pairs.weights, float)[:, None], places))
        return graph.beside([graph("Sum", *weights), *risks])

    def python(self, slot_of: dict[str, Call]) -> Call:
        """The call that gives a row's features, from the calls that find each column's slot."""
        pairs = [
            [
                each.first,
                each.second,
                dict(zip([*each.codes, -1], zip(each.risks, each.weights, strict=True), strict=True)),
            ]
            for each in self.pairs
        ]
        return Call(joint_features, slot_of=slot_of, weights=self.weights, pairs=pairs)


def joint_features(
    row: dict[str, Any], slot_of: dict[str, Any], weights: dict[str, list[float]], pairs: list[Any]
) -> list[float]:
    """The score of a row's levels, and the risk of each pair of them."""
    slots = {name: find(cell_of(row, name)) for name, find in slot_of.items()}
    features = [sum(weights[name][slot] for name, slot in slots.items())]
    for first, second, table in pairs:
        risk, weight = table.get(slots[first] * len(weights[second]) + slots[second], table[-1])
        features[0] += weight
        features.append(risk)
    return features


def learn_joint_levels(
    columns: Sequence[ManyLevelsColumn], slots: Mapping[str, Ints], training: CrossFitting
) -> tuple[JointLevels, Floats]:
    """The joint features of some fitted ``columns``, and their out-of-fold values for the training rows."""
    rows = np.arange(len(training.cases))
    chosen = _pairs_of_columns(columns, slots)
    places, sizes = [slots[column.name] for column in columns], [column.n_slots for column in columns]

    as_new = {column.name: column.as_if_new(slots[column.name]) for column in columns}
    new_places = list(as_new.values())

    found, out_of_fold_risks = [], []
    for first, second in chosen:
        codes = slots[first.name] * second.n_slots + slots[second.name]
        distinct, pair = np.unique(codes, return_inverse=True)
        sharing = holders(training.cases, rows, pair, len(distinct))
        sharing *= training.recurring(pair, len(distinct))
        known = np.sort(
            distinct[most_frequent(sharing, _FEWEST_ROWS_A_PAIR, limits.MOST_PAIRS_OF_LEVELS // len(chosen))]
        )
        places.append(places_in(known, codes))
        sizes.append(len(known) + 1)

        is_firm = sharing[pair] >= _FEWEST_ROWS_A_PAIR + 1
        new_codes = as_new[first.name] * second.n_slots + as_new[second.name]
        new_places.append(np.where(is_firm | (new_codes != codes), places_in(known, new_codes), len(known)))

        risks, out_of_fold = LevelRisks.cross_fitted(places[-1], sizes[-1], training, new_places[-1])
        found.append((first.name, second.name, known.tolist(), risks.log_odds.round(DECIMALS).tolist()))
        out_of_fold_risks.append(out_of_fold.log_odds)

    coef, out_of_fold_scores = cross_fitted_logistic(_one_hot(places, sizes), training, _one_hot(new_places, sizes))

    lists = [part.tolist() for part in np.split(coef.round(DECIMALS), np.cumsum(sizes)[:-1])]
    weights = {column.name: own for column, own in zip(columns, lists, strict=False)}
    pairs = [Pairs(*fields, own) for fields, own in zip(found, lists[len(columns) :], strict=True)]
    parts = JointLevels(weights, pairs, {}).parts(slots)
    means = {name: float(np.average(part, weights=training.weights)) for name, part in parts.items()}
    return JointLevels(weights, pairs, means), np.array([out_of_fold_scores, *out_of_fold_risks])


def _one_hot(places: list[Ints], sizes: list[int]) -> Sparse:
    entries = np.column_stack(places) + np.cumsum([0, *sizes[:-1]])
    rows = np.repeat(np.arange(len(entries)), len(sizes))
    return sparse_rows(np.ones(entries.size), rows, entries.ravel(), (len(entries), sum(sizes)))


def _pairs_of_columns(
    columns: Sequence[ManyLevelsColumn], slots: Mapping[str, Ints]
) -> list[tuple[ManyLevelsColumn, ManyLevelsColumn]]:
    """Choose pairs in which neither column determines the other, those whose risks vary most first."""
    spread = {column.name: np.take(column.risks, slots[column.name]).std() for column in columns}
    by_spread = sorted(combinations(columns, 2), key=lambda pair: -spread[pair[0].name] - spread[pair[1].name])

    chosen: list[tuple[ManyLevelsColumn, ManyLevelsColumn]] = []
    for first, second in by_spread:
        n_pairs = len(np.unique(slots[first.name] * second.n_slots + slots[second.name]))
        if n_pairs >= _LEAST_REFINEMENT * max(first.n_slots, second.n_slots):
            chosen.append((first, second))
        if len(chosen) == limits.MOST_PAIRS_OF_COLUMNS:
            break
    return chosen
