"""A pass over new rows that may have labels: the counts, and a bounded sample of each class's scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs

from rocfront.columns.dates import DateColumn
from rocfront.columns.encoding import Encoding
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, Cases, ScoredCases
from rocfront.core.scores.marker import Marker
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.reservoir import Stratum, sampled_examples
from rocfront.dataset.cases import CaseReader, probabilities_in
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.forecasts import Forecasts
from rocfront.dataset.reading import file_records
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, scoring_findings, segment_columns
from rocfront.dataset.sorting import with_table_order
from rocfront.dataset.subset import counted_labels, meeting_conditions, narrowed, of_labels
from rocfront.dataset.tally import Tally
from rocfront.dataset.totals import Totals
from rocfront.infer.dependence import with_unnamed_clusters
from rocfront.infer.labels import labels_of_new_rows
from rocfront.infer.plan import TablePlan
from rocfront.model.fingerprints import Matches
from rocfront.model.reading import Reading
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.options.request import Request
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch, ColumnQuery, Table

SCORE, RISK, PROBABILITY, OTHER_SCORE, AMOUNT = "= score", "= risk", "= probability", "= other score", "= amount"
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


@dataclass(frozen=True, kw_only=True)
class Watch:
    """What an evaluation wants of a pass, beyond the model's own decisions."""

    shown: tuple[str, ...] = ()
    """The columns that the sample is to keep, since the rows will be divided by them."""
    other: Comparator | None = None
    blank: int = UNLABELLED
    """The code of a row whose label is missing."""
    prevalence: float | None = None
    """The prevalence at which the model's probabilities are issued, if it is not the model's own."""
    risk: str | None = None
    """A column of probabilities, to be judged in place of the model's."""

    def probabilities(self, model: SavedModel, scored: Scored, batch: Batch) -> Floats:
        """Each row's probability, as ``predict`` would issue it; or NaN if it has none."""
        if self.risk is not None:
            return probabilities_in(self.risk, batch)
        if model.calibration is None:
            return np.full(len(batch), np.nan)
        return model.calibration.probability(scored.risks(model), self.prevalence or model.issued_at)


_DECISIONS_ALONE = Watch()


@dataclass(frozen=True, eq=False)
class Observed:
    """A model's decisions on the batches read so far: counts, histograms and a sample of scores."""

    tally: Tally
    encoding: Encoding
    reader: CaseReader
    labels: Labels
    totals: Totals
    by_decile: dict[str, Floats]
    """The rows in each training decile, for each column that has those."""
    forecasts: Forecasts
    strata: list[Stratum[Drawn]]
    matches: Matches
    sample: tuple[Drawn, Examples] | None = None
    """The sampled rows, with their scores as the one feature. They are gathered after the last merge."""

    def merge(self, other: "Observed") -> "Observed":
        """Add a later batch's results to these. The tally and the strata are reused, and not copied."""
        self.tally.merge(other.tally)
        for mine, theirs in zip(self.strata, other.strata, strict=True):
            mine.merge(theirs)
        return replace(
            self,
            totals=self.totals + other.totals,
            forecasts=self.forecasts + other.forecasts,
            by_decile={name: counts + other.by_decile[name] for name, counts in self.by_decile.items()},
            matches=Matches(*np.add(self.matches, other.matches).tolist()),
        )

    @property
    def counts(self) -> Floats:
        """The weighted number of rows, by ``[segment, label, verdict]``."""
        return self.totals.counts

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

    def with_sample(self) -> "Observed":
        """Gather the strata's rows into one sample, and scale any sampling weights to a mean of 1."""
        if not self.has_scores:
            return self

        reader = self.reader.scaled_to(self.strata)
        drawn, examples = sampled_examples(self.strata, grouped=reader.plan.group is not None)
        cells = self.encoding.as_numbers(self.encoding.parse(drawn.columns))
        scores = _Scores(drawn.columns[SCORE].to_numpy()[:, None], cells=cells)
        amounts = drawn.columns[AMOUNT].to_numpy() if AMOUNT in drawn.columns else None
        examples = replace(reader.completed(examples, drawn.columns), source=scores, amounts=amounts)

        mean = reader.mean_weight
        return replace(
            self,
            reader=reader,
            sample=(drawn, examples),
            totals=self.totals.per_row(mean),
            by_decile={name: counts / mean for name, counts in self.by_decile.items()},
        )

    @property
    def sampled(self) -> tuple[Drawn, Examples]:
        """The sample, of which there is one if any row has a score."""
        assert self.sample is not None
        return self.sample

    def dependent(self, runner: Runner, examples: Examples, *, prevalence: bool = False) -> Examples:
        """Look for duplicates and autocorrelation among some of the sampled rows, and record them in their sampling."""
        plan, (drawn, _) = self.reader.plan, self.sampled
        if plan.request.weight_kind == "counts":
            return examples
        if plan.groups_copies:
            examples = with_unnamed_clusters(examples)
        if plan.request.independent:
            return examples

        unread = set(runner.table.names) - {*self.encoding.names, *plan.reserved}
        unread |= {column.name for column in self.encoding.columns if isinstance(column, DateColumn)}
        places = drawn.places[examples.places]
        return with_table_order(examples, Marker.of(), runner, places, unread, prevalence=prevalence)

    def with_dependence(self, runner: Runner, usual_tau: float) -> "Observed":
        """Look for duplicates and autocorrelation in the whole sample, so that tests and intervals adjust for them."""
        if self.sample is None:
            return self
        drawn, examples = self.sample
        return replace(self, sample=(drawn, replace(self.dependent(runner, examples), usual_tau=usual_tau)))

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
        if not self.has_scores:
            return ScoredCases(np.empty(0, np.uint8), scores=np.empty(0))
        rows = self.scored(np.flatnonzero(self.examples.in_sample))
        sampled = np.bincount(rows.codes, rows.weights, len(self.strata))
        growth = np.array(self.examples.table_totals) / np.maximum(sampled, 1e-300)
        return replace(rows, weights=rows.frequencies * growth[rows.codes])

    def sampled_cells(self) -> dict[str, Any]:
        """The Arrow columns of the rows of ``as_the_table``, in the same order."""
        drawn, examples = self.sampled
        return drawn[np.flatnonzero(examples.in_sample)].columns

    def risks(self, rows: Ints) -> ScoredCases:
        """The sampled rows at the indices ``rows``, with the scores that the model's probabilities come from."""
        drawn, examples = self.sampled
        return examples[rows].scored(drawn.columns[RISK].to_numpy()[rows])

    def labelled(self) -> Ints:
        """The indices, among the sampled rows, of a random sample of those with a label."""
        examples = self.examples
        return np.flatnonzero(examples.in_sample & (examples.codes != UNLABELLED))


