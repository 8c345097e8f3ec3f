"""From a table to a model: hold out, encode, train, place the threshold, and record how it went."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from msgspec import structs

from rocfront._version import __version__
from rocfront.analysis.assessment import FPR_GRID, assess, confusion, trace
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.settings import Settings
from rocfront.analysis.streamed import StreamedRows
from rocfront.analysis.study import SampleSize, Study
from rocfront.core import guarantees
from rocfront.core.arrays import Bools, Floats, Ints
from rocfront.core.certificate import (
    Certificate,
    TooFewToCertifyError,
    autocorrelation_warning,
    futility_warning,
    lacking,
    rows_needed,
)
from rocfront.core.errors import InputError, TooFewRowsError
from rocfront.core.frontier import Frontier
from rocfront.core.learners.pareto import Pareto
from rocfront.core.objectives import Cap, MinCost, Objective, Tradeoff
from rocfront.core.recipes import named_recipe
from rocfront.core.sample import Rows, Sample
from rocfront.core.scorers import Linear, Scorer
from rocfront.core.selection import cross_validate
from rocfront.core.splits import lowest, stratified
from rocfront.core.threads import one_blas_thread
from rocfront.core.training import Trained, train
from rocfront.core.validation import N_FOLDS, Data
from rocfront.model.calibration import Calibration
from rocfront.model.record import Assessment, FileRecord, ModelRates, Reading, Record, Trace
from rocfront.model.reference import Reference
from rocfront.model.saved import SavedModel, SavedObjective
from rocfront.tables import limits
from rocfront.tables.encoding import Encoding
from rocfront.tables.frame import frame_of, take
from rocfront.tables.sampling import Drawn
from rocfront.tables.sources import STANDARD_INPUT
from rocfront.tables.sources.source import Source
from rocfront.tables.table import Table

_MOMENT_METHODS = ("pareto", "lda")


def with_ways_out(error: TooFewToCertifyError, objective: Cap, *, may_decline: bool = True) -> TooFewToCertifyError:
    loosen = "Lower --min-tpr" if objective.capped_class else "Raise --max-fpr"
    return TooFewToCertifyError(
        error.fact, f"{loosen}, lower --confidence, or {'pass --guarantee none' if may_decline else 'add rows'}."
    )


def refuse_repeats(reading: Reading) -> None:
    """Rows that are there twice are not independent, and would make a guarantee false."""
    first: dict[str | None, FileRecord] = {}
    for file in reading.files:
        if file.sha256 and (same := first.setdefault(file.sha256, file)) is not file:
            raise InputError(f"{same.name} and {file.name} are the same rows. A guarantee takes each only once.")


def fit_table(runner: Runner, roles: Roles, settings: Settings, *, baselines: bool = False) -> SavedModel:
    """``baselines`` also cross-validates Fisher's and the logistic rule, for a report to draw."""
    objective = settings.objective
    cap = objective if isinstance(objective, Cap) and settings.guarantee != "none" else None
    least = 3 * rows_needed(0, cap.cap, settings.confidence) if cap else 0
    by_moments = settings.method in _MOMENT_METHODS and settings.basis == "linear" and cap is None
    study = Study.of(runner, replace(roles, seed=settings.seed), SampleSize(least, fitted=not by_moments))
    if cap:
        refuse_repeats(study.reading)
    try:
        with one_blas_thread:
            job = _Job.of(runner, study, settings, cap)
            return job.model(baselines, _command(runner.table, study) + settings.flags)
    except TooFewToCertifyError as error:
        raise with_ways_out(error, cap) if cap else error from None


