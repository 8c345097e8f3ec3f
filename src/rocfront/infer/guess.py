"""One inference about a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Guess:
    """A value that was inferred for an ``option`` that the user left out. Giving that option overrides it."""

    option: str
    value: str
    reason: str = ""
    """Why, in words for the summary. It is empty if the other options left only this value."""
