import copy
import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from simulated_card import CARD, SimulatedCard

from road_selector.jobs import CONVOLUTIONS, DEPTHS, PRESETS, Refusal
from road_selector.models import boosting, devices
from road_selector.models.architecture import Architecture
from road_selector.models.card import card_fault
from road_selector.models.encoding import Encoding
from road_selector.models.fitting import fit_model
from road_selector.models.geometric import SparseAttention, Stock
from road_selector.models.graph import RoadGraph
from road_selector.models.model import Model
from road_selector.models.network import GraphNetwork
from road_selector.models.prediction import predict_logits
from road_selector.models.pyg import GATConv
from road_selector.models.recipes import RECIPES
from road_selector.models.sparse import Batch
from road_selector.models.training import train
from road_selector.tools import check_cuda

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def graph():
    """A long ladder with a hub and a lone road."""
    generator, size = np.random.default_rng(0), 240
    pairs = np.array([(i, i + step) for step in (1, 3, 8) for i in range(size - 9)] + [(0, i) for i in range(10, 20)])
    pairs = pairs[generator.random(len(pairs)) < 0.8]
    x, weight = generator.normal(size=(size, 5)), generator.random((len(pairs), 3)).round()
    prior, touching = np.zeros(size, np.float32), pairs[:, 1] - pairs[:, 0] != 8
    stroke = np.stack([np.arange(size) % 120, np.arange(size) // 6, np.arange(size) // 4], axis=1)
    strokes = stroke, generator.uniform(1, 2, size).astype(np.float32)
    return RoadGraph(x.astype(np.float32), prior, pairs, touching, weight.astype(np.float32), *strokes, np.arange(size))


def fitted(graph, labels, architecture, epochs, device=CPU):
    recipe = replace(RECIPES[architecture.preset], architecture=architecture, epochs=epochs, learning_rate=0.02)
    return train(recipe, graph, labels, [np.arange(len(graph)) >= 160], 0, device)[0]


@pytest.mark.parametrize(("preset", "kind", "depth"), list(itertools.product(PRESETS, CONVOLUTIONS, DEPTHS)))
def test_every_model_trains_and_scores_the_same_in_batches(graph, preset, kind, depth):
    architecture = Architecture(preset, kind, depth, 3, 8, 2, 0.1, pools_strokes=True)
    member = fitted(graph, (graph.x[:, 0] > 0) * 1.0, architecture, 3)
    model = Model(architecture, Encoding(), [member.weights])
    whole = predict_logits(model, graph, CPU)[0]
    assert whole.std() > 1e-4
    assert whole == pytest.approx(member.logits, abs=1e-5)
    assert predict_logits(model, graph, CPU, batch_roads=70)[0] == pytest.approx(whole, abs=1e-5)


def test_convolutions_learn_from_neighbours_and_the_mlp_cannot(graph):
    one, other = graph.pairs[graph.touching].T
    labels = (
        np.bincount(one, graph.x[other, 0], len(graph)) + np.bincount(other, graph.x[one, 0], len(graph)) > 0
    ) * 1.0

    def accuracy(kind):
        logits = fitted(graph, labels, Architecture("Paper", kind, "JK", 1, 16, 2, 0.0), 80).logits
        return np.mean((logits > 0)[160:] == labels[160:])

    assert accuracy("SAGE-Mean") > 0.85
    assert accuracy("MLP") < 0.7


def test_a_stroke_carries_word_between_roads_that_lie_far_apart(graph):
    far_twin = (np.arange(len(graph)) + 120) % 240
    labels = (graph.x[far_twin, 0] > 0) * 1.0

    def accuracy(pools_strokes):
        architecture = Architecture("Recommended", "Road", "Res", 1, 16, 2, 0.0, pools_strokes)
        return np.mean((fitted(graph, labels, architecture, 150).logits > 0)[160:] == labels[160:])

    assert accuracy(False) < 0.65 < 0.75 < accuracy(True)


def test_a_saved_model_scores_as_the_mean_of_its_networks_and_its_tables(graph):
    labels, fold = (graph.x[:, 0] + graph.x[:, 1] > 0) * 1.0, np.arange(len(graph)) % 5
    fit = fit_model(
        replace(RECIPES["Recommended"], epochs=10), (Encoding(), graph), labels, fold, 0, CPU, lambda _: None
    )
    networks = np.mean([member.logits for member in fit.members], axis=0)
    tables = graph.prior + boosting.apply_tables(boosting.fit_tables(graph, labels, fold, 0)[0], graph.x)
    saved = predict_logits(fit.model, graph, CPU).mean(axis=0) * fit.model.temperature
    assert saved == pytest.approx((networks + tables) / 2, abs=1e-3)


def test_training_stops_early_and_keeps_its_best_epoch(graph):
    noise = np.random.default_rng(1).random(len(graph)).round()
    member = fitted(graph, noise, Architecture("Paper", "SAGE-Mean", "JK", 2, 32, 2, 0.0), 150)
    curve, logits = member.curve, torch.tensor(member.logits[160:], dtype=torch.float64)
    assert curve["epoch"][-1] < 150
    assert member.best_epoch == curve["epoch"][np.argmin(curve["validation_loss"])]
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(noise[160:]))
    assert loss.item() == pytest.approx(min(curve["validation_loss"]))


def test_tables_learn_a_threshold_and_are_scored_on_labels_they_never_saw(graph):
    fold = np.arange(len(graph)) % 5
    sharp, noise = (graph.x[:, 2] > 0.5) * 1.0, np.random.default_rng(0).random(len(graph)).round()
    assert np.mean((boosting.fit_tables(graph, sharp, fold, 0)[1] > 0) == sharp) > 0.95
    tables, unseen = boosting.fit_tables(graph, noise, fold, 0)
    assert np.mean((unseen > 0) == noise) < 0.6 < np.mean((boosting.apply_tables(tables, graph.x) > 0) == noise)
    first = boosting.apply_tables(boosting.of_first_fold(tables), graph.x)
    assert first[fold == 0] == pytest.approx(unseen[fold == 0], abs=1e-4)


def test_sparse_attention_has_the_results_and_gradients_of_gatconv(graph):
    torch.manual_seed(0)
    layer, batch, found = GATConv(5, 6, 3), Batch(graph, np.arange(len(graph)), CPU), []
    for module in Stock(copy.deepcopy(layer)), SparseAttention(layer):
        x = (3 * batch.x).requires_grad_()
        output = module(x, batch)
        found.append([output, *torch.autograd.grad(output.sin().sum(), [x, *module.parameters()])])
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-3)


