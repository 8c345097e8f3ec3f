"""Data that ships with the package. See CREDITS.md beside this file."""

from pathlib import Path

IONOSPHERE_CREDIT = (
    "Ionosphere data: Sigillito, Wing, Hutton and Baker (1989), UCI Machine Learning Repository, CC BY 4.0"
)


def ionosphere_path() -> Path:
    """A CSV file of 351 radar returns: 34 measurements, and a ``Class`` of "good" or "bad"."""
    return Path(__file__).with_name("ionosphere.csv")
