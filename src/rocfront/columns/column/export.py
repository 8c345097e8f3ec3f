"""How a column is encoded without NumPy: in SQL, in ONNX, in plain Python, and for one record."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from rocfront.columns.column.encoding import Encoded
from rocfront.columns.plain_cells import cell_words
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import SqlFeature
from rocfront.tables.numbers import missing_words


class Exported(Encoded):
    """A column's exports. Throughout, ``na`` holds the user's own spellings of a missing value."""

    __slots__ = ()

    def check_export(self) -> list[Finding]:
        """Warnings for whoever feeds an export."""
        return []

    def check_typed_export(self, *, iso_dates: bool) -> list[Finding]:
        """Warnings for SQL and ONNX, which read fewer forms of cell. ``iso_dates`` says that dates will be ISO."""
        return []

    def check_session_zone(self) -> list[Finding]:
        """Warnings for an engine that gives a typed time in its session's zone, with no offset."""
        return []

    @property
    def is_bare_marker(self) -> bool:
        """Whether its one feature is the cell's own number, with no unit and no fill."""
        return False

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that parses ``cell``. It is computed once for each row."""
        raise NotImplementedError

    def sql_steps(self, cleaned: str, na: Sequence[str]) -> list[sql.Step]:
        """The values that are worked out from the ``cleaned`` cell, and the tables in which it is looked up."""
        return []

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The conditions under which the ``cleaned`` cell is ``unfamiliar``."""
        return [f"{cleaned} IS NULL"] if self.required else []

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of each feature, given the name of the ``cleaned`` cell."""
        raise NotImplementedError

    def sql_spelt(self, cleaned: str, written: str, na: Sequence[str]) -> str:
        """The cell as text for a reason, or NULL if it is missing. By default that is the text as ``written``."""
        missing = [word for word in missing_words(na) if not (self.has_na_level and word == "na")]
        return sql.case([(sql.among(sql.as_level(written), missing), "NULL")], f"TRIM(CAST({written} AS TEXT))")

    def python_spelt(self, na: Sequence[str]) -> Call:
        """The function that the Python export calls for the same text, or None."""
        return Call(cell_words, na=lower_case(na), has_na_level=self.has_na_level)

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The features of a column of doubles or, if it ``is_text``, of trimmed text. An unfamiliar cell gives NaN."""
        raise InputError(f"The {self.kind} column {self.name!r} cannot go to ONNX. Use --format python.")

    @classmethod
    def onnx_together(cls, graph: Graph, columns: Sequence[tuple[Self, Tensor, Sequence[str]]]) -> Tensor:
        """The features of several columns of this kind. A kind may share nodes among them, which is quicker."""
        return graph.beside([column.onnx(graph, cells, na) for column, cells, na in columns])

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """A fast function from one cell to its features. It gives None for a cell that must be read as a table's is."""
        return lambda cell: None

    def python(self, na: Sequence[str]) -> Call:
        """The function that the Python export calls to turn one cell into the list of its features.

        For a cell that is ``unfamiliar``, the list holds NaN.
        """
        raise NotImplementedError


def lower_case(na: Sequence[str]) -> list[str]:
    """The user's spellings of a missing value, as the Python export compares them."""
    return [spelling.strip().lower() for spelling in na]
