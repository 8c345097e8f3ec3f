"""A pass over new rows that may have labels: the counts, and a bounded sample of each class's scores."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from rocfront.core.deciding.cases import NEGATIVE, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import kish_size
from rocfront.core.learning.examples import Examples, Matrix
from rocfront.core.learning.sampling import Stratum, sampled_examples
from rocfront.dataset.cases import CaseReader, label_codes
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.reading import file_records
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, scoring_findings, segment_columns
from rocfront.dataset.subgroups import LevelCounts
from rocfront.dataset.tally import Tally
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.tables.numbers import trimmed
from rocfront.tables.table import Batch

SCORE, OTHER_SCORE = "=score", "=other score"
"""The names under which a sample keeps its scores, beside the table's columns."""

_SCORES_KEPT = 100_000


@dataclass(eq=False)
class Observed:
    """A model's decisions on the batches read so far: counts, histograms and a sample of scores."""

    tally: Tally
    reader: CaseReader
    counts: Floats
    """The weighted number of rows, by ``[segment, label, verdict]``."""
    histograms: list[Floats]
    """For each column, the number of rows in each bin of the model's drift baseline."""
    strata: list[Stratum[Drawn]]
    matches: int
    """How many rows match the fingerprint of a training row."""
    by: list[LevelCounts]

    def merge(self, other: "Observed") -> "Observed":
        """Add a later batch's results to these, in place, and return them."""
        self.tally.merge(other.tally)
        self.counts = self.counts + other.counts
        self.histograms = list(map(np.add, self.histograms, other.histograms))
        self.matches += other.matches
        self.by = list(map(LevelCounts.merged, self.by, other.by))
        for mine, theirs in zip(self.strata, other.strata, strict=True):
            mine.merge(theirs)
        return self

    @property
    def verdicts(self) -> Floats:
        """The counts of the labelled rows, by class (down) and verdict (across)."""
        return self.counts.sum(axis=0)[:UNLABELLED]

    @cached_property
    def sampled(self) -> tuple[Drawn, Examples]:
        """The sampled rows, with their scores as the one feature. Ask only after the last merge."""
        drawn, examples = sampled_examples(self.strata, grouped=self.reader.roles.group is not None)
        scores = Matrix(drawn.columns[SCORE].to_numpy()[:, None])
        return drawn, replace(examples, source=scores, **self.reader.fields(drawn.columns))

    def scored(self, rows: Ints) -> ScoredCases:
        """The sampled rows at the indices ``rows``, with their scores."""
        some = self.sampled[1][rows]
        return some.scored(some.encoded(some)[:, 0])

    def labelled(self) -> Ints:
        """The indices, among the sampled rows, of a random sample of those with a label."""
        examples = self.sampled[1]
        return np.flatnonzero(examples.in_sample & (examples.codes != UNLABELLED))

    def independent(self, only_class: int | None) -> Ints:
        """The indices of a random sample of independent rows: with groups, one row from each."""
        examples = self.sampled[1]
        if examples.groups is None:
            return np.flatnonzero(examples.in_sample)
        chosen = examples.independent(only_class)
        return chosen[examples.is_drawn_evenly(only_class)[chosen]]

    def independent_counts(self, decision: Decision, only_class: int | None) -> Floats:
        """The same table as ``counts``, but counting only one row from each group."""
        if self.reader.roles.group is None:
            return self.counts
        rows = replace(self.scored(self.independent(only_class)), weights=None)
        return rows.counts(decision.verdicts(rows.scores, rows.segments), len(self.counts) - 1)

    def effective_share(self) -> float:
        """The effective sample size, as a share of the rows."""
        if self.reader.roles.group is None:
            return 1.0
        examples = self.sampled[1]
        return kish_size(examples.units[examples.in_sample]) / float(self.counts.sum())


