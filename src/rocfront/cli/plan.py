"""``rocfront plan``."""

from rocfront.cli import options as o
from rocfront.core.errors import InputError


def plan(
    max_fpr: o.MaxFpr = None,
    min_tpr: o.MinTpr = None,
    min_specificity: o.MinSpecificity = None,
    min_sensitivity: o.MinSensitivity = None,
    confidence: o.Confidence = None,
    json: o.Json = False,
) -> None:
    """Count the rows that a guarantee takes.

    \b
    Example:
      rocfront plan --max-fpr 1% --confidence 99%
    """
    from rocfront.analysis.plan import plan_rows
    from rocfront.analysis.settings import objective_of, rate_of
    from rocfront.core.certificate import certifiable
    from rocfront.report.text import plan_text

    if (objective := objective_of(max_fpr, min_tpr, min_specificity, min_sensitivity)) is None:
        raise InputError("A plan is for a limit. Give --max-fpr or --min-tpr.")
    planned = plan_rows(certifiable(objective), rate_of("--confidence", confidence or 0.95))
    o.show(planned, plan_text(planned), as_json=json)
