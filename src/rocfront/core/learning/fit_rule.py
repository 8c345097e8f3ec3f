"""The one pipeline: split, train, decide, judge and check. Every command and estimator that sets a threshold by rows
comes through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from msgspec import structs

from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import Decision, Threshold
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import Evidence, Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import TooFewRowsError
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.checks import Finding, check_neighbours, check_rule, too_few_to_validate
from rocfront.core.learning.cohort import LEADING_ROWS, Cohort
from rocfront.core.learning.learners.learner import Fit
from rocfront.core.learning.recipe import Recipe, Task, Trained
from rocfront.core.learning.rehearsal import Rehearsal
from rocfront.core.learning.selection import Selection
from rocfront.core.learning.splitters import N_FOLDS, Holdout, Splitter, certifying_rows
from rocfront.core.learning.validation import Judgement, Validation
from rocfront.core.scores.scorer import Scorer

_MOST_ROWS = 40_000
# A sample keeps this many times the fewest rows that a guarantee could do with.
_AMPLE = 3
_IN_TIME = "Future rows are like the latest ones, and those are independent. Nothing proves that for rows in time."


@dataclass(frozen=True, eq=False)
class FittedRule:
    fit: Fit
    decision: Decision
    certificate: Certificate | None
    judgement: Judgement | None
    """None if the rows were all of one class."""
    selection: Selection | None
    warnings: list[str]
    task: Task
    validation: Validation | None
    honest: list[tuple[Cohort, ScoredRows]]
    """The rows that were scored by a fit that never saw them: out of fold, and then held out."""

    def all_honest(self) -> tuple[Cohort, ScoredRows]:
        """``honest`` end to end. There must be some."""
        cohorts, scored = zip(*self.honest, strict=True)
        return reduce(Cohort.followed_by, cohorts), reduce(ScoredRows.followed_by, scored)


def rows_to_keep(objective: Objective, guarantee: Guarantee | None) -> int:
    """How many rows of each class a sample must keep, if there are that many, for the guarantee to be had."""
    if guarantee is None:
        return 0
    return _AMPLE * sum(demand.least for demand in certifiable(objective).demands(guarantee))


@one_blas_thread
def fit_rule(
    cohort: Cohort,
    recipe: Recipe,
    objective: Objective,
    guarantee: Guarantee | None,
    splitter: Splitter,
    known: Sequence[Finding] = (),
) -> FittedRule:
    """``known`` is what the caller has found out about the rows."""
    holdout = _split(cohort, objective, guarantee, splitter)
    task = _task(cohort, holdout, recipe, objective, guarantee, splitter)
    trained = recipe.train(task)
    scores = _Scores.of(cohort, holdout, task, trained)

    if guarantee is None:
        decision, certificate = _decided(trained.fit, scores, objective), None
    else:
        decision, certificate = _certified(scores, certifiable(objective), guarantee, exact=recipe.exact)

    judgement = _judged(scores, decision, splitter)
    rehearsal = Rehearsal(*scores.everyone, guarantee, splitter)
    findings = [*known, *check_rule(rehearsal, decision, objective, judgement)]
    if recipe.learns and scores.validation is None:
        findings.append(too_few_to_validate(cohort))
    if certificate is not None:
        if cohort.times is None:
            findings += check_neighbours(scores.neighbours(certifiable(objective)))
        certificate = _completed(certificate, judgement, findings, cohort)

    warnings = [finding.warning for finding in findings]
    return FittedRule(
        trained.fit,
        decision,
        certificate,
        judgement,
        trained.selection,
        warnings,
        task,
        scores.validation,
        scores.honest(learnt=recipe.learns),
    )


def _split(cohort: Cohort, objective: Objective, guarantee: Guarantee | None, splitter: Splitter) -> Holdout:
    if guarantee is None:
        return splitter.keep_all(cohort)
    limit = certifiable(objective)
    if guarantee.holds_out:
        return splitter.hold_out(cohort, limit, guarantee)
    certifying_rows(cohort, limit, guarantee)  # Refuse before any work is done.
    return splitter.keep_all(cohort)


def _task(
    cohort: Cohort,
    holdout: Holdout,
    recipe: Recipe,
    objective: Objective,
    guarantee: Guarantee | None,
    splitter: Splitter,
) -> Task:
    fitting = cohort[holdout.fitting]
    if not recipe.learns:
        return Task(objective, fitting, holdout.exclusion, fitting, [], len(fitting))

    most = min(recipe.most_rows, _MOST_ROWS)
    if guarantee is not None and not guarantee.holds_out:
        most = max(most, 2 * rows_to_keep(objective, guarantee))
    tried, folds = splitter.folds(fitting.thinned(most))

    # Held-out scores help to carry the folds' scores over, unless those must plan the held-out rows' own test.
    trial = tried
    if folds and holdout.unseen.size and not certifiable(objective).needs_guide:
        trial = tried.followed_by(cohort[holdout.unseen].thinned(most))

    # The held-out rows may be of one class, and must not change what counts as the table's prevalence.
    return Task(objective.aim(cohort.prevalence), fitting, holdout.exclusion, trial, folds, len(tried))


@dataclass(frozen=True, eq=False)
class _Scores:
    """All that is known of the final score."""

    cohort: Cohort
    holdout: Holdout
    task: Task
    scorer: Scorer
    training: ScoredRows
    """The rows that were tried, as the final fit scores them."""
    held: Floats
    """For each row of the cohort, its score if it is held out."""
    validation: Validation | None

    @classmethod
    def of(cls, cohort: Cohort, holdout: Holdout, task: Task, trained: Trained) -> "_Scores":
        scorer = trained.fit.scorer
        final = scorer(task.features) if len(task.trial) else np.empty(0)
        training = task.trial.scored(final)[np.arange(task.tried)]

        held = np.full(len(cohort), np.nan)
        out = np.union1d(holdout.unseen, holdout.certifying)
        if out.size:
            held[out] = scorer(cohort[out].encoded(task.fitting))

        validation = Validation.of(task, trained.fold_scores, final) if trained.fold_scores else None
        return cls(cohort, holdout, task, scorer, training, held, validation)

    @cached_property
    def unseen(self) -> ScoredRows:
        return self.cohort.scored(self.held)[self.holdout.unseen]

    @cached_property
    def everyone(self) -> tuple[Cohort, ScoredRows]:
        """Every row that the final score was applied to."""
        unseen = self.cohort[self.holdout.unseen]
        if self._all_unseen:
            return unseen, self.unseen
        tried = self.task.trial[np.arange(self.task.tried)]
        return tried.followed_by(unseen), self.training.followed_by(self.unseen)

    @property
    def guide(self) -> ScoredRows:
        """The best picture of new rows that leaves the held-out ones alone."""
        return self.training if self.validation is None else self.validation.rows

    def honest(self, *, learnt: bool) -> list[tuple[Cohort, ScoredRows]]:
        found = [] if self.validation is None else [(self.validation.tested, self.validation.rows)]
        if not learnt and not self._all_unseen:
            found.append((self.task.trial, self.training))
        if len(self.unseen):
            found.append((self.cohort[self.holdout.unseen], self.unseen))
        return found

    @cached_property
    def _all_unseen(self) -> bool:
        return bool(np.isin(self.holdout.fitting, self.holdout.unseen).all())

    def neighbours(self, limit: Limit) -> ScoredRows:
        """The first rows of each class that the limit is about, one to a group, in the order of the table."""
        rows = self.cohort.independent(limit.only_class)
        leading = np.concatenate([rows[self.cohort.codes[rows] == code][:LEADING_ROWS] for code in (0, 1)])
        first = self.cohort[leading]
        return first.scored(self.scorer(first.encoded(self.task.fitting)))


def _decided(fit: Fit, scores: _Scores, objective: Objective) -> Decision:
    """With no guarantee: the method's own threshold, else the out-of-fold one, else the training one."""
    if fit.suggested is not None and objective.takes_one_threshold:
        return Threshold(fit.suggested)
    prevalence = scores.cohort.prevalence
    training = scores.training.at_prevalence(prevalence)
    decision = objective.decide(scores.guide.at_prevalence(prevalence))
    # Folds can disagree about a block of tied rows. The rule must at least keep its limit on its own rows.
    if not objective.is_met(decision, training):
        return objective.decide(training)
    return decision


