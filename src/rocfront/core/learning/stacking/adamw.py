"""Adam with decoupled weight decay (Loshchilov and Hutter 2019), and an average of its iterates (Polyak 1990)."""

import math

import numpy as np

from rocfront.core.ground.arrays import Array

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99
_EPSILON = 1e-8
# The average weighs about the last fifth of the steps, and at most about this many of them.
_MOST_AVERAGED = 100


class AveragedAdamW:
    """Stochastic descent at a constant learning rate. Averaging removes the noise that a falling rate would."""

    def __init__(self, start: Array, learning_rate: float, weight_decay: float) -> None:
        self.latest = start.copy()
        """The parameters at which the next gradient is to be taken."""
        self.average = start.copy()
        """The parameters to use."""
        self._rate, self._shrinkage = learning_rate, 1 - learning_rate * weight_decay
        self._mean, self._square = np.zeros_like(start), np.zeros_like(start)
        self._steps = 0

    def step(self, gradient: Array) -> None:
        """Move against ``gradient``."""
        self._steps += 1
        self._mean += (1 - _MEAN_DECAY) * (gradient - self._mean)
        self._square += (1 - _SQUARE_DECAY) * (gradient * gradient - self._square)

        # The two running means start at 0, and this corrects their bias.
        rate = self._rate * math.sqrt(1 - _SQUARE_DECAY**self._steps) / (1 - _MEAN_DECAY**self._steps)
        self.latest *= self._shrinkage
        self.latest -= rate * self._mean / (np.sqrt(self._square) + _EPSILON)
        self.average += max(5 / (self._steps + 4), 1 / _MOST_AVERAGED) * (self.latest - self.average)
