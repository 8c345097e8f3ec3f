"""The result of an export, in any format."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocfront.core.ground.findings import Finding


@dataclass(frozen=True)
class Export:
    """A rule as text or as bytes, with any warning about where it will run."""

    content: str | bytes
    findings: Sequence[Finding] = ()
