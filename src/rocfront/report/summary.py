"""A model's summary as plain data: what ``fit --json`` prints."""

from typing import Any

from msgspec import structs

from rocfront.core.decisions.decision import Band, PerSegment
from rocfront.core.scores.linear import Linear
from rocfront.model.schema import SavedModel
from rocfront.report import phrases
from rocfront.report.promise import headline


def decision_summary(model: SavedModel) -> dict[str, Any]:
    """The thresholds as users meet them."""
    decision = model.decision
    if isinstance(decision, PerSegment) and model.per is not None:
        thresholds = dict(zip(model.per.levels, map(model.shown, decision.thresholds), strict=True))
        return {"threshold": None, "thresholds": thresholds, "otherwise": model.shown(decision.otherwise)}
    summary = {"threshold": model.shown(decision.threshold or 0.0)}
    if isinstance(decision, Band):
        summary["clearing_threshold"] = model.shown(decision.lower)
    return summary


def model_summary(model: SavedModel) -> dict[str, Any]:
    rule: dict[str, Any] = {"weights": dict(phrases.column_weights(model))}
    if isinstance(model.score, Linear):
        rule["intercept"] = model.score.intercept - (model.decision.threshold or 0.0)
        rule["coef"] = dict(zip(model.encoding.features, model.score.coef.tolist(), strict=True))
    return {
        "promise": headline(model),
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
        **(structs.asdict(model.record) if model.record else {}),
    }
