"""One table, from one source or many, as numbered batches of typed columns."""

import operator
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rocfront.core.ground.arrays import Ints, is_dask
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.threads import thread_map
from rocfront.tables.conditions import Condition
from rocfront.tables.digests import Digests
from rocfront.tables.names import Names
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources import open_sources
from rocfront.tables.sources.dask_frame import DaskSource
from rocfront.tables.sources.memory import MemorySource
from rocfront.tables.sources.source import Chunk, Source, Span, Wanted
from rocfront.tables.times import UNAMBIGUOUS


@dataclass(frozen=True)
class ColumnQuery:
    """The columns to read, by name. Those in ``text`` keep their spelling; ``verbatim`` ones come as "=name"."""

    columns: tuple[str, ...]
    text: frozenset[str] = frozenset()
    verbatim: tuple[str, ...] = ()
    na_levels: frozenset[str] = frozenset()
    """The columns in which the text NA is a level."""

    def with_columns_of(self, other: "ColumnQuery") -> "ColumnQuery":
        """This request with another's columns added, apart from that one's ``verbatim`` columns."""
        names = tuple(dict.fromkeys(self.columns + other.columns))
        return ColumnQuery(names, self.text | other.text, self.verbatim, self.na_levels | other.na_levels)


@dataclass(frozen=True, eq=False)
class Batch:
    """A chunk together with its position: its file's index, and its first row's number, from 0 within that file."""

    chunk: Chunk
    file: int
    first_row: int
    lines: Ints | None = None
    """Each row's number before any conditions filtered the rows; None if there are no conditions."""

    def __len__(self) -> int:
        return self.chunk.rows

    def __getitem__(self, name: str) -> Any:
        return self.chunk.columns[name]

    @property
    def row_numbers(self) -> Ints:
        """The number of each row within its file, from 0."""
        return np.arange(self.first_row, self.first_row + len(self))

    def number_of(self, row: int) -> int:
        """A row's number in its file, from 1, for a message."""
        return 1 + (self.first_row + row if self.lines is None else int(self.lines[row]))

    @property
    def places(self) -> Ints:
        """A number for each row that gives its order across all the files."""
        return self.row_numbers + (self.file << 44)


@dataclass(frozen=True, eq=False)
class Part:
    """A range of one source's rows, which any worker that can open the file can read."""

    source: Source
    file: int
    span: Span = None
    first_row: int = 0
    where: tuple[Condition, ...] = ()
    """Only the rows that meet these are given, numbered as if the others were not there."""

    def wanted(self, request: ColumnQuery) -> list[Wanted]:
        """Where each requested column is in this source, and how to read it. A missing column is refused."""
        names = Names(self.source.names, self.source.name)
        typed = [
            Wanted(names.place(name), name, as_text=name in request.text, keeps_na=name in request.na_levels)
            for name in request.columns
        ]
        return typed + [Wanted(names.place(name), f"={name}", verbatim=True) for name in request.verbatim]

    def batches(self, request: ColumnQuery, mapper: Callable[..., Iterable[Chunk]] = thread_map) -> Iterator[Batch]:
        """The part's rows as numbered batches, in order. ``mapper`` runs the parsing, by default on threads."""
        row = line = self.first_row
        wanted = [*self.wanted(request), *self._condition_columns()]
        for chunk in mapper(operator.call, self.source.chunks(wanted, self.span)):
            batch = Batch(chunk, self.file, row)
            if self.where:
                met = [each.holds(chunk.columns.pop(f"={each}")) for each in self.where]
                kept = np.flatnonzero(np.all(met, axis=0))
                columns = {name: cells.take(kept) for name, cells in chunk.columns.items()}
                batch = Batch(replace(chunk, columns=columns, rows=len(kept)), self.file, row, line + kept)
            yield batch
            row, line = row + len(batch), line + chunk.rows

    def _condition_columns(self) -> Iterator[Wanted]:
        """The column that each condition tests, under a name that no other column has."""
        names = Names(self.source.names, self.source.name)
        for each in self.where:
            as_text = not each.is_ordered or each.spelling != UNAMBIGUOUS
            yield Wanted(names.place(each.column), f"={each}", as_text=as_text, keeps_na="NA" in each.values)