def test_the_paper_preset_has_the_papers_sizes():
    network = GraphNetwork.outline(RECIPES["Paper"].architecture, 7)
    layers = [convolution.layer for convolution in network.convolutions]
    assert [(type(layer), layer.heads, layer.out_channels) for layer in layers] == [(GATConv, 4, 64)] * 14
    assert network.fusion_hidden.in_features == 14 * 256


def test_running_out_of_memory_leads_to_smaller_batches():
    def work(most):
        if most > room:
            raise torch.OutOfMemoryError
        return most

    room = 1500
    assert devices.in_smaller_batches(work, 8000, CPU) == 1000
    room = 10
    with pytest.raises(Refusal, match="ran out of memory"):
        devices.in_smaller_batches(work, 8000, CPU)


@pytest.mark.parametrize(("preset", "kind", "depth"), list(itertools.product(PRESETS, CONVOLUTIONS, DEPTHS)))
def test_every_tensor_is_on_the_device_that_was_chosen(graph, preset, kind, depth):
    architecture = Architecture(preset, kind, depth, 2, 8, 2, 0.1, pools_strokes=True)
    with SimulatedCard() as card:
        member = fitted(graph, (graph.x[:, 0] > 0) * 1.0, architecture, 1, CARD)
        in_training = card.operations
        logits = predict_logits(Model(architecture, Encoding(), [member.weights]), graph, CARD, batch_roads=120)[0]
    assert 0 < in_training < card.operations
    assert logits == pytest.approx(member.logits, abs=1e-5)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_race_with_stock_pyg_is_between_equal_networks_on_the_card(graph, preset):
    with SimulatedCard():
        assert check_cuda.race(preset, graph, (graph.x[:, 0] > 0) * 1.0, CARD)


@pytest.mark.skipif(card_fault() is not None, reason="no GPU")
def test_a_model_from_one_device_scores_alike_on_the_other(graph):
    for architecture in check_cuda.architectures(layers=2, width=8):
        found = check_cuda.compare(architecture, graph, (graph.x[:, 0] > 0) * 1.0, CARD, epochs=2)
        assert found["difference"] < check_cuda.TOLERANCE


def test_the_tables_learn_about_as_well_as_scikit_learns_trees(graph):
    from sklearn.ensemble import HistGradientBoostingClassifier

    labels = ((graph.x[:, 0] > 0.3) ^ (graph.x[:, 1] > -0.4) | (graph.x[:, 2] > 1)).astype(float)
    fold = np.arange(len(graph)) % 5
    ours = boosting.fit_tables(graph, labels, fold, 0)[1] + graph.prior > 0
    theirs = HistGradientBoostingClassifier(random_state=0).fit(graph.x[fold > 0], labels[fold > 0]).predict(graph.x)
    assert np.mean((ours == labels)[fold == 0]) > np.mean((theirs == labels)[fold == 0]) - 0.05 > 0.8
