"""Scores, labels, probabilities and reasons for new rows: one output row for each input row, in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.columns.column import Cells, Column
from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.errors import InputError, whole
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, segment_columns
from rocfront.dataset.tally import Tally
from rocfront.dataset.timelines import ringing_rows
from rocfront.model.saved_model import SavedModel
from rocfront.tables.table import Batch

Result = TypeVar("Result")
# An effect this small is rounding.
_NO_EFFECT = 1e-9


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
            raise InputError("This rule rings no alarms. Fit it with --max-alarms and --time.")
        if self.probability and self.model.normal_only:
            raise InputError("A rule of --normal-only has met no positive row, and so has no --probability.")
        if self.prevalence is not None and not self.probability:
            raise InputError("--prevalence changes only the probability, never the label. Add --probability.")
        if self.probability and self.model.edited:
            raise InputError("The model's file was edited, so it has no --probability until `rocfront certify` is run.")
        if self.probability and self.model.calibration is None:
            raise InputError(
                "--probability needs out-of-fold scores, and this model has none. It was saved from an estimator, "
                "or had too few rows to cross-validate. Fit it with `rocfront fit` on more rows."
            )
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
            rings = np.isin(batch.places, ringing) if self.alarms else None
            return finish([*self._columns(scored, rings), *(batch[f"={name}"] for name in self.keep)]), scored.tally

        runner.table.keep_blank_rows()
        tally.findings += runner.table.findings
        ringing = ringing_rows(runner, self.model) if self.alarms else np.empty(0)
        request = self.model.encoding.request(segment_columns(self.model, runner.table), self.keep)
        for result, found in runner.each(request, job, "Scoring"):
            tally.merge(found)
            yield result

    def _columns(self, scored: Scored, rings: Bools | None) -> Iterator[Any]:
        model = self.model
        yield pa.array(scored.margins, from_pandas=True)
        yield pa.DictionaryArray.from_arrays(scored.verdicts.astype(np.int8), pa.array(model.answers))
        if rings is not None:
            yield pa.array(rings.astype(float))
        if self.probability and model.calibration is not None:
            probability = model.calibration.probability(scored.risks(model), self.prevalence or model.prevalence)
            yield pa.array(probability, from_pandas=True)
        if model.reference is None or not (self.explain or self.reasons):
            return

        effects = model.encoding.effects(model.form, scored.frame, scored.features, model.reference.typical)
        rows, unscored = np.arange(len(effects)), np.isnan(scored.scores)
        effects[unscored] = np.nan
        largest_first = np.argsort(-np.abs(effects), axis=1, kind="stable")
        for chosen in largest_first[:, : self._at_most_every_column(self.explain)].T:
            yield pa.array(model.score_columns).take(pa.array(chosen, mask=unscored))
            yield pa.array(effects[rows, chosen], from_pandas=True)

        if self.reasons:
            facts = pa.concat_arrays([_phrases(column, scored.frame[column.name]) for column in model.encoding.columns])
            most_adverse_first = np.argsort(-effects, axis=1, kind="stable")
            for chosen in most_adverse_first[:, : self._at_most_every_column(self.reasons)].T:
                is_adverse = effects[rows, chosen] > _NO_EFFECT
                yield facts.take(pa.array(chosen * len(rows) + rows, mask=~is_adverse))


def _phrases(column: Column, cells: Cells) -> Any:
    """Each cell as a phrase, such as "debt is 0.52"."""
    return pc.binary_join_element_wise(f"{column.name} is", column.spelt(cells).fill_null("missing"), " ")
