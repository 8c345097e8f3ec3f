"""Only some of a table's rows: those that ``--where`` and ``--negative`` choose."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import listed
from rocfront.dataset.first_pass import MOST_LABELS
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.infer.labels import merged_spellings
from rocfront.tables.conditions import Condition
from rocfront.tables.levels import Levels
from rocfront.tables.names import NOT_KNOWN, label_key, name_key, nearest
from rocfront.tables.table import Batch, ColumnQuery, Table
from rocfront.tables.times import UNAMBIGUOUS


def narrowed(runner: Runner, roles: Roles) -> tuple[Runner, Roles]:
    """A runner over the chosen rows; and the roles, with the positive label if the negative ones leave just one."""
    table = runner.table
    where = [_resolved(condition, roles, table) for condition in roles.where]
    runner = _only(runner, where)
    for condition in where:
        _refuse_absent_values(runner.over(table), condition)
    if not roles.negative:
        return runner, roles

    target = roles.resolved(table).target or roles.last_free_column(table)
    if target is None or roles.normal_only:
        raise InputError("--negative names a label. Name the column of labels with --target.")
    positive = _positive_beside(list(counted_labels(runner, target)), target, roles)
    return of_labels(runner, target, roles.negative, positive), replace(roles, positive=positive)


def of_labels(runner: Runner, target: str, negatives: Sequence[str], positive: str) -> Runner:
    """A runner over the rows that have one of these labels, or none."""
    if label_key(positive) in map(label_key, negatives):
        raise InputError(f"The label {positive!r} is the positive one, and is given to --negative too. Leave it out.")
    return _only(runner, [Condition(target, "=", (*negatives, positive, ""), chooses_labels=True)])


def counted_labels(runner: Runner, target: str) -> dict[str, int]:
    """The rows with each label, from a pass over that one column."""

    def counted(batch: Batch) -> Counter[str]:
        levels = Levels.of_labels(batch[target], NOT_KNOWN)
        return Counter(dict(zip(levels.spellings[:MOST_LABELS], levels.counts().astype(int).tolist(), strict=False)))

    return merged_spellings(runner.fold(ColumnQuery((target,), frozenset([target])), counted, operator.add, "Reading"))


def _resolved(condition: Condition, roles: Roles, table: Table) -> Condition:
    """With its column spelt as in the table, and read as the other options say."""
    column = table.lookup.resolve(condition.column, " for --where")
    is_dated = column in roles.resolved(table).as_text and name_key(column) == name_key(roles.time or "")
    return replace(
        condition,
        column=column,
        cased=column in roles.resolved(table).keep_case,
        spelling=cast(str, roles.time_format) if is_dated else UNAMBIGUOUS,
    )


def _only(runner: Runner, where: list[Condition]) -> Runner:
    return runner.over(replace(runner.table, where=(*runner.table.where, *where))) if where else runner


def _refuse_absent_values(runner: Runner, condition: Condition) -> None:
    """A slip in a value would otherwise keep, or drop, the wrong rows in silence."""
    for value in () if condition.is_ordered else filter(None, condition.values):
        having = replace(runner.table, where=(replace(condition, comparison="=", values=(value,)),))
        if not any(map(len, having.batches(ColumnQuery(())))):
            known = nearest(value, list(counted_labels(runner, condition.column)), "values")
            raise InputError(
                f"--where: no row has {value!r} in {condition.column!r}. {known} A gap is written as nothing."
            )


def _positive_beside(labels: list[str], target: str, roles: Roles) -> str:
    for option, label in [*(("--negative", label) for label in roles.negative), ("--positive", roles.positive)]:
        if label is not None and label_key(label) not in map(label_key, labels):
            raise InputError(f"{option} {label!r} is not a label of {target!r}. {nearest(label, labels, 'labels')}")

    others = [label for label in labels if label_key(label) not in map(label_key, roles.negative)]
    if roles.positive is None and len(others) != 1:
        raise InputError(f"Beside --negative, {target!r} has {listed(others) or 'no label'}. Name one with --positive.")
    return roles.positive or others[0]
