"""Comma-separated numbers under a header."""

import csv
from pathlib import Path

from rocfront.core.arrays import Floats, finite
from rocfront.core.errors import InputError


def read_columns(path: Path) -> dict[str, list[str]]:
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as stream:
        rows = [row for row in csv.reader(stream) if row]
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(f"{path} must have a header, and rows of the same length beneath it.")
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def matrix(columns: dict[str, list[str]], names: list[str]) -> Floats:
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"The column {missing[0]!r} is missing.")
    return finite("The table", [columns[name] for name in names]).T
