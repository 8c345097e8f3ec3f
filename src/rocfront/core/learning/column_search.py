"""Forward selection of the few columns that best serve the objective.

Columns are added one at a time. The score test (Rao 1948) ranks the unused ones, and of the first few the one
that best serves the objective goes in. At the end, the best single swap is made if it helps.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import ROUNDING, Array, Floats, Ints
from rocfront.core.learning.learners.logistic import log_losses
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.learning.selection import mean_least_loss
from rocfront.core.learning.weights import effective_weights
from rocfront.core.measuring.covariance import column_scales
from rocfront.core.measuring.roc import Roc
from rocfront.core.splitting.examples import Examples, FeatureSource, Matrix
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Sample

_SHORTLIST = 6
_MOST_ROWS = 5000
_PENALTY = Penalty(1.0)
# With this many rows of the rarer class, log-loss counts as much as the objective's own loss. With fewer it counts
# more, since a rate at one threshold is then mostly noise.
_ROWS_FOR_RATES = 150


@dataclass(frozen=True)
class ColumnSearch:
    """Forward selection of at most ``most`` columns, by logistic regression."""

    most: int
    objective: Objective

    def choose(self, sample: Sample, layout: FeatureLayout) -> list[int]:
        """The sorted indices of the chosen columns among ``layout.columns``."""
        usable = [place for place, features in enumerate(layout.columns) if features.stop > features.start]
        if len(usable) <= self.most:
            return usable
        search = _Search(sample.thinned(_MOST_ROWS), layout, self.objective, usable)

        required = [place for place, features in enumerate(layout.columns) if features.start == layout.amount][-1:]
        chosen = required
        while len(chosen) < self.most:
            chosen = search.best_addition(chosen)
        swaps = [
            search.best_addition([other for other in chosen if other != column])
            for column in chosen
            if column not in required
        ]
        return sorted(min([chosen, *swaps], key=search.loss))


class _Search:
    def __init__(self, sample: Sample, layout: FeatureLayout, objective: Objective, usable: list[int]) -> None:
        centred = sample.X - sample.X[0].astype(np.float64)
        centred -= centred.mean(axis=0)
        self._X = centred * column_scales(centred.var(axis=0), [sample.X[0]])
        self._sample, self._layout, self._objective, self._usable = sample, layout, objective, usable
        self._fits: dict[frozenset[int], Floats] = {}

    def _log_odds(self, columns: list[int]) -> Floats:
        if frozenset(columns) not in self._fits:
            features = self._layout.features_of(columns)
            problem = LogisticProblem(self._X[:, features], self._sample.codes, self._sample.weights)
            theta = problem.solve(replace(_PENALTY, signs=self._layout.signs[features]), tolerance=0.5)
            self._fits[frozenset(columns)] = problem.design @ theta
        return self._fits[frozenset(columns)]

    def loss(self, columns: list[int]) -> float:
        sample, log_odds = self._sample, self._log_odds(columns)
        rarer = min(np.bincount(sample.codes).min(), sample.counts.min())
        missed = mean_least_loss(Roc.of(log_odds, sample.codes, sample.weights, resolution=ROUNDING), self._objective)

        # As in AIC (Akaike 1974), each feature is charged one unit of log-likelihood.
        deviance = sample.frequencies @ log_losses(log_odds, sample.codes)
        charged = (deviance + len(self._layout.features_of(columns))) / (2 * sample.counts.min())
        return missed + (_ROWS_FOR_RATES / rarer) ** 2 * float(charged) / 2

    def best_addition(self, chosen: list[int]) -> list[int]:
        unused = [column for column in self._usable if column not in chosen]
        gains = self._score_tests(chosen, unused)
        shortlist = [unused[place] for place in np.argsort(-gains, kind="stable")[:_SHORTLIST]]
        return min(([*chosen, column] for column in shortlist), key=self.loss)

    def _score_tests(self, chosen: list[int], unused: list[int]) -> Floats:
        """For each unused column: ``u' V^-1 u`` less its degrees of freedom, where ``u`` is the log-likelihood's
        slope in its features, and ``V`` the information that the chosen ones leave to them."""
        weights = self._sample.frequencies
        probability = special.expit(self._log_odds(chosen))
        root = np.sqrt(weights * probability * (1 - probability))[:, None]
        known = np.column_stack([np.ones(len(root)), self._X[:, self._layout.features_of(chosen)]])
        basis = np.linalg.qr(root * known)[0]
        new = root * self._X
        new -= basis @ (basis.T @ new)
        slopes = (weights * (self._sample.codes - probability)) @ self._X
        slopes[slopes * self._layout.signs < 0] = 0

        gains = []
        for column in unused:
            features = self._layout.columns[column]
            part, slope = new[:, features], slopes[features]
            information = part.T @ part + np.eye(len(slope))
            gains.append(slope @ np.linalg.solve(information, slope) - len(slope))
        return np.array(gains)


@dataclass(frozen=True, eq=False)
class FewColumns(FeatureSource):
    """A matrix in which all but the columns that each fit chooses are zero."""

    matrix: Matrix
    search: ColumnSearch
    _choices: dict[bytes, list[int]] = field(default_factory=dict)

    @property
    def reads_labels(self) -> bool:
        """True, since the labels are used to choose the columns."""
        return True

    def layout(self, train: Examples) -> FeatureLayout:
        """The whole matrix's layout: columns that are not chosen keep their positions."""
        return self.matrix.layout(train)

    def raw(self, shown: Ints) -> Array:
        """The rows ``shown`` with all their columns, whether chosen or not."""
        return self.matrix.X[shown]

    def chosen(self, train: Examples) -> list[int]:
        """The indices of the columns that the search chooses on the rows ``train``. The result is cached."""
        key = train.places.tobytes()
        if key not in self._choices:
            sample = Sample(self.matrix.X[train.places], train.codes, effective_weights(train))
            self._choices[key] = self.search.choose(sample, self.layout(train))
        return self._choices[key]

    def encode(self, train: Examples, shown: Ints) -> Floats:
        """The rows ``shown``, with zeros in every column that was not chosen on the rows ``train``."""
        chosen = self.chosen(train)
        X = np.zeros((len(shown), self.matrix.X.shape[1]))
        X[:, chosen] = self.matrix.X[:, chosen][shown]
        return X
