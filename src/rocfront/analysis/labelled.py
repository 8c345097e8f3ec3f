"""A pass over new rows that may have labels: the counts, and a bounded sample of each class's scores."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from rocfront.analysis.assessment import tabled
from rocfront.analysis.questions import LevelCounts, Rival
from rocfront.analysis.reading import file_records
from rocfront.analysis.roles import Roles, label_codes
from rocfront.analysis.runner import Runner
from rocfront.analysis.scoring import Oddities, Scored, segment_columns
from rocfront.analysis.strata import Stratum, drawn_cohort
from rocfront.core.decisions.decision import Decision
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.learning.cohort import Cohort, Matrix
from rocfront.model.drift_baseline import bin_count, bins
from rocfront.model.fit_summary import Reading
from rocfront.model.schema import SavedModel
from rocfront.tables.numbers import trimmed
from rocfront.tables.sampling import Drawn
from rocfront.tables.table import Batch, Request

UNLABELLED = 2
"""The code of a row without a label, after the two classes'."""
_SCORES_KEPT = 100_000


@dataclass(eq=False)
class Observed:
    oddities: Oddities
    roles: Roles
    counts: Floats
    """By segment, class and verdict; the last segment is none, and the last class no label. All are weighted."""
    histograms: list[Floats]
    """Each column's rows in the bins of the model's reference."""
    strata: list[Stratum]
    matches: int
    """The rows whose fingerprints are among those of the rows that were fitted."""
    by: list[LevelCounts]

    def merge(self, other: "Observed") -> "Observed":
        self.oddities.merge(other.oddities)
        self.counts = self.counts + other.counts
        self.histograms = list(map(np.add, self.histograms, other.histograms))
        self.matches += other.matches
        self.by = list(map(LevelCounts.merged, self.by, other.by))
        for mine, theirs in zip(self.strata, other.strata, strict=True):
            mine.merge(theirs)
        return self

    @property
    def verdicts(self) -> Floats:
        """By class and verdict, for the rows with a label."""
        return self.counts.sum(axis=0)[:UNLABELLED]

    @cached_property
    def sampled(self) -> tuple[Drawn, Cohort]:
        """The sampled rows, with their scores as the one feature. Ask only after the last merge."""
        drawn, cohort = drawn_cohort(self.strata, grouped=self.roles.group is not None)
        columns = {name: drawn.columns[name].to_numpy() for name in ("score", "weight", "segment")}
        return drawn, replace(
            cohort,
            columns=Matrix(columns["score"][:, None]),
            weights=None if self.roles.weight is None else columns["weight"],
            segments=columns["segment"],
        )

    def scored(self, rows: Ints) -> ScoredRows:
        some = self.sampled[1][rows]
        return some.scored(some.encoded(some)[:, 0])

    def labelled(self) -> Ints:
        """Where the random sample of labelled rows is."""
        cohort = self.sampled[1]
        return np.flatnonzero(cohort.in_sample & (cohort.codes != UNLABELLED))

    def independent(self, only_class: int | None) -> Ints:
        """Where a random sample of independent rows is: with groups, one row of each."""
        cohort = self.sampled[1]
        if not cohort.grouped:
            return np.flatnonzero(cohort.in_sample)
        chosen = cohort.independent(only_class)
        bar = min(cohort.bars) if only_class is None else cohort.bars[only_class]
        return chosen[cohort.units[chosen] <= bar]

    def independent_counts(self, decision: Decision, only_class: int | None) -> Floats:
        """``counts``, of one row from each group."""
        if self.roles.group is None:
            return self.counts
        rows = self.scored(self.independent(only_class))
        verdicts = decision.verdicts(rows.scores, rows.segments)
        return tabled(rows.segments, rows.codes, verdicts, None, len(self.counts))


