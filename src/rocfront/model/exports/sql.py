"""One SELECT, made in the SQL that SQLite, DuckDB and PostgreSQL share: clean the columns, score them, and decide."""

from collections.abc import Iterable, Sequence
from typing import cast

from rocfront._version import __version__
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError, one_of
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Form, NoSqlError, SqlFeature
from rocfront.model.exports import alarm_sql
from rocfront.model.exports.dialects import BYTES, COLUMNS, DIALECTS, PORTABLE, STEPS
from rocfront.model.exports.export import Export
from rocfront.model.exports.reasons import Reasons
from rocfront.model.saved_model import SavedModel
from rocfront.tables.options import missing_spellings

# An engine may hand on a step's rows in any order, so each carries its place.
_PLACE = "rocfront: place"
_SCORE, _RISK, _POINTS, _CLEARING = "rocfront: score", "rocfront: risk", "rocfront: points", "rocfront: clear up to"


def to_sql(
    model: SavedModel,
    table: str = "data",
    schema: str | None = None,
    keep: Sequence[str] = (),
    dialect: str | None = None,
    probability: Additive | None = None,
    *,
    iso_dates: bool = False,
    reasons: Reasons | None = None,
) -> Export:
    """A query that gives each row of ``table`` its ``score`` and ``prediction``, beside the columns to ``keep``.

    ``probability`` maps a risk to log-odds. Without a ``dialect``, the query runs in SQLite, DuckDB and PostgreSQL.
    """
    engines = PORTABLE if dialect is None else [DIALECTS[one_of("--dialect", dialect, DIALECTS)]]
    columns = model.encoding.columns
    findings = [finding for column in columns for finding in column.check_typed_export(iso_dates=iso_dates)]
    source = ".".join(map(sql.identifier, [*(schema.split(".") if schema else ()), table]))
    if probability is None and reasons is None and _is_one_cut_off(model) and not engines[0].takes_words_for_zero:
        query, sizes = _one_cut_off(model, source, keep), {COLUMNS: 1 + len(keep), STEPS: 1}
    else:
        query, sizes = _in_steps(model, source, keep, probability, reasons)

    header = f"-- Written by rocfront {__version__}. A row is positive where its score is above 0."
    lists = {model.heading(column.name) for column in columns if column.takes_lists}
    text = f"{header}\n{engines[0].written(query, lists)}\n"
    findings += [finding for engine in engines for finding in engine.check(sizes | {BYTES: len(text.encode())})]
    if engines[0].hides_offsets:
        findings += [finding for column in columns for finding in column.check_session_zone()]
    return Export(text, findings)


def _is_one_cut_off(model: SavedModel) -> bool:
    """Whether the whole rule is that one column of plain numbers is above a value, or below it."""
    (column, *others), form = model.encoding.columns, model.form
    is_as_it_stands = isinstance(form, Linear) and not form.intercept and abs(form.coef[0]) == 1
    has_more = others or model.threshold_parts or model.calendar or missing_spellings(column.name, model.na)
    return column.is_bare_marker and is_as_it_stands and not has_more


def _one_cut_off(model: SavedModel, source: str, keep: Sequence[str]) -> str:
    cell, cut = model.sql_cell(model.encoding.names[0]), model.decision.cut
    # In SQLite a word is greater than any number, and elsewhere NaN is. By way of text, a REAL keeps its decimals.
    is_a_number = f"{cell} < CAST(1e308 AS DOUBLE PRECISION)"
    value = f"CAST(CAST({cell} AS TEXT) AS DOUBLE PRECISION)"
    is_rising = cast("Linear", model.form).coef[0] > 0
    margin = f"{value} - {sql.double(cut.upper)}" if is_rising else f"{sql.double(-cut.upper)} - {value}"

    kept = {f"kept: {name}": model.sql_cell(name) for name in keep}
    scored = _select({"score": sql.case([(is_a_number, margin)], "NULL"), **kept}, source)
    decided = {"score": sql.field("score"), "prediction": _prediction(model, sql.double(0.0 - cut.width))}
    return f"WITH rocfront_scored AS (\n{scored}\n)\n{_select(_with_kept(decided, keep), 'rocfront_scored')}"


def _with_kept(decided: dict[str, str], keep: Sequence[str]) -> dict[str, str]:
    return decided | {f"kept_{name}" if name.lower() in decided else name: sql.field(f"kept: {name}") for name in keep}


