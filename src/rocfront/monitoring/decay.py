"""Whether a rule performs worse than its fit stated, which it can do while keeping its limit.

What the fit stated is an estimate too. So each test is of the difference between two samples.
"""

from dataclasses import dataclass

from msgspec import Struct, structs
from scipy import special

from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import rate as as_percent
from rocfront.core.measuring.cases import FLAGGED, UNLABELLED
from rocfront.core.measuring.intervals import Estimate, Z, difference, share_among
from rocfront.core.measuring.rate import AMOUNT_CAUGHT, SHARE_FLAGGED, TNR, TPR, Rate
from rocfront.model.assessment import Assessment
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.judgement import Judgement, enough_to_tell
from rocfront.monitoring.reviews import Labelling, Needs
from rocfront.tables.names import label_key

SIGNIFICANCE = 0.01
"""The level of the test of each stated rate. Both intervals are cautious, so fewer sound rules than this fail it."""

# A rate is as stated if it is within its interval, and within a tenth of its value.
_AS_STATED = 0.9
# Below that it is in doubt, unless the rows rule out a fall by a third with this confidence.
_SERIOUS_FALL, _SURE_OF_NO_FALL = 1 / 3, 0.99
_SURE_OF_COLLAPSE = 0.999
# The share flagged has changed if its interval is this far from the expected one.
_LEAST_CHANGE = 0.02


@dataclass(frozen=True)
class Stated:
    """A share that a fit stated, of which more is better; and the rows that it was stated for."""

    name: str
    estimate: Estimate
    place: str = ""

    @property
    def claim(self) -> str:
        """Such as "tpr of about 61.2% in region 'north'"."""
        return f"{self.name} of about {as_percent(self.estimate.value)}{self.place}"

    def judge(self, found: Estimate, have: float, unit: str, significance: float = SIGNIFICANCE) -> Judgement:
        """Compare it with the estimate that was ``found`` from the evidence that we ``have``, counted in a ``unit``."""
        stated, facts = self.estimate, self._facts() | {"value": found.value}
        fall = difference(stated, found)
        p_value = float(special.ndtr(-Z * fall.value / max(fall.value - fall.low, 1e-12)))
        if p_value < significance:
            return Judgement.of(self.claim, Finding("rate-fell", facts, "failure"), found.value, p_value)

        serious, error = _SERIOUS_FALL * stated.value, max(found.value - found.low, found.high - found.value) / Z
        z_wanted = float(special.ndtri(_SURE_OF_NO_FALL))
        least = found.value - z_wanted * (found.value - found.low) / Z
        if found.value >= self._least_as_stated or least > stated.value - serious:
            return Judgement.of(self.claim, None, found.value, p_value)

        # With more rows, the estimate would be clearly nearer either to the stated value or to a serious fall.
        needed = enough_to_tell(have, serious / 2 / error, z_wanted)
        finding = Finding("rate-unclear", facts | {"needed": needed, "unit": unit}, "doubt")
        return Judgement.of(self.claim, finding, found.value, p_value)

    def judge_rows(self, rate: Rate, labelling: Labelling, significance: float = SIGNIFICANCE) -> Judgement | None:
        """Compare it with a rate of some rows: with its estimate if the labels give one, and else with its bounds."""
        portion, have = labelling.portion, float(labelling.portion.counts[:UNLABELLED].sum())
        if Needs.RANDOM_LABELS in labelling.provides:
            found = portion.amount_caught if rate == AMOUNT_CAUGHT else portion.estimate(rate)
            return None if found is None else self.judge(found, have, "labelled rows", significance)

        extremes, bounds = labelling.extremes(rate), labelling.bounds(rate)
        if extremes is None or bounds is None:
            return None
        facts = self._facts() | structs.asdict(bounds)
        rows = float(extremes[0][rate.counted].sum()) / portion.design_effect(SHARE_FLAGGED)
        at_best = self.judge(share_among(bounds.high, rows), have, "labelled rows", significance)
        if at_best.verdict == "broken":
            return Judgement.of(self.claim, Finding("rate-fell-at-best", facts, "failure"), None, at_best.p_value)
        if bounds.low >= self._least_as_stated:
            return Judgement.of(self.claim, None)
        is_in_doubt = labelling.awaits_labels or at_best.verdict == "unclear"
        return Judgement.of(self.claim, Finding("rate-bounded", facts, "doubt")) if is_in_doubt else None

    @property
    def _least_as_stated(self) -> float:
        return max(self.estimate.low, _AS_STATED * self.estimate.value)

    def _facts(self) -> dict[str, str | float]:
        return {"name": self.name, "place": self.place, "stated": self.estimate.value}


