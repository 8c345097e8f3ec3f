"""The last look at a finished rule, and at the rows behind it. Each finding is a warning, never a refusal."""

import math
from dataclasses import dataclass

from rocfront.core.decisions.decision import NEGATIVE, POSITIVE, Decision
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import midranks
from rocfront.core.ground.wording import rate
from rocfront.core.learning.cohort import Cohort
from rocfront.core.learning.rehearsal import Rehearsal
from rocfront.core.learning.splitters import N_FOLDS
from rocfront.core.learning.validation import Judgement

_REVERSED = "Name the other label with --positive, or reverse the score."


@dataclass(frozen=True)
class Finding:
    warning: str
    doubt: str | None = None
    """For the headline, if the finding may void a promise."""


def check_rule(
    rehearsal: Rehearsal, decision: Decision, objective: Objective, judgement: Judgement | None
) -> list[Finding]:
    """Apply the rule, as it will be saved, to the rows at hand."""
    if judgement is None:
        return []
    auc = judgement.auc
    detail = f"{auc.low:.2f} to {auc.high:.2f}, {judgement.source}"
    if auc.high < 0.5 and judgement.source != "cross-validated":
        return check_direction(auc.value, detail)

    counts = decision.counts(rehearsal.rows)
    if not counts[1, POSITIVE]:
        return [Finding(f"The rule flags no row of the positive class. {_why_idle(objective, rehearsal)}")]
    if not counts[0, NEGATIVE]:
        return [Finding(f"The rule clears no row of the negative class. {_why_idle(objective, rehearsal)}")]

    if auc.low <= 0.5 and judgement.tpr.low <= judgement.fpr.high:
        facts = f"its AUC is {auc.value:.2f} ({detail})"
        return [Finding(f"The score may be no better than chance: {facts}. It takes more rows, or other columns.")]
    if judgement.tpr.value <= judgement.fpr.value:
        facts = f"{rate(judgement.tpr.value)} of positives and {rate(judgement.fpr.value)} of negatives"
        return [Finding(f"At this threshold the rule is no better than chance: it flags {facts}. Ask for less.")]
    return []


def _why_idle(objective: Objective, rehearsal: Rehearsal) -> str:
    if not isinstance(objective, Limit):
        return "For this objective that is as good as any threshold. To trade the errors otherwise, give --max-fpr."

    cause = "Too many scores are tied, or they tell the classes apart too little for this limit."
    nearest = rehearsal.nearest_useful(objective)
    if nearest is None:
        return f"{cause} {objective.loosen}, or add columns."
    return f"{cause} For the nearest limit that does better, try {' '.join(nearest.flags())}."


def too_few_to_validate(cohort: Cohort) -> Finding:
    lack = f"A class has under {N_FOLDS} {cohort.unit_name} to fit, too few to cross-validate"
    if cohort.times is not None:
        lack = "The earlier periods have too few rows of a class to cross-validate in time"
    return Finding(f"{lack}. Training rates flatter a rule.")


def check_neighbours(rows: ScoredRows) -> list[Finding]:
    """Whether a class's scores, in the order of their rows, follow one another more than chance allows."""
    for code in (0, 1):
        scores = rows.of_class(code).scores
        ranks = midranks(scores) - len(scores) / 2
        if not ranks.any():
            continue
        correlation = ranks[1:] @ ranks[:-1] / (ranks @ ranks)
        if correlation >= max(0.2, 4 / math.sqrt(len(scores))):
            warning = (
                f"Neighbouring rows have similar scores (correlation {correlation:.2f}). If they are not merely "
                "sorted, they are not independent, and the limit may not hold. Name a column of times with --time or "
                "of groups with --group, or thin the rows out."
            )
            return [Finding(warning, "Neighbouring rows are alike, so the rows may not be independent: see --time.")]
    return []


def check_direction(auc: float, detail: str) -> list[Finding]:
    if auc >= 0.5:
        return []
    return [Finding(f"The score does worse than chance: its AUC is {auc:.2f} ({detail}). {_REVERSED}")]
