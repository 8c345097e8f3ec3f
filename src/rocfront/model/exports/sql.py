"""One SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share: clean the columns, score them, and decide."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from string import digits

from rocfront._version import __version__
from rocfront.core.ground import sql
from rocfront.core.scores.scorer import SqlFeature
from rocfront.model.schema import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn
from rocfront.tables.names import level_key
from rocfront.tables.numbers import MISSING_NUMBERS, missing_codes, missing_words
from rocfront.tables.options import gaps_in

_MOST_DECIMALS = 6
# An engine may hand on a step's rows in any order, so each carries its place.
_PLACE = "rocfront: place"


def to_sql(model: SavedModel, table: str = "data", schema: str | None = None, keep: Sequence[str] = ()) -> str:
    cleaned, features = {}, []
    for column in model.encoding.columns:
        cell = _cell(model, column.name)
        if isinstance(column, CategoricalColumn):
            cleaned[column.name] = _level_key(cell, cased=column.cased)
            features += _level_features(column, gaps_in(column.name, model.na))
        else:
            cleaned[column.name] = _value(cell, column, gaps_in(column.name, model.na))
            features += _number_features(column)

    in_segment = []
    if model.per is not None and model.decision.reads_segments:
        cleaned[model.per.name] = _level_key(_cell(model, model.per.name))
        in_segment = _conditions(model.per.name, model.per.slots(), model.per.levels, len(model.per.levels))

    terms = [f"CAST({sql.double(model.form.intercept)} AS DOUBLE PRECISION)", *model.form.sql_terms(features)]
    margin = f"{sql.added(terms)}\n  - ({model.decision.sql_threshold(in_segment)})"

    kept = {f"kept: {name}": name for name in keep}
    cleaned |= {alias: _cell(model, name) for alias, name in kept.items()}
    cleaned[_PLACE] = "ROW_NUMBER() OVER ()"
    scored = {"score": margin} | {alias: _of(alias) for alias in (*kept, _PLACE)}
    decided = {"score": _of("score"), "prediction": _prediction(model)}
    decided |= {f"kept_{name}" if name.lower() in decided else name: _of(alias) for alias, name in kept.items()}

    source = ".".join(sql.identifier(name) for name in (schema, table) if name)
    # Without this, SQLite and PostgreSQL would clean a column, and add up the score, again wherever it is named.
    steps = [
        f"rocfront_cleaned AS MATERIALIZED (\n{_select(cleaned, source)}\n)",
        f"rocfront_scored AS MATERIALIZED (\n{_select(scored, 'rocfront_cleaned')}\n)",
    ]
    query = f"WITH {', '.join(steps)}\n{_select(decided, 'rocfront_scored')}\nORDER BY {_of(_PLACE)}"
    return f"-- Written by rocfront {__version__}. A row is positive where its score is above 0.\n{query}\n"


def _select(columns: dict[str, str], source: str) -> str:
    # The alias matters: SQLite reads an unknown bare "name" as text, and would score it 0.
    items = [f"{value} AS {sql.identifier(name)}" for name, value in columns.items()]
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"


def _of(name: str) -> str:
    return f"t.{sql.identifier(name)}"


def _cell(model: SavedModel, name: str) -> str:
    return _of(model.headings.get(name, name))


def _prediction(model: SavedModel) -> str:
    negative, positive, undecided = map(sql.string, model.answers)
    flagged = (f"{_of('score')} > 0", positive)
    if not model.may_abstain:
        return sql.case([flagged], negative)
    cleared = (f"{_of('score')} <= {sql.double(-model.decision.grey_width)}", negative)
    return sql.case([flagged, cleared], undecided)


def _value(cell: str, column: NumericColumn, na: Sequence[str]) -> str:
    """NULL for a gap, and an error for any other word."""
    text = f"CAST({cell} AS TEXT)"
    # A column of 0 and 1 may be stored as booleans, which PostgreSQL casts to a number only by way of text.
    may_be_boolean = column.fill in (0, 1, None)
    value = f"CAST({text if may_be_boolean else cell} AS DOUBLE PRECISION)"
    for code in missing_codes(na):
        value = f"NULLIF({value}, {sql.double(code)})"

    # SQLite would cast a word to 0 and "5%" to 5, and has no way to refuse but an overflow.
    error = f"CAST({text} AS DOUBLE PRECISION) + ABS(0 * LENGTH({text}) - 9223372036854775807 - 1)"
    has_digits = f"SUBSTR(LTRIM({text}, ' +-.'), 1, 1) BETWEEN '0' AND '9'"
    # Nested, because DuckDB takes seven times as long to plan a wide query whose conditions have AND.
    number = sql.case([(_ends_as_a_number(text), value)], error)

    word = _level_key(cell)
    gaps = ", ".join(map(sql.string, dict.fromkeys([*missing_words(na), *MISSING_NUMBERS])))
    branches = [(has_digits, number), (f"{word} IN ({gaps})", "NULL")]
    if may_be_boolean:
        branches += [(f"{word} IN ('true', 'yes')", "1e0"), (f"{word} IN ('false', 'no')", "0e0")]
    return sql.case(branches, error)


def _ends_as_a_number(text: str) -> str:
    """Whether nothing follows the sign, the digits and the point, or only an exponent."""
    rest = f"TRIM({text})"
    for characters in ("+-", digits, ".", digits):
        rest = f"LTRIM({rest}, '{characters}')"
    return f"LOWER(SUBSTR({rest} || 'e', 1, 1)) = 'e'"


def _number_features(column: NumericColumn) -> list[SqlFeature]:
    cell = _of(column.name)
    value = cell if column.fill is None else f"COALESCE({cell}, {sql.double(column.fill)})"
    if column.log_floor is not None:
        floor = sql.double(column.log_floor)
        value = f"LN({sql.case([(f'{value} > {floor}', value)], floor)})"

    features = [SqlFeature(value)]
    if column.indicator:
        features.append(SqlFeature.indicator(f"{cell} IS NULL"))
    return features


def _level_key(cell: str, *, cased: bool = False) -> str:
    text = f"TRIM(CAST({cell} AS TEXT))"
    return f"COALESCE({text if cased else f'LOWER({text})'}, '')"


def _level_features(column: CategoricalColumn, na: Sequence[str]) -> list[SqlFeature]:
    slots = column.slots()
    count = len(column.levels) + bool(column.rare)
    if column.cased:
        conditions = [_among(column.name, [key for key in slots if slots[key] == slot]) for slot in range(count)]
    else:
        conditions = _conditions(column.name, slots, [*column.levels, *column.rare], count)
    if column.indicator:
        gaps = [form for word in missing_words(na) for form in ((word, word.upper()) if column.cased else (word,))]
        conditions.append(_among(column.name, [gap for gap in gaps if gap not in slots]))
    return [SqlFeature.indicator(condition) for condition in conditions]


def _conditions(name: str, slots: dict[str, int], levels: list[str], count: int) -> list[str]:
    """For each slot from 0, the condition under which a cleaned cell names it."""
    spelling = {level_key(level): level for level in levels}
    forms = defaultdict[int, list[str]](list)
    for key, slot in slots.items():
        forms[slot] += _forms(key, spelling.get(key, key))
    return [_among(name, forms[slot]) for slot in range(count)]


def _among(name: str, texts: Iterable[str]) -> str:
    return f"{_of(name)} IN ({', '.join(map(sql.string, texts))})"


def _forms(key: str, spelling: str) -> list[str]:
    """What a level may look like after an engine's CAST and LOWER.

    SQLite lowers only ASCII letters. The others lower letter by letter, which Python does not do for İ or a final Σ.
    A DECIMAL column pads its numbers with zeros.
    """
    forms = [key, spelling.lower()]
    for written in (spelling, key.upper(), key.title()):
        forms.append("".join(letter.lower() if letter.isascii() else letter for letter in written))
        forms.append("".join(letter.lower()[0] for letter in written))
    if re.fullmatch(r"-?\d+(\.\d+)?", key):
        whole, _, decimals = key.partition(".")
        forms += [f"{whole}.{decimals:0<{places}}" for places in range(1, _MOST_DECIMALS + 1)]
    return list(dict.fromkeys(forms))
