"""What another limit would make of a score that is already fitted."""

from dataclasses import dataclass

from rocfront.core.decisions.decision import NEGATIVE, POSITIVE, Decision
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import Evidence, Limit
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.errors import InputError
from rocfront.core.learning.cohort import Cohort
from rocfront.core.learning.splitters import Splitter, certifying_rows


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """Rows are held out by their keys, so these are the very ones that a fit for another limit would hold out."""

    cohort: Cohort
    rows: ScoredRows
    guarantee: Guarantee | None
    splitter: Splitter

    def decision(self, limit: Limit, least_share_to_fit: float = 0.0) -> Decision | None:
        """None if that fit would be refused, or would be left less than this share of a class."""
        try:
            return self._decision(limit, least_share_to_fit)
        except InputError:
            return None

    def _decision(self, limit: Limit, least_share_to_fit: float) -> Decision | None:
        cohort, rows, guarantee = self.cohort, self.rows, self.guarantee
        if guarantee is None:
            return limit.decide(rows.at_prevalence(cohort.prevalence))

        if guarantee.holds_out:
            holdout = self.splitter.hold_out(cohort, limit, guarantee)
            certifying, guide = rows[holdout.certifying], rows[holdout.fitting]
        else:
            certifying, guide = rows[certifying_rows(cohort, limit, guarantee)], rows
        if (guide.totals < least_share_to_fit * rows.totals).any():
            return None
        return limit.certify(Evidence(certifying, guide, rows.scores), guarantee)[0]

    def nearest_useful(self, limit: Limit) -> Limit | None:
        """The least loosening under which some positive is flagged, and some negative cleared."""
        for looser in limit.loosenings():
            decision = self.decision(looser)
            if decision is None:
                continue
            counts = decision.counts(self.rows)
            if counts[1, POSITIVE] and counts[0, NEGATIVE]:
                return looser
        return None
