"""Counting a finished fit's rows into the evidence that its model keeps."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.deciding.design_effects import DesignEffects
from rocfront.core.deciding.guarantees import Exact, Guarantee
from rocfront.core.deciding.loss import AnyPoint
from rocfront.core.deciding.named import MaxFlagged, MaxFPR, MinTPR
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import LEAST_CLUSTERS
from rocfront.core.fitting.design import Design
from rocfront.core.fitting.final_scores import FinalScores
from rocfront.core.fitting.fit_rule import FittedRule, judges_on_holdout
from rocfront.core.fitting.steps import count_evidence
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import TooFewRowsError
from rocfront.core.ground.keys import LAST_KEY, scramble
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.learning.validation import RateSource, Validation, amount_caught, effective_sizes
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.intervals import Z
from rocfront.core.measuring.rate import FPR, NPV, PRECISION, SHARE_FLAGGED, TPR, Rate
from rocfront.core.splitting.splitters import NothingToFit, Splitter
from rocfront.dataset.cases import CaseReader
from rocfront.diagnostics.bins import Bins
from rocfront.model.evidence import FirstChoice, KeptEvidence, Measured, Sample, effects_key, written
from rocfront.options.guarantees import as_asked

Chooses: TypeAlias = Callable[[ScoredCases], Bools]

# The shares of errors at which design effects are measured: from 0.1% to 80%.
_SHARES = special.expit(np.linspace(-7, 1.4, 8)).round(4).tolist()
# For each kind of test, an objective whose rows it would count. Their limits are so loose that any few rows will do.
_LOOSE = {FPR: MaxFPR(0.5), TPR: MinTPR(0.5), SHARE_FLAGGED: MaxFlagged(0.5)}
_PERIODS = 21
_NO_ROWS = ScoredCases(np.empty(0, np.intp), scores=np.empty(0))


def kept_evidence(rule: FittedRule, reader: CaseReader, splitter: Splitter, *, dropped: int) -> KeptEvidence | None:
    """What a later choice needs of a rule's rows, unless they are a record of alarms or are too few to validate.

    ``dropped`` is how many of the table's rows had no label.
    """
    scores, examples = rule.scores, rule.scores.examples
    if rule.objective.counts_alarms or not len(scores.all_rows):
        return None
    guarantee = rule.guarantee or Exact()
    if isinstance(splitter, NothingToFit):  # Some rows must give the menu, and then cannot prove what it leads to.
        scores = _with_validation_rows(scores, Objective(AnyPoint(), (), rule.objective.segments), guarantee)
    elif scores.learnt and scores.validation is None:
        return None

    thresholds = [each for cut in rule.decision.cuts for each in (cut.lower, cut.upper) if each is not None]
    bins = Bins.of(scores.all_rows, len(rule.objective.places()), thresholds)
    validation = _validation(scores, bins)
    if validation is None:
        return None

    judges = _measured("held-out", scores, scores.holdout, bins) if judges_on_holdout(scores, splitter) else None
    is_out_of_fold = not guarantee.holds_out if rule.guarantee else not examples.are_independent
    for_menu = _menu_rows(scores) if is_out_of_fold and validation.source == "cross-validated" else None
    if for_menu is not None:
        judges = validation
        validation = _measured("cross-validated", scores, scores.out_of_fold, bins, scores.validation, among=for_menu)
    asked = reader.plan.request.guarantee
    return KeptEvidence(
        edges=bins.edges.tolist(),
        per=reader.segmentation,
        own_thresholds=reader.plan.request.own_thresholds,
        validation=validation,
        judges=judges,
        train=_measured("training", scores, scores.train, bins) if scores.learnt else None,
        holdout=_samples(scores, guarantee, bins) if scores.split.counted.size else {},
        out_of_fold=_samples(scores, Exact().out_of_fold(), bins, for_menu) if scores.learnt else {},
        counts_every_row=rule.objective.counts_unlabelled or not dropped,
        has_steady_prevalence=examples.order is not None or not examples.labels_wander,
        design=Design.of(examples, guarantee),
        guarantee=None if asked == "exact" else asked,
        confidence=guarantee.confidence,
        prefers_out_of_fold=scores.learnt and is_out_of_fold,
        first=FirstChoice(as_asked(rule.objective, rule.guarantee), rule.decision, rule.certificate),
    )


def _with_validation_rows(scores: FinalScores, objective: Objective, guarantee: Guarantee) -> FinalScores:
    """The values of a given score, split as they are before a limit is chosen."""
    examples = scores.examples
    split = NothingToFit().hold_out(examples, objective, guarantee)
    values = scores.fitted.score.scorer(examples.encoded(scores.task.train))
    return replace(scores, split=split, train=examples.scored(values)[split.train], held=values)


def _menu_rows(scores: FinalScores) -> Chooses | None:
    """Choose some clusters or periods to give the menu, so that the others can bound a limit that is picked from it.

    None means that the rows are independent, or that too few clusters would be left.
    """
    rows, size = scores.out_of_fold, len(scores.examples)

    def chosen(some: ScoredCases) -> Bools:
        if some.order is not None:
            return some.order * _PERIODS // size % 3 == 1
        assert some.groups is not None
        return scramble(some.groups, 1) < LAST_KEY / 3

    if rows.are_independent or rows.sampling.cluster_count < 3 * LEAST_CLUSTERS:
        return None
    is_chosen = chosen(rows)
    have_every_class = all(rows[part].totals[scores.examples.classes].all() for part in (is_chosen, ~is_chosen))
    return chosen if have_every_class else None


def _validation(scores: FinalScores, bins: Bins) -> Measured | None:
    if scores.split.judges and scores.judges.totals.all():
        return _measured("held-out", scores, scores.judges, bins)
    if scores.validation is not None:
        return _measured("cross-validated", scores, scores.validation.rows, bins, scores.validation)
    has_every_class = scores.train.totals[scores.examples.classes].all()
    return _measured("held-out", scores, scores.train, bins) if has_every_class else None


def _every_row(rows: ScoredCases) -> Bools:
    return np.ones(len(rows), bool)


def _measured(
    source: RateSource,
    scores: FinalScores,
    rows: ScoredCases,
    bins: Bins,
    folds: Validation | None = None,
    *,
    among: Chooses = _every_row,
) -> Measured:
    """Count some labelled rows, at the table's prevalence. The ``folds`` correct the counts for the final fit."""
    rows = rows[among(rows)]
    as_the_table = scores.as_the_table(rows).per_row()

    def counted(weighed: Callable[[ScoredCases], ScoredCases]) -> Floats:
        counts = bins.counts(weighed(as_the_table))
        if folds is not None:
            shares = _rising(folds.corrected(lambda own: _shares(bins.counts(weighed(own[among(own)])))))
            counts[:, :UNLABELLED] = (shares * counts.sum(axis=(0, 2), keepdims=True))[:, :UNLABELLED]
        return counts

    is_whole = rows.are_independent and np.allclose(as_the_table.totals, rows.totals)
    counts = _rounded(counted(lambda own: own), 0 if is_whole else 2)
    negatives, positives = rows.per_row_of_class().totals.round(2).tolist()
    measured = Measured(source, written(counts), (negatives, positives), _effective_sizes(rows))
    if rows.amounts is None or not rows.by_amount().totals[POSITIVE]:
        return measured

    money = counted(_with_mean_amounts)[:, POSITIVE]
    money = _rounded(_onto(money, counts[:, POSITIVE] > 0), 4 - int(np.ceil(np.log10(money.sum()))))
    return structs.replace(measured, money=written(money), effective_for_money=_effective_for_money(rows))


