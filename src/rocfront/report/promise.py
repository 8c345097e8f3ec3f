"""A model's rule and its promise, in plain words."""

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.ground.wording import duration, percent, plural, rate
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.rate import FALSE_ALARMS, Subset
from rocfront.core.scores.marker import Marker
from rocfront.core.scores.points import Points
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.model.assessment import Assessment
from rocfront.model.saved_model import SavedModel
from rocfront.report.phrases import Grid, alarm_facts, interval, money_facts


def headline(model: SavedModel) -> str:
    """The rule, what is said of it, and any doubt about that."""
    certificate = model.certificate
    known = model.assessment
    rule = rule_words(model)
    if certificate is not None:
        doubts = [f"In doubt: {doubt}" for doubt in certificate.doubts]
        promised = f"{rule}: this {_promised(model, certificate, known)}."
        return " ".join([promised, *_idle(model), *_conditions(model), *_unscored(model), *doubts])
    if model.edited:
        return f"{rule}. Its file was edited, so no rate is promised until it is certified again."
    if model.alarm_rates is not None:
        rang = FALSE_ALARMS.measured(model.alarm_rates.false_alarms_per_day.value)
        found = f"rang falsely at {rang} on the latest stretch{_for_each_series(model)}{_incidents(model)}"
        return f"{rule}: this {found}. That is not a promise."
    if known is None:
        return f"{rule}; no rate is promised."

    negative, positive = quoted_labels(model)
    found = f"caught {rate(known.tpr.value)} of {positive} rows and flagged {rate(known.fpr.value)} of {negative} rows"
    if known.amount_caught is not None:
        found += f", for {rate(known.amount_caught.value)} of the {model.encoding.amount} in {positive} rows"
    if known.undecided is not None:
        found += f", leaving {rate(known.undecided.share)} of rows undecided"
    for limit in model.objective.restored().limits:
        if limit.rate.only_class is None:
            wrong = limit.rate.error_share(known.fpr.value, 1 - known.tpr.value, known.prevalence)
            found += f", for a {limit.rate.title} of {limit.rate.written(float(wrong))}"
        if limit.rate.counted[UNLABELLED].any() and model.record and model.record.reading.dropped:
            found += " among the rows with labels"
    return " ".join([f"{rule}: this {found} ({known.source} rates, not a promise).", *_idle(model), *_unscored(model)])


def _idle(model: SavedModel) -> list[str]:
    """A rule that gives every row one answer says so first."""
    record = model.record
    findings = [] if record is None else record.recertified.warnings if record.recertified else record.warnings
    answers = {"flags": "nobody", "clears": "everybody"}
    verbs = [finding.facts.get("verb") for finding in findings if finding.code in ("idle", "idle-under-limit")]
    return [f"The rule flags {answers[verb]}, or next to it, and so is of no use." for verb in verbs if verb in answers]


def quoted_labels(model: SavedModel) -> tuple[str, str]:
    """The negative and the positive label, as a sentence gives them."""
    negative, positive = model.labels.texts
    return f'"{negative}"', f'"{positive}"'


def rule_words(model: SavedModel) -> str:
    """What to do with a row, given its score."""
    hold_off = model.objective.restored().hold_off
    if hold_off is None:
        return _flagging_words(model)
    whose = "no row" if model.series is None else f"no row of its {model.series}"
    return f"{_flagging_words(model)}, and ring if {whose} was flagged in the last {duration(hold_off)}"


def _flagging_words(model: SavedModel) -> str:
    negative, positive = quoted_labels(model)
    scale, cut = model.scale, model.decision.cut
    beyond, within = ("above", "at most") if scale.direction > 0 else ("below", "at least")
    flag = f"Flag a row as {positive} when {scale.name} is {beyond}"
    if model.decision.by_segment and scale.is_margin:
        return f"Flag a row as {positive} when its score, which allows for its {model.columns[-1]}, is above 0"
    if model.decision.by_segment:
        return f"{flag} the cut-off of its {model.columns[-1]}"

    cut_off = model.objective.restored().cut_off
    if cut_off is not None:
        reaching = "at least" if scale.direction > 0 else "at most"
        return f"Flag a row as {positive} when {scale.name} is {reaching} {cut_off:.15g}"

    levels = model.encoding.columns[0].levels_beyond(scale.shown(cut.upper), scale.direction)
    if levels and isinstance(model.form, Marker) and not cut.width:
        return f"Flag a row as {positive} when {scale.name} is {' or '.join(levels)}"

    text = f"{flag} {scale.shown(cut.upper):.12g}"
    if cut.lower is None or not cut.width:
        return text
    lower = format(scale.shown(cut.lower), ".6g" if scale.is_margin else ".12g")
    return f"{text}, clear it as {negative} when that is {within} {lower}, and otherwise leave it undecided"