@dataclass(frozen=True, eq=False)
class _Job:
    study: Study
    settings: Settings
    cap: Cap | None
    """The objective, if it is to be guaranteed."""
    certifying: Drawn | None
    fitting: Ints
    encoding: Encoding
    sample: Sample
    rows: Rows
    data: Data
    trained: Trained
    source: Source

    @classmethod
    def of(cls, runner: Runner, study: Study, settings: Settings, cap: Cap | None) -> "_Job":
        source, certifying = runner.table.sources[0], _held_out(study, settings, cap) if cap else None
        held = np.empty(0, np.uint64) if certifying is None else certifying.units
        fitting = np.flatnonzero(~np.isin(study.units, held))
        if np.bincount(study.codes[fitting], minlength=2).min() < 2:
            raise TooFewRowsError(
                "The held-out groups hold nearly every row of one class. Add groups, or pass --guarantee none."
            )
        encoding, data = study.encoding(fitting), study.data().subset(fitting)
        if not encoding.width:
            raise InputError("No column varies, so there is nothing to learn from. Add one.")
        rank = min(study.reading.rows, encoding.width * (6 if settings.basis in ("spline", "auto") else 1))
        what = "The table has {} or more of both rows and features"
        limits.check(rank, limits.MOST_RANK, what, "Leave columns out with --ignore.")
        sample = Sample(encoding.transform(take(study.frame, fitting)), data.codes, data.weights)
        rows = sample if study.complete else StreamedRows(runner, study, encoding, sample, held)
        # The held-out rows were of one class, and must not change what counts as the sample's prevalence.
        trained = train(settings.recipes, rows, data, settings.objective.at_prevalence(study.prevalence))
        return cls(study, settings, cap, certifying, fitting, encoding, sample, rows, data, trained, source)

    def model(self, baselines: bool, command: list[str]) -> SavedModel:
        study, settings, trained, sample = self.study, self.settings, self.trained, self.sample
        certificate = self._certificate()
        score = trained.rule(sample).scorer if certificate is None else trained.fit.scorer.cut_at(certificate.threshold)
        threshold = trained.fit.scorer.intercept - score.intercept
        stated = settings.objective.prevalence if isinstance(settings.objective, MinCost) else None
        prevalence, validation, calibration = stated or study.prevalence, trained.validation, None
        if validation is None:
            scores = score(sample.X)
            counts = confusion(scores > 0, sample.codes, sample.weights)
            assessment = assess(
                "training", counts, scores, sample.codes, sample.weights, settings.objective, prevalence
            )
        else:
            scores = trained.scale.original(validation.scores) - threshold
            flagged: Bools = scores > 0
            if certificate is None:
                flagged = validation.flagged if trained.fit.placed else validation.crossed(trained.objective)
            counts = confusion(flagged, validation.codes, validation.weights)
            assessment = assess(
                "cross-validated", counts, scores, validation.codes, validation.weights, settings.objective, prevalence
            )
            calibration = Calibration.learn(scores, validation.codes, validation.weights)
        frame, weights = take(study.frame, self.fitting), self.rows.sample.frequencies
        return SavedModel(
            target=study.roles.target,
            group=study.roles.group,
            weight=study.roles.weight,
            labels=study.labels,
            objective=SavedObjective.of(settings.objective),
            method=settings.method,
            basis=trained.selection.basis if trained.selection else settings.basis,
            prevalence=prevalence,
            certificate=certificate and structs.replace(certificate, threshold=0.0),
            na=list(self.source.options.na),
            headings=self.source.headings,
            encoding=self.encoding,
            score=score,  # type: ignore[arg-type]
            calibration=calibration,
            reference=Reference.learn(self.encoding, score, frame, sample.X, sample.codes, weights),
            record=self._record(score, certificate, assessment, baselines, command),
        )

    def _scores(self, rows: Drawn) -> Floats:
        return self.trained.fit.scorer(self.encoding.transform(frame_of(rows.columns, self.study.kinds)))

    def _certificate(self) -> Certificate | None:
        trained, confidence = self.trained, self.settings.confidence
        if self.cap is None:
            return None
        if self.certifying is not None:
            return guarantees.exact(
                self._scores(self.certifying), self.cap, confidence, trained.validation, trained.scale
            )
        if trained.validation is None:
            raise TooFewRowsError(f"Cross-validation takes {N_FOLDS} rows, or groups, of each class. Add rows.")
        return guarantees.cross_validated(trained.validation, self.cap, confidence, trained.scale)

    def _warnings(self, certificate: Certificate | None) -> list[str]:
        features = self.encoding.features if self.settings.basis == "linear" else None
        warnings: list[str | None] = [note.worded(features) for note in self.trained.fit.notes]
        if self.cap is not None and certificate is not None:
            scores = self._scores(self.study.strata[self.cap.capped_class].ordered.rows())
            warnings.append(autocorrelation_warning(scores, "Name a column of groups with --group"))
            warnings.append(futility_warning(certificate))
        if self.trained.validation is None:
            warnings.append(
                f"A class has under {N_FOLDS} rows to fit, too few to cross-validate. Training rates flatter a rule."
            )
        return [*self.study.reading.warnings, *filter(None, warnings)]

    def _record(
        self,
        score: Scorer,
        certificate: Certificate | None,
        assessment: Assessment,
        baselines: bool,
        command: list[str],
    ) -> Record:
        trained, settings = self.trained, self.settings
        drawn = baselines or settings.method == "pareto" or isinstance(score, Linear)
        return Record(
            reading=self.study.reading,
            version=__version__,
            seed=settings.seed,
            fitted_rows=round(float(self.rows.counts.sum())),
            defaults=self.study.reading.defaults + settings.defaults,
            notes=self._notes(),
            warnings=self._warnings(certificate),
            assessment=assessment,
            model_rates=self._model_rates(score),
            model_curve=self._model_curve() if drawn else None,
            baselines=self._baselines() if baselines and trained.validation else {},
            selection=trained.selection,
            command=command,
        )

    def _frontier(self) -> tuple[str, Frontier]:
        """The frontier of the Pareto method, or else the Gaussian one of the encoded columns; and its model."""
        recipe = self.settings.recipes[0]
        if self.settings.method != "pareto" or not isinstance(recipe.learner, Pareto):
            return "Gaussian", Pareto().frontier(self.rows)
        frontier = recipe.learner.frontier(recipe.basis.features(self.rows)[1])
        return " and ".join(dict.fromkeys(rates.describe() for rates in frontier.rates)), frontier

    def _model_rates(self, score: Scorer) -> ModelRates | None:
        if self.cap is None and (own := self.trained.fit.model_rates) is not None:
            names = {"smoothed": "smoothed rows", "lda": "Gaussian, one covariance"}
            return ModelRates(names.get(self.settings.method) or self._frontier()[0], *own)
        if not isinstance(score, Linear):
            return None
        name, frontier = self._frontier()
        rule = frontier.evaluate(score.coef, score.intercept)
        return ModelRates(name, rule.fpr, rule.tpr)

    def _model_curve(self) -> tuple[str, Trace]:
        name, frontier = self._frontier()
        curve, grid = frontier.curve(400), FPR_GRID[1:-1]
        return name, trace(grid, np.interp(grid, curve.fpr[::-1], curve.tpr[::-1]))

    def _baselines(self) -> dict[str, Trace]:
        data, curves = self.data.subset(stratified(self.data.codes, self.data.keys, 20_000)), {}
        objective: Objective = MinCost() if isinstance(self.trained.objective, Tradeoff) else self.trained.objective
        for name, method in (("Fisher", "lda"), ("Logistic", "logistic")):
            if (recipe := named_recipe(method, "linear", 0)) and data.splittable:
                curves[name] = trace(
                    FPR_GRID, cross_validate([recipe], data, objective).validation.roc().tpr_at(FPR_GRID)
                )
        return curves

    def _notes(self) -> list[str]:
        notes, validation = [], self.trained.validation
        if not self.study.complete:
            smoothing = ", and smoothing," * (self.settings.method in ("auto", "smoothed"))
            notes.append(f"The encoding{smoothing} used a seeded, stratified sample of {len(self.sample):,} rows.")
        if validation is not None and len(validation.scores) < sum(s.rows for s in self.study.strata) - (
            len(self.study.codes) - len(self.sample)
        ):
            what = "Selection, kernels" if self.settings.method == "auto" else "Cross-validation"
            notes.append(
                f"{what} and the rates shown used a seeded, stratified sample of {len(validation.scores):,} rows."
            )
        return notes


