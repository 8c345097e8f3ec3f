"""Scores, labels, probabilities and reasons for new rows: one output row for each input row, in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from rocfront.analysis.runner import Runner
from rocfront.analysis.scoring import Oddities, Scored, segment_columns
from rocfront.core.ground.errors import InputError, whole
from rocfront.model.schema import SavedModel
from rocfront.tables.table import Batch, Request

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Predictor:
    model: SavedModel
    keep: tuple[str, ...] = ()
    probability: bool = False
    prevalence: float | None = None
    explain: int | None = None

    def __post_init__(self) -> None:
        if self.prevalence is not None and not self.probability:
            raise InputError("--prevalence changes only the probability, never the label. Add --probability.")
        if self.probability and self.model.calibration is None:
            raise InputError(
                "--probability needs out-of-fold scores, and this model has none. It was saved from an estimator, "
                "or had too few rows to cross-validate. Fit it with `rocfront fit` on more rows."
            )
        if self.explain is not None and whole("--explain", self.explain) and self.model.reference is None:
            raise InputError(
                "--explain needs the training rows' means, which a saved estimator lacks. Fit with `rocfront fit`."
            )

    @property
    def _reasons(self) -> int:
        return min(self.explain or 0, len(self.model.score_columns))

    @property
    def header(self) -> list[str]:
        reasons = [f"{word}_{n}" for n in range(1, self._reasons + 1) for word in ("reason", "effect")]
        own = ["score", "prediction", *["probability"] * self.probability, *reasons]
        return own + [f"kept_{name}" if name in own else name for name in self.keep]

    def run(self, runner: Runner, finish: Callable[[list[Any]], Result], oddities: Oddities) -> Iterator[Result]:
        """``finish`` of each batch's Arrow columns, in the order of ``header``. ``oddities`` fills up meanwhile."""

        def job(batch: Batch) -> tuple[Result, Oddities]:
            scored = Scored.of(self.model, batch)
            return finish([*self._columns(scored), *(batch[f"={name}"] for name in self.keep)]), scored.oddities

        request = Request.of(self.model.encoding.kinds, segment_columns(self.model, runner.table), self.keep)
        for result, found in runner.each(request, job, "Scoring"):
            oddities.merge(found)
            yield result

    def _columns(self, scored: Scored) -> Iterator[Any]:
        model = self.model
        yield pa.array(scored.margins, from_pandas=True)
        yield pa.DictionaryArray.from_arrays(scored.verdicts.astype(np.int8), pa.array(model.answers))
        if self.probability and model.calibration is not None:
            yield pa.array(
                model.calibration.probability(scored.scores, self.prevalence or model.prevalence), from_pandas=True
            )
        if self._reasons and model.reference is not None:
            effects = model.form.effects(scored.features, model.reference.typical, model.encoding.slices())
            for chosen in np.argsort(-np.abs(effects), axis=1, kind="stable")[:, : self._reasons].T:
                yield pa.DictionaryArray.from_arrays(chosen.astype(np.int32), pa.array(model.score_columns))
                yield pa.array(effects[np.arange(len(effects)), chosen], from_pandas=True)
