"""A table's labelled rows as the learners see them, when they do not all fit in the sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rocfront.analysis.roles import Roles, label_codes
from rocfront.analysis.runner import Runner
from rocfront.analysis.study import Study
from rocfront.core.moments import ClassMoments
from rocfront.core.sample import Result, Rows, Sample
from rocfront.core.splits import Keys
from rocfront.model.saved import Labels
from rocfront.tables.encoding import Encoding
from rocfront.tables.frame import frame_of
from rocfront.tables.table import Batch


@dataclass(frozen=True, eq=False)
class _Encoder:
    roles: Roles
    labels: Labels
    encoding: Encoding
    held_out: Keys

    def __call__(self, function: Callable[[Sample], Result], batch: Batch) -> list[Result]:
        codes = label_codes(self.labels, batch[self.roles.target or ""])
        rows = Sample(self.encoding.transform(frame_of(batch, self.encoding.kinds)), codes, self.roles.weights(batch))
        if not (used := (codes >= 0) & ~np.isin(self.roles.keys(batch)[1], self.held_out)).all():
            rows = rows[used]
        return [function(rows)] if len(rows) else []


def _combine(combine: Callable[[Result, Result], Result], left: list[Any], right: list[Any]) -> list[Any]:
    return [combine(left[0], right[0])] if left and right else left or right


class StreamedRows(Rows):
    """Every pass reads the files again, leaving out the rows whose keys are ``held_out``."""

    def __init__(self, runner: Runner, study: Study, encoding: Encoding, sample: Sample, held_out: Keys) -> None:
        super().__init__()
        self._runner, self._study, self._sample = runner, study, sample
        self._encoder = _Encoder(study.roles, study.labels, encoding, held_out)

    def reduce(self, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]) -> Result:
        job = partial(self._encoder, function)
        return self._runner.fold(self._study.request, job, partial(_combine, combine), "Fitting to every row")[0]

    def _measure(self) -> ClassMoments:
        surveyed, encoder = [stratum.moments for stratum in self._study.strata], self._encoder
        plain = all(kind == "numeric" for _, kind in encoder.encoding.kinds) and not encoder.held_out.size
        if plain and all(moments and moments.n_features == encoder.encoding.width for moments in surveyed):
            return surveyed  # The columns are the features as they stand, so the survey has measured them already.
        return super()._measure()

    @cached_property
    def sample(self) -> Sample:
        """Weighted so that each class has its true total."""
        rows = self._sample
        return Sample(rows.X, rows.codes, rows.frequencies * (self.counts / rows.counts)[rows.codes])
