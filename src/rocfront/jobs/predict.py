"""Scores, labels, probabilities and reasons for new rows: one output row for each input row, in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.alarms.passes import alarm_rows
from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.errors import InputError, whole
from rocfront.core.scores.parts import NO_EFFECT
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, segment_columns
from rocfront.dataset.tally import Tally
from rocfront.model.saved_model import SavedModel
from rocfront.tables.table import Batch

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model, and the columns that are wanted of it."""

    model: SavedModel
    keep: tuple[str, ...] = ()
    probability: bool = False
    prevalence: float | None = None
    explain: int | None = None
    reasons: int | None = None
    alarms: bool = False

    def __post_init__(self) -> None:
        if self.alarms and self.model.calendar is None:
            raise InputError("This rule raises no alarms. Fit it with --max-alarms and --time.")
        if self.prevalence is not None and not self.probability:
            raise InputError("--prevalence changes only the probability, never the label. Add --probability.")
        if self.probability:
            self.model.calibrated(self.prevalence)
        for name, count in (("--explain", self.explain), ("--reasons", self.reasons)):
            if count is not None and whole(name, count) and self.model.reference is None:
                raise InputError(
                    f"{name} needs the training rows' means, which a saved estimator lacks. Fit with `rocfront fit`."
                )

    def _at_most_every_column(self, count: int | None) -> int:
        return min(count or 0, len(self.model.score_columns))

    @property
    def header(self) -> list[str]:
        """The names of the output columns: score, prediction, and then any others that were asked for."""
        own = ["score", "prediction"]
        if self.model.form.shows_points:
            own.append("points")
        if self.alarms:
            own.append("alarm")
        if self.probability:
            own.append("probability")
        for n in range(self._at_most_every_column(self.explain)):
            own += [f"reason_{n + 1}", f"effect_{n + 1}"]
        own += [f"adverse_reason_{n + 1}" for n in range(self._at_most_every_column(self.reasons))]
        return own + [f"kept_{name}" if name in own else name for name in self.keep]

    def run(self, runner: Runner, finish: Callable[[list[Any]], Result], tally: Tally) -> Iterator[Result]:
        """``finish`` of each batch's Arrow columns, in the order of ``header``. ``tally`` fills up meanwhile."""

        def job(batch: Batch) -> tuple[Result, Tally]:
            scored = Scored.of(self.model, batch)
            raises = np.isin(batch.places, raising) if self.alarms else None
            return finish([*self.columns(scored, raises), *(batch[f"={name}"] for name in self.keep)]), scored.tally

        runner.table.keep_blank_rows()
        tally.findings += runner.table.findings
        raising = alarm_rows(runner, self.model) if self.alarms else np.empty(0)
        request = self.model.encoding.request(segment_columns(self.model, runner.table), self.keep)
        for result, found in runner.each(request, job, "Scoring"):
            tally.merge(found)
            yield result

    def columns(self, scored: Scored, raises: Bools | None = None) -> Iterator[Any]:
        """The Arrow columns of some scored rows, but for those that are only kept."""
        model = self.model
        yield pa.array(scored.margins, from_pandas=True)
        yield pa.DictionaryArray.from_arrays(scored.verdicts.astype(np.int8), pa.array(model.answers))
        if model.form.shows_points:
            yield pa.array(0.0 - scored.scores, from_pandas=True)
        if raises is not None:
            yield pa.array(raises.astype(float))
        if self.probability and model.calibration is not None:
            probability = model.calibration.probability(scored.risks(model), self.prevalence or model.issued_at)
            yield pa.array(probability, from_pandas=True)
        if self.explain or self.reasons:
            yield from self._explanations(scored.frame, scored.features, np.isnan(scored.scores))

    def _explanations(self, frame: Frame, X: Floats, unscored: Bools) -> Iterator[Any]:
        """The Arrow columns of ``explain``, and then those of ``reasons``."""
        encoding, rows = self.model.encoding, np.arange(len(X))
        assert self.model.parts is not None
        parts = encoding.by_column(self.model.parts.of(X), frame)
        parts[unscored] = np.nan
        for chosen in _greatest(np.abs(parts), self._at_most_every_column(self.explain)):
            yield pa.array(encoding.names).take(pa.array(chosen, mask=unscored))
            yield pa.array(parts[rows, chosen], from_pandas=True)

        most_adverse = _greatest(parts, self._at_most_every_column(self.reasons))
        yield from _phrases(encoding, frame, np.where(parts[rows, most_adverse] > NO_EFFECT, most_adverse, -1))


def _greatest(values: Floats, count: int) -> Ints:
    """The places of each row's ``count`` greatest values, shaped (count, rows). Among equals, the first comes first."""
    rest, rows = np.nan_to_num(values), np.arange(len(values))
    places = np.empty((count, len(values)), np.intp)
    for chosen in places:
        chosen[:] = rest.argmax(axis=1)
        rest[rows, chosen] = -np.inf
    return places


def _phrases(encoding: Encoding, frame: Frame, chosen: Ints) -> list[Any]:
    """Each row's cell in each of its ``chosen`` columns as a phrase, such as "debt is 0.52"; or null for -1."""
    phrases, places = [pa.nulls(1, pa.string())], np.zeros(chosen.shape, np.intp)
    for place in np.unique(chosen[chosen >= 0]):
        column, (ranks, rows) = encoding.columns[place], np.nonzero(chosen == place)
        places[ranks, rows] = sum(map(len, phrases)) + np.arange(len(rows))
        cells = column.spelt(frame[column.name][rows]).fill_null("missing")
        phrases.append(pc.binary_join_element_wise(f"{column.name} is", cells, " "))
    return list(map(pa.concat_arrays(phrases).take, places))
