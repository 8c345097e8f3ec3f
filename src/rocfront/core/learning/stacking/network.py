"""A small neural network, as a member of a stack. It fits smooth interactions, which trees approximate by steps.

The constants were chosen by out-of-fold log-loss and time on public tables. The results change little near them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import CONSTANT, Array, Floats
from rocfront.core.ground.quantiles import quantile_knots
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.stacking.adamw import AveragedAdamW
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.learning.stacking.stopping import stopped_early
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.network import Network
from rocfront.core.splitting.rows import Rows, Sample

_UNITS = 64
_PIECES = 8
# Inputs are clipped at this many standard deviations.
_CLIP = 5.0
_BATCH = 256
_LEARNING_RATE = 0.02
_WEIGHT_DECAY = 0.02
# The precision of a normal prior on each parameter. It counts for less as the rows grow.
_RIDGE = 1.5
_ROWS_FOR_NORMAL_SCORES = 5000
# The folds' loss is checked after this many passes over the rows, but within these numbers of steps.
_EPOCHS_PER_CHECK, _FEWEST_STEPS_PER_CHECK, _MOST_STEPS_PER_CHECK = 8, 25, 100
_MOST_CHECKS = 30
# Training stops after this many checks in a row that gain less than this share of the loss.
_PATIENCE, _LEAST_GAIN = 2, 0.002
_ROWS_FOR_SCALES = 20_000


def _input_curves(X: Array, weights: Floats, *, with_normal_scores: bool) -> tuple[list[int], Additive]:
    """The network's inputs: each number's clipped z-score and its absolute value, and each indicator, scaled.

    The absolute values let a single unit tell the centre of a cloud of points from its edge. A normal score, which is
    the normal quantile of a value's rank, spreads out the bulk of a skewed column.
    """
    shifted = X - X[0]
    offsets = weights @ shifted / weights.sum()
    spreads = np.sqrt(weights @ (shifted - offsets) ** 2 / weights.sum())
    means, low, high = X[0] + offsets, X.min(axis=0), X.max(axis=0)
    has_two_values = ((low == X) | (high == X)).all(axis=0)

    curves = []
    for j in np.flatnonzero(spreads > CONSTANT * np.abs(means)).tolist():
        if has_two_values[j]:  # Standardised in the usual way, a rare indicator would dominate.
            ends = np.array([low[j], high[j]], float)
            scale = np.sqrt(spreads[j] * (high[j] - low[j]) / 2)
            curves.append((j, ends, np.clip((ends - means[j]) / scale, -_CLIP, _CLIP)))
            continue

        column, z = np.ascontiguousarray(X[:, j]), np.array([-_CLIP, 0, _CLIP])
        knots = means[j] + spreads[j] * z
        usual_distance = np.abs(column - means[j]).mean() / spreads[j]
        curves += [(j, knots[::2], z[::2]), (j, knots, np.abs(z) - usual_distance)]
        if with_normal_scores:
            curves.append((j, *_normal_scores(column, weights)))

    inputs, all_knots, values = zip(*(curves or [(0, np.zeros(1), np.zeros(1))]), strict=True)
    return list(inputs), Additive(0.0, list(all_knots), list(values))


def _normal_scores(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Knots at some quantiles of a column, and the normal quantile of each knot's midrank."""
    knots = quantile_knots(column, weights, _PIECES)
    doubled_ranks = np.array([weights @ (column < knot) + weights @ (column <= knot) for knot in knots])
    return knots, special.ndtri((doubled_ranks + 1) / (2 * weights.sum() + 2))


def _parts(theta: Array) -> tuple[Array, Array, Array]:
    """The hidden weights, whose last line is the biases; the output weights; and the intercept. All are views."""
    return theta[: -_UNITS - 1].reshape(-1, _UNITS), theta[-_UNITS - 1 : -1], theta[-1:]


def _log_odds(theta: Array, design: Array) -> Array:
    hidden, outputs, intercept = _parts(theta)
    return np.maximum(design @ hidden, 0) @ outputs + intercept


def _gradient(theta: Array, design: Array, codes: Array) -> Array:
    """The gradient of the mean log-loss of some rows, by backpropagation."""
    hidden, outputs, intercept = _parts(theta)
    units = design @ hidden
    is_on = (units > 0).astype(theta.dtype)
    units *= is_on
    errors = (special.expit(units @ outputs + intercept) - codes) / len(codes)

    to_hidden = ((design.T * errors) @ is_on) * outputs
    return np.concatenate([to_hidden.ravel(), errors @ units, errors.sum(keepdims=True)])


