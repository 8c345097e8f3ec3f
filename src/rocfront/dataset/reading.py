"""What the first pass finds out about a table: what each column is, the classes, and what was odd."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rocfront.columns.encoding import Encoding
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.splitting.reservoir import Stratum, sample_size
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.first_pass import MOST_LABELS, FirstPass, FirstReader
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.tally import Tally
from rocfront.infer.clusters import machines, named_people, suspects, unnamed_people
from rocfront.infer.codes import LEAST_ROWS_A_CODE
from rocfront.infer.column_kinds import THE_TIMES, declared_kinds, kinds_of, to_read_as_text
from rocfront.infer.identifiers import FREE_TEXT
from rocfront.infer.kinds import Recognition
from rocfront.infer.labels import NORMAL_OR_UNUSUAL, Classes, check_labels, merged_spellings
from rocfront.model.reading import IGNORED, TARGET, UNCHOSEN, ColumnRecord, FileRecord, Reading
from rocfront.tables.digests import Digests
from rocfront.tables.names import NOT_KNOWN, label_key
from rocfront.tables.table import ColumnQuery, Table

_SPECIAL = {
    "group": "the groups",
    "series": "the groups",
    "weight": "the weights",
    "per": "the segments",
    "time": THE_TIMES,
}
# A wider table is one of measurements.
_MOST_COLUMNS_WITH_CODES = 100


@dataclass(frozen=True)
class SampleSize:
    """How many rows to keep: the usual number, and at ``least`` so many."""

    least: int = 0
    fitted: bool = True
    """Whether a rule or its threshold may come from the sample. If not, cross-validation uses only half as many."""

    def rows(self, columns: int) -> int:
        """The most rows to keep of each class, for a table with this many columns."""
        if self.fitted:
            return sample_size(columns, self.least)
        return min(sample_size(columns), sample_size(1) // 2)


@dataclass(frozen=True, eq=False)
class ReadTable:
    """The result of the first pass."""

    reading: Reading
    roles: Roles
    """The roles, with names spelt as in the table and the target filled in."""
    strata: dict[str, Stratum[Drawn]]
    classes: Classes | None
    encoding: Encoding
    """The columns that are used, before any fills or levels are learnt."""
    too_large: dict[str, str]
    dressed: set[str]
    """The columns in which some numbers are not written plainly."""

    def open_to_doubt(self, drawn: Mapping[str, Any]) -> dict[str, Any]:
        """The cells, as they were written, of the ``drawn`` columns whose kind the labels may overrule."""
        written = {column.name: drawn[column.name] for column in self.encoding.columns if column.is_text}
        numeric = [name for name in self.encoding.names if name not in written and name not in self.roles.as_numbers]
        for name in numeric if len(numeric) <= _MOST_COLUMNS_WITH_CODES else ():
            if f"={name}" in drawn:
                written[name] = pc.if_else(drawn[name].is_valid(), pc.utf8_trim_whitespace(drawn[f"={name}"]), None)
            elif name not in self.dressed and pa.types.is_floating(drawn[name].type):
                written[name] = drawn[name]
        return written


def query_for(table: Table, roles: Roles, features: Sequence[str], as_text: Iterable[str]) -> ColumnQuery:
    """The columns that a pass over training rows reads. Where gaps are nulls or empty cells, NA is a level."""
    na_is_a_level = table.sources[0].has_nulls or any(source.has_empty_gaps for source in table.sources)
    na_levels = frozenset(features if na_is_a_level else ())
    names = tuple(dict.fromkeys([*features, *roles.reserved]))
    return ColumnQuery(names, frozenset([*as_text, *roles.as_text]), na_levels=na_levels)


def read_once(
    runner: Runner,
    roles: Roles,
    size: SampleSize,
    digests: Digests | None,
    objective: Objective | None,
    *,
    guess_target: bool = True,
) -> ReadTable:
    """Read every row, and keep a sample: of each class, if there is an ``objective`` to fit for."""
    table, by_label = runner.table, objective is not None
    _refuse_unmatched_gaps(table)
    if "target" in roles.without and by_label and not roles.normal_only:
        raise InputError(
            "A fit takes labels. Name their column with --target; or, if all are normal, pass --normal-only."
        )
    roles = roles.resolved(table)
    guessed = guess_target and roles.target is None and "target" not in roles.without and not roles.normal_only
    if guessed:
        roles = replace(roles, target=roles.last_free_column(table))
        if roles.target is None and by_label:
            raise InputError("No column is left to be the target. Name it with --target.")

    found, kinds = _first_pass(runner, roles, size, objective)
    counts = merged_spellings(found.labels)
    classes = Classes(NORMAL_OR_UNUSUAL, None) if roles.normal_only else None
    if objective is not None and roles.target is not None:
        classes = Classes.of(
            counts, roles.target, roles.positive, guessed_target=guessed, symmetric=_is_symmetric(objective, roles)
        )
        classes = classes.with_negatives(roles.negative)
    elif guessed and not roles.negative and len(counts) != 2 and roles.target is not None:
        roles, counts = replace(roles, target=None), {}
        found, kinds = _first_pass(runner, roles, size, objective)

    people = _repeated_people(found, kinds, roles, table)
    if people is not None:
        roles = roles.grouped_by(people.facts["column"])
        found, kinds = _first_pass(runner, roles, size, objective)

    defaults = []
    if guessed and roles.target is not None:
        defaults.append(f"target {roles.target!r} (the last column)")
    if classes and classes.why:
        defaults.append(f"positive label {classes.labels.positive!r} ({classes.why})")

    tally = found.tally
    kinds = {name: _in_units(recognition, tally.units_of(name)) for name, recognition in kinds.items()}
    columns = _column_records(table, roles, kinds, tally, len(counts))
    encoding = Encoding([column for name in table.names if name in kinds and (column := kinds[name].column)])
    findings = [*filter(None, [people]), *table.findings]
    findings += tally.about({column.name for column in encoding.columns if not column.is_text})
    findings += _unread_text(columns)
    findings += _unmatched(table, roles, columns) + (check_labels(counts) if classes else [])
    reading = Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=counts,
        columns=columns,
        defaults=defaults,
        warnings=[],
    ).with_findings(findings)
    return ReadTable(reading, roles, found.strata, classes, encoding, tally.too_large, tally.dressed)


def _is_symmetric(objective: Objective, roles: Roles) -> bool:
    """Whether it makes no difference which label is the positive one. A direction says which is meant."""
    return objective.is_symmetric and roles.score is None and not roles.monotone


def _repeated_people(found: FirstPass, kinds: dict[str, Recognition], roles: Roles, table: Table) -> Finding | None:
    if not found.strata or (roles.target is None and not roles.normal_only):
        return None
    sample = found.sample
    if roles.counts_alarms:
        return machines(sample.columns, roles)
    named = named_people(sample.columns, suspects(table.names, roles), len(sample) / found.tally.rows)
    return named or unnamed_people(sample.columns, kinds, roles)


def _in_units(recognition: Recognition, units: set[str]) -> Recognition:
    return replace(recognition, column=recognition.column and recognition.column.in_units(units))


def _first_pass(
    runner: Runner, roles: Roles, size: SampleSize, objective: Objective | None
) -> tuple[FirstPass, dict[str, Recognition]]:
    table, skipped = runner.table, {*roles.reserved, *roles.ignore, *roles.fixed_columns(runner.table)}
    if roles.time not in roles.ignore:
        skipped -= {roles.time}
    features = [name for name in table.names if name not in skipped and (name in roles.chosen or not roles.chosen)]
    as_text = {name: judge for name, judge in declared_kinds(table, roles).items() if name in features}
    width = len(features) + table.sources[0].numbers_a_row - len(table.sources[0].names)

    extra = list(filter(None, [roles.target]))
    if roles.target is not None or roles.normal_only:
        extra += suspects(set(table.names) - set(features), roles)
    keeps_unlabelled = objective is not None and objective.counts_unlabelled
    no_labels = set(NOT_KNOWN) - {label_key(roles.positive or "")}
    verbatim: tuple[str, ...] = ()
    while True:
        kept = [*extra, *(f"={name}" for name in verbatim)]
        reader = FirstReader(
            roles, features, size.rows(width), objective is not None, kept, keeps_unlabelled, no_labels
        )
        request = query_for(table, roles, [*features, *extra], [*as_text, *extra])
        found = runner.fold(replace(request, verbatim=verbatim), reader, reader.merge, "Reading")
        labels = set(map(label_key, found.labels))
        if labels & no_labels and len(labels - no_labels) < 2:  # Such as known and unknown.
            no_labels = set()
            continue
        found.set_aside(no_labels, roles.target)
        if not found.strata:
            return found, dict.fromkeys(features, Recognition(None, "no labelled rows"))
        kinds = kinds_of(found.sample, features, as_text, table, roles)

        respelt = to_read_as_text(kinds, found.sample, found.tally, roles)
        doubtful = [name for name in kinds if name in found.tally.maybe_codes and _may_be_codes(kinds[name], found)]
        if respelt.keys() <= as_text.keys() and (objective is None or set(doubtful) <= set(verbatim)):
            return found, kinds
        as_text |= respelt
        verbatim = tuple(doubtful)


def _may_be_codes(recognition: Recognition, found: FirstPass) -> bool:
    """Whether a column is taken for numbers, though they repeat as codes do."""
    if recognition.column is None or recognition.column.is_text:
        return False
    cells = found.sample.columns[recognition.column.name]
    return bool(LEAST_ROWS_A_CODE * len(pc.unique(cells)) <= len(cells))


def _column_records(
    table: Table, roles: Roles, kinds: dict[str, Recognition], tally: Tally, labels: int
) -> list[ColumnRecord]:
    reasons = dict.fromkeys(table.names, UNCHOSEN[roles.score is not None])
    reasons |= {name: recognition.why for name, recognition in kinds.items()}
    reasons |= dict.fromkeys(roles.fixed_columns(table), "one value, by --where")
    reasons |= dict.fromkeys(roles.ignore, "by --ignore")
    reasons |= {getattr(roles, role): why for role, why in _SPECIAL.items()}

    records = []
    for name in table.names:
        column = kinds[name].column if name in kinds else None
        if name == roles.target:
            why = f"over {MOST_LABELS:,} labels" if labels > MOST_LABELS else f"{labels:,} labels"
            records.append(ColumnRecord(name, TARGET, tally.gaps[name], why))
        elif column is None or column.is_text:
            records.append(ColumnRecord(name, column.kind if column else IGNORED, tally.gaps[name], reasons[name]))
        else:
            unit = min(tally.units_of(name) - {""}, default=None)
            records.append(ColumnRecord(name, column.kind, tally.parsed_gaps[name], reasons[name], unit))
    return records


def file_records(table: Table, tally: Tally, digests: Digests | None) -> list[FileRecord]:
    """The name and format of each of the table's sources, with its SHA-256 if ``digests`` is given."""
    records = []
    where, labels = ([str(each) for each in table.where if each.chooses_labels == kind] for kind in (False, True))
    for file, source in enumerate(table.sources):
        details = [tally.encodings.get(file, word) if word == "utf-8" else word for word in source.details]
        records.append(FileRecord(source.name, details, source.digest(digests) if digests else None, where, labels))
    return records


def _refuse_unmatched_gaps(table: Table) -> None:
    for name, _, _ in (spelling.rpartition("=") for spelling in table.sources[0].options.na):
        if name:
            table.lookup.place(name, " for --na")


def _unmatched(table: Table, roles: Roles, columns: list[ColumnRecord]) -> list[Finding]:
    """Findings of rows that lack a role's cell, and of columns only in a later file."""
    findings = []

    for column in columns:
        if column.missing and column.name in (roles.score, roles.amount, roles.time, roles.per):
            facts = {"column": column.name, "count": column.missing}
            findings.append(
                Finding("no-segment", facts) if column.name == roles.per else Finding("rows-left-out", facts, "note")
            )

        if column.missing and column.name == roles.series:
            findings.append(Finding("no-series", {"column": column.name, "count": column.missing}, "note"))
    for source in table.sources[1:]:
        extra = [name for name in source.names if table.lookup.get(name) is None]
        if extra:
            findings.append(Finding("extra-columns", {"columns": extra}, "note"))
    return findings


def _unread_text(columns: list[ColumnRecord]) -> list[Finding]:
    names = [column.name for column in columns if column.why == FREE_TEXT]
    return [Finding("unread-text", {"columns": names}, "note")] if names else []
