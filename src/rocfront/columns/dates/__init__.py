"""A column of dates or times: the hour, the weekday and the month, where they help. Never the date itself.

New rows come after every training row, so a date can only mislead. And whether a row has one, such as a date of
repayment, is often the outcome.
"""

import numpy as np

from rocfront.columns.dates.description import DateDescription
from rocfront.columns.dates.export import DateExport
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.pickling import stored


@stored("date-column")
class DateColumn(DateDescription, DateExport, frozen=True, tag_field="kind", tag="date"):
    """A column of dates with all its jobs. Its fields are those of ``DateEncoding``."""

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """Give nothing to check for leakage, since neither the date nor whether it is missing is used."""
        return []

    def watched(self, cells: Floats) -> Floats:
        """The hour, if it is used. Weekdays and months are not watched, since a batch may well have only one."""
        hours = [part.places(cells) for part in self.parts if part.name == "hour"]
        return np.where(np.isnan(cells), np.nan, hours[0] if hours else 0)
