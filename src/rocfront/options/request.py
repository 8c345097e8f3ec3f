"""Everything that a user may say about a fit. Each field is a flag of the commands and a keyword of ``rf.fit``."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated as A
from typing import Any, Self

from rocfront.core.ground.errors import InputError
from rocfront.options import declaration as d
from rocfront.options.declaration import Option, Section, options_of
from rocfront.options.spelling import flag, in_place_of


class NoColumn(str):
    """As the target or the group, this says that there is no such column and that none is to be guessed.

    Users write it as "none". It has a type of its own, since a table may have a column of that name.
    """


NONE = NoColumn("none")

WEIGHT_KINDS = ("sampling", "counts")

Share = str | float | None


@dataclass(frozen=True, kw_only=True)
class RateLimitOptions:
    """The options that state a limit on a share of rows."""

    max_fpr: A[
        Share,
        Option("RATE", "Limit the false positive rate: flag at most this share of negatives, as 0.05 or 5%."),
        Section.MAIN,
    ] = None
    min_tpr: A[
        Share,
        Option(
            "RATE",
            "Require this true positive rate (recall). With --max-fpr, rows between two thresholds are undecided.",
        ),
        Section.MAIN,
    ] = None
    min_specificity: A[
        Share, Option("RATE", "Require this true negative rate: the complement of --max-fpr."), Section.OBJECTIVES
    ] = None
    min_sensitivity: A[Share, Option("RATE", "The same as --min-tpr."), Section.OBJECTIVES] = None
    min_precision: A[
        Share,
        Option("RATE", "Require this precision: the share of flagged rows that are positive."),
        Section.OBJECTIVES,
    ] = None
    min_ppv: A[Share, Option("RATE", "The same as --min-precision."), Section.OBJECTIVES] = None
    min_npv: A[
        Share,
        Option("RATE", "Require this negative predictive value: the share of unflagged rows that are negative."),
        Section.OBJECTIVES,
    ] = None
    max_flagged: A[
        Share, Option("RATE", "Flag at most this share of all rows: a review budget."), Section.OBJECTIVES
    ] = None
    prevalence: A[
        Share,
        Option("RATE", "The share of positives in use. Costs, risks, a budget, precision and NPV depend on it."),
        Section.OBJECTIVES,
    ] = None


@dataclass(frozen=True, kw_only=True)
class LimitOptions(RateLimitOptions):
    """The options that state an objective with a limit in it."""

    max_alarms: A[
        str | None,
        Option("N/day", "Raise at most this many false alarms, such as 2/day. It needs --time."),
        Section.ALARMS,
    ] = None
    hold_off: A[
        Any,
        Option("TIME", "A flag this soon after another raises no new alarm. Default: 30min, or two steps."),
        Section.ALARMS,
    ] = None
    on_delay: A[
        Any, Option("TIME", "Raise an alarm only when every reading for this long was flagged."), Section.ALARMS
    ] = None


@dataclass(frozen=True, kw_only=True)
class LossOptions:
    """The options that state an objective without a limit."""

    cost_fp: A[float | None, d.number("COST", "The cost of a false positive. Default: 1."), Section.OBJECTIVES] = None
    cost_fn: A[float | None, d.number("COST", "The cost of a false negative. Default: 1."), Section.OBJECTIVES] = None
    minimax: A[
        bool,
        d.switch("Make the true positive and true negative rates equal, and as high as possible."),
        Section.OBJECTIVES,
    ] = False
    youden: A[bool, d.switch("Maximise Youden's index: sensitivity + specificity - 1."), Section.OBJECTIVES] = False
    f_beta: A[float | None, d.number("BETA", "Maximise the F-score: 1 for F1, 2 for F2."), Section.OBJECTIVES] = None


@dataclass(frozen=True, kw_only=True)
class ProofOptions:
    """The options that say how sure a limit is to be, and by how many thresholds it is kept."""

    guarantee: A[
        str | None,
        Option("KIND", "exact, cross-validated, average or none. Default: exact, if the rows allow."),
        Section.GUARANTEE,
    ] = None
    confidence: A[Share, Option("LEVEL", "The probability that the limit holds. Default: 95%."), Section.GUARANTEE] = (
        None
    )
    own_thresholds: A[bool, d.switch("Give each segment of --per a threshold of its own."), Section.GUARANTEE] = False


@dataclass(frozen=True, kw_only=True)
class ChoiceOptions(ProofOptions, LossOptions, RateLimitOptions):
    """The options that choose a point on a model's curve."""


