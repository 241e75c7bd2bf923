from itertools import combinations

import numpy as np
import pytest
from sklearn import metrics as reference
from toys import roads_of

from road_selector.roads.evaluation.metrics import agreement, auc, natural_breaks, pieces_and_dead_ends
from road_selector.roads.topology.network import build_network


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_figures_agree_with_scikit_learn(seed, weighted):
    random = np.random.default_rng(seed)
    truth = random.random(300) < 0.4
    score = np.round(truth * 0.3 + random.random(300) * 0.7, 1)  # with many ties
    keep, weight = score > 0.5, random.exponential(size=300) if weighted else None
    found = agreement(truth, keep, score, weight)
    matrix = reference.confusion_matrix(truth, keep, sample_weight=weight)
    assert [found.tn, found.fp, found.fn, found.tp] == pytest.approx(matrix.ravel())
    assert found.rates == pytest.approx(
        {
            "ACCURACY": reference.accuracy_score(truth, keep, sample_weight=weight),
            "AUC": reference.roc_auc_score(truth, score, sample_weight=weight),
            "PRECISION": reference.precision_score(truth, keep, sample_weight=weight),
            "RECALL": reference.recall_score(truth, keep, sample_weight=weight),
            "F1": reference.f1_score(truth, keep, sample_weight=weight),
        }
    )


def test_the_papers_counts_give_its_accuracy():
    counts = [500, 69, 82, 1271 - 500 - 69 - 82]  # the paper does not split the correct roads
    found = agreement(np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts), None)
    assert (found.fn, found.fp, round(100 * found.accuracy, 2)) == (82, 69, 88.12)


def test_undefined_figures_are_none():
    nothing_kept = agreement(np.zeros(3), np.zeros(3), np.arange(3.0))
    assert nothing_kept.rates == {"ACCURACY": 1, "AUC": None, "PRECISION": None, "RECALL": None, "F1": None}
    assert set(agreement(np.zeros(0), np.zeros(0), np.zeros(0)).rates.values()) == {None}


def test_auc_leaves_out_roads_with_no_score():
    assert auc(np.array([1, 0, 1]), np.array([0.9, 0.1, np.nan])) == 1


def test_pieces_and_dead_ends_ignore_the_border():
    edges = build_network(roads_of([[(x, 0), (x + 100, 0)] for x in range(0, 500, 100)])).edges
    place = np.argsort(np.argsort(edges.midpoints[:, 0]))
    assert pieces_and_dead_ends(edges, place != 2) == (2, 4)
    assert pieces_and_dead_ends(edges, place >= 0, within=np.isin(place, [0, 2])) == (1, 1)
    assert pieces_and_dead_ends(edges, place < 0) == (0, 0)


@pytest.mark.parametrize("seed", range(4))
def test_natural_breaks_have_the_least_spread(seed):
    values = np.sort(np.random.default_rng(seed).exponential(size=14))
    best = min(combinations(range(1, 14), 3), key=lambda cuts: sum(len(g) * g.var() for g in np.split(values, cuts)))
    assert natural_breaks(values, 4).tolist() == values[np.array([*best, 14]) - 1].tolist()


def test_natural_breaks_of_many_and_of_few_values():
    clusters = np.random.default_rng(0).random((4, 5000)) + np.array([[0], [10], [30], [70]])
    assert natural_breaks(clusters.ravel(), 4).tolist() == clusters.max(axis=1).tolist()
    assert natural_breaks(np.array([5.0, 5, 2]), 4).tolist() == [2, 5]
