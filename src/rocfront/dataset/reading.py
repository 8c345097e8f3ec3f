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
from rocfront.dataset.first_pass import FirstPass, FirstReader
from rocfront.dataset.runner import Runner
from rocfront.dataset.tally import Tally
from rocfront.infer.codes import MIN_ROWS_PER_CODE
from rocfront.infer.column_kinds import THE_TIMES, declared_kinds, kinds_of, to_read_as_text
from rocfront.infer.identifiers import FREE_TEXT
from rocfront.infer.kinds import Recognition
from rocfront.infer.labels import MOST_LABELS, NORMAL_OR_UNUSUAL, check_labels, merged_spellings, two_classes
from rocfront.infer.plan import TablePlan
from rocfront.model.reading import IGNORED, TARGET, UNCHOSEN, ColumnRecord, FileRecord, Reading
from rocfront.tables.digests import Digests
from rocfront.tables.names import NOT_KNOWN, label_key
from rocfront.tables.table import ColumnQuery, Table

# A wider table is one of measurements.
_MOST_COLUMNS_WITH_CODES = 100


@dataclass(frozen=True)
class SampleSize:
    """How many rows to keep: the usual number, and at ``least`` so many."""

    least: int = 0
    fitted: bool = True
    """Whether a rule or its threshold may come from the sample. If not, cross-validation uses only half as many."""
    repeats_counts: bool = False
    """Whether a row whose weight is a count is to be repeated, since splits and tests take rows."""

    def rows(self, columns: int) -> int:
        """The most rows to keep of each class, for a table with this many columns."""
        if self.fitted:
            return sample_size(columns, self.least)
        return min(sample_size(columns), sample_size(1) // 2)


@dataclass(frozen=True, eq=False)
class ReadTable:
    """The result of the first pass."""

    reading: Reading
    plan: TablePlan
    strata: dict[str, Stratum[Drawn]]
    encoding: Encoding
    """The columns that are used, before any fills or levels are learnt."""
    too_large: dict[str, str]
    dressed: set[str]
    """The columns in which some numbers are not written plainly."""

    def open_to_doubt(self, drawn: Mapping[str, Any]) -> dict[str, Any]:
        """The cells, as they were written, of the columns whose kind the labels may overrule."""
        written = {column.name: drawn[column.name] for column in self.encoding.columns if column.is_text}
        numeric = [
            name for name in self.encoding.names if name not in written and name not in self.plan.request.as_numbers
        ]
        for name in numeric if len(numeric) <= _MOST_COLUMNS_WITH_CODES else ():
            if f"={name}" in drawn:
                written[name] = pc.if_else(drawn[name].is_valid(), pc.utf8_trim_whitespace(drawn[f"={name}"]), None)
            elif name not in self.dressed and pa.types.is_floating(drawn[name].type):
                written[name] = drawn[name]
        return written


def query_for(table: Table, plan: TablePlan, features: Sequence[str], as_text: Iterable[str]) -> ColumnQuery:
    """The columns that a training pass reads. Where missing values are nulls or empty cells, NA is a level."""
    na_is_a_level = table.sources[0].has_nulls or any(source.missing_is_empty for source in table.sources)
    na_levels = frozenset(features if na_is_a_level else ())
    names = tuple(dict.fromkeys([*features, *plan.reserved]))
    return ColumnQuery(names, frozenset([*as_text, *plan.as_text]), na_levels=na_levels)


def read_once(
    runner: Runner, plan: TablePlan, size: SampleSize, digests: Digests | None, objective: Objective | None
) -> ReadTable:
    """Read every row, keep a sample, and complete the plan from it.

    If there is an ``objective`` to fit for, each class has a sample of its own. A guess that changes how the rows are
    sampled, such as that of a cluster, takes another pass.
    """
    table, request = runner.table, plan.request
    _refuse_unknown_na_columns(table)
    if objective is not None and plan.target is None and not request.normal_only:
        if request.declines("target"):
            raise InputError(
                "A fit takes labels. Name their column with --target; or, if all are normal, pass --normal-only."
            )
        raise InputError("No column is left to be the target. Name it with --target.")

    found, plan = _first_pass(runner, plan, size, objective)
    counts = merged_spellings(found.labels)
    if objective is None and "target" in plan.guesses and not request.negative and len(counts) != 2:
        found, plan = _first_pass(runner, replace(plan, guesses={}), size, objective)
        counts = {}
    elif objective is not None:
        plan = _with_labels(plan, counts, objective)

    if found.strata and (plan.target is not None or request.normal_only):
        clustered = plan.with_clusters(found.sample.columns, len(found.sample) / found.tally.rows)
        if clustered is not plan:
            found, plan = _first_pass(runner, clustered, size, objective)

    tally = found.tally
    plan = replace(plan, kinds={name: _in_units(kind, tally.units_of(name)) for name, kind in plan.kinds.items()})
    columns = _column_records(table, plan, tally, len(counts))
    encoding = Encoding([column for name in table.names if name in plan.kinds and (column := plan.kinds[name].column)])

    findings = [*plan.notes, *table.findings]
    findings += tally.about({column.name for column in encoding.columns if not column.is_text})
    findings += _unread_text(columns)
    findings += _unmatched(table, plan, columns)
    findings += check_labels(counts) if plan.labels else []
    reading = Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.missing[plan.target or ""],
        target=plan.target,
        classes=counts,
        columns=columns,
        defaults=plan.defaults,
        warnings=[],
    ).with_findings(findings)
    return ReadTable(reading, plan, found.strata, encoding, tally.too_large, tally.dressed)