def _in_steps(
    model: SavedModel, source: str, keep: Sequence[str], probability: Additive | None, reasons: Reasons | None
) -> tuple[str, dict[str, int]]:
    """The query of any rule, and its sizes."""
    kept = {f"kept: {name}": name for name in keep}
    carried = {alias: model.sql_cell(name) for alias, name in kept.items()} | alarm_sql.cleaned(model)
    carried[_PLACE] = "ROW_NUMBER() OVER ()"
    cleaned, steps, scored = _scoring(model, reasons)
    if probability is not None:
        scored[_RISK] = model.form.sql_risk(sql.field(_SCORE))
    if model.form.shows_points:
        scored[_POINTS] = f"-{sql.field(_SCORE)}"
    scored |= {alias: sql.field(alias) for alias in carried}

    decided = {"score": sql.field("score"), "prediction": _prediction(model, sql.field(_CLEARING))}
    if model.form.shows_points:
        decided["points"] = sql.case([(f"{sql.field('score')} IS NOT NULL", sql.field(_POINTS))], "NULL")
    timing, later_steps = model.timing, list[sql.Computed]()
    if timing is not None:
        later_steps, decided["alarm"] = alarm_sql.raised(timing, sql.field("score"), sql.field(_PLACE))
    if probability is not None:
        decided["probability"] = _probability(probability)
    for heading in reasons.headings if reasons else ():
        decided[heading] = sql.case([(f"{sql.field('score')} IS NOT NULL", sql.field(heading))], "NULL")
    decided = _with_kept(decided, keep)

    tables = [_kept("rocfront_cleaned", _select(cleaned | carried, source))]
    last = _add_steps(tables, steps, "rocfront_cleaned", "rocfront_step")
    tables.append(_kept("rocfront_scored", _select(scored, last)))
    last = _add_steps(tables, later_steps, "rocfront_scored", "rocfront_later")
    query = f"WITH {', '.join(tables)}\n{_select(decided, last)}\nORDER BY {sql.field(_PLACE)}"
    columns = len(cleaned | carried) + sum(len(step.fields) for step in steps)
    return query, {COLUMNS: columns, STEPS: len(tables)}


def _scoring(model: SavedModel, reasons: Reasons | None) -> tuple[dict[str, str], list[sql.Step], dict[str, str]]:
    """The three stages of the query: the cleaned cells, the steps to the score, and the score less its threshold."""
    cleaned, features, unfamiliar = {}, [], []
    steps: list[sql.Step] = []
    for column in model.encoding.columns:
        na = missing_spellings(column.name, model.na)
        cleaned[column.name] = column.sql_cleaned(model.sql_cell(column.name), na)
        steps += column.sql_steps(sql.field(column.name), na)
        features += column.sql_features(sql.field(column.name), na)
        unfamiliar += column.sql_unfamiliar(sql.field(column.name), na)
    joint_steps, joint_features = model.encoding.sql_joint()
    features += joint_features
    steps += [*joint_steps, *_score_steps(model.form, features)]
    if model.encoding.needs_a_value:
        missing = [features[place].value for place in model.encoding.missing_indicators()]
        unfamiliar.append(f"{sql.added(missing)} = {len(missing)}")

    is_level = []
    for segments in (part.as_column for part in model.threshold_parts):
        cleaned[segments.name] = segments.sql_cleaned(model.sql_cell(segments.name), ())
        is_level.append([each for _, each in sorted(segments.sql_conditions(sql.field(segments.name)).items())])
    combinations = model.per.places if model.per and is_level else []
    in_segment = [" AND ".join(own[at] for own, at in zip(is_level, each, strict=True)) for each in combinations]

    def by_cut(values: Iterable[float]) -> str:
        *own, otherwise = map(sql.double, values)
        return sql.case(zip(in_segment, own, strict=True), otherwise)

    cuts = model.decision.cuts
    margin = f"{sql.field(_SCORE)} - ({by_cut(cut.upper for cut in cuts)})"
    scored = {"score": sql.case([(condition, "NULL") for condition in unfamiliar], margin)}
    if model.may_abstain:
        scored[_CLEARING] = by_cut(-cut.width for cut in cuts)
    if reasons is not None:
        cleaned |= reasons.sql_written()
        steps += reasons.sql_steps(features)
        scored |= reasons.sql_phrases()
    return cleaned, steps, scored


def _kept(name: str, select: str) -> str:
    """A materialised step. SQLite and PostgreSQL would otherwise compute its values again wherever they are named."""
    return f"{name} AS MATERIALIZED (\n{select}\n)"


def _add_steps(tables: list[str], steps: Sequence[sql.Step], source: str, prefix: str) -> str:
    """Append the tables of some steps that start from ``source``, and return the name of the last."""
    for number, step in enumerate(steps, 1):
        name = f"{prefix}_{number}"
        tables += _tables(step, name, source)
        source = name
    return source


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


def _score_steps(form: Form, features: Sequence[SqlFeature]) -> list[sql.Step]:
    try:
        score = sql.added([f"CAST({sql.double(form.intercept)} AS DOUBLE PRECISION)", *form.sql_terms(features)])
        return [*form.sql_steps(features), sql.Computed({_SCORE: score})]
    except NoSqlError as tag:
        raise InputError(
            f"Only linear, spline, scorecard and tree rules go to SQL, and this is a {tag} rule. "
            "Use --format python or onnx, or fit again with --basis spline or --basis trees."
        ) from None


def _select(columns: dict[str, str], source: str) -> str:
    # The alias matters: SQLite reads an unknown bare "name" as text, and would score it 0.
    items = [f"{value} AS {sql.identifier(name)}" for name, value in columns.items()]
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"


def _prediction(model: SavedModel, clearing: str) -> str:
    negative, positive, undecided = map(sql.string, model.answers)
    flagged = (f"{sql.field('score')} > 0", positive)
    if not model.may_abstain:
        return sql.case([flagged], negative)
    cleared = (f"{sql.field('score')} <= {clearing}", negative)
    return sql.case([flagged, cleared], undecided)


def _probability(curve: Additive) -> str:
    log_odds = f"{sql.double(curve.intercept)} + {curve.sql_term(0, sql.field(_RISK))}"
    return sql.case([(f"{sql.field('score')} IS NOT NULL", f"1e0 / (1e0 + EXP(-({log_odds})))")], "NULL")