def observe(
    runner: Runner,
    model: SavedModel,
    roles: Roles,
    least_rows: int = 0,
    by: tuple[str, ...] = (),
    rival: Rival | None = None,
) -> tuple[Observed, Reading]:
    """The target, groups and weights are those of ``roles``, or else the model's if the table has them."""
    table, warnings = runner.table, []
    for role in ("target", "group", "weight"):
        name = getattr(model, role)
        if getattr(roles, role) is not None or name is None:
            continue
        if table.lookup.get(name) is not None:
            roles = replace(roles, **{role: name})
        elif role != "target":
            warnings.append(f"The model's --{role}, {name!r}, is not in {table.name}, so each row counts once.")
    roles = roles.resolved(table)
    if roles.per in model.score_columns:
        raise InputError(f"The score uses {roles.per!r}, so it cannot be the column for --per. Fit again with --per.")

    with table.unchanged():
        digests = table.start_digests()
        request = Request.of(model.encoding, [*roles.special, *segment_columns(model, table)], by)
        if rival is not None:
            request = request.with_columns_of(rival.request(model))
        job = partial(_observe_batch, model, roles, max(_SCORES_KEPT, least_rows), by, rival)
        observed = runner.fold(request, job, Observed.merge, "Scoring")

    tally = observed.oddities.tally
    sizes = observed.verdicts.sum(axis=1).round().astype(int).tolist()
    return observed, Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=dict(zip(model.labels.texts, sizes, strict=True)) if sum(sizes) else {},
        columns=[],
        defaults=[f"{role} {getattr(roles, role)!r}" for role in ("group", "weight") if getattr(roles, role)],
        warnings=warnings + table.notices + observed.oddities.warnings_for(model),
    )


def _observe_batch(
    model: SavedModel, roles: Roles, sample_size: int, by: tuple[str, ...], rival: Rival | None, batch: Batch
) -> Observed:
    scored = Scored.of(model, batch)
    given = roles.weights(batch)
    weights = np.ones(len(batch)) if given is None else given
    codes = np.full(len(batch), UNLABELLED)
    if roles.target is not None:
        codes = label_codes(model.labels, batch[roles.target]) % 3

    histograms = []
    for column, known in zip(model.encoding.columns, model.reference.columns if model.reference else (), strict=False):
        places = bins(column, known.edges, scored.frame[column.name], discrete=known.discrete)
        histograms.append(np.bincount(places, weights, bin_count(column, known.edges)).astype(float))

    weights = np.where(np.isnan(scored.scores), 0.0, weights)
    segments = np.full(len(batch), -1) if scored.segments is None else scored.segments
    columns = {"score": pa.array(scored.scores), "weight": pa.array(weights), "segment": pa.array(segments)}
    if roles.per is not None:
        columns["per"] = batch[roles.per]
    if rival is not None:
        columns["rival"] = pa.array(rival.scores(batch))
    rows = Drawn(columns, batch.places, *roles.keys(batch))
    strata = [
        Stratum.of(
            rows, np.flatnonzero((codes == code) & (weights > 0)), weights, sample_size, grouped=roles.group is not None
        )
        for code in range(3)
    ]

    counts = tabled(segments, codes, scored.verdicts, weights, len(model.per.levels) + 1 if model.per else 1)
    matches = model.fingerprints.matches(scored.features) if model.fingerprints else 0
    levels = [
        LevelCounts.of(name, trimmed(batch[f"={name}"], model.na), codes, scored.verdicts, weights) for name in by
    ]
    return Observed(scored.oddities, roles, counts, histograms, strata, matches, levels)


def reused_rows(model: SavedModel, observed: Observed, reading: Reading) -> tuple[str, float]:
    """Whether these are rows that the model was fitted on: the fact in words, and about what share of them are."""
    files = fitted_files(model, reading)
    if files:
        return f"{files[0]} is what the model was fitted on", 1.0
    share = model.fingerprints.reused_share(observed.matches, reading.rows) if model.fingerprints else 0.0
    return f"About {share:.0%} of these rows are ones that the model was fitted on", share


def fitted_files(model: SavedModel, reading: Reading) -> list[str]:
    """The names of those among the files read that are, byte for byte, ones that the model was fitted on."""
    seen = {file.sha256 for file in model.record.reading.files} if model.record else set()
    return [file.name for file in reading.files if file.sha256 is not None and file.sha256 in seen]
