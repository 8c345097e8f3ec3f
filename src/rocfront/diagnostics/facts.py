"""What a check of a fit to a table is given."""

from dataclasses import dataclass

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.recipe import Recipe
from rocfront.core.splitting.splitters import Splitter
from rocfront.dataset.training_table import TrainingTable


@dataclass(frozen=True, eq=False)
class FitFacts:
    """A rule, the table that it was fitted to, and how."""

    table: TrainingTable
    rule: FittedRule
    recipe: Recipe
    splitter: Splitter
    basis: str

    @property
    def encoding(self) -> Encoding:
        """The encoding that the rule uses, learnt from its fitting rows."""
        return self.table.features.learnt(self.rule.task.train).encoding

    @property
    def frame(self) -> Frame:
        """Every sampled row, parsed as that encoding takes them."""
        return self.table.features.learnt(self.rule.task.train).frame

    @property
    def is_linear(self) -> bool:
        """Whether the basis is linear, so that the learner sees the encoded features unchanged."""
        return self.basis == LinearBasis.name
