"""How a column's cells are parsed, and encoded as features."""

from typing import Any, ClassVar, Self, TypeAlias, cast

import numpy as np
from msgspec import Struct, structs

from rocfront.core.ground.arrays import Array, Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.measuring.cases import Cases

Cells: TypeAlias = Any
"""A parsed column, which has a length and can be indexed by rows. By default it is floats, with NaN where missing."""


class Encoded:
    """A column's parsing and encoding, on which its other jobs rest."""

    __slots__ = ()

    name: str
    # A kind that can have any of the next five declares it again, as a field.
    indicator: bool = False
    """Whether its last feature says that the cell was missing, as it does when training had missing values."""
    had_gaps: bool = False
    """Whether training had missing values, though no feature marks them."""
    required: bool = False
    """Whether a row with a missing value here is unlike any in training, and gets no score."""
    cased: bool = False
    """Whether its text is matched as it is, and not in lower case."""
    is_nominal: bool = False
    """Whether its numbers stand for levels whose order means nothing."""

    is_text: ClassVar[bool] = True
    """Whether ``parse`` is given the cells as written. If not, numbers reach it as floats, whatever their dialect."""
    is_quantity: ClassVar[bool] = True
    """Whether each cell parses to one ordered number."""
    cross_fits: ClassVar[bool] = False
    """Whether it learns from the labels a value for each of many levels or words, and so needs cross-fitting."""
    is_amount: ClassVar[bool] = False
    """Whether it holds the money at stake, of which its first feature is the logarithm."""
    may_be_marker: ClassVar[bool] = False
    """Whether its cells could be a score by themselves."""
    takes_lists: ClassVar[bool] = False
    """Whether a cell holds many numbers."""

    @property
    def numbers(self) -> int:
        """How many of its first features are numbers. The rest are indicators, of which a row sets at most one."""
        return 1

    @property
    def kind(self) -> str:
        """The tag under which it is saved, and which ``inspect`` shows."""
        return str(cast(Struct, self).__struct_config__.tag)

    # Reading.

    def parse(self, written: Any) -> Cells:
        """Convert a column of Arrow cells to the form that this kind's other methods take."""
        raise NotImplementedError

    def missing(self, cells: Cells) -> Bools:
        """Which cells are missing."""
        return np.isnan(cells)

    def as_numbers(self, cells: Cells) -> Array:
        """One number for each cell, equal where the cells are: enough to tell rows apart."""
        return cells

    @property
    def has_na_level(self) -> bool:
        """Whether the text NA is a value in this column, rather than a missing cell."""
        return False

    # Encoding.

    def in_units(self, units: set[str]) -> Self:
        """A copy that knows the ``units`` in which its training cells were written. "" stands for a bare number."""
        return self

    def rows_wanted(self, cells: Cells) -> int:
        """How many training rows the column could make good use of, to judge by these cells of a sample."""
        return 0

    def fit(self, cells: Cells, cases: Cases, min_level_rows: int) -> Self:
        """A copy with its encoding learnt from these training cells.

        For privacy, it must store no level that fewer than ``min_level_rows`` of the ``cases``, or of their clusters,
        share.
        """
        return self

    def heeding_bounds(self) -> Self:
        """A copy for a rule with a given cut-off, in which a censored cell such as "<5" lies just past its number."""
        return self

    def with_special_values(self, codes: list[float]) -> Self:
        """A copy in which each of these numbers is a special value, with an indicator of its own."""
        raise InputError(f"--special takes a numeric column that the rule uses, and {self.name!r} is not one.")

    def logarithmic(self, cells: Cells) -> Self:
        """A copy that is encoded by its logarithm."""
        raise InputError(f"--log takes a numeric column that the rule uses, and {self.name!r} is not one.")

    @property
    def features(self) -> list[str]:
        """The names of the features that the column is encoded as."""
        raise NotImplementedError

    def least_width(self, cells: Cells) -> int:
        """How many features these cells give at least, without learning their encoding."""
        return self.numbers

    def encode(self, cells: Cells, out: Floats) -> None:
        """Encode the cells into ``out``, whose shape is (features, cells)."""
        raise NotImplementedError

    @property
    def marks_missing(self) -> bool:
        """Whether its last feature says that the cell was missing."""
        return self.indicator

    @property
    def expects_missing(self) -> bool:
        """Whether training had missing values here, so that new ones call for no warning."""
        return self.indicator or self.had_gaps

    @property
    def needs_value(self) -> bool:
        """Whether a row with a missing value here has no score, and so is undecided."""
        return False

    @property
    def is_verbatim(self) -> bool:
        """Whether a number is its own one feature, whatever its value."""
        return False

    # Cells unlike any in training.

    def strict(self, cells: Cells) -> Self:
        """A copy that gives no score for a missing value, if the training ``cells`` had none."""
        return self._requiring(not self.missing(cells).any())

    def lenient(self) -> Self:
        """A copy that scores every cell that it can fill."""
        return self._requiring(False)

    def _requiring(self, required: bool) -> Self:
        struct: Any = self
        return structs.replace(struct, required=required) if "required" in struct.__struct_fields__ else self

    @property
    def is_strict(self) -> bool:
        """Whether a missing value or a new level would leave its row without a score."""
        return self != self.lenient()

    def unfamiliar(self, cells: Cells) -> Bools:
        """Which cells leave their row without a score, since the column is strict."""
        return self.missing(cells) if self.required else np.zeros(len(cells), bool)
