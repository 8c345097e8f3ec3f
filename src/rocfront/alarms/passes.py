"""Passes that keep the time and the score of every row, since no sample can show which rows raise an alarm."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from rocfront.alarms.overlap import refuse_overlap
from rocfront.alarms.rates import with_margins
from rocfront.alarms.timeline import Timeline, raising
from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.measuring.cases import FLAGGED, UNLABELLED, Cases, ScoredCases
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, segment_columns
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.tables import limits
from rocfront.tables.levels import Levels, group_keys
from rocfront.tables.table import Batch, ColumnQuery

_NO_SERIES = group_keys(pa.array([""]), 0)[0]


@dataclass(frozen=True, eq=False)
class TimedRows:
    """The rows of a table that have a time, with their scores; and the name of each series."""

    parts: list[ScoredCases]
    files: list[int]
    """The number of each part's file."""
    names: dict[int, str]
    extra_parts: list[Floats]
    """For each part, a matrix with a line of numbers for each of any ``extras`` that were asked for."""

    @classmethod
    def read(
        cls,
        runner: Runner,
        reader: CaseReader,
        labels: Labels,
        request: ColumnQuery,
        score: Callable[[Batch], Floats],
        since: float = -math.inf,
        extras: Sequence[Callable[[Batch], Array]] = (),
    ) -> "TimedRows":
        """The rows from ``since`` on. The ``request`` is for the reserved columns, and those of ``score``."""
        job = partial(cls._of, reader, labels, score, since, extras)
        return runner.fold(request, job, cls._merged, "Counting alarms")

    @classmethod
    def _of(
        cls,
        reader: CaseReader,
        labels: Labels,
        score: Callable[[Batch], Floats],
        since: float,
        extras: Sequence[Callable[[Batch], Array]],
        batch: Batch,
    ) -> "TimedRows":
        series, names = series_of(batch, reader.plan.series)
        codes = reader.codes(batch, labels).astype(np.uint8)
        codes[series == _NO_SERIES] = UNLABELLED  # They would pass for one more machine, watched all the time.
        names.pop(int(_NO_SERIES), None)
        cases = Cases(codes, series=series, **reader.fields(batch))
        assert cases.times is not None
        is_wanted = cases.times >= since
        scores = score(batch) if is_wanted.any() else np.empty(len(batch))
        more = np.array([extra(batch) for extra in extras], float).reshape(len(extras), len(batch))
        return cls([cases.scored(scores)[is_wanted]], [batch.file], names, [more[:, is_wanted]])

    def _merged(self, later: "TimedRows") -> "TimedRows":
        parts = self.parts + later.parts
        way_out = "Use a shorter record, or one row for every few readings."
        limits.check(sum(map(len, parts)), limits.MOST_READINGS, "Alarms would be counted on {} rows or more", way_out)
        return TimedRows(
            parts, self.files + later.files, later.names | self.names, self.extra_parts + later.extra_parts
        )

    @property
    def rows(self) -> ScoredCases:
        """All the rows, in the order in which they were read."""
        return self.parts[0].followed_by(*self.parts[1:])

    def timeline(self, timing: AlarmTiming, decision: Decision | None = None) -> Timeline:
        """The rows in order. With a ``decision``, each score is less its threshold, so that rows above 0 are active."""
        rows = self.rows
        readings = Timeline.of(rows, timing) if decision is None else with_margins(rows, decision, timing)
        refuse_overlap(readings, np.repeat(np.array(self.files, np.int32), list(map(len, self.parts))))
        return readings

    @property
    def extras(self) -> Floats:
        """The numbers of each of the ``extras``, for the same rows."""
        return np.concatenate(self.extra_parts, axis=1)


def series_of(batch: Batch, name: str | None) -> tuple[Keys, dict[int, str]]:
    """The key of each row's series, and the name of each key. Rows with a missing name are one series."""
    if name is None:
        return np.zeros(len(batch), np.uint64), {}
    levels = Levels.of(batch[name])
    keys = group_keys(pa.array([*levels.spellings, ""]), 0)
    return keys[levels.codes], dict(zip(keys.tolist(), [*levels.spellings, ""], strict=True))


def scored_record(
    runner: Runner,
    model: SavedModel,
    reader: CaseReader,
    labels: Labels,
    extras: Sequence[tuple[ColumnQuery, Callable[[Batch], Array]]] = (),
) -> TimedRows:
    """Read new rows that have a time, and score them. Each of the ``extras`` is a function, with its columns."""
    verbatim = dict.fromkeys(name for query, _ in extras for name in query.verbatim)
    request = model.encoding.request(reader.plan.as_text, verbatim)
    for query in (ColumnQuery((reader.plan.request.time or "",)), *(query for query, _ in extras)):
        request = request.with_columns_of(query)
    functions = [function for _, function in extras]
    return TimedRows.read(runner, reader, labels, request, partial(_model_scores, model), extras=functions)


def _model_scores(model: SavedModel, batch: Batch) -> Floats:
    return Scored.of(model, batch).scores


def alarm_rows(runner: Runner, model: SavedModel) -> Ints:
    """The places of the rows that raise a model's alarm. The rows may come in any order."""
    calendar, timing = model.calendar, model.timing
    assert calendar is not None and timing is not None

    def needed(batch: Batch) -> tuple[Ints, Bools, Floats, Keys]:
        is_flagged = Scored.of(model, batch).verdicts == FLAGGED
        times, (series, _) = calendar.times(batch[calendar.name]), series_of(batch, model.series)
        rows = is_flagged | bool(timing.on_delay)  # A row that is not flagged matters only if it restarts a delay.
        return batch.places[rows], is_flagged[rows], times[rows], series[rows]

    text = [*segment_columns(model, runner.table), *filter(None, [model.series])]
    request = model.encoding.request(text).with_columns_of(ColumnQuery((calendar.name,)))
    found = list(runner.each(request, needed, "Counting alarms"))
    if not found:
        return np.empty(0, np.intp)
    places, is_flagged, times, series = map(np.concatenate, zip(*found, strict=True))
    return places[raising(is_flagged, times, series, timing)]
