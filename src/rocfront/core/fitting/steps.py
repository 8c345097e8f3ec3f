"""The three steps of a fit: learn a score, count the evidence, and choose a decision.

A score that is given, as it is to ``certify``, passes through the first step unchanged and shares the other two.
"""

from dataclasses import replace

import numpy as np

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.final_scores import FinalScores
from rocfront.core.fitting.validation_size import enough_folds, rows_to_keep
from rocfront.core.ground.arrays import SLACK
from rocfront.core.ground.errors import InputError, TooFewRowsError
from rocfront.core.ground.wording import listed
from rocfront.core.learning.recipe import Recipe, Task
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.cases import UNLABELLED, ScoredCases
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
    examples: Examples,
    split: Split,
    recipe: Recipe,
    objective: Objective,
    splitter: Splitter,
    guarantee: Guarantee | None = None,
) -> FinalScores:
    """Fit a score to the train rows and to each of their folds, and apply it to every set of rows."""
    train = examples[split.train]
    task = Task(objective, train, split.exclusion, train, [], len(train))
    if recipe.learns:
        most = min(recipe.most_rows, _MOST_CV_ROWS)
        if guarantee is not None and not guarantee.holds_out:
            most = max(most, 2 * rows_to_keep(objective, guarantee))
        cv_rows, folds = splitter.folds(train.thinned(most))
        if recipe.spares_folds:
            folds = enough_folds(cv_rows, folds, objective, guarantee)
        cv_size = len(cv_rows)
        # Holdout scores help to put the folds' scores on the final scale, unless those must plan the holdout's test.
        if folds and split.holdout.size and not objective.plans_on_validation:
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
    """Gather the scored rows that will set the threshold, under each reading that the table allows."""
    evidence = _counted(scores, objective, guarantee)
    if scores.learnt:
        train = scores.as_the_table(scores.train)
        in_sample = Evidence(train.as_weighted_sample(), train[train.codes != UNLABELLED], scores.known)
        evidence = replace(evidence, in_sample=in_sample)
    if guarantee is None:
        return evidence

    readings, examples = {}, scores.examples
    if examples.proves_one_per_group(guarantee):
        is_counted = ~np.isnan(scores.held) & examples.is_countable
        if objective.plans_on_validation:
            is_counted[scores.split.train] = False
        readings["on all the rows"] = replace(evidence, rows=_weighted_holdout(scores)[is_counted], mixed=None)
    if scores.with_new_levels is not None:
        columns = listed(examples.source.maybe_new_levels(scores.task.train))
        readings[f"if the levels of {columns} are all new"] = _counted(scores.with_new_levels, objective, guarantee)
    return replace(evidence, readings=readings)


def _counted(scores: FinalScores, objective: Objective, guarantee: Guarantee | None) -> Evidence:
    """The holdout rows if there are any, and otherwise the validation rows."""
    examples, known = scores.examples, scores.known
    if guarantee is None:
        validation = scores.as_the_table(scores.out_of_fold)
        return Evidence(validation, validation, known)

    # The sample of a large table has more than its share of the rarer class. A test is planned at the true share.
    planning = scores.out_of_fold
    is_sampled = SLACK * examples[examples.in_sample].totals.sum() < sum(examples.table_totals[:UNLABELLED])
    is_thinned = scores.task.cv_size < len(scores.task.train)
    if (is_sampled or is_thinned) and planning.totals.all():
        planning = planning.at_prevalence(examples.prevalence)
    is_weighted = examples.has_design_effect(objective, guarantee)
    if guarantee.holds_out:
        held = _weighted_holdout(scores) if is_weighted else replace(examples.scored(scores.held), weights=None)
        split, exact = scores.split, scores.fitted.score.scorer.exact
        counted = _with_extra(held[split.counted], scores.extra)
        mixed = None if split.mixed is None else _with_extra(held[split.mixed], scores.extra_mixed)
        return Evidence(counted, planning, known, exact, mixed=mixed)

    folds = scores.validation
    if folds is None:
        raise TooFewRowsError(f"Cross-validation takes {N_FOLDS} {examples.unit_name} of each class. Add some.")
    if is_weighted:
        return Evidence(scores.as_the_table(folds.rows), planning, known)
    countable, of_both = countable_rows(folds.validation.followed_by(scores.unlabelled), objective, guarantee)
    rows = replace(folds.rows.followed_by(scores.unlabelled_scores), weights=None)
    return Evidence(rows[countable], planning, known, mixed=None if of_both is None else rows[of_both])


def _with_extra(rows: ScoredCases, extra: ScoredCases | None) -> ScoredCases:
    return rows if extra is None else rows.followed_by(extra)


def _weighted_holdout(scores: FinalScores) -> ScoredCases:
    """All the examples with their holdout scores, weighted so that the classes have their shares of the table."""
    return replace(scores.examples.scored(scores.held), weights=scores.examples.growth())


def choose_decision(
    evidence: Evidence, objective: Objective, guarantee: Guarantee | None, *, smoothed: bool = True
) -> tuple[Decision, Certificate | None]:
    """Choose the decision that best meets the objective on the evidence, with its certificate if there is a guarantee.

    The rule must also keep its limits on its own train rows. It may not, if the folds disagree about a block of tied
    scores, or if the holdout rows were unlucky. ``smoothed`` says whether a cost is smoothed before it is minimised.
    """
    train = evidence.in_sample
    if guarantee is None:
        decision = objective.decide(evidence.rows, smoothed=smoothed)
        if train is not None and not objective.is_met(decision, train.rows):
            decision = objective.decide(train.rows)
        return decision, None

    decision, certificate = objective.certify(evidence, guarantee)
    if train is None or objective.is_met(decision, train.rows):
        return decision, certificate
    if guarantee.holds_out and not objective.clearly_broken(decision, train.rows):
        return decision, certificate

    return objective.certify(replace(evidence, readings={**evidence.readings, "on the train rows": train}), guarantee)
