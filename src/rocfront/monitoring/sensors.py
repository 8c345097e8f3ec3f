"""Sensors that have frozen or gone blank, and machines that have gone silent. No label is needed to see them."""

from collections.abc import Mapping

import numpy as np

from rocfront.alarms.timeline import Timeline
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.judgement import Judgement

# Every reading of a watched sensor is kept in memory, so only the main ones are watched.
_MOST_SENSORS, _LEAST_WEIGHT = 4, 0.1
_FEWEST_READINGS = 200
# A machine may idle. So a frozen spell must be this many times as long as any that has ended, in any machine.
_LONGER_THAN_IDLE = 3
# A value is no sign of a fault if training had it, or had it missing, in more than this share of normal running.
_USUAL_SHARE = 0.25
_SILENT_SHARE = 0.25
_MOST_NAMED = 8


def sensors_of(model: SavedModel) -> list[str]:
    """The rule's main columns, among those that were measurements which seldom had one value."""
    known = zip(model.encoding.columns, model.reference.columns if model.reference else (), strict=False)
    weights = {
        column.name: baseline.weight
        for column, baseline in known
        if column.is_quantity and not baseline.discrete and baseline.shares[0].max() < _USUAL_SHARE
    }
    main = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_SENSORS]
    return [name for name in main if weights[name] >= _LEAST_WEIGHT]


def judge_frozen(sensors: Mapping[str, Floats], machines: Mapping[str, Timeline]) -> list[Judgement]:
    """Fail each machine whose latest readings of a sensor are all the same. ``sensors`` are in the table's order."""
    frozen: dict[str, dict[str, int]] = {}
    for name, values in sensors.items():
        spells = {place: _spells(values[readings.places]) for place, readings in machines.items() if len(readings)}
        longest_ended = max((own[:-1].max(initial=1) for own in spells.values()), default=1)
        for place, own in spells.items():
            if own[-1] >= max(_FEWEST_READINGS, _LONGER_THAN_IDLE * longest_ended):
                frozen.setdefault(place, {})[name] = int(own[-1])

    facts = ({"place": place, "columns": list(own), "count": min(own.values())} for place, own in frozen.items())
    return [Judgement.of(f"live sensors{each['place']}", Finding("frozen", each, "failure")) for each in facts]


def _spells(values: Floats) -> Floats:
    """The lengths of the runs of equal values. Missing values are equal."""
    filled = np.nan_to_num(values, nan=np.inf)
    return np.diff(np.flatnonzero(filled[1:] != filled[:-1]), prepend=-1, append=len(values) - 1)


def check_silent(machines: Mapping[str, Timeline]) -> list[Finding]:
    """Warn of each machine that has no readings in the last quarter of the record."""
    machines = {place: readings for place, readings in machines.items() if len(readings) >= _FEWEST_READINGS}
    if not machines:
        return []
    last = {place: float(readings.times[-1]) for place, readings in machines.items()}
    start, end = min(float(readings.times[0]) for readings in machines.values()), max(last.values())
    silent = {place: end - time for place, time in last.items() if end - time > _SILENT_SHARE * (end - start)}
    facts = [{"place": place, "days": seconds / SECONDS_A_DAY} for place, seconds in silent.items()]
    return [Finding("silent", each) for each in facts[:_MOST_NAMED]]
