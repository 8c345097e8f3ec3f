"""A pass over new rows that may have labels: the counts, and a bounded sample of each class's scores."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rocfront.analysis.assessment import assess, confusion
from rocfront.analysis.classes import label_codes
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.scoring import Oddities, Scored
from rocfront.analysis.study import file_records
from rocfront.core.arrays import Floats
from rocfront.core.objectives import Objective
from rocfront.model.record import Assessment, Reading
from rocfront.model.reference import bin_count, bins
from rocfront.model.saved import SavedModel
from rocfront.tables.frame import Levels
from rocfront.tables.sampling import Drawn, Reservoir
from rocfront.tables.table import Batch, Request

_SCORES_KEPT = 100_000


@dataclass(eq=False)
class Observed:
    oddities: Oddities
    flagged: int
    counts: Floats
    """(tn, fp, fn, tp) over the rows with a label."""
    histograms: list[Floats]
    """Each column's rows in the bins of the model's reference."""
    samples: list[Reservoir]

    def merge(self, other: "Observed") -> "Observed":
        self.oddities.merge(other.oddities)
        self.flagged, self.counts = self.flagged + other.flagged, self.counts + other.counts
        self.histograms = list(map(np.add, self.histograms, other.histograms))
        for mine, theirs in zip(self.samples, other.samples, strict=True):
            mine.merge(theirs)
        return self

    def scores(self, code: int) -> Floats:
        """A class's sampled scores, in the order of the files."""
        return self.samples[code].rows().columns["score"].to_numpy() if self.samples[code] else np.empty(0)

    def assessment(self, counts: Floats, objective: Objective, prevalence: float, threshold: float = 0.0) -> Assessment:
        sides = [self.scores(code) - threshold for code in (0, 1)]
        return assess(
            "held-out",
            counts,
            np.concatenate(sides),
            np.repeat([0, 1], list(map(len, sides))),
            None,
            objective,
            prevalence,
        )


def observe(runner: Runner, model: SavedModel, roles: Roles, least_rows: int = 0) -> tuple[Observed, Reading]:
    """Labels come from ``roles.target``, or from the model's target if the table has it."""
    table = runner.table
    if roles.target is None and model.target is not None and table.lookup.get(model.target) is not None:
        roles = replace(roles, target=model.target)
    roles, labels = roles.resolved(table), label_codes(model.labels)

    def job(batch: Batch) -> Observed:
        scored = Scored.of(model, batch)
        codes = np.full(len(batch), -1) if roles.target is None else labels.of(Levels.of(batch[roles.target]))
        rows = Drawn({"score": pa.array(scored.scores)}, batch.row_numbers + (batch.file << 44), *roles.keys(batch))
        samples = [Reservoir(max(_SCORES_KEPT, least_rows), by_unit=roles.group is not None) for _ in range(2)]
        for code, sample in enumerate(samples):
            sample.add(rows, np.flatnonzero(codes == code))
        histograms = [
            np.bincount(
                bins(column, known.edges, scored.frame[column.name]), minlength=bin_count(column, known.edges)
            ).astype(float)
            for column, known in zip(
                model.encoding.columns, model.reference.columns if model.reference else (), strict=False
            )
        ]
        flagged = scored.scores > 0
        return Observed(
            scored.oddities, int(flagged.sum()), confusion(flagged[codes >= 0], codes[codes >= 0]), histograms, samples
        )

    digests = table.start_digests()
    observed = runner.fold(Request.of(model.encoding.kinds, roles.special), job, Observed.merge, "Scoring")
    tally, sizes = observed.oddities.tally, observed.counts.reshape(2, 2).sum(axis=1).astype(int).tolist()
    return observed, Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=0 if roles.target is None else tally.rows - sum(sizes),
        target=roles.target,
        classes=dict(zip(model.labels.texts, sizes, strict=True)) if sum(sizes) else {},
        columns=[],
        defaults=[],
        warnings=observed.oddities.warnings(model.encoding),
    )


def training_files(model: SavedModel, reading: Reading) -> list[str]:
    """The files of ``reading`` that are, byte for byte, ones that the model was fitted on."""
    seen = {file.sha256 for file in model.record.reading.files} - {None} if model.record else set()
    return [file.name for file in reading.files if file.sha256 in seen]