def _held_out(study: Study, settings: Settings, cap: Cap) -> Drawn | None:
    """The rows that are to certify: the capped class's with the lowest keys, one from each group."""
    stratum, grouped = study.strata[cap.capped_class], study.roles.group is not None
    candidates, unit = (stratum.ordered if grouped else stratum.sample).rows(), "groups of " * grouped
    if settings.guarantee == "exact":
        return candidates[
            lowest(candidates.units, guarantees.holdout_size(len(candidates), cap, settings.confidence, unit=unit))
        ]
    if len(candidates) < rows_needed(0, cap.cap, settings.confidence):
        raise lacking(cap, settings.confidence, len(candidates), unit=unit)
    return None


def _command(table: Table, study: Study) -> list[str]:
    """The words of a ``rocfront fit`` that reads the same table in the same way."""
    files = [source.name if source.path and source.name != STANDARD_INPUT else "DATA" for source in table.sources]
    flags = {**asdict(study.roles), "positive": study.labels.texts[1], "seed": None, **table.sources[0].options.flags()}
    pairs = [(name, item) for name, value in flags.items() for item in (value if isinstance(value, tuple) else [value])]
    return [
        "rocfront",
        "fit",
        *files,
        *(word for name, item in pairs if item is not None for word in (f"--{name}", str(item))),
    ]
