"""A pass over new rows that may have labels: the counts, and a bounded sample of each class's scores."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from msgspec import structs

from rocfront.columns.encoding import Encoding
from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats, Ints, midranks
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import kish_size
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.sampling import autocorrelation_time, effective_rows
from rocfront.core.scores.marker import Marker
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.reservoir import Stratum, sampled_examples
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.reading import file_records
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, scoring_findings, segment_columns
from rocfront.dataset.sorting import with_table_order
from rocfront.dataset.subgroups import LevelCounts
from rocfront.dataset.subset import counted_labels, narrowed, of_labels
from rocfront.dataset.tally import Tally
from rocfront.infer.clusters import named_people, suspects
from rocfront.infer.copies import with_copies_grouped
from rocfront.infer.labels import labels_of_new_rows
from rocfront.model.fingerprints import Matches
from rocfront.model.reading import Reading
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.tables.numbers import as_floats, trimmed
from rocfront.tables.table import Batch, ColumnQuery

SCORE, RISK, OTHER_SCORE, AMOUNT = "=score", "=risk", "=other score", "=amount"
"""The names under which a sample keeps its scores, beside the table's columns."""

_SCORES_KEPT = 100_000
_CELLS_KEPT = 2_000_000
_LEAST_KEPT = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class _Scores(Matrix):
    """Scores as the one feature. The ``cells`` that they came from show which rows are copies, or are sorted."""

    cells: Floats

    def raw(self, shown: Ints) -> Floats:
        return self.cells[shown]


