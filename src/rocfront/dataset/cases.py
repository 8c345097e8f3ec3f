"""Reading labels, weights, groups, segments and times from a table's columns into ``Cases``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rocfront.columns.amount import MOST_AMOUNT
from rocfront.columns.segmentation import Segmentation
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import Keys, row_keys
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, Cases
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.reservoir import Stratum
from rocfront.dataset.drawn import Drawn
from rocfront.infer.plan import TablePlan
from rocfront.model.saved_model import Labels
from rocfront.options.objectives import in_segments
from rocfront.tables.calendar import Calendar
from rocfront.tables.levels import Levels, group_keys
from rocfront.tables.names import NOT_KNOWN, label_key
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.table import Batch


@dataclass(frozen=True, eq=False)
class CaseReader:
    """Reads the columns that a plan reserves. The segments and the calendar are first learnt from a sample."""

    plan: TablePlan
    segmentation: Segmentation | None = None
    calendar: Calendar | None = None
    mean_weight: float = 1.0
    """What sampling weights are divided by, so that their sum is the number of rows."""
    blank: int = UNLABELLED
    """The code of a row whose label is missing. A user may declare that such a row is a negative."""

    @classmethod
    def learn(cls, plan: TablePlan, columns: Mapping[str, Any], codes: Array) -> "CaseReader":
        """Find the segments, and how the times are written, in a sample's Arrow columns and its labels."""
        per, time = plan.request.per, plan.request.time
        segmentation = Segmentation.learn(per, columns, codes) if per else None
        return cls(plan, segmentation, None if time is None else plan.calendar_of(time, columns[time]))

    def in_segments(self, objective: Objective, *, own_thresholds: bool) -> Objective:
        """Apply the objective to each of the segments that were found, if there are any."""
        found = self.segmentation
        if found is None:
            return objective
        return in_segments(objective, found.as_segments(own_thresholds=own_thresholds))

    def fields(self, columns: Any) -> dict[str, Any]:
        """Read the weights, segments and times from Arrow columns, as keyword arguments of ``Cases``."""
        found: dict[str, Any] = {}
        if self.plan.request.weight is not None:
            found["weights"] = as_floats(columns[self.plan.request.weight])[0] / self.mean_weight
        if self.segmentation is not None:
            found["segments"] = self.segmentation.segments(columns)
        if self.calendar is not None:
            found["times"] = self.calendar.times(columns[self.calendar.name])
        return found

    def scaled_to(self, strata: Sequence[Stratum[Drawn]]) -> "CaseReader":
        """The reader that gives the sampling weights of the rows in these strata a mean of 1."""
        rows = sum(stratum.rows for stratum in strata)
        if not (self.plan.request.has_sampling_weights and rows):
            return self
        return replace(self, mean_weight=sum(stratum.weight for stratum in strata) / rows)

    def completed(self, examples: Examples, columns: Mapping[str, Any]) -> Examples:
        """Add the weights, segments and times to the examples that were sampled with these Arrow columns."""
        totals = tuple(total / self.mean_weight for total in examples.table_totals)
        groups = examples.units if self.plan.request.has_sampling_weights else examples.groups
        return replace(examples, table_totals=totals, groups=groups, **self.fields(columns))

    def codes(self, batch: Batch, labels: Labels) -> Ints:
        """The code of each row's label. Without a target, rows are negatives if they are declared to be normal."""
        if self.plan.target is not None:
            codes = label_codes(labels, batch[self.plan.target])
            return np.where(codes == UNLABELLED, self.blank, codes)
        return np.full(len(batch), NEGATIVE if self.plan.request.normal_only else UNLABELLED)

    def read(self, batch: Batch, codes: Ints) -> tuple[Cases, Drawn]:
        """Read a batch whose labels are ``codes``, both as cases and as rows that a sample can keep."""
        request = self.plan.request
        keys, units = self._keys(batch)
        cases = Cases(codes, groups=None if self.plan.group is None else units, **self.fields(batch))
        if request.weight is not None:
            _refuse_bad_weights(cases.frequencies, request.weight, batch, are_counts=not request.has_sampling_weights)
        if request.amount is not None:
            refuse_bad_amounts(request.amount, batch)
        if request.risk is not None:
            probabilities_in(request.risk, batch)

        kept = {name: batch[name] for name in (request.weight, *request.per, request.time) if name is not None}
        return cases, Drawn(batch.places, keys, units, kept)

    def _keys(self, batch: Batch) -> tuple[Keys, Keys]:
        """Each row's seeded random key, and its cluster's. A row that names no cluster is one by itself."""
        seed = self.plan.request.seed
        own = row_keys(batch.row_numbers, seed, batch.file)
        if self.plan.group is None:
            return own, own

        names = batch[self.plan.group]
        return own, np.where(flags(names.is_valid()), group_keys(names, seed), own)

    def usable(self, batch: Batch) -> Bools:
        """Which rows have a time, an amount and a score, where there are such columns."""
        request = self.plan.request
        usable = np.ones(len(batch), bool)
        if request.time is not None:
            usable &= flags(batch[request.time].is_valid())
        if request.amount is not None:
            usable &= ~np.isnan(as_floats(batch[request.amount])[0])
        if request.score is not None:
            is_a_number = ~np.isnan(as_floats(batch[request.score], booleans=True)[0])
            usable &= flags(batch[request.score].is_valid()) if self.plan.score_is_ordered else is_a_number
        return usable


