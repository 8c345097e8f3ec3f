"""What has been inferred about a table, with the reason for each guess and the option that overrides it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.infer.clusters import cluster_of, may_identify
from rocfront.infer.guess import Guess
from rocfront.infer.identifiers import FEW_VALUES
from rocfront.infer.kinds import Recognition
from rocfront.infer.names import may_name_clusters, names_things
from rocfront.model.saved_model import Labels
from rocfront.options.declaration import options_of
from rocfront.options.request import Request
from rocfront.options.spelling import flag
from rocfront.tables.calendar import UNITS, Calendar
from rocfront.tables.table import ColumnQuery, Table
from rocfront.tables.times import patterns_of

# These bound the time and the memory that go to columns which the rule does not use.
_MOST_GLANCED_AT, _MOST_KEPT = 200, 8


@dataclass(frozen=True, eq=False)
class TablePlan:
    """How a table is to be used. It starts from the user's request, and each guess gives a new plan."""

    request: Request
    """What the user said, with the names of columns spelt as the table spells them."""
    guesses: Mapping[str, Guess] = field(default_factory=dict)
    """What was inferred in place of an option that the user left out, by that option's keyword."""
    kinds: Mapping[str, Recognition] = field(default_factory=dict)
    """The kind of each column that may be a feature, with its reason. The first pass over the table finds them."""
    labels: Labels | None = None
    """The negative and the positive label. The first pass finds them."""
    score_is_ordered: bool = False
    """Whether the file or the user declares that the column of ``--score`` holds ordered levels."""

    @classmethod
    def of(cls, request: Request, table: Table) -> Self:
        """Start a plan by finding the columns that the request names. Options that contradict are refused."""
        lookup = table.lookup
        lists: dict[str, Any] = {}
        for keyword, option in options_of(Request).items():
            if option.columns == "several":  # One value may name several columns, with commas between them.
                lists[keyword] = lookup.resolve_all(getattr(request, keyword), f" for {flag(keyword)}")
        request = replace(request, **lists)
        request = request.renamed(lambda keyword, name: lookup.resolve(name, f" for {flag(keyword)}"))
        plan = cls(request, score_is_ordered=request.score in {*table.sources[0].ordered, *request.order})
        request.refuse_two_roles(plan.reserved)

        if request.time_format is not None and request.time is None:
            raise InputError("--time-format says how the column of --time is written. Name that column too.")
        if request.time_format not in (None, *UNITS):
            patterns_of(request.time_format or "")  # It refuses a format that it cannot read.
        return plan

    def guessing(self, guess: Guess | None) -> Self:
        """Add a guess to the plan, if there is one."""
        return self if guess is None else replace(self, guesses={**self.guesses, guess.option: guess})

    def _given_or_guessed(self, keyword: str) -> str | None:
        guess = self.guesses.get(keyword)
        return self.request.column(keyword) if guess is None else guess.value

    @property
    def target(self) -> str | None:
        """The column of labels."""
        return self._given_or_guessed("target")

    @property
    def positive(self) -> str | None:
        """The name of the class to flag, once it is known."""
        return " or ".join(self.positives) or None

    @property
    def positives(self) -> Sequence[str]:
        """Each label to flag."""
        guess = self.guesses.get("positive")
        return self.request.positive if guess is None else (guess.value,)

    @property
    def group(self) -> str | None:
        """The column that names each row's cluster. A cluster's rows stay together in every split."""
        return self._given_or_guessed("group")

    @property
    def series(self) -> str | None:
        """The column whose levels each raise their own alarm. Only a plan for alarms has one."""
        return None

    @property
    def reserved(self) -> list[str]:
        """The columns that are read but are not features: the target, clusters, weights, segments and times."""
        request = self.request
        segments = [name for name in request.per if name not in (self.series, self.target)]
        names = (self.target, self.group, self.series, request.weight, *segments, request.time)
        return [name for name in names if name is not None]

    @property
    def as_text(self) -> list[str]:
        """The reserved columns that are read as text, even if they hold numbers."""
        request = self.request
        dates = request.time if request.time_format not in (None, *UNITS) else None
        return [name for name in (self.target, self.group, self.series, *request.per, dates) if name is not None]

    @property
    def groups_copies(self) -> bool:
        """Whether duplicate rows are to be looked for, and treated as clusters."""
        return not self.request.declines("group")

    def fixed_columns(self, table: Table) -> list[str]:
        """The columns that ``--where`` has fixed at one value, and that have no other use. They are no features."""
        fixed = (each.column for each in table.where if each.comparison == "=" and len(each.values) == 1)
        return [name for name in fixed if name not in {*self.request.named, *self.request.as_features, *self.reserved}]

    def with_target_guessed(self, table: Table) -> Self:
        """If the user has named no target, take the last column that has no other use."""
        if self.request.target is not None or self.request.normal_only:
            return self

        source = table.sources[0]
        taken = {*self.request.named, *self.fixed_columns(table), *source.unused, *source.partitions}
        free = [name for name in table.names if name not in taken]
        return self.guessing(Guess("target", free[-1], "the last column") if free else None)

    def open_to_guess(self, names: Collection[str]) -> list[str]:
        """Those of some columns that might be the cluster, because no option has settled what they are."""
        if self.request.group is not None or "group" in self.guesses:
            return []
        settled = {*self.reserved, *self.request.as_features}
        return [name for name in names if name not in settled]

    def cluster_candidates(self, table: Table, unread: Collection[str]) -> list[str]:
        """Choose the few of a table's ``unread`` columns that a sample should keep, since they may be the cluster."""
        names = self.open_to_guess([name for name in table.names if name in unread])
        familiar = list(filter(may_name_clusters, names))
        unfamiliar = tuple(name for name in names if name not in familiar and not names_things(name))
        return familiar + _with_many_values(table, unfamiliar[:_MOST_GLANCED_AT])[:_MOST_KEPT]

    def with_clusters_among(
        self, sample: Mapping[str, Any], names: Collection[str], measured: Collection[str], sampled_share: float
    ) -> Self:
        """Look in a sample of the rows for the cluster among ``names``, by the label and the ``measured`` columns."""
        labels = sample.get(self.target or "")
        return self.guessing(cluster_of(sample, self.open_to_guess(names), measured, labels, sampled_share))

    def with_clusters(self, sample: Mapping[str, Any], sampled_share: float) -> Self:
        """Look in a sample of the training rows for the cluster: first by its name, and then by its cells."""
        names = [name for name in sample if not name.startswith("=")]
        measured = [name for name, kind in self.kinds.items() if kind.column is not None]
        return self.with_clusters_among(sample, names, measured, sampled_share)

    def calendar_of(self, name: str, written: Any) -> Calendar:
        """How the column of times is written: as the user says, or else as its cells show."""
        stated = self.request.time_format
        return Calendar.learn(name, written) if stated is None else Calendar(name, stated)

    def saved_time_format(self, calendar: Calendar | None) -> str | None:
        """The format of the times that the model keeps for new rows."""
        return self.request.time_format

    @property
    def defaults(self) -> list[str]:
        """The guesses of the target and the positive label, in words."""
        titles = {"target": "target", "positive": "positive label"}
        guesses = [(title, self.guesses.get(keyword)) for keyword, title in titles.items()]
        return [f"{title} {guess.value!r} ({guess.reason})" for title, guess in guesses if guess and guess.reason]

    @property
    def notes(self) -> list[Finding]:
        """The guess of the cluster, as a note."""
        guess = self.guesses.get("group")
        return [] if guess is None else [Finding("grouped", {"column": guess.value, "why": guess.reason}, "note")]


def _with_many_values(table: Table, names: tuple[str, ...]) -> list[str]:
    """Those of some columns that start with many different words or whole numbers; those with the most come first."""
    distinct = {}
    with suppress(InputError):  # A column that the rule does not use need not be readable.
        for batch in islice(table.batches(ColumnQuery(names)), 1) if names else ():
            distinct = {name: len(batch[name].unique()) for name in names if may_identify(batch[name])}
    many = [name for name, count in distinct.items() if count > FEW_VALUES]
    return sorted(many, key=lambda name: -distinct[name])
