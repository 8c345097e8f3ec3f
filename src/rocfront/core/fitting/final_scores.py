"""A learnt score, applied to each set of rows: train, validation and holdout."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.validation import Validation
from rocfront.core.measuring.cases import UNLABELLED, ScoredCases
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.rows import Sample
from rocfront.core.splitting.splitters import Split


@dataclass(frozen=True, eq=False)
class FinalScores:
    """A fitted score, and its values on the train, validation and holdout rows."""

    examples: Examples
    split: Split
    task: Task
    fitted: CrossFitted
    learnt: bool
    """Whether the score was learnt from these rows, and not given."""
    sampled_rows: int | None
    """How many rows the score was fitted to, if not to all the task's."""
    train: ScoredCases
    """The train rows that cross-validation used, as the final fit scores them."""
    held: Floats
    """For each of the examples, its score if it is held out or has no label."""
    validation: Validation | None
    extra: ScoredCases | None = None
    """The rows of the split's extra holdout, if it has one."""
    extra_mixed: ScoredCases | None = None
    """Those of them that are a random sample of every kind of row together."""

    @classmethod
    def of(cls, examples: Examples, split: Split, task: Task, fitted: CrossFitted, *, learnt: bool) -> "FinalScores":
        """Apply the final score to the rows of the cross-validation, and to the holdout rows."""
        scorer = fitted.score.scorer
        final = scorer(task.features) if len(task.cv_rows) else np.empty(0)
        train = task.cv_rows.scored(final)[np.arange(task.cv_size)]

        held = np.full(len(examples), np.nan)
        out = np.unique(np.concatenate([split.holdout, split.counted, _unlabelled(examples)]))
        if out.size:
            held[out] = scorer(examples[out].encoded(task.train))

        validation = Validation.of(task, fitted.fold_scores, final) if fitted.fold_scores else None
        sampled_rows = None if fitted.sample is None else round(fitted.sample.counts.sum())
        return cls(examples, split, task, fitted, learnt, sampled_rows, train, held, validation)._with_extra()

    def _with_extra(self) -> "FinalScores":
        extra = self.split.exclusion.extra
        if extra is None:
            return self
        found = self.examples.source.scored_extra(self.task.train, extra, self.fitted.score.scorer)
        if found is None:
            return self
        rows, keys = found
        floor_of_all = extra.floors[: len(self.examples.table_totals)].max()
        return replace(self, extra=rows, extra_mixed=rows[keys > floor_of_all])

    @cached_property
    def with_new_levels(self) -> "FinalScores | None":
        """The scores that the rows would get if all their guessed levels were new; None if none would change."""
        source, train, scorer = self.examples.source, self.task.train, self.fitted.score.scorer
        if not self.learnt or not source.maybe_new_levels(train):
            return None

        held, is_held = self.held.copy(), ~np.isnan(self.held)
        if is_held.any():
            held[is_held] = scorer(source.with_new_levels(train, self.examples.places[is_held]))
        final = scorer(source.with_new_levels(train, self.task.cv_rows.places))
        in_sample = replace(self.train, scores=final[: self.task.cv_size])
        if np.array_equal(in_sample.scores, self.train.scores):
            return None

        # A fold's score of a row is taken to move as much as the final fit's does.
        validation = self.validation
        if validation is not None:
            carried = [scores + final - validation.final for scores in validation.carried]
            validation = replace(validation, final=final, carried=carried)
        return replace(self, train=in_sample, held=held, validation=validation, extra=None, extra_mixed=None)

    @cached_property
    def holdout(self) -> ScoredCases:
        """The held-out rows."""
        sampled = self.examples.scored(self.held)[self.split.holdout]
        return sampled if self.extra is None else sampled.followed_by(self.extra[self.extra.codes != UNLABELLED])

    @cached_property
    def judges(self) -> ScoredCases:
        """The held-out rows that no test counts, and whose groups no test counts."""
        units, holdout = self.examples.units, self.split.holdout
        return self.examples.scored(self.held)[holdout[~np.isin(units[holdout], units[self.split.counted])]]

    @cached_property
    def all_rows(self) -> ScoredCases:
        """Every row that the final score was applied to, once."""
        if np.isin(self.split.train, self.split.holdout).all():
            return self.holdout
        return self.train.followed_by(self.holdout)

    @property
    def known(self) -> Floats:
        """Every score that the final fit has given."""
        return np.append(self.all_rows.scores, self.unlabelled_scores.scores)

    @cached_property
    def unlabelled(self) -> Examples:
        """A random sample of the rows without a label, if a budget counts those."""
        return self.examples[_unlabelled(self.examples)]

    @cached_property
    def unlabelled_scores(self) -> ScoredCases:
        """The ``unlabelled`` rows, with their scores."""
        return self.unlabelled.scored(self.held[_unlabelled(self.examples)])

    def as_the_table(self, rows: ScoredCases) -> ScoredCases:
        """Some labelled rows and any unlabelled ones, weighted to the shares that they have in the table."""
        labelled, others = rows.at_prevalence(self.examples.prevalence), self.unlabelled_scores
        if not len(others):
            return labelled

        *totals, unlabelled_total = self.examples.table_totals
        growth = unlabelled_total / sum(totals) * labelled.frequencies.sum() / others.frequencies.sum()
        return labelled.followed_by(replace(others, weights=growth * others.frequencies))

    @property
    def out_of_fold(self) -> ScoredCases:
        """The validation rows; or the train rows, if they were too few to cross-validate."""
        return self.train if self.validation is None else self.validation.rows

    @cached_property
    def out_of_sample(self) -> ScoredCases:
        """The rows that were scored by a fit that never saw them: out of fold, and then held out."""
        if not self.learnt:
            return self.all_rows
        return self.holdout if self.validation is None else self.validation.rows.followed_by(self.holdout)

    @property
    def for_calibration(self) -> ScoredCases | None:
        """The out-of-fold scores, or every row's if the score was given; otherwise None."""
        if self.fitted.risks is not None:
            return self.fitted.risks
        if self.validation is not None:
            return self.validation.rows
        return None if self.learnt else self.all_rows

    @property
    def fitted_rows(self) -> int:
        """How many rows the score was learnt from."""
        if not self.learnt:
            return 0
        return self.sampled_rows or round(self.task.rows.counts.sum())

    def reference(self) -> tuple[Examples, Sample]:
        """The training rows (the sample, for a given score) and their features, weighted to the table."""
        if self.learnt and self.sampled_rows is None:
            return self.task.train, self.task.rows.sample
        rows = self.task.train if self.learnt else self.examples[self.examples.in_sample]
        growth = np.divide(rows.table_totals[:UNLABELLED], np.maximum(rows.totals, 1e-300))
        return rows, Sample(rows.encoded(rows), rows.codes, rows.frequencies * growth[rows.codes])


def _unlabelled(examples: Examples) -> Ints:
    if len(examples.key_limits) <= UNLABELLED:
        return np.empty(0, np.intp)
    return np.flatnonzero((examples.codes == UNLABELLED) & examples.is_drawn_evenly(UNLABELLED))
