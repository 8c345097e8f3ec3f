"""The three verdicts, and the result of testing one thing that a fit stated."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from rocfront.core.deciding.limit import LimitTest
from rocfront.core.ground.findings import Finding

Verdict: TypeAlias = Literal["kept", "unclear", "broken"]

# One period or one machine is often a little worse than the whole, by chance. Its doubt counts below this p-value.
_SUSPICIOUS = 0.25
_NEAR_MISS = 0.1


class Judgement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The test of one limit or stated rate, in all of some rows or in one segment or machine."""

    claim: str
    """What was stated, and of which rows, such as "fpr <= 5% in region 'north'"."""
    is_a_limit: bool = False
    verdict: Verdict
    value: float | None = None
    """What the rows show, if they can."""
    p_value: float | None = None
    """The chance of so bad a value, or of a worse one, if the claim were true."""
    finding: Finding | None = None
    """What makes an evaluation fail, or leaves it in doubt."""
    test: LimitTest | None = None

    @classmethod
    def of(
        cls,
        claim: str,
        finding: Finding | None,
        value: float | None = None,
        p_value: float | None = None,
        test: LimitTest | None = None,
    ) -> "Judgement":
        """The judgement whose verdict is that of its finding."""
        verdict = verdict_of(filter(None, [finding]))
        return cls(claim=claim, verdict=verdict, value=value, p_value=p_value, finding=finding, test=test)

    @property
    def may_hide_harm(self) -> bool:
        """Whether it leaves a serious doubt. A sound rule is often just over its limit by chance."""
        is_a_near_miss = self.is_a_limit and self.p_value is not None and self.p_value >= _NEAR_MISS
        return self.verdict == "unclear" and self.finding is not None and not is_a_near_miss

    def as_one_of(self, parts: int) -> "Judgement":
        """The judgement of one among so many parts of the rows, without a doubt that chance would often raise."""
        is_suspicious = self.p_value is not None and parts * self.p_value < _SUSPICIOUS
        return self if self.verdict != "unclear" or is_suspicious else structs.replace(self, finding=None)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    """Any failure gives "broken", and otherwise any doubt gives "unclear"."""
    severities = {finding.severity for finding in findings}
    if "failure" in severities:
        return "broken"
    return "unclear" if "doubt" in severities else "kept"


def enough_to_tell(have: float, z: float, z_wanted: float) -> float:
    """About how much evidence it takes for a difference of ``z`` standard errors in what we ``have`` to be clear."""
    growth = max((z_wanted / max(z, 0.01)) ** 2, 1.5)
    return float(f"{have * growth:.2g}")
