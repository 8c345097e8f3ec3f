"""Every finding in words. This is the only place where a warning, a hint or a failure is worded."""

import shlex
import string
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from rocfront.core.ground.errors import RocfrontWarning
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import listed, p_words, plural, rate
from rocfront.options.spelling import pythonic

_REVERSE = "Name the other label with --positive, or reverse the score."
_AREA = "its AUC is {auc:.2f} ({low:.2f} to {high:.2f}, {source})"
_IF_CODES = "If it holds codes, pass --categorical."
_RESCUED = (
    "so the loss has no minimum. A weak ridge penalty ({ridge:g}) was used instead, to keep the coefficients finite; "
    "their sizes reflect that penalty."
)
_MOST_PHRASES = 4
_OBSTACLES = {
    "monotone": "--monotone",
    "search": "the search of --max-columns",
    "amount": "the ranking by --amount",
    "separation": "the separation",
}
_SAMPLED = {
    "encoding": "The encoding, and any smoothing or kernels,",
    "rule": "The rule",
    "threshold": "The threshold and the rates",
    "validation": "Cross-validation and the rates shown",
}


def _such_as(example: str | None) -> str:
    """A clause that quotes a cell. It is empty for a saved model or a report, which keep no example cells."""
    return "" if example is None else f", such as {example!r}"


def _words(column: str, count: int, row: int, example: str | None = None) -> str:
    cells = f"{plural(count, 'cell')} with words{_such_as(example)}"
    return f"The numeric column {column!r} has {cells}, read as missing; the first is in row {row:,}."


def _stray_words(**facts: Any) -> str:
    return _words(**facts) + " Pass --na to confirm a spelling, or --categorical if the column holds levels."


def _rare_labels(count: int, examples: list[str] | None = None) -> str:
    which = f": {listed(examples)}" if examples else ", which `rocfront inspect` lists"
    return f"The target has {plural(count, 'very rare label')}{which}. Each is a class: correct any slip."


def _undecided(count: int, columns: dict[str, int]) -> str:
    causes = _first([f"{name!r} ({rows:,})" for name, rows in columns.items()])
    return (
        f"{plural(count, 'row')} had no score, and so no decision. Such a row is unlike any in training, by a "
        f"missing or unreadable cell, a far value or a new level in {causes}. Correct the cells, or predict with "
        "--fill."
    )


def _new_level(column: str, count: int, fate: str | None, example: str | None = None) -> str:
    unnamed = ", or too rare there to be named" if fate == "a rare level" else ""
    found = f"The column {column!r} has a level not seen in training{unnamed}"
    found += f"{_such_as(example)}, in {plural(count, 'row')}."
    return found if fate is None else f"{found} Each is scored as {fate}."


def _first(phrases: list[str]) -> str:
    more = f" and {len(phrases) - _MOST_PHRASES:,} more" if len(phrases) > _MOST_PHRASES else ""
    return ", ".join(phrases[:_MOST_PHRASES]) + more


