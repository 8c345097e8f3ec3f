"""Another point on a model's curve: the same score with a new decision, from the evidence that the model keeps."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import CrossValidated, Exact, Guarantee
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.fitting.steps import choose_decision
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.cases import FLAGGED, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.intervals import share_among
from rocfront.core.measuring.rate import FPR
from rocfront.core.splitting.splitters import N_FOLDS
from rocfront.diagnostics.assessment import assess, breakdown
from rocfront.diagnostics.rule import OF_THE_DECISION, usefulness
from rocfront.jobs.refusals import refuse_undecided_label
from rocfront.model.assessment import Assessment, Breakdown
from rocfront.model.evidence import KeptEvidence, Measured, Sample
from rocfront.model.fit_record import FitRecord
from rocfront.model.saved_model import SavedModel, SavedObjective
from rocfront.options.guarantees import as_asked, guarantee_of, require_provable
from rocfront.options.objectives import (
    in_segments,
    in_terms_of,
    refuse_unfit_segments,
    stated_objective,
    ways_to_loosen,
)
from rocfront.options.request import ObjectiveOptions, Request
from rocfront.options.spelling import respelt_errors

_OF_ALARMS = "Alarms are counted in time, and a model keeps no times. Use `rocfront certify` with a record of readings."
_TO_CERTIFY = "Set its threshold on labelled rows with `rocfront certify`, or fit it again with --frontier."


def choose_model(model: SavedModel, request: Request) -> SavedModel:
    """The model with the decision that meets the request's objective, and with its certificate and rates."""
    chooser = Chooser.of(model)
    named = stated_objective(request, model.objective.restored())
    if named is None or getattr(named, "is_open", False):
        raise InputError("Give the objective to choose by, such as --max-fpr 2%.")
    stated = [keyword for keyword, value in request.values_of(ObjectiveOptions).items() if value]
    if stated == ["prevalence"] and not named.limits:
        raise InputError("--prevalence alone is no objective. Add one, such as --min-precision 50% or --cost-fn 5.")
    _refuse_unfit(model, chooser.kept, named if getattr(named, "limits", ()) else checked_objective(named))

    objective = chooser.in_full(named, own_thresholds=request.own_thresholds)
    guarantee = chooser.guarantee(named, request.guarantee, request.confidence)
    with respelt_errors(partial(in_terms_of, request)):
        decision, certificate = chooser.decided(objective, guarantee, named)
    saved = SavedObjective.of(named)
    if (saved, decision) == (model.objective, model.decision) and chooser.is_first(objective, guarantee):
        return model

    performance = chooser.performance(decision)
    if certificate is not None and performance is not None and not chooser.is_first(objective, guarantee):
        other = performance.fpr if certificate.other_rate == "fpr" else performance.tpr
        certificate = structs.replace(certificate, other=other, other_source=performance.source)
    if performance is not None and certificate is None and chooser.kept.train is None:
        performance = replace(performance, source="training")  # These very rows chose the threshold.
    prevalence = named.stated_prevalence or chooser.prevalence or model.prevalence
    return structs.replace(
        model,
        per=chooser.kept.per if objective.segments else None,
        objective=saved,
        prevalence=prevalence,
        decision=decision,
        certificate=certificate and certificate.for_margins(),
        record=model.record and _record(model, chooser, objective, decision, performance, prevalence),
    )


def _refuse_unfit(model: SavedModel, kept: KeptEvidence, objective: Objective) -> None:
    refuse_undecided_label(model.labels, objective)
    if objective.counts_alarms:
        raise InputError(_OF_ALARMS)
    if objective.risk is not None:
        raise InputError("--cut-off fixes a threshold, where `choose` finds one. Give it to `rocfront fit`.")
    if model.normal_only and [limit.rate for limit in objective.limits] != [FPR]:
        raise InputError("Normal rows can show only false alarms. For a model of --normal-only, give --max-fpr.")
    if objective.counts_unlabelled and not kept.counts_every_row:
        raise InputError(f"A budget counts the rows without a label, and this fit left them out. {_TO_CERTIFY}")
    if objective.rests_on_prevalence and not kept.has_steady_prevalence:
        raise InputError(
            f"The share of positives changes from period to period, so {objective.promise()} cannot be judged from "
            f"this fit, which took the rows as independent. {_TO_CERTIFY}"
        )


