"""The one pipeline: split, train, decide and assess. Every command and estimator that sets a threshold by rows comes
through here."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.loss import BalancedError
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.final_scores import FinalScores
from rocfront.core.ground.errors import InputError, TooFewRowsError
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import Recipe, Task
from rocfront.core.learning.selection import Selection
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.bootstrap import resampled_cut
from rocfront.core.measuring.cases import Cases, ScoredCases
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import N_FOLDS, Split, Splitter, certifying_rows

_MOST_ROWS = 40_000
# A sample keeps this many times the fewest rows that a guarantee could do with.
_AMPLE = 3
_AMPLE_FOR_FOLDS = 0.6
_REVERSE_IT = " Negate it, or name the other label as the positive one."
_IN_SEQUENCE = "Future rows are like these, and no more alike than these show. Nothing proves that."
_IN_TIME = "Future rows are like the latest ones, and those are independent. Nothing proves that for rows in time."


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A fitted score and its decision, with any certificate, performance estimate and record of selection."""

    objective: Objective
    score: FittedScore
    decision: Decision
    certificate: Certificate | None
    performance: Performance | None
    """None if the rows were all of one class."""
    selection: Selection | None
    scores: FinalScores

    @property
    def task(self) -> Task:
        """What the recipe was given."""
        return self.scores.task


def rows_to_keep(objective: Objective, guarantee: Guarantee | None) -> int:
    """How many rows of each class a sample must keep, if there are that many, for the guarantee to be had."""
    if guarantee is None or objective.hold_off is not None:  # Alarms are counted on every row, and no sample.
        return 0
    return _AMPLE * sum(quota.least for quota in objective.quotas(guarantee))


@one_blas_thread
def fit_rule(
    examples: Examples, recipe: Recipe, objective: Objective, guarantee: Guarantee | None, splitter: Splitter
) -> FittedRule:
    """Make a score by ``recipe``, and the decision that meets ``objective``: with ``guarantee``, if there is one."""
    if guarantee is not None and recipe.learns and examples.order is not None and objective.hold_off is None:
        guarantee = guarantee.out_of_fold()  # Dependent rows are worth too little to spare any.
    holdout = _split(examples, objective, guarantee, splitter)
    if _outgrows_its_folds(examples, recipe, splitter):
        holdout = holdout.with_judges(examples)
    task = _task(examples, holdout, recipe, objective, guarantee, splitter)
    fitted = recipe.train(task)
    scores = FinalScores.of(examples, holdout, task, fitted, splitter, learnt=recipe.learns)
    if not (recipe.learns or objective.loss.counts_money):  # Large amounts may be the safer rows.
        _require_upright(scores.all_rows)

    if guarantee is None:
        decision, certificate = _decided(fitted.score, scores, objective), None
    else:
        decision, certificate = _certified(fitted.score, scores, objective, guarantee)

    performance = _performance(scores, decision, splitter)
    if performance is not None and performance.source == "training" and not recipe.learns:
        performance = _of_a_given_score(performance, fitted.score, objective)
    if certificate is not None:
        certificate = _completed(certificate, performance, examples)
    return FittedRule(objective, fitted.score, decision, certificate, performance, fitted.selection, scores)


class ReversedScoreError(InputError):
    """A score that was given is clearly lower for the positives. ``fact`` says so, without what to do."""

    @property
    def fact(self) -> str:
        """The first sentence of the message."""
        return str(self).removesuffix(_REVERSE_IT)


def _require_upright(rows: ScoredCases) -> None:
    auc = Performance.counted("held-out", Decision.at(0.0), rows).auc if rows.totals.all() else None
    if auc is not None and auc.high < 0.5:
        raise ReversedScoreError(
            f"The score runs the other way: its AUC is {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}).{_REVERSE_IT}"
        )


def _split(examples: Examples, objective: Objective, guarantee: Guarantee | None, splitter: Splitter) -> Split:
    if guarantee is None:
        return splitter.keep_all(examples)
    if guarantee.holds_out:
        return splitter.hold_out(examples, objective, guarantee)

    certifying_rows(examples, objective, guarantee)  # Refuse before any work is done.
    return splitter.keep_all(examples)


def _outgrows_its_folds(examples: Examples, recipe: Recipe, splitter: Splitter) -> bool:
    """Whether the final fit has so many more rows of each class than the folds that they would sell it short."""
    is_plain = not splitter.judges_on_unseen and examples.order is None
    return recipe.gains_from_rows and is_plain and examples.fewest_units() > _AMPLE_FOR_FOLDS * recipe.most_rows


