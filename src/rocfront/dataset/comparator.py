"""The score that a model is evaluated against."""

import os
from dataclasses import dataclass
from pathlib import Path

from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.dataset.scoring import Scored
from rocfront.model.file import read_model
from rocfront.model.saved_model import SavedModel
from rocfront.tables.names import label_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch, ColumnQuery, Table


@dataclass(frozen=True, eq=False)
class Comparator:
    """Another score of the same rows: a column of the table, or another model's."""

    name: str
    model: SavedModel | None = None

    @classmethod
    def of(cls, against: "str | os.PathLike[str] | SavedModel", table: Table) -> "Comparator":
        """The comparator that ``--against`` gives: a model, a column of the table, or else a model file."""
        if isinstance(against, SavedModel):
            return cls("the other model", against)
        name = os.fspath(against)
        if table.lookup.get(name) is None and (Path(name).is_file() or name.lower().endswith(".json")):
            return cls(Path(name).name, read_model(Path(name)))
        return cls(table.lookup.resolve(name, " for --against"))

    @property
    def timing(self) -> AlarmTiming | None:
        """The other model's on-delay and hold-off, if it raises alarms."""
        return self.model.timing if self.model else None

    def request(self, model: SavedModel) -> ColumnQuery:
        """The columns that the comparator needs. It must agree with ``model`` on their kinds and on the label."""
        if self.model is not None and label_key(self.model.labels.texts[1]) != label_key(model.labels.texts[1]):
            raise InputError(
                f"{self.name} flags {self.model.labels.positive!r}, and this model {model.labels.positive!r}. "
                "Compare models of the same label."
            )
        request = ColumnQuery((self.name,))
        if self.model is not None:
            request = self.model.encoding.request([part.name for part in self.model.threshold_parts])
        own = model.encoding.request()
        if self.model is None and self.name in own.text:
            raise InputError(f"--against takes a column of numbers, and {self.name!r} holds levels.")
        for name in set(request.columns) & set(own.columns):
            if (name in own.text) != (name in request.text):
                raise InputError(f"The model and --against disagree on whether {name!r} holds numbers or levels.")
        return request

    def scores(self, batch: Batch) -> Floats:
        """Each row's score: the column's value, or the other model's score less its threshold."""
        if self.model is None:
            return as_floats(batch[self.name], booleans=True)[0]
        return Scored.of(self.model, batch).margins
