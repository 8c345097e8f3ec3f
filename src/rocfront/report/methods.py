"""How a rule was made, as a paragraph that could go into a paper."""

from rocfront.core.ground.wording import percent, plural
from rocfront.core.learning.selection import Candidate
from rocfront.core.scores.points import Points
from rocfront.core.splitting.splitters import N_FOLDS
from rocfront.model.fit_record import FitRecord
from rocfront.model.saved_model import SavedModel
from rocfront.report.alarms import promise_of

_METHODS = {
    "pareto": "the Pareto optimal linear rule for the two classes' means and covariances",
    "smoothed": "the Pareto optimal linear rule for kernel-smoothed class distributions",
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "logistic": "logistic regression",
    "least-squares": "least-squares regression of the outcome",
    "adaline": "least squares through a sigmoid (Adaline)",
    "normal-only": "a distance from the normal observations",
    "auto": "a penalised logistic regression",
}
_BASES = {"spline": " on piecewise-linear terms", "kernel": " in the feature space of a Gaussian kernel"}
_MEMBERS = {"one-column": "the best single predictor", "network": "a neural network", "trees": "gradient-boosted trees"}
_OPTIONS = {
    "log": "Logarithms were taken of",
    "monotone": "The direction was fixed for",
    "bands": "The bands were fixed for",
}
_SOURCES = {
    "training": "Performance was measured on the observations that made the rule, and so is optimistic.",
    "held-out": "Performance was measured on observations that played no part in making the score.",
    "optimism-corrected": "Sensitivity and specificity were corrected for the optimism of a chosen cut-off, by 1,000 "
    "stratified bootstrap samples.",
}


def methods_paragraph(model: SavedModel) -> str:
    """A paragraph on the data, the score, the threshold, the validation, the intervals and the software."""
    record = model.record
    if record is None:
        return f"{_threshold(model)} The rule was saved from an estimator, without a record of its data."

    sentences = [_data(model, record), _score(model, record), _threshold(model), _validation(model, record)]
    software = f"The analysis used rocfront {record.version}, with the random seed {record.seed}."
    return " ".join(filter(None, [*sentences, _intervals(model, record), software]))


def _data(model: SavedModel, record: FitRecord) -> str:
    reading, positive = record.reading, model.labels.texts[1]
    text = f"The data were {reading.rows:,} observations{reading.conditions}"
    if model.normal_only:
        return f"{text}, all taken as normal."

    others = {label: count for label, count in reading.classes.items() if label != positive}
    negatives = ", ".join(f'"{label}"' for label in list(others)[:8])
    text += f': {reading.classes.get(positive, 0):,} positive ({model.target} "{positive}") and '
    text += f"{sum(others.values()):,} negative ({negatives})"
    text += f", and {reading.dropped:,} with no outcome." if reading.dropped else "."
    if model.weight_kind == "counts":
        text += f' Each counted as many times as its "{model.weight}".'
    elif model.weight is not None:
        text += f' Each had the sampling weight in its "{model.weight}".'
    return text + (f' Those that shared a value of "{model.group}" were kept together.' if model.group else "")


def _score(model: SavedModel, record: FitRecord) -> str:
    if not record.fitted_rows:
        marker = model.score_columns[0]
        missing = round(record.reading.missing_share(marker) * record.reading.rows)
        text, known = f"The score was {marker}.", record.assessment
        if missing and known is not None and record.recertified is None and known.undecided is None:
            left = f"{known.tp + known.fn:,} positive and {known.fp + known.tn:,} negative"
            text += f" {missing:,} observations had no value, and were excluded; the rates are of {left}."
        return text

    method = _METHODS.get(model.method, model.method) + _BASES.get(model.basis, "")
    is_card = isinstance(model.form, Points)
    if is_card:
        method = "a lasso-penalised logistic regression on banded predictors, rounded to whole points"
    elif record.selection is not None:
        chosen = [_candidate(each) for each in record.selection.candidates if each.weight]
        kinds = " and ".join(dict.fromkeys(chosen))
        method = kinds if len(chosen) == 1 else f"a weighted sum of {len(chosen)} fits of {kinds}"
        method += f", selected by cross-validation from {len(record.selection.candidates)} candidates"

    used = [name for name, weight in model.column_weights.items() if weight] or model.score_columns
    text = f"The score was {method}. It was fitted to {record.fitted_rows:,.0f} observations, and uses "
    text += f"{plural(len(used), 'predictor')} ({', '.join(used[:12])}{', and others' if used[12:] else ''})."
    if record.was_edited:
        text += " It was then edited by hand."
    for option, words in _OPTIONS.items():
        names = [each if isinstance(each, str) else each[0] for each in record.options.get(option, ())]
        text += f" {words} {', '.join(names)}." if names else ""
    if record.times_chosen:
        text += " The predictors were chosen by a forward search."
    if any(column.missing and column.name in used for column in record.reading.columns):
        filled = "had bands of their own" if is_card else "were imputed, and marked by indicators"
        text += f" Missing values {filled}."
    if model.form.risk is not model.form:
        text += f" Observations were ranked by their risk and their {model.encoding.amount} together."
    return text


def _candidate(candidate: Candidate) -> str:
    if candidate.basis in _MEMBERS:
        return _MEMBERS[candidate.basis]
    method = candidate.name.rpartition(": ")[2].partition(",")[0]
    return _METHODS.get("auto" if method == "logistic" else method, method) + _BASES.get(candidate.basis, "")


def _threshold(model: SavedModel) -> str:
    objective = model.full_objective()
    if objective.cut_off is not None:
        return f"The cut-off, {objective.cut_off:.15g}, was fixed beforehand."
    if objective.risk is not None:
        return f"The threshold, a predicted risk of {percent(objective.risk)}, was fixed beforehand."

    text = f"The threshold was set for this objective: {objective.describe()}."
    later = model.record.recertified if model.record else None
    if later is not None:
        text += f" It was set later, on {later.rows:,} new observations{later.conditions}."
    if model.certificate is None:
        return text
    proof = " The guarantee rests on exact binomial tests in an order fixed beforehand, and assumes no distribution."
    text += f" {promise_of(model).certificate_words(model.certificate)}"
    return text + proof if model.certificate.guaranteed else text


def _validation(model: SavedModel, record: FitRecord) -> str:
    known = record.assessment
    if known is None:
        return ""
    if known.source != "cross-validated":
        return _SOURCES[known.source]

    folds = "cross-validation forward in time" if model.time else "five-fold cross-validation"
    fitted = record.selection and record.selection.folds
    if not model.time and fitted and fitted < N_FOLDS:
        folds += f", stopped after {fitted} of the folds since those held enough rows"
    search = ", the search for predictors" if record.times_chosen else ""
    text = f"Performance was estimated by {folds}, with the encoding{search} and the fit repeated in each fold."
    return text + (" The choice among candidates was made once, from all the folds." if record.selection else "")


def _intervals(model: SavedModel, record: FitRecord) -> str:
    if record.assessment is None:
        return ""

    text = "The 95% intervals are Clopper and Pearson's for rates, Katz's for likelihood ratios, and DeLong's, on the "
    text += "logit scale, for the area under the ROC curve."
    if record.assessment.source == "cross-validated":
        text += " They were widened for the difference between the folds' fits and the final one."
    is_dependent = model.group is not None or model.weight_kind == "sampling"
    is_dependent |= any(note.code in ("copies", "neighbours-alike") for note in record.notes)
    if record.odds_ratios:
        text += f" Those of odds ratios are Wald's{', with cluster-robust standard errors' if is_dependent else ''}."
    return text + (" All are adjusted for dependence between observations." if is_dependent else "")