WORDING: dict[str, str | Callable[..., str]] = {
    # A model of format 1 or 2 has its findings in words already.
    "recorded": "{text}",
    # How a file was read.
    "long-header": "The header takes {lines} {unit}s, and {unit} {line} gave the names. --header chooses another.",
    "repeated-header": "The header comes again further down, and was skipped with any title above it. "
    "Times: {count:,}.",
    "comments": "Comments that begin with # are not rows, and were skipped: {count:,}.",
    "footer": "A footer that counts the rows was skipped.",
    "totals-row": "A last row of totals was skipped.",
    "margin-notes": "{count:count cell} to the right of the table had no heading, and played no part.",
    "blank-lines": "Blank lines, and lines of delimiters alone, are not rows, and were skipped: {count:,}.",
    "other-files": "Files in the folder that are not Parquet played no part: {count:,}.",
    "extra-columns": "Columns that the first file lacks are left out: {columns:list}.",
    "unstable-order": "The frame gave its rows in another order when it was read again, so held-out rows could not be "
    "told from the rest. The rule was fitted to the first pass's sample alone. Persist the frame to use every row.",
    # A column's cells.
    "leading-zeros": "The column {column!r} has leading zeros, and is read as numbers. " + _IF_CODES,
    "two-clock-forms": "The column {column!r} has cells such as 14:35 beside such as 1:02:10. The first is read as "
    "hours and minutes. If it is minutes and seconds, write it as 0:14:35.",
    "lone-decimal-comma": "The column {column!r} has cells such as 1,2, read with a decimal comma though other "
    "columns have points. " + _IF_CODES,
    "bounds": "The column {column!r} has {count:count bound}, such as <0.01, each read as its value.",
    "stray-words": _stray_words,
    "kept-case": "Levels that differ only in case have different outcomes, and are kept apart in {columns:list}.",
    "codes-found": "The labels show that the numbers in {columns:list} are codes, so they are read as levels.",
    "many-levels": "Each level's risk, learnt out of fold, stands for it in {columns:first}.",
    "if-levels-are-new": lambda columns, tpr, fpr, limited: (
        f"The rates shown are for levels of {listed(columns)} that recur. If they are all new, expect a tpr of "
        f"{rate(tpr)} and an fpr of {rate(fpr)}.{' The limit is kept either way.' if limited else ''} "
        "If they recur, say so with --categorical."
    ),
    "ranks": "Ordered levels count by their rank: {columns:first}.",
    "date-parts": "Of the dates, the rule uses only the {columns:first}.",
    "unread-text": "Free text is left out. If it is written before the outcome, pass --text {columns[0]:shell}.",
    "special-codes": "Special values have indicators of their own: {columns:first}. --special adds one.",
    "marker-codes": "The marker {column!r} has {code:.15g} in many rows, far from its other values, and it is ranked "
    "as it stands. If it is a code and no reading at the end of the scale, pass it to --na.",
    "clipped": "Outliers are clipped: {columns:first}.",
    "unnamed-levels": "Levels of a few rows are pooled, unnamed, in {columns:first}. See --min-level-rows.",
    "leak": "The column {column!r} all but gives the label away. If it will not be known when the decision is made, "
    "leave it out with --ignore.",
    "leaking-amount": "The column {column!r} all but gives the label away. --amount is what is at stake in every row "
    "before the decision, and not what was lost.",
    "skewed": "Strongly skewed: {columns:list 4}. A linear rule often does better on logarithms: "
    "try --log {columns[0]:shell}.",
    # Labels and other roles.
    "no-label": "The label {label!r} is taken to mean that a row has none: {count:count row}.",
    "rare-labels": _rare_labels,
    "budget-counts-all": "The budget also counts the {count:count row} without a label.",
    "grouped": "Rows with the same {column} stay together, since {why}. It is no feature. --group none overrules that.",
    "machines": "The column {column!r} tells the machines apart, so each raises its own alarm. It is no feature. "
    "--group none overrules that.",
    "no-series": "{count:count row} had no {column!r}, and played no part in the count of alarms.",
    "amounts-only-measured": "This objective counts rows alone, so the money caught is only measured. To catch the "
    "most of it, give a cap, a budget, a precision or costs.",
    "marker-ignores-amounts": "The rows are ranked by the marker as it stands. To rank them by its risk times the "
    "amount, pass --columns {column:shell} in place of --score.",
    "few-hold-the-money": "A few rows hold most of the money: over half is in the largest {count:,} of {rows:,} "
    "positives. The share caught rests on those, and one more like them could move it far.",
    "rows-left-out": "{count:count row} had no {column!r}, and played no part.",
    "no-segment": "{count:count row} had no {column!r}. Such rows are in no segment, and so outside the promise. "
    "Give them a level to bring them in.",
    "segments-dropped": "The new rule is about all the rows together, and promises nothing for each level of "
    "{column!r}. Only a cap, a floor or a budget can hold in every level.",
    "weights-are-no-counts": "--weight counts rows, and {column!r} looks like amounts or survey weights. The fit "
    "treats each line as that many rows; the rates shown are shares of the total weight, with intervals for the lines "
    "that there are. To make errors cost unequally, use --cost-fp and --cost-fn.",
    "maybe-record-numbers": "The whole numbers in {columns:list} stop abruptly, as record numbers do, so a row with a "
    "greater one is left undecided. Pass record numbers to --ignore, or name measurements in --columns.",
    "same-traits": "Rows that share a fraction in one column agree in others too, as one person's or household's do, "
    "so they stay together. --group none overrules that.",
    "copies": "{share:.0%} of the rows are copies of others, if any dates are ignored, and stay with them. "
    "--group none overrules that.",
    "neighbours-alike": "Rows that are close in order or in time are alike, so they are split in whole runs and "
    "count for fewer. In a fit, --independent overrules that.",
    "sampled": lambda part, rows: f"{_SAMPLED[part]} used a seeded, stratified sample of {rows:,} rows.",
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
    "holds-rows": "A kernel rule holds training rows, and so do its model file and its export.",
    "reversed": f"The score does worse than chance: {_AREA}. {_REVERSE}",
    "curve-reversed": "The score does worse than chance: its AUC is {auc:.2f} ({label} is taken as positive). "
    + _REVERSE,
    "idle": "The rule {verb} no row of the {label} class. For this objective that is as good as any threshold. "
    "To trade the errors otherwise, give --max-fpr.",
    "idle-under-limit": "The rule {verb} no row of the {label} class. Too many scores are tied, or they tell the "
    "classes apart too little for this limit. Loosen the limit, or add columns.",
    "flags-most": "To catch {floor:rate} of positives the rule flags {fpr:rate} of negatives. Too many positives score "
    "as low as negatives, as rows of zeros do, or there are too few to test. Lower the floor, or add rows or columns.",
    "too-few-independent": f"There are too few independent rows to say how good the score is: {_AREA}. It takes more "
    "groups, or a longer record.",
    "score-at-chance": f"The score may be no better than chance: {_AREA}. It takes more rows, or other columns.",
    "threshold-at-chance": "At this threshold the rule is no better than chance: it flags {tpr:rate} of positives and "
    "{fpr:rate} of negatives. Ask for less.",
    "standing-alarm": "The rule flags {share:.0%} of the normal readings, in long runs that each raise one alarm. "
    "Allow fewer alarms, or shorten --hold-off.",
    "too-few-to-validate": "A class has under {least} {units} to fit, too few to cross-validate. "
    "Training rates flatter a rule.",
    "too-few-in-time": "The earlier periods have too few rows of a class to cross-validate in time. "
    "Training rates flatter a rule.",
    "method-behind": "This method does not suit these rows: its AUC is {auc:.2f}, where plain logistic regression has "
    "{baseline:.2f}. Leave --method out, to let cross-validation choose.",
    "few-columns-behind": "So few columns cost much: the rule's AUC is {auc:.2f}, where logistic regression on every "
    "column has {baseline:.2f}. Raise --max-columns, if you can.",
    "against-direction": "The rows disagree with the direction of {columns:list}, which --monotone sets. Keeping it "
    "costs about {cost:.3f} of AUC ({auc:.3f} without it, cross-validated).",
    "query-too-large": "The query has {size:,} {what}, and {engine} documents a limit of {limit:,}. It may be refused. "
    "Fit a smaller rule, with --basis spline or --max-columns; or use --format onnx or python.",
    "export-seconds": "In training {column!r} held durations or times of day. SQL and ONNX take those as numbers of "
    "seconds, so convert them first.",
    "export-zone": "The rule reads {column!r} by the clocks of {zone}, and this engine gives a typed time in its "
    "session's zone. Set that to {zone}.",
    "export-unit": lambda column, unit: (
        f"In training {column!r} was written with {unit!r}. An export takes plain numbers"
        + (", such as 0.34 for 34%." if unit == "%" else ", so take that off first.")
    ),
    "no-odds-ratios": lambda obstacle: f"There are no odds ratios: {_OBSTACLES[obstacle]} would make them false.",
    "points-against-evidence": "The points of {columns:list} run against their own weights of evidence, since the "
    "other columns are adjusted for. --monotone sets a direction.",
    "no-marker": "{column!r} is left out: it does not vary, or a class has under two values in it.",
    "words-no-marker": "{column!r} is left out: it holds no numbers. If it has ordered levels, pass --order.",
    "marker-code": "In {column!r}, {code:.15g} is taken for a special value, and its rows are left out of that marker.",
    # New rows.
    "words-in-new-rows": _words,
    "undecided": _undecided,
    "edited": "The model's file was edited, so it promises no rate until it is certified again.",
    "unscored": "{count:count row} had no number in {column!r}, and so no score and no decision.",
    "empty-column": "The column {column!r} is empty in every row, so each is scored with the fill from training.",
    "filled": "Missing or unknown values were filled in, in columns that had none in training: {columns:list}.",
    "unseen-level": _new_level,
    "unseen-segment": lambda per, count, example=None: (
        f"{plural(count, 'row')} had a {per!r} not seen in training{_such_as(example)}. "
        "An unseen segment is outside the promise, and gets the strictest threshold."
    ),
    "role-not-in-table": "The model's --{role}, {column!r}, is not in {table}, so each row counts once.",
    "taken-as-normal": "There are no labels, so every row is taken as normal, as in training. --target names any.",
    "every-row-flagged": "The table holds only flagged rows, so it shows the precision and no more. To check the limit "
    "and the drift, add the other rows, with empty labels.",
    "training-file": "{file} is what the model was fitted on, so its rates are training rates, which flatter it.",
    "training-rows": "About {share:.0%} of these rows are ones that the model was fitted on, and flatter it.",
    "drift-unchecked": "This model was saved from an estimator, without its training rows' shape, "
    "so drift is not checked.",
    "segments-unchecked": "{table} has no column {column!r}, so the limit is tested on all rows together.",
    "no-period": "{count:count row} had no time, and so are in no period.",
    "not-compared": "{count:count row} had no {name!r}, and played no part in the comparison.",
    "comparator-fitted-here": "These rows are what {name} was fitted on, which flatters it in the comparison.",
    # How a column has drifted.
    "more-gaps": "missing in {share:.0%} of rows, against {expected:.0%} in training",
    "gaps-gone": "missing in {share:rate} of rows, far fewer than in training, as if filled upstream",
    "outside-range": "outside the training range in {share:.0%} of rows",
    "new-levels": "a level never seen in {share:.0%} of rows",
    "new-words": "few known words in {share:.0%} of rows",
    "shifted": "its values have shifted from those of training, by a distance of {share:.2f}",
    "stopped-varying": "it has stopped varying: {share:.1%} of rows differ, against {expected:.1%} in training",
    # An evaluation's failures and doubts.
    "limit-broken": "The limit {limit} is broken: {name} is {value:rate} ({errors:,} of {rows:,} rows count against "
    "it, {p_value:p}).",
    "limit-unclear": "The limit {limit} is not met in these rows, where {name} is {value:rate}; but {rows:,} {noun} "
    "are too few to be sure that it is broken. About {needed:,.0f} {unit} would tell.",
    "limit-broken-at-best": "The limit {limit} is broken whatever the missing labels are: {name} lies between "
    "{low:rate} and {high:rate}.",
    "limit-bounded": "The limit {limit} cannot be confirmed, since the labelled rows are no random sample: {name} lies "
    "between {low:rate} and {high:rate}.",
    "limit-untested": "The limit {limit} cannot be tested, since every one of these rows is flagged.",
    "too-many-alarms": "The limit {limit} is broken: {errors:,} were raised in {days:,.1f} days ({per_day:.3g} a day, "
    "{p_value:p}).",
    "alarms-unclear": "The limit {limit} is not met in this record, which has {per_day:.3g} a day; but {days:,.1f} "
    "days are too few to be sure that it is broken. About {needed:,.0f} days would tell.",
    "alarms-bounded": "The limit {limit} cannot be confirmed, since some alarms have no label: between {low:.3g} and "
    "{high:.3g} a day were false.",
    "rate-fell": "The rule does clearly worse than was stated: its {name}{place} is {value:rate}, where {stated:rate} "
    "was expected.",
    "rate-unclear": "The rule's {name}{place} is {value:rate}, where {stated:rate} was stated; but that may be chance. "
    "About {needed:,.0f} {unit} would tell.",
    "rate-fell-at-best": "The rule does clearly worse than was stated, whatever the missing labels are: its "
    "{name}{place} is at most {high:rate}, where {stated:rate} was expected.",
    "rate-bounded": "The stated {name}{place} of {stated:rate} cannot be confirmed, since the labelled rows are no "
    "random sample: it lies between {low:rate} and {high:rate}.",
    "auc-collapsed": "The rule has stopped working: its AUC is {value:.2f}, where {stated:.2f} was stated.",
    "stuck-on": "The alarm{place} is stuck on: it stands for {value:rate} of the time outside known incidents.",
    "long-in-alarm": "The alarm{place} stands for {value:rate} of normal running, where {stated:rate} was expected.",
    "frozen": "The last {count:,} readings of {columns:list}{place} are all the same, or all missing, as if a sensor "
    "had frozen.",
    "silent": "There has been no reading{place} for the last {days:,.1f} days of the record, so nothing watches it.",
    "nothing-to-count": "The limit {limit} was not tested, since these rows have no {noun}.",
    "column-changed": "The column {column!r} has drifted: {problem:finding}.",
    "column-failed": "The column {column!r} has failed: {problem:finding}.",
    "rate-not-met": "The requirement {requirement} is not met{place}: {measure} is {value:rate}.",
    "number-not-met": "The requirement {requirement} is not met{place}: {measure} is {value:.3f}.",
    "not-met-at-worst": "The requirement {requirement} is not met{place}: the labelled rows are no random sample, so "
    "{measure} is only known to lie between {low:rate} and {high:rate}.",
    "not-measured": "The requirement {requirement} is not met: these rows give no {measure}.",
    "in-period": "In {period}: {finding:finding}",
    "no-labels-yet": "No row has a label yet, so no error rate was tested.",
    # What to do about them.
    "columns-moved": "The likeliest cause is a change in {columns:list}. First check the units and the source of "
    "the data. Change the rule only if the change is real.",
    "labels-swapped": "The score now runs the wrong way, so the likeliest cause is that the two labels are swapped.",
    "prevalence-moved": "The likeliest cause is that {value:rate} of the rows are now positive, where the limit was "
    "set for {stated:rate}.",
    "label-the-rest": "Wait for the other labels, or label a random sample of all the rows; or, if a blank means a "
    "negative, pass --unlabelled negative.",
    "mend-columns": "Mend the changed columns at their source, or fit again if the change is real.",
    "check-sensors": "Check the sensors. If the readings are true, normal running has changed, so fit again.",
    "fit-again": "Check that the columns and labels mean what they did, and then fit again on recent rows.",
    "fit-a-better-score": "No threshold changes how well the score ranks. Fit again, with recent rows or more columns.",
    "certify-again": "Set the threshold again on recent labelled rows, with the certify command.",
    "move-threshold": "Set another threshold with the certify command; or, if none meets every requirement, "
    "fit a better score.",
    "give-what-it-takes": "Most measures take labelled rows of both classes, a precision takes flags, and the money "
    "caught takes --amount.",
}
"""By code: a function of the facts, or a template. Templates may use the formats of ``_Formatter``."""