def _shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(axis=(0, 2), keepdims=True), 1e-300)


def _rising(shares: Floats) -> Floats:
    """Shares that are nowhere negative, and whose running sums are nearly those of some that may be."""
    running = np.cumsum(shares, axis=-1).clip(0, shares.sum(axis=-1, keepdims=True).clip(0))
    from_below = np.maximum.accumulate(running, axis=-1)
    from_above = np.minimum.accumulate(running[..., ::-1], axis=-1)[..., ::-1]
    return _shares(np.diff((from_below + from_above) / 2, axis=-1, prepend=0.0))


def _rounded(counts: Floats, decimals: int) -> Floats:
    """Round the running sums, so that the errors do not add up."""
    return np.diff(np.cumsum(counts, axis=-1).round(decimals), axis=-1, prepend=0.0).round(decimals) + 0.0


def _onto(money: Floats, has_rows: Bools) -> Floats:
    """Move the money of any bin that has no positives to the next one that has."""
    moved = np.zeros_like(money)
    for segment, places in enumerate(map(np.flatnonzero, has_rows)):
        if places.size:
            onto = places[np.searchsorted(places, np.arange(money.shape[1])).clip(max=len(places) - 1)]
            moved[segment] = np.bincount(onto, money[segment], money.shape[1])
    return moved