@dataclass(frozen=True, kw_only=True)
class ObjectiveOptions(LossOptions, LimitOptions):
    """The options that state any objective."""

    frontier: A[
        bool, d.switch("Fit the whole trade-off curve, and pick a limit later with `choose`."), Section.MAIN
    ] = False
    cut_off: A[
        float | None,
        d.number_or_share("VALUE", "Flag a risk above this, such as 20%. With --score: this value or more."),
        Section.OBJECTIVES,
    ] = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """The options that choose rows, and say what columns are for."""

    target: A[
        str | None, d.column("The column of labels. Default: the last column, if it has two values."), Section.MAIN
    ] = None
    positive: A[
        Any,
        d.words("LABEL", "The label to flag. Default: one such as 1, yes or fraud, or else the rarer."),
        Section.MAIN,
    ] = ()
    negative: A[Any, d.words("LABEL", "Use only rows with this label or the positive one."), Section.ROWS] = ()
    where: A[
        Sequence[str],
        d.words("TEST", "Use only rows that meet a condition, such as site=north or 'age>=50'."),
        Section.ROWS,
    ] = ()
    normal_only: A[
        bool, d.switch("Detect anomalies: there is no target, and every training row is normal."), Section.ROWS
    ] = False
    amount: A[str | None, d.column("The money at stake in each row. Maximise the amount caught."), Section.ROWS] = None
    per: A[
        Sequence[str],
        d.several_columns("Keep the limit in each level (segment) of this column. Several columns are crossed."),
        Section.GUARANTEE,
    ] = ()
    score: A[
        Any,
        d.column("Find the cut-off of an existing marker or score. Several are combined.", repeats=True),
        Section.SCORE,
    ] = None
    risk: A[
        str | None,
        d.column("As --score, for another model's probabilities, which are not recalibrated."),
        Section.SCORE,
    ] = None
    time: A[
        str | None,
        d.column(
            "Dates or numbers that order the rows. Validation runs forward in time, and the latest rows are held out."
        ),
        Section.ROWS,
    ] = None
    time_format: A[
        str | None,
        d.word("FORMAT", "How to read ambiguous dates: dmy, mdy, ymd, or a pattern such as %d%m%y."),
        Section.ROWS,
    ] = None
    group: A[
        str | None,
        d.column("Rows that share a value, such as a patient's id, are never split. Default: detected. Or none."),
        Section.ROWS,
    ] = None
    weight: A[
        str | None, d.column("Sampling weights: how much of the population each row stands for."), Section.ROWS
    ] = None
    weight_kind: A[
        str | None,
        d.choice("KIND", "sampling (default), or counts if a row occurred that many times.", WEIGHT_KINDS),
        Section.ROWS,
    ] = None
    columns: A[Sequence[str], d.several_columns("Use only these columns as features."), Section.FEATURES] = ()
    log: A[Sequence[str], d.several_columns("Use a column's logarithm."), Section.FEATURES] = ()
    monotone: A[
        Mapping[Any, Any],
        d.per_column("WAY", "A monotonic constraint: up or down, as in age=up.", d.directions_of),
        Section.FEATURES,
    ] = field(default_factory=dict)
    special: A[
        Mapping[Any, Any],
        d.per_column(
            "VALUE", "A special value (sentinel), as in days=-1. It gets its own indicator.", d.special_values_of
        ),
        Section.FEATURES,
    ] = field(default_factory=dict)
    order: A[
        Mapping[Any, Any],
        d.per_column("LEVELS", "Ordered levels, as in grade=low,mid,high.", d.orders_of),
        Section.FEATURES,
    ] = field(default_factory=dict)
    bands: A[
        Mapping[Any, Any],
        d.per_column("BANDS", "Set a column's bands (bins): age=25,40, or 'home=own|mortgage,rent'.", d.bands_of),
        Section.SCORECARDS,
    ] = field(default_factory=dict)
    categorical: A[
        Sequence[str], d.several_columns("Read a column as categorical, even if it holds numbers."), Section.FEATURES
    ] = ()
    keep_case: A[
        Sequence[str],
        d.several_columns("Treat a column's levels as case-sensitive, so that AA and Aa differ."),
        Section.FEATURES,
    ] = ()
    text: A[Sequence[str], d.several_columns("Use the words of a column of free text."), Section.FEATURES] = ()
    ignore: A[Sequence[str], d.several_columns("Leave a column out."), Section.FEATURES] = ()


