"""A model's rule and its promise, in plain words."""

from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import Band, PerSegment
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.wording import percent, rate
from rocfront.model.fit_summary import Assessment
from rocfront.model.schema import SavedModel
from rocfront.report.phrases import Grid, interval


def headline(model: SavedModel) -> str:
    """The rule, what is said of it, and any doubt about that."""
    certificate = model.certificate
    known = model.record.assessment if model.record else None
    rule = rule_words(model)
    if certificate is not None:
        doubts = [f"In doubt: {doubt}" for doubt in certificate.doubts]
        return " ".join(
            [f"{rule}: this {_promised(model, certificate, known)}.", *_conditions(model), *_unscored(model), *doubts]
        )
    if known is None:
        return f"{rule}; no rate is promised."

    negative, positive = _quoted_labels(model)
    found = f"caught {rate(known.tpr.value)} of {positive} rows and flagged {rate(known.fpr.value)} of {negative} rows"
    if known.undecided is not None:
        found += f", leaving {rate(known.undecided.share)} of rows undecided"
    outcome = model.objective.restored().outcome(known.fpr.value, known.tpr.value, known.prevalence)
    if outcome is not None:
        found += f", {outcome}"
    return " ".join([f"{rule}: this {found} ({known.source} rates, not a promise).", *_unscored(model)])


def _quoted_labels(model: SavedModel) -> tuple[str, str]:
    negative, positive = model.labels.texts
    return f'"{negative}"', f'"{positive}"'


def rule_words(model: SavedModel) -> str:
    negative, positive = _quoted_labels(model)
    decision = model.decision
    subject = model.score_columns[0] if model.is_given else "its score"
    beyond, within = ("above", "at most") if model.direction > 0 else ("below", "at least")

    if decision.threshold is None:
        own = "the cut-off" if model.is_given else "0, after taking off the threshold"
        return f"Flag a row as {positive} when {subject} is {beyond} {own} of its {model.columns[-1]}"
    words = f"Flag a row as {positive} when {subject} is {beyond} {model.shown(decision.threshold):.12g}"
    if not decision.grey_width:
        return words
    lower = format(model.shown(decision.threshold - decision.grey_width), ".12g" if model.is_given else ".6g")
    return f"{words}, clear it as {negative} when that is {within} {lower}, and otherwise leave it undecided"


def _promised(model: SavedModel, certificate: Certificate, known: Assessment | None) -> str:
    negative, positive = _quoted_labels(model)
    words = certifiable(model.sentence()).claim(negative, positive)
    if model.group is not None:
        words += f", counting one row of each {model.group}"
    words += f" ({certificate.sureness()})"

    other = certificate.other
    if other is not None and certificate.other_rate == "tpr":
        words += f", and catches about {_about(other.value)} of {positive} rows ({certificate.other_source})"
    elif other is not None:
        words += f", and flags about {rate(other.value)} of {negative} rows ({certificate.other_source})"
    if known is not None and known.undecided is not None:
        words += f", leaving about {_about(known.undecided.share)} of rows undecided"
    return words


def _about(share: float) -> str:
    return f"{share:.0%}" if 0.02 < share < 0.98 or share in (0, 1) else rate(share)


def _conditions(model: SavedModel) -> list[str]:
    limit = certifiable(model.sentence())
    positive = _quoted_labels(model)[1]
    conditions = []
    if limit.rests_on_prevalence and model.per is not None:
        conditions.append(f"That holds only at the prevalence of {positive} rows that each level has in the table.")
    elif limit.rests_on_prevalence:
        known = f", {rate(model.prevalence)}" if model.record else ""
        conditions.append(f"That holds only at the table's prevalence of {positive} rows{known}.")
    if limit.stated_prevalence is not None:
        conditions.append(f"That is at a prevalence of {percent(limit.stated_prevalence)}.")

    if model.time is not None:
        was_moved = model.record is not None and model.record.recertified is not None
        rows = "the rows that set its threshold" if was_moved else f"the latest rows by {model.time}"
        conditions.append(f"It assumes that the future is like {rows}, which nothing proves.")
    return conditions


def _unscored(model: SavedModel) -> list[str]:
    if not model.is_given or model.record is None:
        return []
    name = model.score_columns[0]
    share = model.record.reading.missing_share(name)
    if not share:
        return []
    return [f"These rates count only rows with a value; {_about(share)} have no {name}, and are left undecided."]


def rates_grid(model: SavedModel) -> Grid:
    record, certificate = model.record, model.certificate
    rows = []
    if certificate is not None:
        rows.append(_limit_row(model, certificate))

    known = record.assessment if record else None
    rates = {} if known is None else {"fpr": known.fpr, "tpr": known.tpr}
    source = known.source if known else None
    if certificate is not None and certificate.other is not None:
        rates[certificate.other_rate] = certificate.other
        source = source or certificate.other_source
    if source is not None:
        rows.append([f"{source}, with 95% intervals", interval(rates.get("fpr")), interval(rates.get("tpr"))])
    if record and record.model_rates:
        assumed = record.model_rates
        rows.append([f"model ({assumed.assumption}), no promise", rate(assumed.fpr), rate(assumed.tpr)])
    return Grid(["Rates", "fpr (false alarms)", "tpr (caught)"], rows)


def _limit_row(model: SavedModel, certificate: Certificate) -> list[str]:
    source = "on average"
    if certificate.confidence is not None:
        kind = "guaranteed" if certificate.guaranteed else "cross-validated aim"
        source = f"{kind}, {percent(certificate.confidence)} confidence"

    bound = f"{'at most' if certificate.is_ceiling else 'at least'} {percent(certificate.bound)}"
    if isinstance(model.decision, Band):
        return [source, bound, f"at most {percent(1 - certificate.parts[1].bound)} cleared"]
    if model.per is None:  # The strictest segment's mean is not that of all rows.
        bound += f" (expect {rate(certificate.expected)})"

    if certificate.rate == "fpr":
        return [source, bound, ""]
    if certificate.rate == "tpr":
        return [source, "", bound]
    return [f"{source}: {certificate.rate} {bound}", "", ""]


def certificate_words(model: SavedModel) -> str | None:
    certificate = model.certificate
    if certificate is None:
        return None
    kind = "out-of-fold" if certificate.guarantee == "cross-validated" else "held-out"
    tests = [certificate] if model.per is not None or not certificate.parts else certificate.parts
    counts = " and ".join(f"{test.allowed_errors:,} of {test.rows:,} {kind} {test.counted}" for test in tests)
    where = "" if certificate.segment is None else f"In the strictest segment, {certificate.segment!r}, the"
    subject = "thresholds leave at most" if len(tests) > 1 else "threshold leaves at most"
    assumption = certificate.assumption[0].lower() + certificate.assumption[1:]
    return f"{where or 'The'} {subject} {counts} on the wrong side. It assumes: {assumption}"


def thresholds_grid(model: SavedModel) -> Grid | None:
    """Each segment's own threshold."""
    if model.per is None or not isinstance(model.decision, PerSegment):
        return None
    pairs = [*zip(model.per.levels, model.decision.thresholds, strict=True), ("any other", model.decision.otherwise)]
    return Grid([model.per.name, "threshold"], [[level, f"{model.shown(value):.12g}"] for level, value in pairs], (1,))
