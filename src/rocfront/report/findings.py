"""Every finding in words. This is the only place where a warning, a hint or a failure is worded."""

import shlex
import string
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.ground.errors import RocfrontWarning
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import listed, plural, rate
from rocfront.options.spelling import pythonic

_REVERSE = "Name the other label with --positive, or reverse the score."
_AREA = "its AUC is {auc:.2f} ({low:.2f} to {high:.2f}, {source})"
_IF_CODES = "If it holds codes, pass --categorical."
_WORDS = (
    "The numeric column {column!r} has {count:count cell} with words, read as missing; "
    "the first is {example!r} in row {row:,}."
)
_RESCUED = (
    "so the loss has no minimum. A weak ridge penalty ({ridge:g}) was used instead, to keep the coefficients finite; "
    "their sizes and standard errors reflect that penalty."
)
_REUSED = "About {share:.0%} of these rows are ones that the model was fitted on"
_FLATTERS = "so its rates are training rates, which flatter it."


def _far_values(column: str, values: list[float], count: int) -> str:
    named = [f"{value:.15g}" for value in values[:2]]
    found = " and ".join(named) + (" and the like" if values[2:] else "")
    codes = " ".join(f"--na {shlex.quote(f'{column}={value}')}" for value in named)
    return (
        f"The column {column!r} has {found} in {plural(count, 'row')}, far from its other values, which a linear rule "
        f"then barely uses. For a code or a slip, pass {codes}; for a real value, --basis spline."
    )