def _certified(scores: _Scores, limit: Limit, guarantee: Guarantee, *, exact: bool) -> tuple[Decision, Certificate]:
    known = scores.everyone[1].scores
    if guarantee.holds_out:
        rows = scores.cohort.scored(scores.held)[scores.holdout.certifying]
        return limit.certify(Evidence(rows, scores.guide, known, exact), guarantee)

    validation = scores.validation
    if validation is None:
        raise TooFewRowsError(f"Cross-validation takes {N_FOLDS} {scores.cohort.unit_name} of each class. Add some.")
    certifying = certifying_rows(validation.tested, limit, guarantee)
    decision, certificate = limit.certify(Evidence(validation.rows[certifying], validation.rows, known), guarantee)

    own = validation.seen
    if not limit.is_met(decision, own.at_prevalence(scores.cohort.prevalence)):
        decision, certificate = limit.certify(Evidence(own[certifying], own, known), guarantee)
    assumption = f"{certificate.assumption.removesuffix('.')}; and the final fit behaves as the folds' fits did."
    return decision, structs.replace(certificate, assumption=assumption)


def _judged(scores: _Scores, decision: Decision, splitter: Splitter) -> Judgement | None:
    if splitter.judges_on_unseen and scores.unseen.totals.all():
        return Judgement.counted("held-out", decision, scores.unseen)
    if scores.validation is not None:
        return scores.validation.judge(decision)
    if scores.training.totals.all():
        return Judgement.counted("training", decision, scores.training)
    return None


def _completed(
    certificate: Certificate, judgement: Judgement | None, findings: list[Finding], cohort: Cohort
) -> Certificate:
    """Add the rate that is not promised, and what the promise rests on."""
    if judgement is not None and judgement.source != "training":
        other = judgement.fpr if certificate.other_rate == "fpr" else judgement.tpr
        certificate = structs.replace(certificate, other=other, other_source=judgement.source)

    assumption = certificate.assumption
    if cohort.times is not None:
        assumption = _IN_TIME
    if cohort.grouped:
        assumption += " The rate is that of one random row from each group, not of all rows together."
    doubts = [finding.doubt for finding in findings if finding.doubt]
    return structs.replace(certificate, assumption=assumption).doubted(doubts)
