"""A model's summary as plain data: what ``fit --json`` prints."""

from typing import Any

from msgspec import structs

from rocfront.core.scorers import Linear
from rocfront.model.saved import SavedModel
from rocfront.report import words


def model_summary(model: SavedModel) -> dict[str, Any]:
    rule: dict[str, Any] = {"weights": dict(words.column_weights(model))}
    if isinstance(model.score, Linear):
        rule |= {
            "intercept": model.score.intercept,
            "coef": dict(zip(model.encoding.features, model.score.coef.tolist(), strict=True)),
        }
    return {
        "promise": words.headline(model),
        "target": model.target,
        "negative": model.labels.negative,
        "positive": model.labels.positive,
        "objective": model.objective,
        "method": model.method,
        "basis": model.basis,
        "certificate": model.certificate,
        "rule": rule,
        **(structs.asdict(model.record) if model.record else {}),
    }
