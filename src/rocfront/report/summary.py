"""A model's summary as plain data: what ``fit --json`` prints."""

from typing import Any

from msgspec import structs

from rocfront.core.scores.linear import Linear
from rocfront.core.scores.points import Points
from rocfront.jobs.menu import menu_if_open
from rocfront.model.outcome import Outcome
from rocfront.model.saved_model import SavedModel
from rocfront.report.alarms import promise_of
from rocfront.report.findings import worded


def decision_summary(model: SavedModel) -> dict[str, Any]:
    """The thresholds, in the units in which the score is shown to users."""
    shown = model.scale.shown
    *own, (_, cut) = model.cuts()
    if own:
        thresholds = {level: shown(each.upper) for level, each in own}
        return {"threshold": None, "thresholds": thresholds, "otherwise": shown(cut.upper)}

    cut_off = model.objective.restored().cut_off
    if cut_off is not None:
        return {"threshold": cut_off, "inclusive": True}

    summary = {"threshold": shown(cut.upper)}
    if cut.lower is not None:
        summary["clearing_threshold"] = shown(cut.lower)
    return summary


def model_summary(model: SavedModel) -> dict[str, Any]:
    """The model's promise, rule, thresholds and record of its fit, in one dict."""
    rule: dict[str, Any] = {"weights": model.column_weights}
    if model.parts is not None:
        rule["baseline"] = model.parts.baseline - model.decision.shared_threshold
    if isinstance(model.score, Linear):
        rule["intercept"] = model.score.intercept - model.decision.shared_threshold
        rule["coef"] = dict(zip(model.encoding.features, model.score.coef.tolist(), strict=True))

    if isinstance(model.score, Points) and model.score.anchor is not None:
        rule["scale"] = model.score.anchor

    record = structs.asdict(worded(model.record)) if model.record else {}
    record |= record.pop("retired", {})
    record.pop("card_counts", None)  # The exported card has them.
    alarm_rates = record.pop("alarm_rates", None)
    if alarm_rates is not None:
        of_rows = structs.asdict(record["assessment"]) if record["assessment"] else {"source": "held-out"}
        record["assessment"] = of_rows | structs.asdict(alarm_rates)
    menu = menu_if_open(model)
    if menu is not None:
        record["points"] = menu.points
    return {
        "promise": promise_of(model).headline(),
        "outcome": Outcome.of(model.assessment) if model.assessment else None,
        "target": model.target,
        "negative": model.labels.negative,
        "positive": model.labels.positive,
        "objective": model.objective,
        "per": model.per,
        "time": model.time,
        "method": model.method,
        "basis": model.basis,
        "certificate": model.certificate,
        "rule": rule,
        "decision": decision_summary(model),
        **record,
    }