def _with_mean_amounts(rows: ScoredCases) -> ScoredCases:
    """The positives, each weighted by the mean amount of five with neighbouring scores, which hides its own."""
    positives = rows.of_class(POSITIVE)
    positives = positives[np.argsort(-positives.scores)]
    last = max(len(positives) // MIN_ROWS_TO_DISCLOSE - 1, 0)
    run = np.minimum(np.arange(len(positives)) // MIN_ROWS_TO_DISCLOSE, last)
    means = np.bincount(run, positives.by_amount().frequencies) / np.bincount(run, positives.frequencies)
    return replace(positives, weights=positives.frequencies * means[run])


def _effective_sizes(rows: ScoredCases) -> tuple[float, float]:
    if not rows.totals.all():
        return round(rows.sampling.effective_size(np.argsort(np.argsort(rows.scores))), 1), 0.0
    negatives, positives = effective_sizes(rows)
    return round(negatives, 1), round(positives, 1)


def _effective_for_money(rows: ScoredCases) -> float:
    """The number of equal amounts that would give as wide an interval, where half of the money is caught."""
    positives = rows.of_class(POSITIVE).by_amount()
    middle = np.quantile(positives.scores, 0.5, weights=positives.weights, method="inverted_cdf")
    half = amount_caught(replace(rows, scores=rows.scores - middle), None)
    assert half is not None
    return round((Z / (half.high - half.low)) ** 2, 1)


def _samples(scores: FinalScores, guarantee: Guarantee, bins: Bins, but: Chooses | None = None) -> dict[str, Sample]:
    """For each reading of the table, the counts that each kind of test would take under ``guarantee``."""
    by_reading: dict[str, dict[Rate, ScoredCases]] = {}
    for rate, loose in _LOOSE.items():
        if rate == SHARE_FLAGGED and guarantee.holds_out and scores.split.mixed is None:
            continue
        with suppress(TooFewRowsError):
            evidence = count_evidence(scores, loose, guarantee)
            (quota,) = loose.quotas(guarantee)
            for when, reading in {"": evidence, **evidence.readings}.items():
                rows = reading.for_quotas([quota])[1].rows
                rows = rows if but is None else rows[~but(rows)]
                by_reading.setdefault(when, {})[rate] = rows[quota.members(rows)]
    return {when: _sample(tested, bins) for when, tested in by_reading.items()}


def _sample(tested: dict[Rate, ScoredCases], bins: Bins) -> Sample:
    tables: dict[Rate, Floats] = {}
    effects: dict[str, DesignEffects | None] = {}
    for rate, rows in tested.items():
        tables[rate] = bins.counts(_NO_ROWS)
        for segment in range(bins.segments) or [None]:
            own = (rows if segment is None else rows.of_segment(segment)).per_row()
            tables[rate] += bins.counts(own)
            measured = {rate: own}
            if rate == SHARE_FLAGGED and segment is None:
                measured |= dict.fromkeys((PRECISION, NPV), own[own.codes != UNLABELLED])
            effects |= {effects_key(each, segment): _effects(each, its) for each, its in measured.items() if len(its)}

    by_class = sum((tables[rate] for rate in (FPR, TPR) if rate in tables), bins.counts(_NO_ROWS))
    mixed = tables.get(SHARE_FLAGGED, np.zeros_like(by_class))
    are_the_same = np.allclose(by_class[:, [NEGATIVE, POSITIVE]], mixed[:, [NEGATIVE, POSITIVE]])
    return Sample(
        written(_rounded(mixed, 2)) if mixed.any() else [],
        [] if are_the_same else written(_rounded(by_class, 2)),
        {key: found for key, found in effects.items() if found is not None},
    )


def _effects(rate: Rate, rows: ScoredCases) -> DesignEffects | None:
    found = DesignEffects.of(rate, rows, _SHARES)
    return found and structs.replace(found, values=np.round(found.values, 3).tolist())
