"""``rocfront plan``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.core.ground.errors import InputError, one_of


def plan(
    *,
    limits: o.Limits,
    segments: Annotated[int | None, option("--segments", "N", "The number of levels under --per.")] = None,
    own_thresholds: o.OwnThresholds = False,
    guarantee: Annotated[str, option("--guarantee", "KIND", "exact (default) or average.")] = "exact",
    confidence: o.Confidence = None,
    json: o.Json = False,
) -> None:
    """Count the rows that a guarantee takes.

    \b
    Example:
      rocfront plan --max-fpr 1% --confidence 99%
    """
    from rocfront.jobs.plan import plan_rows
    from rocfront.options.guarantees import guarantee_of
    from rocfront.options.objectives import objective_of
    from rocfront.report.text import plan_text

    objective = objective_of(**limits)
    sureness = guarantee_of(one_of("--guarantee", guarantee, ("exact", "cross-validated", "average")), confidence)
    if objective is None or not objective.limits or sureness is None:
        raise InputError(
            "A plan is for a limit. Give --max-fpr, --min-tpr, --min-precision, --min-npv or --max-flagged."
        )
    planned = plan_rows(objective, sureness, segments, own_thresholds=own_thresholds)
    o.show(planned, plan_text(planned), as_json=json)
