"""How a table's rows were sampled, and so what a promise that is made from them assumes."""

from msgspec import Struct, structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.splitting.examples import Examples

_ASSUMPTIONS = {
    "series": "Future rows are like these, and no more alike than these show. Nothing proves that.",
    "clusters": "The groups are independent, and future ones are like them, also in their sizes.",
    "weights": "The rows are independent, and with their weights they stand for the future ones.",
}
_IN_TIME = "Future rows are like the latest ones, and those are independent. Nothing proves that for rows in time."


class Design(Struct, frozen=True, omit_defaults=True):
    """What a certificate must say of the rows, beyond their design effect. It is part of the model file's format."""

    has_times: bool = False
    is_a_series: bool = False
    one_per_group: bool = False
    """Whether an exact test counts one row of each group."""

    @classmethod
    def of(cls, examples: Examples, guarantee: Guarantee) -> "Design":
        """The design of some examples under a guarantee."""
        return cls(examples.times is not None, examples.order is not None, examples.proves_one_per_group(guarantee))

    def assumed_by(self, certificate: Certificate, guarantee: Guarantee) -> Certificate:
        """The certificate, with what its promise rests on."""
        assumption = certificate.assumption
        if certificate.dependence is not None:
            assumption = _ASSUMPTIONS[certificate.dependence]
        elif self.has_times:
            assumption = _IN_TIME
        if not guarantee.holds_out and not self.is_a_series:
            assumption = f"{assumption.removesuffix('.')}; and the final fit behaves as the folds' fits did."

        one_per_group = self.one_per_group and guarantee.holds_out
        if one_per_group:
            assumption += " The proof is for one random row of each group. On all rows the limit is only estimated."
        return structs.replace(certificate, assumption=assumption, one_per_group=one_per_group)
