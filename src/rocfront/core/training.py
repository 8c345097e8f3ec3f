"""From recipes and rows to a score, with the out-of-fold scores that can place and judge its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rocfront.core.learners.learner import Fit
from rocfront.core.objectives import Objective
from rocfront.core.recipes import Recipe, named_recipe
from rocfront.core.sample import Rows, Sample
from rocfront.core.selection import Candidate, Selection, cross_validate, most_rows
from rocfront.core.splits import stratified
from rocfront.core.validation import N_FOLDS, Data, Scale, Validation

_MOST_ROWS = 40_000


@dataclass(frozen=True, eq=False)
class Trained:
    """``scale`` carries a threshold on ``validation``'s scores over to ``fit``'s."""

    fit: Fit
    scale: Scale
    objective: Objective
    """With the prevalence of all the rows filled in."""
    validation: Validation | None = None
    selection: Selection | None = None

    def rule(self, sample: Sample) -> Fit:
        """The fit with no guarantee: at its own threshold, else the out-of-fold one, else the training one."""
        if self.fit.placed or self.validation is None:
            return self.fit.cut_on(sample, self.objective)
        threshold = self.scale.original(self.validation.threshold(self.objective))
        return replace(self.fit, scorer=self.fit.scorer.cut_at(threshold), placed=True)


def train(recipes: Sequence[Recipe], rows: Rows, data: Data, objective: Objective) -> Trained:
    """Cross-validate on ``data``, which holds the rows of ``rows.sample``, and then fit to all of ``rows``."""
    objective = objective.at_prevalence(rows.prevalence)
    selection, validation = None, None
    data, sample = _thinned(data, rows.sample, _MOST_ROWS)
    # Drawn class by class, these rows no longer stand for the rest: only the user's own weights remain.
    sample = sample if sample.weights is data.weights else Sample(sample.X, sample.codes, data.weights)
    data, tried = _thinned(data, sample, most_rows(recipes))
    if data.splittable:
        trial = cross_validate(recipes, data, objective)
        fit, selection, validation = trial.refit(rows, sample, objective), trial.selection, trial.validation
    elif len(recipes) == 1:
        fit = recipes[0].fit(rows, objective)
    else:
        fallback = named_recipe("pareto", recipes[0].basis.name, 0) or recipes[0]
        reason = f"A class has fewer than {N_FOLDS} rows, too few to compare candidates, so none was tried."
        selection = Selection([Candidate(fallback.describe(), fallback.basis.name, None, 1.0)], reason, len(data))
        fit = fallback.fit(rows, objective)
    return Trained(fit, Scale.of(fit.scorer(tried.X), tried.codes, objective), objective, validation, selection)


def _thinned(data: Data, sample: Sample, most: int) -> tuple[Data, Sample]:
    if len(data) <= most:
        return data, sample
    kept = stratified(data.codes, data.keys, most)
    return data.subset(kept), sample[kept]