@dataclass(frozen=True, eq=False)
class Table:
    """One or more sources with the same columns, in any order. The first source gives the columns' names."""

    sources: list[Source]
    digests: Digests | None = None
    """The files' digests, if they were started before the table was opened."""
    where: tuple[Condition, ...] = ()
    """Conditions that a row must meet to be read."""

    @property
    def name(self) -> str:
        """The first source's name, which stands for the table in messages."""
        return self.sources[0].name

    @property
    def findings(self) -> list[Finding]:
        """The findings from opening the files."""
        return [finding for source in self.sources for finding in source.findings]

    @property
    def names(self) -> list[str]:
        """The column names, as the first source has them."""
        return self.sources[0].names

    @property
    def lookup(self) -> Names:
        """An index that finds the columns by exact or loosely matching name."""
        return Names(self.names, self.name)

    def keep_blank_rows(self) -> None:
        """Read later blank rows as rows of missing values, so that predictions line up with the file."""
        for source in self.sources:
            source.keep_blank_rows()

    def parts(self, request: ColumnQuery) -> list[Part]:
        """One part for each source. A source that lacks a requested column is refused before any is read."""
        parts = [Part(source, file, where=self.where) for file, source in enumerate(self.sources)]
        for part in parts:
            part.wanted(request)
        return parts

    def batches(self, request: ColumnQuery) -> Iterator[Batch]:
        """The requested columns of every source in turn, a batch at a time."""
        return (batch for part in self.parts(request) for batch in part.batches(request))

    def expected_batches(self) -> int | None:
        """About how many batches there are, for a progress bar; None if any source cannot say."""
        counts = [source.expected_chunks() for source in self.sources]
        return None if None in counts else sum(filter(None, counts))

    def start_digests(self) -> Digests:
        """The digests of the table's files, started in the background now unless they were already."""
        return self.digests or Digests(source.path for source in self.sources if source.path)

    def unchanged(self) -> AbstractContextManager[None]:
        """Raise ``ChangedError`` at the end of the block if one of the sources' files changed during it."""
        return _unchanged([source.path for source in self.sources if source.path])


class ChangedError(InputError):
    """A table changed while it was read, or between two passes over it."""


@contextmanager
def _unchanged(paths: list[Path]) -> Iterator[None]:
    """Raise ``ChangedError`` if a file changed during the block, in place of any error that the change caused."""
    before = [_version(path) for path in paths]
    try:
        yield
    finally:
        for path, version in zip(paths, before, strict=True):
            if _version(path) != version:
                raise ChangedError(f"{path} changed while it was read. Run this again once it is complete.")


def _version(path: Path) -> tuple[int, int, int] | None:
    """What tells one state of a regular file from another. A pipe or a folder has none."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def as_paths(data: Any) -> list[Path] | None:
    """Return ``data`` as a list of paths if it is a path or a list of them, and otherwise None."""
    items = data if isinstance(data, list | tuple) else [data]
    return [Path(item) for item in items] if items and all(isinstance(i, str | os.PathLike) for i in items) else None


@contextmanager
def open_table(
    data: Any, options: ReadOptions, expected: Collection[str] = (), digests: Digests | None = None
) -> Iterator[Table]:
    """Open paths, or a table in memory. ``expected`` names help to find a header.

    If a file changes between its opening and the end of the block, ``ChangedError`` is raised there. So nothing that
    was made from the table may be published before then.
    """
    with ExitStack() as scratch:
        paths = as_paths(data)
        if paths is None:
            yield Table([DaskSource(data, options) if is_dask(data) else MemorySource.of(data, options)])
            return
        if [str(path) for path in paths].count("-") > 1:
            raise InputError("Standard input can be read only once. Give - once.")

        # Watch from before the opening, which reads some formats whole. A shell may redirect a file to standard input.
        scratch.enter_context(_unchanged([Path("/dev/stdin") if str(path) == "-" else path for path in paths]))
        sources: list[Source] = []
        for path in paths:
            sources += open_sources(path, replace(options, expected=tuple(expected)), scratch)
            expected = expected or sources[0].names
        table = Table(sources, digests)
        with table.unchanged():  # The files of a folder are known only now.
            yield table