WORDING: dict[str, str | Callable[..., str]] = {
    # A model of format 1 or 2 has its findings in words already.
    "recorded": "{text}",
    # How a file was read.
    "long-header": "The header of {source} seems to take {lines} {unit}s, and only {unit} {line} gave the names. "
    "Merge them into one, or choose another with --header.",
    "repeated-header": "The header comes again further down, and was skipped with any title above it. "
    "Times: {count:,}.",
    "comments": "Comments that begin with # are not rows, and were skipped: {count:,}.",
    "footer": "A footer that counts the rows was skipped.",
    "totals-row": "The last row looks like totals, and was read as a row. If it is none, delete it.",
    "swallowed-rows": "A quoted cell runs over tabs and lines, and may have swallowed rows. If so, pass --quotes none.",
    "margin-notes": "{count:count cell} to the right of the table had no heading, and played no part.",
    "blank-lines": "Blank lines, and lines of delimiters alone, are not rows, and were skipped: {count:,}.",
    "extra-columns": "{source} has columns that {table} lacks, which are left out: {columns:list}.",
    "na-names-no-column": "--na names a column {column!r}, which {table} lacks. {nearest}",
    "unstable-order": "The frame gave its rows in another order when it was read again, so held-out rows could not be "
    "told from the rest. The rule was fitted to the first pass's sample alone. Persist the frame to use every row.",
    "two-orders": "The rows and y have the same index in different orders, and are matched by position. "
    "If the index is what pairs them, pass y.loc[X.index].",
    # A column's cells.
    "leading-zeros": "The column {column!r} has leading zeros, which numbers lose. " + _IF_CODES,
    "lone-decimal-comma": "The column {column!r} has cells such as 1,2, read with a decimal comma though other "
    "columns have points. " + _IF_CODES,
    "bounds": "The column {column!r} has {count:count bound}, such as <0.01, each read as its value.",
    "mixed-units": "The column {column!r} has mixed units ({units:list}), and none was converted. Write it in one.",
    "stray-words": _WORDS + " Pass --na to confirm a spelling, or --categorical if the column holds levels.",
    "merged-cases": "In {column!r}, {spellings:list} count as one level, but their outcomes differ. "
    "To keep them apart, pass --keep-case {column:shell}.",
    "far-values": _far_values,
    "leak": "The column {column!r} all but gives the label away. If it will not be known when the decision is made, "
    "leave it out with --ignore.",
    "skewed": "Strongly skewed: {columns:list 4}. A linear rule often does better on logarithms: "
    "try --log {columns[0]:shell}.",
    # Labels and other roles.
    "rare-labels": "Some labels are very rare, and count as classes of their own: {labels:list}. "
    "Correct any that are misspelt.",
    "positive-sounds-negative": "The positive label is {label!r}, as {why}. To flag the other, pass --positive.",
    "rows-left-out": "{count:count row} had no {column!r}, and played no part.",
    "no-segment": "{count:count row} had no {column!r}. Such rows are in no segment, and so outside the promise. "
    "Give them a level to bring them in.",
    "weights-are-no-counts": "--weight counts rows, and {column!r} looks like amounts or survey weights. The fit "
    "treats each line as that many rows; the rates shown are shares of the total weight, with intervals for the lines "
    "that there are. To make errors cost unequally, use --cost-fp and --cost-fn.",
    "copies": "{share:.0%} of the rows are copies of others. Copies are not independent, so the rates shown are too "
    "sure and a limit may not hold. Remove them, or name a column that they share with --group.",
    "neighbours-alike": "Neighbouring rows have similar scores (correlation {correlation:.2f}). If they are not merely "
    "sorted, they are not independent, and the limit may not hold. Name a column of times with --time or of groups "
    "with --group, or thin the rows out.",
    # A learner.
    "collinear": "{features:features} are exact combinations of one another. The rule is unaffected, but their "
    "separate coefficients and odds ratios are arbitrary, and have no standard errors. Leave one of them out.",
    "separated": "The classes are separated, wholly or in part, by {features:features}, " + _RESCUED,
    "separated-jointly": "The classes are separated, wholly or in part, by a combination led by {features:features}, "
    + _RESCUED,
    "not-converged": "The {method} fit did not converge in {passes} passes. Raise the ridge.",
    "estimates-outside-range": "The estimated probability lies outside [0, 1] for {share:.1%} of the rows. The rule is "
    "unaffected, but probabilities are clipped; logistic regression keeps them inside.",
    "no-trees": "The rule has no trees. LightGBM, which grows them, could not be loaded ({error}). Install it, and the "
    "system's OpenMP: libgomp on Linux, or libomp on macOS.",
    # A finished rule.
    "reversed": f"The score does worse than chance: {_AREA}. {_REVERSE}",
    "curve-reversed": "The score does worse than chance: its AUC is {auc:.2f} ({label} is taken as positive). "
    + _REVERSE,
    "idle": "The rule {verb} no row of the {label} class. For this objective that is as good as any threshold. "
    "To trade the errors otherwise, give --max-fpr.",
    "idle-under-limit": "The rule {verb} no row of the {label} class. Too many scores are tied, or they tell the "
    "classes apart too little for this limit. Loosen the limit, or add columns.",
    "score-at-chance": f"The score may be no better than chance: {_AREA}. It takes more rows, or other columns.",
    "threshold-at-chance": "At this threshold the rule is no better than chance: it flags {tpr:rate} of positives and "
    "{fpr:rate} of negatives. Ask for less.",
    "too-few-to-validate": "A class has under {least} {units} to fit, too few to cross-validate. "
    "Training rates flatter a rule.",
    "too-few-in-time": "The earlier periods have too few rows of a class to cross-validate in time. "
    "Training rates flatter a rule.",
    "method-behind": "This method does not suit these rows: its AUC is {auc:.2f}, where plain logistic regression has "
    "{baseline:.2f}. Leave --method out, to let cross-validation choose.",
    "few-columns-behind": "So few columns cost much: the rule's AUC is {auc:.2f}, where logistic regression on every "
    "column has {baseline:.2f}. Raise --max-columns, if you can.",
    "against-direction": "The rows disagree with --monotone for {columns:list}. Keeping the direction costs about "
    "{cost:.3f} of AUC ({auc:.3f} without it, cross-validated).",
    # New rows.
    "words-in-new-rows": _WORDS,
    "unscored": "{count:count row} had no number in {column!r}, and so no score and no decision.",
    "empty-column": "The column {column!r} is empty in every row, so each is scored with the fill from training.",
    "filled": "Gaps were filled with typical values in columns that had none in training: {columns:list}.",
    "unseen-level": "The column {column!r} has a level not seen in training, such as {example!r}, in "
    "{count:count row}. Each is scored as the commonest level, {reference!r}.",
    "unseen-segment": "{count:count row} had a {per!r} not seen in training, such as {example!r}. "
    "An unseen segment is outside the promise, and gets the strictest threshold.",
    "changed-unit": "The column {column!r} was in {unit} in training, and has {others:list} here. "
    "Nothing was converted: write it as in training.",
    "columns-moved": "The first column holds row numbers, unlike in training. Have the columns moved?",
    "role-not-in-table": "The model's --{role}, {column!r}, is not in {table}, so each row counts once.",
    "training-file": "{file} is what the model was fitted on, " + _FLATTERS,
    "training-rows": f"{_REUSED}, {_FLATTERS}",
    "certified-on-training-rows": _REUSED + ", and flatter it. Leave them out.",
    "drift-unchecked": "This model was saved from an estimator, without its training rows' shape, "
    "so drift is not checked.",
    "segments-unchecked": "{table} has no column {column!r}, so the limit is tested on all rows together.",
    "not-compared": "{count:count row} had no {name!r}, and played no part in the comparison.",
    "comparator-reversed": "{name!r} is lower for positives. --against takes higher as positive, so negate it.",
    "comparator-fitted-here": "These rows are what {name} was fitted on, which flatters it in the comparison.",
    # How a column has drifted.
    "more-gaps": "missing in {share:.0%} of rows, against {expected:.0%} in training",
    "gaps-gone": "missing in {share:rate} of rows, far fewer than in training, as if filled upstream",
    "outside-range": "outside the training range in {share:.0%} of rows",
    "new-levels": "a level never seen in {share:.0%} of rows",
    "shifted": "its values have shifted: {share:.0%} of rows lie elsewhere than in training",
    "stopped-varying": "it has stopped varying: {share:.1%} of rows differ, against {expected:.1%} in training",
    # An evaluation's failures, and what to do about them.
    "limit-broken": "The limit {limit} is broken: {errors:,} of {rows:,} rows count against it "
    "({share:rate}, p = {p_value:.2g}).",
    "rate-collapsed": "The rule has stopped working: its {name} is {value:rate}, where {stated:rate} was stated.",
    "auc-collapsed": "The rule has stopped working: its AUC is {value:.2f}, where {stated:.2f} was stated.",
    "column-failed": "The column {column!r} has failed: {problem:finding}.",
    "rate-not-met": "The requirement {requirement} is not met: {measure} is {value:rate}.",
    "auc-not-met": "The requirement {requirement} is not met: {measure} is {value:.3f}.",
    "not-measured": "The requirement {requirement} is not met: these rows give no {measure}, "
    "for want of labels or flags.",
    "certify-again": "Set the threshold again on recent labelled rows, with the certify command.",
    "fit-again": "Check that the columns and labels mean what they did, and then fit again on recent rows.",
    "mend-columns": "Mend the failed columns at their source, or fit again if the change is real.",
    "move-threshold": "Set another threshold with the certify command; or, if none meets every requirement, "
    "fit a better score.",
}
"""By code: a function of the facts, or a template. Templates may use the formats of ``_Formatter``."""

