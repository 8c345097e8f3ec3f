"""How a rule's errors are counted while it is fitted or certified. By default they are counted row by row.

The jobs ask this one object, and ``alarms`` supplies the other kind.
"""

import numpy as np

from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule, fit_rule
from rocfront.core.fitting.validation_size import rows_to_keep
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.recipe import Given, Recipe
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import NothingToFit, Splitter
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.runner import Runner
from rocfront.dataset.training_table import TrainingTable
from rocfront.infer.plan import TablePlan
from rocfront.model.assessment import AlarmRates
from rocfront.model.saved_model import SavedModel
from rocfront.options.request import Request

SAME_SCORE = Given(Linear(0.0, np.ones(1)))
"""The recipe that takes the one feature for the score."""


class Counting:
    """Counts errors on a sample of the rows."""

    plan_type = TablePlan

    def objective(self, stated: Objective) -> Objective:
        """The objective as the pipeline takes it."""
        return stated

    def as_saved(self, stated: Objective, rule: FittedRule) -> Objective:
        """The objective as the model records it."""
        return stated

    def refuse_unfit(self, request: Request) -> None:
        """Refuse options that cannot go with this way of counting."""

    def for_new_rows(self, request: Request, model: SavedModel) -> Request:
        """Add to a request about new rows whatever the counting needs from the model."""
        return request

    def rows_to_keep(self, objective: Objective, guarantee: Guarantee | None) -> int:
        """How many rows of each class the sample must keep for the guarantee."""
        return rows_to_keep(objective, guarantee)

    def fit(
        self,
        runner: Runner,
        table: TrainingTable,
        recipe: Recipe,
        objective: Objective,
        guarantee: Guarantee | None,
        splitter: Splitter,
    ) -> FittedRule:
        """Learn a score from a table, count the evidence and choose a decision."""
        return fit_rule(table.examples, recipe, objective, guarantee, splitter)

    def certify(
        self,
        runner: Runner,
        model: SavedModel,
        reader: CaseReader,
        examples: Examples,
        objective: Objective,
        guarantee: Guarantee,
    ) -> FittedRule:
        """Count the evidence and choose a decision for a model's score, which is the examples' one feature."""
        return fit_rule(examples, SAME_SCORE, objective, guarantee, NothingToFit())

    def alarm_rates(self, rule: FittedRule) -> AlarmRates | None:
        """What the rule's alarm did on the holdout rows, if it raises one."""
        return None

    def findings(self, rule: FittedRule) -> list[Finding]:
        """Warnings about the rule that only this way of counting can give."""
        return []
