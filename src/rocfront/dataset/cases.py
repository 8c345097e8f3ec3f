"""Reading labels, weights, groups, segments and times from a table's columns into ``Cases``."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocfront.columns.amount import MOST_AMOUNT
from rocfront.columns.segmentation import Segmentation
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, Cases
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.roles import Roles
from rocfront.model.saved_model import Labels
from rocfront.options.objectives import in_segments
from rocfront.tables.calendar import Calendar
from rocfront.tables.levels import Levels
from rocfront.tables.names import NOT_KNOWN, label_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch


@dataclass(frozen=True, eq=False)
class CaseReader:
    """The roles, with what must be learnt from a sample before their columns can be read."""

    roles: Roles
    segmentation: Segmentation | None = None
    calendar: Calendar | None = None

    @classmethod
    def learn(cls, roles: Roles, columns: Mapping[str, Any]) -> "CaseReader":
        """Find the segments, and how the times are written, in a sample's Arrow columns."""
        segmentation = None if roles.per is None else Segmentation.learn(roles.per, Levels.of(columns[roles.per]))
        calendar = None
        if roles.time is not None and roles.time_format is not None:
            calendar = Calendar(roles.time, roles.time_format)
        elif roles.time is not None:
            learn = Calendar.for_durations if roles.counts_alarms else Calendar.learn
            calendar = learn(roles.time, columns[roles.time])
        return cls(roles, segmentation, calendar)

    def in_segments(self, objective: Objective, *, own_thresholds: bool) -> Objective:
        """The objective in each of the segments that were found, if there are any."""
        levels = self.segmentation.levels if self.segmentation else ()
        return in_segments(objective, self.roles.per, levels, own_thresholds=own_thresholds)

    @property
    def time_format(self) -> str | None:
        """What a model keeps of how the times are written: what the user said, or what its alarms will need."""
        return self.calendar.spelling if self.calendar and self.roles.counts_alarms else self.roles.time_format

    def fields(self, columns: Any) -> dict[str, Any]:
        """The fields of ``Cases`` that come from the columns in ``roles.sampled``."""
        found: dict[str, Any] = {}
        if self.roles.weight is not None:
            found["weights"] = as_floats(columns[self.roles.weight])[0]
        if self.segmentation is not None:
            found["segments"] = self.segmentation.segments(Levels.of(columns[self.segmentation.name]))
        if self.calendar is not None:
            found["times"] = self.calendar.times(columns[self.calendar.name])
        return found

    def codes(self, batch: Batch, labels: Labels) -> Ints:
        """The code of each row's label. Without a target, rows are negatives if they are of normal running."""
        if self.roles.target is not None:
            return label_codes(labels, batch[self.roles.target])
        return np.full(len(batch), NEGATIVE if self.roles.normal_only else UNLABELLED)

    def read(self, batch: Batch, codes: Ints) -> tuple[Cases, Drawn]:
        """A batch's rows, whose labels are ``codes``; and the same rows ready to be sampled."""
        roles = self.roles
        keys, units = roles.keys(batch)
        cases = Cases(codes, groups=None if roles.group is None else units, **self.fields(batch))
        if roles.weight is not None:
            _refuse_bad_weights(cases.frequencies, roles.weight, batch)
        if roles.amount is not None:
            refuse_bad_amounts(roles.amount, batch)
        return cases, Drawn(batch.places, keys, units, {name: batch[name] for name in roles.sampled})


def _refuse_bad_weights(weights: Floats, name: str, batch: Batch) -> None:
    bad = np.flatnonzero(~(weights >= 0))
    if bad.size:
        raise InputError(
            f"Row {batch.number_of(int(bad[0])):,}, column {name!r}: a weight is a frequency, so it must "
            f"be a number, 0 or more; got {batch[name][int(bad[0])].as_py()!r}."
        )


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


def label_codes(labels: Labels, column: Any) -> Ints:
    """The code of each label in a target column. One that is neither of the two is refused."""
    negative, positive = labels.texts
    found = Levels.of_labels(column, set(NOT_KNOWN) - set(map(label_key, labels.texts)))
    if labels.rest:
        return found.mapped({label_key(positive): POSITIVE}, NEGATIVE, UNLABELLED)
    codes = found.mapped({label_key(positive): POSITIVE, label_key(negative): NEGATIVE}, -1, UNLABELLED)
    if (codes < 0).any():
        stranger = found.spellings[found.codes[np.argmin(codes)]]
        raise InputError(
            f"The label {stranger!r} is neither of the model's, {negative!r} and {positive!r}. Spell it as in training."
        )
    return codes
