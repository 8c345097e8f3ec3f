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
    """Fit the best two-class decision rule for an objective, as ``rocfront fit`` does.

    State one objective, such as ``max_fpr=0.05``: catch the most positives while flagging at most 5% of negatives.
    Without one, the rule makes the fewest errors. The function encodes the columns, chooses a method by
    cross-validation and, if the rows allow, sets the threshold on holdout rows so that the limit is guaranteed.

    Most calls need only ``target``, ``positive`` and the objective. The other keywords are the command's flags, and
    a rate may be written as 0.05 or as "5%".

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

    Raises
    ------
    InputError
        If the table cannot be read, the options contradict each other, or the rows are too few for the guarantee.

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
    """Compare several methods by their trade-off curves, as ``rocfront compare`` does.

    Every method is trained and tested on the same repeated 70/30 splits of the rows.

    Parameters
    ----------
    data
        A path, a list of paths, a data frame (pandas, polars, Arrow or Dask), a mapping of columns, or a
        matrix.
    y
        The labels of rows in memory, if they are not in the column ``target``.
    target
        The column of labels. By default it is the last column, if that has two values.
    positive
        The label to flag. By default it is one such as 1, "yes" or "fraud", or else the rarer.
    negative
        Use only the rows with this label or the positive one. It may be a list.
    where
        Use only the rows that meet these conditions, such as "site=north" or "age>=50".
    methods
        A list of names such as "pareto", "kernel" or "logistic:spline"; by default "pareto", "kernel", "lda"
        and "logistic". A mapping gives each method a title, and may also hold scikit-learn classifiers, which
        are fitted to the encoded columns and the labels 0 and 1.
    splits
        The number of splits, at least 2.
    max_fpr
        The false positive rate, on the test rows, at which the summary compares the methods.
    group
        A column such as a patient's id, whose rows are not independent. By default it is detected; "none" turns
        that off.
    categorical, text, ignore
        The columns to read as categorical, to read as free text, and to leave out.
    keep_case
        The columns whose levels are case-sensitive.
    independent
        Treat the rows as independent, even if they show autocorrelation.
    seed
        The random seed of the splits.
    progress
        Show progress on standard error.
    **reading
        Options for a file whose format is ambiguous, as for :func:`read_table`.

    Returns
    -------
    Comparison
        Each method's curve and rates. Print it for a table, or call its ``plot`` or ``report``.

    Examples
    --------
    >>> comparison = rf.compare("mail.csv", target="label", methods=["lda", "logistic:spline"], splits=5)
    >>> comparison.to_frame()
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
    """Evaluate each numeric or ordered column as a diagnostic test by itself, as ``rocfront markers`` does.

    Each column gets its AUC, its partial AUC, Youden's cut-off with the sensitivity and specificity there, and a
    paired test against the best column.

    Parameters
    ----------
    data
        A path, a list of paths, a data frame (pandas, polars, Arrow or Dask), a mapping of columns, or a
        matrix.
    y
        The labels of rows in memory, if they are not in the column ``target``.
    target
        The column of labels. By default it is the last column, if that has two values.
    positive
        The label to flag. By default it is one such as 1, "yes" or "fraud", or else the rarer.
    negative
        Use only the rows with this label or the positive one. It may be a list.
    where
        Use only the rows that meet these conditions, such as "site=north" or "age>=50".
    min_specificity
        The partial AUC is the area under the part of the ROC curve with at least this specificity.
    columns, ignore
        The only columns to evaluate, or the columns to leave out.
    order
        The levels of each ordered column, from the lowest, such as ``{"grade": ["low", "mid", "high"]}``.
    group
        A column such as a patient's id, whose rows are not independent. By default it is detected; "none" turns
        that off.
    independent
        Treat the rows as independent, even if they show autocorrelation.
    **reading
        Options for a file whose format is ambiguous, as for :func:`read_table`.

    Returns
    -------
    Markers
        Its ``markers`` holds the results by column, and ``best`` names the best column.

    Examples
    --------
    >>> study = rf.markers("study.csv", target="diagnosis", positive="cancer")
    >>> study.markers[study.best].auc
    """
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
    """Compute the sample size that a guarantee or a study needs, as ``rocfront plan`` does.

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

    Returns
    -------
    Plan
        Its ``parts`` give the number of rows that each limit needs. Print it for an explanation.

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
    """Show how a table is read, as ``rocfront inspect`` does.

    Use it before a fit to check the file's format, the classes, and the kind that each column is taken to be.

    Parameters
    ----------
    data
        A path, a list of paths, a data frame (pandas, polars, Arrow or Dask), a mapping of columns, or a
        matrix.
    target
        The column of labels. By default it is the last column, if that has two values.
    positive
        The label to flag. By default it is one such as 1, "yes" or "fraud", or else the rarer.
    negative
        Use only the rows with this label or the positive one. It may be a list.
    where
        Use only the rows that meet these conditions, such as "site=north" or "age>=50".
    categorical, text, ignore
        The columns to read as categorical, to read as free text, and to leave out.
    **reading
        Options for a file whose format is ambiguous, as for :func:`read_table`.

    Returns
    -------
    Inspection
        The format of each file, the classes, and each column's kind, number of missing values and the reason
        for its kind.

    Examples
    --------
    >>> rf.inspect("mail.csv", target="label").to_frame()
    """
    data, request = requested(data, None, given_to(locals(), "data"))
    with python_call(), opened(data, request) as runner:
        return Inspection(inspect_table(runner, request))


def read_table(data: Any, *, categorical: str | Iterable[str] | None = None, **reading: Any) -> Any:
    """Read a table as the commands do, with its format detected.

    If a file is ambiguous, the error names the option that settles it.

    Parameters
    ----------
    data
        A path or a list of paths: text, Parquet, Feather, Excel, Stata, SPSS, SAS, ARFF or JSON.
    categorical
        The columns to keep as text, even if they hold numbers.
    **reading
        Any of ``delimiter``, ``decimal``, ``encoding``, ``header``, ``sheet``, ``quotes`` and ``na``, which
        overrule what is detected. :func:`fit` describes each.

    Returns
    -------
    pyarrow.Table
        Numeric columns are float64, and the rest are text. For a data frame, call its ``to_pandas()`` or pass
        it to ``polars.from_arrow``.

    Examples
    --------
    >>> frame = rf.read_table("mail.csv", na="unknown").to_pandas()
    """
    data, request = requested(data, None, given_to(locals(), "data"))
    with python_call(), opened(data, request) as runner:
        typed, read = typed_table(runner, request)

    warn([*read.warnings, *read.notes])
    return typed
