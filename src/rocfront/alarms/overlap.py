"""Two records of the same period, which would interleave into one series with many false incidents."""

import numpy as np

from rocfront.alarms.timeline import Timeline
from rocfront.core.ground.arrays import Bools, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import Keys
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED

# Labels may disagree at the edge of an incident, where a clock is coarse. So a few disagreements are allowed.
_FEW = 5
# Labels that are tossed like a coin alternate so long in about one of a million million stretches.
_MOST_ALTERNATIONS = 40
_WAY_OUT = "If they are of several machines or runs, add a column that tells them apart, and name it with --group."


def refuse_overlap(readings: Timeline, files: Ints) -> None:
    """Refuse readings that say that one machine was in an incident, and running normally, at once.

    ``files`` has the number of each row's file. Files that are merely shares of one record agree, and are accepted.
    """
    labelled = np.flatnonzero(readings.codes != UNLABELLED)
    codes, series, times = readings.codes[labelled], readings.series[labelled], readings.times[labelled]
    if not (codes == POSITIVE).any():
        return
    is_same_series = np.append(False, series[1:] == series[:-1])
    if _disagree_at_equal_times(codes, is_same_series & (np.diff(times, prepend=np.nan) == 0)):
        raise InputError(f"Many readings with the same time have different labels. {_WAY_OUT}")
    if _alternate(codes, is_same_series):
        raise InputError(f"For a long stretch, every other reading is a fault. That is two records in one. {_WAY_OUT}")
    if _files_cut_incidents(codes, series, files[readings.places[labelled]]):
        raise InputError(f"The files cover the same period, and their labels differ there. {_WAY_OUT}")


def _disagree_at_equal_times(codes: Ints, repeats_time: Bools) -> bool:
    """Whether most of the times in the middle of incidents have a negative reading too."""
    starts = np.flatnonzero(~repeats_time)
    has_positive, has_negative = (np.logical_or.reduceat(codes == code, starts) for code in (POSITIVE, NEGATIVE))
    is_inside = has_positive[:-2] & has_positive[1:-1] & has_positive[2:]
    return bool(np.count_nonzero(is_inside & has_negative[1:-1]) > max(_FEW, is_inside.sum() / 2))


def _alternate(codes: Ints, is_same_series: Bools) -> bool:
    """Whether the label changes at every reading for longer than chance allows, as when two clocks interleave."""
    changes = is_same_series & (np.diff(codes.astype(np.int8), prepend=0) != 0)
    lengths = np.diff(np.flatnonzero(~changes), append=len(changes))
    return bool(lengths.max(initial=0) > _MOST_ALTERNATIONS)


def _files_cut_incidents(codes: Ints, series: Keys, files: Ints) -> bool:
    """Whether the other files' negatives cut the incidents of each file into several times as many."""
    if files.min() == files.max():
        return False
    negatives_so_far = np.cumsum(codes == NEGATIVE)
    by_file = np.argsort(files, kind="stable")
    is_positive, files, series = codes[by_file] == POSITIVE, files[by_file], series[by_file]

    # A file of positives alone, as in a folder that is partitioned by the label, has no incidents of its own.
    is_positive &= np.isin(files, files[~is_positive])
    goes_on = is_positive[1:] & is_positive[:-1] & (files[1:] == files[:-1]) & (series[1:] == series[:-1])
    incidents = is_positive.sum() - goes_on.sum()
    cuts = np.count_nonzero(goes_on & (np.diff(negatives_so_far[by_file]) > 0))
    return bool(cuts > max(_FEW, 2 * incidents))
