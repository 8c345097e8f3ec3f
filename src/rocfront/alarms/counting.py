"""Fitting and certifying an alarm. The score is learnt as any is, and the evidence is the latest stretch of time."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from rocfront.alarms.objective import AlarmObjective
from rocfront.alarms.passes import TimedRows, scored_record
from rocfront.alarms.plan import AlarmPlan
from rocfront.alarms.poisson import require_watched
from rocfront.alarms.rates import alarm_rates, check_standing, with_margins
from rocfront.alarms.timeline import Timeline
from rocfront.columns.encoding import Encoding
from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import CrossValidated, Exact, Guarantee
from rocfront.core.deciding.named import NamedObjective
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.fitting.final_scores import FinalScores
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.fitting.steps import choose_decision, learn_score
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, TooFewRowsError
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.recipe import Recipe
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples, Exclusion
from rocfront.core.splitting.splitters import Split, Splitter, TimeSplitter, split_off
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.counting import SAME_SCORE, Counting
from rocfront.dataset.reading import query_for
from rocfront.dataset.runner import Runner
from rocfront.dataset.training_table import TrainingTable
from rocfront.model.assessment import AlarmRates
from rocfront.model.saved_model import SavedModel
from rocfront.options.request import Request
from rocfront.tables.table import Batch

# The least of these shares of the record is held out that is expected to hold ample false alarms at the limit.
_SHARES_HELD_OUT = (0.3, 0.4, 0.5)
_AMPLE_ALARMS = 40
_NO_ROWS = np.empty(0, np.intp)
_NEEDS_TIMES = "Alarms are counted by the day. Name the column of times with --time."


def counting_of(objective: Objective) -> Counting:
    """How the objective's errors are counted: as alarms in time, or row by row."""
    return AlarmCounting() if objective.counts_alarms else Counting()


class AlarmCounting(Counting):
    """Counts alarms on every reading of a stretch of time."""

    plan_type = AlarmPlan

    def objective(self, stated: Objective) -> Objective:
        """The objective, with the Poisson bound for the proof of its limit, if it has one."""
        return AlarmObjective(stated.loss, stated.limits, stated.segments) if stated.limits else stated

    def as_saved(self, stated: Objective, rule: FittedRule) -> Objective:
        """The objective with the hold-off that was used, which by default depends on the readings."""
        named = cast(NamedObjective, stated)
        return named.built(named.parameters | {"hold_off_seconds": _readings(rule).timing.hold_off})

    def refuse_unfit(self, request: Request) -> None:
        """Refuse a fit without times, with weights, or with a cross-validated guarantee."""
        if request.time is None:
            raise InputError(_NEEDS_TIMES)
        if request.weight is not None:
            raise InputError("An alarm takes each row as one reading, and no --weight. Leave it out.")
        if request.guarantee == CrossValidated.name:
            raise InputError("Alarms are counted on the latest stretch, and not in folds. Leave --guarantee out.")

    def for_new_rows(self, request: Request, model: SavedModel) -> Request:
        """Take the times and the machines from the model, unless the request names others."""
        if request.time is None and model.time is None:
            raise InputError(_NEEDS_TIMES)
        if request.time is None:
            request = replace(request, time=model.time, time_format=model.time_format)
        return replace(request, group=request.group or model.series or model.group)

    def rows_to_keep(self, objective: Objective, guarantee: Guarantee | None) -> int:
        """The guarantee needs no sample, since a pass reads every row of the stretch."""
        return 0

    def fit(
        self,
        runner: Runner,
        table: TrainingTable,
        recipe: Recipe,
        objective: Objective,
        guarantee: Guarantee | None,
        splitter: Splitter,
    ) -> FittedRule:
        """Learn a score from the earlier readings, and set its threshold on the latest stretch."""
        objective, examples = self.objective(objective), table.examples
        since, split = -math.inf, _all_held_out(examples)
        if recipe.learns:
            since = _start_of_stretch(runner, table, objective, guarantee)
            split = _split_at(since, examples)

        scores = learn_score(examples, split, recipe, objective, splitter)
        encoding = table.features.learnt(scores.task.train).encoding
        record = _record(runner, table, encoding, partial(_scores, encoding, scores.fitted.score.scorer), since)
        return _decided(scores, record, objective, guarantee)

    def certify(
        self,
        runner: Runner,
        model: SavedModel,
        reader: CaseReader,
        examples: Examples,
        objective: Objective,
        guarantee: Guarantee,
    ) -> FittedRule:
        """Set the threshold of a model's score on all of a new record."""
        objective = self.objective(objective)
        record = scored_record(runner, model, reader, model.labels)
        scores = learn_score(examples, _all_held_out(examples), SAME_SCORE, objective, TimeSplitter())
        return _decided(scores, record, objective, guarantee)

    def alarm_rates(self, rule: FittedRule) -> AlarmRates | None:
        """What the alarm did on the readings that set its threshold."""
        readings = _readings(rule)
        return alarm_rates(with_margins(readings.scored(readings.own_scores), rule.decision, readings.timing))

    def findings(self, rule: FittedRule) -> list[Finding]:
        """Warn if the alarm is on for much of the time."""
        return check_standing(rule)


