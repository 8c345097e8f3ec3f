"""What a rule does, as counts of rows: the figures with which every summary and report opens."""

import math

from msgspec import Struct

from rocfront.model.assessment import Assessment

# The counts are among 1,000 rows, or among more if that leaves fewer than this many of the rarer class.
_USUAL_ROWS, _FEWEST_OF_A_CLASS = 1000, 20


class Outcome(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Counts of ``rows`` by their label and their verdict, as in an evaluation; and the sums of their money."""

    rows: int
    flagged: int
    tp: int
    fp: int
    fn: int
    tn: int
    undecided: int
    amount_caught: float | None = None
    amount_missed: float | None = None
    """These two are the money in the positives that are flagged, and in those that are not."""

    @classmethod
    def expected(
        cls,
        prevalence: float,
        tpr: float,
        fpr: float,
        undecided: tuple[float, float] = (0.0, 0.0),
        money: tuple[float, float] | None = None,
    ) -> "Outcome":
        """The counts to expect among a round number of rows.

        ``undecided`` has that share of the negatives and of the positives. ``money`` has a positive's mean amount, and
        the share of the money that is caught.
        """
        rarer = min(prevalence, 1 - prevalence) or 1.0
        rows = max(_USUAL_ROWS, 10 ** math.ceil(math.log10(_FEWEST_OF_A_CLASS / rarer)))
        positives = round(prevalence * rows)
        negatives = rows - positives
        tp, fp = round(tpr * positives), round(fpr * negatives)
        fn = positives - round((tpr + undecided[1]) * positives)
        tn = negatives - round((fpr + undecided[0]) * negatives)

        caught = missed = None
        if money is not None:
            at_stake = positives * money[0]
            caught, missed = at_stake * money[1], at_stake * (1 - money[1])
        unsure = rows - tp - fp - fn - tn
        return cls(
            rows=rows,
            flagged=tp + fp,
            tp=tp,
            fp=fp,
            fn=fn,
            tn=tn,
            undecided=unsure,
            amount_caught=caught,
            amount_missed=missed,
        )

    @classmethod
    def of(cls, known: Assessment) -> "Outcome":
        """The counts to expect of a rule, at its assessment's prevalence."""
        undecided = (0.0, 0.0)
        if known.undecided is not None:
            negatives, positives = known.undecided.negatives, known.undecided.positives
            undecided = negatives / (known.fp + known.tn + negatives), positives / (known.tp + known.fn + positives)
        money = None
        if known.mean_amount is not None and known.amount_caught is not None:
            money = known.mean_amount, known.amount_caught.value
        return cls.expected(known.prevalence, known.tpr.value, known.fpr.value, undecided, money)
