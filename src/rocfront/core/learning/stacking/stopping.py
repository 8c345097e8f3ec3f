"""Early stopping: train the folds' models in step, for as long as their pooled validation loss falls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.progress import tracked
from rocfront.core.learning.learners.logistic import log_losses
from rocfront.core.learning.platt import platt
from rocfront.core.measuring.cases import Cases

State = TypeVar("State")


@dataclass(frozen=True, eq=False)
class Checkpoint(Generic[State]):
    """The folds' models after some stretches of training, with their out-of-fold log-odds and their mean log-loss."""

    checks: int
    state: State
    scores: Floats
    loss: float


def stopped_early(
    advanced: Callable[[], tuple[State, Floats]], validation: Cases, most: int, patience: int, least_gain: float
) -> Checkpoint[State]:
    """Return the checkpoint of least loss, among at most ``most``.

    ``advanced`` trains for one more stretch, and returns the models' state and their log-odds of ``validation``.
    Training stops when ``patience`` stretches together have gained less than the share ``least_gain`` of the loss.
    The loss is taken after calibration, as the stack's is: a model goes on ranking better after it grows too confident.
    """
    best, to_beat, stale = None, math.inf, 0
    for checks in tracked(range(1, most + 1), "Training", most):
        state, scores = advanced()
        offset, slope = platt(scores, validation)
        loss = float(np.average(log_losses(offset + slope * scores, validation.codes), weights=validation.weights))
        if best is None or loss < best.loss:
            best = Checkpoint(checks, state, scores, loss)

        stale += 1
        if loss < to_beat:
            to_beat, stale = (1 - least_gain) * loss, 0
        if stale == patience:
            break
    assert best is not None
    return best
