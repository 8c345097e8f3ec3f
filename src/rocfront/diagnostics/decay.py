"""Whether a model has stopped working, though it may keep its limit."""

from msgspec import Struct
from scipy import special

from rocfront.core.deciding.cases import CLEARED, FLAGGED, NEGATIVE, POSITIVE
from rocfront.core.deciding.intervals import Estimate, Z, lower_bound
from rocfront.core.ground.findings import Finding
from rocfront.dataset.observed import Observed
from rocfront.model.assessment import Assessment
from rocfront.model.saved_model import SavedModel
from rocfront.tables.names import level_key

_CONFIDENCE = 0.999


def check_rates(observed: Observed, model: SavedModel) -> list[Finding]:
    """Fail if tpr or tnr is clearly under half of what was stated: a rule can keep a cap by flagging nobody."""
    failures = []
    for code, name, verdict, stated in _stated_rates(model):
        verdicts = observed.independent_counts(model.decision, code)[:, code].sum(axis=0)
        rows = verdicts.sum()
        if rows and 1 - lower_bound(rows - verdicts[[verdict]], rows, _CONFIDENCE)[0] < stated.low / 2:
            facts = {"name": name, "value": float(verdicts[verdict] / rows), "stated": stated.value}
            failures.append(Finding("rate-collapsed", facts, "failure"))
    return failures


def check_auc(found: Assessment | None, model: SavedModel) -> list[Finding]:
    """Fail if the AUC could be 0.5, and has clearly lost over half of its stated lead over 0.5."""
    stated = model.assessment
    if found is None or stated is None or stated.source == "training" or found.auc.low > 0.5:
        return []
    most = found.auc.value + (found.auc.high - found.auc.value) * special.ndtri(_CONFIDENCE) / Z
    if stated.auc.low <= 0.5 or most - 0.5 >= (stated.auc.low - 0.5) / 2:
        return []
    return [Finding("auc-collapsed", {"value": found.auc.value, "stated": stated.auc.value}, "failure")]


def _stated_rates(model: SavedModel) -> list[tuple[int, str, int, Estimate]]:
    """For each class whose rate was stated: its code, the rate's name, the right verdict, and the estimate."""
    known = model.assessment
    if known is not None and known.source != "training":
        return [(POSITIVE, "tpr", FLAGGED, known.tpr), (NEGATIVE, "tnr", CLEARED, known.tnr)]
    other = model.certificate.other if model.certificate else None
    if model.certificate is None or other is None:
        return []
    if model.certificate.other_rate == "tpr":
        return [(POSITIVE, "tpr", FLAGGED, other)]
    return [(NEGATIVE, "tnr", CLEARED, Estimate(1 - other.value, 1 - other.high, 1 - other.low))]


class Flagging(Struct, frozen=True):
    """The share of rows flagged, beside what the rule's recorded rates give at two prevalences."""

    share: Estimate
    prevalence: float | None
    """The share of positives: from the labels, or else estimated from the columns."""
    expected: float | None
    in_training: float | None
    changed: bool


def flagging_of(model: SavedModel, flagged: Estimate, prevalence: float | None) -> Flagging:
    """The share that was ``flagged``, beside what the model's recorded rates lead one to expect."""
    known = model.assessment
    if model.record is None or known is None or prevalence is None:
        return Flagging(flagged, prevalence, None, None, False)

    def expected(share: float, end: str = "value") -> float:
        return float(share * getattr(known.tpr, end) + (1 - share) * getattr(known.fpr, end))

    counts = model.record.reading.classes
    positives = sum(n for label, n in counts.items() if level_key(label) == level_key(model.labels.texts[1]))
    changed = flagged.low > expected(prevalence, "high") + 0.02 or flagged.high < expected(prevalence, "low") - 0.02
    return Flagging(flagged, prevalence, expected(prevalence), expected(positives / sum(counts.values())), changed)