def stated_rates(model: SavedModel) -> dict[Rate, Stated]:
    """The rates that the fit stated and that no limit's test covers: the tpr, the tnr and the money caught."""
    known, certificate = model.assessment, model.certificate
    stated: dict[Rate, Estimate] = {}
    if known is not None and not (known.source == "training" and model.record and model.record.fitted_rows):
        stated = {TPR: known.tpr, TNR: known.tnr} | (
            {AMOUNT_CAUGHT: known.amount_caught} if known.amount_caught else {}
        )
    elif certificate is not None and certificate.other is not None:
        other = certificate.other
        stated = {TPR: other} if certificate.other_rate == "tpr" else {TNR: other.complement()}

    limits = model.objective.restored().limits
    if limits and not model.objective.restored().is_grey_zone:  # The objective optimises the other rate.
        stated.pop(TNR if limits[0].rate.wrong_verdict == FLAGGED else TPR, None)
    return {rate: Stated(rate.short_name, estimate) for rate, estimate in stated.items()}


def stated_in_segment(model: SavedModel, level: str, place: str) -> dict[Rate, Stated]:
    """Those of the ``stated_rates`` that the fit also stated for one of its segments."""
    known = model.record.by.get(model.per.name, {}).get(level) if model.record and model.per else None
    if known is None or model.decision.may_abstain:  # A grey zone's tnr is not the complement of its fpr.
        return {}
    own = {TPR: known.tpr, TNR: known.fpr.complement() if known.fpr else None}
    return {rate: Stated(rate.name, estimate, place) for rate in stated_rates(model) if (estimate := own.get(rate))}


def usual_design_effect(model: SavedModel) -> float:
    """How many of the fit's rows counted as one, as the widths of its stated intervals show."""
    known, effects = model.assessment, [1.0]
    if model.certificate is not None and model.certificate.days is None:
        effects.append(model.certificate.tau or 1.0)
    for stated, rows in [(known.tpr, known.tp + known.fn), (known.fpr, known.fp + known.tn)] if known else ():
        plain = share_among(stated.value, max(rows, 1.0))
        effects.append(((stated.high - stated.low) / (plain.high - plain.low)) ** 2)
    return max(effects)


def check_auc(found: Estimate | None, model: SavedModel) -> list[Finding]:
    """Fail if the AUC could be 0.5 and has clearly lost over half of its stated lead over 0.5. A heuristic."""
    stated = model.assessment
    if found is None or stated is None or stated.source == "training" or found.low > 0.5:
        return []
    highest = found.value + (found.high - found.value) * special.ndtri(_SURE_OF_COLLAPSE) / Z
    if stated.auc.low <= 0.5 or highest - 0.5 >= (stated.auc.low - 0.5) / 2:
        return []
    return [Finding("auc-collapsed", {"value": found.value, "stated": stated.auc.value}, "failure")]


class Flagging(Struct, frozen=True):
    """The share of rows flagged, beside what the rule's recorded rates give at two prevalences."""

    share: Estimate
    """Of the rows that the rates count, which are all but those that lack their marker."""
    rows: float
    """How many those are."""
    prevalence: float | None
    """The share of positives: from the labels, or else estimated from the columns."""
    expected: float | None
    in_training: float | None
    changed: bool


def flagging_of(model: SavedModel, flagged: Estimate, rows: float, prevalence: float | None) -> Flagging:
    """Compare the share that was ``flagged`` with what the stated tpr and fpr predict at ``prevalence``."""
    known = model.assessment
    if model.record is None or known is None or prevalence is None:
        return Flagging(flagged, rows, prevalence, None, None, False)

    def expected(share: float, end: str = "value") -> float:
        return float(share * getattr(known.tpr, end) + (1 - share) * getattr(known.fpr, end))

    least, most = expected(prevalence, "low") - _LEAST_CHANGE, expected(prevalence, "high") + _LEAST_CHANGE
    changed = flagged.low > most or flagged.high < least
    return Flagging(flagged, rows, prevalence, expected(prevalence), expected(_in_training(model, known)), changed)


def _in_training(model: SavedModel, known: Assessment) -> float:
    """The share of positives among the training rows that had a score."""
    if model.objective.restored().stated_prevalence is None:
        return model.prevalence
    if model.record is None or not model.record.fitted_rows:
        return (known.tp + known.fn) / (known.tp + known.fn + known.fp + known.tn)

    counts = {label_key(label): rows for label, rows in model.record.reading.classes.items()}
    return sum(counts.get(label_key(label), 0) for label in model.labels.positive_texts) / sum(counts.values())
