"""Everything that a user may say about a fit. Each field is a flag of the commands and a keyword of ``rf.fit``."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated as A
from typing import Any, Self

from rocfront.core.ground.errors import InputError
from rocfront.options import declaration as d
from rocfront.options.declaration import Option, options_of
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

    max_fpr: A[Share, Option("RATE", "Flag at most this share of negatives: 0.05 or 5%.")] = None
    min_tpr: A[Share, Option("RATE", "Catch at least this share of positives. With --max-fpr: a grey zone.")] = None
    min_specificity: A[
        Share, Option("RATE", "Clear at least this share of negatives: the complement of --max-fpr.")
    ] = None
    min_sensitivity: A[Share, Option("RATE", "The same as --min-tpr.")] = None
    min_precision: A[Share, Option("RATE", "At least this share of flags are right.")] = None
    min_ppv: A[Share, Option("RATE", "The same as --min-precision.")] = None
    min_npv: A[Share, Option("RATE", "At least this share of cleared rows are right.")] = None
    max_flagged: A[Share, Option("RATE", "Flag at most this share of all rows.")] = None
    prevalence: A[Share, Option("RATE", "The share of positives in use: for costs, a budget, precision or NPV.")] = None


@dataclass(frozen=True, kw_only=True)
class LimitOptions(RateLimitOptions):
    """The options that state an objective with a limit in it."""

    max_alarms: A[str | None, Option("N/day", "At most so many false alarms. It takes --time.")] = None
    hold_off: A[Any, Option("TIME", "A flag this soon after another raises no new alarm. Usual: 30min.")] = None
    on_delay: A[Any, Option("TIME", "Raise an alarm only when every reading for this long was flagged.")] = None


@dataclass(frozen=True, kw_only=True)
class LossOptions:
    """The options that state an objective without a limit."""

    cost_fp: A[float | None, d.number("COST", "What a false positive costs. Default: 1.")] = None
    cost_fn: A[float | None, d.number("COST", "What a false negative costs. Default: 1.")] = None
    minimax: A[bool, d.switch("Make tpr and tnr equal, and as great as possible.")] = False
    youden: A[bool, d.switch("Make tpr + tnr as great as possible.")] = False
    f_beta: A[float | None, d.number("BETA", "Make the F-score as great as possible: 1 for F1, 2 for F2.")] = None


@dataclass(frozen=True, kw_only=True)
class ProofOptions:
    """The options that say how sure a limit is to be, and by how many thresholds it is kept."""

    guarantee: A[
        str | None, Option("KIND", "exact, cross-validated, average or none. Default: exact, if the rows allow.")
    ] = None
    confidence: A[Share, Option("LEVEL", "The chance that the limit holds. Default: 95%.")] = None
    own_thresholds: A[bool, d.switch("Give each segment a threshold of its own.")] = False


@dataclass(frozen=True, kw_only=True)
class ChoiceOptions(ProofOptions, LossOptions, RateLimitOptions):
    """The options that choose a point on a model's curve."""


