"""``fit``, ``compare``, ``markers`` and ``inspect``, and the reader behind them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import pyarrow as pa
from msgspec import structs

from rocfront.api.arguments import given_to, python_call, requested, with_keywords_of
from rocfront.api.model import Model
from rocfront.api.results import Comparison, Inspection, Markers, Plan
from rocfront.core.ground.errors import InputError, rate_of
from rocfront.core.learning.recipe import Recipe
from rocfront.jobs.compare import compare_table
from rocfront.jobs.fit import fit_table
from rocfront.jobs.inspect import inspect_table, typed_table
from rocfront.jobs.markers import markers_of_table
from rocfront.jobs.opening import opened
from rocfront.jobs.plan import planned_for
from rocfront.jobs.settings import Settings
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.options.declaration import switch
from rocfront.options.request import DaskOptions, Request, Share
from rocfront.report.findings import warn
from rocfront.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class _FitKeywords(DaskOptions, Request):
    progress: Annotated[bool, switch("Show progress on standard error.")] = False


@with_keywords_of(_FitKeywords)
def fit(data: Any, y: Any = None, **keywords: Any) -> Model:
    """Find the best rule for an objective, as ``rocfront fit`` does. Each of its flags is a keyword here.

    Parameters
    ----------
    data
        A path, a list of paths, a data frame (pandas, polars, Arrow or Dask), or a matrix.
    y
        The labels of rows in memory, if they are not the column ``target``.
    {keywords}

    Returns
    -------
    Model
        The rule, with its certificate and its estimated rates.

    Examples
    --------
    >>> model = rf.fit("mail.csv", target="label", positive="spam", max_fpr=0.05)
    >>> model.predict("new_mail.csv")
    """
    dask = {keyword: keywords.pop(keyword, None) for keyword in ("workers", "scheduler")}
    with python_call(keywords.pop("progress", False)):
        data, request = requested(data, y, keywords)
        settings = Settings.of(request)
        with opened(data, request, **dask) as runner:
            saved = _with_typed_labels(fit_table(runner, settings, baselines=True), runner.table)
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
    keywords = given_to(locals(), "data", "y", "methods", "splits", "max_fpr", "progress")
    with python_call(progress):
        data, request = requested(data, y, keywords)
        if isinstance(methods, str):
            methods = [methods]
        if isinstance(methods, Mapping):
            methods = {title: _method(method) for title, method in methods.items()}
        elif methods is not None and not all(isinstance(method, str) for method in methods):
            raise InputError("methods lists names. To compare a classifier, give a mapping from titles to methods.")
        with opened(data, request) as runner:
            comparison = compare_table(runner, request, methods, splits, rate_of("max_fpr", max_fpr))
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
    order: Mapping[str, Sequence[str]] | None = None,
    group: str | None = None,
    independent: bool = False,
    **reading: Any,
) -> Markers:
    """Each numeric or ordered column as a diagnostic test by itself, as ``rocfront markers`` judges them."""
    keywords = given_to(locals(), "data", "y", "min_specificity")
    with python_call():
        data, request = requested(data, y, keywords)
        floor = rate_of("min_specificity", min_specificity)
        with opened(data, request) as runner:
            study = markers_of_table(runner, request, floor)
    warn(study.reading.warnings)
    return Markers(study)


def plan(
    *,
    max_fpr: Share = None,
    min_tpr: Share = None,
    min_specificity: Share = None,
    min_sensitivity: Share = None,
    min_precision: Share = None,
    min_ppv: Share = None,
    min_npv: Share = None,
    max_flagged: Share = None,
    prevalence: Share = None,
    max_alarms: str | None = None,
    hold_off: Any = None,
    on_delay: Any = None,
    segments: int | None = None,
    own_thresholds: bool = False,
    guarantee: str = "exact",
    confidence: Share = None,
    width: Share = None,
) -> Plan:
    """Count the rows that a guarantee takes, or a study, as ``rocfront plan`` does.

    Parameters
    ----------
    max_fpr, min_tpr, min_specificity, min_sensitivity, min_precision, min_ppv, min_npv, max_flagged
        The limits, each as a share such as 0.05 or "5%", as for ``rf.fit``. Several may be given together.
    prevalence
        The share of positives at which a budget, a precision or an NPV is to hold.
    max_alarms, hold_off, on_delay
        A limit on false alarms, such as "2/day", and the timing of the alarm, as for ``rf.fit``.
    segments, own_thresholds
        How many levels the limit is to hold in, and whether each has a threshold of its own.
    guarantee, confidence
        "exact", "cross-validated" or "average"; and the chance that the limit holds, by default 95%.
    width
        Size a study whose intervals are this wide, if the sensitivity and specificity are as given.

    Examples
    --------
    >>> rf.plan(max_fpr=0.01).parts[0].rows
    299
    """
    keywords = {name: value for name, value in locals().items() if name not in ("segments", "width")}
    with python_call():
        return Plan(planned_for(Request.of(keywords), segments, width))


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
    data, request = requested(data, None, given_to(locals(), "data"))
    with python_call(), opened(data, request) as runner:
        return Inspection(inspect_table(runner, request))


def read_table(data: Any, *, categorical: str | Iterable[str] | None = None, **reading: Any) -> Any:
    """Read files as the commands do, into a ``pyarrow.Table``: float64 for numeric columns, text for the rest.

    Everything is detected. Where a file is ambiguous, the error names the option that settles it:
    ``delimiter``, ``decimal``, ``encoding``, ``header``, ``sheet``, ``quotes`` or ``na``. Use the result's
    ``to_pandas()``, or ``polars.from_arrow``, for a data frame.
    """
    data, request = requested(data, None, given_to(locals(), "data"))
    with python_call(), opened(data, request) as runner:
        typed, read = typed_table(runner, request)

    warn([*read.warnings, *read.notes])
    return typed
