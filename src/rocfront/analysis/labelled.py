"""A pass over new rows that may have labels: the counts, and a bounded sample of each class's scores."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from rocfront.analysis.assessment import assess, confusion
from rocfront.analysis.roles import Roles, label_codes
from rocfront.analysis.runner import Runner
from rocfront.analysis.scoring import Oddities, Scored
from rocfront.analysis.study import file_records
from rocfront.core.arrays import Floats
from rocfront.core.objectives import Objective
from rocfront.model.record import Assessment, Reading
from rocfront.model.reference import bin_count, bins
from rocfront.model.saved import SavedModel
from rocfront.tables.sampling import Drawn, Reservoir
from rocfront.tables.table import Batch, Request

_SCORES_KEPT = 100_000


@dataclass(eq=False)
class Observed:
    oddities: Oddities
    roles: Roles
    decisions: Floats
    """All the rows, labelled or not: those passed, and those flagged. Like every count here, it is weighted."""
    counts: Floats
    """(tn, fp, fn, tp) over the rows with a label."""
    histograms: list[Floats]
    """Each column's rows in the bins of the model's reference."""
    samples: list[Reservoir]

    def merge(self, other: "Observed") -> "Observed":
        self.oddities.merge(other.oddities)
        self.decisions, self.counts = self.decisions + other.decisions, self.counts + other.counts
        self.histograms = list(map(np.add, self.histograms, other.histograms))
        for mine, theirs in zip(self.samples, other.samples, strict=True):
            mine.merge(theirs)
        return self

    def scores(self, code: int) -> Floats:
        """A class's sampled scores, in the order of the files; with groups, one row of each."""
        return self._sampled[code]["score"]

    @cached_property
    def _sampled(self) -> list[dict[str, Floats]]:
        """Each class's sampled columns. Drawing them sorts and copies, so it is done once, after the last merge."""
        drawn = [sample.rows().columns if sample else None for sample in self.samples]
        return [
            {name: rows[name].to_numpy() if rows else np.empty(0) for name in ("score", "weight")} for rows in drawn
        ]

    def assessment(self, counts: Floats, objective: Objective, prevalence: float, threshold: float = 0.0) -> Assessment:
        scores, weights = ([rows[name] for rows in self._sampled] for name in ("score", "weight"))
        codes, cut = np.repeat([0, 1], list(map(len, scores))), np.concatenate(scores) - threshold
        return assess("held-out", counts, cut, codes, np.concatenate(weights), objective, prevalence)


def observe(runner: Runner, model: SavedModel, roles: Roles, least_rows: int = 0) -> tuple[Observed, Reading]:
    """The target, groups and weights are those of ``roles``, or else the model's if the table has them."""
    table, warnings = runner.table, []
    for role in ("target", "group", "weight"):
        if getattr(roles, role) is None and (name := getattr(model, role)) is not None:
            if table.lookup.get(name) is not None:
                roles = replace(roles, **{role: name})
            elif role != "target":
                warnings.append(f"The model's --{role}, {name!r}, is not in {table.name}, so each row counts once.")
    roles, digests = roles.resolved(table), table.start_digests()
    job = partial(_observe_batch, model, roles, max(_SCORES_KEPT, least_rows))
    observed = runner.fold(Request.of(model.encoding.kinds, roles.special), job, Observed.merge, "Scoring")
    tally, sizes = observed.oddities.tally, observed.counts.reshape(2, 2).sum(axis=1).round().astype(int).tolist()
    return observed, Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=dict(zip(model.labels.texts, sizes, strict=True)) if sum(sizes) else {},
        columns=[],
        defaults=[f"{role} {name!r}" for role in ("group", "weight") if (name := getattr(roles, role))],
        warnings=warnings + observed.oddities.warnings(model.encoding),
    )


def _observe_batch(model: SavedModel, roles: Roles, sample_size: int, batch: Batch) -> Observed:
    scored, weights = Scored.of(model, batch), roles.weights(batch)
    weights = np.ones(len(batch)) if weights is None else weights
    codes = np.full(len(batch), -1) if roles.target is None else label_codes(model.labels, batch[roles.target])
    columns = {"score": pa.array(scored.scores), "weight": pa.array(weights)}
    rows = Drawn(columns, batch.row_numbers + (batch.file << 44), *roles.keys(batch))
    samples = [Reservoir(sample_size, by_unit=roles.group is not None) for _ in range(2)]
    for code, sample in enumerate(samples):
        sample.add(rows, np.flatnonzero((codes == code) & (weights > 0)))
    histograms = []
    for column, known in zip(model.encoding.columns, model.reference.columns if model.reference else (), strict=False):
        places = bins(column, known.edges, scored.frame[column.name])
        histograms.append(np.bincount(places, weights, bin_count(column, known.edges)).astype(float))
    flagged, labelled = scored.scores > 0, codes >= 0
    counts = confusion(flagged[labelled], codes[labelled], weights[labelled])
    return Observed(scored.oddities, roles, np.bincount(flagged, weights, 2).astype(float), counts, histograms, samples)


def training_files(model: SavedModel, reading: Reading) -> list[str]:
    """The files or frames of ``reading`` that are exactly ones that the model was fitted on."""
    seen = {file.sha256 for file in model.record.reading.files} - {None} if model.record else set()
    return [file.name for file in reading.files if file.sha256 in seen]
