"""Our portable SQL in another engine's dialect.

sqlglot writes each dialect's functions, types and quotes. What is mended here is where the same words would mean
something else: how text is compared, how a number is spelt as text, and how a query is stopped.
"""

from dataclasses import dataclass
from typing import cast

import sqlglot
from sqlglot import exp

from rocfront.core.ground import sql

_REFUSAL = "rocfront cannot read this cell"


@dataclass(frozen=True)
class _Habits:
    """How an engine differs. The templates are in its own dialect."""

    failure: str | None = None
    """A number whose working out stops the query, at the cell's ``{text}``."""
    as_text: str | None = None
    """A ``{cell}`` as text that is compared exactly, if the usual comparison ignores case or accents."""
    rounds_to_text: bool = False
    """Whether a double loses digits on its way through text."""
    row_number: tuple[str, str] | None = None
    """A row's place in its table, and the join that starts the count. A warehouse's tables have no order to keep."""


_HABITS = {
    "mysql": _Habits(
        as_text="CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_bin",
        rounds_to_text=True,
        # MariaDB's ROW_NUMBER() OVER () shuffles the rows.
        row_number=("(@rocfront_row := @rocfront_row + 1)", "(SELECT @rocfront_row := 0) AS started"),
    ),
    "bigquery": _Habits(failure=f"ERROR(CONCAT('{_REFUSAL}: ', {{text}}))"),
    "snowflake": _Habits(failure=f"CAST('{_REFUSAL}: ' || {{text}} AS DOUBLE)"),
    "spark": _Habits(failure=f"RAISE_ERROR(CONCAT('{_REFUSAL}: ', {{text}}))"),
    "tsql": _Habits(
        failure=f"CAST('{_REFUSAL}: ' + {{text}} AS FLOAT)",
        as_text="CONVERT(NVARCHAR(4000), {cell}, 121) COLLATE Latin1_General_100_BIN2",
        rounds_to_text=True,
    ),
}


def translated(portable: str, dialect: str) -> str:
    """The query in one of sqlglot's dialects."""
    query, habits = cast(exp.Select, sqlglot.parse_one(portable, read="duckdb")), _HABITS[dialect]
    _shorten_names(query)
    for table in query.ctes:
        _as_plain_table(table, keeps=dialect == "mysql")
    _number_rows(query, habits)

    # Each node is mended after those within it, which it may then spell out.
    for node in reversed(list(query.dfs())):
        mended = _mended(node, dialect, habits)
        if mended is not node:
            node.replace(mended)
    steps = [table.sql(dialect, copy=False) for table in query.ctes]
    query.set("with_", None)
    return "WITH " + ",\n".join(steps) + "\n" + query.sql(dialect, copy=False)


def _shorten_names(query: exp.Select) -> None:
    """Replace our aliases by short ones. They hold the user's names, which an engine may find too long or invalid."""
    short: dict[str, str] = {}
    for table in query.ctes:
        for alias in table.find_all(exp.Alias):
            alias.set("alias", exp.to_identifier(short.setdefault(alias.alias, f"v{len(short) + 1}")))
    of_the_user = {id(column) for column in query.ctes[0].find_all(exp.Column)}
    for column in query.find_all(exp.Column):
        if column.table == "t" and column.name in short and id(column) not in of_the_user:
            column.set("this", exp.to_identifier(short[column.name]))


def _number_rows(query: exp.Select, habits: _Habits) -> None:
    first = query.ctes[0].this
    place = first.find(exp.Window)
    if habits.row_number is None:
        place.replace(exp.Literal.number(0))
        query.set("order", None)
    else:
        place.replace(exp.var(habits.row_number[0]))
        first.append("joins", exp.Join(this=exp.var(habits.row_number[1]), kind="CROSS"))


def _as_plain_table(table: exp.CTE, *, keeps: bool) -> None:
    """Drop MATERIALIZED, which other engines lack. If ``keeps``, add a LIMIT, which has that effect in MySQL."""
    table.set("materialized", None)
    values = table.find(exp.Values)
    if values is not None:
        names = [column.name for column in table.args["alias"].columns]
        table.args["alias"].set("columns", None)
        values.set("alias", exp.TableAlias(this=exp.to_identifier("v"), columns=list(map(exp.to_identifier, names))))
        table.set("this", exp.select(*names).from_(values, copy=False))
    if keeps:
        table.this.limit(2**62, copy=False)


def _mended(node: exp.Expr, dialect: str, habits: _Habits) -> exp.Expr:
    def filled(template: str, **nodes: exp.Expr) -> exp.Expr:
        return exp.var(template.format(**{name: each.sql(dialect) for name, each in nodes.items()}))

    if habits.failure is not None and _is_failure(node):
        length = cast(exp.Length, node.expression.find(exp.Length))
        return filled(habits.failure, text=length.this)
    if isinstance(node, exp.Cast) and node.is_type("text") and habits.as_text is not None:
        is_on_its_way = isinstance(node.parent, exp.Cast) and habits.rounds_to_text
        return node.this if is_on_its_way else exp.paren(filled(habits.as_text, cell=node.this), copy=False)
    if dialect == "tsql" and isinstance(node, exp.Literal) and node.is_string and not node.this.isascii():
        return exp.National(this=node.this)
    if dialect == "mysql" and isinstance(node, exp.JSONExtractScalar):
        return filled("JSON_VALUE({cell}, {path})", cell=node.this, path=node.expression)
    if dialect == "mysql" and isinstance(node, exp.Trim) and node.expression is not None:
        return _trimmed_by_pattern(node)
    return node


def _is_failure(node: exp.Expr) -> bool:
    if not (isinstance(node, exp.Add) and isinstance(node.expression, exp.Abs)):
        return False
    return any(number.this == sql.OVERFLOW for number in node.expression.find_all(exp.Literal))


def _trimmed_by_pattern(node: exp.Trim) -> exp.Expr:
    """MySQL's TRIM takes off a whole word, where the others take off any of its characters."""
    any_of = "[" + "".join(each if each.isalnum() else f"\\{each}" for each in node.expression.this) + "]+"
    pattern = f"^{any_of}" if node.args.get("position") == "LEADING" else f"^{any_of}|{any_of}$"
    return exp.Anonymous(this="REGEXP_REPLACE", expressions=[node.this, *map(exp.Literal.string, (pattern, ""))])
