"""One SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share: clean the columns, score them, and decide."""

from collections.abc import Iterable, Sequence

from rocfront._version import __version__
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.scorer import Form, NoSqlError, SqlFeature
from rocfront.model.saved_model import SavedModel
from rocfront.tables.options import gaps_in

# An engine may hand on a step's rows in any order, so each carries its place.
_PLACE = "rocfront: place"
_CLEARING = "rocfront: clear up to"


def to_sql(model: SavedModel, table: str = "data", schema: str | None = None, keep: Sequence[str] = ()) -> str:
    """A query that gives each row of ``table`` its ``score`` and ``prediction``, beside the columns to ``keep``."""
    cleaned, features, unfamiliar = {}, [], []
    for column in model.encoding.columns:
        na = gaps_in(column.name, model.na)
        cleaned[column.name] = column.sql_cleaned(_cell(model, column.name), na)
        features += column.sql_features(_of(column.name), na)
        unfamiliar += column.sql_unfamiliar(_of(column.name), na)
    if model.encoding.needs_a_value:
        gaps = [features[place].value for place in model.encoding.gap_features()]
        unfamiliar.append(f"{sql.added(gaps)} = {len(gaps)}")

    in_segment = []
    if model.per is not None and model.decision.by_segment:
        segments = model.per.as_column
        cleaned[segments.name] = segments.sql_cleaned(_cell(model, segments.name), ())
        in_segment = [condition for _, condition in sorted(segments.sql_conditions(_of(segments.name)).items())]

    def by_cut(values: Iterable[float]) -> str:
        *own, otherwise = map(sql.double, values)
        return sql.case(zip(in_segment, own, strict=True), otherwise)

    kept = {f"kept: {name}": name for name in keep}
    cleaned |= {alias: _cell(model, name) for alias, name in kept.items()}
    cleaned[_PLACE] = "ROW_NUMBER() OVER ()"

    cuts = model.decision.cuts
    margin = f"{_score(model.form, features)}\n  - ({by_cut(cut.upper for cut in cuts)})"
    scored = {"score": sql.case([(condition, "NULL") for condition in unfamiliar], margin)}
    if model.may_abstain:
        scored[_CLEARING] = by_cut(-cut.width for cut in cuts)
    scored |= {alias: _of(alias) for alias in (*kept, _PLACE)}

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


def _score(form: Form, features: Sequence[SqlFeature]) -> str:
    try:
        return sql.added([f"CAST({sql.double(form.intercept)} AS DOUBLE PRECISION)", *form.sql_terms(features)])
    except NoSqlError as tag:
        raise InputError(
            f"Only linear, spline, scorecard and tree rules go to SQL, and this is a {tag} rule. "
            "Use --format python, or fit again with --basis spline or --basis trees."
        ) from None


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
    cleared = (f"{_of('score')} <= {_of(_CLEARING)}", negative)
    return sql.case([flagged, cleared], undecided)