def _with_labels(plan: TablePlan, counts: dict[str, int], objective: Objective) -> TablePlan:
    request = plan.request
    if plan.target is None:
        return replace(plan, labels=NORMAL_OR_UNUSUAL)

    # A given score or a monotone constraint has a direction, so then it matters which label is the positive one.
    symmetric = objective.is_symmetric and request.score is None and not request.monotone
    guessed_target = "target" in plan.guesses
    labels, guess = two_classes(counts, plan.target, plan.positives, guessed_target=guessed_target, symmetric=symmetric)
    if request.negative and labels.rest:
        labels = labels.against(request.negative)
    return replace(plan.guessing(guess), labels=labels)


def _in_units(recognition: Recognition, units: set[str]) -> Recognition:
    return replace(recognition, column=recognition.column and recognition.column.in_units(units))


def _first_pass(
    runner: Runner, plan: TablePlan, size: SampleSize, objective: Objective | None
) -> tuple[FirstPass, TablePlan]:
    """Read the table, and add each column's kind to the plan. A column that lost something as numbers is read again."""
    table, request = runner.table, plan.request
    skipped = {*plan.reserved, *request.ignore, *plan.fixed_columns(table)}
    if request.time not in request.ignore:
        skipped -= {request.time}
    features = [name for name in table.names if name not in skipped and (name in request.chosen or not request.chosen)]
    as_text = {name: judge for name, judge in declared_kinds(table, request).items() if name in features}
    width = len(features) + table.sources[0].numbers_per_row - len(table.sources[0].names)

    extra = list(filter(None, [plan.target, plan.group]))
    if plan.target is not None or request.normal_only:
        extra += plan.cluster_candidates(table, set(table.names) - set(features))
    keeps_unlabelled = objective is not None and objective.counts_unlabelled
    no_labels = set(NOT_KNOWN) - set(map(label_key, plan.positives))
    verbatim: tuple[str, ...] = ()
    while True:
        kept = [*extra, *(f"={name}" for name in verbatim)]
        reader = FirstReader(plan, features, size.rows(width), objective is not None, kept, keeps_unlabelled, no_labels)
        query = query_for(table, plan, [*features, *extra], [*as_text, *extra])
        found = runner.fold(replace(query, verbatim=verbatim), reader, reader.merge, "Reading")
        labels = set(map(label_key, found.labels))
        if labels & no_labels and len(labels - no_labels) < 2:  # Such as known and unknown.
            no_labels = set()
            continue
        found.set_aside(no_labels, plan.target)
        if not found.strata:
            return found, replace(plan, kinds=dict.fromkeys(features, Recognition(None, "no labelled rows")))

        sample, tally = found.sample, found.tally
        kinds = kinds_of(sample.columns, sample.places, features, as_text, table, plan)
        respelt = to_read_as_text(kinds, sample.columns, tally.respelt, tally.codes, request)
        doubtful = [name for name in kinds if name in tally.maybe_identifiers and _may_be_codes(kinds[name], found)]
        if respelt.keys() <= as_text.keys() and (objective is None or set(doubtful) <= set(verbatim)):
            return found, replace(plan, kinds=kinds)
        as_text |= respelt
        verbatim = tuple(doubtful)


