"""Our portable SQL in another engine's dialect.

sqlglot writes each dialect's functions, types and quotes. What is mended here is where the same words would mean
something else: how text is compared, how a number is spelt as text, and how a query is stopped.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import cast

import sqlglot
from sqlglot import exp

from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError

_REFUSAL = "rocfront cannot read this cell"
_MOST_BRANCHES_TO_COMPILE = 20


@dataclass(frozen=True)
class _Habits:
    """How an engine differs. The templates are in its own dialect."""

    failure: str | None = None
    """A number whose working out stops the query, at the cell's ``{text}``."""
    as_text: str | None = None
    """A ``{cell}`` as text that is compared exactly, if the usual comparison ignores case or accents."""
    as_number: str | None = None
    """A ``{cell}`` of any type as a double, if a double would lose digits on its way through text."""
    as_json: str = "{cell}"
    """A ``{cell}`` that is a native array, or JSON text, as what the engine's functions for JSON take."""
    row_number: tuple[str, str] | None = None
    """A row's place in its table, and the join that starts the count. A warehouse's tables have no order to keep."""


_HABITS = {
    "mysql": _Habits(
        as_text="CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_bin",
        as_number="CAST({cell} AS DOUBLE)",
        # MariaDB's ROW_NUMBER() OVER () shuffles the rows.
        row_number=("(@rocfront_row := @rocfront_row + 1)", "(SELECT @rocfront_row := 0) AS started"),
    ),
    "bigquery": _Habits(
        failure=f"ERROR(CONCAT('{_REFUSAL}: ', {{text}}))",
        as_json="TRIM(TO_JSON_STRING({cell}), '\"')",
    ),
    "snowflake": _Habits(
        failure=f"CAST('{_REFUSAL}: ' || {{text}} AS DOUBLE)",
        as_number="TO_DOUBLE(TO_VARIANT({cell}))",  # Only by way of a variant is a boolean a number.
        as_json="TO_VARCHAR({cell})",
    ),
    "spark": _Habits(failure=f"RAISE_ERROR(CONCAT('{_REFUSAL}: ', {{text}}))", as_json="CAST({cell} AS STRING)"),
    "tsql": _Habits(
        failure=f"CAST('{_REFUSAL}: ' + {{text}} AS FLOAT)",
        as_text="CONVERT(NVARCHAR(4000), {cell}, 121) COLLATE Latin1_General_100_BIN2",
        as_number="CAST({cell} AS FLOAT)",
    ),
}


def translated(portable: str, dialect: str, lists: Collection[str]) -> str:
    """The query in one of sqlglot's dialects. It reads the columns ``lists`` as JSON arrays."""
    query, habits = cast(exp.Select, sqlglot.parse_one(portable, read="duckdb")), _HABITS[dialect]
    _shorten_names(query)
    if dialect == "spark":
        _refuse_variables(query)
    for column in [column for column in query.ctes[0].find_all(exp.Column) if column.name in lists]:
        if not isinstance(column.parent, exp.Alias):  # A column that is kept stays as it is.
            column.replace(exp.var(habits.as_json.format(cell=column.sql(dialect))))
    for table in query.ctes:
        _as_plain_table(table, keeps=dialect == "mysql")
    _number_rows(query, habits)

    # Each node is mended after those within it, which it may then spell out.
    for node in reversed(list(query.dfs())):
        mended = _mended(node, dialect, habits)
        if mended is not node:
            node.replace(mended)
    return _written(query, dialect) if dialect != "spark" else _written_for_spark(query)


def _written(query: exp.Select, dialect: str) -> str:
    steps = [table.sql(dialect, copy=False) for table in query.ctes]
    query.set("with_", None)
    return "WITH " + ",\n".join(steps) + "\n" + query.sql(dialect, copy=False)


def _written_for_spark(query: exp.Select) -> str:
    """Spark compiles expressions to Java, which runs out of room on trees; but it interprets the body of ZIP_WITH.

    Before it parses a query, it also puts the value of a variable in place of any ``${name}``, even between quotes.
    """
    for alias in [alias for table in query.ctes for alias in table.this.expressions if isinstance(alias, exp.Alias)]:
        if sum(1 for _ in alias.find_all(exp.If)) > _MOST_BRANCHES_TO_COMPILE:
            alias.set("this", exp.var(f"ZIP_WITH(ARRAY(0), ARRAY(0), (a, b) -> {alias.this.sql('spark')})[0]"))
    return _written(query, "spark").replace("${", r"$\u007B")


def _refuse_variables(query: exp.Select) -> None:
    for name in query.find_all(exp.Identifier):
        if "${" in name.name:
            raise InputError(f"Spark would take part of the name {name.name!r} for a variable. Rename it.")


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
    if place is None:
        return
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
    if habits.as_number is not None and _is_by_way_of_text(node):
        return filled(habits.as_number, cell=node.this.this)
    is_text = isinstance(node, exp.Cast) and node.is_type("text") and not _is_by_way_of_text(node.parent)
    if is_text and habits.as_text is not None:
        return exp.paren(filled(habits.as_text, cell=node.this), copy=False)
    if dialect == "tsql" and isinstance(node, exp.Literal) and node.is_string and not node.this.isascii():
        return exp.National(this=node.this)
    if dialect == "mysql" and isinstance(node, exp.JSONExtractScalar):
        return filled("JSON_VALUE({cell}, {path})", cell=node.this, path=node.expression)
    if dialect == "mysql" and isinstance(node, exp.Trim) and node.expression is not None:
        return _trimmed_by_pattern(node)
    return node


def _is_by_way_of_text(node: exp.Expr | None) -> bool:
    """Whether it casts to a double what was cast to text."""
    is_double = isinstance(node, exp.Cast) and node.is_type("double")
    return is_double and node is not None and isinstance(node.this, exp.Cast) and node.this.is_type("text")


def _is_failure(node: exp.Expr) -> bool:
    if not (isinstance(node, exp.Add) and isinstance(node.expression, exp.Abs)):
        return False
    return any(number.this == sql.OVERFLOW for number in node.expression.find_all(exp.Literal))


def _trimmed_by_pattern(node: exp.Trim) -> exp.Expr:
    """MySQL's TRIM takes off a whole word, where the others take off any of its characters."""
    any_of = "[" + "".join(each if each.isalnum() else f"\\{each}" for each in node.expression.this) + "]+"
    pattern = f"^{any_of}" if node.args.get("position") == "LEADING" else f"^{any_of}|{any_of}$"
    return exp.Anonymous(this="REGEXP_REPLACE", expressions=[node.this, *map(exp.Literal.string, (pattern, ""))])
