"""Which of two labels is the positive one, when nobody has said. Commands, functions and estimators all ask here."""

import re
from collections.abc import Mapping

from rocfront.core.ground.errors import InputError
from rocfront.tables.names import level_key

# A number or a letter means something only beside its partner. The positive label is the second.
_PAIRS = [("0", "1"), ("-1", "1"), ("-1", "+1"), ("-", "+"), ("n", "y"), ("f", "t"), ("b", "m"), ("g", "b")]
_POSITIVE = """
    true yes ja oui sí si sim positive pos present case cases detected event abnormal anomaly anomalous outlier
    malignant cancer tumor tumour disease diseased ill sick infected dead died death deceased relapse readmitted
    fraud fraudulent fake forged counterfeit spam phishing malicious malware attack intrusion suspicious
    bad default defaulted defaulter delinquent late churn churned fail failed failure fault faulty defect defective
    fire leak alarm
"""
_NEGATIVE = """
    false no nein non não none negative neg absent control controls normal healthy well benign alive survived living
    legit legitimate genuine authentic ham clean safe good ok paid repaid retained stayed pass passed
"""
_SENSES = dict.fromkeys(_POSITIVE.split(), 1) | dict.fromkeys(_NEGATIVE.split(), -1)
_NEGATIONS = ("no", "non", "not", "without")
_MOST_FOR_THE_RARER = 0.45


def default_positive(counts: Mapping[str, float], *, symmetric: bool) -> tuple[str, str]:
    """The positive one of two labels, given their rows in sorted order; and why.

    Where neither words nor numbers tell, it is refused, unless the objective is ``symmetric`` in the classes.
    """
    meant = _by_meaning(*counts)
    if meant is not None:
        return meant, "by convention"

    first, last = counts
    rarer = first if counts[first] < counts[last] else last
    if 0 < counts[rarer] <= _MOST_FOR_THE_RARER * sum(counts.values()):
        return rarer, "the rarer class"
    if symmetric:
        return rarer, "either would do"
    raise InputError(
        f"Neither {first!r} nor {last!r} is clearly the rarer label, or known as the one to flag. "
        "Name the positive one with --positive."
    )


def is_known_negative(label: str) -> bool:
    """Whether a label that stands alone is one that people clear, such as 0, no or normal."""
    return level_key(label) == "0" or _sense(level_key(label)) < 0


def _by_meaning(*labels: str) -> str | None:
    by_key = {level_key(label): label for label in labels}
    if len(by_key) < 2:
        return None
    for negative, positive in _PAIRS:
        if by_key.keys() == {negative, positive}:
            return by_key[positive]

    first, last = by_key
    lead = _sense(first) - _sense(last)
    return None if not lead else by_key[first if lead > 0 else last]


def _sense(key: str) -> int:
    """1 for a word or a phrase that people flag, -1 for one that they clear, and otherwise 0."""
    if key in _SENSES:
        return _SENSES[key]

    words = re.findall(r"[^\W_]+", re.sub(r"^non(?=\w)", "non ", key))
    negated = sum(word in _NEGATIONS for word in words)
    total = sum(_SENSES.get(word, 0) for word in words if word not in _NEGATIONS)
    return (-1) ** negated * ((total > 0) - (total < 0))
