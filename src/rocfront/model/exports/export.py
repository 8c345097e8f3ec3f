"""The result of an export, in any format."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocfront.columns.dates import DateColumn
from rocfront.core.ground.errors import InputError, boolean
from rocfront.core.ground.findings import Finding
from rocfront.model.saved_model import SavedModel


@dataclass(frozen=True)
class Export:
    """A rule as text or as bytes, with any warning about where it will run."""

    content: str | bytes
    findings: Sequence[Finding] = ()


def checked_dates(model: SavedModel, *, iso_dates: bool) -> list[DateColumn]:
    """The rule's columns of dates, for an export that reads only ISO dates.

    Training's own rows would get no score if theirs were written otherwise, so the user must say that they will not be.
    """
    dates = [column for column in model.encoding.columns if isinstance(column, DateColumn)]
    others = [column.name for column in dates if not column.is_iso]
    if others and not boolean("iso_dates", iso_dates):
        raise InputError(
            f"This export reads a date only if it is typed, or written as 2024-03-31 14:05, and those of {others[0]!r} "
            "were written otherwise in training. Convert them where the rule will run, and pass --iso-dates to say so; "
            "or use --format python, which reads them as they are."
        )
    return dates
