"""What a reviewer may ask of an evaluation: subgroups, requirements, and a comparison with another score."""

import operator
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from rocfront.analysis.assessment import breakdown, tabled
from rocfront.analysis.classes import merged_spellings
from rocfront.analysis.scoring import Scored
from rocfront.core.decisions.aim import SLACK
from rocfront.core.decisions.intervals import Estimate, Z
from rocfront.core.decisions.paired import auc_difference, tpr_difference, two_sided_p
from rocfront.core.decisions.roc import Roc
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError, one_of, rate_of
from rocfront.core.ground.wording import percent, rate
from rocfront.model.file import read_model
from rocfront.model.fit_summary import Assessment, Breakdown
from rocfront.model.schema import SavedModel
from rocfront.tables import limits
from rocfront.tables.encoding import MOST_SEGMENTS
from rocfront.tables.frame import Levels
from rocfront.tables.names import level_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch, Request, Table

_MEASURES = ("tpr", "fpr", "precision", "npv", "auc", "flagged")
_SYNONYMS = {"sensitivity": "tpr", "recall": "tpr", "ppv": "precision"}
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": lambda value, bound: value * SLACK >= bound,
    "<=": lambda value, bound: value <= bound * SLACK,
    ">": operator.gt,
    "<": operator.lt,
}


@dataclass(frozen=True)
class Requirement:
    measure: str
    comparison: str
    bound: float

    @classmethod
    def of(cls, text: str) -> "Requirement":
        found = re.fullmatch(r"\s*([a-z]+)\s*(>=|<=|>|<)\s*(\S+?\s*%?)\s*", str(text).lower())
        if found is None:
            raise InputError(f"--require takes a comparison in quotes, such as 'tpr>=80%'; got {text!r}.")
        measure = one_of("--require", _SYNONYMS.get(found[1], found[1]), _MEASURES)
        bound = found[3].replace(" ", "")
        ends = {"0": 0.0, "0%": 0.0, "1": 1.0, "1.0": 1.0, "100%": 1.0}
        return cls(measure, found[2], ends[bound] if bound in ends else rate_of("--require", bound))

    def __str__(self) -> str:
        return f"{self.measure} {self.comparison} {f'{self.bound:g}' if self.measure == 'auc' else percent(self.bound)}"

    def failure(self, total: Breakdown, assessment: Assessment | None) -> str | None:
        value = _measures(total, assessment)[self.measure]
        if value is None:
            return f"The requirement {self} is not met: these rows give no {self.measure}, for want of labels or flags."
        if _COMPARISONS[self.comparison](value, self.bound):
            return None
        shown = f"{value:.3f}" if self.measure == "auc" else rate(value)
        return f"The requirement {self} is not met: {self.measure} is {shown}."


def _measures(total: Breakdown, assessment: Assessment | None) -> dict[str, float | None]:
    flags, cleared = total.tp + total.fp, total.tn + total.fn
    return {
        "tpr": total.tpr.value if total.tpr else None,
        "fpr": total.fpr.value if total.fpr else None,
        "precision": total.tp / flags if flags else None,
        "npv": total.tn / cleared if cleared else None,
        "auc": assessment.auc.value if assessment else None,
        "flagged": total.flagged / total.rows,
    }


@dataclass(frozen=True, eq=False)
class Rival:
    """Another score of the same rows: a column of the table, or another model's."""

    name: str
    model: SavedModel | None = None

    @classmethod
    def of(cls, against: "str | os.PathLike[str] | SavedModel", table: Table) -> "Rival":
        if isinstance(against, SavedModel):
            return cls("the other model", against)
        name = os.fspath(against)
        if table.lookup.get(name) is None and (Path(name).is_file() or name.lower().endswith(".json")):
            return cls(name, read_model(Path(name)))
        return cls(table.lookup.resolve(name, " for --against"))

    def request(self, model: SavedModel) -> Request:
        """The columns to read, which the model under test must not take for another kind."""
        if self.model is not None and level_key(self.model.labels.texts[1]) != level_key(model.labels.texts[1]):
            raise InputError(
                f"{self.name} flags {self.model.labels.positive!r}, and this model {model.labels.positive!r}. "
                "Compare models of the same label."
            )
        request = Request((self.name,))
        if self.model is not None:
            request = Request.of(self.model.encoding, self.model.columns[len(self.model.score_columns) :])
        own = Request.of(model.encoding)
        if self.model is None and self.name in own.text:
            raise InputError(f"--against takes a column of numbers, and {self.name!r} holds levels.")
        for name in set(request.columns) & set(own.columns):
            if (name in own.text) != (name in request.text):
                raise InputError(f"The model and --against disagree on whether {name!r} holds numbers or levels.")
        return request

    def scores(self, batch: Batch) -> Floats:
        if self.model is None:
            return as_floats(batch[self.name], booleans=True)[0]
        return Scored.of(self.model, batch).margins


