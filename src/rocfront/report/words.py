"""The sentences and small tables that the terminal and the HTML report share."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from rocfront.analysis.evaluate import SIGNIFICANCE, Evaluation
from rocfront.core.certificate import CLASS_NAMES
from rocfront.core.intervals import Estimate
from rocfront.core.objectives import Cap, percent
from rocfront.model.formula import LevelTerm, NumberTerm
from rocfront.model.record import Reading, Trace
from rocfront.model.saved import SavedModel


@dataclass(frozen=True)
class Grid:
    """A table of text. The columns at ``numeric`` are aligned to the right."""

    header: list[str]
    rows: list[list[str]]
    numeric: tuple[int, ...] = ()


def rate(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.1%}" if value in (0, 1) or 0.00995 < value < 0.995 else f"{value:.2%}"


def interval(estimate: Estimate | None, style: str = "") -> str:
    if estimate is None:
        return "n/a"
    value, low, high = (format(x, style) if style else rate(x) for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})"


def plural(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def headline(model: SavedModel) -> str:
    """The rule and its promise, in one plain sentence."""
    negative, positive = (f'"{label}"' for label in model.labels.texts)
    known = model.record.assessment if model.record else None
    rule = f"Flag a row as {positive} when its score is above 0"
    if (certificate := model.certificate) is not None:
        sure = f"with {percent(certificate.confidence)} confidence"
        sure = f"guaranteed {sure}" if certificate.guaranteed else f"cross-validated, {sure} but no proof"
        bound, other = percent(certificate.bound), certificate.other
        if certificate.rate == "fpr":
            rest = (
                f", and catches about {other.value:.0%} of {positive} rows ({certificate.other_source})"
                if other
                else ""
            )
            return f"{rule}: this flags at most {bound} of {negative} rows ({sure}){rest}."
        rest = f", and flags about {rate(other.value)} of {negative} rows ({certificate.other_source})" if other else ""
        return f"{rule}: this catches at least {bound} of {positive} rows ({sure}){rest}."
    if known is None:
        return f"{rule}; no rate is promised."
    return (
        f"{rule}: this caught {rate(known.tpr.value)} of {positive} rows and flagged {rate(known.fpr.value)} of "
        f"{negative} rows ({known.source} rates, not a promise)."
    )


def method_words(model: SavedModel) -> str:
    return f"{model.method}, in the {model.basis} basis"


def rates_grid(model: SavedModel) -> Grid:
    rows, record = [], model.record
    if (certificate := model.certificate) is not None:
        source = "guaranteed" if certificate.guaranteed else "cross-validated aim"
        bound = f"{percent(certificate.bound)} (expect {rate(certificate.expected)})"
        cells = [f"at most {bound}", ""] if certificate.rate == "fpr" else ["", f"at least {bound}"]
        rows.append([f"{source}, {percent(certificate.confidence)} confidence", *cells])
    rates: dict[str, Estimate | None] = {}
    if known := record.assessment if record else None:
        rates = {"fpr": known.fpr, "tpr": known.tpr}
    if certificate and certificate.other:
        rates["tpr" if certificate.rate == "fpr" else "fpr"] = certificate.other
    if origin := known.source if known else certificate and certificate.other_source:
        rows.append([f"{origin}, with 95% intervals", interval(rates.get("fpr")), interval(rates.get("tpr"))])
    if record and (assumed := record.model_rates):
        rows.append([f"model ({assumed.assumption}), no promise", rate(assumed.fpr), rate(assumed.tpr)])
    return Grid(["Rates", "fpr (false alarms)", "tpr (caught)"], rows)


def certificate_words(model: SavedModel) -> str | None:
    if (certificate := model.certificate) is None:
        return None
    kind = "held-out" if certificate.guaranteed else "out-of-fold"
    return (
        f"The threshold leaves {certificate.allowed_errors:,} of {certificate.rows:,} {kind} "
        f"{CLASS_NAMES[certificate.rate == 'tpr']} on the wrong side. "
        f"It assumes: {certificate.assumption[0].lower()}{certificate.assumption[1:]}"
    )


def curve_grid(model: SavedModel) -> Grid | None:
    """The tpr at a few other fpr."""
    if (record := model.record) is None or (known := record.assessment) is None:
        return None
    curves = {f"this score, {known.source}": known.curve}
    if record.selection and record.selection.fpr:
        curves["best candidate, cross-validated"] = Trace(record.selection.fpr, record.selection.tpr)
    if record.model_curve:
        curves[f"model frontier ({record.model_curve[0]})"] = record.model_curve[1]
    caps = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
    rows = [
        [name, *(rate(dict(zip(c.fpr, c.tpr, strict=True)).get(cap)) for cap in caps)] for name, c in curves.items()
    ]
    return Grid(["tpr at an fpr of", *map(percent, caps)], rows, tuple(range(1, 7)))


def candidates_grid(model: SavedModel) -> Grid | None:
    if model.record is None or (selection := model.record.selection) is None:
        return None
    rows = [
        [c.name, "n/a" if c.loss is None else f"{c.loss:.4f}", f"{c.weight:.0%}" if c.weight else ""]
        for c in sorted(selection.candidates, key=lambda c: c.loss or 0)
    ]
    return Grid(["Candidates", "cross-validated loss", "share of the rule"], rows, (1, 2))


def loss_words(model: SavedModel) -> str:
    objective = model.objective.restored()
    if isinstance(objective, Cap):
        loss = ("share of positives missed", "fpr")[objective.capped_class]
        return f"The loss is the {loss}, averaged over limits near the stated one."
    return "The loss is the objective's own, averaged over objectives near it."


def term_lines(term: NumberTerm | LevelTerm, style: str = ".4g") -> Iterator[tuple[str, str]]:
    """(what is added, when) for one column."""
    name = term.column.name
    if isinstance(term, LevelTerm):
        for feature, value in zip(term.column.features, term.values, strict=True):
            yield f"{value:+{style}}", f"if {feature}"
        return
    if term.knots is None or term.values is None:
        yield f"{term.slope:+{style}}", f"* {name}"
    else:
        points = ", ".join(f"{k:.6g}: {v:.3g}" for k, v in zip(term.knots, term.values, strict=True))
        yield "+ curve", f"of {name}, through {points}"
    if term.column.indicator:
        yield f"{term.when_missing:+{style}}", f"if {name} is missing (and it counts as {term.column.fill:.6g})"


def column_weights(model: SavedModel) -> list[tuple[str, float]]:
    """Each column's share in how much the score varies, greatest first."""
    if model.reference is None:
        return []
    pairs = zip(model.columns, (column.weight for column in model.reference.columns), strict=True)
    return sorted(pairs, key=lambda pair: -pair[1])


