"""The input of every check of a fit to a table."""

from dataclasses import dataclass

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.recipe import Recipe
from rocfront.core.splitting.splitters import Splitter
from rocfront.dataset.training_table import TrainingTable


@dataclass(frozen=True, eq=False)
class FitFacts:
    """A fitted rule, with the table, recipe and splitter that produced it."""

    table: TrainingTable
    rule: FittedRule
    recipe: Recipe
    splitter: Splitter
    basis: str

    @property
    def encoding(self) -> Encoding:
        """The encoding that the rule uses, learnt from its training rows."""
        return self.table.features.learnt(self.rule.task.train).encoding

    @property
    def frame(self) -> Frame:
        """Every sampled row, parsed for that encoding."""
        return self.table.features.learnt(self.rule.task.train).frame

    @property
    def is_linear(self) -> bool:
        """Whether the basis is linear, so that the learner sees the encoded features unchanged."""
        return self.basis == LinearBasis.name
