"""The first pass over a table, which counts labels and missing values and keeps a bounded sample of each class."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import LAST_KEY
from rocfront.core.measuring.moments import ClassMoments, class_moments
from rocfront.core.splitting.reservoir import Stratum, joined
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.tally import Tally
from rocfront.infer.labels import MOST_LABELS
from rocfront.infer.plan import TablePlan
from rocfront.tables.levels import Levels
from rocfront.tables.names import label_key
from rocfront.tables.table import Batch

NO_LABEL = " "
"""The key of the unlabelled rows' stratum. No label is known by a space."""
# Up to this width, moments cost little beside parsing, so they are taken in case they are all that is needed.
_MOST_COLUMNS_FOR_MOMENTS = 200


@dataclass(eq=False)
class FirstPass:
    """The tally, the label counts and each class's sample, for the batches read so far."""

    tally: Tally
    labels: Counter[str]
    """The number of rows with each spelling of a label. Counting stops at a little over ``MOST_LABELS``."""
    strata: dict[str, Stratum[Drawn]]

    @cached_property
    def sample(self) -> Drawn:
        """Every stratum's random sample, together. Ask only after the last merge."""
        return joined([stratum.sample.rows() for stratum in self.strata.values()])

    def set_aside(self, no_labels: Collection[str], target: str | None) -> None:
        """Count labels such as "unknown", whose keys are ``no_labels``, as missing values of the target."""
        for spelling in [spelling for spelling in self.labels if label_key(spelling) in no_labels]:
            rows = self.labels.pop(spelling)
            self.tally.missing[target or ""] += rows
            self.tally.findings.append(Finding("no-label", {"label": spelling, "count": rows}, "note"))


@dataclass(eq=False)
class FirstReader:
    """Reads batches and merges the results. ``sample_size`` is for each class."""

    plan: TablePlan
    features: list[str]
    sample_size: int
    by_label: bool
    """Whether classes are told apart: by ``plan.positive`` if there is one, else by label."""
    extra: list[str]
    """Columns that the sample keeps, though they are no features."""
    keeps_unlabelled: bool
    no_labels: Collection[str]
    """The keys of labels such as "unknown", which mean that a row has no label."""
    _key_limits: dict[str, tuple[int, int]] = field(default_factory=dict)

    def __call__(self, batch: Batch) -> FirstPass:
        """Summarise one batch: its tally, its label counts, and a sample of each class."""
        plan = self.plan
        labels = Counter[str]()
        codes: Ints = np.zeros(len(batch), np.intp)
        names = [""]
        if plan.target is not None:
            counted = batch[plan.target].drop_null().value_counts()[: MOST_LABELS + 1]
            labels.update(dict(zip(counted.field(0).to_pylist(), counted.field(1).to_pylist(), strict=True)))
            if self.by_label:
                codes, names = self._strata(Levels.of_labels(batch[plan.target], self.no_labels))
            if self.keeps_unlabelled:
                codes, names = np.where(codes < 0, len(names), codes), [*names, NO_LABEL]

        reader = CaseReader(plan)
        cases, rows = reader.read(batch, codes)
        weights = cases.weights
        codes = np.where(reader.usable(batch) & (cases.frequencies > 0), codes, -1)

        rows = rows.with_columns({name: batch[name] for name in (*self.features, *self.extra)})
        moments = self._moments(batch, codes, len(names), weights)
        strata = {}
        for code, name in enumerate(names):
            members = np.flatnonzero(codes == code)
            if members.size:
                key_limits = self._key_limits.get(name, (LAST_KEY, LAST_KEY))
                strata[name] = Stratum.of(
                    rows, members, weights, self.sample_size, grouped=plan.group is not None, key_limits=key_limits
                )
                strata[name].moments = moments[code]
        return FirstPass(Tally.of(batch, self.features), labels, strata)

    def _strata(self, labels: Levels) -> tuple[Ints, list[str]]:
        if self.plan.positive is not None:
            is_positive = dict.fromkeys(map(label_key, self.plan.positives), 1)
            return labels.mapped(is_positive, 0, -1), ["", label_key(self.plan.positive)]
        # More than two labels will be refused, so their rows need not be kept.
        return labels.codes, labels.keys if len(labels.keys) <= 2 else []

    def _moments(self, batch: Batch, strata: Ints, n_strata: int, weights: Floats | None) -> ClassMoments:
        columns = [batch[name] for name in self.features]
        plain = all(pa.types.is_floating(column.type) and not column.null_count for column in columns)
        if plain and self.by_label and 0 < len(columns) <= _MOST_COLUMNS_FOR_MOMENTS:
            with suppress(InputError):  # A column too large to square may yet be ignored.
                return class_moments(np.array([column.to_numpy() for column in columns]).T, strata, n_strata, weights)
        return [None] * n_strata

    def merge(self, so_far: FirstPass, other: FirstPass) -> FirstPass:
        """Add a later summary to ``so_far``, in place, and return it."""
        so_far.tally.merge(other.tally)
        if len(so_far.labels) <= MOST_LABELS:
            so_far.labels.update(other.labels)
        for name, stratum in other.strata.items():
            if name in so_far.strata:
                merged = so_far.strata[name]
                merged.merge(stratum)
                self._key_limits[name] = merged.sample.key_limit, merged.spare.key_limit
            elif name == NO_LABEL or len(so_far.strata.keys() - {NO_LABEL}) < 2:
                so_far.strata[name] = stratum
        return so_far
