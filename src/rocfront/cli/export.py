"""``rocfront export``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.core.ground.errors import InputError, rate_of


def export(
    model: o.ModelFile,
    language: Annotated[str, option("--format", "NAME", "sql, python, onnx or scorecard.")],
    dialect: Annotated[
        str | None,
        option("--dialect", "NAME", "For sql: sqlite, duckdb, postgres, mysql, bigquery, snowflake, spark or tsql."),
    ] = None,
    table: Annotated[str | None, option("--table", "NAME", "For sql: the table to score. Default: data.")] = None,
    schema: Annotated[
        str | None, option("--schema", "NAME", "For sql: the table's schema, or database.schema.")
    ] = None,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "For sql: also select a column. May be repeated.")
    ] = None,
    iso_dates: Annotated[
        bool, option("--iso-dates", None, "For sql and onnx: dates will be typed or ISO, though training's were not.")
    ] = False,
    probability: o.Probability = False,
    prevalence: o.ProbabilityAt = None,
    reasons: Annotated[
        int | None, option("--reasons", "N", "For sql and python: add the N columns that push most towards a flag.")
    ] = None,
    out: Annotated[Path | None, option("--out", "FILE", "Write here instead of to standard output.")] = None,
    fill: o.Fill = False,
    force: o.Force = False,
) -> None:
    """Write a model as SQL, plain Python, ONNX, or as a scorecard's CSV.

    Each takes the table's own columns, and gives the results of predict.
    Without --dialect, the SQL runs in SQLite, DuckDB and PostgreSQL.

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
    share = None if prevalence is None else rate_of("--prevalence", prevalence)
    options: dict[str, Any] = {"dialect": dialect, "table": table, "schema": schema, "keep": keep}
    options["iso_dates"] = iso_dates or None
    options["reasons"] = reasons
    found = exported(saved.filling(fill), language, probability=probability, prevalence=share, **options)
    o.warn(found.findings)
    code = found.content.encode() if isinstance(found.content, str) else found.content
    if out is None and isinstance(found.content, bytes) and sys.stdout.isatty():
        raise InputError(f"--format {language} is no text. Name a file with --out.")
    loses_nothing = out is not None and out.is_file() and out.stat().st_size == len(code) and out.read_bytes() == code
    check_outputs({f"{language} export": out}, [model], force=force or loses_nothing)
    if out is None:
        sys.stdout.buffer.write(code)
    o.write_all({out: lambda: code})
