"""What ``fit`` and ``certify`` both refuse."""

from collections.abc import Iterator
from contextlib import contextmanager

from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.ground.errors import InputError
from rocfront.dataset.roles import Roles
from rocfront.model.reading import FileRecord, Reading
from rocfront.model.saved_model import UNDECIDED_LABEL, Labels
from rocfront.options.objectives import ways_to_loosen
from rocfront.tables.names import level_key


@contextmanager
def with_ways_out(objective: Objective, roles: Roles, *, may_decline: bool) -> Iterator[None]:
    """Add the command's remedies to the error that is raised when there are too few rows to certify."""
    try:
        yield
    except TooFewToCertifyError as error:
        ways = ways_to_loosen(objective)
        if roles.per is not None:
            ways.append("merge small segments")
        ways += ["lower --confidence", "add rows"]
        if not objective.needs_pilot:
            ways.append("settle for --guarantee average")
        if may_decline:
            ways.append("pass --guarantee none")
        raise TooFewToCertifyError(error.fact, f"{', '.join(ways[:-1])}, or {ways[-1]}.".capitalize()) from None


def refuse_repeats(reading: Reading) -> None:
    """Refuse a file that is given twice: its rows are not independent, and would make a guarantee false."""
    first: dict[str | None, FileRecord] = {}
    for file in reading.files:
        same = first.setdefault(file.sha256, file)
        if file.sha256 and same is not file:
            raise InputError(f"{same.name} and {file.name} are the same rows. A guarantee takes each only once.")


def refuse_undecided_label(labels: Labels, objective: Objective) -> None:
    """Refuse a label named "undecided" under a grey zone, whose third answer has that name."""
    if len(objective.limits) > 1 and UNDECIDED_LABEL in map(level_key, labels.texts):
        raise InputError(f"A grey zone's third answer is {UNDECIDED_LABEL!r}, which is also a label here. Rename it.")
