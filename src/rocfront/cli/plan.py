"""``rocfront plan``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.core.ground.errors import InputError, one_of, rate_of


def plan(
    *,
    limits: o.Limits,
    segments: Annotated[int | None, option("--segments", "N", "The number of levels under --per.")] = None,
    own_thresholds: o.OwnThresholds = False,
    guarantee: Annotated[str, option("--guarantee", "KIND", "exact (default), cross-validated or average.")] = "exact",
    confidence: o.Confidence = None,
    width: Annotated[
        str | None, option("--width", "RATE", "Size a study whose intervals are this wide, at the rates given.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Count the rows that a guarantee takes, or a study.

    \b
    Examples:
      rocfront plan --max-fpr 1% --confidence 99%
      rocfront plan --min-sensitivity 90% --width 10% --prevalence 20%
    """
    from rocfront.jobs.plan import plan_rows, study_size
    from rocfront.options.guarantees import guarantee_of
    from rocfront.options.objectives import objective_of
    from rocfront.report.text import plan_text, study_size_text

    # A limit on one class holds at any prevalence. There it only says how many rows hold enough of that class.
    prevalence = limits["prevalence"]
    objective = objective_of(**limits | {"prevalence": None})
    if objective is not None and any(limit.rate.only_class is None for limit in objective.limits):
        objective = objective_of(**limits)
    sureness = guarantee_of(one_of("--guarantee", guarantee, ("exact", "cross-validated", "average")), confidence)
    if width is not None and objective is None:
        raise InputError("--width takes the rates that you expect, as --min-sensitivity or --min-specificity.")
    if objective is None or not objective.limits or sureness is None:
        raise InputError(
            "A plan is for a limit. Give --max-fpr, --min-tpr, --min-precision, --min-npv, --max-flagged "
            "or --max-alarms."
        )
    share = None if prevalence is None else rate_of("--prevalence", prevalence)
    if width is not None:
        if segments is not None or own_thresholds or sureness.confidence is None:
            raise InputError("--width sizes a study, and takes no --segments, --own-thresholds or --guarantee average.")
        size = study_size(objective, rate_of("--width", width), sureness.confidence, share)
        o.show(size, study_size_text(size), as_json=json)
        return

    planned = plan_rows(objective, sureness, segments, share, own_thresholds=own_thresholds)
    o.show(planned, plan_text(planned), as_json=json)
