"""The last step of a fit: the finished model scores some of the table's rows through ``predict``'s own code.

The fit has scored those rows already, by other code. If the two disagree, then what was certified is not what would be
saved. This is a last defence, and a refusal from here means that the fit has a fault.
"""

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import stratified
from rocfront.core.measuring.cases import ScoredCases
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored
from rocfront.dataset.training_table import TrainingTable
from rocfront.model.saved_model import SavedModel
from rocfront.tables.table import Batch, ChangedError

_MOST_TRAIN_ROWS = 5000
# A fit's own choice already keeps the limit on its train rows. So only an excess that chance cannot give is refused.
_BEYOND_CHANCE = 1e-6
# As a share of the scores' spread. The fit keeps some features in single precision.
_ROUNDING = 1e-4
_WAY_OUT = "It was not saved. This is a fault in rocfront; another --basis or --seed may avoid it."


def refuse_unsound(runner: Runner, table: TrainingTable, rule: FittedRule, model: SavedModel) -> None:
    """Refuse a model that decides its holdout rows otherwise than the fit did, or breaks a limit on its train rows."""
    scores, examples = rule.scores, rule.scores.examples
    holdout = np.union1d(scores.split.holdout, scores.split.counted)
    train = scores.split.train[stratified(scores.task.train.codes, scores.task.train.keys, _MOST_TRAIN_ROWS)]
    if rule.certificate is None and not table.complete:  # Nothing is promised that would repay another pass.
        return

    rows = np.union1d(holdout, train)
    shipped = np.full(len(examples), np.nan)
    shipped[rows] = _predicted(runner, model, table.places[examples.places[rows]])
    _refuse_other_verdicts(rule, examples.scored(scores.held)[holdout], shipped[holdout])

    if rule.certificate is not None and scores.learnt:
        own = examples.scored(shipped)[train]
        own = scores.as_the_table(own[~np.isnan(own.scores)])
        for test in rule.objective.clearly_broken(rule.decision, own, _BEYOND_CHANCE):
            raise InputError(
                f"The finished rule breaks {test.limit} on its own training rows: {test.errors / test.rows:.1%} of "
                f"them count against it. {_WAY_OUT}"
            )


def _refuse_other_verdicts(rule: FittedRule, fitted: ScoredCases, shipped: Floats) -> None:
    decision = rule.decision
    differs = decision.verdicts(fitted.scores, fitted.segments) != decision.verdicts(shipped, fitted.segments)
    differs |= np.isnan(shipped)
    if not differs.any():
        return

    differs &= ~(np.abs(shipped - fitted.scores) <= _ROUNDING * np.std(fitted.scores))
    if differs.any():
        raise InputError(
            f"The finished rule decides {int(differs.sum()):,} of its {len(fitted):,} holdout rows otherwise than they "
            f"were counted. {_WAY_OUT}"
        )


def _predicted(runner: Runner, model: SavedModel, places: Ints) -> Floats:
    """Read the table as ``predict`` would, and score the rows that stand at ``places``."""
    wanted = np.unique(places)
    parts = runner.fold(model.encoding.request(), partial(_scores_in, model, wanted), operator.add, "Checking the rule")
    scores = np.concatenate([np.empty(0), *parts])
    if len(scores) != len(wanted):
        raise ChangedError(f"{runner.table.name} changed while it was read. Run this again on a stable copy.")
    return scores[np.searchsorted(wanted, places)]


def _scores_in(model: SavedModel, wanted: Ints, batch: Batch) -> list[Floats]:
    first = batch.places[0]
    rows = wanted[np.searchsorted(wanted, first) : np.searchsorted(wanted, first + len(batch))] - first
    if not rows.size:
        return []
    columns = {name: cells.take(rows) for name, cells in batch.chunk.columns.items()}
    chosen = replace(batch, chunk=replace(batch.chunk, columns=columns, rows=len(rows)))
    return [Scored.of(model, chosen).scores]
