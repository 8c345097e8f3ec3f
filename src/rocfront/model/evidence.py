"""The evidence that a model keeps, from which any other threshold can be chosen and proved without the table.

It is counts of rows in bins of the score, and holds no row. Field names are part of the model file's format.
"""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from rocfront.columns.segmentation import Segmentation
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Cut, Decision
from rocfront.core.deciding.design_effects import DesignEffects
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.quota import Quota
from rocfront.core.fitting.design import Design
from rocfront.core.ground.arrays import Floats
from rocfront.core.learning.validation import RateSource
from rocfront.core.measuring.cases import POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.rate import FPR, TPR, Rate

LABELS = UNLABELLED + 1


def written(counts: Floats) -> list[str]:
    """Counts as the file has them: a line of numbers for each segment and label, which is empty if all are 0."""
    lines = counts.reshape(-1, counts.shape[-1]).tolist()
    return [" ".join(f"{count:.9g}" for count in line) if any(line) else "" for line in lines]


def effects_key(rate: Rate, segment: int | None) -> str:
    """The name under which the design effects of a test are kept. All rates of one class share theirs."""
    name = rate.name if rate.only_class is None else (FPR, TPR)[rate.only_class].name
    return name if segment is None else f"{name} {segment}"


class Sample(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The counts that the tests of limits take, under one reading of the table."""

    mixed: list[str] = []
    """Those of a random sample of both classes together, if there is one."""
    by_class: list[str] = []
    """Those of a random sample of each class, if they are not the same."""
    effects: dict[str, DesignEffects] = {}

    def adjusted(self, quota: Quota) -> Quota:
        """A quota, adjusted for the design effect of the rows behind these counts."""
        return quota.adjusted_by(self.effects.get(effects_key(quota.rate, quota.segment)))


class Measured(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Counts from which rates are estimated. The classes have their shares of the table."""

    source: RateSource
    counts: list[str]
    rows: tuple[float, float]
    """How many negatives and positives were counted."""
    effective: tuple[float, float]
    """How many independent rows of each class would tell as much."""
    money: list[str] = []
    """The positives' amounts in each segment and bin. Each amount is the mean of five neighbouring ones."""
    effective_for_money: float = 0.0


class FirstChoice(Struct, frozen=True, forbid_unknown_fields=True):
    """The decision that was made from the rows themselves, and what was asked for then."""

    asked: str
    decision: Decision
    certificate: Certificate | None


class KeptEvidence(Struct, frozen=True, kw_only=True, eq=False, forbid_unknown_fields=True, omit_defaults=True):
    """Counts by segment, label and bin. Bin ``i`` has the scores above ``edges[i]`` and up to ``edges[i + 1]``."""

    edges: list[float]
    per: Segmentation | None = None
    own_thresholds: bool = False
    validation: Measured
    """Rows that no test counts by default. They give the menu, and plan the test of a predictive value."""
    judges: Measured | None = None
    """The rows that give a chosen rule's rates, if the validation rows do not."""
    train: Measured | None = None
    """The train rows as the final fit scores them, if the score was learnt."""
    holdout: dict[str, Sample] = {}
    """By the reading of the table, of which the plain one is ""."""
    out_of_fold: dict[str, Sample] = {}
    counts_every_row: bool = True
    """Whether a budget can be judged. It cannot if rows without a label were left out."""
    has_steady_prevalence: bool = True
    """Whether the share of positives is steady over time, or else its changes are in the design effects."""
    design: Design
    guarantee: str | None = None
    """The name of the guarantee that a choice has by default, if that is not the strongest that the rows allow."""
    confidence: float | None = None
    prefers_out_of_fold: bool = False
    """Whether limits are bounded on the validation rows by default, as they are for dependent rows."""
    first: FirstChoice

    def __post_init__(self) -> None:
        if len(self.edges) < 2 or not (np.diff(self.edges) > 0).all():
            raise ValueError("the evidence's edges must rise")

    @property
    def spares_menu_rows(self) -> bool:
        """Whether the ``out_of_fold`` samples leave out the rows that give the menu. The judges are then them all."""
        return self.judges is not None and self.judges.source == "cross-validated"

    @property
    def middles(self) -> Floats:
        """A score that stands for each bin. The outer edges are far off, so they are not used."""
        inner = np.array(self.edges[1:-1])
        if len(inner) < 2:
            return np.diff(self.edges) / 2 + self.edges[:-1]
        half = np.diff(inner) / 2
        return np.concatenate([inner[:1] - half[0], inner[:-1] + half, inner[-1:] + half[-1]])

    def table(self, lines: list[str], labels: int = LABELS) -> Floats:
        """Written counts as an array by ``[segment, label, bin]``. The last segment has the rows that are in none."""
        segments = len(self.per.levels) + 1 if self.per else 1
        table = np.zeros((segments * labels, len(self.edges) - 1))
        for place, line in enumerate(lines):
            if line:
                table[place] = np.array(line.split(), float)
        return table.reshape(segments, labels, -1)

    def rows_of(self, lines: list[str], money: list[str] | None = None) -> ScoredCases:
        """A row for each count that is not 0, with that count as its weight and its bin's middle as its score."""
        table = self.table(lines)
        segment, label, place = np.nonzero(table)
        weights, amounts = table[segment, label, place], None
        if money:
            amounts = np.where(label == POSITIVE, self.table(money, 1)[segment, 0, place] / weights, 0.0)
        segments = np.where(segment < len(table) - 1, segment, -1) if self.per else None
        return ScoredCases(label, weights=weights, amounts=amounts, segments=segments, scores=self.middles[place])

    def restored(self, samples: dict[str, Sample]) -> Evidence:
        """The evidence of some ``samples``, as a decision takes it."""
        validation = self.rows_of(self.validation.counts)
        planning = validation[validation.codes != UNLABELLED]

        def of_sample(sample: Sample) -> Evidence:
            rows, mixed = self.rows_of(sample.by_class or sample.mixed), self.rows_of(sample.mixed)
            return Evidence(rows, planning, self.middles, exact=True, mixed=mixed, adjusted=sample.adjusted)

        plain, in_sample = of_sample(samples.get("", Sample())), None
        if self.train is not None:
            in_sample = replace(plain, rows=self.rows_of(self.train.counts), mixed=None)
        readings = {when: of_sample(sample) for when, sample in samples.items() if when}
        return replace(plain, in_sample=in_sample, readings=readings)

    def on_edges(self, threshold: float) -> float:
        """The edge that divides the bins as ``threshold`` divides their middles."""
        return self.edges[int(np.searchsorted(self.middles, threshold, side="right"))]

    def decision_on_edges(self, decision: Decision) -> Decision:
        """A decision on the bins' middles, as one that decides the true scores in the same way."""
        *own, shared = (
            Cut(self.on_edges(cut.upper), None if cut.lower is None else self.on_edges(cut.lower))
            for cut in decision.cuts
        )
        return Decision(shared, own)