def _may_be_codes(recognition: Recognition, found: FirstPass) -> bool:
    """Whether a column is taken for numbers, though they repeat as codes do."""
    if recognition.column is None or recognition.column.is_text:
        return False
    cells = found.sample.columns[recognition.column.name]
    return bool(MIN_ROWS_PER_CODE * len(pc.unique(cells)) <= len(cells))


def _column_records(table: Table, plan: TablePlan, tally: Tally, labels: int) -> list[ColumnRecord]:
    request, kinds = plan.request, plan.kinds
    reasons: dict[str | None, str] = dict.fromkeys(table.names, UNCHOSEN[request.score is not None])
    reasons |= {name: recognition.why for name, recognition in kinds.items()}
    reasons |= dict.fromkeys(plan.fixed_columns(table), "one value, by --where")
    reasons |= dict.fromkeys(request.ignore, "by --ignore")
    reasons |= {plan.group or plan.series: "the groups", request.weight: "the weights"}
    reasons |= dict.fromkeys(request.per, "the segments") | {request.time: THE_TIMES}

    records = []
    for name in table.names:
        column = kinds[name].column if name in kinds else None
        if name == plan.target:
            why = f"over {MOST_LABELS:,} labels" if labels > MOST_LABELS else f"{labels:,} labels"
            records.append(ColumnRecord(name, TARGET, tally.missing[name], why))
        elif column is None or column.is_text:
            records.append(ColumnRecord(name, column.kind if column else IGNORED, tally.missing[name], reasons[name]))
        else:
            unit = min(tally.units_of(name) - {""}, default=None)
            records.append(ColumnRecord(name, column.kind, tally.missing_after_parsing[name], reasons[name], unit))
    return records


def file_records(table: Table, tally: Tally, digests: Digests | None) -> list[FileRecord]:
    """The name and format of each of the table's sources, with its SHA-256 if ``digests`` is given."""
    records = []
    where, labels = ([str(each) for each in table.where if each.chooses_labels == kind] for kind in (False, True))
    for file, source in enumerate(table.sources):
        details = [tally.encodings.get(file, word) if word == "utf-8" else word for word in source.details]
        records.append(FileRecord(source.name, details, source.digest(digests) if digests else None, where, labels))
    return records


def _refuse_unknown_na_columns(table: Table) -> None:
    for name, _, _ in (spelling.rpartition("=") for spelling in table.sources[0].options.na):
        if name:
            table.lookup.place(name, " for --na")


def _unmatched(table: Table, plan: TablePlan, columns: list[ColumnRecord]) -> list[Finding]:
    """Report rows that lack a score, an amount, a time or a segment; and columns that only a later file has."""
    request, findings = plan.request, []
    for column in columns:
        if column.missing and column.name in (request.score, request.amount, request.time, *request.per):
            facts = {"column": column.name, "count": column.missing}
            findings.append(
                Finding("no-segment", facts) if column.name in request.per else Finding("rows-left-out", facts, "note")
            )

        if column.missing and column.name == plan.series and column.name not in request.per:
            findings.append(Finding("no-series", {"column": column.name, "count": column.missing}, "note"))
    for source in table.sources[1:]:
        extra = [name for name in source.names if table.lookup.get(name) is None]
        if extra:
            findings.append(Finding("extra-columns", {"columns": extra}, "note"))
    return findings


def _unread_text(columns: list[ColumnRecord]) -> list[Finding]:
    names = [column.name for column in columns if column.why == FREE_TEXT]
    return [Finding("unread-text", {"columns": names}, "note")] if names else []