def reading_facts(reading: Reading, positive: str | None = None) -> list[tuple[str, str]]:
    facts = [("Read", f"{file.name}: {', '.join(file.details)}") for file in reading.files[:5]]
    facts += [("", f"and {plural(len(reading.files) - 5, 'more file')}")] * (len(reading.files) > 5)
    dropped = f", of which {reading.dropped:,} had no label and were dropped" * bool(reading.dropped)
    facts.append(("Rows", f"{reading.rows:,}{dropped}"))
    if reading.classes:
        shown = [
            f"{label}{' (positive)' * (label == positive)} {count:,}"
            for label, count in list(reading.classes.items())[:12]
        ]
        facts.append(("Classes", f"in {reading.target}: {'; '.join(shown)}{'; ...' * (len(reading.classes) > 12)}"))
    if reading.columns:
        kinds = Counter(column.kind for column in reading.columns)
        counts = [f"{kinds[kind]:,} {kind}" for kind in ("numeric", "categorical", "ignored") if kinds[kind]]
        facts.append(("Columns", ", ".join(counts)))
    return facts


def column_facts(reading: Reading) -> list[tuple[str, str]]:
    """What was left out or filled in."""
    facts = []
    if ignored := [f"{c.name} ({c.why})" for c in reading.columns if c.kind == "ignored"]:
        facts.append(("Ignored", "; ".join(ignored[:12]) + "; ..." * (len(ignored) > 12)))
    if gaps := [c for c in reading.columns if c.missing and c.kind in ("numeric", "categorical")]:
        cells = plural(sum(c.missing for c in gaps), "cell")
        names = ", ".join(c.name for c in gaps[:6]) + ", ..." * (len(gaps) > 6)
        facts.append(("Missing", f"{cells} in {names}; filled from the training rows, with an indicator"))
    return facts


def command_prefix(model: SavedModel) -> str:
    """A ``rocfront fit`` that lacks only its objective."""
    if model.record and model.record.command:
        return shlex.join(model.record.command)
    return shlex.join(
        ["rocfront", "fit", "DATA", "--target", model.target or "LABEL", "--positive", model.labels.texts[1]]
    )


def verdict(evaluation: Evaluation) -> str:
    if not evaluation.passed:
        return "FAILED. " + " ".join(evaluation.failures)
    checks = [f"the limit {evaluation.cap.limit} is not significantly broken"] if evaluation.cap else []
    checks += ["no column that matters has failed"] * bool(evaluation.drift)
    unlabelled = " There are no labels, so no rate was tested." * (evaluation.source is None)
    if not checks:
        return f"Nothing could be checked: no limit, and no record of the columns.{unlabelled}"
    return f"Passed: {', and '.join(checks)}.{unlabelled}"


def evaluation_facts(evaluation: Evaluation) -> list[tuple[str, str]]:
    facts, flagged = [], evaluation.flagged
    if evaluation.source is not None:
        facts.append(
            ("Counts", f"tp {evaluation.tp:,}, fp {evaluation.fp:,}, tn {evaluation.tn:,}, fn {evaluation.fn:,}")
        )
        facts += [
            (name, f"{interval(e)}, {evaluation.source}")
            for name, e in (("tpr", evaluation.tpr), ("fpr", evaluation.fpr))
            if e
        ]
    if cap := evaluation.cap:
        state = "broken" if cap.broken else "not significantly broken"
        test = f"{plural(cap.errors, 'error')} in {cap.rows:,} rows, p = {cap.p_value:.2g}"
        facts.append(("Limit", f"{cap.limit}: {test}; {state} at the {percent(SIGNIFICANCE)} level"))
    text = f"{rate(flagged.share.value)} of rows"
    if flagged.expected is not None:
        kind = "this" if evaluation.source else "the columns' apparent"
        text += f", against {rate(flagged.in_training)} in training"
        text += f" and {rate(flagged.expected)} expected at {kind} prevalence of {rate(flagged.prevalence)}"
        text += "; more than chance explains" * flagged.changed
    return [*facts, ("Flagged", text)]


def drift_grid(evaluation: Evaluation, most: int) -> Grid:
    ranked = sorted(evaluation.drift, key=lambda c: (c.problem is None, not c.matters, -c.shift - c.unseen))
    rows = [
        [
            c.name,
            *(f"{x:.0%}" for x in (c.weight, c.missing, c.expected_missing, c.unseen, c.shift)),
            "ok" if c.problem is None else "FAILED" if c.matters else "changed, but has little weight",
        ]
        for c in ranked[: max(most, sum(c.problem is not None for c in ranked))]
    ]
    return Grid(["Drift", "weight", "missing", "in training", "unseen", "shift", "state"], rows, (1, 2, 3, 4, 5))
