"""What ``fit`` and ``certify`` share: the sentence for a table's segments, and their refusals."""

from collections.abc import Iterator
from contextlib import contextmanager

from rocfront.core.decisions.grey_zone import GreyZone
from rocfront.core.decisions.limit import TooFewToCertifyError
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.segments import in_every_segment
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.errors import InputError
from rocfront.model.fit_summary import FileRecord, Reading
from rocfront.model.schema import UNDECIDED_LABEL, Labels
from rocfront.tables.encoding import Segmentation
from rocfront.tables.names import level_key


def in_segments(objective: Objective, segmentation: Segmentation | None, *, own_thresholds: bool) -> Objective:
    if segmentation is None:
        return objective
    return in_every_segment(objective, segmentation.name, segmentation.levels, own_thresholds=own_thresholds)


@contextmanager
def worded_for(objective: Objective, *, may_decline: bool) -> Iterator[None]:
    """Give a refusal for want of rows the ways out that a command has."""
    try:
        yield
    except TooFewToCertifyError as error:
        limit = certifiable(objective)
        ways = [limit.loosen, "lower --confidence", "add rows"]
        if not limit.needs_guide:
            ways.append("settle for --guarantee average")
        if may_decline:
            ways.append("pass --guarantee none")
        raise TooFewToCertifyError(error.fact, f"{', '.join(ways[:-1])}, or {ways[-1]}.") from None


def refuse_repeats(reading: Reading) -> None:
    """Rows that are there twice are not independent, and would make a guarantee false."""
    first: dict[str | None, FileRecord] = {}
    for file in reading.files:
        same = first.setdefault(file.sha256, file)
        if file.sha256 and same is not file:
            raise InputError(f"{same.name} and {file.name} are the same rows. A guarantee takes each only once.")


def refuse_undecided_label(labels: Labels, objective: Objective) -> None:
    if isinstance(objective, GreyZone) and UNDECIDED_LABEL in map(level_key, labels.texts):
        raise InputError(f"A grey zone's third answer is {UNDECIDED_LABEL!r}, which is also a label here. Rename it.")
