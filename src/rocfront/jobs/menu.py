"""The menu of a model's caps, with what to expect of the rule that ``choose`` would give for each.

A proof on the holdout rows holds only if their scores played no part in choosing the limit. So the menu is made from
the validation rows and the number of holdout rows, by simulating the thresholds that so many rows could give.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.named import MaxFPR
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.learning.validation import RateSource, with_room
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import FPR
from rocfront.core.splitting.splitters import N_FOLDS
from rocfront.jobs.choose import Chooser
from rocfront.model.evidence import Sample
from rocfront.model.saved_model import SavedModel
from rocfront.options.request import Request

CAPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
_DRAWS = 1000
_TINY = 1e-3
# So few draws cannot place an interval's end more finely.
_DECIMALS = 5
# The folds' fits are not the final one, so an out-of-fold row counts as this much of one that the final fit scored.
_OUT_OF_FOLD_WORTH = 0.6


class MenuPoint(Struct, frozen=True, kw_only=True):
    """What to expect of the rule for one cap, with 95% intervals. A model of normal rows has only its fpr."""

    max_fpr: float
    provable: bool
    """Whether there are rows enough for the guarantee. If not, the estimates are those of a rule without one."""
    fpr: Estimate
    tpr: Estimate | None = None
    precision: Estimate | None = None
    flagged: Estimate | None = None
    """The share of the labelled rows that are flagged."""
    amount_caught: Estimate | None = None
    cut_off: float | None = None
    """About where the threshold would stand, on the scale of the present rule's; None if segments have their own."""


class Menu(Struct, frozen=True, kw_only=True):
    """A model's trade-off as a list of caps."""

    points: list[MenuPoint]
    guarantee: str
    """The kind of guarantee that a provable cap gets: "exact", "average", "cross-validated", "estimated" or "none"."""
    confidence: float | None
    negatives: int
    """How many negatives its test counts."""
    source: RateSource
    prevalence: float | None
    """The share of positives at which the precision and the share flagged are given."""
    per: str | None
    why_not: str | None
    """Why the loosest cap that is not provable is not, if there is one."""


def menu_of(model: SavedModel, request: Request) -> Menu:
    """The usual caps and the model's own, under the guarantee that the request names or else the model's."""
    chooser = Chooser.of(model)
    guarantee = chooser.guarantee(MaxFPR(CAPS[0]), request.guarantee, request.confidence)
    own = [limit.bound for limit in model.objective.restored().limits if limit.rate == FPR]
    prevalence = model.prevalence if chooser.prevalence else None
    outlook = _Outlook(chooser, prevalence, np.random.default_rng(0))
    objectives = (chooser.in_full(MaxFPR(cap), own_thresholds=request.own_thresholds) for cap in sorted({*CAPS, *own}))

    sample, name = Sample(), "none"
    if guarantee is not None:
        sample = chooser.samples(guarantee).get("", sample)
        name = "estimated" if any(key.startswith(FPR.name) for key in sample.effects) else guarantee.name
    return Menu(
        points=[outlook.point(objective, guarantee) for objective in objectives],
        guarantee=name,
        confidence=guarantee.confidence if guarantee else None,
        negatives=round(chooser.kept.table(sample.by_class or sample.mixed)[:, NEGATIVE].sum()),
        source=chooser.kept.validation.source,
        prevalence=prevalence,
        per=chooser.kept.per.name if chooser.kept.per else None,
        why_not=outlook.why_not,
    )


def menu_if_open(model: SavedModel) -> Menu | None:
    """The menu of a model whose limit is still to be chosen."""
    return menu_of(model, Request()) if model.evidence is not None and model.objective.restored().is_open else None


class _AsCounted(Guarantee):
    """The test of a rule without a guarantee: the rows' own rate is within the cap."""

    def passes(self, errors: ArrayLike, rows: ArrayLike, cap: float) -> Bools:
        return np.less_equal(errors, np.multiply(cap, rows))