@dataclass(frozen=True, kw_only=True)
class RuleOptions(ProofOptions):
    """The options that say how the score is learnt, and how sure its limit is to be."""

    method: A[
        str | None,
        Option("NAME", "auto (default), pareto, kernel, smoothed, lda, qda, logistic, least-squares or adaline."),
        Section.SCORE,
    ] = None
    basis: A[
        str | None,
        Option("NAME", "The score's shape: auto (default), linear, spline, scorecard, trees or kernel."),
        Section.SCORE,
    ] = None
    rates: A[
        Any,
        Option("NAME", "The distribution that pareto assumes: gaussian (default), chebyshev or t:DF."),
        Section.SCORE,
    ] = None
    shrinkage: A[
        Share, Option("S", "How far to shrink correlations towards zero: auto (default), or 0 to 1."), Section.SCORE
    ] = None
    max_columns: A[int | None, d.count("K", "Select at most this many columns."), Section.SCORE] = None
    low_is_positive: A[bool, d.switch("With --score: flag the low values."), Section.SCORE] = False
    independent: A[
        bool, d.switch("Treat the rows as independent, even if they show autocorrelation."), Section.GUARANTEE
    ] = False
    min_level_rows: A[
        int | None,
        d.count("N", "Pool the levels that have fewer rows, and keep their names out of the model. Default: 5."),
        Section.FEATURES,
    ] = None
    min_band: A[Share, Option("RATE", "The smallest share of rows in a band. Default: 5%."), Section.SCORECARDS] = None
    points: A[
        float | None,
        d.number("N", "Scale the card so that this many points mean the odds of --odds. Usual: 600."),
        Section.SCORECARDS,
    ] = None
    odds: A[
        float | None,
        d.number("N", "The odds, as negatives to one positive, at --points. Usual: 50."),
        Section.SCORECARDS,
    ] = None
    pdo: A[float | None, d.number("N", "The points that double the odds. Usual: 20."), Section.SCORECARDS] = None
    seed: A[int, d.count("N", "The random seed of the splits and samples. Default: 0.", least=0), Section.SCORE] = 0


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The options that say how a file is written. They are needed only where the file is ambiguous."""

    delimiter: A[
        str | None,
        Option("CHAR", "The field separator: comma, semicolon, tab, bar, spaces, or a character."),
        Section.FILE_FORMAT,
    ] = None
    decimal: A[str | None, Option("MARK", "The decimal mark: point or comma."), Section.FILE_FORMAT] = None
    encoding: A[
        str | None, Option("NAME", "The text encoding, such as utf-8, utf-16 or cp1252."), Section.FILE_FORMAT
    ] = None
    header: A[
        int | str | None,
        Option("LINE", "The number of the line that holds the column names; or yes, or no."),
        Section.FILE_FORMAT,
    ] = None
    sheet: A[
        int | str | None,
        Option("NAME", "A workbook's sheet, by name or number. Default: the largest."),
        Section.FILE_FORMAT,
    ] = None
    na: A[
        Any,
        Option(
            "TEXT",
            "More text that means a missing value; COLUMN=TEXT for one column. May be repeated.",
            list[str] | None,
        ),
        Section.FILE_FORMAT,
    ] = None
    quotes: A[
        str | None,
        Option("STYLE", "double (default), backslash, or none if quotes are just text."),
        Section.FILE_FORMAT,
    ] = None


@dataclass(frozen=True, kw_only=True)
class DaskOptions:
    """The options that say where the passes over a table run. They have no bearing on the rule."""

    workers: A[int | None, Option("N", "Start a local Dask cluster of N processes.", int | None), Section.CLUSTER] = (
        None
    )
    scheduler: A[
        Any, Option("ADDRESS", "Join a Dask cluster: at an address or, in Python, through a client."), Section.CLUSTER
    ] = None


@dataclass(frozen=True, kw_only=True)
class Request(FileOptions, RuleOptions, ColumnOptions, ObjectiveOptions):
    """What the user said, and nothing that was inferred."""

    objective: A[Any, Option(None, "An objective such as MaxFPR(0.05), in place of its keywords.", None)] = None

    @classmethod
    def of(cls, given: Mapping[str, Any], name_of: Callable[[Any], str] = str) -> Self:
        """Parse flags or keywords. ``name_of`` turns what stands for a column, such as its number, into its name."""
        options = options_of(cls)
        refuse_unknown(given, cls)
        parsed = {name: options[name].parse(name, value) for name, value in given.items() if value is not None}
        for keyword in ("target", "group"):
            if isinstance(parsed.get(keyword), str) and parsed[keyword] == NONE:
                parsed[keyword] = NONE
        if isinstance(parsed.get("score"), tuple):
            parsed = _with_scores_combined(parsed)
        if "risk" in parsed and parsed.setdefault("score", parsed["risk"]) != parsed["risk"]:
            raise InputError("--risk and --score each name the column to cut. Give only one of them.")
        return cls(**parsed).renamed(lambda keyword, column: name_of(column))

    def renamed(self, name_of: Callable[[str, Any], str]) -> Self:
        """Replace each column that an option names with ``name_of(keyword, column)``."""
        renamed = {}
        for keyword, option in options_of(type(self)).items():
            if option.columns and self.column(keyword) is not None:
                renamed[keyword] = option.renamed(getattr(self, keyword), partial(name_of, keyword))
        return replace(self, **renamed)

    def column(self, keyword: str) -> Any:
        """The value of an option that names columns, with None for a target or a group that is ``NONE``."""
        value = getattr(self, keyword)
        return None if isinstance(value, NoColumn) else value

    def declines(self, keyword: str) -> bool:
        """Whether the user has said that there is no target, or no group."""
        return isinstance(getattr(self, keyword), NoColumn)

    def values_of(self, group: type) -> dict[str, Any]:
        """The values of one group of options, by keyword."""
        return {keyword: getattr(self, keyword) for keyword in options_of(group)}

    def as_saved(self) -> dict[str, Any]:
        """The options on columns and on the rule, as the plain data that a model's record keeps."""
        saved = {keyword: value for keyword, value in self.values_of(ColumnOptions).items() if value}
        saved |= {keyword: "none" for keyword in saved if self.declines(keyword)}
        saved |= {keyword: list(value.items()) for keyword, value in saved.items() if isinstance(value, Mapping)}
        saved |= {keyword: saved[keyword][0] for keyword in ("positive", "per") if len(saved.get(keyword, ())) == 1}
        if self.special:
            saved["special"] = [(name, value) for name, values in self.special.items() for value in values]
        for keyword, value in self.values_of(RuleOptions).items():
            if value is not getattr(RuleOptions, keyword):
                saved[keyword] = str(value) if keyword == "rates" else value
        return saved

    @property
    def has_sampling_weights(self) -> bool:
        """Whether there are weights, and they are no counts."""
        return self.weight is not None and self.weight_kind != "counts"

    @property
    def reserved(self) -> list[str]:
        """The columns that were named for a role, such as the target or the weights, and so are no features."""
        names = [*map(self.column, ("target", "group", "weight")), *self.per, self.time]
        return [name for name in names if name is not None]

    @property
    def chosen(self) -> tuple[str, ...]:
        """The only columns that may be features. It is empty if the user has not restricted them."""
        named = tuple(self.columns) if self.score is None else (self.score,)
        if named and self.amount is not None and self.amount not in named:
            return *named, self.amount
        return named

    @property
    def as_numbers(self) -> set[str]:
        """The columns that some option treats as numeric."""
        return {*self.monotone, *self.special, *self.bands, *self.log, *filter(None, [self.score, self.amount])}

    @property
    def level_bands(self) -> dict[str, d.LevelBands]:
        """The bands that were given as levels, and not as edges."""
        return {name: bands for name, bands in self.bands.items() if isinstance(bands[0], tuple)}

    @property
    def as_features(self) -> set[str]:
        """The columns that some option treats as features."""
        return {*self.categorical, *self.keep_case, *self.text, *self.order, *self.chosen, *self.as_numbers}

    @property
    def named(self) -> list[str]:
        """The columns that the table's header should have."""
        features = [*self.categorical, *self.text, *self.ignore, *self.chosen, *self.log, *filter(None, [self.amount])]
        return list(dict.fromkeys([*self.reserved, *features]))

    def refuse_two_roles(self, reserved: Sequence[str]) -> None:
        """Refuse a column that is named in options that contradict each other, or that is ``reserved`` twice."""
        # The column of times may also be left out of the features, or be chosen among them.
        ignored = set(self.ignore) - {self.time}
        chosen = set(self.chosen) - ({self.time} - {self.score})
        levels = {*self.categorical, *self.keep_case}
        features = {*levels, *self.text, *chosen, *self.log}

        twice = [name for name, count in Counter([*reserved, *ignored, *features]).items() if count > 1]
        twice += [name for name in (*self.categorical, *self.text) if name in (*self.log, self.score)]
        twice += [name for name in self.text if name in levels]
        twice += [name for name in (*self.text, *self.log, *self.special, *self.keep_case) if name in self.order]
        twice += [name for name in (*reserved, *self.ignore, *levels, *self.text, *self.special) if name == self.amount]
        if twice:
            raise InputError(f"The column {twice[0]!r} is given two roles. Name it in one option only.")


def _with_scores_combined(parsed: dict[str, Any]) -> dict[str, Any]:
    """Several scores are the only columns of a rule that is learnt, and is monotone in each, by default rising."""
    for keyword in ("columns", "risk", "normal_only", "cut_off"):
        if parsed.get(keyword) not in (None, False, (), {}):
            raise InputError(f"Several of --score are combined into one, which takes no {flag(keyword)}. Leave it out.")
    rest = dict(parsed)
    scores, direction = rest.pop("score"), -1 if rest.pop("low_is_positive", False) else 1
    return rest | {"columns": scores, "monotone": dict.fromkeys(scores, direction) | dict(rest.get("monotone") or {})}


def refuse_unknown(given: Mapping[str, Any], *groups: type) -> None:
    """Raise ``TypeError``, as Python would, for a keyword that none of these groups of options has."""
    unknown = [keyword for keyword in given if not any(keyword in options_of(group) for group in groups)]
    if unknown:
        known = [keyword for group in groups for keyword in options_of(group)]
        raise TypeError(f"Unexpected keyword argument {unknown[0]!r}. {in_place_of(unknown[0], known)}")
