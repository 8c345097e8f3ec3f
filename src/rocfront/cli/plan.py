"""``rocfront plan``."""

from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.request import ProofOptions, Request


def plan(
    *,
    limits: o.Limits,
    segments: Annotated[int | None, option("--segments", "N", "The number of levels under --per.")] = None,
    sureness: Annotated[o.Given, o.flags(ProofOptions, guarantee="exact (default), cross-validated or average.")],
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
    from rocfront.jobs.plan import planned_for
    from rocfront.report.text import planned_text

    planned = planned_for(Request.of(limits | sureness), segments, width)
    o.show(planned, planned_text(planned), as_json=json)
