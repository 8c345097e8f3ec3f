"""``fit``, ``compare``, ``markers`` and ``inspect``, and the reader behind them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
from msgspec import structs

from rocfront.api.arguments import fields_of, labelled, names, python_call, read_options, stated_objective
from rocfront.api.model import Model
from rocfront.api.results import Comparison, Inspection, Markers
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError, rate_of
from rocfront.core.learning.recipe import Recipe
from rocfront.core.textbook.rates import RatesLike
from rocfront.dataset.cluster import runner_for
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.jobs.compare import compare_table
from rocfront.jobs.fit import fit_table
from rocfront.jobs.inspect import inspect_table, typed_table
from rocfront.jobs.markers import markers_of_table
from rocfront.jobs.settings import FitOptions, Settings
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.report.findings import warn
from rocfront.tables.table import Table, open_table


def fit(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
    where: str | Iterable[str] | None = None,
    normal_only: bool = False,
    amount: str | None = None,
    objective: Objective | None = None,
    method: str | None = None,
    basis: str | None = None,
    rates: RatesLike | None = None,
    shrinkage: float | str | None = None,
    guarantee: str | None = None,
    confidence: float | None = None,
    group: str | None = None,
    weight: str | None = None,
    categorical: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    per: str | None = None,
    own_thresholds: bool = False,
    time: str | None = None,
    time_format: str | None = None,
    score: str | None = None,
    low_is_positive: bool = False,
    columns: str | Iterable[str] | None = None,
    max_columns: int | None = None,
    monotone: Mapping[Any, str] | None = None,
    log: str | Iterable[str] | None = None,
    keep_case: str | Iterable[str] | None = None,
    text: str | Iterable[str] | None = None,
    special: Mapping[Any, Any] | Iterable[str] | None = None,
    independent: bool = False,
    min_level_rows: int | None = None,
    min_band: float | str | None = None,
    bands: Mapping[Any, Iterable[float]] | Iterable[str] | None = None,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
    **options: Any,
) -> Model:
    """``rocfront fit`` on a path, a list of paths, a data frame (pandas, polars, Arrow, Dask) or a matrix.

    The labels are the column ``target``, or ``y``. Every flag of the command is a keyword here, with the
    same default: so the objective is ``objective=MaxFPR(0.05)`` or ``max_fpr=0.05``, and the options of
    ``read_table`` apply. ``scheduler`` is an address or a Dask client.
    """
    keywords = dict(locals())
    with python_call(progress):
        objective = stated_objective(objective, options)
        data, roles = labelled(data, y, **keywords)
        settings = Settings.of(objective, FitOptions(**fields_of(FitOptions, keywords)), roles)
        with (
            open_table(data, read_options(options), roles.named) as table,
            runner_for(table, workers, scheduler) as runner,
        ):
            saved = _with_typed_labels(fit_table(runner, settings, baselines=True), table)

    warn(saved.record.warnings if saved.record else ())
    return Model(saved)


def _with_typed_labels(saved: SavedModel, table: Table) -> SavedModel:
    """Labels that came as numbers or booleans in memory go back as such. A file's labels are text."""
    source = table.sources[0]
    if source.path is not None or saved.labels.rest or saved.target is None:
        return saved
    kind = source.types[table.lookup.place(saved.target)]
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        return saved
    return structs.replace(saved, labels=Labels(*pa.array(saved.labels.texts).cast(kind).to_pylist()))


def compare(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
    where: str | Iterable[str] | None = None,
    methods: Sequence[str] | Mapping[str, Any] | None = None,
    splits: int = 20,
    max_fpr: float = 0.05,
    group: str | None = None,
    categorical: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    keep_case: str | Iterable[str] | None = None,
    text: str | Iterable[str] | None = None,
    independent: bool = False,
    seed: int = 0,
    progress: bool = False,
    **reading: Any,
) -> Comparison:
    """The empirical trade-off of several methods on the same repeated 70/30 splits.

    ``methods`` lists names such as "pareto", "kernel" or "logistic:spline". As a mapping it gives each method
    a title, and may hold scikit-learn classifiers, which are fitted to the encoded columns and labels 0 and 1.
    """
    keywords = dict(locals())
    with python_call(progress):
        data, roles = labelled(data, y, **keywords)
        if isinstance(methods, str):
            methods = [methods]
        if isinstance(methods, Mapping):
            methods = {title: _method(method) for title, method in methods.items()}
        elif methods is not None and not all(isinstance(method, str) for method in methods):
            raise InputError("methods lists names. To compare a classifier, give a mapping from titles to methods.")
        with open_table(data, read_options(reading), roles.named) as table:
            comparison = compare_table(
                Runner(table), roles, methods, splits, rate_of("max_fpr", max_fpr), independent=independent
            )
    warn(comparison.reading.warnings)
    return Comparison(comparison)


def _method(method: Any) -> str | Recipe:
    if isinstance(method, str):
        return method
    from rocfront.foreign import entrant  # Whoever has a classifier has loaded scikit-learn.

    return entrant(method)


def markers(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
    where: str | Iterable[str] | None = None,
    min_specificity: float | str = 0.9,
    columns: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    group: str | None = None,
    **reading: Any,
) -> Markers:
    """Each numeric or ordered column as a diagnostic test by itself, as ``rocfront markers`` judges them."""
    keywords = dict(locals())
    with python_call():
        data, roles = labelled(data, y, **keywords)
        floor = rate_of("min_specificity", min_specificity)
        with open_table(data, read_options(reading), roles.named) as table:
            study = markers_of_table(Runner(table), roles, floor)
    warn(study.reading.warnings)
    return Markers(study)


def inspect(
    data: Any,
    *,
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
    where: str | Iterable[str] | None = None,
    categorical: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] | None = None,
    text: str | Iterable[str] | None = None,
    **reading: Any,
) -> Inspection:
    """How a table is read, as ``rocfront inspect`` shows it."""
    data, roles = labelled(data, None, **locals())
    with python_call(), open_table(data, read_options(reading), roles.named) as table:
        return Inspection(inspect_table(Runner(table), roles))


def read_table(data: Any, *, categorical: str | Iterable[str] | None = None, **reading: Any) -> Any:
    """Read files as the commands do, into a ``pyarrow.Table``: float64 for numeric columns, text for the rest.

    Everything is detected. Where a file is ambiguous, the error names the option that settles it:
    ``delimiter``, ``decimal``, ``encoding``, ``header``, ``sheet``, ``quotes`` or ``na``. Use the result's
    ``to_pandas()``, or ``polars.from_arrow``, for a data frame.
    """
    roles = Roles(categorical=names(categorical, data))
    with python_call(), open_table(data, read_options(reading), roles.named) as table:
        typed, read = typed_table(Runner(table), roles)

    warn([*read.warnings, *read.notes])
    return typed
