"""Sentences for a reader who is no statistician: without abbreviations, inequalities or p-values."""

import re

_SPELT_OUT = {
    "fpr": "the false alarm rate",
    "tpr": "the share caught",
    "tnr": "the share of negatives cleared",
    "fnr": "the share missed",
    "npv": "the share of cleared rows that are negative",
    "auc": "the area under the curve",
    "gini": "the Gini coefficient",
    "psi": "the population stability index",
    "amount_caught": "the share of the money caught",
    "incidents_caught": "the share of incidents caught",
    "false_alarms_per_day": "the number of false alarms a day",
    "time_in_alarm": "the time in alarm",
}
# A name in quotes is the user's own, and stays as it is.
_QUOTED = r"(?<!\w)'[^']*'" + '|"[^"]*"'
_TERM = re.compile(
    rf"{_QUOTED}|(?<![\w-])(?P<owner>its |rule's |stated |an? )?(?P<term>{'|'.join(_SPELT_OUT)})\b", re.I
)
_P_VALUE = re.compile(r", p [<=] [\d.e-]+(?=\))")
_SIGNS = {" <= ": " at most ", " >= ": " at least "}


def spelt_out(text: str) -> str:
    """Write out the names of rates, such as fpr, and leave out the p-values."""

    def in_words(found: re.Match[str]) -> str:
        if found["term"] is None:
            return found[0]
        words = _SPELT_OUT[found["term"].lower()]
        if found["owner"]:
            return found["owner"].replace("an ", "a ") + words.removeprefix("the ")
        return words

    plain = _P_VALUE.sub("", _TERM.sub(in_words, text))
    plain = re.sub(r"\b(limit|requirement) flagged\b", r"\1 the share flagged", plain)
    plain = re.sub(r"\b(limit|requirement) ([^.:]*?) ([<>]=) ", r"\1 on \2 of \3 ", plain)
    for sign, words in _SIGNS.items():
        plain = plain.replace(sign, words)
    return plain