def _refuse_bad_weights(weights: Floats, name: str, batch: Batch, *, are_counts: bool) -> None:
    is_valid, rule = np.isfinite(weights) & (weights >= 0), "a weight must be a number, 0 or more"
    if are_counts and is_valid.all():
        is_valid, rule = weights == weights.round(), "with --weight-kind counts, a weight must be a whole number"
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise InputError(f"Row {batch.number_of(row):,}, column {name!r}: {rule}; got {batch[name][row].as_py()!r}.")


def refuse_bad_amounts(name: str, batch: Batch) -> None:
    """Refuse an amount that is negative, or is text."""
    amounts, is_text = as_floats(batch[name])
    is_outside = (amounts < 0) | (amounts > MOST_AMOUNT)
    bad = np.flatnonzero(is_outside if is_text is None else is_outside | is_text)
    if bad.size:
        row = int(bad[0])
        fault, way_out = "cannot be negative", "Give its size, or 0 if nothing is at stake."
        if not amounts[row] < 0:
            fault = "cannot be so large" if is_outside[row] else "must be a number, not text"
            way_out = "Correct it, or pass it to --na."
        cell = batch[name][row].as_py()
        raise InputError(f"Row {batch.number_of(row):,}, column {name!r}: an amount {fault}; got {cell!r}. {way_out}")


def probabilities_in(name: str, batch: Batch) -> Floats:
    """A column of probabilities, with NaN for a missing one. A number below 0 or above 1 is refused."""
    values = as_floats(batch[name])[0]
    is_outside = (values < 0) | (values > 1)
    if is_outside.any():
        row = int(is_outside.argmax())
        raise InputError(
            f"Row {batch.number_of(row):,}, column {name!r}: a --risk lies between 0 and 1; got {values[row]:g}. "
            "Write percents with their sign, as in 12%; or, if it is no probability, fit with --score."
        )
    return values


def label_codes(labels: Labels, column: Any) -> Ints:
    """The code of each label in a target column. One that is neither of the two is refused."""
    negative, positive = labels.texts
    found = Levels.of_labels(column, set(NOT_KNOWN) - set(map(label_key, [negative, *labels.positive_texts])))
    if labels.rest:
        return found.mapped(dict.fromkeys(map(label_key, labels.positive_texts), POSITIVE), NEGATIVE, UNLABELLED)
    codes = found.mapped({label_key(positive): POSITIVE, label_key(negative): NEGATIVE}, -1, UNLABELLED)
    if (codes < 0).any():
        stranger = found.spellings[found.codes[np.argmin(codes)]]
        raise InputError(
            f"The label {stranger!r} is neither of the model's, {negative!r} and {positive!r}. Spell it as in training."
        )
    return codes