@dataclass(frozen=True, kw_only=True)
class ObjectiveOptions(LossOptions, LimitOptions):
    """The options that state any objective."""

    frontier: A[bool, d.switch("Give no limit yet, and hold out rows so that `choose` can prove any.")] = False
    cut_off: A[
        float | None,
        d.number_or_share("VALUE", "Flag a risk above this, such as 20%. With --score: this value or more."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """The options that choose rows, and say what columns are for."""

    target: A[str | None, d.column("The labels. Default: the last column, if it has two values.")] = None
    positive: A[Any, d.words("LABEL", "The label to flag. Default: such as 1, yes or fraud; else the rarer.")] = ()
    negative: A[Any, d.words("LABEL", "Use only rows with this label or the positive one.")] = ()
    where: A[Sequence[str], d.words("TEST", "Use only rows such as site=north or 'age>=50'.")] = ()
    normal_only: A[bool, d.switch("No target: every row is normal. Flag unusual ones.")] = False
    amount: A[str | None, d.column("The money at stake in a row. Catch the most of it.")] = None
    per: A[Sequence[str], d.several_columns("Keep the cap, floor or budget in every level. Columns are crossed.")] = ()
    score: A[Any, d.column("Find the cut-off of this marker or score. Several are combined.", repeats=True)] = None
    risk: A[str | None, d.column("As --score, for another model's probabilities. They are judged as they stand.")] = (
        None
    )
    time: A[str | None, d.column("Dates or numbers. Folds run forward, and the latest rows certify.")] = None
    time_format: A[str | None, d.word("FORMAT", "If its dates are ambiguous: dmy, mdy, ymd, or such as %d%m%y.")] = None
    group: A[str | None, d.column("Rows with one value here stay together. Default: detected. Or none.")] = None
    weight: A[str | None, d.column("Sampling weights: how much of the population each row stands for.")] = None
    weight_kind: A[
        str | None, d.choice("KIND", "sampling (default), or counts if a row occurred that many times.", WEIGHT_KINDS)
    ] = None
    columns: A[Sequence[str], d.several_columns("Use only these columns.")] = ()
    log: A[Sequence[str], d.several_columns("Use a column's logarithm.")] = ()
    monotone: A[
        Mapping[Any, Any], d.per_column("WAY", "up or down: the only way in which it moves the score.", d.directions_of)
    ] = field(default_factory=dict)
    special: A[
        Mapping[Any, Any], d.per_column("VALUE", "A special value, which gets its own indicator.", d.special_values_of)
    ] = field(default_factory=dict)
    order: A[Mapping[Any, Any], d.per_column("LEVELS", "Ordered levels, as in grade=low,mid,high.", d.orders_of)] = (
        field(default_factory=dict)
    )
    bands: A[
        Mapping[Any, Any],
        d.per_column("BANDS", "A scorecard's bands: age=25,40, or 'home=own|mortgage,rent'.", d.bands_of),
    ] = field(default_factory=dict)
    categorical: A[Sequence[str], d.several_columns("Read a column as levels.")] = ()
    keep_case: A[Sequence[str], d.several_columns("Keep its levels AA and Aa apart.")] = ()
    text: A[Sequence[str], d.several_columns("Use the words of free text.")] = ()
    ignore: A[Sequence[str], d.several_columns("Leave a column out.")] = ()


@dataclass(frozen=True, kw_only=True)
class RuleOptions(ProofOptions):
    """The options that say how the score is learnt, and how sure its limit is to be."""

    method: A[
        str | None, Option("NAME", "auto (default), pareto, smoothed, lda, qda, logistic, least-squares or adaline.")
    ] = None
    basis: A[str | None, Option("NAME", "auto (default), linear, spline, scorecard, trees or kernel.")] = None
    rates: A[Any, Option("NAME", "For pareto: gaussian (default), chebyshev or t:DF.")] = None
    shrinkage: A[Share, Option("S", "Of correlations: auto (default), or 0 to 1.")] = None
    max_columns: A[int | None, d.count("K", "Find the best rule on at most K columns.")] = None
    low_is_positive: A[bool, d.switch("With --score: flag the low values.")] = False
    independent: A[bool, d.switch("Take the rows as independent, even if neighbours look alike.")] = False
    min_level_rows: A[int | None, d.count("N", "The model spells no level of fewer rows. Default: 5.")] = None
    min_band: A[Share, Option("RATE", "The least share of rows in a scorecard's band. Default: 5%.")] = None
    points: A[float | None, d.number("N", "A lender's scale: so many points at --odds. Usual: 600.")] = None
    odds: A[float | None, d.number("N", "So many negatives to a positive at --points. Usual: 50.")] = None
    pdo: A[float | None, d.number("N", "So many more points double those odds. Usual: 20.")] = None
    seed: A[int, d.count("N", "Chooses the splits and samples. Default: 0.", least=0)] = 0


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The options that say how a file is written. They are needed only where the file is ambiguous."""

    delimiter: A[str | None, Option("CHAR", "comma, semicolon, tab, bar, spaces, or a character.")] = None
    decimal: A[str | None, Option("MARK", "point or comma.")] = None
    encoding: A[str | None, Option("NAME", "Such as utf-8, utf-16 or cp1252.")] = None
    header: A[int | str | None, Option("LINE", "The line that holds the names; or yes, or no.")] = None
    sheet: A[int | str | None, Option("NAME", "A workbook's sheet, by name or number. Default: the largest.")] = None
    na: A[
        Any,
        Option("TEXT", "Also means a missing value; COLUMN=TEXT for one column. May be repeated.", list[str] | None),
    ] = None
    quotes: A[str | None, Option("STYLE", "double (default), backslash, or none if quotes are just text.")] = None


@dataclass(frozen=True, kw_only=True)
class DaskOptions:
    """The options that say where the passes over a table run. They have no bearing on the rule."""

    workers: A[int | None, Option("N", "Start a local Dask cluster of N processes.", int | None)] = None
    scheduler: A[Any, Option("ADDRESS", "Join a Dask cluster: at an address or, in Python, through a client.")] = None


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
