"""``rocfront export``."""

import sys
from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option


def export(
    model: o.ModelFile,
    language: Annotated[str, option("--format", "NAME", "sql (SQLite, DuckDB and PostgreSQL), python or scorecard.")],
    table: Annotated[str | None, option("--table", "NAME", "For sql: the table to score. Default: data.")] = None,
    schema: Annotated[str | None, option("--schema", "NAME", "For sql: the table's schema.")] = None,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "For sql: also select a column. May be repeated.")
    ] = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write here instead of to standard output.")] = None,
    fill: o.Fill = False,
    force: o.Force = False,
) -> None:
    """Write a model as SQL, as plain Python, or as a scorecard's CSV.

    Each takes the table's own columns, and gives the results of predict.

    \b
    Example:
      rocfront export model.json --format sql --table loans --keep id --out score.sql
    """
    from rocfront.core.ground.findings import Finding
    from rocfront.model.exports import exported
    from rocfront.model.file import read_model
    from rocfront.model.output import check_outputs

    saved = read_model(model)
    o.warn([Finding("edited")] if saved.edited else [])
    code = exported(saved.filling(fill), language, table=table, schema=schema, keep=keep).encode()
    check_outputs({f"{language} export": out}, [model], force=force)
    if out is None:
        sys.stdout.buffer.write(code)
    o.write_all({out: lambda: code})