def _promised(model: SavedModel, certificate: Certificate, known: Assessment | None) -> str:
    negative, positive = quoted_labels(model)
    claims = [
        limit.rate.claim.format(bound=limit.rate.stated(limit.bound), negative=negative, positive=positive)
        for limit in model.objective.restored().limits
    ]
    text = " and ".join(claims) + _for_each_series(model)
    if model.per is not None:
        text += f" in each of the {len(model.per.levels)} levels of {model.per.name}"
    if model.group is not None:
        text += f", counting one row of each {model.group}"
    text += f" ({certificate.sureness()})"

    other = certificate.other
    if _incidents(model):
        text += _incidents(model)
    elif other is not None and known is not None and known.amount_caught and certificate.other_rate == "tpr":
        money = f"{_about(known.amount_caught.value)} of the {model.encoding.amount} in {positive} rows"
        text += f", and catches about {money}, and {_about(other.value)} of those rows ({certificate.other_source})"
    elif other is not None and certificate.other_rate == "tpr":
        text += f", and catches about {_about(other.value)} of {positive} rows ({certificate.other_source})"
    elif other is not None:
        text += f", and flags about {rate(other.value)} of {negative} rows ({certificate.other_source})"
    if known is not None and known.undecided is not None:
        text += f", leaving about {_about(known.undecided.share)} of rows undecided"
    return text


def stated_words(model: SavedModel) -> str:
    """What was promised of the rule when it was made, or else what was estimated."""
    known = model.assessment
    if model.certificate is not None:
        return f"The promise was that the rule {_promised(model, model.certificate, known)}."
    if known is None:
        return "No rate was promised."
    negative, positive = quoted_labels(model)
    found = f"caught {rate(known.tpr.value)} of {positive} rows and flagged {rate(known.fpr.value)} of {negative} rows"
    return f"No rate was promised. When it was made, the rule {found} ({known.source})."


def _for_each_series(model: SavedModel) -> str:
    is_said_by_segments = model.per is not None and model.per.name == model.series
    return "" if model.series is None or is_said_by_segments else f" for each {model.series}"


def _incidents(model: SavedModel) -> str:
    rates = model.alarm_rates
    if rates is None or rates.incidents is None or rates.incidents_caught is None:
        return ""
    caught = round(rates.incidents_caught.value * rates.incidents)
    return f", and caught {caught:,} of {plural(rates.incidents, 'held-out incident')}"


def _about(share: float) -> str:
    return f"{share:.0%}" if 0.02 < share < 0.98 or share in (0, 1) else rate(share)


def _conditions(model: SavedModel) -> list[str]:
    objective = model.objective.restored()
    positive = quoted_labels(model)[1]
    conditions = []
    if objective.rests_on_prevalence and model.per is not None:
        conditions.append(f"That holds only at the prevalence of {positive} rows that each level has in the table.")
    elif objective.rests_on_prevalence:
        has_all_labels = model.record is not None and not (model.record.recertified or model.record.reading).dropped
        known = f", {rate(model.prevalence)}" if has_all_labels and model.assessment else ""
        conditions.append(f"That holds only at the table's prevalence of {positive} rows{known}.")
    if objective.stated_prevalence is not None:
        conditions.append(f"That is at a prevalence of {percent(objective.stated_prevalence)}.")

    if model.alarm_rates is not None and not model.alarm_rates.incidents and not model.normal_only:
        conditions.append("Those days had no incident, so nothing is said of the incidents that it catches.")
    if model.normal_only and model.assessment is None:
        conditions.append("No row was known to be unusual, so nothing is said of what it catches.")
    if model.time is not None:
        was_moved = model.record is not None and model.record.recertified is not None
        is_estimated = model.certificate is not None and model.certificate.tau is not None
        is_estimated = is_estimated and not (model.calendar and model.record and model.record.fitted_rows)
        rows = "the rows that set its threshold" if was_moved or is_estimated else f"the latest rows by {model.time}"
        conditions.append(f"It assumes that the future is like {rows}, which nothing proves.")
    return conditions


def _unscored(model: SavedModel) -> list[str]:
    needed = [column.name for column in model.encoding.columns if column.needs_value]
    shares = {name: model.record.reading.missing_share(name) for name in needed} if model.record else {}
    return [
        f"These rates count only rows with a value; {_about(share)} have no {name}, and are left undecided."
        for name, share in shares.items()
        if share
    ]