@dataclass(frozen=True, kw_only=True)
class Questions:
    by: tuple[str, ...] = ()
    require: tuple[Requirement, ...] = ()
    against: "str | os.PathLike[str] | SavedModel | None" = None


class Against(Struct, frozen=True, kw_only=True):
    """The model's figures less the rival's, on the labelled rows that both could score."""

    name: str
    rows: int
    left_out: int
    auc: float
    rival_auc: float
    auc_difference: Estimate
    z: float | None
    p_value: float
    """Two-sided, by DeLong's paired test."""
    fpr: float
    """The model's own, at which both scores are cut."""
    tpr_difference: Estimate
    tpr_p_value: float


def compare_with(name: str, rows: ScoredRows, rival: Floats) -> Against:
    """``rows`` hold the model's margins."""
    both = ~np.isnan(rival)
    rows, rival = rows[both], rival[both]
    if not rows.totals.all():
        raise InputError(f"--against takes labelled rows of both classes that have a number from {name}.")

    negatives = rows.of_class(0)
    fpr = float(np.average(negatives.scores > 0, weights=negatives.frequencies))
    auc, tpr = auc_difference(rows, rival), tpr_difference(rows, rival, fpr)
    own = Roc.of(rows.scores, rows.codes, rows.weights).auc
    error = (auc.high - auc.value) / Z
    return Against(
        name=name,
        rows=len(rows),
        left_out=int(np.count_nonzero(~both)),
        auc=own,
        rival_auc=own - auc.value,
        auc_difference=auc,
        z=auc.value / error if error else None,
        p_value=two_sided_p(auc),
        fpr=fpr,
        tpr_difference=tpr,
        tpr_p_value=two_sided_p(tpr),
    )


MISSING_LEVEL = "(missing)"


@dataclass(eq=False)
class LevelCounts:
    """The rows of each class and verdict, in each level of a column."""

    name: str
    counts: dict[str, Floats]
    spellings: dict[str, str]

    @classmethod
    def of(cls, name: str, cells: Any, codes: Ints, verdicts: Ints, weights: Floats) -> "LevelCounts":
        levels = Levels.of(cells)
        keys = [*levels.keys, ""]
        table = tabled(levels.codes, codes, verdicts, weights, len(keys))
        found = cls(
            name, dict(zip(keys, table, strict=True)), dict(zip(keys, [*levels.spellings, MISSING_LEVEL], strict=True))
        )
        return found.checked()

    def merged(self, other: "LevelCounts") -> "LevelCounts":
        counts = self.counts | {key: self.counts.get(key, 0) + more for key, more in other.counts.items()}
        return LevelCounts(self.name, counts, other.spellings | self.spellings).checked()

    def checked(self) -> "LevelCounts":
        what = f"The column {self.name!r} for --by has {{}} levels or more"
        limits.check(len(self.counts) - 1, MOST_SEGMENTS, what, "Name a column of bands or categories.")
        return self

    def breakdowns(self) -> dict[str, Breakdown]:
        order = merged_spellings(Counter(dict.fromkeys((self.spellings[key] for key in self.counts if key), 1)))
        by_spelling = {self.spellings[key]: counts for key, counts in self.counts.items() if counts.any()}
        return {level: breakdown(by_spelling[level]) for level in (*order, MISSING_LEVEL) if level in by_spelling}