_BRIEFLY = {
    "copies": "{share:.0%} of the rows are copies of others, so they may not be independent.",
    "neighbours-alike": "Neighbouring rows are alike, so the rows may not be independent: see --time.",
    "certified-on-training-rows": _REUSED + ", so the promise may not hold.",
}
"""Caveats as they stand beside a promise."""


class _Formatter(string.Formatter):
    """Adds the formats ``count NOUN``, ``list [MOST]``, ``features``, ``rate``, ``shell`` and ``finding``."""

    def format_field(self, value: Any, format_spec: str) -> str:
        formats: dict[str, Callable[..., str]] = {
            "count": plural,
            "list": lambda items, most=8: listed(items, int(most)),
            "features": _features,
            "rate": rate,
            "shell": shlex.quote,
            "finding": words,
        }
        name, *arguments = format_spec.split() or [""]
        return formats[name](value, *arguments) if name in formats else format(value, format_spec)


def _features(features: list[str | int]) -> str:
    named = [repr(feature) if isinstance(feature, str) else f"column {feature}" for feature in features]
    more = f" and {len(named) - 4} more" if len(named) > 4 else ""
    return ", ".join(named[:4]) + more


def words(finding: Finding, wording: Mapping[str, str | Callable[..., str]] = WORDING) -> str:
    """A finding as a sentence. One from a check that is not installed here is given as its code and facts."""
    template = wording.get(finding.code, "")
    with suppress(LookupError, TypeError, ValueError):  # A model file may hold any facts.
        if template:
            return template(**finding.facts) if callable(template) else _Formatter().format(template, **finding.facts)
    return f"{finding.code}: {finding.facts}"


def worded(value: Any) -> Any:
    """Plain data as users are given it: with each finding in it replaced by its sentence."""
    if isinstance(value, Finding):
        return words(value)
    if isinstance(value, Certificate):
        doubts = [each if isinstance(each, str) else words(each, WORDING | _BRIEFLY) for each in value.doubts]
        return structs.replace(value, doubts=list(doubts))
    if isinstance(value, Struct):
        return structs.replace(value, **{name: worded(field) for name, field in structs.asdict(value).items()})
    if isinstance(value, list) and value and isinstance(value[0], Struct):
        return list(map(worded, value))
    return value


def warn(findings: Iterable[Finding], respelt: Callable[[str], str] = pythonic, stacklevel: int = 3) -> None:
    """Issue each finding as a ``RocfrontWarning``, with its flags ``respelt`` for whoever reads it."""
    for finding in findings:
        warnings.warn(respelt(words(finding)), RocfrontWarning, stacklevel=stacklevel)
