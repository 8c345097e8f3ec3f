"""The guarantee that a user asks for."""

from dataclasses import replace

from rocfront.core.deciding.guarantees import Average, CrossValidated, Exact, Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError, one_of, rate_of

GUARANTEES = ("exact", "cross-validated", "average", "none")


def guarantee_of(name: str, confidence: str | float | None = None) -> Guarantee | None:
    """The guarantee that ``--guarantee`` and ``--confidence`` state."""
    one_of("--guarantee", name, GUARANTEES)
    if name == "none" and confidence is not None:
        raise InputError("--confidence belongs to a guarantee, and there is none. Leave it out.")
    if name == "average" and confidence is not None:
        raise InputError("--guarantee average is about the mean rate, and takes no --confidence. Leave one out.")
    if name == "none":
        return None
    if name == "average":
        return Average()
    level = 0.95 if confidence is None else rate_of("--confidence", confidence)
    return Exact(level) if name == "exact" else CrossValidated(level)


def as_requested(guarantee: Guarantee, name: str | None) -> Guarantee:
    """A user who asks for the exact guarantee by ``name`` gets a proof even for rows in groups, on one row of each."""
    return replace(guarantee, one_per_group=True) if name == "exact" and isinstance(guarantee, Exact) else guarantee


def require_provable(objective: Objective, guarantee: Guarantee) -> None:
    """Refuse a guarantee that the objective cannot have."""
    if not (objective.limits or objective.is_open):
        raise InputError(
            f"--guarantee {guarantee.name} is for a cap or a floor. Give --max-fpr, --min-tpr, --min-precision, "
            "--min-npv or --max-flagged, or leave it out."
        )
    if objective.limits_predictive_value and guarantee.confidence is None:
        title = objective.limits[0].rate.title
        raise InputError(f"A {title} is a ratio, whose mean --guarantee average cannot prove. Use --guarantee exact.")


def proving(objective: Objective, name: str, confidence: str | float | None) -> Guarantee:
    """The guarantee for a score that is already made, which only held-out rows can give."""
    guarantee = guarantee_of(one_of("--guarantee", name, ("exact", "average")), confidence)
    assert guarantee is not None
    require_provable(objective, guarantee)
    return guarantee


def as_asked(objective: Objective, guarantee: Guarantee | None) -> str:
    """An objective and its guarantee in words that differ whenever the decision that they ask for may."""
    if guarantee is None or not objective.limits:
        return objective.describe()
    return (
        f"{objective.describe()}, {guarantee.describe()}, on {'holdout' if guarantee.holds_out else 'validation'} rows"
    )