@dataclass(eq=False)
class _Outlook:
    """Simulates a cap's threshold, as the index of an edge for each draw and segment, and the rates that follow."""

    chooser: Chooser
    prevalence: float | None
    generator: np.random.Generator

    def __post_init__(self) -> None:
        kept = self.chooser.kept
        self.above = _above(kept.table(kept.validation.counts)[:, :UNLABELLED])
        is_out_of_fold = kept.validation.source == "cross-validated"
        self.sizes = np.multiply(kept.validation.effective, _OUT_OF_FOLD_WORTH if is_out_of_fold else 1.0)
        self.money = _above(kept.table(kept.validation.money, 1)) if kept.validation.money else None
        self.seen = _above(kept.table(kept.train.counts)) if kept.train else None
        negatives = {
            when: _above(kept.table(sample.by_class or sample.mixed)[:, NEGATIVE])
            for when, sample in kept.out_of_fold.items()
        } | {"": self.above[:, NEGATIVE]}
        self.negatives = {
            when: _between_rows(above, self.above.sum(axis=1), kept.validation.rows[NEGATIVE])
            for when, above in negatives.items()
        }
        self.why_not: str | None = None

    def point(self, objective: Objective, guarantee: Guarantee | None) -> MenuPoint:
        """The menu's line for one cap."""
        if guarantee is not None:
            try:
                return self._estimated(objective, self._proved(objective, guarantee), provable=True)
            except TooFewToCertifyError as error:
                self.why_not = error.fact
        return self._estimated(objective, self._unproved(objective), provable=False)

    def _proved(self, objective: Objective, guarantee: Guarantee) -> Ints:
        if guarantee.holds_out or self.chooser.kept.spares_menu_rows:
            return self._simulated(objective, guarantee, self.chooser.samples(guarantee) or {"": Sample()})
        return self._decided(objective, guarantee)

    def _unproved(self, objective: Objective) -> Ints:
        deciding = self.chooser.without_a_guarantee
        if deciding is self.chooser.kept.validation:
            return self._decided(objective, None)
        return self._simulated(objective, _AsCounted(), {"": Sample(deciding.counts)})

    def _decided(self, objective: Objective, guarantee: Guarantee | None) -> Ints:
        """The edges of a threshold that the validation rows themselves set."""
        kept = self.chooser.kept
        if guarantee is None:
            decision = kept.decision_on_edges(objective.within_limits(self.chooser.validation))
        else:
            decision, _ = self.chooser.decided(objective, guarantee, objective)
        edges = np.searchsorted(kept.edges, [cut.upper for cut in decision.cuts])
        return np.broadcast_to(edges, (2, _DRAWS, len(self.above)))

    def _simulated(self, objective: Objective, guarantee: Guarantee, readings: dict[str, Sample]) -> Ints:
        """The edges of thresholds that a holdout of this size could set, under the strictest reading.

        The first half takes the validation rows' rates as true. The second adds their sampling error.
        """
        kept = self.chooser.kept
        sizes = {
            when: kept.table(each.by_class or each.mixed)[:, NEGATIVE].sum(axis=1) for when, each in readings.items()
        }
        edges = np.full((2, _DRAWS, len(self.above)), -1)
        for quota in objective.quotas(guarantee):
            segment = quota.segment or 0
            # The readings have the same holdout rows, so a draw that is lucky in one is lucky in them all.
            luck = self.generator.permutation(_DRAWS)
            share = self.negatives[""][segment, 0] / self.negatives[""][:, 0].sum()
            for when, sample in readings.items():
                rates = self._true_rates(sample.adjusted(quota), round(sizes[when][segment]))[luck]
                as_seen = np.array([rates, self._blurred(rates, share * self.sizes[NEGATIVE])])
                above = self.negatives.get(when, self.negatives[""])
                above = above[segment] if above[segment, 0] else above.sum(axis=0)
                edges[..., segment] = np.maximum(edges[..., segment], np.searchsorted(-above, -as_seen * above[0]))

        has_own = objective.segments is not None and objective.segments.own_thresholds
        return np.where((edges >= 0) & has_own, edges, edges.max(axis=2, keepdims=True))

    def _true_rates(self, quota: Quota, rows: int) -> Floats:
        """Rising draws of the fpr at the order statistic that a test takes, which has a beta distribution."""
        allowed, tau = quota.guarantee.allowed_errors(rows, quota.tolerance), quota.guarantee.tau
        if allowed < 0:
            raise quota.lacking(rows)
        return np.sort(self.generator.beta(allowed / tau + 1, (rows - allowed) / tau, _DRAWS))

    def _estimated(self, objective: Objective, both: Ints, *, provable: bool) -> MenuPoint:
        """The rates at some simulated edges. Their intervals add the sampling error of the validation rows."""
        measured, cap, (edges, slipped) = self.chooser.kept.validation, objective.limits[0].bound, both
        if np.ptp(edges, axis=0).any():  # A holdout decides the fpr, whatever the validation rows show.
            fpr = true_fpr = _share_above(self.negatives[""], edges)
        else:
            fpr = _share_above(self.above[:, NEGATIVE], edges)
            true_fpr = self._blurred(fpr, self.sizes[NEGATIVE])
        cut_off = None if objective.segments and objective.segments.own_thresholds else self._cut_off(edges)
        if self.prevalence is None:
            return MenuPoint(max_fpr=cap, provable=provable, fpr=_summary(fpr, true_fpr), cut_off=cut_off)

        tpr = _share_above(self.above[:, POSITIVE], edges)
        true_tpr = self._blurred(_share_above(self.above[:, POSITIVE], slipped), self.sizes[POSITIVE])
        caught, money = _summary(tpr, true_tpr), None
        if self.seen is not None and measured.source == "cross-validated":
            caught = with_room(caught, float(_share_above(self.seen[:, POSITIVE], edges).mean()), N_FOLDS)
        if self.money is not None:
            drawn = self._blurred(_share_above(self.money[:, 0], slipped), measured.effective_for_money)
            money = _summary(_share_above(self.money[:, 0], edges), drawn)

        right, true_right = self.prevalence * tpr, self.prevalence * true_tpr
        flags, true_flags = right + (1 - self.prevalence) * fpr, true_right + (1 - self.prevalence) * true_fpr
        precision = _summary(right.mean() / flags.mean(), true_right / true_flags.clip(1e-300)) if flags.any() else None
        return MenuPoint(
            max_fpr=cap,
            provable=provable,
            fpr=_summary(fpr, true_fpr),
            tpr=caught,
            precision=precision,
            flagged=_summary(flags, true_flags),
            amount_caught=money,
            cut_off=cut_off,
        )

    def _cut_off(self, edges: Ints) -> float:
        """The median of some simulated thresholds, as users see the score. The outer edges are far beyond any row."""
        known = self.chooser.kept.edges
        middle = int(np.clip(np.median(edges), 1, max(len(known) - 2, 1)))
        return self.chooser.model.scale.shown(known[middle])

    def _blurred(self, shares: Floats, rows: float) -> Floats:
        """Draws of the true shares that so many rows leave possible: from the two ends' betas of the exact interval."""
        is_upper = np.arange(_DRAWS) % 2
        hits, misses = shares * rows + is_upper, (1 - shares).clip(0) * rows + 1 - is_upper
        return self.generator.beta(hits.clip(_TINY), misses.clip(_TINY))