def chosen_rows(runner: Runner, model: SavedModel, request: Request) -> tuple[Runner, Request]:
    """Keep the new rows that meet ``--where`` and ``--negative``. The negative labels default to the model's."""
    stated = model.record.options.get("order", ()) if model.record else ()
    orders = {name: levels for name, levels in stated if runner.table.lookup.get(name) is not None}
    runner = meeting_conditions(runner, TablePlan.of(replace(request, group=None, order=orders), runner.table))
    target = request.target or model.target or ""
    if request.declines("target") or runner.table.lookup.get(target) is None or model.normal_only:
        if request.negative:
            raise InputError("--negative takes a column of labels, and a model that was fitted to both classes.")
        return runner, request

    positive, target = model.labels.positive_texts, runner.table.lookup.resolve(target)
    if request.negative:
        labelled = Request(target=target, positive=positive, negative=request.negative)
        return narrowed(runner, TablePlan(labelled))[0], request
    if model.negatives:
        return of_labels(runner, target, model.negatives, positive), replace(request, negative=tuple(model.negatives))
    return runner, request


def observe(
    runner: Runner,
    model: SavedModel,
    request: Request,
    plan_type: type[TablePlan] = TablePlan,
    least_rows: int = 0,
    watch: Watch = _DECISIONS_ALONE,
) -> tuple[Observed, Reading]:
    """Score every row and count the results. The target, group and weight columns default to the model's."""
    table = runner.table
    request, findings = _with_roles_of(model, request, table)
    plan = plan_type.of(request, table)
    model = structs.replace(model, labels=_labels(runner, model, plan))
    for name in set(plan.request.per).intersection(model.score_columns):
        raise InputError(f"The score uses {name!r}, so it cannot be the column for --per. Fit again with --per.")
    segmentation = model.per if segment_columns(model, table) else None
    if segmentation is not None:
        plan = replace(plan, request=replace(plan.request, per=segmentation.names))
    size = max(min(_SCORES_KEPT, _CELLS_KEPT // len(model.score_columns)), _LEAST_KEPT, least_rows)

    def one_pass(plan: TablePlan, kept: list[str]) -> Observed:
        query = query_of(model, plan, kept, watch.shown).with_columns_of(ColumnQuery(tuple(filter(None, [watch.risk]))))
        if watch.other is not None:
            query = query.with_columns_of(watch.other.request(model))
        job = partial(_observe_batch, model, CaseReader(plan, segmentation, blank=watch.blank), size, kept, watch)
        return runner.fold(query, job, Observed.merge, "Scoring").with_sample()

    if watch.blank != UNLABELLED and plan.target is None:
        raise InputError("--unlabelled says what a blank label means. Name the column of labels with --target.")
    digests = table.start_digests()
    candidates = plan.cluster_candidates(table, set(table.names) - set(model.score_columns))
    observed = one_pass(plan, [*candidates, plan.target] if candidates and plan.target else candidates)
    if candidates and observed.has_scores:
        drawn, _ = observed.sampled
        measured = [*model.score_columns, SCORE]
        clustered = plan.with_clusters_among(drawn.columns, candidates, measured, len(drawn) / observed.tally.rows)
        if clustered is not plan:
            findings = [*clustered.notes, *(each for each in findings if each.facts.get("role") != "group")]
            observed = one_pass(clustered, [])

    roles = {"group": plan.group, "weight": plan.request.weight}
    tally = observed.tally
    sizes = observed.verdicts.sum(axis=1).round().astype(int).tolist()
    return observed, Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.missing[plan.target or ""] if watch.blank == UNLABELLED else 0,
        target=plan.target,
        classes=dict(zip(model.labels.texts, sizes, strict=True)) if sum(sizes) and plan.target else {},
        columns=[],
        defaults=[f"{role} {name!r}" for role, name in roles.items() if name],
        warnings=[],
    ).with_findings(findings + table.findings + scoring_findings(model, tally))


def _labels(runner: Runner, model: SavedModel, plan: TablePlan) -> Labels:
    """The model's own labels. One that was fitted to normal rows has met none, so a pass finds the table's."""
    target = plan.target
    if plan.positive is not None and (target is None or not model.normal_only):
        raise InputError("--positive is for a model of --normal-only, with a --target. Any other knows its labels.")
    if plan.request.negative:
        return model.labels.against(plan.request.negative)
    if target is None or not model.normal_only:
        return model.labels

    return labels_of_new_rows(counted_labels(runner, target), target, plan.positives)


def _with_roles_of(model: SavedModel, request: Request, table: Table) -> tuple[Request, list[Finding]]:
    """Take the target, the group and the weight from the model, where the request names none and the table has them."""
    findings = []
    for role in ("target", "group", "weight"):
        name = getattr(model, role)
        if getattr(request, role) is not None or name is None:
            continue
        if table.lookup.get(name) is not None:
            request = replace(request, **{role: name})
        elif role != "target":
            findings.append(Finding("role-not-in-table", {"role": role, "column": name, "table": table.name}))

    if request.weight_kind is not None and request.weight is None:
        raise InputError("--weight-kind says what the weights mean. Name their column with --weight.")
    if request.weight == model.weight:
        request = replace(request, weight_kind=request.weight_kind or model.weight_kind)
    if model.normal_only and request.target is None:
        findings.append(Finding("taken-as-normal", severity="note"))
    return replace(request, normal_only=model.normal_only and not request.declines("target")), findings


def query_of(model: SavedModel, plan: TablePlan, as_text: Sequence[str] = (), shown: Sequence[str] = ()) -> ColumnQuery:
    """The columns that ``read_scored`` takes, with more ``as_text``, and more that are also ``shown`` verbatim."""
    query = model.encoding.request([*plan.reserved, *as_text], dict.fromkeys(shown))
    return query.with_columns_of(ColumnQuery((*shown, *filter(None, [plan.request.amount]))))


def read_scored(model: SavedModel, reader: CaseReader, labels: Labels, batch: Batch) -> tuple[Scored, Cases, Drawn]:
    """Score a batch, and read its labels, weights and amounts."""
    scored = Scored.of(model, batch)
    cases, rows = reader.read(batch, reader.codes(batch, labels))
    amount = reader.plan.request.amount
    if amount is None or amount == model.encoding.amount:
        return scored, replace(cases, amounts=model.encoding.amounts(scored.frame)), rows
    return scored, replace(cases, amounts=as_floats(batch[amount])[0]), rows


def _observe_batch(
    model: SavedModel, reader: CaseReader, sample_size: int, kept: list[str], watch: Watch, batch: Batch
) -> Observed:
    scored, cases, rows = read_scored(model, reader, model.labels, batch)
    probabilities, weights = watch.probabilities(model, scored, batch), cases.frequencies
    (totals,) = Totals.by_level(model, scored, cases, np.zeros(len(batch), np.intp), 1, of_columns=True)
    baselines = zip(model.score_columns, model.reference.columns if model.reference else (), strict=False)
    by_decile = {name: known.deciles.counts(scored.frame[name], weights) for name, known in baselines if known.deciles}

    numbers = {SCORE: scored.scores, RISK: scored.risks(model), PROBABILITY: probabilities}
    if cases.amounts is not None:
        numbers[AMOUNT] = cases.amounts
    if watch.other is not None:
        numbers[OTHER_SCORE] = watch.other.scores(batch)
    names = [*model.score_columns, *kept, *watch.shown, *(f"={name}" for name in watch.shown)]
    rows = rows.with_columns({name: batch[name] for name in names})
    rows = rows.with_columns({name: pa.array(values) for name, values in numbers.items()})

    may_be_sampled = (weights > 0) & ~np.isnan(scored.scores)
    members = [np.flatnonzero(may_be_sampled & (cases.codes == code)) for code in (NEGATIVE, POSITIVE, UNLABELLED)]
    return Observed(
        tally=scored.tally,
        encoding=model.encoding,
        reader=reader,
        labels=model.labels,
        totals=totals,
        by_decile=by_decile,
        forecasts=Forecasts.of(cases, probabilities),
        strata=[Stratum.of(rows, own, weights, sample_size, grouped=cases.groups is not None) for own in members],
        matches=model.fingerprints.matches(scored.features) if model.fingerprints else Matches(),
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