@dataclass(frozen=True, eq=False)
class Chooser:
    """Makes decisions from a model's kept evidence, and estimates their rates."""

    model: SavedModel
    kept: KeptEvidence

    @classmethod
    def of(cls, model: SavedModel) -> "Chooser":
        """The chooser of a model. One that has kept no evidence is refused, with the reason."""
        if model.evidence is not None:
            return cls(model, model.evidence)
        if model.calendar is not None:
            raise InputError(_OF_ALARMS)
        reason = "It is from an earlier release or an estimator, or had too few rows to cross-validate."
        raise InputError(
            f"The model keeps no evidence to choose from. {'Its file was edited.' if model.edited else reason} "
            + _TO_CERTIFY
        )

    @cached_property
    def validation(self) -> ScoredCases:
        """The validation rows, a bin to a row."""
        return self.kept.rows_of(self.kept.validation.counts, self.kept.validation.money)

    @property
    def prevalence(self) -> float:
        """The table's share of positives."""
        totals = self.kept.table(self.judges.counts).sum(axis=(0, 2))[:UNLABELLED]
        return float(totals[POSITIVE] / totals.sum())

    def in_full(self, named: Objective, *, own_thresholds: bool = False) -> Objective:
        """An objective by the model's amounts, and with its limits in each of the model's segments."""
        objective, per = named if self.model.encoding.amount is None else named.by_amount(), self.kept.per
        if per is None or not named.limits:
            refuse_unfit_segments(objective, has_segments=False, own_thresholds=own_thresholds)
            return objective
        if named.limits_predictive_value:
            raise InputError(
                f"The model's rows were held out segment by segment, which cannot prove {named.promise()}. "
                "For that limit on all the segments together, use `rocfront certify`, or fit again without --per."
            )
        own_thresholds = own_thresholds or (self.kept.own_thresholds and not named.is_grey_zone)
        return in_segments(objective, per.as_segments(own_thresholds=own_thresholds))

    def guarantee(self, objective: Objective, name: str | None, confidence: str | float | None) -> Guarantee | None:
        """The guarantee that is asked for, or else the fit's own."""
        if not objective.limits and name is None:
            return guarantee_of("none", confidence)
        chosen = name or self.kept.guarantee or Exact.name
        if chosen in (Exact.name, CrossValidated.name):
            confidence = confidence or self.kept.confidence
        guarantee = guarantee_of(chosen, confidence)
        if guarantee is None:
            return None

        require_provable(objective, guarantee)
        if not guarantee.holds_out and self.kept.train is None:
            raise InputError("This score was given, so there is nothing to cross-validate. Leave --guarantee out.")
        return guarantee.out_of_fold() if self.kept.prefers_out_of_fold and name != Exact.name else guarantee

    def samples(self, guarantee: Guarantee) -> dict[str, Sample]:
        """The counts that a guarantee's tests take."""
        return self.kept.holdout if guarantee.holds_out else self.kept.out_of_fold

    def is_first(self, objective: Objective, guarantee: Guarantee | None) -> bool:
        """Whether this is what the fit itself was asked for."""
        return as_asked(objective, guarantee) == self.kept.first.asked

    def decided(
        self, objective: Objective, guarantee: Guarantee | None, named: Objective
    ) -> tuple[Decision, Certificate | None]:
        """The decision that meets an objective, as ``fit`` would choose it from the rows themselves."""
        kept = self.kept
        if self.is_first(objective, guarantee):
            return kept.first.decision, kept.first.certificate
        try:
            decision, certificate = choose_decision(self._evidence(guarantee), objective, guarantee)
        except TooFewToCertifyError as error:
            raise TooFewToCertifyError(error.fact, self._ways_out(objective, guarantee, named)) from None

        if certificate is not None and guarantee is not None:
            certificate = kept.design.assumed_by(self._on_edges(certificate), guarantee)
        return kept.decision_on_edges(decision), certificate

    def _evidence(self, guarantee: Guarantee | None) -> Evidence:
        if guarantee is not None:
            return self.kept.restored(self.samples(guarantee))
        measured = self.without_a_guarantee
        return replace(self.kept.restored({}), rows=self.kept.rows_of(measured.counts, measured.money))

    @property
    def without_a_guarantee(self) -> Measured:
        """The counts that set a threshold that is not to be proved. Every row is new to a given score, so all do."""
        return self.judges if self.kept.train is None or self.kept.spares_menu_rows else self.kept.validation

    def _on_edges(self, certificate: Certificate) -> Certificate:
        parts = list(map(self._on_edges, certificate.parts))
        return structs.replace(certificate, threshold=self.kept.on_edges(certificate.threshold), parts=parts)

    def _ways_out(self, objective: Objective, guarantee: Guarantee | None, named: Objective) -> str:
        is_held_out = guarantee is not None and guarantee.holds_out
        if is_held_out and self.kept.prefers_out_of_fold:
            return "The fit held out none of its dependent or weighted rows. Leave --guarantee out, for an estimate."

        ways = [*ways_to_loosen(named), "lower --confidence"]
        if objective.segments is not None:
            ways.append("merge small segments")
        if is_held_out and guarantee is not None and self.kept.train is not None:
            if not self.kept.holdout.get("", Sample()).mixed:
                ways.append("fit with --frontier, which holds out both classes")
            with suppress(InputError):
                choose_decision(self._evidence(guarantee.out_of_fold()), objective, guarantee.out_of_fold())
                ways.append("settle for --guarantee cross-validated")
        return f"{', '.join(ways).capitalize()}, fit on more rows, or pass --guarantee none."

    @property
    def judges(self) -> Measured:
        """The counts that give a chosen rule's rates."""
        return self.kept.judges or self.kept.validation

    def performance(self, decision: Decision, measured: Measured | None = None) -> Performance | None:
        """A decision's rates with their intervals, unless the rows are all of one class."""
        measured = measured or self.judges
        if not all(measured.rows):
            return None
        found = self._counted(decision, measured)
        if measured.source != "cross-validated" or self.kept.train is None:
            return found
        return found.for_the_final_fit(self._counted(decision, self.kept.train), N_FOLDS)

    def _counted(self, decision: Decision, measured: Measured) -> Performance:
        rows = self.labelled(measured, measured.effective)
        money = None
        if rows.amounts is not None:
            positives = decision.counts(rows.by_amount())[POSITIVE]
            money = share_among(float(positives[FLAGGED] / positives.sum()), measured.effective_for_money)
        found = Performance.counted(measured.source, decision, replace(rows, amounts=None))
        counts = found.counts * np.divide(measured.rows, measured.effective)[:, None]
        margins = replace(found.rows, amounts=rows.amounts)
        return replace(found, rows=margins, counts=_tidy(counts, measured), amount_caught=money)

    def labelled(self, measured: Measured, sizes: tuple[float, float]) -> ScoredCases:
        """The labelled rows of some counts, weighted so that the classes have these ``sizes``."""
        rows = self.kept.rows_of(measured.counts, measured.money)
        rows = rows[rows.codes != UNLABELLED]
        return replace(rows, weights=rows.frequencies * (sizes / np.maximum(rows.totals, 1e-300))[rows.codes])

    def by_segment(self, decision: Decision) -> dict[str, dict[str, Breakdown]]:
        """A decision's counts and rates in each segment."""
        per, measured = self.kept.per, self.judges
        assert per is not None
        rows = self.labelled(measured, measured.rows)
        tables = rows.counts(decision.verdicts(rows.scores, rows.segments), len(per.levels))
        effects = np.divide(measured.rows, np.maximum(measured.effective, 1e-300)).tolist()
        found = (breakdown(_tidy(table, measured), lambda rate: effects[rate.only_class or 0]) for table in tables)
        return {per.name: dict(zip(per.levels, found, strict=False))}