def _above(counts: Floats) -> Floats:
    """For each edge, the sum of the counts in the bins above it."""
    running = np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([running, np.zeros((*counts.shape[:-1], 1))], axis=-1)


def _between_rows(negatives: Floats, everyone: Floats, rows: float) -> Floats:
    """The counts of ``negatives`` above each edge, made to rise steadily from one of their ``rows`` to the next.

    The kth highest of n rows has an expected fpr of k / (n + 1). Plain counts would put an fpr of 0 just above the
    highest negative, and so promise its tpr at any cap, however small. ``everyone`` counts the rows of both classes.
    """
    one_row = negatives[:, 0].sum() / max(rows, 1)
    smooth = np.zeros_like(negatives)
    for segment, (above, all_above) in enumerate(zip(negatives, everyone, strict=True)):
        _, first, run, lengths = np.unique(above, return_index=True, return_inverse=True, return_counts=True)
        most, least = all_above[first][run], all_above[first + lengths - 1][run]
        passed = np.divide(all_above - least, most - least, out=np.full(len(above), 0.5), where=most > least)
        passed[0], passed[-1] = 1, 0
        falling = np.minimum.accumulate(above + one_row * passed)
        smooth[segment] = falling * above[0] / falling[0]
    return smooth


def _share_above(above: Floats, edges: Ints) -> Floats:
    """For each draw of an edge in each segment, the share of all the rows that are above their own."""
    return above[np.arange(len(above)), edges].sum(axis=1) / above[:, 0].sum()


def _summary(expected: Floats, draws: Floats) -> Estimate:
    value = float(np.mean(expected))
    low, high = np.quantile(draws, [0.025, 0.975]).round(_DECIMALS).tolist()
    return Estimate(value, min(low, value), max(high, value))
