"""Choosing some of a table's rows, by ``--where`` and ``--negative``."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from rocfront.core.ground.errors import InputError
from rocfront.dataset.runner import Runner
from rocfront.infer.labels import MOST_LABELS, merged_spellings, positive_beside
from rocfront.infer.plan import TablePlan
from rocfront.tables.conditions import Condition, conditions_of
from rocfront.tables.levels import Levels
from rocfront.tables.names import NOT_KNOWN, label_key, nearest
from rocfront.tables.table import Batch, ColumnQuery, Table
from rocfront.tables.times import UNAMBIGUOUS


def narrowed(runner: Runner, plan: TablePlan) -> tuple[Runner, TablePlan]:
    """Keep only the chosen rows. The plan gains the positive label if ``--negative`` leaves just one."""
    request = plan.request
    runner = meeting_conditions(runner, plan)
    if not request.negative:
        return runner, plan

    target = plan.with_target_guessed(runner.table).target
    if target is None or request.normal_only:
        raise InputError("--negative names a label. Name the column of labels with --target.")
    labels = list(counted_labels(runner, target))
    plan = plan.guessing(positive_beside(request.negative, request.positive, labels, target))
    return of_labels(runner, target, request.negative, plan.positives), plan


def meeting_conditions(runner: Runner, plan: TablePlan) -> Runner:
    """A runner over the rows that meet every ``--where``."""
    where = [_resolved(condition, plan, runner.table) for condition in conditions_of(plan.request.where)]
    for condition in where:
        _refuse_absent_values(runner, condition)
    return _only(runner, where)


def of_labels(runner: Runner, target: str, negatives: Sequence[str], positives: Sequence[str]) -> Runner:
    """A runner over the rows that have one of these labels, or none."""
    for label in positives:
        if label_key(label) in map(label_key, negatives):
            raise InputError(f"The label {label!r} is the positive one, and is given to --negative too. Leave it out.")
    return _only(runner, [Condition(target, "=", (*negatives, *positives, ""), chooses_labels=True)])


def counted_labels(runner: Runner, target: str) -> dict[str, int]:
    """The rows with each label, from a pass over that one column."""

    def counted(batch: Batch) -> Counter[str]:
        levels = Levels.of_labels(batch[target], NOT_KNOWN)
        return Counter(dict(zip(levels.spellings[:MOST_LABELS], levels.counts().astype(int).tolist(), strict=False)))

    return merged_spellings(runner.fold(ColumnQuery((target,), frozenset([target])), counted, operator.add, "Reading"))


def _resolved(condition: Condition, plan: TablePlan, table: Table) -> Condition:
    """Spell a condition's column as the table does, and read its cells as the other options say."""
    request = plan.request
    column = table.lookup.resolve(condition.column, " for --where")
    is_dated = column == request.time and column in plan.as_text
    spelling = cast(str, request.time_format) if is_dated else UNAMBIGUOUS
    order = tuple(request.order.get(column) or table.sources[0].ordered.get(column, ()))
    return replace(
        condition, column=column, cased=column in request.keep_case, spelling=spelling, order=order
    ).checked()


def _only(runner: Runner, where: list[Condition]) -> Runner:
    return runner.over(replace(runner.table, where=(*runner.table.where, *where))) if where else runner


def _refuse_absent_values(runner: Runner, condition: Condition) -> None:
    """Refuse a value that no row has, since a misspelling would keep or drop the wrong rows in silence."""
    for value in () if condition.is_ordered else filter(None, condition.values):
        having = replace(runner.table, where=(replace(condition, comparison="=", values=(value,)),))
        if not any(map(len, having.batches(ColumnQuery(())))):
            known = nearest(value, list(counted_labels(runner, condition.column)), "values")
            raise InputError(
                f"--where: no row has {value!r} in {condition.column!r}. {known} Write nothing for a missing one."
            )
