"""One SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rocfront._version import __version__
from rocfront.core.errors import InputError
from rocfront.core.scorers import Quadratic
from rocfront.model.formula import LevelTerm, NumberTerm, formula_of
from rocfront.model.saved import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn
from rocfront.tables.names import level_key
from rocfront.tables.numbers import missing_codes, missing_words

# A flat sum of 1,000 terms is too deep an expression for SQLite and DuckDB.
_TERMS_PER_GROUP = 40


def to_sql(model: SavedModel, table: str = "data", schema: str | None = None, keep: Sequence[str] = ()) -> str:
    if (formula := formula_of(model)) is None:
        kind = "quadratic" if isinstance(model.score, Quadratic) else "kernel"
        raise InputError(
            f"Only linear and spline rules go to SQL, and this is a {kind} rule. "
            "Use --format python, or fit again with --basis spline."
        )
    cleaned = []
    for column in model.encoding.columns:
        cell = f"t.{_name(model.headings.get(column.name, column.name))}"
        value = _level_key(cell) if isinstance(column, CategoricalColumn) else _value(cell, column, model.na)
        cleaned.append(f"{value} AS {_name(column.name)}")
    terms = [f"CAST({_number(formula.intercept)} AS DOUBLE PRECISION)"]
    terms += [_levels(term, model.na) if isinstance(term, LevelTerm) else _numbers(term) for term in formula.terms]
    negative, positive = map(_text, model.labels.texts)
    decision = f"CASE WHEN t.score > 0 THEN {positive} ELSE {negative} END AS prediction"
    kept = [(_name(name), _name(f"kept: {name}")) for name in keep]
    source = ".".join(map(_name, filter(None, (schema, table))))
    source = _select([*cleaned, *(f"t.{name} AS {alias}" for name, alias in kept)], source)
    source = _select([f"{_sum(terms)} AS score", *(f"t.{alias} AS {alias}" for _, alias in kept)], f"(\n{source}\n)")
    query = _select(
        ["t.score AS score", decision, *(f"t.{alias} AS {name}" for name, alias in kept)], f"(\n{source}\n)"
    )
    return f"-- Written by rocfront {__version__}. A row is positive where its score is above 0.\n{query}\n"


def _select(columns: list[str], source: str) -> str:
    # The alias matters: SQLite reads an unknown bare "name" as text, and would score it 0.
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source} AS t"


def _sum(terms: list[str]) -> str:
    while len(terms) > _TERMS_PER_GROUP:
        terms = [f"({_sum(terms[i : i + _TERMS_PER_GROUP])})" for i in range(0, len(terms), _TERMS_PER_GROUP)]
    return "\n  + ".join(terms)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _number(value: float) -> str:
    """With an exponent, or DuckDB would read a decimal of limited width."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def _value(cell: str, column: NumericColumn, na: Sequence[str]) -> str:
    """NULL for a gap. SQLite keeps an imported '' or 'NA' as text in a numeric column, and would cast it to 0."""
    text, value = f"CAST({cell} AS TEXT)", f"CAST({cell} AS DOUBLE PRECISION)"
    for code in missing_codes(na):
        value = f"NULLIF({value}, {_number(code)})"
    # Text such as $5 is no gap. It goes on to the cast, which refuses it wherever the engine can.
    cases = f"WHEN SUBSTR(LTRIM({text}, ' +-.($€£'), 1, 1) BETWEEN '0' AND '9' THEN {value}"
    if column.fill in (0, 1, None):  # A column of 0 and 1 may be stored as booleans.
        cases += f" WHEN {text} = 'true' THEN 1e0 WHEN {text} = 'false' THEN 0e0"
    return f"CASE {cases} END"


def _level_key(cell: str) -> str:
    return f"COALESCE(LOWER(TRIM(CAST({cell} AS TEXT))), '')"


def _numbers(term: NumberTerm) -> str:
    value = f"t.{_name(term.column.name)}"
    x = value if term.column.fill is None else f"COALESCE({value}, {_number(term.column.fill)})"
    if term.knots is None or term.values is None:
        sql = f"{_number(term.slope or 0)} * {x}"
    else:
        k, v = term.knots, term.values
        cases = [f"WHEN {x} <= {_number(k[0])} THEN {_number(v[0])}"] + [
            f"WHEN {x} <= {_number(k[i + 1])} THEN {_number(v[i])} + "
            f"{_number((v[i + 1] - v[i]) / (k[i + 1] - k[i]))} * ({x} - {_number(k[i])})"
            for i in range(len(k) - 1)
        ]
        sql = _case([*cases, f"WHEN {x} > {_number(k[-1])} THEN {_number(v[-1])}"])
    if term.column.indicator:
        sql = f"({sql} + CASE WHEN {value} IS NULL THEN {_number(term.when_missing)} ELSE 0e0 END)"
    return sql


def _levels(term: LevelTerm, na: Sequence[str]) -> str:
    column = term.column
    key = f"t.{_name(column.name)}"
    spelling = {level_key(level): level for level in [*column.levels, *column.rare]}
    groups = defaultdict[int, list[str]](list)
    for known, slot in column.slots().items():
        if slot >= 0:
            groups[slot] += _forms(known, spelling.get(known, known))
    if column.indicator:
        groups[len(term.values) - 1] += missing_words(na)
    cases = [
        f"WHEN {key} IN ({', '.join(map(_text, groups[slot]))}) THEN {_number(term.values[slot])}"
        for slot in sorted(groups)
    ]
    return _case([*cases, "ELSE 0e0"]) if cases else "0e0"


def _forms(key: str, spelling: str) -> Iterable[str]:
    """What a level may look like after an engine's CAST and LOWER. SQLite lowers only ASCII letters."""
    cased = ("".join(c.lower() if c.isascii() else c for c in form) for form in (spelling, key.upper(), key.title()))
    return dict.fromkeys([key, spelling.lower(), *cased, *[f"{key}.0"] * key.removeprefix("-").isdecimal()])


def _case(branches: list[str]) -> str:
    return "\n      ".join(["CASE", *branches]) + "\n    END"