class _Formatter(string.Formatter):
    """Adds the formats "count NOUN", "list [MOST]", "first", "features", "rate", "p", "shell" and "finding"."""

    def format_field(self, value: Any, format_spec: str) -> str:
        formats: dict[str, Callable[..., str]] = {
            "count": plural,
            "list": lambda items, most=8: listed(items, int(most)),
            "first": _first,
            "features": _features,
            "rate": rate,
            "p": p_words,
            "shell": shlex.quote,
            "finding": words,
        }
        name, *arguments = format_spec.split() or [""]
        return formats[name](value, *arguments) if name in formats else format(value, format_spec)


def _features(features: list[str | int]) -> str:
    return _first([repr(feature) if isinstance(feature, str) else f"column {feature}" for feature in features])


def words(finding: Finding) -> str:
    """Word a finding as a sentence. One whose check is not installed is given as its code and facts."""
    template = WORDING.get(finding.code, "")
    with suppress(LookupError, TypeError, ValueError):  # A model file may hold any facts.
        if template:
            return template(**finding.facts) if callable(template) else _Formatter().format(template, **finding.facts)
    return f"{finding.code}: {finding.facts}"


def worded(value: Any) -> Any:
    """Replace each finding in some plain data by its sentence, for JSON and for the Python API."""
    if isinstance(value, Finding):
        return words(value)
    if isinstance(value, Struct):
        return structs.replace(value, **{name: worded(field) for name, field in structs.asdict(value).items()})
    if isinstance(value, list) and value and isinstance(value[0], Struct):
        return list(map(worded, value))
    return value


def warn(findings: Iterable[Finding], respelt: Callable[[str], str] = pythonic, stacklevel: int = 3) -> None:
    """Issue each finding as a ``RocfrontWarning``. ``respelt`` can turn the flags in it into Python's keywords."""
    for finding in findings:
        warnings.warn(respelt(words(finding)), RocfrontWarning, stacklevel=stacklevel)
