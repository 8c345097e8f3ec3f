"""The design effect. The reference values are from svyciprop(method="beta") of R's survey package, version 4.1.1."""

import numpy as np
import pytest

from rocfront.core.measuring.intervals import share_among
from rocfront.core.measuring.sampling import Sampling

ROW = np.arange(240)
GROUP = ROW // 6
ERRORS = (((GROUP * 7 % 10 < 3) & (ROW**2 % 5 < 2)) | (ROW % 37 == 0)).astype(float)


def interval(weights, clusters):
    found = share_among(np.average(ERRORS, weights=weights), Sampling(weights, clusters).effective_size(ERRORS))
    return found.value, found.low, found.high


@pytest.mark.parametrize(
    ("weights", "in_r"),
    [
        (np.ones(240), (0.2041666667, 0.1192838051, 0.3138379322)),
        (1.0 + ROW % 6, (0.2035714286, 0.1164704902, 0.3171098366)),
    ],
)
def test_clusters_of_one_weight_have_the_interval_of_rs_survey_package(weights, in_r):
    assert interval(weights, GROUP) == pytest.approx(in_r, abs=1e-9)


@pytest.mark.parametrize(
    ("weights", "clusters", "in_r"),
    [
        (1.0 + 9 * (GROUP % 10 == 0), ROW, (0.4232456140, 0.3061814787, 0.5469871590)),
        (np.ones(240), np.floor(np.sqrt(4 * ROW)), (0.2041666667, 0.1489219088, 0.2690086373)),
    ],
)
def test_unequal_clusters_have_fewer_degrees_of_freedom_and_so_a_slightly_wider_interval(weights, clusters, in_r):
    value, low, high = interval(weights, clusters)
    assert value == pytest.approx(in_r[0])
    assert in_r[1] - 0.003 < low < in_r[1]
    assert in_r[2] < high < in_r[2] + 0.003


def test_sampling_weights_add_no_certainty_and_counts_do():
    weights = np.full(240, 1000.0)
    assert Sampling(weights, ROW).effective_size(ERRORS) == 240
    assert Sampling(weights).effective_size(ERRORS) == 240_000


def test_the_scale_of_sampling_weights_does_not_matter():
    weights = 1.0 + ROW % 7
    sizes = [Sampling(scale * weights, GROUP).effective_size(ERRORS, for_limit=True) for scale in (1e-3, 1e6)]
    assert sizes[0] == pytest.approx(sizes[1])
