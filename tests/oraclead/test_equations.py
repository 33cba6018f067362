"""The paper's equations against values worked by hand, on arrays and on tensors."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from tsadlib import oraclead
from tsadlib.oraclead.persistence import Persistence

LN3 = np.log(3)
TRIANGLE = [[0, 0], [3, 0], [0, 4]]
SIDES = [[0, 3, 4], [3, 0, 5], [4, 5, 0]]
DEVIATION = [[0, 1, 2], [1, 0, 2], [2, 2, 0]]


@pytest.fixture(params=["numpy", "torch"])
def make(request):
    convert = torch.from_numpy if request.param == "torch" else np.asarray
    return lambda values: convert(np.array(values, dtype=float))


def close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, atol=1e-7)


def test_equations_4_and_5(make):
    # The scores are 5, 5 + ln 3 and 5, so the weights are 1 : 3 : 1.
    states = make([[0, 5], [1, 0], [0, 10]])
    embedding, alpha = oraclead.attention_pool(states, make([LN3, 0]), b=5)
    close(alpha, [0.2, 0.6, 0.2])
    close(embedding, [0.6, 3])


def test_equations_6_to_8_by_hand(make):
    # Channel 0 scores the two channels ln 3 and 0; channel 1 has a query of 0.
    eye = np.eye(2)[None]
    query = make([[[LN3 * 2**0.5, 0], [0, 0]]])
    output = make([[[1, 1], [0, 2]]])
    mixed, alpha = oraclead.self_attention(make(eye[0]), query, make(eye), make(4 * eye), output)
    close(alpha, [[[0.75, 0.25], [0.5, 0.5]]])
    close(mixed, [[4, 2], [4, 4]])


def test_equation_11(make):
    close(oraclead.dissimilarity(make(TRIANGLE)), SIDES)


@pytest.mark.parametrize(
    ("distance", "metric"), [("l2", "euclidean"), ("l1", "cityblock"), ("cosine", "cosine")]
)
def test_distances_against_scipy(make, distance, metric):
    batch = np.random.default_rng(0).normal(size=(2, 5, 3))
    close(oraclead.dissimilarity(make(batch), distance), [cdist(c, c, metric) for c in batch])


def test_nearly_equal_embeddings_keep_their_distances_in_float32():
    points = torch.tensor(TRIANGLE) / 1024 + 50
    np.testing.assert_allclose(oraclead.dissimilarity(points) * 1024, SIDES, rtol=1e-4)


@pytest.mark.parametrize("distance", ["l2", "l1", "cosine"])
@pytest.mark.parametrize("points", [[[1.0, 2], [1, 2], [4, 6]], [[0.0, 0]] * 3])
def test_gradients_are_finite_where_embeddings_coincide(distance, points):
    embeddings = torch.tensor(points, requires_grad=True)
    matrix = oraclead.dissimilarity(embeddings, distance)
    (matrix - 1).square().sum().backward()
    assert matrix[0, 1] == 0
    assert embeddings.grad.isfinite().all()


def test_equation_12_weighs_every_window_alike(make):
    sides = np.array(SIDES)
    close(oraclead.stable_structure([make([sides, sides]), make([4 * sides])]), 2 * sides)


def test_equation_13(make):
    close(
        oraclead.deviation_matrix(make(SIDES), make([[0, 4, 2], [4, 0, 7], [2, 7, 0]])), DEVIATION
    )


def test_equation_14(make):
    window, decoded = make([[1, 2], [0, 3], [2, 4]]), make([[0, 0], [0, -2], [1, 1]])
    matrix, sls = make([[0, 5], [5, 0]]), make([[0, 3], [3, 0]])
    # Forecast 1 + 9, reconstruction 1 + 4 + 25, structure (4 + 4) / 4.
    close(oraclead.three_term_loss(window, decoded, matrix, sls), 10 + 0.1 * 30 + 3 * 2)
    close(oraclead.three_term_loss(window, decoded, matrix, None), 10 + 0.1 * 30)
    close(oraclead.three_term_loss(window, decoded, matrix, sls, 0, 1), 10 + 2)


def test_equations_15_and_16_and_the_row_sums(make):
    close(oraclead.prediction_score(make([[1, -2, 6], [0, 0, 0]])), [3, 0])
    close(oraclead.structure_score(make([DEVIATION])), [18**0.5])
    close(oraclead.root_cause_scores(make([DEVIATION])), [[3, 3, 4]])


@pytest.mark.parametrize(
    ("fusion", "expected"), [("product", 15), ("sum", 8), ("prediction", 3), ("structure", 5)]
)
def test_equation_17_and_its_ablations(fusion, expected):
    assert oraclead.dual_score(3, 5, fusion) == expected


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="distance must be one of"):
        oraclead.dissimilarity(np.eye(2), "l3")
    with pytest.raises(ValueError, match="fusion must be one of"):
        oraclead.dual_score(1, 1, "max")


def test_persistence_carries_on_and_forgets_plain_faults():
    remember = Persistence(mean=1.0, high=2.0)
    close(remember(np.array([50.0, 2.0])), [1, 1 + 2 / 201])
    close(remember(np.array([50.0])), [1 + 2 / 201 * 199 / 201])


def test_the_equations_do_not_load_torch():
    check = "import sys, tsadlib.oraclead; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
