"""One SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share: clean the columns, score them, and decide."""

from collections.abc import Iterable, Sequence

from rocfront._version import __version__
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.scorer import Form, NoSqlError, SqlFeature
from rocfront.model.exports import alarm_sql
from rocfront.model.saved_model import SavedModel
from rocfront.tables.options import gaps_in

# An engine may hand on a step's rows in any order, so each carries its place.
_PLACE = "rocfront: place"
_CLEARING = "rocfront: clear up to"


def to_sql(model: SavedModel, table: str = "data", schema: str | None = None, keep: Sequence[str] = ()) -> str:
    """A query that gives each row of ``table`` its ``score`` and ``prediction``, beside the columns to ``keep``."""
    cleaned, features, unfamiliar = {}, [], []
    steps: list[sql.Step] = []
    for column in model.encoding.columns:
        na = gaps_in(column.name, model.na)
        cleaned[column.name] = column.sql_cleaned(model.sql_cell(column.name), na)
        steps += column.sql_lookups(sql.field(column.name), na)
        features += column.sql_features(sql.field(column.name), na)
        unfamiliar += column.sql_unfamiliar(sql.field(column.name), na)
    joint_steps, joint_features = model.encoding.sql_joint()
    steps, features = steps + joint_steps, features + joint_features
    steps += model.form.sql_steps(features)
    if model.encoding.needs_a_value:
        gaps = [features[place].value for place in model.encoding.gap_features()]
        unfamiliar.append(f"{sql.added(gaps)} = {len(gaps)}")

    in_segment = []
    if model.per is not None and model.decision.by_segment:
        segments = model.per.as_column
        cleaned[segments.name] = segments.sql_cleaned(model.sql_cell(segments.name), ())
        in_segment = [condition for _, condition in sorted(segments.sql_conditions(sql.field(segments.name)).items())]

    def by_cut(values: Iterable[float]) -> str:
        *own, otherwise = map(sql.double, values)
        return sql.case(zip(in_segment, own, strict=True), otherwise)

    kept = {f"kept: {name}": name for name in keep}
    cleaned |= {alias: model.sql_cell(name) for alias, name in kept.items()}
    of_alarms = alarm_sql.cleaned(model)
    cleaned |= of_alarms
    cleaned[_PLACE] = "ROW_NUMBER() OVER ()"

    cuts = model.decision.cuts
    margin = f"{_score(model.form, features)}\n  - ({by_cut(cut.upper for cut in cuts)})"
    scored = {"score": sql.case([(condition, "NULL") for condition in unfamiliar], margin)}
    if model.may_abstain:
        scored[_CLEARING] = by_cut(-cut.width for cut in cuts)
    scored |= {alias: sql.field(alias) for alias in (*kept, *of_alarms, _PLACE)}

    decided = {"score": sql.field("score"), "prediction": _prediction(model)}
    if of_alarms:
        decided["alarm"] = alarm_sql.rings(model, sql.field("score"), sql.field(_PLACE))
    decided |= {f"kept_{name}" if name.lower() in decided else name: sql.field(alias) for alias, name in kept.items()}

    source = ".".join(sql.identifier(name) for name in (schema, table) if name)
    tables, last = [_kept("rocfront_cleaned", _select(cleaned, source))], "rocfront_cleaned"
    for number, step in enumerate(steps, 1):
        name = f"rocfront_step_{number}"
        tables, last = [*tables, *_tables(step, name, last)], name
    tables.append(_kept("rocfront_scored", _select(scored, last)))
    query = f"WITH {', '.join(tables)}\n{_select(decided, 'rocfront_scored')}\nORDER BY {sql.field(_PLACE)}"
    return f"-- Written by rocfront {__version__}. A row is positive where its score is above 0.\n{query}\n"


def _kept(name: str, select: str) -> str:
    """Unless a step is kept, SQLite and PostgreSQL work its values out again wherever they are named."""
    return f"{name} AS MATERIALIZED (\n{select}\n)"


def _tables(step: sql.Step, name: str, source: str) -> list[str]:
    """The tables, of which the last is ``name``, that add a step's values to the rows of ``source``."""
    if isinstance(step, sql.Computed):
        return [_kept(name, _select(step.values, source).replace("SELECT", "SELECT t.*,", 1))]

    cells = [f"cell_{place}" for place in range(1, len(step.fields) + 1)]
    lines = ",\n".join(f"({', '.join(line)})" for line in step.lines)
    found = ", ".join(f"l.{cell} AS {sql.identifier(field)}" for cell, field in zip(cells, step.fields, strict=True))
    return [
        _kept(f"{name}_lines (wanted, {', '.join(cells)})", f"VALUES\n{lines}"),
        _kept(name, f"SELECT t.*, {found}\nFROM {source} AS t LEFT JOIN {name}_lines AS l ON l.wanted = {step.key}"),
    ]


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


def _prediction(model: SavedModel) -> str:
    negative, positive, undecided = map(sql.string, model.answers)
    flagged = (f"{sql.field('score')} > 0", positive)
    if not model.may_abstain:
        return sql.case([flagged], negative)
    cleared = (f"{sql.field('score')} <= {sql.field(_CLEARING)}", negative)
    return sql.case([flagged, cleared], undecided)
