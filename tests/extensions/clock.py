"""A new kind of column: a time of day such as 23h15, as the hour and the hours from noon."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.column import Column
from rocfront.columns.kinds import COLUMN_KINDS
from rocfront.core.ground import sql
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import SqlFeature
from rocfront.infer import kinds

PATTERN = r"^\d\dh\d\d$"


def hours_in(cell):
    return int(cell[:2]) + int(cell[3:]) / 60


def clock_features(cell, fill):
    hours = hours_in(cell) if cell else fill
    return [hours, abs(hours - 12)]


class ClockColumn(Column, Struct, frozen=True, tag_field="kind", tag="clock"):
    name: str
    fill: float = 12.0

    numbers = 2

    def parse(self, written):
        return np.array([hours_in(cell) if cell else np.nan for cell in written.to_pylist()])

    def fit(self, cells, cases, min_level_rows):
        return structs.replace(self, fill=float(np.nanmedian(cells)))

    @property
    def features(self):
        return [f"{self.name} in hours", f"{self.name} from noon"]

    def encode(self, cells, out):
        out[0] = np.where(np.isnan(cells), self.fill, cells)
        out[1] = np.abs(out[0] - 12)

    def sql_cleaned(self, cell, na):
        return f"CAST(SUBSTR({cell}, 1, 2) AS INTEGER) + CAST(SUBSTR({cell}, 4) AS INTEGER) / 60e0"

    def sql_features(self, cleaned, na):
        hours = f"COALESCE({cleaned}, {sql.double(self.fill)})"
        return [SqlFeature(hours), SqlFeature(f"ABS({hours} - 12)")]

    def python(self, na):
        return Call(clock_features, fill=self.fill)


def recognise_clock(name, written, row_numbers):
    if pa.types.is_string(written.type) and pc.all(pc.match_substring_regex(written, PATTERN)).as_py():
        return kinds.Recognition(ClockColumn(name), "times of day")
    return None


def register(patch):
    patch.setattr(kinds, "RECOGNISERS", [recognise_clock, *kinds.RECOGNISERS])
    patch.setitem(COLUMN_KINDS, "clock", ClockColumn)
