"""Passes that keep the time and the score of every row, since no sample can show which rows ring."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocfront.alarms.poisson import require_watched
from rocfront.alarms.timeline import Timeline, first_flags
from rocfront.columns.encoding import Encoding
from rocfront.core.deciding.guarantees import Exact, Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import Keys, group_keys
from rocfront.core.measuring.cases import FLAGGED, UNLABELLED, Cases, ScoredCases
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import StretchSplitter
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.reading import query_for
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import Scored, segment_columns
from rocfront.dataset.training_table import TrainingTable
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.tables import limits
from rocfront.tables.levels import Levels
from rocfront.tables.table import Batch, ColumnQuery

# Up to half of a record is held out, where less would be expected to hold under so many false alarms at the limit.
_SHARES_HELD_OUT = (0.3, 0.4, 0.5)
_AMPLE_ALARMS = 40
_NO_SERIES = group_keys([""], 0)[0]


@dataclass(frozen=True, eq=False)
class TimedRows:
    """The rows of a table that have a time, with their scores; and the name of each series."""

    parts: list[ScoredCases]
    names: dict[int, str]

    @classmethod
    def read(
        cls,
        runner: Runner,
        reader: CaseReader,
        labels: Labels,
        request: ColumnQuery,
        score: Callable[[Batch], Floats],
        since: float = -math.inf,
    ) -> "TimedRows":
        """The rows from ``since`` on. The ``request`` is for the roles' columns, and those of ``score``."""
        return runner.fold(request, partial(cls._of, reader, labels, score, since), cls._merged, "Counting alarms")

    @classmethod
    def _of(
        cls, reader: CaseReader, labels: Labels, score: Callable[[Batch], Floats], since: float, batch: Batch
    ) -> "TimedRows":
        series, names = series_of(batch, reader.roles.ringing_together)
        codes = reader.codes(batch, labels).astype(np.uint8)
        codes[series == _NO_SERIES] = UNLABELLED  # They would pass for one more machine, watched all the time.
        names.pop(int(_NO_SERIES), None)
        cases = Cases(codes, series=series, **reader.fields(batch))
        assert cases.times is not None
        is_wanted = cases.times >= since
        scores = score(batch) if is_wanted.any() else np.empty(len(batch))
        return cls([cases.scored(scores)[is_wanted]], names)

    def _merged(self, later: "TimedRows") -> "TimedRows":
        parts = self.parts + later.parts
        way_out = "Use a shorter record, or one row for every few readings."
        limits.check(sum(map(len, parts)), limits.MOST_READINGS, "Alarms would be counted on {} rows or more", way_out)
        return TimedRows(parts, later.names | self.names)

    @property
    def rows(self) -> ScoredCases:
        """All of them, as they came."""
        return self.parts[0].followed_by(*self.parts[1:])


def series_of(batch: Batch, name: str | None) -> tuple[Keys, dict[int, str]]:
    """The key of each row's series, and the name of each key. Rows with a gap in the column are one series."""
    if name is None:
        return np.zeros(len(batch), np.uint64), {}
    levels = Levels.of(batch[name])
    keys = group_keys([*levels.keys, ""], 0)
    return keys[levels.codes], dict(zip(keys.tolist(), [*levels.spellings, ""], strict=True))


def stretch_of(
    runner: Runner, table: TrainingTable, objective: Objective, guarantee: Guarantee | None, *, learns: bool
) -> StretchSplitter:
    """The latest stretch of a training table, or all of it if nothing is learnt. A record too short is refused."""
    roles, hold_off = table.roles, objective.hold_off
    assert hold_off is not None

    def record(encoding: Encoding, score: Callable[[Batch], Floats], since: float) -> ScoredCases:
        request = query_for(runner.table, roles, encoding.names, encoding.request().text)
        return TimedRows.read(runner, table.reader, table.labels, request, score, since).rows

    since = -math.inf
    if learns:
        needed = Encoding([column for column in table.features.columns.columns if column.needs_value])
        watched = Timeline.of(record(needed, partial(_placeholders, roles), since), 0.0)
        for quota in objective.quotas(guarantee) if guarantee else ():
            require_watched(quota, watched, max(_SHARES_HELD_OUT))
        since = _start_of_stretch(watched, objective)

    def readings(train: Examples, scorer: Scorer) -> Timeline:
        encoding = table.features.learnt(train).encoding
        return Timeline.of(record(encoding, partial(_scores, encoding, scorer), since), hold_off)

    return StretchSplitter(readings, since)


def _placeholders(roles: Roles, batch: Batch) -> Floats:
    return np.where(roles.usable(batch), 0.0, np.nan)


def _scores(encoding: Encoding, scorer: Scorer, batch: Batch) -> Floats:
    frame = encoding.parse(batch)
    return np.where(encoding.lacks_values(frame), np.nan, scorer(encoding.transform(frame)))


def _start_of_stretch(watched: Timeline, objective: Objective) -> float:
    if not watched.days:
        raise InputError("Every row of a series has one time, so no time was watched. Name another column with --time.")
    least_days = min(watched[quota.members(watched)].days for quota in objective.quotas(Exact()))
    at_the_limit = objective.limits[0].bound * least_days
    share = next((each for each in _SHARES_HELD_OUT if each * at_the_limit >= _AMPLE_ALARMS), max(_SHARES_HELD_OUT))
    return float(np.quantile(watched.times, 1 - share, weights=watched.seconds, method="inverted_cdf"))


def alarm_roles(roles: Roles, model: SavedModel) -> Roles:
    """The roles of new rows whose alarms are to be counted. The times and the series default to the model's."""
    if roles.time is None and model.time is None:
        raise InputError("--max-alarms counts alarms by the day. Name the column of times with --time.")
    if roles.time is None:
        roles = replace(roles, time=model.time, time_format=model.time_format)
    if roles.may_find_groups:
        roles = replace(roles, group=model.series or model.group)
    return roles.for_alarms()


def scored_record(runner: Runner, model: SavedModel, reader: CaseReader, labels: Labels) -> TimedRows:
    """New rows, with a saved model's scores."""
    request = model.encoding.request(reader.roles.as_text).with_columns_of(ColumnQuery((reader.roles.time or "",)))
    return TimedRows.read(runner, reader, labels, request, partial(_model_scores, model))


def _model_scores(model: SavedModel, batch: Batch) -> Floats:
    return Scored.of(model, batch).scores


def ringing_rows(runner: Runner, model: SavedModel) -> Ints:
    """The rising places of the rows that ring a model's alarm. The rows may come in any order."""
    calendar, hold_off = model.calendar, model.objective.restored().hold_off
    assert calendar is not None and hold_off is not None

    def flagged(batch: Batch) -> tuple[Ints, Floats, Keys]:
        rows = Scored.of(model, batch).verdicts == FLAGGED
        return batch.places[rows], calendar.times(batch[calendar.name])[rows], series_of(batch, model.series)[0][rows]

    text = [*segment_columns(model, runner.table), *filter(None, [model.series])]
    request = model.encoding.request(text).with_columns_of(ColumnQuery((calendar.name,)))
    found = list(runner.each(request, flagged, "Counting alarms"))
    if not found:
        return np.empty(0, np.intp)
    places, times, series = map(np.concatenate, zip(*found, strict=True))
    return places[first_flags(times, series, hold_off)]
