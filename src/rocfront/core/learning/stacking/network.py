"""A small neural network, as a member of a stack. It fits smooth interactions, which trees approximate by steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import CONSTANT, Array, Floats
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.logistic import log_losses
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.stacking.lbfgs import descend
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.network import Network
from rocfront.core.splitting.rows import Rows, Sample
from rocfront.core.splitting.splitters import Fold

_UNITS = 64
_RIDGE = 2.0
_BIAS_RIDGE = 0.1
# Inputs are clipped at this many standard deviations.
_CLIP = 5.0
_FIRST_STEPS, _STEPS_PER_CHECK, _MOST_STEPS = 80, 40, 240
# The share of the folds' log-loss that more steps must gain.
_LEAST_GAIN = 0.005
_ROWS_FOR_MORE_STEPS = 5000
_ROWS_FOR_SCALES = 20_000
_ROWS_PER_BLOCK = 4096


def _input_curves(X: Array, weights: Floats) -> tuple[list[int], Additive]:
    """The network's inputs: each number's clipped z-score and its absolute value, and each indicator, scaled.

    The absolute values let a single unit tell the centre of a cloud of points from its edge.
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
        else:
            z = np.array([-_CLIP, 0, _CLIP])
            knots = means[j] + spreads[j] * z
            usual_distance = np.abs(X[:, j] - means[j]).mean() / spreads[j]
            curves += [(j, knots[::2], z[::2]), (j, knots, np.abs(z) - usual_distance)]

    inputs, all_knots, values = zip(*(curves or [(0, np.zeros(1), np.zeros(1))]), strict=True)
    return list(inputs), Additive(0.0, list(all_knots), list(values))


class _Training:
    """The state of a network's training, which minimises the penalised log-loss in single precision."""

    def __init__(self, rows: Sample, seed: int) -> None:
        self._width = rows.X.shape[1]
        subsample = rows[:: len(rows) // _ROWS_FOR_SCALES + 1]
        self._inputs, self._curves = _input_curves(subsample.X.astype(np.float64), subsample.frequencies)
        self._blocks = [
            (self._design(block.X), block.codes.astype(np.float32), block.frequencies.astype(np.float32))
            for block in rows.blocks(_ROWS_PER_BLOCK)
        ]

        fan_in, generator = len(self._inputs) + 1, np.random.default_rng(seed)
        hidden = generator.normal(size=fan_in * _UNITS) * np.sqrt(2 / (fan_in + _UNITS))
        outputs = generator.normal(size=_UNITS) / np.sqrt(_UNITS)
        start = np.concatenate([hidden, outputs, [special.logit(rows.prevalence)]])

        self._ridges = np.full(len(start), _RIDGE, np.float32)
        self._ridges[hidden.size - _UNITS : hidden.size] = _BIAS_RIDGE
        self._ridges[-1] = 0
        self._descent = descend(self._loss_and_gradient, start.astype(np.float32))

    def _design(self, X: Array) -> Array:
        design = np.ones((len(X), len(self._inputs) + 1), np.float32)
        design[:, :-1] = self._curves.terms(X[:, self._inputs])
        return design

    @staticmethod
    def _parts(theta: Array) -> tuple[Array, Array, Array]:
        """The hidden weights, whose last line is the biases; the output weights; and the intercept. All are views."""
        return theta[: -_UNITS - 1].reshape(-1, _UNITS), theta[-_UNITS - 1 : -1], theta[-1:]

    def _loss_and_gradient(self, theta: Array) -> tuple[float, Array]:
        gradient = self._ridges * theta
        loss = float(gradient @ theta) / 2
        hidden, outputs, intercept = self._parts(theta)
        to_hidden, to_outputs, to_intercept = self._parts(gradient)
        for design, codes, weights in self._blocks:
            units = design @ hidden
            is_on = (units > 0).astype(np.float32)
            units *= is_on
            log_odds = units @ outputs + intercept
            loss += float(weights @ (np.logaddexp(0, log_odds) - codes * log_odds))

            errors = weights * (special.expit(log_odds) - codes)
            to_hidden += ((design.T * errors) @ is_on) * outputs
            to_outputs += errors @ units
            to_intercept += errors.sum()
        return loss, gradient

    def after(self, steps: int) -> Network:
        """Take ``steps`` more L-BFGS steps, and return the network that they reach."""
        *_, theta = islice(self._descent, steps)
        hidden, outputs, intercept = self._parts(theta.astype(np.float64))
        return Network(float(intercept[0]), self._width, self._inputs, self._curves, hidden[:-1], hidden[-1], outputs)


@dataclass(frozen=True)
class NetworkMember(Member):
    """A network with one hidden layer of ReLUs, fitted by L-BFGS and stopped early on the folds' log-loss."""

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

        def started(fold: Fold) -> tuple[_Training, Array]:
            rows, X = task.fold_rows(fold)
            return _Training(rows, self.seed), X[fold.test]

        trainings, validation_X = zip(*thread_map(started, task.folds), strict=True)

        def advanced(steps: int) -> tuple[list[Network], Floats, float]:
            networks = list(thread_map(lambda training: training.after(steps), trainings))
            scores = np.concatenate([network(X) for network, X in zip(networks, validation_X, strict=True)])
            losses = log_losses(scores, task.validation.codes)
            return networks, scores, float(np.average(losses, weights=task.validation.weights))

        steps = _FIRST_STEPS
        networks, scores, loss = advanced(steps)
        while steps < _MOST_STEPS and len(task.validation) >= _ROWS_FOR_MORE_STEPS:
            new_networks, new_scores, new_loss = advanced(_STEPS_PER_CHECK)
            if new_loss > (1 - _LEAST_GAIN) * loss:
                break
            steps += _STEPS_PER_CHECK
            networks, scores, loss = new_networks, new_scores, new_loss
        return Validated(scores, partial(self._refit, task, networks, steps))

    def _refit(self, task: Task, networks: Sequence[Network], steps: int, rows: Rows) -> CrossFitted:
        fold_scores = [network(task.fold_rows(fold)[1]) for network, fold in zip(networks, task.folds, strict=True)]
        return CrossFitted(FittedScore(_Training(rows.sample, self.seed).after(steps)), fold_scores)
