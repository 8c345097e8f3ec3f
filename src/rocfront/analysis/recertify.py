"""A saved score with a new decision, certified on new rows."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rocfront.analysis.assessment import assess, by_level
from rocfront.analysis.certifying import in_segments, refuse_repeats, refuse_undecided_label, worded_for
from rocfront.analysis.labelled import UNLABELLED, Observed, observe, reused_rows
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.settings import check_segments
from rocfront.core.decisions.decision import Threshold
from rocfront.core.decisions.guarantees import Guarantee, guarantee_of
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import MinCost, Objective
from rocfront.core.decisions.predictive import PredictiveFloor
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.errors import InputError, one_of
from rocfront.core.learning.checks import Finding
from rocfront.core.learning.cohort import Cohort
from rocfront.core.learning.fit_rule import fit_rule, rows_to_keep
from rocfront.core.learning.recipe import Given
from rocfront.core.learning.repeats import copies_in
from rocfront.core.learning.splitters import NothingToFit
from rocfront.core.scores.linear import Linear
from rocfront.model.fit_summary import Reading
from rocfront.model.schema import SavedModel, SavedObjective
from rocfront.tables.encoding import Segmentation
from rocfront.tables.frame import Levels

_MOSTLY = 0.3


@dataclass(frozen=True, kw_only=True)
class CertifyOptions:
    """What is left out is as in the model."""

    guarantee: str | None = None
    confidence: str | float | None = None
    own_thresholds: bool = False


def recertify(
    runner: Runner, model: SavedModel, roles: Roles, objective: Objective | None, options: CertifyOptions
) -> tuple[SavedModel, Reading]:
    limit = _limit(model, objective)
    guarantee = _guarantee(model, limit, options)
    own_thresholds = options.own_thresholds
    if roles.per is None and model.per is not None and not limit.needs_guide:
        roles = replace(roles, per=model.per.name)
        own_thresholds = own_thresholds or model.decision.reads_segments
    check_segments(limit, roles, own_thresholds=own_thresholds)
    refuse_undecided_label(model.labels, limit)

    # The old segments have no say in the new decision.
    unsegmented = structs.replace(model, per=None, decision=Threshold(0.0))
    observed, reading = observe(runner, unsegmented, roles, rows_to_keep(limit, guarantee))
    findings = _refuse_unfit(runner.table.name, model, observed, reading)
    cohort, segmentation = _cohort(observed)
    findings += copies_in(cohort)
    sentence = in_segments(limit, segmentation, own_thresholds=own_thresholds)
    with worded_for(sentence, may_decline=False):
        rule = fit_rule(cohort, Given(Linear(0.0, np.ones(1))), sentence, guarantee, NothingToFit(), findings)

    assert rule.certificate is not None
    reading = structs.replace(reading, warnings=reading.warnings + rule.warnings)
    prevalence = limit.stated_prevalence or (cohort.prevalence if limit.rests_on_prevalence else model.prevalence)
    certified = structs.replace(
        model,
        group=observed.roles.group or model.group,
        per=segmentation,
        objective=SavedObjective.of(limit),
        prevalence=prevalence if 0 < prevalence < 1 else model.prevalence,
        certificate=rule.certificate.for_margins(),
        decision=rule.decision,
    )
    if model.record is None:
        return certified, reading

    assessment = assess(rule.judgement, sentence, certified.prevalence) if rule.judgement else None
    rows, by = rule.honest[0][1], {}
    if segmentation is not None and rows.segments is not None:
        by[segmentation.name] = by_level(rule.decision, rows, rows.segments, segmentation.levels)
    selection = model.record.selection
    if selection is not None:  # Its losses remain those of the objective that the score was fitted for.
        selection = structs.replace(selection, loss=selection.loss or model.sentence().describe_loss())
    record = structs.replace(
        model.record,
        assessment=assessment,
        model_rates=None,
        selection=selection,
        recertified=reading,
        by=by,
        alternatives=[],
    )
    return structs.replace(certified, record=record), reading


def _limit(model: SavedModel, objective: Objective | None) -> Limit:
    own = model.objective.restored()
    is_prevalence_alone = objective is not None and objective == MinCost(prevalence=objective.stated_prevalence)
    if objective is not None and is_prevalence_alone and isinstance(own, PredictiveFloor):
        return replace(own, prevalence=objective.stated_prevalence)
    if objective is not None:
        return certifiable(objective)
    if not isinstance(own, Limit):
        raise InputError(f"The model's objective is {own.describe()}, which is no limit. Give --max-fpr or --min-tpr.")
    return own


def _guarantee(model: SavedModel, limit: Limit, options: CertifyOptions) -> Guarantee:
    old = model.certificate
    was_average = old is not None and old.confidence is None and options.confidence is None and not limit.needs_guide
    name = options.guarantee or ("average" if was_average else "exact")
    confidence = options.confidence
    if confidence is None and old is not None and name == "exact":
        confidence = old.confidence

    guarantee = guarantee_of(one_of("--guarantee", name, ("exact", "average")), confidence)
    assert guarantee is not None
    limit.demands(guarantee)
    return guarantee


def _refuse_unfit(name: str, model: SavedModel, observed: Observed, reading: Reading) -> list[Finding]:
    """Refuse rows that cannot certify, and return any doubt about the rest."""
    if reading.target is None:
        raise InputError(
            f"{name} has no column {model.target or 'of labels'!r}. Name the labels' column with --target."
        )
    if not reading.classes:
        raise InputError(f"{name} has no labelled rows to certify on.")
    if observed.roles.weight:
        raise InputError(
            f"The column {observed.roles.weight!r} holds weights, and a guarantee counts rows. Repeat the rows instead."
        )
    fact, reused = reused_rows(model, observed, reading)
    if reused > _MOSTLY:
        raise InputError(f"{fact}. Only rows that it has never seen can certify it.")
    refuse_repeats(reading)
    if reused:
        return [Finding(f"{fact}, and flatter it. Leave them out.", f"{fact}, so the promise may not hold.")]
    return []


def _cohort(observed: Observed) -> tuple[Cohort, Segmentation | None]:
    """The labelled rows, in the segments that they themselves show."""
    drawn, cohort = observed.sampled
    rows = np.flatnonzero(cohort.codes != UNLABELLED)
    cohort = replace(cohort[rows], totals=cohort.totals[:UNLABELLED], bars=cohort.bars[:UNLABELLED])
    if observed.roles.per is None:
        return cohort, None
    levels = Levels.of(drawn.columns["per"])[rows]
    segmentation = Segmentation.learn(observed.roles.per, levels)
    return replace(cohort, segments=segmentation.segments(levels)), segmentation