def _readings(rule: FittedRule) -> Timeline:
    return cast(Timeline, rule.evidence.rows)


def _decided(scores: FinalScores, record: TimedRows, objective: Objective, guarantee: Guarantee | None) -> FittedRule:
    assert objective.timing is not None
    readings, score = record.timeline(objective.timing), scores.fitted.score
    evidence = Evidence(readings, scores.out_of_fold, scores.known, score.scorer.exact)
    if objective.cut_off is not None and score.suggested is not None:
        _require_time(readings)
        decision, certificate = Decision.at(score.suggested), None
    else:
        decision, certificate = choose_decision(evidence, objective, guarantee)
    return FittedRule.assessed(objective, scores, evidence, decision, certificate, TimeSplitter())


def _all_held_out(examples: Examples) -> Split:
    return Split(_NO_ROWS, _NO_ROWS, np.flatnonzero(examples.in_sample))


def _split_at(since: float, examples: Examples) -> Split:
    try:
        return split_off(examples, _NO_ROWS, Exclusion(since=since), "latest rows")
    except TooFewToCertifyError as error:  # No looser limit would help.
        raise TooFewRowsError(f"{error.fact} Add earlier incidents, or fit to the normal rows alone.") from None


def _start_of_stretch(runner: Runner, table: TrainingTable, objective: Objective, guarantee: Guarantee | None) -> float:
    """Choose the time from which readings are held out. A record that is too short for the guarantee is refused."""
    needed = Encoding([column for column in table.features.columns.columns if column.needs_value])
    watched = _record(runner, table, needed, partial(_placeholders, table.reader), -math.inf).timeline(AlarmTiming(0))
    for quota in objective.quotas(guarantee) if guarantee else ():
        require_watched(quota, watched, max(_SHARES_HELD_OUT))
    _require_time(watched)

    least_days = min(watched[quota.members(watched)].days for quota in objective.quotas(Exact()))
    at_the_limit = objective.limits[0].bound * least_days
    share = next((each for each in _SHARES_HELD_OUT if each * at_the_limit >= _AMPLE_ALARMS), max(_SHARES_HELD_OUT))
    return float(np.quantile(watched.times, 1 - share, weights=watched.seconds, method="inverted_cdf"))


def _require_time(readings: Timeline) -> None:
    if not readings.days:
        raise InputError("Every row of a series has one time, so no time was watched. Name another column with --time.")


def _record(
    runner: Runner, table: TrainingTable, encoding: Encoding, score: Callable[[Batch], Floats], since: float
) -> TimedRows:
    query = query_for(runner.table, table.plan, encoding.names, encoding.request().text)
    return TimedRows.read(runner, table.reader, table.labels, query, score, since)


def _placeholders(reader: CaseReader, batch: Batch) -> Floats:
    return np.where(reader.usable(batch), 0.0, np.nan)


def _scores(encoding: Encoding, scorer: Scorer, batch: Batch) -> Floats:
    frame = encoding.parse(batch)
    return np.where(encoding.lacks_values(frame), np.nan, scorer(encoding.transform(frame)))
