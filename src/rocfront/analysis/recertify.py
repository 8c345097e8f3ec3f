"""A saved score with a new threshold, certified on new rows."""

import numpy as np
from msgspec import structs

from rocfront.analysis.assessment import confusion
from rocfront.analysis.fit import refuse_repeats, with_ways_out
from rocfront.analysis.labelled import observe, training_files
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.core.certificate import (
    autocorrelation_warning,
    certifiable,
    certify_scores,
    lacking,
    rows_needed,
    with_held_out,
)
from rocfront.core.errors import InputError
from rocfront.core.objectives import Cap, Objective
from rocfront.model.record import Reading
from rocfront.model.saved import SavedModel, SavedObjective


def recertify(
    runner: Runner, model: SavedModel, roles: Roles, objective: Objective | None, confidence: float | None
) -> tuple[SavedModel, Reading]:
    """The limit and the confidence default to the model's own."""
    if objective is None and not isinstance(objective := model.objective.restored(), Cap):
        raise InputError(
            f"The model's objective is {objective.describe()}, which is no limit. Give --max-fpr or --min-tpr."
        )
    cap = certifiable(objective)
    confidence = confidence or (model.certificate.confidence if model.certificate else 0.95)
    needed = rows_needed(0, cap.cap, confidence)
    observed, reading = observe(runner, model, roles, 3 * needed)
    if reading.target is None:
        raise InputError(
            f"{runner.table.name} has no column {model.target or 'of labels'!r}. Name the labels' column with --target."
        )
    if reused := training_files(model, reading):
        raise InputError(
            f"{reused[0]} is what the model was fitted on. Only rows that it has never seen can certify it."
        )
    refuse_repeats(reading)
    if weight := observed.roles.weight:
        raise InputError(f"The column {weight!r} holds weights, and a guarantee counts rows. Repeat the rows instead.")
    scores = [observed.scores(code) for code in (0, 1)]
    capped, others = scores[cap.capped_class], scores[1 - cap.capped_class]
    if len(capped) < needed:
        raise with_ways_out(
            lacking(cap, confidence, len(capped), unit="groups of " * bool(observed.roles.group)),
            cap,
            may_decline=False,
        )
    certificate = with_held_out(certify_scores(capped, cap, confidence), others)
    threshold, record = certificate.threshold, model.record
    warning = autocorrelation_warning(capped, "Name a column of groups with --group")
    reading = structs.replace(reading, warnings=[*reading.warnings, *filter(None, [warning])])
    if record is not None:
        counts = confusion(np.concatenate(scores) > threshold, np.repeat([0, 1], list(map(len, scores))))
        assessment = observed.assessment(counts, cap, model.prevalence, threshold) if others.size else None
        record = structs.replace(record, assessment=assessment, model_rates=None, recertified=reading)
    return structs.replace(
        model,
        group=observed.roles.group or model.group,
        objective=SavedObjective.of(cap),
        certificate=structs.replace(certificate, threshold=0.0),
        score=model.score.cut_at(threshold),
        calibration=model.calibration and model.calibration.cut_at(threshold),
        record=record,
    ), reading
