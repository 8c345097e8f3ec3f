"""Whether a model performs worse than its fit stated, which it can do while keeping its limit."""

from msgspec import Struct
from scipy import special

from rocfront.core.deciding.limit import SIGNIFICANCE
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, POSITIVE
from rocfront.core.measuring.intervals import Estimate, Z, lower_bound
from rocfront.core.measuring.rate import TNR, TPR
from rocfront.dataset.observed import Observed
from rocfront.model.assessment import Assessment
from rocfront.model.saved_model import SavedModel
from rocfront.tables.names import label_key

_CONFIDENCE = 0.999
# The share flagged has changed if its interval is this far from the expected one.
_LEAST_CHANGE = 0.02


def check_rates(observed: Observed, model: SavedModel) -> list[Finding]:
    """Fail if a rate's 99% Clopper-Pearson upper bound is below the whole interval that the fit stated."""
    failures = []
    for code, stated in stated_rates(model).items():
        name, right_verdict = ("tpr", FLAGGED) if code == POSITIVE else ("tnr", CLEARED)
        verdicts = observed.verdicts[code] / observed.design_effect(model.decision, TPR if code == POSITIVE else TNR)
        right, rows = verdicts[right_verdict], verdicts.sum()
        if rows and 1 - lower_bound(rows - right, rows, 1 - SIGNIFICANCE) < stated.low:
            facts = {"name": name, "value": float(right / rows), "stated": stated.value, "low": stated.low}
            failures.append(Finding("rate-fell", facts, "failure"))
    return failures


def check_auc(found: Assessment | None, model: SavedModel) -> list[Finding]:
    """Fail if the AUC could be 0.5 and has clearly lost over half of its stated lead over 0.5. A heuristic."""
    stated = model.assessment
    if found is None or stated is None or stated.source == "training" or found.auc.low > 0.5:
        return []
    highest = found.auc.value + (found.auc.high - found.auc.value) * special.ndtri(_CONFIDENCE) / Z
    if stated.auc.low <= 0.5 or highest - 0.5 >= (stated.auc.low - 0.5) / 2:
        return []
    return [Finding("auc-collapsed", {"value": found.auc.value, "stated": stated.auc.value}, "failure")]


def stated_rates(model: SavedModel) -> dict[int, Estimate]:
    """The rates that the fit stated and that no limit's test covers, by class: the tpr, the tnr or both."""
    known, certificate = model.assessment, model.certificate
    stated = {}
    if known is not None and not (known.source == "training" and model.record and model.record.fitted_rows):
        stated = {POSITIVE: known.tpr, NEGATIVE: known.tnr}
    elif certificate is not None and certificate.other is not None:
        other = certificate.other
        stated = {POSITIVE: other} if certificate.other_rate == "tpr" else {NEGATIVE: other.complement()}

    limits = model.objective.restored().limits
    if len(limits) == 1:  # It has its own test, and the objective optimises the other rate.
        stated.pop(NEGATIVE if limits[0].rate.wrong_verdict == FLAGGED else POSITIVE, None)
    return stated


class Flagging(Struct, frozen=True):
    """The share of rows flagged, beside what the rule's recorded rates give at two prevalences."""

    share: Estimate
    prevalence: float | None
    """The share of positives: from the labels, or else estimated from the columns."""
    expected: float | None
    in_training: float | None
    changed: bool


def flagging_of(model: SavedModel, flagged: Estimate, prevalence: float | None) -> Flagging:
    """Compare the share that was ``flagged`` with what the stated tpr and fpr predict at ``prevalence``."""
    known = model.assessment
    if model.record is None or known is None or prevalence is None:
        return Flagging(flagged, prevalence, None, None, False)

    def expected(share: float, end: str = "value") -> float:
        return float(share * getattr(known.tpr, end) + (1 - share) * getattr(known.fpr, end))

    least, most = expected(prevalence, "low") - _LEAST_CHANGE, expected(prevalence, "high") + _LEAST_CHANGE
    changed = flagged.low > most or flagged.high < least
    return Flagging(flagged, prevalence, expected(prevalence), expected(_in_training(model, known)), changed)


def _in_training(model: SavedModel, known: Assessment) -> float:
    """The share of positives among the training rows that had a score."""
    if model.objective.restored().stated_prevalence is None:
        return model.prevalence
    if model.record is None or not model.record.fitted_rows:
        return (known.tp + known.fn) / (known.tp + known.fn + known.fp + known.tn)

    counts = {label_key(label): rows for label, rows in model.record.reading.classes.items()}
    return counts.get(label_key(model.labels.texts[1]), 0) / sum(counts.values())
