"""A cap that holds, around any classifier."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.named import Minimax, certifiable, checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.fitting.fit_rule import FittedRule, fit_rule
from rocfront.core.ground.arrays import Array, Bools, Floats, as_weights, refuse_two_orders
from rocfront.core.ground.errors import InputError, boolean, proportion
from rocfront.core.ground.pickling import public
from rocfront.core.ground.wording import listed
from rocfront.core.learning.recipe import Given, Recipe
from rocfront.core.scores.scorer import Form, Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import NothingToFit, RandomSplitter, Splitter
from rocfront.diagnostics.rule import check_rule
from rocfront.estimators.auto import AutoClassifier
from rocfront.estimators.base import Classifier, all_or_nothing, seed_from
from rocfront.estimators.calibrated import CalibratedClassifier
from rocfront.estimators.identifiers import (
    deciding_columns,
    ends_of_numberings,
    given_or_handed_on,
    groups_of,
    record_numbers_in,
    refuse_next_numbers,
    with_zeros,
)
from rocfront.estimators.labels import codes_of, distinct, rows_with, unit_keys
from rocfront.foreign import ForeignRecipe, ForeignScore, Untouched, decider
from rocfront.infer.dependence import with_dependence
from rocfront.options.guarantees import GUARANTEES, guarantee_of


@public
class CertifiedClassifier(MetaEstimatorMixin, CalibratedClassifier):
    """A wrapper that sets any classifier's threshold so that a limit holds with a stated confidence.

    Parameters
    ----------
    estimator : classifier
        A scikit-learn classifier or pipeline with ``decision_function`` or ``predict_proba``. Wrap one that is
        already fitted in ``sklearn.frozen.FrozenEstimator``: then all the rows are holdout rows, and they must
        be new to it. The objective, ``pos_label`` and ``random_state`` pass to a rocfront estimator that has
        none, also at the end of a pipeline or within a search.
    objective : Objective, optional
        The limit: :class:`MaxFPR`, :class:`MinTPR`, :class:`MinPrecision`, :class:`MinNPV` or
        :class:`MaxFlagged`. By default it is ``MaxFPR(0.05)``.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    confidence : float, default 0.95
        The probability, over samples, that the limit holds.
    guarantee : str, default "exact"
        "exact" holds out rows of the class that the limit is about, and has a proof. "cross-validated" fits on
        all rows, and has none. "average" proves the mean rate over samples, and needs fewer rows. "none" meets
        the limit on out-of-fold scores, and so breaks it about half the time.
    holdout : int or float, optional
        For "exact", the number or the share of that class's rows to hold out. By default it is about half.
    random_state : int, optional
        The random seed of the holdout rows and the folds. None is a fixed seed.
    independent : bool, default False
        Treat the rows as independent. Otherwise, if they show autocorrelation, the limit is only estimated.

    Attributes
    ----------
    certificate_ : Certificate or None
        The record of the guarantee. It is None if ``guarantee`` is "none".
    estimator_ : classifier
        The fitted estimator, whose score is compared with ``threshold_``.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> classifier = rf.CertifiedClassifier(RandomForestClassifier(), rf.MaxFPR(0.05)).fit(X, y)
    >>> classifier.certificate_
    """

    independent: bool = False
    _hidden_columns: tuple[Any, ...] = ()
    _ends: Mapping[Any, float] = {}

    def __init__(
        self,
        estimator: Any,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        confidence: float = 0.95,
        guarantee: str = "exact",
        holdout: float | None = None,
        random_state: Any = None,
        independent: bool = False,
    ) -> None:
        self.estimator = estimator
        self.objective = objective
        self.pos_label = pos_label
        self.confidence = confidence
        self.guarantee = guarantee
        self.holdout = holdout
        self.random_state = random_state
        self.independent = independent

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = replace(get_tags(self.estimator).input_tags, pairwise=False)
        tags.classifier_tags.poor_score = True  # A cap trades accuracy away on purpose.
        return tags

    @all_or_nothing
    def fit(self, /, X: Any, y: ArrayLike, *, groups: ArrayLike | None = None, **params: Any) -> Self:
        """Fit the estimator, and set its threshold with a guarantee.

        Parameters
        ----------
        X
            The rows, in any form that the estimator takes.
        y
            The label of each row.
        groups
            Rows with the same value stay together, and the limit is then estimated and not proved. By default the
            groups are those of a data frame's repeating identifier, and duplicate rows; "none" turns that off. If
            the estimator would decide by that identifier, or by record numbers, it is given zeros for them.
        **params
            These go to the estimator's own ``fit``. Any that has an entry for each row is cut to the training rows.
            So a ``sample_weight`` shapes the score, and the limit still counts every row once.

        Returns
        -------
        CertifiedClassifier
            The fitted estimator.
        """
        limit, guarantee = self._stated_objective(), self._checked_guarantee()
        self._forget()
        groups = given_or_handed_on(y, groups)
        X, labels = self._checked_rows(X, y)
        self._set_classes(self._classes(distinct(labels)), partial(rows_with, labels, None))

        inner, self._hidden_columns = self._inner(limit), ()
        if params and isinstance(inner, FrozenEstimator | AutoClassifier):
            raise InputError(f"A {type(inner).__name__} takes no fit parameter, and was given {listed(list(params))}.")
        weights = as_weights(params.get("sample_weight"), len(labels))
        if weights is not None and len(distinct(labels[weights > 0])) < 2:
            raise InputError("sample_weight leaves only one class to fit.")
        try:
            if isinstance(inner, AutoClassifier) and inner.objective == limit:
                rule = self._fit_auto(inner, X, labels, groups, guarantee)
                certificate = rule.certificate and rule.certificate.for_margins()
            else:
                rule = self._fit_any(inner, X, labels, groups, guarantee, params=params)
                certificate = rule.certificate
        except TooFewToCertifyError as error:
            ways_out = 'Loosen the limit, lower confidence, add rows, or pass guarantee="none".'
            ways_out += ' Rows that belong together count for fewer, unless groups="none" and independent=True.'
            raise TooFewToCertifyError(error.fact, ways_out) from None

        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))

        self.certificate_ = certificate
        self._calibrate(rule)
        self._warn(check_rule(rule))
        return self

    def _checked_rows(self, X: Any, y: ArrayLike) -> tuple[Any, Array]:
        refuse_two_orders(X, y)
        if isinstance(self.estimator, Classifier):
            check_array(
                X, ensure_all_finite=False, accept_sparse=self._sparse_format
            )  # Say what is wrong with X before counting its rows.
        if sparse.issparse(X):
            X = X.tocsr()
        elif not hasattr(X, "shape") and not isinstance(X, list):
            X = np.asarray(X)

        labels = validate_data(self, y=y)
        check_consistent_length(X, labels)
        if not len(labels):
            raise InputError("X and y have no rows.")
        return X, labels

    def _fit_auto(
        self, inner: AutoClassifier, X: Any, labels: Array, groups: ArrayLike | None, guarantee: Guarantee | None
    ) -> FittedRule:
        """Selection cross-validates itself, so it is not fitted again for each fold. It keeps the threshold."""
        seed = seed_from(inner.random_state if self.random_state is None else self.random_state)
        rule = inner._fit_rule(X, labels, groups, seed, guarantee, self.holdout, independent=self.independent)
        self.estimator_, self._ends = inner, inner._ends
        self.threshold_ = 0.0
        self._scorer, self._decision = inner._scorer, rule.decision
        return rule

    def _fit_any(
        self,
        inner: Any,
        X: Any,
        labels: Array,
        groups: ArrayLike | None,
        guarantee: Guarantee | None,
        *,
        params: dict[str, Any],
    ) -> FittedRule:
        seed = seed_from(self.random_state)
        codes = codes_of(labels, self.classes_) ^ (1 - self._positive)
        copies = not isinstance(groups, str)
        groups, their_column = groups_of(X, groups, codes)

        recipe: Recipe = ForeignRecipe(
            inner, labels, None if groups is None else np.asarray(groups), self._positive, params
        )
        splitter: Splitter = RandomSplitter(self.holdout)
        if isinstance(inner, FrozenEstimator):
            recipe, splitter = Given(ForeignScore(inner, self._positive)), NothingToFit()

        def rule_for(rows: Any) -> FittedRule:
            examples = Examples.of(Untouched(rows), codes, seed, unit_keys(groups, len(codes), seed))
            examples = with_dependence(examples, recipe.given, copies=copies, neighbours=not self.independent)
            return fit_rule(examples, recipe, self._stated_objective(), guarantee, splitter)

        rule = rule_for(X)
        self._hidden_columns = self._to_hide(X, their_column, rule)
        if self._hidden_columns:
            X = with_zeros(X, self._hidden_columns)
            rule = rule_for(X)
        ends = ends_of_numberings(X, self._hidden_columns)
        self._ends = {name: ends[name] for name in deciding_columns(X, ends, partial(_flags, rule))}

        score = cast("ForeignScore", rule.score.scorer)
        self.estimator_ = score.estimator
        self.threshold_ = rule.decision.cut.upper
        self._scorer, self._decision = self._as_data(score, self.threshold_)
        return rule

    def _to_hide(self, X: Any, cluster_column: str | None, rule: FittedRule) -> tuple[Any, ...]:
        """The identifiers that a rule decides by. New rows have other ones, so it must be fitted without them."""
        identifiers = dict.fromkeys([*record_numbers_in(X), *filter(None, [cluster_column])])
        deciding = deciding_columns(X, identifiers, partial(_flags, rule))
        if deciding and isinstance(self.estimator, FrozenEstimator):
            raise InputError(
                f"The frozen estimator decides by the identifiers in {listed(list(map(str, deciding)))}, so no limit "
                "would hold on rows with new ones. Fit it again without them; or, if they are measurements, pass X as "
                "an array."
            )
        return tuple(deciding)

    def _checked_guarantee(self) -> Guarantee | None:
        confidence = proportion("confidence", self.confidence)
        boolean("independent", self.independent)
        frozen = isinstance(self.estimator, FrozenEstimator)
        if self.guarantee not in GUARANTEES:
            raise InputError(
                f'guarantee must be "exact", "cross-validated", "average" or "none"; got {self.guarantee!r}.'
            )
        if self.holdout is not None and (frozen or self.guarantee not in ("exact", "average")):
            raise InputError(
                'holdout applies only to guarantee="exact" or "average", around an estimator that is not frozen.'
            )
        takes_confidence = self.guarantee not in ("none", "average")
        if not takes_confidence and confidence != 0.95:
            raise InputError(f'confidence does not apply to guarantee="{self.guarantee}". Leave it out.')
        if frozen and self.guarantee == "cross-validated":
            raise InputError('A frozen estimator cannot be cross-validated. Use guarantee="exact".')
        if not hasattr(self.estimator, "get_params") or not hasattr(self.estimator, "predict"):
            raise InputError(f"estimator must be a scikit-learn classifier; got {self.estimator!r}.")
        return guarantee_of(self.guarantee, confidence if takes_confidence else None)

    def _stated_objective(self) -> Objective:
        limit = certifiable(self.objective)
        checked_objective(limit)  # One threshold must be able to meet it.
        return limit

    def _classes(self, present: Array) -> Array:
        """A frozen estimator knows its classes, so rows of the capped one are enough to certify it."""
        if not isinstance(self.estimator, FrozenEstimator):
            return present
        check_is_fitted(self.estimator.estimator)
        known = np.asarray(self.estimator.classes_)
        if len(known) > 2:
            raise InputError(
                f"The frozen estimator knows {len(known)} classes, and a limit is on one score. Certify that of the "
                "class to flag: rf.certify(estimator.predict_proba(X)[:, k], y == estimator.classes_[k], objective)."
            )
        if not set(present.tolist()) <= set(known.tolist()):
            raise InputError(f"The estimator knows {known.tolist()}, but y has {present.tolist()}.")
        return present if self.guarantee == "none" else known

    def _inner(self, limit: Objective) -> Any:
        """An unfitted copy of the estimator, with our objective, positive label and seed where they are wanted."""
        inner = clone(self.estimator)
        part = decider(inner)
        if not isinstance(part, Classifier):
            return inner
        positive = self.classes_.tolist()[self._positive]
        if part.pos_label not in (None, positive):
            raise InputError(f"The inner pos_label is {part.pos_label!r}. Give CertifiedClassifier the same.")
        part.set_params(objective=part.objective or self._objective_for(part, limit), pos_label=positive)
        if getattr(part, "random_state", False) is None:
            part.set_params(random_state=self.random_state)
        if hasattr(part, "threshold"):
            part.set_params(threshold="model")  # Ours replaces it, so folds within folds would be wasted.
        return inner

    @staticmethod
    def _objective_for(part: Classifier, limit: Objective) -> Objective:
        """A precision may be beyond a method's own model, though its scores can prove it. Only they decide here."""
        if limit.limits_predictive_value and not isinstance(part, AutoClassifier):
            return Minimax()
        return limit

    def _as_data(self, score: ForeignScore, threshold: float) -> tuple[Scorer, Decision]:
        """The inner score as plain data when it is one of ours, so that the rule can be saved and exported."""
        inner = score.estimator.estimator if isinstance(score.estimator, FrozenEstimator) else score.estimator
        if not (isinstance(inner, Classifier) and isinstance(inner._scorer, Form)):
            return score, Decision.at(threshold)
        sign = 1.0 if inner._positive == self._positive else -1.0
        return inner._scorer.scaled(sign), Decision.at(threshold + sign * inner._decision.cut.upper)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``, calibrated out of fold; or a frozen estimator's own.

        An estimator that is fitted here never sees the holdout, so its own are for another mix of the classes.
        ``predict`` keeps the limit, and so need not pick the likelier class.
        """
        self._rows(X)
        if isinstance(self.estimator_, FrozenEstimator) and hasattr(self.estimator_, "predict_proba"):
            return np.asarray(self.estimator_.predict_proba(with_zeros(X, self._hidden_columns)))
        return super().predict_proba(X)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        refuse_next_numbers(X, self._ends)
        X = with_zeros(X, self._hidden_columns)
        return X if isinstance(self._scorer, ForeignScore) else super()._rows(X)


def _flags(rule: FittedRule, rows: Any) -> Bools:
    return rule.score.scorer(rows) > rule.decision.cut.upper
