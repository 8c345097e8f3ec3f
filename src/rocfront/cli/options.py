"""Options that several commands share, and the plumbing around a command's work."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from rocfront.core.errors import RocfrontWarning


def option(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA",
        help="Tables: delimited text, gzip, Parquet, Excel or ARFF; - for standard input.",
        readable=False,
    ),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file written by fit or certify.", readable=False)
]
Json = Annotated[bool, option("--json", None, "Print one JSON object instead of text.")]
Report = Annotated[Path | None, option("--report", "FILE", "Write a report, as one HTML file.")]
Seed = Annotated[int | None, option("--seed", "N", "Chooses the splits and samples. Default: 0.")]

Target = Annotated[
    str | None, option("--target", "COLUMN", "The labels. Default: the last column, if it has two values.")
]
NewTarget = Annotated[
    str | None, option("--target", "COLUMN", "The labels. Default: the column that the model was fitted to.")
]
Positive = Annotated[
    str | None, option("--positive", "LABEL", "The label to flag. Default: 1, true or yes; else the rarer class.")
]
Group = Annotated[
    str | None, option("--group", "COLUMN", "Rows with the same value here, such as a patient, stay together.")
]
Categorical = Annotated[
    list[str] | None, option("--categorical", "COLUMN", "Read a column as levels. May be repeated.")
]
Ignore = Annotated[list[str] | None, option("--ignore", "COLUMN", "Leave a column out. May be repeated.")]

MaxFpr = Annotated[str | None, option("--max-fpr", "RATE", "Flag at most this share of negatives: 0.05 or 5%.")]
MinTpr = Annotated[str | None, option("--min-tpr", "RATE", "Catch at least this share of positives.")]
MinSpecificity = Annotated[str | None, option("--min-specificity", "RATE", "The same as --max-fpr of 1 - RATE.")]
MinSensitivity = Annotated[str | None, option("--min-sensitivity", "RATE", "The same as --min-tpr.")]
Confidence = Annotated[str | None, option("--confidence", "LEVEL", "The chance that the limit holds. Default: 95%.")]

Delimiter = Annotated[str | None, option("--delimiter", "CHAR", "comma, semicolon, tab, bar, spaces, or a character.")]
Decimal = Annotated[str | None, option("--decimal", "MARK", "point or comma.")]
Encoding = Annotated[str | None, option("--encoding", "NAME", "Such as utf-8, utf-16 or cp1252.")]
Header = Annotated[str | None, option("--header", "LINE", "The line that holds the names; or yes, or no.")]
Sheet = Annotated[str | None, option("--sheet", "NAME", "A workbook's sheet, by name or number. Default: the largest.")]
Na = Annotated[list[str] | None, option("--na", "TEXT", "Another spelling of a missing value. May be repeated.")]


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, RocfrontWarning, stacklevel=2)


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    typer.echo(message, err=True)


def show(result: Any, text: str, *, as_json: bool) -> None:
    if as_json:
        from rocfront.model.file import to_json

        sys.stdout.buffer.write(to_json(result))
    else:
        typer.echo(text)


def write_all(files: dict[Path | None, Any]) -> None:
    """Make each content that has a path, and write them all or none."""
    from rocfront.model.output import write_together

    write_together({path: make() for path, make in files.items() if path is not None})
    for path in filter(None, files):
        say(f"Wrote {path}")