def _task(
    examples: Examples,
    split: Split,
    recipe: Recipe,
    objective: Objective,
    guarantee: Guarantee | None,
    splitter: Splitter,
) -> Task:
    fitting = examples[split.train]
    if not recipe.learns:
        return Task(objective, fitting, split.exclusion, fitting, [], len(fitting))

    most = min(recipe.most_rows, _MOST_ROWS)
    if guarantee is not None and not guarantee.holds_out:
        most = max(most, 2 * rows_to_keep(objective, guarantee))
    tried, folds = splitter.folds(fitting.thinned(most))

    # Held-out scores help to carry the folds' scores over, unless those must plan the held-out rows' own test.
    trial = tried
    if folds and split.holdout.size and not objective.limits_predictive_value:
        trial = tried.followed_by(examples[split.holdout].thinned(most))

    # The held-out rows may be of one class, and must not change what counts as the table's prevalence.
    return Task(objective.for_training(examples.prevalence), fitting, split.exclusion, trial, folds, len(tried))


def _decided(score: FittedScore, scores: FinalScores, objective: Objective) -> Decision:
    """With no guarantee: the method's own threshold, else the out-of-fold one, else the training one."""
    if scores.readings is not None:
        return objective.decide(scores.readings)
    if score.suggested is not None and objective.takes_one_threshold and not len(scores.unlabelled):
        return Decision.at(score.suggested)

    training = scores.as_the_table(scores.train)
    decision = objective.decide(scores.as_the_table(scores.pilot), smoothed=scores.learnt)
    # Folds can disagree about a block of tied rows. The rule must at least keep its limit on its own rows.
    if not objective.is_met(decision, training):
        return objective.decide(training)
    return decision


def _certified(
    score: FittedScore, scores: FinalScores, objective: Objective, guarantee: Guarantee
) -> tuple[Decision, Certificate]:
    known = np.append(scores.all_rows.scores, scores.unlabelled_scores.scores)
    if guarantee.holds_out:
        return objective.certify(Evidence(scores.certifying, scores.pilot, known, score.scorer.exact), guarantee)

    validation = scores.validation
    if validation is None:
        raise TooFewRowsError(f"Cross-validation takes {N_FOLDS} {scores.examples.unit_name} of each class. Add some.")
    certifying = certifying_rows(validation.validation.followed_by(scores.unlabelled), objective, guarantee)

    def certified(rows: ScoredCases) -> tuple[Decision, Certificate]:
        tested = rows.followed_by(scores.unlabelled_scores)[certifying]
        return objective.certify(Evidence(tested, rows, known), guarantee)

    decision, certificate = certified(validation.rows)
    if not objective.is_met(decision, scores.as_the_table(validation.seen)):
        decision, certificate = certified(validation.seen)

    assumption = f"{certificate.assumption.removesuffix('.')}; and the final fit behaves as the folds' fits did."
    return decision, structs.replace(certificate, assumption=assumption)


def _performance(scores: FinalScores, decision: Decision, splitter: Splitter) -> Performance | None:
    if (splitter.judges_on_unseen or scores.split.judges) and scores.holdout.totals.all():
        return Performance.counted("held-out", decision, scores.holdout)
    if scores.validation is not None and scores.validation.rows.totals.all():
        return scores.validation.performance(decision)
    if scores.train.totals.all():
        return Performance.counted("training", decision, scores.train)
    return None


def _of_a_given_score(performance: Performance, score: FittedScore, objective: Objective) -> Performance:
    """The rows are new to it. They are new to its threshold too if that was given; Youden's is the best on them."""
    if score.suggested is not None:
        return replace(performance, source="held-out")
    if isinstance(objective.loss, BalancedError):
        return performance.corrected(resampled_cut(performance.rows.roc(), objective, performance.effective_sizes))
    return performance


def _completed(certificate: Certificate, performance: Performance | None, cases: Cases) -> Certificate:
    """Add the rate that is not promised, and what the promise rests on."""
    if performance is not None and performance.source != "training":
        other = performance.fpr if certificate.other_rate == "fpr" else performance.tpr
        certificate = structs.replace(certificate, other=other, other_source=performance.source)

    if certificate.days is not None:
        return certificate
    assumption = certificate.assumption if cases.times is None else _IN_TIME
    if cases.order is not None:
        assumption = _IN_SEQUENCE
    if cases.groups is not None:
        assumption += " The rate is that of one random row from each group, not of all rows together."
    return structs.replace(certificate, assumption=assumption)