def rates_grid(model: SavedModel) -> Grid:
    """A table of the rule's fpr and tpr: as certified, as measured, and as its model of the classes predicts."""
    record, certificate = model.record, model.certificate
    rows = []
    if certificate is not None and certificate.days is None:
        rows.append(_limit_row(model, certificate))

    known = record.assessment if record else None
    rates = {} if known is None else {"fpr": known.fpr, "tpr": known.tpr}
    source = known.source if known else None
    if certificate is not None and certificate.other is not None:
        rates[certificate.other_rate] = certificate.other
        source = source or certificate.other_source
    if source is not None:
        rows.append([f"{source}, with 95% intervals", interval(rates.get("fpr")), interval(rates.get("tpr"))])
    if record and record.model_rates and model.method == Pareto.name:
        assumed = record.model_rates
        rows.append([f"model ({assumed.assumption}), no promise", rate(assumed.fpr), rate(assumed.tpr)])
    return Grid(["Rates", "fpr (false alarms)", "tpr (caught)"], rows)


def outcome_facts(model: SavedModel) -> list[tuple[str, str]]:
    """Headed lines on the money caught, the AUC, a lender's scale, and the alarms and incidents."""
    known = model.assessment
    facts = money_facts(known.amount_caught, known.source) if known else []
    if known is not None:
        facts.append(("AUC", f"{interval(known.auc, '.3f')}, {known.scores_source}"))
    if isinstance(model.form, Points) and model.form.anchor is not None:
        scale = model.form.anchor
        odds = f"{scale.points:g} points mean {scale.odds:g} negatives to a positive"
        facts.append(
            ("Scale", f"{odds}, and {scale.pdo:g} more double that, at a prevalence of {rate(model.prevalence)}")
        )
    return facts + (alarm_facts(model.alarm_rates, "held-out") if model.alarm_rates else [])


def _limit_row(model: SavedModel, certificate: Certificate) -> list[str]:
    source = "on average" if certificate.tau is None else "estimated on average"
    if certificate.confidence is not None:
        kind = {"exact": "guaranteed", "estimated": "estimated"}.get(certificate.guarantee, "cross-validated aim")
        source = f"{kind}, {percent(certificate.confidence)} confidence"

    # A limit on one class stands in that class's column.
    row = [source, "", ""]
    for test in certificate.by_limit:
        limited = test.limit.rate
        bound = f"{'at most' if limited.lower_is_better else 'at least'} {limited.stated(test.bound)}"
        if not certificate.parts:  # The strictest segment's mean is not that of all rows.
            bound += f" (expect {limited.measured(test.expected)})"

        if limited.only_class is None:
            row[0] += f": {limited.name} {bound}"
        else:
            row[1 + limited.only_class] = bound if limited.event == Subset.FLAGGED else f"{bound} cleared"
    return row


def certificate_words(model: SavedModel) -> str | None:
    """How many errors the certificate's test allowed, and what it assumes; None without a certificate."""
    certificate = model.certificate
    if certificate is None:
        return None
    if certificate.days is not None:
        allowed = f"{plural(certificate.allowed_errors, 'false alarm')} in {certificate.days:,.1f} days watched"
        where = "" if certificate.segment is None else f" in the strictest segment, {certificate.segment!r}"
        bursts = (
            f" They come in bursts, so {certificate.tau:.1f} count as one." if (certificate.tau or 1) > 1.05 else ""
        )
        return f"The threshold leaves at most {allowed}{where}.{bursts} {certificate.assumption}"
    kinds = {"cross-validated": "out-of-fold", "estimated": "out-of-sample"}
    kind = kinds.get(certificate.guarantee, "held-out")
    tests = [certificate] if model.per is not None else certificate.by_limit
    counts = " and ".join(f"{test.allowed_errors:,} of {test.rows:,} {kind} {test.limit.rate.noun}" for test in tests)
    where = "" if certificate.segment is None else f"In the strictest segment, {certificate.segment!r}, the"
    subject = "thresholds leave at most" if len(tests) > 1 else "threshold leaves at most"
    assumption = certificate.assumption[0].lower() + certificate.assumption[1:]
    worth = "" if certificate.tau is None else f" Neighbours are alike, so {certificate.tau:.1f} rows count as one."
    return f"{where or 'The'} {subject} {counts} on the wrong side.{worth} It assumes: {assumption}"


def thresholds_grid(model: SavedModel) -> Grid:
    """Each segment's own threshold. It has no rows if one serves all."""
    rows = [[level, f"{model.scale.shown(cut.upper):.12g}"] for level, cut in model.cuts() if level is not None]
    return Grid([model.columns[-1], "already taken off its score" if model.scale.is_margin else "cut-off"], rows, (1,))
