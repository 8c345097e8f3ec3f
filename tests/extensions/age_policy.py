"""A new check: a lender's policy that no rule may read a person's age."""

from rocfront.core.ground.findings import Finding
from rocfront.diagnostics import checks
from rocfront.report.findings import WORDING


def check_age(facts):
    columns = [name for name in facts.encoding.names if "age" in name.lower()]
    return [Finding("reads-age", {"columns": columns}, "warning")] if columns else []


def register(patch):
    patch.setattr(checks, "CHECKS", [*checks.CHECKS, check_age])
    patch.setitem(WORDING, "reads-age", "Policy forbids {columns:list}. Leave it out with --ignore.")