@dataclass(eq=False)
class Observed:
    """A model's decisions on the batches read so far: counts, histograms and a sample of scores."""

    tally: Tally
    encoding: Encoding
    reader: CaseReader
    labels: Labels
    counts: Floats
    """The weighted number of rows, by ``[segment, label, verdict]``."""
    money: Floats
    """In the positives' line of a table by ``[label, verdict]``: their amounts, if rows have any."""
    histograms: list[Floats]
    """For each column, the number of rows in each bin of the model's drift baseline."""
    by_decile: dict[str, Floats]
    """The same by training decile, for each column that has those."""
    strata: list[Stratum[Drawn]]
    matches: Matches
    by: list[LevelCounts]

    def merge(self, other: "Observed") -> "Observed":
        """Add a later batch's results to these, in place, and return them."""
        self.tally.merge(other.tally)
        self.counts = self.counts + other.counts
        self.money = self.money + other.money
        self.histograms = list(map(np.add, self.histograms, other.histograms))
        self.by_decile = {name: counts + other.by_decile[name] for name, counts in self.by_decile.items()}
        self.matches = Matches(*np.add(self.matches, other.matches).tolist())
        self.by = list(map(LevelCounts.merged, self.by, other.by))
        for mine, theirs in zip(self.strata, other.strata, strict=True):
            mine.merge(theirs)
        return self

    @property
    def verdicts(self) -> Floats:
        """The counts of the labelled rows, by class (down) and verdict (across)."""
        return self.counts.sum(axis=0)[:UNLABELLED]

    @property
    def has_scores(self) -> bool:
        """Whether any row has a score, and so the sample has rows."""
        return any(stratum.rows for stratum in self.strata)

    @property
    def has_both_classes(self) -> bool:
        """Whether rows of each class have scores."""
        return all(stratum.rows for stratum in self.strata[:UNLABELLED])

    @property
    def are_independent(self) -> bool:
        """Whether no row is known to be like another."""
        return not self.has_scores or self.examples.are_independent

    @cached_property
    def sampled(self) -> tuple[Drawn, Examples]:
        """The sampled rows, with their scores as the one feature. Ask only after the last merge."""
        drawn, examples = sampled_examples(self.strata, grouped=self.reader.roles.group is not None)
        cells = self.encoding.as_numbers(self.encoding.parse(drawn.columns))
        scores = _Scores(drawn.columns[SCORE].to_numpy()[:, None], cells=cells)
        amounts = drawn.columns[AMOUNT].to_numpy() if AMOUNT in drawn.columns else None
        return drawn, replace(examples, source=scores, amounts=amounts, **self.reader.fields(drawn.columns))

    def with_dependence(self, runner: Runner, examples: Examples, *, independent: bool = False) -> Examples:
        """Some of the sampled rows, with their copies grouped, and in order if their neighbours are alike."""
        roles, (drawn, _) = self.reader.roles, self.sampled
        if roles.groups_copies:
            examples = with_copies_grouped(examples)
        if independent:
            return examples
        unread = set(runner.table.names) - {*self.encoding.names, *roles.reserved}
        return with_table_order(examples, Marker.of(), runner, drawn.places[examples.places], unread)

    def allow_for_dependence(self, runner: Runner) -> None:
        """From now on, count copies once, and neighbours that are alike for fewer."""
        if self.has_scores:
            drawn, examples = self.sampled
            self.sampled = drawn, self.with_dependence(runner, examples)

    @property
    def examples(self) -> Examples:
        """The sampled rows."""
        return self.sampled[1]

    def scored(self, rows: Ints) -> ScoredCases:
        """The sampled rows at the indices ``rows``, with their scores."""
        some = self.examples[rows]
        return some.scored(some.encoded(some)[:, 0])

    def as_the_table(self) -> ScoredCases:
        """The random sample with its scores, weighted so that each label has as many rows as in the table."""
        rows = self.scored(np.flatnonzero(self.examples.in_sample))
        sampled = np.bincount(rows.codes, rows.weights, len(self.strata))
        growth = np.array([stratum.weight for stratum in self.strata]) / np.maximum(sampled, 1e-300)
        return replace(rows, weights=rows.frequencies * growth[rows.codes])

    def margins(self, decision: Decision) -> Floats:
        """The random sample's scores, less their thresholds."""
        if not self.has_scores:
            return np.empty(0)
        rows = self.scored(np.flatnonzero(self.examples.in_sample))
        return decision.margins(rows.scores, rows.segments if self.reader.segmentation else None)

    def risks(self, rows: Ints) -> ScoredCases:
        """The same, with the scores that the model's probabilities are a function of."""
        drawn, examples = self.sampled
        return examples[rows].scored(drawn.columns[RISK].to_numpy()[rows])

    def labelled(self) -> Ints:
        """The indices, among the sampled rows, of a random sample of those with a label."""
        examples = self.examples
        return np.flatnonzero(examples.in_sample & (examples.codes != UNLABELLED))

    def independent(self, only_class: int | None) -> Ints:
        """The indices of a random sample of independent rows: with groups, one row from each."""
        examples = self.examples
        if examples.groups is None:
            return np.flatnonzero(examples.in_sample)
        chosen = examples.independent(only_class)
        return chosen[examples.is_drawn_evenly(only_class)[chosen]]

    def independent_counts(self, decision: Decision, only_class: int | None) -> Floats:
        """The same table as ``counts``, but of one row from each group, or of ``n / tau`` rows."""
        if self.are_independent:
            return self.counts

        rows = replace(self.scored(self.independent(only_class)), weights=None)
        counts = rows.counts(decision.verdicts(rows.scores, rows.segments), len(self.counts) - 1)
        if rows.order is None:
            return counts
        rows = rows[np.argsort(rows.order)]
        flagged = decision.margins(rows.scores, rows.segments) > 0
        return counts / autocorrelation_time(flagged if only_class is None else flagged[rows.codes == only_class])

    def effective_share(self) -> float:
        """The effective sample size, as a share of the rows."""
        if self.are_independent:
            return 1.0

        rows = self.scored(np.flatnonzero(self.examples.in_sample))
        size = kish_size(rows.groups) if rows.groups is not None else effective_rows(midranks(rows.scores), rows)
        return size / float(self.counts.sum())