def _tidy(counts: Floats, measured: Measured) -> Floats:
    """Counts without the noise of rescaling. They are whole if those of the classes are."""
    are_whole = all(float(rows).is_integer() for rows in measured.rows)
    return np.diff(np.cumsum(counts, axis=1).round(0 if are_whole else 2), axis=1, prepend=0.0)


def _with_risks_of(old: Assessment, new: Assessment) -> Assessment:
    """Keep the calibration and the decision curve of the probabilities, which no threshold changes."""
    benefit = new.net_benefit
    if benefit is not None and old.net_benefit is not None and benefit.risk == old.net_benefit.risk:
        benefit = structs.replace(benefit, model=old.net_benefit.model)
    return structs.replace(new, calibration=old.calibration, net_benefit=benefit)


def _record(
    model: SavedModel,
    chooser: Chooser,
    objective: Objective,
    decision: Decision,
    performance: Performance | None,
    prevalence: float,
) -> FitRecord:
    """The fit's record, with what it said of the old decision replaced."""
    record, old = model.record, model.assessment
    assert record is not None
    assessment, warnings = None, []
    if performance is not None:
        assessment = assess(performance, objective, prevalence, model.form)
        warnings = usefulness(performance, objective, performance.counts)
        if old is not None:
            is_the_same_ranking = old.source == performance.source and not (decision.by_segment or model.segment_column)
            auc = old.auc if is_the_same_ranking else assessment.auc
            assessment = structs.replace(assessment, auc=auc)
        if old is not None and prevalence == model.prevalence:
            assessment = _with_risks_of(old, assessment)

    if chooser.kept.per is not None and objective.segments is None:
        warnings.append(Finding("segments-dropped", {"column": chooser.kept.per.name}))

    def still_true(findings: list[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.code not in OF_THE_DECISION]

    selection, later = record.selection, record.recertified
    if selection is not None:  # Its losses remain those of the objective that the score was fitted for.
        selection = structs.replace(selection, loss=selection.loss or model.objective.restored().describe_loss())
    return structs.replace(
        record,
        assessment=assessment,
        model_rates=None,
        selection=selection,
        by=chooser.by_segment(decision) if objective.segments else {},
        defaults=[each for each in record.defaults if not each.startswith(("objective", "guarantee", "confidence"))],
        notes=still_true(record.notes),
        warnings=still_true(record.warnings) + ([] if later else warnings),
        recertified=later and structs.replace(later, warnings=still_true(later.warnings) + warnings),
        retired={},
    )
