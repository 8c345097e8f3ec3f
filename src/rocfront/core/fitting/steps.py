"""The three steps of a fit: learn a score, count the evidence, and choose a decision.

A score that is given, as it is to ``certify``, passes through the first step unchanged and shares the other two.
"""

from msgspec import structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.final_scores import FinalScores
from rocfront.core.ground.errors import InputError, TooFewRowsError
from rocfront.core.learning.recipe import Recipe, Task
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import N_FOLDS, Split, Splitter, countable_rows

_MOST_CV_ROWS = 40_000
_REVERSE_IT = " Negate it, or name the other label as the positive one."


class ReversedScoreError(InputError):
    """A score that was given is clearly lower for the positives. ``fact`` says so, without what to do."""

    @property
    def fact(self) -> str:
        """The first sentence of the message."""
        return str(self).removesuffix(_REVERSE_IT)


def learn_score(
    examples: Examples, split: Split, recipe: Recipe, objective: Objective, splitter: Splitter, least_cv_rows: int = 0
) -> FinalScores:
    """Fit a score to the train rows and to each of their folds, and apply it to every set of rows."""
    train = examples[split.train]
    task = Task(objective, train, split.exclusion, train, [], len(train))
    if recipe.learns:
        most = max(min(recipe.most_rows, _MOST_CV_ROWS), least_cv_rows)
        cv_rows, folds = splitter.folds(train.thinned(most))
        cv_size = len(cv_rows)
        # Holdout scores help to put the folds' scores on the final scale, unless those must plan the holdout's test.
        if folds and split.holdout.size and not objective.limits_predictive_value:
            cv_rows = cv_rows.followed_by(examples[split.holdout].thinned(most))
        # The holdout rows may be of one class, and must not change what counts as the table's prevalence.
        task = Task(objective.for_training(examples.prevalence), train, split.exclusion, cv_rows, folds, cv_size)

    scores = FinalScores.of(examples, split, task, recipe.train(task), learnt=recipe.learns)
    if not (recipe.learns or objective.loss.counts_money):  # Large amounts may be the safer rows.
        _refuse_reversed(scores.all_rows)
    return scores


def _refuse_reversed(rows: ScoredCases) -> None:
    auc = Performance.counted("held-out", Decision.at(0.0), rows).auc if rows.totals.all() else None
    if auc is not None and auc.high < 0.5:
        raise ReversedScoreError(
            f"The score runs the other way: its AUC is {auc.value:.2f} ({auc.low:.2f} to {auc.high:.2f}).{_REVERSE_IT}"
        )


def count_evidence(scores: FinalScores, objective: Objective, guarantee: Guarantee | None) -> Evidence:
    """Gather the scored rows that will set the threshold: the holdout rows, or else the validation rows."""
    known = scores.known
    if guarantee is None:
        validation, train = scores.as_the_table(scores.out_of_fold), scores.as_the_table(scores.train)
        return Evidence(validation, validation, known, in_sample=Evidence(train, train, known), train=train)
    if guarantee.holds_out:
        counted = scores.examples.scored(scores.held)[scores.split.counted]
        return Evidence(counted, scores.out_of_fold, known, scores.fitted.score.scorer.exact)

    folds = scores.validation
    if folds is None:
        raise TooFewRowsError(f"Cross-validation takes {N_FOLDS} {scores.examples.unit_name} of each class. Add some.")
    countable = countable_rows(folds.validation.followed_by(scores.unlabelled), objective, guarantee)
    out_of_fold = folds.rows.followed_by(scores.unlabelled_scores)[countable]
    in_sample = Evidence(folds.in_sample.followed_by(scores.unlabelled_scores)[countable], folds.in_sample, known)
    return Evidence(out_of_fold, folds.rows, known, in_sample=in_sample, train=scores.as_the_table(folds.in_sample))


def choose_decision(
    evidence: Evidence, objective: Objective, guarantee: Guarantee | None, *, smoothed: bool = True
) -> tuple[Decision, Certificate | None]:
    """Choose the decision that best meets the objective on the evidence, with its certificate if there is a guarantee.

    ``smoothed`` says whether an expected cost is smoothed before it is minimised.
    """
    certificate = None
    if guarantee is None:
        decision = objective.decide(evidence.rows, smoothed=smoothed)
    else:
        decision, certificate = objective.certify(evidence, guarantee)
    if evidence.in_sample is None or evidence.train is None:
        return decision, certificate

    # Folds can disagree about a block of tied rows. The rule must at least keep its limit on its own rows.
    if not objective.is_met(decision, evidence.train):
        decision, certificate = choose_decision(evidence.in_sample, objective, guarantee)
    if certificate is not None:
        assumption = f"{certificate.assumption.removesuffix('.')}; and the final fit behaves as the folds' fits did."
        certificate = structs.replace(certificate, assumption=assumption)
    return decision, certificate
