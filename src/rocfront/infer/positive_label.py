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
    fire leak alarm recurred recurrence relapsed
"""
_NEGATIVE = """
    false no nein non não none negative neg absent control controls normal healthy well benign alive survived survivor
    living legit legitimate genuine authentic ham clean safe good ok paid repaid retained stayed pass passed
    cured recovered remission stable usual typical compliant show
"""
_SENSES = dict.fromkeys(_POSITIVE.split(), 1) | dict.fromkeys(_NEGATIVE.split(), -1)
_NEGATIONS = ("no", "non", "not", "never", "without", "un", "nicht", "kein", "keine", "sin", "sans", "não")
_NEGATING_SUFFIXES = ("free", "less")
# These negate only the other label itself, as in NRB beside RB, or asymptomatic beside symptomatic.
_NEGATING_LETTERS = ("n", "a")
# Dead, diseased, ill, positive or sick; and alive, control, healthy, living, normal, survived or well.
_INITIALS_OF_ILL, _INITIALS_OF_HEALTHY = set("dips"), set("achlnsw")
_MOST_FOR_THE_RARER = 0.45


def default_positive(counts: Mapping[str, float], *, symmetric: bool) -> tuple[str, str]:
    """The positive one of two labels, given their rows in sorted order; and why.

    A known pair or word decides. Otherwise there are two hints, of which either may be wrong: people flag the rarer
    label, and they clear the one that is a negation. If those disagree or are both silent, the choice is refused,
    unless the objective is ``symmetric`` in the classes.
    """
    meant = _by_meaning(*counts)
    if meant is not None:
        return meant, "by convention"

    first, last = counts
    rarer, commoner = (first, last) if counts[first] < counts[last] else (last, first)
    is_clearly_rarer = 0 < counts[rarer] <= _MOST_FOR_THE_RARER * sum(counts.values())
    affirmed = _affirmed(first, last)
    may_be_initials = level_key(rarer) in _INITIALS_OF_HEALTHY and level_key(commoner) in _INITIALS_OF_ILL
    wording_favours_commoner = affirmed == commoner or may_be_initials

    if is_clearly_rarer and not wording_favours_commoner:
        return rarer, "the rarer class"
    if affirmed is not None and not is_clearly_rarer:
        return affirmed, "the other label is a negation"
    if symmetric:
        return commoner if wording_favours_commoner else rarer, "either would do"

    if is_clearly_rarer:
        doubt = f"{rarer!r} is the rarer label, but by its wording {commoner!r} may be the one to flag."
    else:
        doubt = f"Neither {first!r} nor {last!r} is clearly the rarer label, or known as the one to flag."
    raise InputError(f"{doubt} Name the positive one with --positive.")


def is_known_negative(label: str) -> bool:
    """Whether a label that stands alone is one that people clear, such as 0, no or normal."""
    return level_key(label) == "0" or _sense(_words(label)) < 0


def _by_meaning(*labels: str) -> str | None:
    by_key = {level_key(label): label for label in labels}
    if len(by_key) < 2:
        return None
    for negative, positive in _PAIRS:
        if by_key.keys() == {negative, positive}:
            return by_key[positive]

    first, last = by_key
    lead = _sense(_words(first, last)) - _sense(_words(last, first))
    return None if not lead else by_key[first if lead > 0 else last]


def _affirmed(first: str, last: str) -> str | None:
    """The label that has no negation, if the other has one."""
    first_is_negated = "not" in _words(first, last)
    last_is_negated = "not" in _words(last, first)
    if first_is_negated == last_is_negated:
        return None
    return last if first_is_negated else first


def _words(label: str, other: str = "") -> list[str]:
    """A label's words, with each negation written as the word "not", even if it was joined to another word.

    A word is split only if the rest of it is a known word, or is in the ``other`` label. So "notckd" is split beside
    "ckd", and "nodule" is left whole.
    """
    own, others = _tokens(label), _tokens(other)
    if own == ["free"] or (len(own) == 1 and own[0] in _SENSES):
        return own

    whole_other = "".join(others)
    stems = {*_SENSES, *others, whole_other} - {""}
    words = []
    for word in own:
        prefixes = [prefix for prefix in _NEGATIONS if word.startswith(prefix) and word.removeprefix(prefix) in stems]
        prefixes += [letter for letter in _NEGATING_LETTERS if len(whole_other) > 1 and word == letter + whole_other]
        suffixes = [end for end in _NEGATING_SUFFIXES if word.endswith(end) and word.removesuffix(end) in stems]
        if word in _NEGATIONS or word == "free":
            words.append("not")
        elif word in _SENSES:
            words.append(word)
        elif prefixes:
            words += ["not", word.removeprefix(prefixes[0])]
        elif suffixes:
            words += ["not", word.removesuffix(suffixes[0])]
        elif word.startswith("non"):
            words += ["not", word.removeprefix("non")]
        else:
            words.append(word)
    return words


def _tokens(label: str) -> list[str]:
    spelt_out = re.sub(r"n['\u2019]t\b|\bw/o\b", " not", level_key(label))
    # "Disease-free survival" negates the words before, as "no disease" does those after.
    reordered = re.sub(r"^(.+?)[\W_]+free(?![^\W_]| of| from)", r"not \1", spelt_out)
    return re.findall(r"[^\W_]+", reordered)


def _sense(words: list[str]) -> int:
    """1 for a word or a phrase that people flag, -1 for one that they clear, and otherwise 0.

    A negation reverses the words that follow it, as in "alive, no disease"; or all of them if it is last, as in
    "churn: no".
    """
    sign = -1 if words[-1:] == ["not"] else 1
    total = 0
    for word in words:
        if word == "not":
            sign = -sign
        else:
            total += sign * _SENSES.get(word, 0)
    return (total > 0) - (total < 0)
