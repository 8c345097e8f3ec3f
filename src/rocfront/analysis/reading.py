"""What the first pass finds out about a table: what each column is, the classes, and what was odd."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import pyarrow as pa

from rocfront.analysis.classes import Classes, merged_spellings, misspelt_labels
from rocfront.analysis.first_pass import MOST_LABELS, FirstPass, FirstReader, Tally
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.strata import Stratum
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import plural
from rocfront.core.learning.cohort import sample_size
from rocfront.model.fit_summary import ColumnRecord, FileRecord, Reading
from rocfront.tables.digests import Digests
from rocfront.tables.kinds import Kind, judge_columns
from rocfront.tables.names import listed, nearest
from rocfront.tables.sampling import Drawn
from rocfront.tables.table import Request, Table

_SPECIAL = {"group": "the groups", "weight": "the weights", "per": "the segments", "time": "the times"}
UNCHOSEN = ("not among --columns", "not the --score")
Judged: TypeAlias = dict[str, tuple[Kind, str]]


@dataclass(frozen=True)
class SampleSize:
    least: int = 0
    fitted: bool = True
    """Whether a rule or its threshold may come from the sample. If not, cross-validation uses only half as many."""

    growth: int = 1

    def rows(self, columns: int) -> int:
        """Of each class, if it has them."""
        if self.fitted:
            return sample_size(columns, self.least, self.growth)
        return min(sample_size(columns), sample_size(1) // 2)


@dataclass(frozen=True, eq=False)
class ReadTable:
    reading: Reading
    roles: Roles
    """With names as in the table, and the target filled in."""
    strata: dict[str, Stratum]
    classes: Classes | None
    too_large: dict[str, str]


def inspect_table(runner: Runner, roles: Roles) -> Reading:
    """How the table is read. Without a target, the last column is one if it has two values."""
    return read_once(runner, roles, SampleSize(), runner.table.start_digests(), by_label=False).reading


def inspect_columns(runner: Runner, roles: Roles) -> Reading:
    """What each column is, for a caller that only converts them: no target is guessed, and nothing is hashed."""
    return read_once(runner, roles, SampleSize(), None, by_label=False, guess_target=False).reading


def request_for(features: list[str], roles: Roles, categorical: list[str], na_levels: Iterable[str]) -> Request:
    return Request(
        (*features, *roles.special), frozenset([*categorical, *roles.as_text]), na_levels=frozenset(na_levels)
    )


def read_once(
    runner: Runner,
    roles: Roles,
    size: SampleSize,
    digests: Digests | None,
    *,
    by_label: bool,
    guess_target: bool = True,
) -> ReadTable:
    table = runner.table
    roles = roles.resolved(table)
    guessed = guess_target and roles.target is None
    if guessed:
        taken = {*roles.named, *table.sources[0].unused, *table.sources[0].partitions}
        roles = replace(roles, target=next((name for name in table.names[::-1] if name not in taken), None))
        if roles.target is None and by_label:
            raise InputError("No column is left to be the target. Name it with --target.")

    found, judged = _first_pass(runner, roles, size, by_label=by_label)
    counts = merged_spellings(found.labels)
    classes = None
    if by_label and roles.target is not None:
        classes = Classes.of(counts, roles.target, roles.positive, guessed_target=guessed)
    elif guessed and len(counts) != 2 and roles.target is not None:
        roles, counts = replace(roles, target=None), {}
        found, judged = _first_pass(runner, roles, size, by_label=by_label)

    defaults = []
    if guessed and roles.target is not None:
        defaults.append(f"target {roles.target!r} (the last column)")
    if classes and classes.why:
        defaults.append(f"positive label {classes.labels.positive!r} ({classes.why})")

    tally = found.tally
    columns = _column_records(table, roles, judged, tally, len(counts))
    warnings = _warnings(table, roles, tally, columns)
    if classes:
        warnings += misspelt_labels(counts) + classes.warnings()
    reading = Reading(
        files=file_records(table, tally, digests),
        rows=tally.rows,
        dropped=tally.gaps[roles.target or ""],
        target=roles.target,
        classes=counts,
        columns=columns,
        defaults=defaults,
        warnings=warnings,
    )
    return ReadTable(reading, roles, found.strata, classes, tally.too_large)


def _first_pass(runner: Runner, roles: Roles, size: SampleSize, *, by_label: bool) -> tuple[FirstPass, Judged]:
    skipped = {*roles.special, *roles.ignore}
    features = [name for name in runner.table.names if name not in skipped]
    if roles.chosen:
        features = [name for name in features if name in roles.chosen]
    source = runner.table.sources[0]
    declared = dict.fromkeys(source.categorical - {roles.score}, "declared as levels")
    declared |= dict.fromkeys(roles.categorical, "by --categorical")
    declared |= dict.fromkeys(roles.keep_case, "by --keep-case")
    declared = {name: why for name, why in declared.items() if name in features}

    while True:
        reader = FirstReader(roles, features, size.rows(len(features)), by_label)
        request = request_for(features, roles, list(declared), features if source.has_nulls else ())
        found = runner.fold(request, reader, reader.merge, "Reading")
        if not found.strata:
            return found, dict.fromkeys(features, ("ignored", "no labelled rows"))

        sample = Drawn.joined([stratum.sample.rows() for stratum in found.strata.values()])
        judged = judge_columns({name: sample.columns[name] for name in features if name not in declared}, sample.places)
        judged |= {name: ("categorical", why) for name, why in declared.items()}
        judged |= {
            name: ("ignored", why)
            for name, why in source.unused.items()
            if name in features and name not in roles.categorical
        }
        for name in roles.chosen:
            if name == roles.score or (
                judged[name][0] == "ignored" and pa.types.is_floating(sample.columns[name].type)
            ):
                judged[name] = "numeric", "by --score" if name == roles.score else "by --columns"

        # Levels such as "01" among words were read as numbers where no word was near. Read those again as text.
        respelt = [name for name in found.tally.respelt if name in judged and judged[name][0] == "categorical"]
        if not respelt:
            return found, judged
        declared |= {name: judged[name][1] for name in respelt}


def _column_records(table: Table, roles: Roles, judged: Judged, tally: Tally, labels: int) -> list[ColumnRecord]:
    unchosen = UNCHOSEN[0] if roles.score is None else UNCHOSEN[1]
    kinds: Judged = dict.fromkeys(table.names, ("ignored", unchosen))
    kinds |= judged
    kinds |= dict.fromkeys(roles.ignore, ("ignored", "by --ignore"))
    for role, why in _SPECIAL.items():
        kinds[getattr(roles, role)] = "ignored", why
    if roles.target is not None:
        kinds[roles.target] = "target", f"over {MOST_LABELS:,} labels" if labels > MOST_LABELS else f"{labels:,} labels"

    records = []
    for name in table.names:
        kind, why = kinds[name]
        gaps = tally.number_gaps if kind == "numeric" else tally.gaps
        units = tally.units.get(name, set()) - {""}
        unit = units.pop() if kind == "numeric" and len(units) == 1 else None
        records.append(ColumnRecord(name, kind, gaps[name], why, unit))
    return records


def file_records(table: Table, tally: Tally, digests: Digests | None) -> list[FileRecord]:
    records = []
    for file, source in enumerate(table.sources):
        details = [tally.encodings.get(file, word) if word == "utf-8" else word for word in source.details]
        records.append(FileRecord(source.name, details, source.digest(digests) if digests else None))
    return records


def _warnings(table: Table, roles: Roles, tally: Tally, columns: list[ColumnRecord]) -> list[str]:
    warnings = [text for column in columns if column.kind == "numeric" for text in tally.stray_warning(column.name)]
    warnings += table.notices
    warnings += tally.remarks([column.name for column in columns if column.kind == "numeric"])
    for name, _, _ in (spelling.rpartition("=") for spelling in table.sources[0].options.na):
        if name and table.lookup.get(name) is None:
            warnings.append(
                f"--na names a column {name!r}, which {table.name} lacks. {nearest(name, table.names, 'columns')}"
            )
    for column in columns:
        if column.missing and column.name in (roles.score, roles.time):
            warnings.append(f"{plural(column.missing, 'row')} had no {column.name!r}, and played no part.")
        if column.missing and column.name == roles.per:
            warnings.append(
                f"{plural(column.missing, 'row')} had no {column.name!r}. Such rows are in no segment, and so "
                "outside the promise. Give them a level to bring them in."
            )

    for source in table.sources[1:]:
        extra = [name for name in source.names if table.lookup.get(name) is None]
        if extra:
            warnings.append(f"{source.name} has columns that {table.name} lacks, which are left out: {listed(extra)}.")
    return warnings