def chosen_rows(runner: Runner, model: SavedModel, roles: Roles) -> tuple[Runner, Roles]:
    """A runner over the new rows that meet ``--where``, and that have the labels that are asked for or the model's."""
    runner, _ = narrowed(runner, replace(roles, negative=()))
    target = roles.target or ("target" not in roles.without and model.target) or ""
    if runner.table.lookup.get(target) is None or model.normal_only:
        if roles.negative:
            raise InputError("--negative takes a column of labels, and a model that was fitted to both classes.")
        return runner, roles

    positive, target = model.labels.texts[1], runner.table.lookup.resolve(target)
    if roles.negative:
        return narrowed(runner, Roles(target, positive, roles.negative))[0], roles
    if model.negatives:
        return of_labels(runner, target, model.negatives, positive), replace(roles, negative=tuple(model.negatives))
    return runner, roles


def observe(
    runner: Runner,
    model: SavedModel,
    roles: Roles,
    least_rows: int = 0,
    by: tuple[str, ...] = (),
    other: Comparator | None = None,
) -> tuple[Observed, Reading]:
    """Score every row and count the results. The target, group and weight columns default to the model's."""
    table, findings = runner.table, []
    for role in ("target", "group", "weight"):
        name = getattr(model, role)
        if getattr(roles, role) is not None or role in roles.without or name is None:
            continue
        if role == "group" and roles.counts_alarms:
            continue
        if table.lookup.get(name) is not None:
            roles = replace(roles, **{role: name})
        elif role != "target":
            findings.append(Finding("role-not-in-table", {"role": role, "column": name, "table": table.name}))
    roles = replace(roles, normal_only=model.normal_only and "target" not in roles.without).resolved(table)
    model = structs.replace(model, labels=_labels(runner, model, roles))
    if roles.normal_only and roles.target is None:
        findings.append(Finding("taken-as-normal", severity="note"))
    if roles.per in model.score_columns:
        raise InputError(f"The score uses {roles.per!r}, so it cannot be the column for --per. Fit again with --per.")

    reader = CaseReader(roles)
    if model.per is not None and segment_columns(model, table):
        reader = CaseReader(replace(roles, per=model.per.name), model.per)

    size = max(min(_SCORES_KEPT, _CELLS_KEPT // len(model.score_columns)), _LEAST_KEPT, least_rows)
    unread = [name for name in table.names if name not in model.score_columns]
    names = [] if roles.counts_alarms else suspects(unread, reader.roles)

    def one_pass(reader: CaseReader, kept: list[str]) -> Observed:
        request = model.encoding.request([*reader.roles.reserved, *kept], by)
        request = request.with_columns_of(ColumnQuery(tuple(filter(None, [roles.amount]))))
        if other is not None:
            request = request.with_columns_of(other.request(model))
        job = partial(_observe_batch, model, reader, size, kept, by, other)
        return runner.fold(request, job, Observed.merge, "Scoring")

    with table.unchanged():
        digests = table.start_digests()
        observed = one_pass(reader, names)
        people = _repeated_people(observed, names)
        if people is not None:
            findings = [people, *(finding for finding in findings if finding.facts.get("role") != "group")]
            observed = one_pass(replace(reader, roles=reader.roles.grouped_by(people.facts["column"])), [])

    tally = observed.tally
    sizes = observed.verdicts.sum(axis=1).round().astype(int).tolist()
    return observed, Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=dict(zip(model.labels.texts, sizes, strict=True)) if sum(sizes) and roles.target else {},
        columns=[],
        defaults=[f"{role} {getattr(roles, role)!r}" for role in ("group", "weight") if getattr(roles, role)],
        warnings=[],
    ).with_findings(findings + table.findings + scoring_findings(model, tally))


def _labels(runner: Runner, model: SavedModel, roles: Roles) -> Labels:
    """The model's own labels. One that was fitted to normal rows has met none, so a pass finds the table's."""
    target = roles.target
    if roles.positive is not None and (target is None or not model.normal_only):
        raise InputError("--positive is for a model of --normal-only, with a --target. Any other knows its labels.")
    if roles.negative:
        return model.labels.against(roles.negative)
    if target is None or not model.normal_only:
        return model.labels

    return labels_of_new_rows(counted_labels(runner, target), target, roles.positive)


def _repeated_people(observed: Observed, names: list[str]) -> Finding | None:
    if not names or not observed.has_scores:
        return None
    drawn, _ = observed.sampled
    return named_people(drawn.columns, names, len(drawn) / observed.tally.rows)


def _observe_batch(
    model: SavedModel,
    reader: CaseReader,
    sample_size: int,
    kept: list[str],
    by: tuple[str, ...],
    other: Comparator | None,
    batch: Batch,
) -> Observed:
    scored, codes = Scored.of(model, batch), reader.codes(batch, model.labels)
    cases, rows = reader.read(batch, codes)

    histograms, by_decile = [], {}
    for column, known in zip(model.encoding.columns, model.reference.columns if model.reference else (), strict=False):
        bins = column.bins(scored.frame[column.name], known.edges, discrete=known.discrete)
        histograms.append(np.bincount(bins, cases.frequencies, column.bin_count(known.edges)).astype(float))
        if known.deciles is not None:
            by_decile[column.name] = known.deciles.counts(scored.frame[column.name], cases.frequencies)

    # A row that lacks its marker is in no rate, as in training. An unfamiliar row counts, as undecided.
    has_score = ~np.isnan(scored.scores)
    weights = np.where(has_score | scored.unfamiliar, cases.frequencies, 0.0)
    cases = replace(cases, weights=weights, amounts=model.encoding.amounts(scored.frame))
    if reader.roles.amount is not None and reader.roles.amount != model.encoding.amount:
        cases = replace(cases, amounts=as_floats(batch[reader.roles.amount])[0])
    if cases.amounts is not None:
        rows = rows.with_columns({AMOUNT: pa.array(cases.amounts)})
    rows = rows.with_columns({name: batch[name] for name in (*model.score_columns, *kept)})
    rows = rows.with_columns({SCORE: pa.array(scored.scores), RISK: pa.array(scored.risks(model))})
    if other is not None:
        rows = rows.with_columns({OTHER_SCORE: pa.array(other.scores(batch))})

    members = [np.flatnonzero((codes == code) & (weights > 0) & has_score) for code in (NEGATIVE, POSITIVE, UNLABELLED)]
    strata = [Stratum.of(rows, own, weights, sample_size, grouped=cases.groups is not None) for own in members]
    counts = cases.counts(scored.verdicts, len(model.per.levels) if model.per else 0)
    money = np.zeros((3, 3)) if cases.amounts is None else cases.by_amount().counts(scored.verdicts)[0]
    matches = model.fingerprints.matches(scored.features) if model.fingerprints else Matches()
    levels = [LevelCounts.of(name, trimmed(batch[f"={name}"], model.na), cases, scored.verdicts) for name in by]
    return Observed(
        scored.tally,
        model.encoding,
        reader,
        model.labels,
        counts,
        money,
        histograms,
        by_decile,
        strata,
        matches,
        levels,
    )


def reused_share(model: SavedModel, observed: Observed, reading: Reading) -> float:
    """About what share of these rows the model was fitted on."""
    if fitted_files(model, reading):
        return 1.0
    return model.fingerprints.reused_share(observed.matches, reading.rows) if model.fingerprints else 0.0


def fitted_files(model: SavedModel, reading: Reading) -> list[str]:
    """The names of those among the files read that are, byte for byte, ones that the model was fitted on."""
    has_learnt = model.objective.restored().cut_off is None
    seen = model.record.reading.files if model.record and has_learnt else []
    return [file.name for file in reading.files if any(map(file.shares_rows_with, seen))]