class _Training:
    """The state of a network's training, which minimises the log-loss of random batches in single precision."""

    def __init__(self, rows: Sample, seed: int, *, with_normal_scores: bool = False) -> None:
        self._width = rows.X.shape[1]
        subsample = rows[:: len(rows) // _ROWS_FOR_SCALES + 1]
        X = subsample.X.astype(np.float64)
        self._inputs, self._curves = _input_curves(X, subsample.frequencies, with_normal_scores=with_normal_scores)
        self._design, self._codes = self.design(rows.X), rows.codes.astype(np.float32)
        weights = rows.frequencies
        self._chances = weights / weights.sum() if np.ptp(weights) > CONSTANT * weights.max() else None
        self._ridge = _RIDGE / float(rows.counts.sum())

        fan_in, self._generator = len(self._inputs) + 1, np.random.default_rng(seed)
        hidden = self._generator.normal(size=fan_in * _UNITS) * np.sqrt(2 / (fan_in + _UNITS))
        outputs = self._generator.normal(size=_UNITS) / np.sqrt(_UNITS)
        start = np.concatenate([hidden, outputs, [special.logit(rows.prevalence)]])
        self._optimiser = AveragedAdamW(start.astype(np.float32), _LEARNING_RATE, _WEIGHT_DECAY)

    def design(self, X: Array) -> Array:
        """The inputs that the network makes of some rows, followed by a column of ones."""
        design = np.ones((len(X), len(self._inputs) + 1), np.float32)
        for start in range(0, len(X), _ROWS_FOR_SCALES):
            block = slice(start, start + _ROWS_FOR_SCALES)
            design[block, :-1] = self._curves.terms(X[block, self._inputs])
        return design

    def advance(self, steps: int) -> Array:
        """Take more steps, each on rows that are drawn in proportion to their weights. Return the parameters."""
        for batch in self._generator.choice(len(self._codes), (steps, _BATCH), p=self._chances):
            theta, design = self._optimiser.latest, self._design.take(batch, axis=0)
            self._optimiser.step(_gradient(theta, design, self._codes[batch]) + self._ridge * theta)
        return self._optimiser.average.copy()

    def network(self, theta: Array) -> Network:
        """The network that has the parameters ``theta``."""
        hidden, outputs, intercept = _parts(theta.astype(np.float64))
        return Network(float(intercept[0]), self._width, self._inputs, self._curves, hidden[:-1], hidden[-1], outputs)


@dataclass(frozen=True)
class NetworkMember(Member):
    """A network with one hidden layer of ReLUs, fitted by AdamW and stopped early on the folds' log-loss."""

    seed: int

    basis = "network"
    most_features = 200

    def describe(self) -> str:
        """Its name and size."""
        return f"network: {_UNITS} units"

    def suits(self, task: Task) -> bool:
        """Whether the task has no monotone constraints, which a network cannot keep."""
        return not task.has_directions

    def validate(self, task: Task) -> Validated:
        """Train a network in each fold, and choose the number of steps."""
        trainings, designs = [], []
        for fold in task.folds:
            rows, X = task.fold_rows(fold)
            trainings.append(self._started(task, rows))
            designs.append(trainings[-1].design(X[fold.test]))

        stride = int(np.clip(_EPOCHS_PER_CHECK * task.cv_size / _BATCH, _FEWEST_STEPS_PER_CHECK, _MOST_STEPS_PER_CHECK))

        def advanced() -> tuple[list[Array], Floats]:
            thetas = [training.advance(stride) for training in trainings]
            return thetas, np.concatenate(list(map(_log_odds, thetas, designs)), dtype=np.float64)

        best = stopped_early(advanced, task.validation, _MOST_CHECKS, _PATIENCE, _LEAST_GAIN)
        networks = list(map(_Training.network, trainings, best.state))
        return Validated(best.scores, partial(self._refit, task, networks, best.checks * stride))

    def _started(self, task: Task, rows: Sample) -> _Training:
        """On a small table, the normal scores would be more inputs than the rows can teach it to use."""
        return _Training(rows, self.seed, with_normal_scores=task.cv_size >= _ROWS_FOR_NORMAL_SCORES)

    def _refit(self, task: Task, networks: Sequence[Network], steps: int, rows: Rows) -> CrossFitted:
        fold_scores = [network(task.fold_rows(fold)[1]) for network, fold in zip(networks, task.folds, strict=True)]
        # More rows can take more steps before they are overfitted.
        growth = (len(rows.sample) / len(task.folds[-1].train)) ** 0.5
        training = self._started(task, rows.sample)
        return CrossFitted(FittedScore(training.network(training.advance(round(growth * steps)))), fold_scores)
