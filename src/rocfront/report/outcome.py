"""A rule's result as counts, in words. The terminal and the report open with the same sentences."""

from rocfront.core.ground.wording import plural, rate
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.assessment import AlarmRates
from rocfront.model.outcome import Outcome
from rocfront.model.saved_model import SavedModel
from rocfront.report.phrases import Grid, days_words
from rocfront.report.promise import quoted_labels


def expected_words(model: SavedModel) -> str | None:
    """What to expect of a fitted rule; or None if it has no rates, as an edited one has not."""
    known, certificate = model.assessment, model.certificate
    if model.alarm_rates is not None:
        return _alarm_words(model, model.alarm_rates)
    if known is not None:
        counts = counts_words(model, Outcome.of(known), "are", " with a score" * _lacks_some_scores(model))
        where = f"where {rate(known.prevalence)} of rows are {quoted_labels(model)[1]}"
        return f"{counts} These are {known.source} estimates, {where}."
    if model.normal_only and certificate is not None and model.calendar is None:
        return normal_words(certificate.expected)
    return None


def _lacks_some_scores(model: SavedModel) -> bool:
    needed = [column.name for column in model.encoding.columns if column.needs_value]
    return model.record is not None and any(map(model.record.reading.missing_share, needed))


def normal_words(fpr: float) -> str:
    """What to expect of a rule that has met only normal rows."""
    return f"Of 10,000 normal rows, about {round(10_000 * fpr):,} are flagged."


def found_words(model: SavedModel, evaluation: Evaluation) -> str:
    """What a rule did on an evaluation's rows."""
    if evaluation.false_alarms_per_day is not None:
        return _alarm_words(model, evaluation)
    if evaluation.outcome is not None:
        which = "" if evaluation.outcome.rows == evaluation.rows else " with a label and a score"
        return counts_words(model, evaluation.outcome, "were", which)

    rows = evaluation.flagged.rows
    text = f"Of {rows:,.0f} rows, {evaluation.flagged.share.value * rows:,.0f} were flagged."
    if evaluation.tp is not None and evaluation.fp is not None and evaluation.tp + evaluation.fp:
        text += (
            f" Of the {evaluation.tp + evaluation.fp:,.0f} flags that have a label, {evaluation.tp:,.0f} were right."
        )
    return text


def counts_words(model: SavedModel, outcome: Outcome, verb: str, which: str = "") -> str:
    """Such as: Of 1,000 rows, 120 are flagged, 85 of them rightly, and 180 "yes" rows are missed."""
    positive = quoted_labels(model)[1]

    def counted(count: int, noun: str = "") -> str:
        singular = {"are": "is", "were": "was"}[verb]
        return f"{plural(count, noun) if noun else f'{count:,}'} {singular if count == 1 else verb}"

    text = f"Of {outcome.rows:,} rows{which}, {counted(outcome.flagged)} flagged, {outcome.tp:,} of them rightly, "
    text += f"and {counted(outcome.fn, f'{positive} row')} missed."
    if outcome.undecided:
        text += f" Another {counted(outcome.undecided)} left undecided."
    if outcome.amount_caught is not None and outcome.amount_missed is not None:
        column = model.encoding.amount or "money"
        caught, missed = (
            _sum(amount, is_exact=verb == "were") for amount in (outcome.amount_caught, outcome.amount_missed)
        )
        was = "is" if verb == "are" else "was"
        text += f" Of the {column} in the {positive} rows, {caught} {was} caught and {missed} missed."
    return text


def _sum(amount: float, *, is_exact: bool) -> str:
    """A sum of money. An estimate has three significant digits."""
    shown = amount if is_exact else float(f"{amount:.3g}")
    return f"{shown:,.0f}" if shown >= 100 else f"{shown:.3g}"


def _alarm_words(model: SavedModel, rates: AlarmRates | Evaluation) -> str:
    assert rates.false_alarms is not None and rates.false_alarms_per_day is not None
    summed, each = (
        ("", "") if model.series is None else (f", summed over every {model.series}", f" for one {model.series}")
    )
    text = f"In {days_words(rates)}{summed}, the rule raised "
    text += f"{plural(rates.false_alarms, 'false alarm')}: {rates.false_alarms_per_day.value:.2f} a day{each}."
    if rates.incidents and rates.incidents_caught is not None:
        caught = round(rates.incidents_caught.value * rates.incidents)
        text += (
            f" Of {plural(rates.incidents, 'incident')}, it caught {caught:,} and missed {rates.incidents - caught:,}."
        )
    return text


def decisions_grid(model: SavedModel, outcome: Outcome) -> Grid:
    """The two-by-two table of some counts."""
    negative, positive = model.labels.texts
    rows = [
        [f"Positive: {positive}", f"{outcome.tp:,}", f"{outcome.fn:,}"],
        [f"Negative: {negative}", f"{outcome.fp:,}", f"{outcome.tn:,}"],
    ]
    if outcome.undecided:
        rows.append([f"Undecided, of either class: {outcome.undecided:,}", "", ""])
    return Grid(
        [f"Of {outcome.rows:,} rows", "Flagged", "Cleared" if outcome.undecided else "Not flagged"], rows, (1, 2)
    )
