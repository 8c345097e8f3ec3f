"""The kinds of column that a model file may hold."""

from rocfront.columns.amount import AmountColumn
from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.column import Column
from rocfront.columns.dates import DateColumn
from rocfront.columns.many_levels import ManyLevelsColumn
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.ordered import OrderedColumn
from rocfront.columns.sparse import SparseColumn
from rocfront.columns.text import TextColumn
from rocfront.columns.vector import VectorColumn

COLUMN_KINDS: dict[str, type[Column]] = {
    "text": TextColumn,
    "ordered": OrderedColumn,
    "categorical": CategoricalColumn,
    "many-levels": ManyLevelsColumn,
    "numeric": NumericColumn,
    "amount": AmountColumn,
    "date": DateColumn,
    "vector": VectorColumn,
    "sparse": SparseColumn,
}
"""The class that each tag of a model file names. Summaries count the kinds in the reverse of this order."""
