"""The user's sentence at other rates, and about what each would give: the stops of a report's slider."""

from dataclasses import replace

from rocfront.core.decisions.decision import POSITIVE
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.learning.fit_rule import FittedRule
from rocfront.core.learning.rehearsal import Rehearsal
from rocfront.core.learning.splitters import Splitter
from rocfront.model.fit_summary import Alternative

_WITH_ROOM_TO_SPARE = 0.999
_LEAST_SHARE_TO_FIT = 0.2


def alternatives(
    rule: FittedRule, objective: Objective, guarantee: Guarantee | None, splitter: Splitter
) -> list[Alternative]:
    """Only those that a fit could be expected to deliver."""
    judgement = rule.judgement
    if judgement is None or not rule.honest or not isinstance(objective, Limit):
        return []

    rehearsal = Rehearsal(*rule.all_honest(), guarantee, splitter)
    refits = rule.validation is not None
    judged = rule.honest[0 if judgement.source == "cross-validated" else -1][1]
    found = []
    for limit in objective.variations():
        if limit.flags() == objective.flags():
            found.append(Alternative(limit.promise(), limit.flags(), judgement.fpr.value, judgement.tpr.value))
            continue

        decision = rehearsal.decision(limit, _LEAST_SHARE_TO_FIT if refits else 0.0)
        if decision is None or (refits and _is_marginal(limit, rehearsal)):
            continue
        fpr, tpr = (decision.counts(judged)[:, POSITIVE] / judged.totals).tolist()
        if tpr > 0 and fpr < 1:
            found.append(Alternative(limit.promise(), limit.flags(), fpr, tpr))
    return found


def _is_marginal(limit: Limit, rehearsal: Rehearsal) -> bool:
    """A test that can fail outright, and only just passes for this score, may fail for the next fit's."""
    if rehearsal.guarantee is None or not limit.needs_guide:
        return False
    surer = replace(rehearsal.guarantee, confidence=_WITH_ROOM_TO_SPARE)  # type: ignore[type-var]
    return replace(rehearsal, guarantee=surer).decision(limit) is None
