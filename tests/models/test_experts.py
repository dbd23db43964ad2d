import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from bearingfast import BearingfastError
from bearingfast.models.experts import Gaussians
from bearingfast.models.prototypes import Prototypes
from bearingfast.models.scoring import SCORING, Scoring
from bearingfast.models.speeds import KnownSpeeds, Ladder, by_angle

BINS = torch.arange(400.0)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def hump(center, width=4):
    return torch.exp(-(((BINS - center) / width) ** 2))


def test_gaussians_give_the_mahalanobis_distance_at_the_best_level():
    centers, x = torch.randn(3, 2, 7), torch.randn(5, 7)
    precisions, directions = torch.rand(2, 7) + 1, 0.1 * torch.randn(3, 2, 4, 7)
    volumes = torch.randn(3, 2)
    metric = torch.diag_embed(precisions) - directions.mT @ directions
    offsets = x[:, None, None] - centers
    squared = torch.einsum("bgli,glij,bglj->bgl", offsets, metric, offsets)
    found = Gaussians(centers, precisions, directions, volumes)(x, 0.1)
    torch.testing.assert_close(found, (torch.log(squared / 7 + 0.1) + volumes / 1.1).amin(dim=2))


def test_a_class_is_as_near_as_the_nearest_of_its_groups():
    means, spectra, labels = torch.randn(5, 3, 400), torch.randn(4, 400), np.array([0, 1, 1, 1, 2])
    prototypes = Prototypes(means, torch.tensor(np.arange(3)[:, None] == labels), SCORING)
    each = cdist(spectra, means.flatten(0, 1), "sqeuclidean").reshape(4, 5, 3) / 400
    expected = np.stack([each[:, labels == label].min(axis=(1, 2)) for label in range(3)], axis=1)
    np.testing.assert_allclose(prototypes.least(prototypes(spectra).spectrum), expected, rtol=1e-5)


@pytest.fixture
def pair():
    """Two classes that share a resonance at bin 330, and differ by the sign of a hump at 100."""
    means = torch.stack([hump(330) + hump(100), hump(330) - hump(100)])[:, None]
    return Prototypes(means, torch.eye(2, dtype=torch.bool), replace(SCORING, speed_levels=(0,)))


def test_a_guessed_speed_moves_a_groups_own_hump_and_not_the_shared_one(pair):
    twice_as_fast = hump(330) + 0.4 * hump(100) + 0.6 * hump(200, 8)
    match = pair(twice_as_fast[None])
    [[own, other]], _ = Ladder(pair, 22)(pair, match)
    assert own <= 1e-4 < 0.005 < min(other, match.detail.min())


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_at_a_known_speed_any_share_of_the_hump_may_move(pair, share):
    ladder = Ladder(pair, 32)
    speeds = KnownSpeeds(pair, ladder, torch.tensor([600.0, 600.0]), torch.zeros(2, 16))
    match = pair((hump(330) + (1 - share) * hump(100) + share * hump(200, 8)).repeat(2, 1))
    along, rpm = ladder(pair, match)[1], torch.tensor([1200.0, 300.0])
    found = speeds(pair, ladder, match, along, rpm, torch.zeros(2, 16))
    assert found.octaves.tolist() == [[1, 1], [1, 1]]
    assert found.detail[0, 0] <= 1e-4
    assert (found.detail[1, 0] > 0.001) == (share > 0)


def test_a_rhythm_is_the_same_by_angle_at_any_speed():
    lags, ratios = torch.arange(128.0), torch.tensor([[0.5], [1.0], [1.7]])
    turned, heard = by_angle(torch.cos(0.2 * lags * ratios), ratios, 3, 128)
    torch.testing.assert_close(turned, torch.cos(0.2 * lags) * heard, atol=0.02, rtol=0)
    # A slow window holds half the turn; in a fast one, three lags of ringing take more of it.
    assert [(row.argmax(), row.sum()) for row in heard] == [(3, 61), (3, 124), (6, 122)]


def test_the_constants_survive_json():
    changed = replace(SCORING, speed_levels=(0, 3, 8), near_shape=0.5)
    assert Scoring.from_dict(json.loads(json.dumps(asdict(changed)))) == changed


@pytest.mark.parametrize(
    "change", [{"known_steps": 10**6}, {"near_width": np.nan}, {"shape_lags": 4}, {"fade_at": -1}]
)
def test_impossible_constants_are_refused(change):
    with pytest.raises(BearingfastError):
        Scoring.from_dict(change)
