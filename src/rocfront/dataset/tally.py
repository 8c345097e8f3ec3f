"""Counts of missing values, stray words and other problems in a table's cells, added up over its batches."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from msgspec import structs

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding, merged_findings
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.names import unnamed
from rocfront.tables.numbers import as_floats, bounds_and_units
from rocfront.tables.table import Batch

_MOST_UNITS = 8
_MOST_SLIPS = 2


@dataclass(eq=False)
class Tally:
    """Counts and findings that can be merged. They are taken before it is known which columns hold numbers."""

    rows: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    missing_after_parsing: Counter[str] = field(default_factory=Counter)
    """The missing values in each column after parsing, which include words among numbers."""
    units: dict[str, set[str]] = field(default_factory=dict)
    """The units, currencies and percent signs that were written with each column's numbers."""
    bare: set[str] = field(default_factory=set)
    """The columns in which some number had none of those."""
    respelt: set[str] = field(default_factory=set)
    dressed: set[str] = field(default_factory=set)
    maybe_identifiers: set[str] = field(default_factory=set)
    codes: set[str] = field(default_factory=set)
    encodings: dict[int, str] = field(default_factory=dict)
    """The text encoding of each file in which some block was not UTF-8, by the file's index."""
    too_large: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    undecided: int = 0
    """Of rows that a model has scored, how many were unlike any in training."""
    unfamiliar: Counter[str] = field(default_factory=Counter)
    """How many of those each column accounts for."""

    @classmethod
    def of(cls, batch: Batch, maybe_numeric: Iterable[str], *, new_rows: bool = False) -> "Tally":
        """The tally of one batch. With ``new_rows``, which a model is to score, yes and no count as numbers."""
        chunk = batch.chunk
        missing = Counter({name: column.null_count for name, column in chunk.columns.items() if column.null_count})
        encodings = {} if chunk.encoding == "utf-8" else {batch.file: chunk.encoding}
        tally = cls(
            len(batch), missing, missing.copy(), respelt=chunk.respelt, encodings=encodings, too_large=chunk.too_large
        )
        tally.dressed, tally.maybe_identifiers, tally.codes = chunk.dressed, chunk.maybe_identifiers, chunk.codes
        tally.findings += chunk.findings
        for name in maybe_numeric:
            if holds_many_numbers(batch[name].type):
                continue
            signs = chunk.signs.get(name, {""})
            if "" in signs and missing[name] < len(batch):
                tally.bare.add(name)
            if signs - {""}:
                tally.units[name] = signs - {""}
            if not pa.types.is_floating(batch[name].type):
                tally._count_words(batch, name, new_rows=new_rows)
        return tally

    def _count_words(self, batch: Batch, name: str, *, new_rows: bool) -> None:
        values, stray = as_floats(batch[name], booleans=new_rows)
        self.missing_after_parsing[name] = int(np.isnan(values).sum())
        if self.missing_after_parsing[name] < len(batch):
            bounds, units = bounds_and_units(batch[name])
            self.units[name] = self.units.get(name, set()) | (units - {""})
            if bounds:
                self.findings.append(Finding("bounds", {"column": name, "count": bounds}, "note"))
        elif name not in batch.chunk.signs:
            self.bare.discard(name)

        if stray is not None:
            row = int(stray.argmax())
            facts = {"column": name, "count": int(stray.sum()), "row": batch.number_of(row)}
            facts["example"] = batch[name][row].as_py()[:40]
            self.findings.append(Finding("words-in-new-rows" if new_rows else "stray-words", facts))

    @classmethod
    def of_new_rows(cls, batch: Batch, encoding: Encoding, frame: Frame) -> "Tally":
        """The tally of a batch that is to be scored, and that ``encoding`` has parsed as ``frame``."""
        tally = cls.of(batch, [column.name for column in encoding.columns if not column.is_text], new_rows=True)
        for column in encoding.columns:
            if column.is_text:
                tally.missing_after_parsing[column.name] = int(column.missing(frame[column.name]).sum())
            tally.findings += column.check_new(frame[column.name])

        first = encoding.columns[0]
        if first.name == unnamed(0) and not first.is_text and len(frame) > 1 and len(batch) >= 10:
            numbers = first.as_numbers(frame[first.name])
            if any((numbers == batch.row_numbers + start).all() for start in (0, 1)):
                raise InputError(
                    "The first column holds row numbers, unlike in training, and columns without names are matched by "
                    "place. Remove it, so that they stand as they did."
                )

        if batch.chunk.blank_rows:
            tally.findings.append(Finding("blank-lines", {"count": batch.chunk.blank_rows}))
        return tally

    def merge(self, other: "Tally") -> None:
        """Add a later batch's tally to this one, in place."""
        self.rows += other.rows
        self.missing.update(other.missing)
        self.missing_after_parsing.update(other.missing_after_parsing)
        self.undecided += other.undecided
        self.unfamiliar.update(other.unfamiliar)
        self.bare |= other.bare
        self.respelt |= other.respelt
        self.codes |= other.codes
        self.dressed |= other.dressed
        self.maybe_identifiers |= other.maybe_identifiers
        self.encodings |= other.encodings
        self.too_large = other.too_large | self.too_large
        self.findings = merged_findings([*self.findings, *other.findings])
        for name, units in other.units.items():
            self.units[name] = set(sorted(units | self.units.get(name, set()))[:_MOST_UNITS])

    def units_of(self, name: str) -> set[str]:
        """The units that a column's numbers were written in, with "" for none."""
        return self.units.get(name, set()) | ({""} if name in self.bare else set())

    def about(self, columns: Collection[str]) -> list[Finding]:
        """The findings on the rows as a whole, and on these columns. A few stray words are slips, and only noted."""
        findings = []
        for finding in merged_findings(self.findings):
            is_a_slip = finding.code == "stray-words" and finding.facts["count"] <= _MOST_SLIPS
            if "column" not in finding.facts or finding.facts["column"] in columns:
                findings.append(structs.replace(finding, severity="note") if is_a_slip else finding)
        return findings

    def about_new_rows(self, encoding: Encoding) -> list[Finding]:
        """The findings on rows that were scored. Units that differ from training's are refused."""
        for column in encoding.columns:
            column.check_units(self.units_of(column.name))

        findings, filled = self.about(set(encoding.names)), []
        if self.undecided:
            findings.insert(0, Finding("undecided", {"count": self.undecided, "columns": dict(self.unfamiliar)}))
        with_words = {finding.facts["column"] for finding in findings if finding.code == "words-in-new-rows"}
        for column in encoding.columns:
            name, missing = column.name, self.missing_after_parsing[column.name]
            if missing and column.needs_value:
                findings.append(Finding("unscored", {"column": name, "count": missing}))
            elif not missing or name in with_words or self.unfamiliar[name] >= missing or not column.features:
                continue
            elif missing == self.rows:
                findings.append(Finding("empty-column", {"column": name}))
            elif not column.expects_missing:
                filled.append(name)
        return [*findings, Finding("filled", {"columns": filled})] if filled else findings
