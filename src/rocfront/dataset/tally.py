"""Counts of gaps, stray words and other problems in a table's cells, added up over its batches."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.ground.findings import Finding, merged_findings
from rocfront.model.reading import ColumnRecord
from rocfront.tables.names import unnamed
from rocfront.tables.numbers import as_floats, bounds_and_units
from rocfront.tables.table import Batch

_MOST_UNITS = 8


@dataclass(eq=False)
class Tally:
    """Counts and findings that can be merged. They are taken before it is known which columns hold numbers."""

    rows: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    parsed_gaps: Counter[str] = field(default_factory=Counter)
    """The gaps in each column after parsing, which include words among numbers."""
    units: dict[str, set[str]] = field(default_factory=dict)
    respelt: set[str] = field(default_factory=set)
    encodings: dict[int, str] = field(default_factory=dict)
    """The text encoding of each file in which some block was not UTF-8, by the file's index."""
    too_large: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def of(cls, batch: Batch, maybe_numeric: Iterable[str], *, new_rows: bool = False) -> "Tally":
        """The tally of one batch. With ``new_rows``, which a model is to score, yes and no count as numbers."""
        chunk = batch.chunk
        gaps = Counter({name: column.null_count for name, column in chunk.columns.items() if column.null_count})
        encodings = {} if chunk.encoding == "utf-8" else {batch.file: chunk.encoding}
        tally = cls(len(batch), gaps, gaps.copy(), {}, chunk.respelt, encodings, chunk.too_large, list(chunk.findings))
        for name in maybe_numeric:
            if not pa.types.is_floating(batch[name].type):
                tally._count_words(batch, name, new_rows=new_rows)
        return tally

    def _count_words(self, batch: Batch, name: str, *, new_rows: bool) -> None:
        values, stray = as_floats(batch[name], booleans=new_rows)
        self.parsed_gaps[name] = int(np.isnan(values).sum())
        if self.parsed_gaps[name] < len(batch):
            bounds, self.units[name] = bounds_and_units(batch[name])
            if bounds:
                self.findings.append(Finding("bounds", {"column": name, "count": bounds}))

        if stray is not None:
            row = int(stray.argmax())
            facts = {"column": name, "count": int(stray.sum()), "row": batch.first_row + row + 1}
            facts["example"] = batch[name][row].as_py()[:40]
            self.findings.append(Finding("words-in-new-rows" if new_rows else "stray-words", facts))

    @classmethod
    def of_new_rows(cls, batch: Batch, encoding: Encoding, frame: Frame) -> "Tally":
        """The tally of a batch that is to be scored, and that ``encoding`` has parsed as ``frame``."""
        tally = cls.of(batch, [column.name for column in encoding.columns if not column.is_text], new_rows=True)
        for column in encoding.columns:
            if column.is_text:
                tally.parsed_gaps[column.name] = int(column.gaps(frame[column.name]).sum())
            tally.findings += column.check_new(frame[column.name])

        first = encoding.columns[0]
        if first.name == unnamed(0) and not first.is_text and len(frame) > 1 and len(batch) >= 10:
            numbers = first.as_numbers(frame[first.name])
            if any((numbers == batch.row_numbers + start).all() for start in (0, 1)):
                tally.findings.append(Finding("columns-moved"))

        if batch.chunk.blank_rows:
            tally.findings.append(Finding("blank-lines", {"count": batch.chunk.blank_rows}))
        return tally

    def merge(self, other: "Tally") -> None:
        """Add a later batch's tally to this one, in place."""
        self.rows += other.rows
        self.gaps.update(other.gaps)
        self.parsed_gaps.update(other.parsed_gaps)
        self.respelt |= other.respelt
        self.encodings |= other.encodings
        self.too_large = other.too_large | self.too_large
        self.findings = merged_findings([*self.findings, *other.findings])
        for name, units in other.units.items():
            self.units[name] = set(sorted(units | self.units.get(name, set()))[:_MOST_UNITS])

    def about(self, columns: Collection[str]) -> list[Finding]:
        """The findings on the rows as a whole, and on these columns."""
        findings = [
            finding
            for finding in merged_findings(self.findings)
            if "column" not in finding.facts or finding.facts["column"] in columns
        ]
        for name, units in self.units.items():
            if name in columns and len(units) > 1:
                findings.append(
                    Finding("mixed-units", {"column": name, "units": sorted(unit or "none" for unit in units)})
                )
        return findings

    def about_new_rows(self, encoding: Encoding, trained: Iterable[ColumnRecord] = ()) -> list[Finding]:
        """The findings on rows that were scored, including any unit that differs from that in ``trained``."""
        findings, filled = self.about(set(encoding.names)), []
        with_words = {finding.facts["column"] for finding in findings if finding.code == "words-in-new-rows"}
        for column in encoding.columns:
            name, gaps = column.name, self.parsed_gaps[column.name]
            if gaps and column.needs_value:
                findings.append(Finding("unscored", {"column": name, "count": gaps}))
            elif not gaps or name in with_words:
                continue
            elif gaps == self.rows:
                findings.append(Finding("empty-column", {"column": name}))
            elif not column.marks_gaps:
                filled.append(name)
        if filled:
            findings.append(Finding("filled", {"columns": filled}))

        for record in trained:
            others = sorted(self.units.get(record.name, set()) - {record.unit, ""})
            if record.unit is not None and others:
                findings.append(Finding("changed-unit", {"column": record.name, "unit": record.unit, "others": others}))
        return findings
