"""A model's rule and its promise, in plain words."""

import numpy as np

from rocfront.columns.segmentation import Segmentation
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.limit import Limit
from rocfront.core.ground.wording import percent, rate
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.rate import Subset
from rocfront.core.scores.marker import Marker
from rocfront.core.scores.points import Points
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.model.assessment import Assessment
from rocfront.model.one_column import column_cut_of
from rocfront.model.saved_model import SavedModel
from rocfront.report.phrases import Grid, calibration_facts, interval, money_facts

_OF_LITTLE_USE = {
    "flags-most": "The rule keeps this limit only by flagging most rows of both classes, and so is of little use.",
    "threshold-at-chance": "The rule is no better than chance.",
}


def quoted_labels(model: SavedModel) -> tuple[str, str]:
    """The negative and the positive label, each in quotes."""
    negative, positive = model.labels.texts
    return f'"{negative}"', f'"{positive}"'


class Promise:
    """What a summary or a report says of a rule that decides row by row. Get one from ``alarms.promise_of``."""

    test_name = "binomial"
    """The test by which an evaluation checks the limit."""
    charts_note = ""
    """A caution to show under the ROC curves."""

    def __init__(self, model: SavedModel) -> None:
        self.model = model
        self.objective = model.objective.restored()
        self.negative, self.positive = quoted_labels(model)

    def row_limits(self) -> tuple[Limit, ...]:
        """The limits on a share of rows. Only these have a place in the table of rates and on the ROC curve."""
        return self.objective.limits

    def badge(self) -> tuple[str, str]:
        """How far the rule can be trusted, in a word or two; and its tone, which is "good", "unsure" or "bad"."""
        certificate = self.model.certificate
        if self.objective.is_open:
            return "No limit chosen yet", "unsure"
        if self._idle():
            return "Of little use", "bad"
        if certificate is None:
            return "No promise", "unsure"
        if certificate.doubts:
            return "Limit in doubt", "unsure"
        if not certificate.guaranteed:
            return "Limit estimated, not proved", "unsure"
        return "Limit guaranteed" if certificate.confidence is not None else "Limit proved on average", "good"

    def discrepancy(self) -> str | None:
        """Explain an estimated rate that lies on the wrong side of its own limit."""
        known = self.model.assessment
        if known is None or self.model.certificate is None:
            return None
        fpr, fnr = np.array(known.fpr.value), np.array(1 - known.tpr.value)
        if known.undecided is not None and self.objective.is_grey_zone:  # Only a positive that is cleared is missed.
            fnr = np.array(known.fn / (known.fn + known.tp + known.undecided.positives))
        if all(limit.holds(fpr, fnr, known.prevalence) for limit in self.row_limits()):
            return None
        return (
            f"The {known.source} estimate is on the wrong side of the limit. It comes from other rows than those on "
            "which the limit was tested, and each set of rows has its own sampling error. The rule is probably close "
            "to its limit, so check it on new rows."
        )

    def headline(self) -> str:
        """The opening of a summary: the rule, its promise or its estimated rates, and any caveats."""
        certificate = self.model.certificate
        if certificate is not None:
            doubts = [f"In doubt: {doubt}" for doubt in certificate.doubts]
            promised = f"{self.rule()}: this {self._promised(certificate)}."
            return " ".join([promised, *self._idle(), *self._conditions(certificate), *self._unscored(), *doubts])
        if self.model.edited:
            return f"{self.rule()}. Its file was edited, so no rate is promised until it is certified again."
        if self.objective.is_open:
            return (
                f"No limit has been chosen yet. {self._uncertified_headline().replace('Flag', 'Until one is, flag', 1)}"
            )
        return self._uncertified_headline()

    def _uncertified_headline(self) -> str:
        model, known = self.model, self.model.assessment
        if known is None:
            return f"{self.rule()}; no rate is promised."

        found = self._measured(known)
        if known.amount_caught is not None:
            found += f", for {rate(known.amount_caught.value)} of the {model.encoding.amount} in {self.positive} rows"
        if known.undecided is not None:
            found += f", leaving {rate(known.undecided.share)} of rows undecided"
        for limit in self.objective.limits:
            if limit.rate.only_class is None:
                wrong = limit.rate.error_share(known.fpr.value, 1 - known.tpr.value, known.prevalence)
                found += f", for a {limit.rate.title} of {limit.rate.written(float(wrong))}"
            if limit.rate.counted[UNLABELLED].any() and model.record and model.record.reading.dropped:
                found += " among the rows with labels"
        estimated = f"{self.rule()}: this {found} ({known.source} rates, not a promise)."
        return " ".join([estimated, *self._idle(), *self._unscored()])

    def _measured(self, known: Assessment) -> str:
        tpr, fpr = rate(known.tpr.value), rate(known.fpr.value)
        return f"caught {tpr} of {self.positive} rows and flagged {fpr} of {self.negative} rows"

    def _idle(self) -> list[str]:
        """A warning for the headline, if the rule gives nearly every row the same answer, or is at chance."""
        record = self.model.record
        findings = record.current_warnings if record else []
        answers = {"flags": "nobody", "clears": "everybody"}
        verbs = [finding.facts.get("verb") for finding in findings if finding.code in ("idle", "idle-under-limit")]
        flagged = [answers[verb] for verb in verbs if verb in answers]
        idle = [f"The rule flags {whom}, or next to it, and so is of no use." for whom in flagged]
        return idle + [_OF_LITTLE_USE[finding.code] for finding in findings if finding.code in _OF_LITTLE_USE]

    def rule(self) -> str:
        """The instruction for deciding a row from its score, without a full stop."""
        model, scale, cut = self.model, self.model.scale, self.model.decision.cut
        beyond, within = ("above", "at most") if scale.direction > 0 else ("below", "at least")
        flag = f"Flag a row as {self.positive} when {scale.name}"
        if model.decision.by_segment and scale.is_margin:
            return f"{flag}, which is adjusted for its {model.segment_column}, is above 0"
        if model.decision.by_segment:
            return f"{flag} is {beyond} the cut-off of its {model.segment_column}"
        if self.objective.cut_off is not None:
            reaching = "at least" if scale.direction > 0 else "at most"
            return f"{flag} is {reaching} {self.objective.cut_off:.15g}"
        if self.objective.risk is not None:
            where = f"{scale.name} is {beyond} {scale.shown(cut.upper):.12g}"
            risk = percent(self.objective.risk)
            return f"Flag a row as {self.positive} when its risk is above {risk}, which is when {where}"

        levels = model.encoding.columns[0].levels_beyond(scale.shown(cut.upper), scale.direction)
        if levels and isinstance(model.form, Marker) and not cut.width:
            return f"{flag} is {' or '.join(levels)}"

        text = f"{flag} is {beyond} {scale.shown(cut.upper):.12g}"
        if (on_column := column_cut_of(model)) is not None:
            side, value = "above" if on_column.flags_above else "below", f"{on_column.value:.12g}"
            return f"{text}, which is when {on_column.column} is {side} about {value}"
        if cut.lower is None or not cut.width:
            return text
        lower = format(scale.shown(cut.lower), ".6g" if scale.is_margin else ".12g")
        return f"{text}, clear it as {self.negative} when that is {within} {lower}, and otherwise leave it undecided"

    def _promised(self, certificate: Certificate) -> str:
        model, known = self.model, self.model.assessment
        text = self._claims()
        if model.per is not None:
            text += self._in_segments(model.per)
        if certificate.one_per_group:
            text += f", counting one row of each {model.group or 'group'}"
        if model.weight is not None:
            text += f", weighted by {model.weight}"
        text += f" ({certificate.sureness()}){self._other_rate(certificate)}"
        if known is not None and known.undecided is not None:
            text += f", leaving about {_about(known.undecided.share)} of rows undecided"
        return text

    def _in_segments(self, per: Segmentation) -> str:
        segments = per.as_segments(own_thresholds=False)
        tested = [(len(segments.tested(limit)), limit.rate.noun) for limit in self.objective.limits]
        count, noun = min(tested)
        if count == len(per.levels):
            return f" in each of the {count} levels of {per.name}"
        if len(tested) > 1:
            return f" in each level of {per.name} that has such rows"
        if count == 1:
            return f" in the one level of {per.name} that has {noun}"
        return f" in each of the {count} levels of {per.name} that have {noun}"

    def _claims(self) -> str:
        return " and ".join(
            limit.rate.claim.format(bound=limit.stated_bound, negative=self.negative, positive=self.positive)
            for limit in self.objective.limits
        )

    def _other_rate(self, certificate: Certificate) -> str:
        """A clause with the estimate of the rate that the objective optimises, such as the tpr under a cap on fpr."""
        other, known = certificate.other, self.model.assessment
        if other is None:
            return ""
        if certificate.other_rate == "fpr":
            found = f"flags about {rate(other.value)} of {self.negative} rows"
        elif known is not None and known.amount_caught:
            money = f"{_about(known.amount_caught.value)} of the {self.model.encoding.amount} in {self.positive} rows"
            found = f"catches about {money}, and {_about(other.value)} of those rows"
        else:
            found = f"catches about {_about(other.value)} of {self.positive} rows"
        return f", and {found} ({certificate.other_source})"

    def as_stated(self) -> str:
        """For an evaluation's report: what was promised when the rule was made, or else what was estimated."""
        certificate, known = self.model.certificate, self.model.assessment
        if certificate is not None:
            return f"The promise was that the rule {self._promised(certificate)}."
        if known is None:
            return "No rate was promised."
        return f"No rate was promised. When it was made, the rule {self._measured(known)} ({known.source})."

    def _conditions(self, certificate: Certificate) -> list[str]:
        """Sentences on what the promise assumes, and what it leaves out."""
        model, objective, record = self.model, self.objective, self.model.record
        conditions = []
        if objective.rests_on_prevalence and model.per is not None:
            whose = "that each level has in the table"
            conditions.append(f"That holds only at the prevalence of {self.positive} rows {whose}.")
        elif objective.rests_on_prevalence:
            has_all_labels = record is not None and not (record.recertified or record.reading).dropped
            known = f", {rate(model.prevalence)}" if has_all_labels and model.assessment else ""
            conditions.append(f"That holds only at the table's prevalence of {self.positive} rows{known}.")
        if objective.stated_prevalence is not None:
            conditions.append(f"That is at a prevalence of {percent(objective.stated_prevalence)}.")

        conditions += self._without_positives()
        if model.time is not None:
            was_recertified = record is not None and record.recertified is not None
            is_latest = not was_recertified and self._was_set_on_latest_rows(certificate)
            rows = f"the latest rows by {model.time}" if is_latest else "the rows that set its threshold"
            conditions.append(f"It assumes that the future is like {rows}, which nothing proves.")
        return conditions

    def _without_positives(self) -> list[str]:
        if self.model.normal_only and self.model.assessment is None:
            return ["No row was known to be unusual, so nothing is said of what it catches."]
        return []

    def _was_set_on_latest_rows(self, certificate: Certificate) -> bool:
        return certificate.tau is None

    def _unscored(self) -> list[str]:
        """A sentence for each column whose missing values leave some rows without a score."""
        record = self.model.record
        needed = [column.name for column in self.model.encoding.columns if column.needs_value]
        shares = {name: record.reading.missing_share(name) for name in needed} if record else {}
        return [
            f"These rates count only rows with a value; {_about(share)} have no {name}, and are left undecided."
            for name, share in shares.items()
            if share
        ]

    def rates_grid(self) -> Grid:
        """A table of the rule's fpr and tpr: as certified, as measured, and as its model of the classes predicts."""
        record, certificate, known = self.model.record, self.model.certificate, self.model.assessment
        rows = [_limit_row(certificate)] if certificate is not None and self.row_limits() else []

        rates = {} if known is None else {"fpr": known.fpr, "tpr": known.tpr}
        source = known.source if known else None
        if certificate is not None and certificate.other is not None:
            rates[certificate.other_rate] = certificate.other
            source = source or certificate.other_source
        if source is not None:
            rows.append([f"{source}, with 95% intervals", interval(rates.get("fpr")), interval(rates.get("tpr"))])
        if record and record.model_rates and self.model.method == Pareto.name:
            assumed = record.model_rates
            rows.append([f"model ({assumed.assumption}), no promise", rate(assumed.fpr), rate(assumed.tpr)])
        return Grid(["Rates", "fpr (false alarms)", "tpr (caught)"], rows)

    def outcome_facts(self) -> list[tuple[str, str]]:
        """Headed lines on the money caught, the AUC and a lender's scale."""
        known, form = self.model.assessment, self.model.form
        facts = []
        if known is not None:
            facts += money_facts(known.amount_caught, known.source)
            facts.append(("AUC", f"{interval(known.auc, '.3f')}, {known.scores_source}"))
            # Our own probabilities were fitted to these rows, so only another model's are tested by them.
            facts += calibration_facts(known.calibration if self.model.risk_column else None)
        if isinstance(form, Points) and form.anchor is not None:
            odds = f"{form.anchor.points:g} points mean {form.anchor.odds:g} negatives to a positive"
            doubling = f"{form.anchor.pdo:g} more double that"
            facts.append(("Scale", f"{odds}, and {doubling}, at a prevalence of {rate(self.model.issued_at)}"))
        return facts

    def certificate_words(self, certificate: Certificate) -> str:
        """Sentences on how many errors the certificate's test allowed, and what it assumes."""
        kinds = {"cross-validated": "out-of-fold", "estimated": "out-of-sample"}
        kind = kinds.get(certificate.guarantee, "held-out")
        tests = [certificate] if self.model.per is not None else certificate.by_limit
        counts = " and ".join(f"{t.allowed_errors:,} of {t.rows:,} {kind} {t.limit.rate.noun}" for t in tests)
        opening = "The" if certificate.segment is None else f"In the strictest segment, {certificate.segment!r}, the"
        subject = (
            "thresholds leave at most" if self.objective.is_grey_zone and len(tests) > 1 else "threshold leaves at most"
        )
        assumption = certificate.assumption[0].lower() + certificate.assumption[1:]
        worth = (
            "" if certificate.tau is None else f" As {certificate.why_estimated}, {certificate.tau:.1f} count as one."
        )
        return f"{opening} {subject} {counts} on the wrong side.{worth} It assumes: {assumption}"

    def thresholds_grid(self) -> Grid:
        """A table of each segment's own threshold. It has no rows if one threshold serves all."""
        model, scale = self.model, self.model.scale
        rows = [[level, f"{scale.shown(cut.upper):.12g}"] for level, cut in model.cuts() if level is not None]
        return Grid(
            [model.segment_column or "", "already taken off its score" if scale.is_margin else "cut-off"], rows, (1,)
        )


def _about(share: float) -> str:
    return f"{share:.0%}" if 0.02 < share < 0.98 or share in (0, 1) else rate(share)


def _limit_row(certificate: Certificate) -> list[str]:
    source = "on average" if certificate.tau is None else "estimated on average"
    if certificate.confidence is not None:
        kind = {"exact": "guaranteed", "estimated": "estimated"}.get(certificate.guarantee, "cross-validated aim")
        source = f"{kind}, {percent(certificate.confidence)} confidence"

    # A limit on one class stands in that class's column.
    row = [source, "", ""]
    for test in certificate.by_limit:
        limited = test.limit.rate
        bound = f"{'at most' if limited.lower_is_better else 'at least'} {limited.stated(test.bound)}"
        # The strictest segment's mean is not that of all rows, and the formula for the mean takes independent rows.
        if not certificate.parts and certificate.tau is None:
            bound += f" (expect {limited.measured(test.expected)})"

        if limited.only_class is None:
            row[0] += f"{', and' if ': ' in row[0] else ':'} {limited.name} {bound}"
        else:
            row[1 + limited.only_class] = bound if limited.event == Subset.FLAGGED else f"{bound} missed"
    return row
