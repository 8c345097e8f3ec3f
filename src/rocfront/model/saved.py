"""The saved model: plain data that scores rows."""

import msgspec

from rocfront.core.scorers import Linear


class SavedModel(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    negative: str
    positive: str
    columns: list[str]
    score: Linear
