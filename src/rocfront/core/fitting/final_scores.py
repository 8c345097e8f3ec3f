"""The final score of a fit, applied to each set of rows: fitted, out of fold, and held out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rocfront.alarms.timeline import Timeline
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.validation import Validation
from rocfront.core.measuring.cases import UNLABELLED, ScoredCases
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.rows import Sample
from rocfront.core.splitting.splitters import Split, Splitter


@dataclass(frozen=True, eq=False)
class FinalScores:
    """A fitted score's values on the training, out-of-fold and held-out rows."""

    examples: Examples
    split: Split
    task: Task
    learnt: bool
    sampled_rows: int | None
    """How many rows the score was fitted to, if not to all the task's."""
    train: ScoredCases
    """The rows that were tried, as the final fit scores them."""
    held: Floats
    """For each of the examples, its score if it is held out or has no label."""
    validation: Validation | None
    risks: ScoredCases | None
    """Out-of-fold values of the score's ``risk``, if that is not the whole of it."""
    readings: Timeline | None
    """Every held-out row in order of time, if alarms are counted."""

    @classmethod
    def of(
        cls, examples: Examples, holdout: Split, task: Task, fitted: CrossFitted, splitter: Splitter, *, learnt: bool
    ) -> "FinalScores":
        """Apply the final score to the rows that were tried, and to those held out."""
        scorer = fitted.score.scorer
        final = scorer(task.features) if len(task.cv_rows) else np.empty(0)
        training = task.cv_rows.scored(final)[np.arange(task.cv_size)]

        held = np.full(len(examples), np.nan)
        out = np.unique(np.concatenate([holdout.holdout, holdout.certifying, _unlabelled(examples)]))
        if out.size:
            held[out] = scorer(examples[out].encoded(task.train))

        validation = Validation.of(task, fitted.fold_scores, final) if fitted.fold_scores else None
        sampled_rows = None if fitted.sample is None else round(fitted.sample.counts.sum())
        readings = splitter.readings(task.train, scorer)
        return cls(examples, holdout, task, learnt, sampled_rows, training, held, validation, fitted.risks, readings)

    @cached_property
    def holdout(self) -> ScoredCases:
        """The held-out rows."""
        return self.examples.scored(self.held)[self.split.holdout]

    @property
    def certifying(self) -> ScoredCases:
        """The rows that take a limit's test."""
        if self.readings is not None:
            return self.readings
        return self.examples.scored(self.held)[self.split.certifying]

    @cached_property
    def all_rows(self) -> ScoredCases:
        """Every row that the final score was applied to, once."""
        if np.isin(self.split.train, self.split.holdout).all():
            return self.holdout
        return self.train.followed_by(self.holdout)

    @cached_property
    def unlabelled(self) -> Examples:
        """A random sample of the rows without a label, if a budget counts those."""
        return self.examples[_unlabelled(self.examples)]

    @cached_property
    def unlabelled_scores(self) -> ScoredCases:
        """Those rows, with their scores."""
        return self.unlabelled.scored(self.held[_unlabelled(self.examples)])

    def as_the_table(self, rows: ScoredCases) -> ScoredCases:
        """Some labelled rows and any unlabelled ones, weighted to the shares that they have in the table."""
        labelled, others = rows.at_prevalence(self.examples.prevalence), self.unlabelled_scores
        if not len(others):
            return labelled

        *totals, unlabelled_total = self.examples.table_totals
        growth = unlabelled_total / sum(totals) * labelled.frequencies.sum() / others.frequencies.sum()
        labelled = replace(labelled, weights=labelled.frequencies)
        return labelled.followed_by(replace(others, weights=growth * others.frequencies))

    @property
    def pilot(self) -> ScoredCases:
        """The rows from which a test is planned: scored out of fold, or by the final fit if there are no folds."""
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
        if self.risks is not None:
            return self.risks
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