def observe(
    runner: Runner,
    model: SavedModel,
    roles: Roles,
    least_rows: int = 0,
    by: tuple[str, ...] = (),
    other: Comparator | None = None,
) -> tuple[Observed, Reading]:
    """Score every row and count the results. The target, group and weight columns default to the model's."""
    table, warnings = runner.table, []
    for role in ("target", "group", "weight"):
        name = getattr(model, role)
        if getattr(roles, role) is not None or name is None:
            continue
        if table.lookup.get(name) is not None:
            roles = replace(roles, **{role: name})
        elif role != "target":
            warnings.append(Finding("role-not-in-table", {"role": role, "column": name, "table": table.name}))
    roles = roles.resolved(table)
    if roles.per in model.score_columns:
        raise InputError(f"The score uses {roles.per!r}, so it cannot be the column for --per. Fit again with --per.")

    reader = CaseReader(roles)
    if model.per is not None and segment_columns(model, table):
        reader = CaseReader(replace(roles, per=model.per.name), model.per)

    with table.unchanged():
        digests = table.start_digests()
        request = model.encoding.request(reader.roles.special, by)
        if other is not None:
            request = request.with_columns_of(other.request(model))
        job = partial(_observe_batch, model, reader, max(_SCORES_KEPT, least_rows), by, other)
        observed = runner.fold(request, job, Observed.merge, "Scoring")

    tally = observed.tally
    sizes = observed.verdicts.sum(axis=1).round().astype(int).tolist()
    return observed, Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=dict(zip(model.labels.texts, sizes, strict=True)) if sum(sizes) else {},
        columns=[],
        defaults=[f"{role} {getattr(roles, role)!r}" for role in ("group", "weight") if getattr(roles, role)],
        warnings=warnings + table.findings + scoring_findings(model, tally),
    )


def _observe_batch(
    model: SavedModel, reader: CaseReader, sample_size: int, by: tuple[str, ...], other: Comparator | None, batch: Batch
) -> Observed:
    scored, target = Scored.of(model, batch), reader.roles.target
    codes = np.full(len(batch), UNLABELLED) if target is None else label_codes(model.labels, batch[target])
    cases, rows = reader.read(batch, codes)

    histograms = []
    for column, known in zip(model.encoding.columns, model.reference.columns if model.reference else (), strict=False):
        bins = column.bins(scored.frame[column.name], known.edges, discrete=known.discrete)
        histograms.append(np.bincount(bins, cases.frequencies, column.bin_count(known.edges)).astype(float))

    # A row without a score is in the histograms, and in no rate.
    weights = np.where(np.isnan(scored.scores), 0.0, cases.frequencies)
    cases = replace(cases, weights=weights)
    rows = rows.with_columns({SCORE: pa.array(scored.scores)})
    if other is not None:
        rows = rows.with_columns({OTHER_SCORE: pa.array(other.scores(batch))})

    members = [np.flatnonzero((codes == code) & (weights > 0)) for code in (NEGATIVE, POSITIVE, UNLABELLED)]
    strata = [Stratum.of(rows, own, weights, sample_size, grouped=cases.groups is not None) for own in members]
    counts = cases.counts(scored.verdicts, len(model.per.levels) if model.per else 0)
    matches = model.fingerprints.matches(scored.features) if model.fingerprints else 0
    levels = [LevelCounts.of(name, trimmed(batch[f"={name}"], model.na), cases, scored.verdicts) for name in by]
    return Observed(scored.tally, reader, counts, histograms, strata, matches, levels)


def reused_share(model: SavedModel, observed: Observed, reading: Reading) -> float:
    """About what share of these rows the model was fitted on."""
    if fitted_files(model, reading):
        return 1.0
    return model.fingerprints.reused_share(observed.matches, reading.rows) if model.fingerprints else 0.0


def fitted_files(model: SavedModel, reading: Reading) -> list[str]:
    """The names of those among the files read that are, byte for byte, ones that the model was fitted on."""
    seen = {file.sha256 for file in model.record.reading.files} if model.record else set()
    return [file.name for file in reading.files if file.sha256 is not None and file.sha256 in seen]
