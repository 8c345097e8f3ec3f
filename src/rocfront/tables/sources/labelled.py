"""Columns of codes that have labels, as Stata and SPSS keep them."""

from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, cell_text
from rocfront.tables.sources.source import Wanted


class LabelledSource(MemorySource):
    """Codes arrive as numbers where numbers are asked for, and as their labels where text is.

    So a model reads a column as it did in training, whichever codes a later file happens to hold. A column is declared
    as levels if every value in it has a label. A scale that labels only some, such as its ends, is not.
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        labels: Mapping[str, Mapping[Any, str]],
        ordinal: Collection[str],
        name: str,
        options: ReadOptions,
    ) -> None:
        super().__init__(list(columns), list(columns.values()), name, options)
        self._labels = [_usable(labels.get(column, {}), cells) for column, cells in columns.items()]

        levels = [place for place, cells in enumerate(self.columns) if _all_labelled(cells, self._labels[place])]
        self.categorical = frozenset(self.names[place] for place in levels)

        stored_names = list(columns)
        self.ordered = {self.names[place]: self._rising(place) for place in levels if stored_names[place] in ordinal}

    def _rising(self, place: int) -> list[str]:
        labels = self._labels[place]
        return self._spelt(place, pa.array([labels[code] for code in sorted(labels)], pa.string()))

    def _cells(self, want: Wanted, start: int) -> Any:
        cells, labels = super()._cells(want, start), self._labels[want.place]
        is_text = want.as_text or want.verbatim or pa.types.is_string(cells.type)
        if not labels or not is_text:
            return cells

        coded = cells.dictionary_encode()
        texts = [labels.get(code, cell_text(code)) for code in coded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(coded.indices)


def _usable(labels: Mapping[Any, str], cells: Any) -> dict[Any, str]:
    """The labels of a column's values. There are none if two codes share one, which would merge them."""
    if pa.types.is_null(cells.type):
        return {}

    # Stata labels its gaps .a to .z by their letters.
    own = {code: label for code, label in labels.items() if isinstance(code, str) == pa.types.is_string(cells.type)}
    return own if len(set(own.values())) == len(own) else {}


def _all_labelled(cells: Any, labels: Mapping[Any, str]) -> bool:
    return bool(labels) and set(cells.drop_null().unique().to_pylist()) - {""} <= labels.keys()
