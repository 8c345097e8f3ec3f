"""The pipeline that every command and estimator goes through to make a rule from rows."""

from dataclasses import dataclass, replace

from msgspec import structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.loss import BalancedError, FScoreShortfall
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.design import Design
from rocfront.core.fitting.final_scores import FinalScores
from rocfront.core.fitting.steps import choose_decision, count_evidence, learn_score
from rocfront.core.ground.errors import TooFewRowsError
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import Recipe, Task
from rocfront.core.learning.selection import Selection
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.bootstrap import resampled_cut
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import Split, Splitter, countable_rows

_AMPLE_FOR_FOLDS = 0.6


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A fitted score and its decision, with the evidence for it and the rates that it is expected to have."""

    objective: Objective
    scores: FinalScores
    evidence: Evidence
    decision: Decision
    certificate: Certificate | None
    performance: Performance | None
    """The estimated rates, or None if the rows were all of one class."""
    guarantee: Guarantee | None = None
    """The guarantee for which the rows were split."""

    @classmethod
    def assessed(
        cls,
        objective: Objective,
        scores: FinalScores,
        evidence: Evidence,
        decision: Decision,
        certificate: Certificate | None,
        splitter: Splitter,
    ) -> "FittedRule":
        """Estimate a decision's rates, and add the one that is not limited to its certificate."""
        performance = _unspoilt(scores, decision) if objective.is_open else _performance(scores, decision, splitter)
        if performance is not None and performance.source == "training" and not scores.learnt:
            performance = _of_a_given_score(performance, scores.fitted.score, objective)

        if certificate is not None and performance is not None and performance.source != "training":
            other = performance.fpr if certificate.other_rate == "fpr" else performance.tpr
            certificate = structs.replace(certificate, other=other, other_source=performance.source)
        return cls(objective, scores, evidence, decision, certificate, performance)

    def with_new_levels(self, splitter: Splitter) -> Performance | None:
        """The rates to expect if the levels of the guessed columns are all new, if there are such columns."""
        scores = self.scores.with_new_levels
        return None if scores is None else _performance(scores, self.decision, splitter)

    @property
    def score(self) -> FittedScore:
        """The fitted score."""
        return self.scores.fitted.score

    @property
    def selection(self) -> Selection | None:
        """The record of the choice among candidates, if the recipe made one."""
        return self.scores.fitted.selection

    @property
    def task(self) -> Task:
        """What the recipe was given."""
        return self.scores.task


@one_blas_thread
def fit_rule(
    examples: Examples, recipe: Recipe, objective: Objective, guarantee: Guarantee | None, splitter: Splitter
) -> FittedRule:
    """Make a score by ``recipe``, and the decision that meets ``objective`` with ``guarantee``, if there is one."""
    may_cross_validate = recipe.learns and (examples.order is not None or not splitter.must_hold_out)
    if guarantee is not None and may_cross_validate and examples.has_design_effect(objective, guarantee):
        guarantee = guarantee.out_of_fold()  # No proof is to be had, and such rows are worth too little to spare any.

    split = _split(examples, recipe, objective, guarantee, splitter)
    scores = learn_score(examples, split, recipe, objective, splitter, guarantee)
    can_be_measured = scores.validation is not None or not recipe.learns
    if objective.is_open and not (can_be_measured and scores.out_of_fold.totals[examples.classes].all()):
        raise TooFewRowsError("The rarer class has too few rows to measure a whole curve. Add rows, or give one limit.")
    tested = guarantee if objective.limits else None
    evidence = count_evidence(scores, objective, tested)
    suggested = scores.fitted.score.suggested
    is_one_point = objective.takes_one_threshold and len(objective.limits) < 2
    if tested is None and suggested is not None and is_one_point and not len(scores.unlabelled):
        decision, certificate = Decision.at(suggested), None  # The method's own model places the threshold.
    else:
        decision, certificate = choose_decision(evidence, objective, tested, smoothed=recipe.learns)

    if certificate is not None and guarantee is not None:
        certificate = Design.of(examples, guarantee).assumed_by(certificate, guarantee)
    return replace(
        FittedRule.assessed(objective, scores, evidence, decision, certificate, splitter), guarantee=guarantee
    )


def _split(
    examples: Examples, recipe: Recipe, objective: Objective, guarantee: Guarantee | None, splitter: Splitter
) -> Split:
    if guarantee is not None and guarantee.holds_out:
        split = splitter.hold_out(examples, objective, guarantee)
    else:
        split = splitter.keep_all(examples)
    if guarantee is not None and not guarantee.holds_out:
        countable_rows(examples, objective, guarantee)  # Refuse before any work is done.

    # A final fit to many more rows than the folds have is better than they show, so holdout rows measure it.
    is_plain = not splitter.judges_on_holdout and examples.order is None
    outgrows_folds = recipe.gains_from_rows and examples.fewest_units() > _AMPLE_FOR_FOLDS * recipe.most_rows
    if is_plain and outgrows_folds:
        split = split.with_judges(examples)

    is_a_simple_sample = examples.are_independent and examples.weights is None and examples.times is None
    if guarantee is not None and guarantee.holds_out and is_a_simple_sample and not splitter.must_hold_out:
        split = split.with_extra(examples, objective.quotas(guarantee))
    return split


def _performance(scores: FinalScores, decision: Decision, splitter: Splitter) -> Performance | None:
    if judges_on_holdout(scores, splitter):
        return Performance.counted("held-out", decision, scores.holdout)
    return _unspoilt(scores, decision)


def judges_on_holdout(scores: FinalScores, splitter: Splitter) -> bool:
    """Whether the rates that are stated for a rule are measured on its holdout rows."""
    return bool((splitter.judges_on_holdout or scores.split.judges) and scores.holdout.totals.all())


def _unspoilt(scores: FinalScores, decision: Decision) -> Performance | None:
    """The performance on rows that no limit's test counts. A limit may be chosen in the light of it."""
    if scores.split.judges and scores.judges.totals.all():
        return Performance.counted("held-out", decision, scores.judges)
    if scores.validation is not None and scores.validation.rows.totals.all():
        return scores.validation.performance(decision)
    if scores.train.totals.all():
        return Performance.counted("training", decision, scores.train)
    return None


def _of_a_given_score(performance: Performance, score: FittedScore, objective: Objective) -> Performance:
    """Every row is new to a given score, and to a given cut-off. But one like Youden's is the best on these rows."""
    if score.suggested is not None:
        return replace(performance, source="held-out")
    if isinstance(objective.loss, BalancedError | FScoreShortfall):
        return performance.corrected(resampled_cut(performance.rows.roc(), objective, performance.effective_sizes))
    return performance
